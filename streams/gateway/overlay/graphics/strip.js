// The last five minutes: which team held more of the pitch, and which had the ball.
import { element, inMetres, parts, setText } from "../drawing.js";
import { STRIP_SPAN_S } from "../resources.js";

const FULL_LEAD = 0.4; // of the pitch, above a half

export class Strip {
  #drawn = null;

  constructor(panel) {
    const [table, field] = parts(panel, "table", "field");
    this.cells = parts(table, ..."caption,caption,caption,name home,value,value,name away,value,value".split(","));
    this.canvas = element(field, "canvas");
  }

  draw({ figures, sheet, kits, words }) {
    if (!figures?.strip.length) return false;
    if (figures === this.#drawn) return true;
    this.#drawn = figures;
    const home = [figures.shares.space, figures.shares.possession].map((share) => share === null ? null : Math.round(100 * share));
    [
      ...[words["Last five minutes"], words.Space, words.Possession],
      ...[sheet.home.name, ...home.map((percent) => (percent === null ? "–" : `${percent}%`))],
      ...[sheet.away.name, ...home.map((percent) => (percent === null ? "–" : `${100 - percent}%`))],
    ].forEach((text, at) => setText(this.cells[at], text));

    const height = (STRIP_SPAN_S * this.canvas.clientHeight) / this.canvas.clientWidth;
    const context = inMetres(this.canvas, STRIP_SPAN_S, height);
    context.translate(STRIP_SPAN_S / 2 - 1, 0);
    context.scale(1, height / 2);
    context.fillStyle = "#ffffff40";
    for (let ago = 60; ago < STRIP_SPAN_S; ago += 60) context.fillRect(-ago, -1, 0.15, 2);
    context.fillRect(-STRIP_SPAN_S, -0.01, STRIP_SPAN_S + 1, 0.02);
    for (const [team, up] of [["home", 1], ["away", -1]]) {
      context.beginPath();
      for (const [ago, share, possession] of figures.strip) {
        const lead = share === null ? 0 : Math.min(1, (up * (share - 0.5)) / FULL_LEAD);
        if (lead > 0) context.rect(-ago, 0, 1, up * 0.78 * lead);
        if (possession === team) context.rect(-ago, up * 0.86, 1, up * 0.14);
      }
      context.fillStyle = kits[team].colour;
      context.fill();
    }
    return true;
  }
}
