"""Reads CSV and Parquet files as batches of untyped rows, each of which takes bounded memory."""

import csv
import re
from collections.abc import Collection, Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Final, TextIO

import polars as pl

from touchline.operators.errors import InputError
from touchline.replay.io.files import check_byte_count, open_decompressed
from touchline.replay.io.parquet_footer import read_column_chunks

MAX_TITLE_LINES: Final = 50
MAX_HEADER_CHARACTERS: Final = 100_000
MAX_LINE_CHARACTERS: Final = 1_000_000
MAX_CSV_COLUMNS: Final = 2000
MAX_COLUMN_CHUNK_BYTES: Final = 128_000_000
# Decoding long values takes several times their size, so their chunks have a lower limit.
LONG_VALUE_BYTES: Final = 100
MAX_LONG_VALUE_CHUNK_BYTES: Final = 32_000_000
MAX_BATCH_TEXT_BYTES: Final = 64_000_000
SEPARATORS: Final = ",;\t|"
FORMULA_PATTERN: Final = r"'*[=+\-@\t\r]"

BATCH_CHARACTERS: Final = 8_000_000
BATCH_CELLS: Final = 1_500_000
PARQUET_BATCH_ROWS: Final = 250_000
PARQUET_READ_ROWS: Final = 1_000_000  # Each read scans its row group from the start.


def iter_batches(
    path: Path, required: Collection[str], optional: Collection[str], max_rows: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Yield at least one batch of the named columns, with the number of its first row."""
    names = {*required, *optional}
    try:
        check_byte_count(path, path.stat().st_size)
        if path.suffix.lower() == ".parquet":
            yield from _iter_parquet_batches(path, names, max_rows)
        else:
            with open_decompressed(path) as file:
                text = TextIOWrapper(file, "utf-8-sig")
                yield from _iter_csv_batches(path, text, required, names, max_rows)
    except (pl.exceptions.PolarsError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {str(error).splitlines()[0]}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error


def normalize_column_name(name: str) -> str:
    """Convert to snake case, and remove the suffix that polars appends to a repeated name."""
    return re.sub(r"[\s-]+", "_", name.split("_duplicated_")[0].strip().lower())


def _select_columns(columns: Collection[str], names: Collection[str]) -> pl.Expr:
    return pl.nth(
        [index for index, name in enumerate(columns) if normalize_column_name(name) in names]
    )


def _check_row_count(path: Path, row_count: int, max_rows: int) -> None:
    if row_count > max_rows:
        raise InputError(f"{path} is over the limit of {max_rows} rows, empty rows included")


def _iter_parquet_batches(
    path: Path, names: Collection[str], max_rows: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    scan = pl.scan_parquet(path.absolute(), glob=False)
    row_count = scan.select(pl.len()).collect().item()
    _check_row_count(path, row_count, max_rows)
    _check_column_chunks(path)
    scan = scan.select(_select_columns(scan.collect_schema().names(), names))
    for name, dtype in scan.collect_schema().items():
        if dtype.is_nested():
            raise InputError(f"{path}: column {name} holds {dtype}, not plain values")
    for offset in range(0, max(row_count, 1), PARQUET_READ_ROWS):
        rows = scan.slice(offset, PARQUET_READ_ROWS).collect()
        for start in range(0, max(len(rows), 1), PARQUET_BATCH_ROWS):
            batch = rows.slice(start, PARQUET_BATCH_ROWS)
            if sum(map(_count_text_bytes, batch)) > MAX_BATCH_TEXT_BYTES:
                raise InputError(
                    f"{path} is over the limit of {MAX_BATCH_TEXT_BYTES // 10**6} MB of text "
                    f"in {PARQUET_BATCH_ROWS} rows"
                )
            yield offset + start + 1, batch


def _check_column_chunks(path: Path) -> None:
    chunks = read_column_chunks(path)
    check_byte_count(path, sum(chunk.uncompressed_bytes for chunk in chunks))
    for value_count, byte_count in chunks:
        has_long_values = byte_count > value_count * LONG_VALUE_BYTES
        limit = MAX_LONG_VALUE_CHUNK_BYTES if has_long_values else MAX_COLUMN_CHUNK_BYTES
        if byte_count > limit:
            raise InputError(
                f"{path} has a column chunk over the limit of {limit // 10**6} MB: "
                "write it with smaller row groups"
            )


def _count_text_bytes(column: pl.Series) -> int:
    """Return the size without dictionary encoding, since string operations copy every value."""
    match column.dtype:
        case pl.String():
            lengths = column.str.len_bytes()
        case pl.Binary():
            lengths = column.bin.size()
        case pl.Categorical() | pl.Enum():
            lengths = column.cat.len_bytes()
        case _:
            return 0
    return int(lengths.cast(pl.Int64).sum())


def _iter_csv_batches(
    path: Path, file: TextIO, required: Collection[str], names: Collection[str], max_rows: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    title_line_count, separator, column_count = _find_header(file, required)
    if column_count > MAX_CSV_COLUMNS:
        raise InputError(f"{path} is over the limit of {MAX_CSV_COLUMNS} columns")
    file.seek(0)
    for _ in range(title_line_count):
        file.readline()
    header = _read_to_record_end(path, file, "")
    row_count = byte_count = 0
    while True:
        text = _read_records(path, file, BATCH_CELLS // max(column_count, 1))
        last_line = text[text.rfind("\n") + 1 :]
        if last_line.strip() and last_line.count(separator) + 1 < column_count:
            raise InputError(f"{path} ends in a half-written line: complete it or remove it")
        if row_count and not text:
            return
        content = (header + text).encode()
        byte_count += len(content) - len(header)
        check_byte_count(path, byte_count)
        batch = pl.read_csv(content, separator=separator, infer_schema=False)
        _check_row_count(path, row_count + len(batch), max_rows)
        columns = _select_columns(batch.columns, names)
        if "'" in text:
            columns = columns.str.replace(f"^'({FORMULA_PATTERN})", "$1")
        yield title_line_count + 2 + row_count, batch.select(columns)
        if not text:
            return
        row_count += len(batch)


def _find_header(file: TextIO, required: Collection[str]) -> tuple[int, str, int]:
    """Return the index, separator and column count of the line with most `required` names."""
    lines = file.read(MAX_HEADER_CHARACTERS).split("\n")[: MAX_TITLE_LINES + 1]
    candidates = (
        (index, separator, next(csv.reader([line], delimiter=separator), []))
        for index, line in enumerate(lines)
        for separator in SEPARATORS
    )
    index, separator, columns = max(
        candidates, key=lambda header: len(set(required) & {*map(normalize_column_name, header[2])})
    )
    return index, separator, len(columns)


def _read_records(path: Path, file: TextIO, line_budget: int) -> str:
    """Read whole records up to about `line_budget` lines or BATCH_CHARACTERS characters."""
    blocks = []
    character_budget = BATCH_CHARACTERS
    block_size = min(line_budget // 4 + 1, BATCH_CHARACTERS)
    while line_budget > 0 and character_budget > 0 and (block := file.read(block_size)):
        block = _read_to_record_end(path, file, block)
        blocks.append(block)
        line_budget -= block.count("\n")
        character_budget -= len(block)
    return "".join(blocks)


def _read_to_record_end(path: Path, file: TextIO, text: str) -> str:
    """Extend `text`, which starts at a record boundary, to a line end outside quotes."""
    lines = [text]
    quote_count = text.count('"')
    budget = MAX_LINE_CHARACTERS
    while line := file.readline(budget):
        lines.append(line)
        quote_count += line.count('"')
        budget -= len(line)
        if budget == 0:
            cause = "a quote that is not closed within" if quote_count % 2 else "a line of over"
            raise InputError(f"{path} has {cause} {MAX_LINE_CHARACTERS} characters")
        if quote_count % 2 == 0:
            break
    return "".join(lines)
