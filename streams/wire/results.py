"""Encodes and decodes the messages that workers publish."""

from typing import Any, Final, Literal, NamedTuple

import msgspec

from touchline.operators.engine import EventUpdate, Result
from touchline.operators.errors import InputError
from touchline.operators.event_operator import Withdrawn
from touchline.operators.match import IndexedSheet
from touchline.operators.registry import EVENT_OPERATORS
from touchline.operators.results import FrameResult
from touchline.operators.settings import Settings
from touchline.streams.kafka.topics import OutputRecord, Topic
from touchline.streams.wire.frames import pack_frame, unpack_frame
from touchline.streams.wire.inputs import VERSION

MAX_QUOTED_BYTES: Final = 10_000
_WITHDRAWN_SUFFIX: Final = "_withdrawn"

MatchState = Literal["live", "finished", "failed"]


class ResultVersion(NamedTuple):
    """Of two results with one key, the one with the higher version is the later."""

    run: int
    epoch: int  # It increases with each new owner of the match's partition.
    sequence: int
    published_ms: int  # This is when the input that caused the result was sent.


class MatchStatus(msgspec.Struct, frozen=True):
    """When it is published, every result that still holds has been published under its epoch."""

    sheet: IndexedSheet
    settings: Settings
    state: MatchState


class DeadLetter(msgspec.Struct, frozen=True):
    """A refused input. `value` has its first `MAX_QUOTED_BYTES`, and its topic has all of it."""

    topic: str
    offset: int
    reason: str
    detail: str
    value: bytes
    run: int | None = None
    source: str = ""


class ResultHeader(msgspec.Struct):
    """The fields that identify a result, which are much quicker to decode than all of it."""

    v: Literal[1]
    kind: str
    stamp: ResultVersion
    period: int = 0
    time_s: float = 0.0
    windows: list[msgspec.Raw] = []


class _Key(msgspec.Struct):
    key: str


ResultMessage = Result | MatchStatus

_TYPE_BY_KIND: Final[dict[str, Any]] = {
    "match": MatchStatus,
    **{operator.kind: operator.result_type for operator in EVENT_OPERATORS},
}
_KIND_BY_TYPE: Final = {FrameResult: "frame"} | {
    result_type: kind for kind, result_type in _TYPE_BY_KIND.items()
}
_HEADER_DECODER: Final = msgspec.msgpack.Decoder(ResultHeader)


def get_result_kind(result: ResultMessage) -> str:
    if isinstance(result, Withdrawn):
        return result.kind + _WITHDRAWN_SUFFIX
    return _KIND_BY_TYPE[type(result)]


def get_operator_kind(update: EventUpdate) -> str:
    """Return the kind of the operator that published `update`, which may be a withdrawal."""
    return update.kind if isinstance(update, Withdrawn) else get_result_kind(update)


def encode_result(key: bytes, version: ResultVersion, result: ResultMessage) -> OutputRecord:
    fields = (
        pack_frame(result) if isinstance(result, FrameResult) else msgspec.structs.asdict(result)
    )
    fields |= {"v": VERSION, "kind": get_result_kind(result), "stamp": version}
    topic: Topic = "frame-results" if isinstance(result, FrameResult) else "match-results"
    return OutputRecord(topic, key, msgspec.msgpack.encode(fields))


def decode_result_header(value: bytes) -> ResultHeader:
    try:
        return _HEADER_DECODER.decode(value)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise _build_decode_error(error) from error


def decode_result(value: bytes) -> tuple[ResultVersion, EventUpdate | MatchStatus]:
    """Decode a message of the match-results topic."""
    header = decode_result_header(value)
    kind = header.kind.removesuffix(_WITHDRAWN_SUFFIX)
    try:
        if kind != header.kind:
            return header.stamp, Withdrawn(kind, msgspec.msgpack.decode(value, type=_Key).key)
        return header.stamp, msgspec.msgpack.decode(value, type=_TYPE_BY_KIND[kind])
    except (KeyError, msgspec.MsgspecError, UnicodeError) as error:
        raise _build_decode_error(error) from error


def decode_frame(value: bytes) -> FrameResult:
    return unpack_frame(msgspec.msgpack.decode(value))


def encode_dead_letter(key: bytes, letter: DeadLetter) -> OutputRecord:
    fields = {"v": VERSION, **msgspec.structs.asdict(letter)}
    return OutputRecord("rejects", key, msgspec.msgpack.encode(fields))


def decode_dead_letter(value: bytes) -> DeadLetter:
    return msgspec.msgpack.decode(value, type=DeadLetter)


def _build_decode_error(error: Exception) -> InputError:
    return InputError(f"this release cannot decode a result: {error!r:.200}")
