// The control page: every graphic in preview, and the buttons that put them on air.
import { element, parts, setText } from "../drawing.js";
import { GatewayClient } from "../feed.js";
import { GRAPHICS } from "../resources.js";
import { Stage } from "../stage.js";
import { fill, layOut, list, valueOf } from "./forms.js";
import { call, copy, token } from "./gateway.js";

const POLL_MS = 500;
const byId = (id) => document.getElementById(id);
// Behind a proxy, only the browser knows the gateway's public address.
const gateway = new URL(".", location.href).href;
const client = new GatewayClient({ gateway, token });
let desk = null;

/** Names its match, so that a choice made on another screen cannot redirect a click. */
async function act(method, path, body, query = {}) {
  const answer = await call(method, `${path}?${new URLSearchParams({ match: desk?.match_id ?? "", ...query })}`, body);
  if (answer) show(answer);
}

function address(path, parameters = {}) {
  const url = new URL(path, gateway);
  url.search = new URLSearchParams(desk?.view_token ? { ...parameters, token: desk.view_token } : parameters);
  return url.href;
}

function key(parent, text, onclick) {
  return Object.assign(element(parent, "button"), { textContent: text, onclick });
}

const tiles = GRAPHICS.map((name) => {
  const tile = Object.assign(element(byId("tiles"), "section", "tile"), { id: `tile-${name}` });
  const [preview, keys] = parts(tile, "preview", "keys");
  new Stage(preview, name, (now) => {
    const scene = client.sceneAt(now);
    return scene && { ...scene, isVisible: true, card: scene.card ?? scene.figures?.offers[0] };
  });
  setText(element(keys, "strong"), name);
  const take = key(keys, "Take", () => act("POST", `take/${name}`));
  key(keys, "Clear", () => act("POST", `clear/${name}`));
  key(keys, "Copy URL", () => copy(address(`graphics/${name}`)));
  return { name, tile, take };
});

function show(answer) {
  desk = answer;
  for (const { name, tile, take } of tiles) {
    take.ariaPressed = tile.classList.toggle("on-air", desk.on_air.includes(name));
  }
  for (const mode of ["freeze", "replay", "live"]) byId(mode).ariaPressed = desk.mode === mode;
  for (const tool of ["casparcg", "ograf"]) byId(tool).href = address(`packages/${tool}.zip`, { gateway });
  list(
    byId("queue"),
    desk.queue.map(({ key: value, clock, name, verdict }) => ({
      value,
      texts: [`${clock} ${name}`, verdict],
      isPressed: value === desk.card,
    })),
  );
  const players = client.sceneAt(performance.now())?.players.filter(Boolean);
  if (players) layOut(byId("players"), players.map(({ id, team, number }) => [id, `${team} ${number ?? id}`]));
  layOut(byId("words"), Object.keys(desk.words).map((phrase) => [phrase, phrase]));
  fill(byId("setup"), desk.setup);
  fill(byId("players"), desk.setup.player_names);
  fill(byId("words"), desk.words);
}

function showSaveError(error) {
  byId("save-error").hidden = !error;
  setText(byId("save-error"), error && `Settings are not being saved, and a restart would lose changes: ${error}`);
}

function formatHealth({ health, rate_hz, latency_ms, skew_ms }) {
  if (health === "skewed") return `feed clock ${Math.round(skew_ms / 1000)} s ahead`;
  return health === "live" ? `${Math.round(rate_hz)} Hz, ${latency_ms} ms` : health;
}

async function poll() {
  const status = await call("GET", "status");
  if (status) showSaveError(status.save_error);
  const matches = (await call("GET", "matches")) ?? [];
  const answer = matches.length ? await call("GET", "desk") : null;
  if (answer) show(answer);
  list(
    byId("matches"),
    matches.map((match) => ({
      value: match.match_id,
      health: match.health,
      texts: [`${match.home} v ${match.away} (${match.match_id})`, formatHealth(match)],
      isPressed: match.match_id === answer?.match_id,
    })),
  );
  setTimeout(poll, POLL_MS);
}

function nudge(frames) {
  const delay = desk.setup.delay_s + frames / byId("rate").value;
  act("PATCH", "setup", { delay_s: Math.round(1e4 * Math.min(60, Math.max(0, delay))) / 1e4 });
}

const entriesOf = (form) => Object.fromEntries(new FormData(form));
const onRow = (take) => ({ target }) => target.closest("button") && take(target.closest("button").value);
for (const path of ["freeze", "replay", "live", "clear"]) byId(path).onclick = () => act("POST", path);
for (const form of document.forms) form.onsubmit = (event) => event.preventDefault();
byId("matches").onclick = onRow((id) => act("POST", `choose/${encodeURIComponent(id)}`));
byId("queue").onclick = onRow((key) => act("POST", "take/pass", undefined, { key }));
byId("sooner").onclick = () => nudge(-1);
byId("later").onclick = () => nudge(1);
byId("all").onclick = () => copy(address("graphics/all"));
byId("setup").onchange = ({ target }) => target.name && act("PATCH", "setup", { [target.name]: valueOf(target) });
byId("players").onchange = ({ target }) => act("PATCH", "setup", { player_names: entriesOf(target.form) });
byId("words").onchange = ({ target }) => act("PUT", "words", entriesOf(target.form));
poll();
