"""Assembles the gateway's routes, and handles the requests for pages and results."""

import gc
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, Final

from aiohttp import web

from touchline.operators.errors import InputError
from touchline.streams.clock import get_time_ms
from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.http import vmix
from touchline.streams.gateway.http.app import OVERLAY_DIRECTORY, RoutesByPermission, serve_app
from touchline.streams.gateway.http.auth import Access
from touchline.streams.gateway.http.control_api import build_control_routes
from touchline.streams.gateway.http.metrics import get_metrics
from touchline.streams.gateway.http.overlay_resources import get_resources_module
from touchline.streams.gateway.http.playout_packages import download_packages
from touchline.streams.gateway.http.request_utils import create_json_response, require_match
from touchline.streams.gateway.serialization import JsonObject
from touchline.streams.gateway.state.control_state import GRAPHICS
from touchline.streams.gateway.state.match_store import LiveMatch
from touchline.streams.gateway.websocket.connection import serve_subscriber
from touchline.streams.gateway.websocket.result_stream import RESULT_KINDS, encode_snapshot
from touchline.streams.gateway.websocket.subscriber import Subscriber
from touchline.streams.tasks import run_tasks

RATE_WINDOW_S: Final = 2


async def serve_gateway(
    dispatcher: Dispatcher,
    access: Access,
    port: int,
    on_listening: Callable[[str], None],
    run_source: Callable[[], Coroutine[Any, Any, None]],
) -> None:
    """Serve on `port` until cancelled, while `run_source` fills the dispatcher's match store.

    `on_listening` is called with the gateway's URL once it accepts connections.
    """
    # Saving stores a new secret, and reports an unwritable file before the first change.
    dispatcher.state_store.save()
    access = replace(access, secret=dispatcher.state_store.state.secret)
    async with serve_app(_build_routes(dispatcher, access), port, access) as url:
        gc.freeze()  # Otherwise each full collection traverses the libraries while frames wait.
        on_listening(url)
        await run_tasks(run_source(), dispatcher.run())


def _build_routes(dispatcher: Dispatcher, access: Access) -> RoutesByPermission:
    graphic_pattern = "|".join((*GRAPHICS, "all"))
    vmix_pattern = "|".join(vmix.DATA_SOURCES)
    return {
        "none": [
            web.get("/", partial(_get_page, "control/index.html")),
            web.get(f"/graphics/{{name:{graphic_pattern}}}", partial(_get_page, "graphic.html")),
            web.get("/overlay/resources.js", get_resources_module),
            web.get("/{probe:health|ready}", partial(_handle_probe, dispatcher)),
        ],
        "view": [
            web.get("/metrics", partial(get_metrics, dispatcher)),
            web.get("/ws", partial(_stream_results, dispatcher)),
            web.get("/ws/air", partial(_stream_overlay, dispatcher)),
            web.get("/api/matches", partial(_list_matches, dispatcher)),
            web.get("/api/matches/{match:.+}", partial(_get_snapshot, dispatcher)),
            web.get(f"/vmix/{{source:{vmix_pattern}}}.json", partial(vmix.get_rows, dispatcher)),
            web.get("/packages/{tool:casparcg|ograf}.zip", partial(download_packages, access)),
        ],
        "control": build_control_routes(dispatcher, access),
    }


async def _get_page(path: str, request: web.Request) -> web.StreamResponse:
    return web.FileResponse(OVERLAY_DIRECTORY / path)


async def _handle_probe(dispatcher: Dispatcher, request: web.Request) -> web.StreamResponse:
    is_unready = request.path == "/ready" and dispatcher.match_store.is_loading
    return web.Response(status=503 if is_unready else 200)


async def _list_matches(dispatcher: Dispatcher, request: web.Request) -> web.StreamResponse:
    now_ms = get_time_ms()
    return create_json_response(
        [_summarize_match(match, now_ms) for match in dispatcher.match_store.matches]
    )


def _summarize_match(match: LiveMatch, now_ms: int) -> JsonObject:
    window_start_ms = now_ms - match.latency_ms - 1000 * RATE_WINDOW_S
    return {
        "match_id": match.id,
        "home": match.status.sheet.home.name,
        "away": match.status.sheet.away.name,
        "state": match.status.state,
        "health": match.get_health(now_ms),
        "latency_ms": match.latency_ms,
        "skew_ms": match.skew_ms,
        "rate_hz": match.frame_cache.count_since(window_start_ms) / RATE_WINDOW_S,
    }


async def _get_snapshot(dispatcher: Dispatcher, request: web.Request) -> web.StreamResponse:
    snapshot = encode_snapshot(require_match(dispatcher, request), get_time_ms())
    return web.Response(body=snapshot, content_type="application/json")


async def _stream_results(dispatcher: Dispatcher, request: web.Request) -> web.StreamResponse:
    requested_kinds = request.query.get("kinds")
    kinds = RESULT_KINDS if requested_kinds is None else frozenset(requested_kinds.split(","))
    if not kinds <= RESULT_KINDS:
        raise InputError(
            f"kinds must be a comma-separated list of {', '.join(sorted(RESULT_KINDS))}; "
            f"got {requested_kinds!a}"
        )
    subscriber = Subscriber(request.query.get("match") or None, kinds)
    return await serve_subscriber(dispatcher, request, subscriber)


async def _stream_overlay(dispatcher: Dispatcher, request: web.Request) -> web.StreamResponse:
    subscriber = Subscriber(request.query.get("match") or None)
    return await serve_subscriber(dispatcher, request, subscriber)
