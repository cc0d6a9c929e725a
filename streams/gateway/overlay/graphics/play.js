// Players, the ball and open lanes, in metres.
import { circle, shirt } from "../drawing.js";
import { LANE_DIRECTION_COUNT, LANE_SPEED_MPS } from "../resources.js";

const SECTOR_RAD = (2 * Math.PI) / LANE_DIRECTION_COUNT;

/** Returns how many team-mates are open. */
export function drawLanes(context, { frame, xy }) {
  const from = xy[frame.players.indexOf(frame.carrier)];
  const lanes = frame.sectors.filter(([slot, speed]) => speed === LANE_SPEED_MPS && from && xy[slot]);
  for (const [slot, , first, count] of lanes) {
    const reach = Math.hypot(xy[slot][0] - from[0], xy[slot][1] - from[1]);
    const glow = context.createRadialGradient(...from, 0, ...from, reach);
    glow.addColorStop(0, "#ffffff80");
    glow.addColorStop(1, "#ffffff20");
    circle(context, from, reach, (first - 0.5) * SECTOR_RAD, (first + count - 0.5) * SECTOR_RAD);
    context.lineTo(...from);
    context.fillStyle = glow;
    context.fill();
  }
  return new Set(lanes.map(([slot]) => slot)).size;
}

/** The ring round the player on the ball closes as the pressure rises. */
export function drawPlayers(context, { picture: { frame, xy, ball }, players, kits }, radius) {
  frame.players.forEach((index, slot) => {
    // A frame can arrive before the team sheet that adds its player.
    if (!xy[slot] || !players[index]) return;
    shirt(context, xy[slot], radius, kits[players[index].team], players[index].number);
    if (index !== frame.carrier || frame.pressure[slot] === null) return;
    circle(context, xy[slot], 1.35 * radius, Math.PI / 2 - 2 * Math.PI * frame.pressure[slot], Math.PI / 2);
    Object.assign(context, { strokeStyle: "#ffe14d", lineWidth: 0.4 * radius });
    context.stroke();
  });
  if (!ball) return;
  circle(context, ball, radius / 2);
  Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: radius / 6 });
  context.fill();
  context.stroke();
}
