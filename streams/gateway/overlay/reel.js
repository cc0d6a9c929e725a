// The frames about to be shown, and the play between them at the screen's own rate.
const RUN_OUT_MS = 700;
const LONGEST_STEP_MS = 500;
const LONGEST_GLIDE_M = 6;
const LATE_STEP_MS = 100;

export class JitterBuffer {
  #frames = [];

  add(frame, due, now) {
    const last = this.#frames.at(-1);
    const step = last && 1000 * (frame.time_s - last.frame.time_s);
    const follows = last?.frame.mode === frame.mode && step >= 0 && step <= LONGEST_STEP_MS;
    // One that comes after its time, as with no delay and a slow feed, is still glided to.
    const at = due > now ? due : now + Math.min(LATE_STEP_MS, follows ? step : 0);
    if (last && last.at < now && now - last.at < RUN_OUT_MS) last.at = now;
    this.#frames = [...this.#frames.filter((each) => each.at < at), { frame, at, follows }];
    this.#dropShownFrames(now); // A hidden page receives frames and never calls `at`.
  }

  at(now) {
    this.#dropShownFrames(now);
    const [from, upcoming] = this.#frames;
    if (!from || now < from.at || now - from.at > RUN_OUT_MS) return null;
    const to = upcoming?.follows ? upcoming : from;
    const share = to === from ? 0 : (now - from.at) / (to.at - from.at);
    const [frame, next] = [from.frame, to.frame];
    const later = (slot) => next.xy[next.players.indexOf(frame.players[slot])];
    return {
      frame,
      next,
      share,
      timeS: frame.time_s + share * (next.time_s - frame.time_s),
      xy: frame.xy.map((place, slot) => interpolatePosition(place, later(slot), share)),
      ball: interpolatePosition(frame.ball, next.ball, share),
    };
  }

  #dropShownFrames(now) {
    while (this.#frames[1]?.at <= now) this.#frames.shift();
  }
}

/** Null if unseen. Whatever is about to vanish, or jump, stays where it is. */
function interpolatePosition([x, y], to, share) {
  if (x === null) return null;
  if (!to || to[0] === null || Math.hypot(to[0] - x, to[1] - y) > LONGEST_GLIDE_M) return [x, y];
  return [x + (to[0] - x) * share, y + (to[1] - y) * share];
}
