"""Converts between tracking arrays and a table with a row for each frame and player or ball."""

from collections.abc import Iterable, Sequence
from tempfile import SpooledTemporaryFile
from typing import Final

import numpy as np
import polars as pl

from touchline.operators.array_types import BoolArray, FloatArray, IntArray, RecordArray
from touchline.operators.errors import InputError
from touchline.operators.frame_buffer import MAX_FRAMES, UNKNOWN
from touchline.operators.match import MAX_PERIOD_S, MIN_TIME_S, SIDES, TeamSheet
from touchline.replay.io.tables import Columns
from touchline.replay.recording import Tracking, compute_clocks_ms, split_clocks

BALL: Final = "ball"
REQUIRED_COLUMNS: Final[Columns] = {
    "period": "integer",
    "time_s": "seconds",
    "id": "id",
    "x": "number",
    "y": "number",
}
OPTIONAL_COLUMNS: Final[Columns] = {
    "z": "number",
    "in_play": "flag",
    "possession": "word",
    "on_pitch": "flag",
}
MAX_UNKNOWN_ID_CHARACTERS: Final = 1_000_000
_SPOOL_MEMORY_BYTES: Final = 80_000_000  # This holds a whole match at 25 Hz.
_PACKED_ROW_DTYPE: Final = np.dtype(
    [
        ("x", "f4"),
        ("y", "f4"),
        ("z", "f4"),
        ("clock", "i4"),
        # The players' indexes are followed by one column for the ball and one for unknown ids.
        ("column", "u1"),
        ("in_play", "i1"),
        ("possession", "i1"),
        ("on_pitch", "i1"),
    ]
)
_FILL_BATCH_ROWS: Final = 250_000


def parse_tracking(
    batches: Iterable[pl.DataFrame], sheet: TeamSheet, source: str
) -> tuple[Tracking, list[str]]:
    """Return the frames, and the ids that are in neither team.

    `on_pitch` is all false if the table lacks that column.

    Rows are spooled to a temporary file, so that the limits are checked before the arrays are
    allocated, and memory does not grow with the row count.
    """
    ids = [*(player.id for player in sheet.players), BALL]
    clocks = pl.Series(dtype=pl.Int32)
    unknown_ids = set[str]()
    row_count = unknown_row_count = 0
    has_on_pitch = False
    with SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool:
        for batch in batches:
            rows = _pack_rows(batch, sheet, unknown_ids, source)
            clocks = clocks.append(pl.Series(rows["clock"]).unique()).unique()
            if len(clocks) > MAX_FRAMES:
                raise InputError(f"{source} is over the limit of {MAX_FRAMES} frames")
            row_count += len(rows)
            unknown_row_count += int(np.count_nonzero(rows["column"] == len(ids)))
            has_on_pitch = "on_pitch" in batch
            spool.write(rows.tobytes())
        if unknown_row_count > row_count / 2:
            raise InputError(
                f"{source} mostly tracks ids that are in neither team, such as {min(unknown_ids)!r}"
            )
        spool.seek(0)
        blocks = iter(lambda: spool.read(_FILL_BATCH_ROWS * _PACKED_ROW_DTYPE.itemsize), b"")
        tracking = _build_tracking(blocks, clocks.sort().to_numpy().astype(np.int64), ids, source)
    if not has_on_pitch:
        tracking.on_pitch[:] = False
    return tracking, sorted(unknown_ids)


def build_tracking_table(tracking: Tracking, sheet: TeamSheet) -> pl.DataFrame:
    """Return a ball row for every frame, and player rows from first to last on-pitch frame."""
    on_pitch = np.column_stack((tracking.on_pitch, np.ones(len(tracking), bool)))
    frame_indexes, columns = np.nonzero(_fill_spans(on_pitch))
    xy = np.concatenate((tracking.xy, tracking.ball[:, None, :2]), axis=1)[frame_indexes, columns]
    is_ball = columns == len(sheet.players)
    return pl.DataFrame(
        {
            "period": tracking.period[frame_indexes].astype(np.int64),
            "time_s": tracking.time_s[frame_indexes],
            "id": pl.Series([*(player.id for player in sheet.players), BALL]).gather(columns),
            "x": xy[:, 0],
            "y": xy[:, 1],
            "z": np.where(is_ball, tracking.ball[frame_indexes, 2], np.nan),
            # UNKNOWN is -1, so modulo 3 it selects None.
            "in_play": pl.Series([False, True, None]).gather(tracking.in_play[frame_indexes] % 3),
            "possession": pl.Series([*SIDES, None]).gather(tracking.possession[frame_indexes] % 3),
            "on_pitch": on_pitch[frame_indexes, columns],
        },
        nan_to_null=True,
    )


def _fill_spans(mask: BoolArray) -> BoolArray:
    """Return a mask in which each column is true from its first to its last true in `mask`."""
    has_started: BoolArray = np.logical_or.accumulate(mask)
    return has_started & np.logical_or.accumulate(mask[::-1])[::-1]


def _pack_rows(
    table: pl.DataFrame, sheet: TeamSheet, unknown_ids: set[str], source: str
) -> RecordArray:
    """Validate `table`, and add the ids that `sheet` lacks to `unknown_ids`."""
    periods = table["period"].to_numpy()
    if not (is_valid := (periods >= 1) & (periods <= 9)).all():
        raise InputError(f"{source}: period must be 1 to 9; got {periods[~is_valid][0]}")
    times_s = table["time_s"].to_numpy()
    times_ms = np.rint(times_s * 1000)
    if not (is_valid := (times_ms >= MIN_TIME_S * 1000) & (times_ms <= MAX_PERIOD_S * 1000)).all():
        raise InputError(
            f"{source}: time_s must be seconds since the period began, from {MIN_TIME_S} to "
            f"{MAX_PERIOD_S}; got {times_s[~is_valid][0]}"
        )
    rows = np.zeros(len(table), _PACKED_ROW_DTYPE)
    rows["clock"] = compute_clocks_ms(periods, times_s)
    for axis in "xyz":
        rows[axis] = table[axis].cast(pl.Float32).to_numpy() if axis in table else np.nan
    rows["in_play"] = _encode_column(table, "in_play", [False, True], source)
    rows["possession"] = _encode_column(table, "possession", SIDES, source)
    rows["on_pitch"] = _encode_column(table, "on_pitch", [False, True], source)

    row_ids = table["id"].fill_null("")
    distinct_ids = row_ids.unique()
    index_by_id = sheet.index_by_id
    ball_column = len(index_by_id)
    unknown_column = ball_column + 1
    columns = np.array(
        [
            index_by_id.get(track_id, ball_column if track_id.lower() == BALL else unknown_column)
            for track_id in distinct_ids
        ],
        int,
    )
    unknown_ids.update(distinct_ids.filter(columns == unknown_column))
    if sum(map(len, unknown_ids)) > MAX_UNKNOWN_ID_CHARACTERS:
        raise InputError(
            f"{source}: the ids that are in neither team, such as {min(unknown_ids)[:40]!r}, "
            f"are over the limit of {MAX_UNKNOWN_ID_CHARACTERS} characters in total"
        )
    rows["column"] = columns[row_ids.cast(pl.Enum(distinct_ids)).to_physical().to_numpy()]
    return rows


def _encode_column(
    table: pl.DataFrame, name: str, values: Sequence[bool | str], source: str
) -> IntArray | int:
    """Return each row's index in the two `values`, or UNKNOWN for null or an absent column."""
    if name not in table:
        return UNKNOWN
    column = table[name]
    if len(invalid := column.filter((column != values[0]) & (column != values[1]))):
        raise InputError(f"{source}: {name} is {invalid[0]!r:.80}, not one of {list(values)}")
    return (column == values[1]).cast(pl.Int8).fill_null(UNKNOWN).to_numpy()


def _build_tracking(
    blocks: Iterable[bytes], clocks: IntArray, ids: list[str], source: str
) -> Tracking:
    """Scatter `blocks` of packed rows into arrays that have one frame for each of `clocks`."""
    shape = (len(clocks), len(ids))
    ball_column = len(ids) - 1
    period, time_s = split_clocks(clocks)
    xy = np.full((*shape, 2), np.nan, np.float32)
    ball_z = np.full(len(clocks), np.nan, np.float32)
    has_row = np.zeros(shape, np.bool_)
    on_pitch = np.ones(shape, np.bool_)
    states = {name: np.full(len(clocks), UNKNOWN, np.int8) for name in ("in_play", "possession")}
    for block in blocks:
        rows = np.frombuffer(block, _PACKED_ROW_DTYPE)
        frame_indexes = np.searchsorted(clocks, rows["clock"])
        for name, codes in states.items():
            is_stated = rows[name] != UNKNOWN
            codes[frame_indexes[is_stated]] = rows[name][is_stated]
        if not (is_known := rows["column"] < len(ids)).all():
            rows = rows[is_known]
            frame_indexes = frame_indexes[is_known]
        cells = frame_indexes * len(ids) + rows["column"]
        is_ball = rows["column"] == ball_column
        is_repeated = has_row.ravel()[cells]
        is_conflict = _assign_values(xy.reshape(-1, 2)[:, 0], cells, rows["x"], is_repeated)
        is_conflict |= _assign_values(xy.reshape(-1, 2)[:, 1], cells, rows["y"], is_repeated)
        is_conflict[is_ball] |= _assign_values(
            ball_z, frame_indexes[is_ball], rows["z"][is_ball], is_repeated[is_ball]
        )
        if is_conflict.any():
            frame_index, column = divmod(int(cells[is_conflict.argmax()]), len(ids))
            raise InputError(
                f"{source}: {ids[column]} has two positions at {time_s[frame_index]} s "
                f"of period {period[frame_index]}"
            )
        has_row.ravel()[cells] = True
        on_pitch.ravel()[cells] = rows["on_pitch"] != 0

    is_unseen = ~(np.isfinite(xy[..., 0]) & np.isfinite(xy[..., 1]))
    np.copyto(xy, np.nan, where=is_unseen[..., None])
    ball_z[is_unseen[:, ball_column]] = np.nan
    return Tracking(
        period,
        time_s,
        xy[:, :ball_column].copy(),
        (on_pitch & _fill_spans(has_row))[:, :ball_column],
        np.column_stack((xy[:, ball_column], ball_z)),
        **states,
    )


def _assign_values(
    target: FloatArray, indexes: IntArray, values: FloatArray, is_repeated: BoolArray
) -> BoolArray:
    """Assign `values`, and flag each that differs from another value for the same index.

    `is_repeated` marks the indexes that an earlier call assigned. The comparison is bitwise, so
    that NaN equals NaN.
    """
    target_bits = target.view(np.int32)
    value_bits = values.view(np.int32)
    is_conflict: BoolArray = is_repeated & (target_bits[indexes] != value_bits)
    target_bits[indexes] = value_bits
    is_conflict |= target_bits[indexes] != value_bits
    return is_conflict
