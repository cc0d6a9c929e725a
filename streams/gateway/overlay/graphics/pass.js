// The pass card. A rating is told by a sign and a word, and only then by colour.
import { parts, setText } from "../drawing.js";

export class PassCard {
  #key = null;

  constructor(panel) {
    const [rating, body, chance] = parts(panel, "rating", "body", "chance");
    const [row, reasons] = parts(body, "row", "reasons");
    Object.assign(this, { panel, rating, chance, reasons });
    [, this.verdict] = parts(rating, "sign", "verdict");
    [this.number, this.name, this.clock] = parts(row, "number", "name", "clock");
    [this.percent, this.caption] = parts(chance, "value", "caption");
  }

  /** A card that was withdrawn or revised may not linger while it fades. */
  isWithdrawn({ figures }) {
    return Boolean(figures) && figures.ratings[this.#key] !== this.rating.dataset.rating;
  }

  draw({ card, words }) {
    if (!card) return false;
    if (this.#key && card.key !== this.#key) this.panel.animate({ opacity: [0, 1] }, 300);
    this.#key = card.key;
    this.rating.dataset.rating = card.rating;
    this.number.dataset.team = card.team;
    this.chance.hidden = card.chance_percent === null;
    setText(this.verdict, card.verdict);
    setText(this.number, card.number);
    setText(this.name, card.name);
    setText(this.clock, card.clock);
    setText(this.reasons, card.reasons.slice(0, 2).join(" · "));
    setText(this.percent, `${card.chance_percent}%`);
    setText(this.caption, words["Chance of completion"]);
    return true;
  }
}
