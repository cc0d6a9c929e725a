"""The in-memory representation of a recorded match."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np
import polars as pl

from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.frame_buffer import UNKNOWN
from touchline.operators.inputs import Event, ModelPin, Period
from touchline.operators.match import PERIOD_MS, Side, TeamSheet
from touchline.operators.settings import Settings


@dataclass(frozen=True)
class Tracking:
    """The frames of a match in time order, as arrays.

    Positions are in metres from the centre spot, with x along the pitch. The player axis follows
    `TeamSheet.players`. Indexing with a slice, an index array or a mask selects frames.

    Attributes
    ----------
    period : ndarray of int, shape (frames,)
        The period number, starting at 1.
    time_s : ndarray of float, shape (frames,)
        The time since the period's kick-off, in seconds.
    xy : ndarray of float32, shape (frames, players, 2)
        The players' positions. An unseen player has NaN.
    on_pitch : ndarray of bool, shape (frames, players)
        Whether the player is in the line-up, seen or not.
    ball : ndarray of float32, shape (frames, 3)
        The ball's x, y and height. An unknown value is NaN.
    in_play : ndarray of int8, shape (frames,)
        1 if the ball is in play, 0 if it is dead, and -1 if that is unknown.
    possession : ndarray of int8, shape (frames,)
        0 if the home team has the ball, 1 if the away team has it, and -1 if that is unknown.
    """

    period: IntArray
    time_s: FloatArray
    xy: FloatArray
    on_pitch: BoolArray
    ball: FloatArray
    in_play: IntArray
    possession: IntArray

    @classmethod
    def create_empty(cls, player_count: int, frame_count: int = 0) -> Self:
        """Return frames in which no player is on the pitch and every value is unknown."""
        return cls(
            period=np.ones(frame_count, np.int64),
            time_s=np.zeros(frame_count),
            xy=np.full((frame_count, player_count, 2), np.nan, np.float32),
            on_pitch=np.zeros((frame_count, player_count), np.bool_),
            ball=np.full((frame_count, 3), np.nan, np.float32),
            in_play=np.full(frame_count, UNKNOWN, np.int8),
            possession=np.full(frame_count, UNKNOWN, np.int8),
        )

    @property
    def clocks(self) -> IntArray:
        """The match clock of each frame in milliseconds, which increases across periods."""
        return compute_clocks_ms(self.period, self.time_s)

    @property
    def seen(self) -> BoolArray:
        """A mask of shape (frames, players) that is true where a player has a position."""
        return ~np.isnan(self.xy[..., 0])

    @property
    def rate_hz(self) -> float:
        """The frame rate without gaps, or 0 if there are fewer than two frames."""
        steps_ms = np.diff(self.clocks)
        if not len(steps_ms):
            return 0.0
        # The mean recovers 29.97 Hz from timestamps in whole milliseconds, and the median does not.
        return float(1000 / steps_ms[steps_ms <= 1.5 * np.median(steps_ms)].mean())

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, frames: slice | IntArray | BoolArray) -> Self:
        return type(self)(*(getattr(self, column.name)[frames] for column in fields(self)))


@dataclass(frozen=True)
class Recording:
    """A recorded match, as `touchline.load` returns it.

    Attributes
    ----------
    match_id : str
        The id that the files state, or "HOME v AWAY" if they state none.
    sheet : TeamSheet
        Both squads, and the pitch's size in metres.
    periods : tuple of Period
        The direction in which the home team attacks in each period.
    tracking : Tracking
        The frames. There are none if the source has only events.
    events : tuple of Event, or None
        The events in time order. If this is None, passes are detected from the tracking.
    pins : tuple of ModelPin
        The pass models with which an exported match aired. Any other match has none.
    settings : Settings or None
        The engine settings with which an exported match aired. Any other match has None.
    warnings : tuple of str
        One sentence for each thing that loading corrected or dropped.
    """

    match_id: str
    sheet: TeamSheet
    periods: tuple[Period, ...]
    tracking: Tracking
    events: tuple[Event, ...] | None
    pins: tuple[ModelPin, ...] = ()
    # These are the ids of tracks that belong to no player of `sheet`.
    unknown_track_ids: tuple[str, ...] = field(default=(), compare=False)
    source: str = field(default="plain tables", compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    settings: Settings | None = None
    # These are the ids of the starting players, if the files list them.
    starters: tuple[str, ...] = field(default=(), compare=False)

    def get_attack_signs(self, side: Side) -> dict[int, int]:
        """Map each period of known direction to the factor that makes `side` attack towards +x."""
        return {period.period: period.get_attack_sign(side) for period in self.periods}

    def map_attack_signs(self, periods: IntArray | pl.Series, side: Side) -> pl.Series:
        """Return the attack sign of `side` in each of `periods`, or null where it is unknown."""
        return pl.Series(periods).replace_strict(
            self.get_attack_signs(side), default=None, return_dtype=pl.Int8
        )

    def get_player_name(self, player_index: int) -> str:
        """Return the player's name, or the id if the team sheet has no name."""
        player = self.sheet.players[player_index]
        return player.name or player.id

    def add_warnings(self, *warnings: str) -> Self:
        """Return a copy with `warnings` appended."""
        return replace(self, warnings=(*self.warnings, *warnings))


def compute_clocks_ms(periods: IntArray, times_s: FloatArray) -> IntArray:
    """Apply `match.compute_clock_ms` to arrays."""
    return periods * PERIOD_MS + np.rint(times_s * 1000).astype(np.int64)


def split_clocks(clocks: IntArray) -> tuple[IntArray, FloatArray]:
    """Apply `match.split_clock` to an array, and return the periods and the times in seconds."""
    periods = np.rint(clocks / PERIOD_MS - 0.25).astype(np.int64)
    return periods, (clocks - periods * PERIOD_MS) / 1000


def sort_events(events: Iterable[Event]) -> tuple[Event, ...]:
    return tuple(sorted(events, key=lambda event: (event.period, event.time_s, event.event_id)))
