"""Routes each match's results and output state to the WebSocket clients that subscribe to it."""

import asyncio
from collections import defaultdict
from itertools import count
from typing import Final

from touchline.streams.clock import get_time_ms
from touchline.streams.gateway.render.output_state import OutputState
from touchline.streams.gateway.state.control_state import ControlState, StateStore
from touchline.streams.gateway.state.match_store import LiveMatch, MatchStore, MatchUpdate
from touchline.streams.gateway.websocket.overlay_stream import NO_MATCH_MESSAGE, OverlayStream
from touchline.streams.gateway.websocket.result_stream import broadcast_results, encode_snapshot
from touchline.streams.gateway.websocket.subscriber import Subscriber
from touchline.streams.wire.results import MatchStatus

TICK_INTERVAL_S: Final = 0.02
REFRESH_INTERVAL_TICKS: Final = 10
SAVE_RETRY_INTERVAL_TICKS: Final = 100
EVICTION_INTERVAL_TICKS: Final = 1000


class Dispatcher:
    def __init__(self, match_store: MatchStore, state_store: StateStore) -> None:
        self.match_store = match_store
        self.state_store = state_store
        self._fallback_match_id: str | None = None
        # Each subscriber maps to the id of the match that it receives, or to None while it waits.
        self._subscriptions: dict[Subscriber, str | None] = {}
        self._result_subscribers: defaultdict[str, set[Subscriber]] = defaultdict(set)
        self._overlay_streams: defaultdict[str, OverlayStream] = defaultdict(OverlayStream)
        match_store.on_update = self._handle_update

    @property
    def subscriber_count(self) -> int:
        return len(self._subscriptions)

    def resolve_default_match_id(self) -> str | None:
        """Return the id of the match for clients that name none.

        It is the operator's selection, or else the only live match. The gateway never chooses
        among several live matches.
        """
        selected_match_id = self.state_store.state.selected_match_id
        if self.match_store.get_match(selected_match_id) or self.match_store.is_loading:
            return selected_match_id
        now_ms = get_time_ms()
        fallback = self.match_store.get_match(self._fallback_match_id)
        if not fallback or not fallback.is_on_time(now_ms):
            live_ids = [match.id for match in self.match_store.matches if match.is_on_time(now_ms)]
            if len(live_ids) == 1:
                self._fallback_match_id = live_ids[0]
        return self._fallback_match_id

    def build_output_state(self, match: LiveMatch) -> OutputState:
        return OutputState(match, self.state_store.get_control_state(match.id), get_time_ms())

    def set_control_state(self, match_id: str, control: ControlState) -> None:
        """Store and broadcast `control`. A change to the fallback match also selects that match."""
        if match_id == self.resolve_default_match_id():
            self.state_store.state.selected_match_id = match_id
        self.state_store.set_control_state(match_id, control)
        self.refresh()

    def add_subscriber(self, subscriber: Subscriber) -> None:
        self._subscriptions[subscriber] = None
        match_id = subscriber.requested_match_id or self.resolve_default_match_id()
        self._subscribe(subscriber, match_id)
        if match := self.match_store.get_match(match_id):
            self._refresh_match(match)

    def remove_subscriber(self, subscriber: Subscriber) -> None:
        self._unsubscribe(subscriber)
        del self._subscriptions[subscriber]

    def refresh(self) -> None:
        """Move subscribers to their current match, and advance every match's control state."""
        default_match_id = self.resolve_default_match_id()
        for subscriber in self._subscriptions:
            self._subscribe(subscriber, subscriber.requested_match_id or default_match_id)
            if self._subscriptions[subscriber] is None and subscriber.is_overlay:
                subscriber.set_latest("state", NO_MATCH_MESSAGE)
        for match_id in self._overlay_streams.keys() | self.state_store.state.control_states.keys():
            if match := self.match_store.get_match(match_id):
                self._refresh_match(match)

    async def run(self) -> None:
        """Release delayed frames and run the periodic tasks, until cancelled."""
        for tick in count():
            await asyncio.sleep(TICK_INTERVAL_S)
            if tick % REFRESH_INTERVAL_TICKS == 0:
                self.refresh()
            if self.state_store.save_error and tick % SAVE_RETRY_INTERVAL_TICKS == 0:
                self.state_store.save()
            if tick % EVICTION_INTERVAL_TICKS == 0:
                self.match_store.evict_expired(get_time_ms())
            for match_id, stream in self._overlay_streams.items():
                if match := self.match_store.get_match(match_id):
                    stream.broadcast_frame(self.build_output_state(match))

    def _handle_update(self, match: LiveMatch, update: MatchUpdate, received_ms: int) -> None:
        if subscribers := self._result_subscribers.get(match.id):
            broadcast_results(subscribers, match, update, received_ms)
        if stream := self._overlay_streams.get(match.id):
            if isinstance(update, bytes):
                stream.broadcast_frame(self.build_output_state(match))
            elif (
                isinstance(update, MatchStatus) or self.state_store.get_control_state(match.id).card
            ):
                # The line-up may have changed, or the card's pass may have been withdrawn.
                self._refresh_match(match)

    def _refresh_match(self, match: LiveMatch) -> None:
        output = self.build_output_state(match)
        if output.control.hold or "pass" in output.control.on_air:
            control = output.advance_state()
            if control != output.control:
                self.state_store.set_control_state(match.id, control)
                output = self.build_output_state(match)
        if stream := self._overlay_streams.get(match.id):
            stream.broadcast_state(output, self.state_store.state.translations)
            stream.broadcast_frame(output)

    def _subscribe(self, subscriber: Subscriber, match_id: str | None) -> None:
        """Move `subscriber` to `match_id`, or to no match if that one is unavailable."""
        match = self.match_store.get_match(match_id)
        if match and self._subscriptions[subscriber] == match.id:
            return
        self._unsubscribe(subscriber)
        if match is None:
            return
        self._subscriptions[subscriber] = match.id
        if subscriber.is_overlay:
            self._overlay_streams[match.id].add_subscriber(subscriber)
        else:
            self._result_subscribers[match.id].add(subscriber)
            subscriber.reset(encode_snapshot(match, get_time_ms(), subscriber.kinds))

    def _unsubscribe(self, subscriber: Subscriber) -> None:
        match_id = self._subscriptions[subscriber]
        if match_id is None:
            return
        self._subscriptions[subscriber] = None
        if subscriber.is_overlay:
            self._overlay_streams[match_id].subscribers.remove(subscriber)
            if not self._overlay_streams[match_id].subscribers:
                del self._overlay_streams[match_id]
        else:
            self._result_subscribers[match_id].remove(subscriber)
            if not self._result_subscribers[match_id]:
                del self._result_subscribers[match_id]
