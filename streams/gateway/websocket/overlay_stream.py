"""Implements the messages of /ws/air, which streams a match's delayed output to the graphics.

Each message is encoded once, however many subscribers receive it. Downloaded playout packages
read these messages, so their keys must not change.
"""

from collections.abc import Mapping
from typing import Final

from touchline.streams.gateway.render.output_state import OutputFrame, OutputState
from touchline.streams.gateway.render.view_model import OverlayViewModel
from touchline.streams.gateway.serialization import encode_json, serialize_result
from touchline.streams.gateway.websocket.subscriber import Subscriber
from touchline.streams.wire.results import decode_frame

HEARTBEAT_INTERVAL_MS: Final = 500
NO_MATCH_MESSAGE: Final = b'{"kind":"state","on_air":[],"figures":null}'


class OverlayStream:
    """Sends one match's appearance, state and frame to its subscribers whenever they change."""

    def __init__(self) -> None:
        self.subscribers: set[Subscriber] = set()
        self._last_appearance = b""
        self._last_state = b""
        self._last_state_ms = 0
        self._last_frame: OutputFrame | None = None

    def add_subscriber(self, subscriber: Subscriber) -> None:
        self.subscribers.add(subscriber)
        self._invalidate_sent_messages()
        if self._last_appearance:
            subscriber.reset(self._last_appearance)

    def broadcast_state(self, output: OutputState, translations: Mapping[str, str]) -> None:
        """Send the appearance and the state if changed. The state also serves as a heartbeat."""
        view_model = OverlayViewModel(output, translations)
        appearance = encode_json(view_model.build_appearance())
        if appearance != self._last_appearance:
            self._last_appearance = appearance
            self._invalidate_sent_messages()
            for subscriber in self.subscribers:
                subscriber.reset(appearance)
        state = encode_json(view_model.build_state())
        is_heartbeat_due = output.now_ms - self._last_state_ms >= HEARTBEAT_INTERVAL_MS
        if state != self._last_state or is_heartbeat_due:
            self._last_state = state
            self._last_state_ms = output.now_ms
            # `sent_ms` is appended to the encoded object, so that it is not part of the comparison.
            self._broadcast("state", b'%s,"sent_ms":%d}' % (state[:-1], output.now_ms))

    def broadcast_frame(self, output: OutputState) -> None:
        frame = output.output_frame
        if frame is None or frame == self._last_frame:
            return
        self._last_frame = frame
        timing = {"mode": frame.mode, "show_ms": frame.show_ms, "sent_ms": output.now_ms}
        self._broadcast("frame", encode_json(serialize_result(decode_frame(frame.value)) | timing))

    def _invalidate_sent_messages(self) -> None:
        """Make the next broadcasts send the state and the frame even if they are unchanged."""
        self._last_state = b""
        self._last_frame = None

    def _broadcast(self, kind: str, message: bytes) -> None:
        for subscriber in self.subscribers:
            subscriber.set_latest(kind, message)
