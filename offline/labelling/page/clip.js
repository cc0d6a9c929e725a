// Draws one pass in a loop, with the passer attacking to the right.
// The gateway serves the "../overlay/" modules: see ../__init__.py.
import { circle, inMetres, shirt } from "../overlay/drawing.js";
import { drawMarkings } from "../overlay/pitch.js";

const PAUSE_S = 0.6;

export function drawClip(canvas, { sheet, players, kits }, clip, elapsedS) {
  const { pitch } = sheet;
  const context = inMetres(canvas, pitch.length_m + 6, pitch.width_m + 6);
  context.fillStyle = "#1d3a2c";
  context.fillRect(-pitch.length_m / 2, -pitch.width_m / 2, pitch.length_m, pitch.width_m);
  drawMarkings(context, pitch);

  const [first, last] = [clip.time_s[0], clip.time_s.at(-1)];
  const now = Math.min(last, first + (elapsedS % (last - first + PAUSE_S)));
  const frameIndex = clip.time_s.findLastIndex((time) => time <= now);
  const next = Math.min(frameIndex + 1, clip.time_s.length - 1);
  const fraction = (now - clip.time_s[frameIndex]) / (clip.time_s[next] - clip.time_s[frameIndex] || 1);
  const sign = clip.attacks_right ? 1 : -1;
  const interpolatePosition = (from, to = from) =>
    from[0] === null ? null : [0, 1].map((i) => sign * (from[i] + ((to[i] ?? from[i]) - from[i]) * fraction));

  context.beginPath();
  clip.ball.forEach((ball, frame) => {
    if (frame <= frameIndex && clip.time_s[frame] >= clip.kick_s && ball[0] !== null) context.lineTo(...interpolatePosition(ball));
  });
  Object.assign(context, { strokeStyle: "#ffe14d", lineWidth: 0.25 });
  context.stroke();
  players.forEach((player, index) => {
    const position = interpolatePosition(clip.xy[frameIndex][index], clip.xy[next][index]);
    if (!position) return;
    shirt(context, position, 1.2, kits[player.team], player.number);
    if (player.id !== clip.player_id) return;
    circle(context, position, 1.7);
    Object.assign(context, { strokeStyle: "#ffe14d", lineWidth: 0.35 });
    context.stroke();
  });
  const ball = interpolatePosition(clip.ball[frameIndex], clip.ball[next]);
  if (ball) shirt(context, ball, 0.55 + 0.08 * (clip.ball[frameIndex][2] ?? 0), { colour: "#fff" });
}
