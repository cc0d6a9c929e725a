// The control page's calls, and its one line for what went wrong.
import { setText } from "../drawing.js";

const SAID_FOR_MS = 4000;
export const token = new URLSearchParams(location.search).get("token") ?? "";
let quiet;

export function say(text) {
  const message = document.getElementById("message");
  setText(message, text);
  clearTimeout(quiet);
  quiet = setTimeout(setText, SAID_FOR_MS, message, "");
}

/** Null if it failed. */
export async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${token}` };
  try {
    const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) });
    if (response.ok) return response.status === 204 ? null : await response.json();
    say((await response.text()) + (response.status === 401 ? ": add ?token=… to this address" : ""));
  } catch {
    say("the gateway does not answer");
  }
  return null;
}

/** The clipboard's newer interface is only for https, which a truck seldom has. */
export function copy(text) {
  const box = Object.assign(document.body.appendChild(document.createElement("input")), { value: text });
  box.style.position = "fixed";
  box.select();
  document.execCommand("copy");
  box.remove();
  say(`copied ${text.replace(/token=.*/, "token=…")}`);
}
