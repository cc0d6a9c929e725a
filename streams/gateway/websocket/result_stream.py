"""Implements the messages of /ws, which streams a match's results to programs with no delay.

Each message is encoded once, however many subscribers receive it.
"""

from collections.abc import Collection
from typing import Final

from msgspec.structs import asdict

from touchline.operators.engine import EventUpdate
from touchline.operators.registry import EVENT_OPERATORS
from touchline.streams.gateway.serialization import JsonObject, encode_json, serialize_result
from touchline.streams.gateway.state.match_store import LiveMatch, MatchUpdate
from touchline.streams.gateway.websocket.subscriber import Subscriber
from touchline.streams.wire.results import MatchStatus, decode_frame, get_operator_kind

RESULT_KINDS: Final = frozenset(
    {"frame", "window", *(operator.kind for operator in EVENT_OPERATORS)}
)


def encode_snapshot(match: LiveMatch, now_ms: int, kinds: frozenset[str] = RESULT_KINDS) -> bytes:
    """Encode the status of `match`, and its current results of `kinds`."""
    cache = match.frame_cache
    snapshot = {"kind": "snapshot", "match_id": match.id, **asdict(match.status)}
    if "frame" in kinds:
        value = cache.latest_value
        snapshot["frame"] = _build_frame_message(match, value, now_ms) if value else None
    if "window" in kinds:
        frames = cache.window_frames
        snapshot["windows"] = decode_frame(frames[-1].value).windows if frames else ()
    for operator in EVENT_OPERATORS:
        if operator.kind in kinds:
            results = match.view.list_results(operator.kind)
            snapshot[operator.table_name] = [serialize_result(result) for result in results]
    return encode_json(snapshot)


def broadcast_results(
    subscribers: Collection[Subscriber], match: LiveMatch, update: MatchUpdate, now_ms: int
) -> None:
    if isinstance(update, MatchStatus):
        _broadcast_snapshot(subscribers, match, now_ms)
    elif isinstance(update, bytes):
        _broadcast_frame(subscribers, _build_frame_message(match, update, now_ms))
    else:
        _broadcast_event_update(subscribers, update)


def _broadcast_snapshot(subscribers: Collection[Subscriber], match: LiveMatch, now_ms: int) -> None:
    snapshots = {
        kinds: encode_snapshot(match, now_ms, kinds)
        for kinds in {subscriber.kinds for subscriber in subscribers}
    }
    for subscriber in subscribers:
        subscriber.reset(snapshots[subscriber.kinds])


def _broadcast_frame(subscribers: Collection[Subscriber], frame: JsonObject) -> None:
    messages = {"frame": encode_json(frame)}
    if frame["windows"]:
        fields = {name: frame[name] for name in ("period", "time_s", "windows")}
        messages["window"] = encode_json({"kind": "window", **fields})
    for subscriber in subscribers:
        for kind in subscriber.kinds & messages.keys():
            subscriber.set_latest(kind, messages[kind])


def _broadcast_event_update(subscribers: Collection[Subscriber], update: EventUpdate) -> None:
    kind = get_operator_kind(update)
    message = encode_json(serialize_result(update))
    for subscriber in subscribers:
        if kind in subscriber.kinds:
            subscriber.enqueue(message)


def _build_frame_message(match: LiveMatch, value: bytes, now_ms: int) -> JsonObject:
    return serialize_result(decode_frame(value)) | {
        "published_ms": match.published_ms,
        "age_ms": match.compute_age_ms(now_ms),
        "skew_ms": match.skew_ms,
    }
