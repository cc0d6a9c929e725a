// The settings, which are sent as soon as they change.
import { element, setText } from "../drawing.js";

const LISTS = ["card_ratings", "card_teams"];

export function valueOf(input) {
  if (LISTS.includes(input.name)) return new FormData(input.form).getAll(input.name);
  return { checkbox: input.checked, number: input.valueAsNumber }[input.type] ?? input.value.trim();
}

/** Leaves alone whatever is being typed. */
export function fill(form, values) {
  for (const input of form.querySelectorAll("input")) {
    const value = values[input.name] ?? "";
    if (input.type === "checkbox") input.checked = LISTS.includes(input.name) ? value.includes(input.value) : value;
    else if (input !== document.activeElement) input.value = value;
  }
}

/** A text box for each name, with its label. */
export function layOut(form, labels) {
  const layout = JSON.stringify(labels);
  if (form.dataset.layout === layout) return;
  form.dataset.layout = layout;
  form.replaceChildren();
  for (const [name, text] of labels) {
    const label = element(form, "label");
    setText(element(label, "span"), text);
    element(label, "input").name = name;
  }
}

/** Rows keep their place while the pointer is over them, so that a click takes what was aimed at. */
export function list(box, rows) {
  const isAimedAt = box.matches(":hover");
  const old = new Map([...box.children].map((button) => [button.value, button]));
  for (const [value, button] of old) {
    button.disabled = !rows.some((row) => row.value === value);
    if (button.disabled && !isAimedAt) button.remove();
  }
  rows.forEach(({ value, texts, isPressed, health = "" }, place) => {
    if (isAimedAt && !old.has(value)) return;
    const button = old.get(value) ?? Object.assign(element(box, "button"), { value, type: "button" });
    texts.forEach((text, at) => setText(button.children[at] ?? element(button, "span"), text));
    Object.assign(button, { ariaPressed: isPressed }).dataset.health = health;
    if (!isAimedAt) button.style.order = place;
  });
}
