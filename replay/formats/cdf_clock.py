"""Finds each period's kick-off in Common Data Format lines, and so the time of every frame.

A live meta file cannot state a kick-off that has not happened. Frames wait until something shows
it, so that the clock depends neither on the first frame that was read nor on the warm-up.
"""

import math
from collections import defaultdict, deque
from typing import Final, NamedTuple

import numpy as np

from touchline.operators.match import MAX_PERIOD_S, MIN_TIME_S, Side

MAX_STEP_S: Final = 1.0
MAX_HALF_S: Final = 75 * 60
CENTRE_RADIUS_M: Final = 3.0
BALL_MOVED_M: Final = 1.0
HALFWAY_TOLERANCE_M: Final = 2.0
MIN_IN_DEFENDING_HALF_SHARE: Final = 0.9
MIN_IN_VIEW_COUNT: Final = 5
SNAP_TOLERANCE_S: Final = 3.0
MAX_PLAY_BEFORE_KICK_OFF_S: Final = 10.0


class KickOff(NamedTuple):
    epoch_s: float | None = None
    frame_id: float | None = None


class StampedFrame(NamedTuple):
    period: int
    epoch_s: float | None
    frame_id: int | None
    teams: dict[Side, dict[str, tuple[float, float]]]  # These are the players in view.
    ball: tuple[float | None, float | None, float | None]
    in_play: bool | None
    possession: Side | None

    @property
    def ball_distance_m(self) -> float:
        """The ball's distance from the centre spot, or NaN if the ball is unseen."""
        x, y, _ = self.ball
        return math.nan if x is None or y is None else math.hypot(x, y)

    @property
    def is_kick_off_formation(self) -> bool:
        """Whether the teams stand in opposite halves of the pitch."""
        home, away = (
            np.array([x for x, _ in self.teams.get(side, {}).values()]) for side in ("home", "away")
        )
        if min(len(home), len(away)) < MIN_IN_VIEW_COUNT:
            return False
        sign = np.sign(away.mean() - home.mean())
        return all(
            np.mean(x <= HALFWAY_TOLERANCE_M) >= MIN_IN_DEFENDING_HALF_SHARE
            for x in (sign * home, -sign * away)
        )

    @property
    def is_playing(self) -> bool:
        if self.in_play is not None:
            return self.in_play
        return not math.isnan(self.ball_distance_m) and not self.is_kick_off_formation


class PeriodClocks:
    """Assigns each frame its time since the kick-off, and buffers it while that is unknown.

    `inherited` has the kick-offs of the run that a restarted feed may continue.
    """

    def __init__(self, max_waiting_count: int | None) -> None:
        self.rate_hz = 0.0
        self.scheduled_epoch_s: float | None = None
        self._stated: dict[int, KickOff] = {}
        self.inherited: dict[int, KickOff] = {}
        self.tagged_epochs_s: dict[int, float] = {}  # These follow from events' match clocks.
        self._detected: dict[int, KickOff] = {}
        self._waiting = defaultdict[int, deque[StampedFrame]](
            lambda: deque(maxlen=max_waiting_count)
        )
        self._playing_since_s: dict[int, float] = {}
        self._complete_periods: set[int] = set()  # No frame of their start has been missed.
        self._last_frame: StampedFrame | None = None

    def set_stated_kick_offs(self, kick_offs: dict[int, KickOff]) -> None:
        """Set the meta's kick-offs, except for periods whose frames have been published."""
        for period, kick_off in kick_offs.items():
            if period not in self._detected:
                self._stated[period] = kick_off

    def get_kick_off(self, period: int) -> KickOff:
        stated = self._stated.get(period, KickOff())
        detected = self._detected.get(period, KickOff())
        return KickOff(
            detected.epoch_s if stated.epoch_s is None else stated.epoch_s,
            detected.frame_id if stated.frame_id is None else stated.frame_id,
        )

    def compute_inherited_time_s(self, period: int, epoch_s: float) -> float | None:
        """Return an event's time by the inherited kick-off, if that puts it in the period."""
        kick_off_epoch_s = self.inherited.get(period, KickOff()).epoch_s
        if kick_off_epoch_s is None or not MIN_TIME_S <= epoch_s - kick_off_epoch_s <= MAX_HALF_S:
            return None
        return epoch_s - kick_off_epoch_s

    def list_unclocked_periods(self) -> list[int]:
        return [period for period in self._waiting if self._is_missing_play(period)]

    def _is_missing_play(self, period: int) -> bool:
        """Return whether the period has been in play for some time with no known kick-off."""
        waiting = self._waiting.get(period)
        if not waiting or period not in self._playing_since_s:
            return False
        played_s = self._get_timestamp_s(waiting[-1]) - self._playing_since_s[period]
        return played_s > MAX_PLAY_BEFORE_KICK_OFF_S

    def push_frame(self, frame: StampedFrame) -> list[tuple[float, StampedFrame]]:
        """Return the frames whose time is now known, each with its seconds since the kick-off."""
        if frame.epoch_s is None and (frame.frame_id is None or not self.rate_hz):
            raise ValueError("a frame needs a timestamp, or a frame_id and the meta's fps")
        period = frame.period
        time_s = self._compute_stated_time_s(frame)
        last_frame = self._last_frame
        self._last_frame = frame
        if period not in self._detected:
            self._search_kick_off(last_frame, frame)
        if time_s is None and period not in self._detected:
            self._waiting[period].append(frame)
            return []
        if time_s is None:
            time_s = round(self._compute_time_s(frame, self._detected[period]), 3)
            if time_s < 0:
                return []
        if not MIN_TIME_S <= time_s <= MAX_PERIOD_S:
            raise ValueError(f"this frame is {time_s:.0f} s from its period's kick-off")
        return [*self._release_frames(period), (round(time_s, 3), frame)]

    def flush_frames(self) -> list[tuple[float, StampedFrame]]:
        """At the end of a file, count a period with no known kick-off from its first frame."""
        for period, waiting in self._waiting.items():
            if waiting:
                self._detected[period] = self._derive_kick_off(waiting[0], 0)
        return [timed for period in list(self._waiting) for timed in self._release_frames(period)]

    def _release_frames(self, period: int) -> list[tuple[float, StampedFrame]]:
        """Return the period's buffered frames, without the warm-up before the kick-off."""
        if period not in self._waiting:
            return []
        kick_off = self.get_kick_off(period)
        frames = self._waiting.pop(period)
        timed = [(round(self._compute_time_s(frame, kick_off), 3), frame) for frame in frames]
        return [(time_s, frame) for time_s, frame in timed if 0 <= time_s <= MAX_PERIOD_S]

    def _search_kick_off(self, last_frame: StampedFrame | None, frame: StampedFrame) -> None:
        """Test `last_frame` only if `frame` continues it, since its timestamp may be wrong."""
        if last_frame and last_frame.period == frame.period:
            step_s = self._get_timestamp_s(frame) - self._get_timestamp_s(last_frame)
            if 0 <= step_s <= MAX_STEP_S and (kick_off := self._find_kick_off(last_frame, frame)):
                self._detected[frame.period] = kick_off
            elif step_s > MAX_STEP_S:
                self._complete_periods.discard(frame.period)
        elif frame.frame_id == 0 or (last_frame and _has_next_id(last_frame, frame)):
            self._complete_periods.add(frame.period)
        else:
            self._complete_periods.discard(frame.period)

    def _find_kick_off(self, frame: StampedFrame, next_frame: StampedFrame) -> KickOff | None:
        period = frame.period
        if (time_s := self._compute_stated_time_s(frame)) is not None:
            return self._derive_kick_off(frame, time_s)
        if self._is_inherited_kick_off_valid(frame):
            return self.inherited[period]
        if period in self.inherited:
            self.inherited.clear()

        scheduled_s = self._compute_scheduled_time_s(frame)
        if self._is_kick_off(frame, next_frame) and not self._is_missing_play(period):
            # The kick is detected late, so a scheduled start or first frame just before it wins.
            if 0 <= scheduled_s <= SNAP_TOLERANCE_S:
                return self._derive_kick_off(frame, scheduled_s)
            first_s = self._get_timestamp_s(frame) - self._get_timestamp_s(self._waiting[period][0])
            is_first = frame.in_play is None and 0 <= first_s <= SNAP_TOLERANCE_S
            return self._derive_kick_off(frame, first_s if is_first else 0)
        if frame.frame_id == 0 and scheduled_s == 0 and frame.in_play is not False:
            return self._derive_kick_off(frame, 0)
        if not frame.is_playing or (frame.in_play is None and -MAX_HALF_S < scheduled_s < 0):
            return None
        if period not in self._playing_since_s and period in self._complete_periods:
            return self._derive_kick_off(frame, 0)
        self._playing_since_s.setdefault(period, self._get_timestamp_s(frame))
        return self._estimate_missed_kick_off(frame)

    def _estimate_missed_kick_off(self, frame: StampedFrame) -> KickOff | None:
        """Use the most reliable estimate that does not depend on when the feed connected."""
        times_s = []
        if frame.epoch_s is not None and frame.period in self.tagged_epochs_s:
            times_s.append(frame.epoch_s - self.tagged_epochs_s[frame.period])
        times_s.append(self._compute_scheduled_time_s(frame))
        if frame.period == 1 and frame.frame_id is not None and self.rate_hz:
            times_s.append(frame.frame_id / self.rate_hz)
        time_s = next((time_s for time_s in times_s if 0 <= time_s <= MAX_HALF_S), None)
        return None if time_s is None else self._derive_kick_off(frame, time_s)

    def _is_kick_off(self, frame: StampedFrame, next_frame: StampedFrame) -> bool:
        if frame.in_play is None:
            is_kicked = frame.ball_distance_m <= BALL_MOVED_M < next_frame.ball_distance_m
        else:
            is_kicked = frame.in_play and frame.ball_distance_m <= CENTRE_RADIUS_M
        return is_kicked and frame.is_kick_off_formation

    def _is_inherited_kick_off_valid(self, frame: StampedFrame) -> bool:
        """Return False for a kick-off that a rehearsal left under the same match id."""
        kick_off = self.inherited.get(frame.period)
        if kick_off is None:
            return False
        time_s = self._compute_time_s(frame, kick_off)
        frame_time_s = self._compute_time_s(frame._replace(epoch_s=None), kick_off)
        is_restarted = frame_time_s < time_s / 2 - MAX_STEP_S and frame.is_kick_off_formation
        return -MAX_HALF_S <= time_s <= MAX_HALF_S and not is_restarted

    def _compute_stated_time_s(self, frame: StampedFrame) -> float | None:
        stated = self._stated.get(frame.period)
        if stated is None:
            return None
        by_frame_id_s = self._compute_time_s(frame._replace(epoch_s=None), stated)
        time_s = self._compute_time_s(frame, stated) if math.isnan(by_frame_id_s) else by_frame_id_s
        return None if math.isnan(time_s) else time_s

    def _compute_scheduled_time_s(self, frame: StampedFrame) -> float:
        if frame.period != 1 or frame.epoch_s is None or self.scheduled_epoch_s is None:
            return math.nan
        return frame.epoch_s - self.scheduled_epoch_s

    def _compute_time_s(self, frame: StampedFrame, kick_off: KickOff) -> float:
        """Return NaN if the frame and the kick-off have no kind of timestamp in common."""
        if frame.epoch_s is not None and kick_off.epoch_s is not None:
            return frame.epoch_s - kick_off.epoch_s
        if frame.frame_id is not None and kick_off.frame_id is not None and self.rate_hz:
            return (frame.frame_id - kick_off.frame_id) / self.rate_hz
        return math.nan

    def _derive_kick_off(self, frame: StampedFrame, time_s: float) -> KickOff:
        return KickOff(
            None if frame.epoch_s is None else frame.epoch_s - time_s,
            None if frame.frame_id is None else frame.frame_id - time_s * self.rate_hz,
        )

    def _get_timestamp_s(self, frame: StampedFrame) -> float:
        return self._compute_time_s(frame, KickOff(0, 0))


def _has_next_id(frame: StampedFrame, next_frame: StampedFrame) -> bool:
    return frame.frame_id is None or next_frame.frame_id == frame.frame_id + 1
