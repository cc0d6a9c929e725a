"""Reads, merges and saves people's ratings of passes."""

import os
from pathlib import Path
from typing import Final, NamedTuple

import polars as pl

from touchline.operators.errors import InputError
from touchline.operators.passes.rating.rule import SCALES
from touchline.replay.io.tables import Columns, escape_formulas, read_table

KEY_COLUMNS: Final = ["match_id", "event_id"]
_REQUIRED_COLUMNS: Final[Columns] = {"event_id": "id", "rating": "word"}
_OPTIONAL_COLUMNS: Final[Columns] = {"match_id": "id", "rater": "text"}
_SCHEMA: Final = dict.fromkeys((*KEY_COLUMNS, "rater", "rating"), pl.String)


class Labels(NamedTuple):
    scale: int
    by_rater: pl.DataFrame  # Has KEY_COLUMNS, rater and grade.

    def merge_raters(self) -> pl.DataFrame:
        """Return KEY_COLUMNS and one grade for each pass.

        The grade nearest to the middle of the scale wins. If two differ and are equally near, the
        result is the middle grade; on the six-point scale, the one on the side of the mean.
        """
        offset = pl.col("grade") - (self.scale - 1) / 2
        nearest = pl.col("grade").filter(offset.abs() == offset.abs().min())
        middle = pl.when(offset.sum() > 0).then(self.scale // 2).otherwise((self.scale - 1) // 2)
        grade = pl.when(nearest.n_unique() > 1).then(middle).otherwise(nearest.first())
        passes = self.by_rater.group_by(KEY_COLUMNS, maintain_order=True)
        return passes.agg(grade=grade.cast(pl.Int64))


def read_ratings(path: Path) -> pl.DataFrame:
    """Return the rated rows of one file. A missing rater defaults to the file's stem."""
    table = read_table(path, _REQUIRED_COLUMNS, _OPTIONAL_COLUMNS, "event_id").drop_nulls("rating")
    table = pl.concat([pl.DataFrame(schema=_SCHEMA), table], how="diagonal")
    if unknown_ratings := set(table["rating"]) - {*SCALES[3], *SCALES[6]}:
        raise InputError(
            f"{path}: {min(unknown_ratings)!r} is not a rating: use {', '.join(SCALES[3])}; "
            f"or {', '.join(SCALES[6])}"
        )
    return table.with_columns(pl.col("rater").fill_null(path.stem))


def read_labels(paths: list[Path], match_ids: list[str], scale: int | None) -> Labels:
    """Read the ratings in `paths` as grades, keeping each rater's last rating of a pass.

    If `scale` is None, it is the finest scale that can express all of the ratings.
    """
    table = pl.concat([read_ratings(path) for path in paths])
    if table["match_id"].has_nulls() and len(match_ids) != 1:
        raise InputError(f"with {len(match_ids)} matches, every rating needs a match_id")
    table = table.with_columns(pl.col("match_id").fill_null(match_ids[0]))
    table = table.unique([*KEY_COLUMNS, "rater"], keep="last", maintain_order=True)
    ratings = set(table["rating"])
    if scale == 6 and "ok" in ratings:
        raise InputError("the rating 'ok' is not on the six-point scale: train with --scale 3")
    scale = scale or (3 if "ok" in ratings or ratings <= set(SCALES[3]) else 6)
    grades = {rating: grade * scale // 6 for grade, rating in enumerate(SCALES[6])} | {"ok": 1}
    grade = pl.col("rating").replace_strict(grades, return_dtype=pl.Int64)
    return Labels(scale, table.select(*KEY_COLUMNS, "rater", grade=grade))


def check_appendable(path: Path) -> None:
    """Raise InputError if `path` exists with a header other than the one `save_rating` writes."""
    header = ",".join(_SCHEMA)
    if path.exists() and path.read_bytes().splitlines()[:1] != [header.encode()]:
        raise InputError(
            f"{path} does not start with the header {header}: give another file, "
            "since `train` accepts several"
        )


def save_rating(path: Path, match_id: str, event_id: str, rater: str, rating: str) -> None:
    """Append one row and sync it, so that raters can share a file and a crash loses nothing."""
    row = pl.DataFrame([(match_id, event_id, rater, rating)], _SCHEMA, orient="row")
    with path.open("ab") as file:
        is_empty = file.tell() == 0
        text = escape_formulas(row).write_csv(include_header=is_empty)
        if not is_empty and not path.read_bytes().endswith(b"\n"):
            text = "\n" + text
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
