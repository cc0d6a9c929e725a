"""Reads and writes typed tables, in Parquet or in the CSV dialects that spreadsheets save."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Final, Literal

import polars as pl

from touchline.operators.errors import InputError
from touchline.replay.io.batches import FORMULA_PATTERN, iter_batches, normalize_column_name
from touchline.replay.io.files import COMPRESSIONS

Format = Literal["parquet", "csv"]
# A word is text that is compared in lower case. Seconds may be written as a clock.
ColumnKind = Literal["id", "word", "text", "number", "integer", "seconds", "flag"]
Columns = Mapping[str, ColumnKind]

MAX_STREAMED_ROWS: Final = 30_000_000
MAX_LOADED_ROWS: Final = 5_000_000

_ROW_NUMBER: Final = "row number"
_NULL_STRINGS: Final = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan"]
_FLAGS: Final = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
_EXPECTED: Final = {
    "number": "a number",
    "integer": "a whole number",
    "seconds": "seconds or a clock such as 12:34.5",
    "flag": "true or false",
}


def list_table_files(name: str) -> set[str]:
    """Return the lower-case file names under which table `name` is found."""
    return {f"{name}.parquet", f"{name}.csv", *(f"{name}.csv{end}" for end in COMPRESSIONS)}


def find_table(directory: Path, name: str) -> Path | None:
    file_names = list_table_files(name)
    paths = sorted(path for path in directory.iterdir() if path.name.lower() in file_names)
    if len(paths) > 1:
        raise InputError(f"{directory} has both {paths[0].name} and {paths[1].name}: keep one")
    return paths[0] if paths else None


def read_table(
    path: Path, required: Columns, optional: Columns, non_null: str = ""
) -> pl.DataFrame:
    """Read a whole file, and return it as `parse_table` does."""
    for _ in iter_batches(path, required, optional, MAX_LOADED_ROWS):
        pass  # This pass checks the limits before any row is retained.
    return pl.concat(stream_table(path, required, optional, non_null))


def stream_table(
    path: Path, required: Columns, optional: Columns, non_null: str = ""
) -> Iterator[pl.DataFrame]:
    """Yield the rows of `read_table` in one or more batches."""
    for first_row_number, batch in iter_batches(path, required, optional, MAX_STREAMED_ROWS):
        yield parse_table(batch, str(path), required, optional, non_null, first_row_number)


def parse_table(
    table: pl.DataFrame,
    source: str,
    required: Columns,
    optional: Columns,
    non_null: str = "",
    first_row_number: int = 1,
) -> pl.DataFrame:
    """Return the `required` and `optional` columns, converted to their kinds, without empty rows.

    `non_null` lists the columns that need a value in every row, separated by spaces. Error messages
    name `source`, and count rows from `first_row_number`.
    """
    kinds = {**required, **optional}
    columns: dict[str, pl.Series] = {}
    for column in table:
        name = normalize_column_name(column.name)
        if name in columns:
            raise InputError(f"{source} has two columns named {name}")
        if name in kinds:
            columns[name] = _normalize_column(column)
    if missing := [name for name in required if name not in columns]:
        raise InputError(f"{source} has no column {', '.join(missing)}")
    table = pl.DataFrame(columns).with_row_index(_ROW_NUMBER, first_row_number)
    if all(column.has_nulls() for column in columns.values()):
        table = table.filter(pl.any_horizontal(pl.exclude(_ROW_NUMBER).is_not_null()))

    for name in columns:
        values = _convert_column(table[name], kinds[name])
        is_invalid = values.is_null() & (table[name].is_not_null() | (name in non_null.split()))
        if is_invalid.any():
            row_number, value = table.filter(is_invalid).select(_ROW_NUMBER, name).row(0)
            cause = "empty" if value is None else f"{value!r}, not {_EXPECTED[kinds[name]]}"
            raise InputError(f"{source}, row {row_number}: {name} is {cause}")
        table = table.with_columns(values.alias(name))
    return table.drop(_ROW_NUMBER)


def write_table(table: pl.DataFrame, directory: Path, name: str, file_format: Format) -> None:
    """Write directly into `directory`. Commands pass the staging directory of `open_output`."""
    path = directory / f"{name}.{file_format}"
    if file_format == "parquet":
        table.write_parquet(path)
    else:
        escape_formulas(table).write_csv(path)


def escape_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Prefix text that a spreadsheet would evaluate with an apostrophe, which reading removes."""
    return table.with_columns(pl.col(pl.String).str.replace(f"^({FORMULA_PATTERN})", "'$1"))


def _normalize_column(column: pl.Series) -> pl.Series:
    """Return numbers, booleans or stripped text, with null for every form of missing value."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_nested():
        raise InputError(f"column {column.name} holds {column.dtype}, not plain values")
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text.is_in(_NULL_STRINGS).fill_null(False), None)


def _convert_column(column: pl.Series, kind: ColumnKind) -> pl.Series:
    """Convert `column` to `kind`, with null for each value that cannot be converted."""
    match kind:
        case "text":
            return column.cast(pl.String)
        case "id":
            # Tools often convert a column of integers with missing values to floats.
            return _transform_text(column, lambda text: text.str.replace(r"^(\d+)\.0$", "$1"))
        case "word":
            return _transform_text(
                column, lambda text: text.str.to_lowercase().str.replace_all(r"[\s-]+", "_")
            )
        case "flag" if column.dtype == pl.Boolean:
            return column
        case "flag":
            text = column.cast(pl.String).str.to_lowercase()
            return text.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        case "integer" if column.dtype == pl.Int64:
            return column
        case "integer":
            numbers = _parse_numbers(column)
            is_fractional = (numbers % 1 != 0).fill_null(False)
            return numbers.set(is_fractional, None).cast(pl.Int64, strict=False)
        case "seconds" if (
            column.dtype == pl.String and column.str.contains(":", literal=True).any()
        ):
            return _parse_clock_seconds(column)
    return _parse_numbers(column)


def _transform_text(column: pl.Series, transform: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `transform`, unless it changes none of the distinct values, which are usually few."""
    text = column.cast(pl.String)
    distinct_values = text.unique()
    return text if transform(distinct_values).equals(distinct_values) else transform(text)


def _parse_numbers(column: pl.Series) -> pl.Series:
    """Parse floats, and accept a decimal comma unless it could be a thousands separator."""
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    with_comma = column.filter(column.str.contains(",", literal=True))
    may_be_thousands = len(with_comma) and with_comma.str.contains(r"^-?[1-9]\d{0,2},\d{3}$").all()
    if column.str.contains(".", literal=True).any() and may_be_thousands:
        return numbers
    return column.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)


def _parse_clock_seconds(column: pl.Series) -> pl.Series:
    parts = column.str.extract_groups(r"^(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)$").struct.unnest()
    hours, minutes, seconds = map(_parse_numbers, parts)
    return (hours.fill_null(0) * 3600 + minutes * 60 + seconds).round(6)
