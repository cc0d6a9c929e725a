// The match's best passers, and the most pressed players of the last five minutes.
import { parts, setText } from "../drawing.js";

const LISTS = [
  ["passers", "Best passers", "Good passes", (leader) => leader.good_passes],
  ["pressed", "Most pressed", "Last five minutes", (leader) => `${leader.pressure_percent}%`],
];

export class Leaders {
  constructor(panel) {
    this.lists = parts(panel, "list", "list").map((list) => {
      const [heading, ...rows] = parts(list, "heading", "row", "row", "row");
      const cells = rows.map((row) => parts(row, "number", "name", "value"));
      return { list, heading: parts(heading, "name", "clock"), rows, cells };
    });
  }

  draw({ figures, words }) {
    if (!LISTS.some(([kind]) => figures?.[kind].length)) return false;
    LISTS.forEach(([kind, title, measure, valueOf], at) => {
      const { list, heading, rows, cells } = this.lists[at];
      list.hidden = !figures[kind].length;
      [title, measure].forEach((phrase, part) => setText(heading[part], words[phrase]));
      cells.forEach(([number, name, value], place) => {
        const leader = figures[kind][place];
        rows[place].hidden = !leader;
        if (!leader) return;
        number.dataset.team = leader.team;
        setText(number, leader.number);
        setText(name, leader.name);
        setText(value, valueOf(leader));
      });
    });
    return true;
  }
}
