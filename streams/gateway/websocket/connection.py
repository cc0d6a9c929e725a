"""Runs one WebSocket connection, from its handshake until it closes."""

import asyncio
import socket
from contextlib import suppress
from typing import Final

from aiohttp import WSMsgType, web

from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.websocket.subscriber import Subscriber

# With a larger buffer, obsolete frames for a slow client would queue in the kernel.
SEND_BUFFER_BYTES: Final = 32 * 1024


async def serve_subscriber(
    dispatcher: Dispatcher, request: web.Request, subscriber: Subscriber
) -> web.WebSocketResponse:
    """Send the messages of `subscriber` until its client disconnects or its queue overflows."""
    websocket = web.WebSocketResponse(heartbeat=20, compress=False, max_msg_size=1024)
    await websocket.prepare(request)
    if tcp_socket := request.get_extra_info("socket"):
        tcp_socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
    send_task = asyncio.create_task(_send_messages(websocket, subscriber))
    try:
        dispatcher.add_subscriber(subscriber)
        async for _ in websocket:
            pass  # Reading handles the client's pongs and its close frame.
    finally:
        send_task.cancel()
        dispatcher.remove_subscriber(subscriber)
    return websocket


async def _send_messages(websocket: web.WebSocketResponse, subscriber: Subscriber) -> None:
    with suppress(ConnectionError):
        while not subscriber.is_overflowed:
            await websocket.send_frame(await subscriber.pop_message(), WSMsgType.TEXT)
        await websocket.close()
