// A close view of the ball: how hard its carrier is pressed, and who is open.
import { element, inMetres, parts, setText } from "../drawing.js";
import { drawMarkings } from "../pitch.js";
import { drawLanes, drawPlayers } from "./play.js";

const VIEW_M = [56, 30];
const PAN_S = 0.5;

export class Pressure {
  showsPlay = true;
  #centre = null;
  #timeS = 0;

  constructor(panel) {
    const [heading, field, row, gauge] = parts(panel, "heading", "field", "row", "gauge");
    [this.title, this.lanes] = parts(heading, "name", "clock");
    this.canvas = element(field, "canvas");
    [this.number, this.name, this.value] = parts(row, "number", "name", "value");
    this.gauge = element(gauge, "div");
  }

  draw(scene) {
    const { picture, sheet, players, words, turned } = scene;
    if (!picture) return false;
    const { frame } = picture;
    const context = inMetres(this.canvas, ...VIEW_M, turned);
    context.translate(...this.#pan(picture).map((metres) => -metres));
    drawMarkings(context, sheet.pitch);
    const open = drawLanes(context, picture);
    drawPlayers(context, scene, 1.35);

    const carrier = players[frame.carrier];
    const pressure = frame.pressure[frame.players.indexOf(frame.carrier)] ?? null;
    setText(this.title, words["Pressure on the ball"]);
    setText(this.lanes, carrier ? `${words["Open lanes"]} ${open}` : "");
    setText(this.number, carrier?.number);
    this.number.dataset.team = carrier?.team ?? "";
    setText(this.name, carrier?.name);
    setText(this.value, pressure === null ? "" : `${Math.round(100 * pressure)}%`);
    this.gauge.style.transform = `scaleX(${pressure ?? 0})`;
    return true;
  }

  /** Follows the ball as a camera would, and cuts when time jumps. */
  #pan({ ball, timeS }) {
    const elapsed = timeS - this.#timeS;
    const pull = elapsed >= 0 && elapsed < 1 && this.#centre ? 1 - Math.exp(-elapsed / PAN_S) : 1;
    const from = this.#centre ?? [0, 0];
    this.#timeS = timeS;
    this.#centre = from.map((metres, axis) => metres + pull * ((ball ?? from)[axis] - metres));
    return this.#centre;
  }
}
