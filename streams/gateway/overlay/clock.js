const PERIOD_STARTS_MIN = { 1: 0, 2: 45, 3: 90, 4: 105 };
const END_OF_EXTRA_TIME_MIN = 120;

/** Formats the stadium clock, as 67:04. It must agree with `format_match_clock` in Python. */
export function clockOf(period, timeS) {
  const seconds = Math.floor(Math.abs(timeS + 60 * (PERIOD_STARTS_MIN[period] ?? END_OF_EXTRA_TIME_MIN)));
  const sign = period === 1 && timeS <= -1 ? "-" : "";
  return `${sign}${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}
