"""Builds the table of each scope from the operators' `Output` declarations."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any, Final, NamedTuple

import msgspec
import numpy as np
import polars as pl

from touchline.operators.frame_operator import Output, Scope
from touchline.operators.frame_pipeline import list_outputs
from touchline.operators.match import SIDES
from touchline.operators.results import TeamWindow
from touchline.streams.wire.frames import select_part, unpack_output, unpack_window

TABLE_NAMES: Final[dict[Scope, str]] = {
    "frame": "frames",
    "team": "teams",
    "player": "space",
    "window": "windows",
}
COLUMN_TYPES: Final[dict[type, type[pl.DataType]]] = {
    bool: pl.Boolean,
    int: pl.Int64,
    float: pl.Float64,
    str: pl.String,
}
WINDOW_KEY_SCHEMA: Final = {"period": pl.Int64, "time_s": pl.Float64, "team": pl.String}
BATCH_FRAME_COUNT: Final = 3000  # It bounds the memory of the intermediate copies.
_FIRST_SPACE_COLUMNS: Final = ("period", "time_s", "player_id", "area_m2", "pressure")


def list_tabled_outputs(*scopes: Scope) -> list[Output]:
    return [output for output in list_outputs(*scopes) if output.column_names]


# A packed frame keeps only the fields that tables need. Its windows stay encoded, which takes a
# fifth of the memory.
PackedFrame = Any
PACKED_FRAME_DECODER: Final[msgspec.msgpack.Decoder[PackedFrame]] = msgspec.msgpack.Decoder(
    msgspec.defstruct(
        "PackedFrame",
        [
            ("period", int),
            ("time_s", float),
            ("players", bytes),
            ("windows", tuple[msgspec.Raw, ...]),
            *{(output.key, Any, None) for output in list_tabled_outputs("frame", "team", "player")},
        ],
        gc=False,
    )
)


class TimedWindow(NamedTuple):
    period: int
    time_s: float
    window: TeamWindow


def unpack_windows(frames: Iterable[PackedFrame]) -> list[TimedWindow]:
    return [
        TimedWindow(frame.period, frame.time_s, unpack_window(msgspec.msgpack.decode(encoded)))
        for frame in frames
        for encoded in frame.windows
    ]


def build_frames_table(frames: Sequence[PackedFrame], player_ids: Sequence[str]) -> pl.DataFrame:
    columns = _repeat_times(frames, [1] * len(frames))
    for output in list_tabled_outputs("frame"):
        values = (unpack_output(output, getattr(frame, output.key)) for frame in frames)
        columns += _build_value_columns(output, values, player_ids)
    return pl.DataFrame(columns)


def build_teams_table(frames: Sequence[PackedFrame]) -> pl.DataFrame:
    teams = pl.Series("team", SIDES * len(frames), pl.String)
    return _build_array_table("team", frames, [2] * len(frames), teams)


def build_space_table(frames: Sequence[PackedFrame], player_ids: Sequence[str]) -> pl.DataFrame:
    ids = pl.Series("player_id", player_ids, pl.String)
    tables = []
    for batch in [*batched(frames, BATCH_FRAME_COUNT, strict=False)] or [()]:
        players = np.frombuffer(b"".join(frame.players for frame in batch), np.int8)
        row_counts = [len(frame.players) for frame in batch]
        tables.append(_build_array_table("player", batch, row_counts, ids.gather(players)))
    return pl.concat(tables).select(*_FIRST_SPACE_COLUMNS, pl.exclude(_FIRST_SPACE_COLUMNS))


def build_windows_table(windows: Sequence[TimedWindow], player_ids: Sequence[str]) -> pl.DataFrame:
    keys = [(period, time_s, window.team) for period, time_s, window in windows]
    table = pl.DataFrame(keys, WINDOW_KEY_SCHEMA, orient="row")
    for output in list_tabled_outputs("window"):
        values = (getattr(timed.window, output.name) for timed in windows)
        table = table.hstack(_build_value_columns(output, values, player_ids))
    return table


def _repeat_times(frames: Sequence[PackedFrame], row_counts: list[int]) -> list[pl.Series]:
    periods = np.array([frame.period for frame in frames], np.int64)
    times_s = np.array([frame.time_s for frame in frames], np.float64)
    return [
        pl.Series("period", np.repeat(periods, row_counts)),
        pl.Series("time_s", np.repeat(times_s, row_counts)),
    ]


def _build_value_columns(
    output: Output, values: Iterable[Any], player_ids: Sequence[str]
) -> list[pl.Series]:
    """Build the columns of an output that has one value for each row of its table."""
    unknown_cells = (None,) * len(output.column_names)
    rows = [
        unknown_cells if value is None else output.encoding.to_cells(value, player_ids)
        for value in values
    ]
    column_types = (COLUMN_TYPES[cell_type] for cell_type in output.encoding.column_types)
    schema = dict(zip(output.column_names, column_types, strict=True))
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None).get_columns()


def _build_array_table(
    scope: Scope, frames: Sequence[PackedFrame], row_counts: list[int], key_column: pl.Series
) -> pl.DataFrame:
    """Each output is unpacked for all frames at once. A frame that lacks it gets nulls."""
    columns = [*_repeat_times(frames, row_counts), key_column]
    for output in list_tabled_outputs(scope):
        fields = [select_part(output, getattr(frame, output.key)) for frame in frames]
        values = output.encoding.unpack(b"".join(filter(None, fields)))
        values = values.reshape(-1, len(output.column_names))
        if len(values) < len(key_column):
            is_stored = np.repeat([field is not None for field in fields], row_counts)
            stored_values = values
            values = np.full((len(key_column), len(output.column_names)), np.nan)
            values[is_stored] = stored_values
        columns += [
            pl.Series(name, column, nan_to_null=True).cast(COLUMN_TYPES[cell_type])
            for name, column, cell_type in zip(
                output.column_names, values.T, output.encoding.column_types, strict=True
            )
        ]
    return pl.DataFrame(columns)
