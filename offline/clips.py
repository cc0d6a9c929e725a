"""Writes intervals of a match as a clip list for video tools: CSV or Sportscode XML."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from typing import Final, NamedTuple

import msgspec
import polars as pl

from touchline.operators.errors import InputError
from touchline.replay.io.output import Job, open_output_file
from touchline.replay.io.tables import escape_formulas

MARGIN_S: Final = 3.0  # Each clip is extended by this much at both ends.
_PERIOD_DURATIONS_MIN: Final = (45, 45, 15, 15, 15, 15, 15, 15)


class Clip(NamedTuple):
    match_id: str
    code: str
    period: int
    start_s: float
    end_s: float
    team: str
    player: str = ""


def check_clip_file(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".csv", ".xml"):
        raise InputError(f"a clip list is a .csv or an .xml file; got {path}")


def open_clip_file(path: Path | None, job: Job) -> AbstractContextManager[Path | None]:
    """Stage the `--clips` file of `job`, if there is one, as a separate output."""
    if path is None:
        return nullcontext()
    return open_output_file(path, msgspec.structs.replace(job, command=f"{job.command} --clips"))


def write_clips(clips: Iterable[Clip], path: Path, video_offsets_s: Sequence[float]) -> None:
    """Write `clips` in the format that the suffix of `path` selects.

    `video_offsets_s` holds the video time at the start of each period. A period without an offset
    starts 45 minutes after the start of a half, or 15 after that of a period of extra time.
    """
    offsets_s = list(video_offsets_s) or [0.0]
    for duration_min in _PERIOD_DURATIONS_MIN[len(offsets_s) - 1 :]:
        offsets_s.append(offsets_s[-1] + 60 * duration_min)
    offset = pl.col("period").replace_strict(dict(enumerate(offsets_s, 1)), return_dtype=pl.Float64)
    dtypes = (pl.String, pl.String, pl.Int64, pl.Float64, pl.Float64, pl.String, pl.String)
    table = pl.DataFrame(list(clips), dict(zip(Clip._fields, dtypes, strict=True)), orient="row")
    table = table.with_columns(
        video_start_s=(pl.col("start_s") + offset - MARGIN_S).clip(0).round(2),
        video_end_s=(pl.col("end_s") + offset + MARGIN_S).clip(0).round(2),
    ).sort("match_id", "video_start_s", "code")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".csv":
        escape_formulas(table).write_csv(path)
    else:
        path.write_bytes(_encode_sportscode(table))


def _encode_sportscode(table: pl.DataFrame) -> bytes:
    # kloppy is slow to import.
    from kloppy import domain
    from kloppy.infra.serializers.code.sportscode import SportsCodeOutputs, SportsCodeSerializer

    if (match_count := table["match_id"].n_unique()) > 1:
        raise InputError(
            f"a Sportscode timeline holds one match; got {match_count}: write a .csv instead"
        )
    video_period = domain.Period(1, timedelta(), timedelta(days=1))
    # XML does not allow control characters.
    table = table.with_columns(pl.col(pl.String).str.replace_all(r"\p{Cc}", " "))
    codes = [
        domain.Code(
            period=video_period,
            code_id=str(number),
            code=row["code"],
            timestamp=timedelta(seconds=row["video_start_s"]),
            end_timestamp=timedelta(seconds=row["video_end_s"]),
            labels={name.title(): row[name] for name in ("team", "player") if row[name]},
            ball_owning_team=None,
            ball_state=None,
            statistics=[],
        )
        for number, row in enumerate(table.iter_rows(named=True), 1)
    ]
    metadata = domain.Metadata(
        teams=[],
        periods=[video_period],
        pitch_dimensions=None,
        orientation=domain.Orientation.NOT_SET,
        flags=domain.DatasetFlag(0),
        provider=domain.Provider.OTHER,
        coordinate_system=None,
    )
    buffer = BytesIO()
    SportsCodeSerializer().serialize(domain.CodeDataset(codes, metadata), SportsCodeOutputs(buffer))
    return buffer.getvalue()
