"""Encodes and decodes the messages that a feed sends."""

from typing import Annotated, Final

import msgspec

from touchline.operators.errors import InputError, RejectedError
from touchline.operators.inputs import Input, Source, is_frames_topic_message
from touchline.operators.match import Id
from touchline.streams.kafka.topics import OutputRecord

VERSION: Final = 1
MAX_BYTES: Final = 900_000  # This is under a broker's default limit.


class Header(msgspec.Struct):
    """The fields that say whose message it is, whether or not the rest of it is valid."""

    v: int | None = None
    run: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None
    kind: str = ""
    source: Source = ""
    origin: tuple[int, int] | None = None  # The partition and offset that it was forwarded from.


_HEADER_DECODER: Final = msgspec.msgpack.Decoder(Header)
_INPUT_DECODER: Final = msgspec.msgpack.Decoder[Input](Input)


def encode_key(match_id: str) -> bytes:
    try:
        return str.encode(msgspec.convert(match_id, Id))
    except msgspec.ValidationError as error:
        raise InputError(f"a match id is 1 to 100 characters, not {match_id!r:.120}") from error


def encode_input(
    key: bytes, run: int, message: Input, origin: tuple[int, int] | None = None
) -> OutputRecord:
    fields = {"v": VERSION, "run": run, **msgspec.to_builtins(message)}
    if origin:
        fields["origin"] = origin
    value = msgspec.msgpack.encode(fields)
    return OutputRecord("frames" if is_frames_topic_message(message) else "events", key, value)


def decode_header(value: bytes) -> Header:
    """Return an empty header if `value` has no valid one."""
    try:
        return _HEADER_DECODER.decode(value)
    except msgspec.MsgspecError, UnicodeError, RecursionError:
        return Header()


def decode_input(value: bytes) -> tuple[int, Input]:
    """Return the run number and the message. Unknown fields are ignored."""
    if len(value) > MAX_BYTES:
        raise RejectedError(
            "over_limit", f"a message is at most {MAX_BYTES} bytes; got {len(value)}"
        )
    try:
        return _decode_message(value)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise RejectedError("undecodable", f"not msgpack: {error!s:.200}") from error
    except RecursionError as error:
        raise RejectedError("undecodable", "the message is nested too deeply") from error


def _decode_message(value: bytes) -> tuple[int, Input]:
    try:
        header = _HEADER_DECODER.decode(value)
        if header.v not in (VERSION, None):
            raise RejectedError("wrong_version", f"only version {VERSION} of the format is known")
        if header.v is None or header.run is None:
            raise RejectedError("invalid", "a message needs a `v` and a `run`")
        return header.run, _INPUT_DECODER.decode(value)
    except msgspec.ValidationError as error:
        msgspec.msgpack.decode(value, type=msgspec.Raw)  # This raises if it is not msgpack.
        raise RejectedError("invalid", f"{error!s:.300}") from error
