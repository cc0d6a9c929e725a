"""Reads the uncompressed sizes in a Parquet footer, which polars does not expose.

The footer is a `FileMetaData` struct in Thrift's compact protocol.
"""

import os
from io import BytesIO
from pathlib import Path
from typing import Any, Final, NamedTuple

from touchline.operators.errors import InputError

MAX_FOOTER_BYTES: Final = 10_000_000
# These are field ids from parquet.thrift.
_ROW_GROUPS: Final = 4
_COLUMNS: Final = 1
_META_DATA: Final = 3
_NUM_VALUES: Final = 5
_TOTAL_UNCOMPRESSED_SIZE: Final = 6
# These are the type ids of the compact protocol.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


class ColumnChunk(NamedTuple):
    """One column of one row group."""

    value_count: int
    uncompressed_bytes: int


def read_column_chunks(path: Path) -> list[ColumnChunk]:
    try:
        with path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            if (footer_size := int.from_bytes(file.read(4), "little")) > MAX_FOOTER_BYTES:
                raise ValueError(f"its size is over the limit of {MAX_FOOTER_BYTES // 10**6} MB")
            file.seek(-8 - footer_size, os.SEEK_END)
            metadata = _read_struct(BytesIO(file.read(footer_size)))
        chunks = (chunk[_META_DATA] for group in metadata[_ROW_GROUPS] for chunk in group[_COLUMNS])
        return [
            ColumnChunk(int(chunk[_NUM_VALUES]), int(chunk[_TOTAL_UNCOMPRESSED_SIZE]))
            for chunk in chunks
        ]
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} has an invalid Parquet footer: {error}") from error


def _read_struct(stream: BytesIO) -> dict[int, Any]:
    fields: dict[int, Any] = {}
    field_id = 0
    while header := stream.read(1)[0]:
        id_delta, type_id = divmod(header, 16)
        field_id = field_id + id_delta if id_delta else _read_value(stream, _I16)
        # A boolean field has its value in the header.
        is_boolean = type_id in (_TRUE, _FALSE)
        fields[field_id] = type_id == _TRUE if is_boolean else _read_value(stream, type_id)
    return fields


def _read_value(stream: BytesIO, type_id: int) -> Any:
    if type_id in (_TRUE, _FALSE, _BYTE):
        return stream.read(1)[0]
    if type_id in (_I16, _I32, _I64):
        zigzag = _read_varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if type_id == _BINARY:
        return stream.read(_read_varint(stream))
    if type_id == _DOUBLE:
        return stream.read(8)
    if type_id in (_LIST, _SET):
        size, element_type = divmod(stream.read(1)[0], 16)
        size = _read_varint(stream) if size == 15 else size
        return [_read_value(stream, element_type) for _ in range(min(size, MAX_FOOTER_BYTES))]
    if type_id == _STRUCT:
        return _read_struct(stream)
    raise ValueError(f"unexpected Thrift type {type_id}")


def _read_varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 63, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    return value | stream.read(1)[0] << 63
