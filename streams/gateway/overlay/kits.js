// Team colours that can be told from each other and from a dark pitch.
const FALLBACKS = ["#2f7de1", "#f5a524", "#f2f5f8"];
const DARKEST = 85;
const SLATE = [1, 1.25, 1.7]; // what a dark kit is lightened with
const CLOSEST = 110;

/** A team sheet, with its kits and its players by result index. An unknown index gives undefined. */
export function matchOf(sheet) {
  const listedPlayers = ["home", "away"].flatMap((team) =>
    sheet[team].players.map((player) => ({ ...player, team })),
  );
  const playersById = new Map(listedPlayers.map((player) => [player.id, player]));
  const players = sheet.order?.length ? sheet.order.map((id) => playersById.get(id)) : listedPlayers;
  return { sheet, players, kits: kitsOf(sheet) };
}

function kitsOf(sheet) {
  const home = legible(channelsOf(sheet.home.colour) ?? channelsOf(FALLBACKS[0]));
  const away = [sheet.away.colour, ...FALLBACKS]
    .map(channelsOf)
    .filter(Boolean)
    .map(legible)
    .find((rgb) => Math.hypot(...rgb.map((value, at) => value - home[at])) > CLOSEST);
  return { home: kit(home), away: kit(away) };
}

/** Of any CSS colour, or of six hexadecimal digits. */
function channelsOf(colour) {
  const css = /^[\da-f]{6}$/i.test(colour) ? `#${colour}` : colour;
  if (!css || !CSS.supports("color", css)) return undefined;
  const context = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { fillStyle: css });
  context.fillRect(0, 0, 1, 1);
  return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
}

function brightness([red, green, blue]) {
  return 0.3 * red + 0.59 * green + 0.11 * blue;
}

function legible(rgb) {
  const lift = Math.max(0, DARKEST - brightness(rgb));
  return rgb.map((value, at) => Math.min(255, Math.round(value + SLATE[at] * lift)));
}

function kit(rgb) {
  return { colour: `rgb(${rgb})`, ink: brightness(rgb) > 150 ? "#0b1016" : "#fff" };
}
