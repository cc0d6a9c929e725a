// Each team's roles over the last five minutes, attacking up the screen.
import { element, inMetres, parts, setText, shirt } from "../drawing.js";

const FIELD_M = 64;

export class Formations {
  #drawn = null;

  constructor(panel) {
    const [heading, both] = parts(panel, "heading", "both");
    [this.title, this.span] = parts(heading, "name", "clock");
    this.sides = parts(both, "side home", "side away").map((side) => {
      const [row, field, notice] = parts(side, "row", "field", "notice");
      const [club, name] = parts(row, "name", "value");
      return { club, name, notice, canvas: element(field, "canvas") };
    });
  }

  draw({ figures, sheet, kits, words }) {
    if (!figures?.formations.some(({ roles }) => roles.length)) return false;
    if (figures === this.#drawn) return true;
    this.#drawn = figures;
    setText(this.title, words.Formations);
    setText(this.span, words["Last five minutes"]);
    figures.formations.forEach(({ team, name, was, roles, numbers }, at) => {
      const side = this.sides[at];
      setText(side.club, sheet[team].name);
      setText(side.name, name);
      if (was) setText(side.notice, `${words["Change of shape"]}: ${was} → ${name}`);
      side.notice.classList.toggle("shown", Boolean(was));
      const context = inMetres(side.canvas, FIELD_M, FIELD_M * 0.85);
      for (const role of roles) drawSpread(context, role, kits[team]);
      roles.forEach(([x, y], role) => shirt(context, [-y, x], 2.2, kits[team], numbers[role]));
    });
    return true;
  }
}

/** The covariance's ellipse at one standard deviation. */
function drawSpread(context, [x, y, xx, xy, yy], kit) {
  const [middle, half] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  const [major, minor] = [middle + half, middle - half].map((each) => Math.sqrt(Math.max(0, each)));
  context.beginPath();
  context.ellipse(-y, x, major, minor, Math.atan2(2 * xy, xx - yy) / 2 + Math.PI / 2, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: kit.colour, strokeStyle: kit.colour, lineWidth: 0.2, globalAlpha: 0.3 });
  context.fill();
  context.globalAlpha = 1;
  context.stroke();
}
