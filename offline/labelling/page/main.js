// The labelling page. The gateway serves the "../overlay/" modules: see ../__init__.py.
import { clockOf } from "../overlay/clock.js";
import { element, setText } from "../overlay/drawing.js";
import { matchOf } from "../overlay/kits.js";
import { drawClip } from "./clip.js";

const HELP = "Press a number to rate · ← → to move · space to replay. The passer attacks to the right.";
const byId = (id) => document.getElementById(id);

async function requestApi(path, options) {
  const response = await fetch(`api/${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const queue = await (await requestApi("queue")).json();
const match = matchOf(queue.sheet);
const given = new Map(Object.entries(queue.given));
let shown = null;
let isBusy = false;

/** Runs one action at a time, so that a key never rates a pass that is not on the screen. */
async function runExclusive(action) {
  if (isBusy) return;
  isBusy = true;
  try {
    await action();
    Object.assign(byId("note"), { textContent: HELP, className: "" });
  } catch (error) {
    Object.assign(byId("note"), { textContent: `The request failed: ${error.message}`, className: "fault" });
  }
  isBusy = false;
}

async function showPass(queueIndex) {
  queueIndex = Math.max(0, Math.min(queueIndex, queue.passes.length - 1));
  const id = queue.passes[queueIndex];
  const clip = await (await requestApi(`clip?${new URLSearchParams({ event_id: id })}`)).json();
  shown = { queueIndex, id, clip, since: performance.now() };
  const passer = match.players.find((player) => player.id === clip.player_id);
  setText(byId("title"), `${clockOf(clip.period, clip.kick_s)} · ${passer.name || passer.id}`);
  const done = queue.passes.filter((eventId) => given.has(eventId)).length;
  setText(byId("progress"), `${done} of ${queue.passes.length} rated`);
  queue.scale.forEach((rating, index) => buttons[index].classList.toggle("given", given.get(id) === rating));
}

function showUnrated(from) {
  const queueIndex = queue.passes.findIndex((id, index) => index >= from && !given.has(id));
  return showPass(queueIndex < 0 ? from : queueIndex);
}

async function ratePass(rating) {
  await requestApi("ratings", { method: "POST", body: JSON.stringify({ event_id: shown.id, rating }) });
  given.set(shown.id, rating);
  await showUnrated(shown.queueIndex + 1);
}

const buttons = queue.scale.map((rating, index) => {
  const button = element(byId("scale"), "button");
  setText(button, `${index + 1} ${rating.replace("_", " ")}`);
  button.onclick = () => runExclusive(() => ratePass(rating));
  return button;
});

addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, " ": 0 }[event.key];
  const rating = queue.scale[Number(event.key) - 1];
  if (event.repeat || event.ctrlKey || event.metaKey || (step === undefined && !rating)) return;
  event.preventDefault();
  runExclusive(() => (rating ? ratePass(rating) : showPass(shown.queueIndex + step)));
});

function draw() {
  requestAnimationFrame(draw);
  if (!shown) return;
  drawClip(document.querySelector("canvas"), match, shown.clip, (performance.now() - shown.since) / 1000);
}
draw();
runExclusive(() => showUnrated(0));
