"""Sums possession, space and pressure over the live play of the sliding window.

The sums are integers, so a frame that leaves the window cancels exactly what it added.
"""

import math
from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray, RecordArray
from touchline.operators.encodings import Encoding, ScaledNumber
from touchline.operators.frame_buffer import UNKNOWN, WINDOW_MS, compute_frame_weight_ms
from touchline.operators.frame_operator import FrameOperator, Output, Values
from touchline.operators.jit import compile_kernel
from touchline.operators.match import MAX_ON_PITCH
from touchline.operators.roster import MAX_PLAYERS
from touchline.operators.space.areas import AREA

MOST_PRESSED_COUNT: Final = 3
MIN_KNOWN_SHARE: Final = 0.5  # A share is published if it is known for this much of live play.
MIN_PRESSURE_KNOWN_MS: Final = 20_000
_SHARE_SCALE: Final = 10_000
_PRESSURE_SCALE: Final = 127

PlayerPressures = Sequence[Sequence[Any]]


class _MostPressedEncoding(Encoding):
    description = "pairs of index and integer × 100"
    column_types = (str, float)

    def pack(self, value: PlayerPressures) -> PlayerPressures:
        return [(player, round(pressure * 100)) for player, pressure in value]

    def unpack(self, packed: PlayerPressures) -> PlayerPressures:
        return tuple((player, pressure / 100) for player, pressure in packed)

    def to_cells(self, value: PlayerPressures, player_ids: Sequence[str]) -> tuple[Any, ...]:
        return (player_ids[value[0][0]], value[0][1]) if value else (None, None)


class WindowStatisticsOperator(FrameOperator):
    outputs = (
        Output(
            "possession_share",
            "window",
            ScaledNumber(1000),
            "0 to 1",
            "The team's share of the time in possession.",
            wire_position=1,
        ),
        Output(
            "space_share",
            "window",
            ScaledNumber(1000),
            "0 to 1",
            "The team's mean share of the pitch.",
            wire_position=2,
        ),
        Output(
            "most_pressed",
            "window",
            _MostPressedEncoding(),
            "0 to 1",
            "The three players on the pitch with the highest mean pressure, by index in the team "
            "sheet and with that mean. The table has the first.",
            columns=("most_pressed_id", "most_pressure"),
            wire_position=3,
        ),
    )
    annotation_dtype = np.dtype(
        [
            ("home_share", "<i2"),
            ("pressure", "i1", (MAX_ON_PITCH,)),
            ("possession_side", "i1"),
            ("is_live", "i1"),
        ],
        align=True,
    )
    state_dtype = np.dtype(
        [
            ("pressure_sums", "<i4", (MAX_PLAYERS,)),
            ("pressure_known_ms", "<i4", (MAX_PLAYERS,)),
            ("possession_ms", "<i8", (2,)),
            ("home_share_sum", "<i8"),
            ("home_share_known_ms", "<i8"),
            ("live_ms", "<i8"),
            ("oldest_row", "<i8"),
        ]
    )

    def process(
        self,
        frame_index: int,
        is_live: bool,
        possession_side: int,
        team_areas_m2: FloatArray,
        pressure: FloatArray,
    ) -> Values:
        _advance_window(
            self.state,
            self.frame_buffer.frames,
            self.annotations,
            frame_index,
            is_live,
            possession_side,
            team_areas_m2,
            pressure,
        )
        return {}

    def summarize_window(self, side: int) -> Values:
        on_pitch = self.frame_buffer.on_pitch
        possession_share, space_share, players, pressures = _compute_statistics(
            self.state, side, on_pitch.players[on_pitch.sides == side]
        )
        return {
            "possession_share": None
            if math.isnan(possession_share)
            else round(possession_share, 3),
            "space_share": None if math.isnan(space_share) else round(space_share, 3),
            "most_pressed": tuple(zip(players.tolist(), pressures.round(2).tolist(), strict=True)),
        }


@compile_kernel
def _advance_window(
    states: RecordArray,
    frames: RecordArray,
    annotations: RecordArray,
    frame_index: int,
    is_live: bool,
    possession_side: int,
    team_areas_m2: FloatArray,
    pressure: FloatArray,
) -> None:
    state = states[0]
    annotation = annotations[frame_index]
    annotation["is_live"] = is_live
    annotation["possession_side"] = possession_side
    home_share = team_areas_m2[0, AREA] / (team_areas_m2[0, AREA] + team_areas_m2[1, AREA])
    annotation["home_share"] = UNKNOWN if np.isnan(home_share) else round(home_share * _SHARE_SCALE)
    for slot, value in enumerate(pressure):
        annotation["pressure"][slot] = (
            UNKNOWN if np.isnan(value) else round(value * _PRESSURE_SCALE)
        )
    _accumulate_frame(state, frames, annotations, frame_index, 1)
    while frames[frame_index]["clock"] - frames[state["oldest_row"]]["clock"] >= WINDOW_MS:
        _accumulate_frame(state, frames, annotations, state["oldest_row"], -1)
        state["oldest_row"] += 1


@compile_kernel
def _accumulate_frame(
    state: np.void, frames: RecordArray, annotations: RecordArray, row: int, sign: int
) -> None:
    """Add the frame at `row` to the sums if `sign` is 1, and remove it if `sign` is -1."""
    annotation = annotations[row]
    if not annotation["is_live"]:
        return
    weight_ms = sign * compute_frame_weight_ms(frames, row)
    state["live_ms"] += weight_ms
    if annotation["possession_side"] != UNKNOWN:
        state["possession_ms"][annotation["possession_side"]] += weight_ms
    if annotation["home_share"] != UNKNOWN:
        state["home_share_sum"] += weight_ms * annotation["home_share"]
        state["home_share_known_ms"] += weight_ms
    for slot in range(frames[row]["count"]):
        if annotation["pressure"][slot] != UNKNOWN:
            player = frames[row]["players"][slot]
            state["pressure_sums"][player] += weight_ms * annotation["pressure"][slot]
            state["pressure_known_ms"][player] += weight_ms


@compile_kernel
def _compute_statistics(
    states: RecordArray, side: int, players: IntArray
) -> tuple[float, float, IntArray, FloatArray]:
    """Return the possession and space shares, and the most pressed `players` with their means."""
    state = states[0]
    min_known_ms = MIN_KNOWN_SHARE * state["live_ms"]
    possession_share = home_share = np.nan
    if state["possession_ms"].sum() > min_known_ms:
        possession_share = state["possession_ms"][side] / state["possession_ms"].sum()
    if state["home_share_known_ms"] > min_known_ms:
        home_share = state["home_share_sum"] / state["home_share_known_ms"] / _SHARE_SCALE
    space_share = 1 - home_share if side else home_share

    measured = players[state["pressure_known_ms"][players] >= MIN_PRESSURE_KNOWN_MS]
    means = (
        state["pressure_sums"][measured] / state["pressure_known_ms"][measured] / _PRESSURE_SCALE
    )
    order = np.argsort(-means, kind="mergesort")[:MOST_PRESSED_COUNT]
    return possession_share, space_share, measured[order], means[order]
