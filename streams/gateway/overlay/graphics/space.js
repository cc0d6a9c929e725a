// The space map: who gets where first.
import { clockOf } from "../clock.js";
import { element, inMetres, parts, setText } from "../drawing.js";
import { outlinesOf } from "../outlines.js";
import { drawMarkings } from "../pitch.js";
import { drawLanes, drawPlayers } from "./play.js";

const MARGIN_M = 5;

export class SpaceMap {
  showsPlay = true;

  constructor(panel) {
    const [heading, teams, bar, field] = parts(panel, "heading", "teams", "bar", "field");
    [this.title, this.clock] = parts(heading, "name", "clock");
    this.teams = parts(teams, "share home", "name", "name right", "share away");
    this.bar = element(bar, "div");
    // Regions are drawn once a frame, on two layers that fade into each other.
    this.layers = [0, 1].map(() => ({ canvas: element(field, "canvas") }));
    this.canvas = element(field, "canvas", "players");
    this.radius = panel.matches(".inset") ? 2 : 1.3;
  }

  draw(scene) {
    const { picture, sheet, turned } = scene;
    if (!picture) return false;
    const size = [sheet.pitch.length_m + MARGIN_M, sheet.pitch.width_m + MARGIN_M, turned];
    if (this.layers[1].frame === picture.frame) this.layers.reverse();
    [picture.frame, picture.next].forEach((frame, at) => {
      const layer = this.layers[at];
      const isVisible = at === 0 || picture.share > 0;
      if (isVisible && (layer.frame !== frame || layer.kits !== scene.kits)) {
        drawRegions(inMetres(layer.canvas, ...size), frame, scene);
        Object.assign(layer, { frame, kits: scene.kits });
      }
    });
    const context = inMetres(this.canvas, ...size);
    drawLanes(context, picture);
    drawPlayers(context, scene, this.radius);
    this.layers.forEach(({ canvas }, at) => Object.assign(canvas.style, { zIndex: at, opacity: at ? picture.share : 1 }));
    this.#caption(scene);
    return true;
  }

  #caption({ sheet, words, picture: { frame, timeS } }) {
    const [[home], [away]] = frame.team_areas_m2;
    const share = home === null ? null : Math.round((100 * home) / (home + away));
    const shares = share === null ? ["", ""] : [`${share}%`, `${100 - share}%`];
    [shares[0], sheet.home.name, sheet.away.name, shares[1]].forEach((text, at) => setText(this.teams[at], text));
    setText(this.title, words["Space control"]);
    setText(this.clock, clockOf(frame.period, timeS));
    this.bar.style.transform = `scaleX(${share / 100})`;
    this.bar.parentNode.style.opacity = share === null ? 0 : 1;
  }
}

/** Only of players whose area is known: the rest may belong to someone out of view. */
function drawRegions(context, frame, { sheet: { pitch }, players, kits }) {
  const { length_m: length, width_m: width } = pitch;
  const [rows, columns] = frame.grid;
  context.fillStyle = "#14231f";
  context.fillRect(-length / 2, -width / 2, length, width);
  Object.assign(context, { strokeStyle: "#0b1016", lineWidth: 0.14, globalAlpha: 0.5 });
  for (const [slot, loops] of outlinesOf(frame.runs, frame.grid)) {
    const player = players[frame.players[slot]];
    if (!player || !frame.areas_m2[slot]?.[0]) continue;
    context.beginPath();
    for (const points of loops) {
      for (let at = 0; at < points.length; at += 2) {
        context[at ? "lineTo" : "moveTo"]((points[at] / columns - 0.5) * length, (points[at + 1] / rows - 0.5) * width);
      }
      context.closePath();
    }
    context.fillStyle = kits[player.team].colour;
    context.fill();
    context.stroke();
  }
  context.globalAlpha = 1;
  drawMarkings(context, pitch);
}
