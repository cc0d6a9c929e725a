// One graphic in a 16:9 frame. It is on only while it has just been drawn from fresh data.
import { element, setText } from "./drawing.js";
import { Formations } from "./graphics/formations.js";
import { Leaders } from "./graphics/leaders.js";
import { PassCard } from "./graphics/pass.js";
import { Pressure } from "./graphics/pressure.js";
import { SpaceMap } from "./graphics/space.js";
import { Strip } from "./graphics/strip.js";
import { FONTS, STYLE } from "./resources.js";

const GRAPHIC_CLASSES = {
  space: SpaceMap,
  inset: SpaceMap,
  pressure: Pressure,
  pass: PassCard,
  formations: Formations,
  strip: Strip,
  leaders: Leaders,
};
const HOLDS = { freeze: "Freeze frame", replay: "Replay" };

for (const [weight, font] of Object.entries(FONTS)) {
  const bytes = Uint8Array.from(atob(font), (letter) => letter.charCodeAt(0));
  document.fonts.add(new FontFace("Touchline", bytes, { weight }));
}

export function fullScreen() {
  const host = element(document.body, "div");
  host.style.cssText = "position: fixed; inset: 0";
  return host;
}

export class Stage {
  #sceneAt;
  #graphic;
  #panel;
  #note;
  #request;

  /** `sceneAt` gives null when there is no fresh data, or a scene that says if it `isVisible`. */
  constructor(host, name, sceneAt) {
    const root = host.attachShadow({ mode: "open" });
    setText(element(root, "style"), STYLE);
    this.#panel = element(element(element(root, "div", "screen"), "div", "frame"), "section", `panel ${name}`);
    this.#graphic = new GRAPHIC_CLASSES[name](this.#panel);
    this.#note = element(this.#panel, "div", "note");
    this.#sceneAt = sceneAt;
    const loop = () => {
      this.#request = requestAnimationFrame(loop);
      this.draw(performance.now());
    };
    loop();
  }

  draw(now) {
    let isDrawn = false;
    try {
      const scene = this.#sceneAt(now);
      isDrawn = Boolean(scene?.isVisible && this.#graphic.draw(scene));
      this.#panel.classList.toggle("cut", Boolean(scene && this.#graphic.isWithdrawn?.(scene)));
      if (isDrawn) this.#label(scene);
    } finally {
      this.#panel.classList.toggle("on", isDrawn);
    }
  }

  /** Resolves when it has finished coming or going. */
  async settle(atOnce) {
    this.draw(performance.now());
    const animations = this.#panel.getAnimations({ subtree: true });
    if (atOnce) for (const animation of animations) animation.finish();
    await Promise.allSettled(animations.map((animation) => animation.finished));
  }

  dispose() {
    cancelAnimationFrame(this.#request);
    this.#panel.remove();
  }

  #label({ sheet, words, kits, picture }) {
    const hold = this.#graphic.showsPlay && HOLDS[picture.frame.mode];
    const notes = [hold, sheet.simulated && "Simulated match", sheet.ball_interpolated && "Ball estimated"];
    setText(this.#note, notes.filter(Boolean).map((phrase) => words[phrase]).join(" · "));
    this.#note.classList.toggle("hold", Boolean(hold));
    for (const [team, { colour, ink }] of Object.entries(kits)) {
      this.#panel.style.setProperty(`--${team}`, colour);
      this.#panel.style.setProperty(`--${team}-ink`, ink);
    }
  }
}
