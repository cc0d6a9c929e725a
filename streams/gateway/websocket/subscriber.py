"""Buffers the unsent messages of one WebSocket client."""

import asyncio
from collections import deque
from typing import Final

MAX_QUEUED_MESSAGES: Final = 20_000


class Subscriber:
    """A slow client loses only the messages that a later one of the same kind makes obsolete.

    `kinds` holds the result kinds that the client receives, and is empty for an overlay. Once the
    queue is full, `is_overflowed` is set: the client must reconnect to get a new snapshot.
    """

    def __init__(self, requested_match_id: str | None, kinds: frozenset[str] = frozenset()) -> None:
        self.requested_match_id = requested_match_id
        self.kinds = kinds
        self.is_overflowed = False
        self._queue: deque[bytes] = deque()
        self._latest_by_kind: dict[str, bytes] = {}
        self._message_added = asyncio.Event()

    @property
    def is_overlay(self) -> bool:
        return not self.kinds

    def reset(self, first_message: bytes) -> None:
        """Replace all unsent messages by `first_message`, which must supersede them."""
        self._queue.clear()
        self._latest_by_kind.clear()
        self.is_overflowed = False
        self.enqueue(first_message)

    def enqueue(self, message: bytes) -> None:
        """Add a message that must be delivered in order."""
        if not self.is_overflowed:
            self._queue.append(message)
            self.is_overflowed = len(self._queue) >= MAX_QUEUED_MESSAGES
        self._message_added.set()

    def set_latest(self, kind: str, message: bytes) -> None:
        """Add a message that replaces any unsent message of `kind`."""
        self._latest_by_kind[kind] = message
        self._message_added.set()

    async def pop_message(self) -> bytes:
        """Wait for the next message. Queued messages precede the replaceable ones."""
        while not (self._queue or self._latest_by_kind):
            self._message_added.clear()
            await self._message_added.wait()
        if self._queue:
            return self._queue.popleft()
        return self._latest_by_kind.pop(next(iter(self._latest_by_kind)))
