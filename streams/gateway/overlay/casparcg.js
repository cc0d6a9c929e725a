// The globals that CasparCG calls.
import { Playout } from "./playout.js";
import { fullScreen } from "./stage.js";

export function registerTemplate(name, source) {
  const playout = new Playout(fullScreen(), name, source);
  playout.update({}); // CasparCG calls `update` only if the template has data.
  Object.assign(window, {
    update: (text) => playout.update(fieldsIn(String(text ?? "").trim())),
    play: () => playout.play(),
    next: () => playout.nextPass(),
    stop: () => playout.stop(),
    remove: () => playout.dispose(),
  });
}

/** Its clients send JSON, or XML with a componentData for each field. */
function fieldsIn(text) {
  if (!text.startsWith("<")) return JSON.parse(text || "{}");
  const fields = new DOMParser().parseFromString(text, "text/xml").querySelectorAll("componentData");
  return Object.fromEntries(
    [...fields].map((field) => [field.id, field.querySelector("data")?.getAttribute("value")]),
  );
}
