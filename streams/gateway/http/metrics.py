"""Reports the gateway's Prometheus metrics."""

from collections import Counter
from typing import get_args

from aiohttp import web
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from touchline.streams.clock import get_time_ms
from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.state.match_store import Health


async def get_metrics(dispatcher: Dispatcher, request: web.Request) -> web.Response:
    registry = CollectorRegistry()
    now_ms = get_time_ms()
    matches = dispatcher.match_store.matches
    Gauge("touchline_gateway_clients", "WebSocket clients", registry=registry).set(
        dispatcher.subscriber_count
    )
    match_gauge = Gauge("touchline_gateway_matches", "Matches", ["health"], registry=registry)
    match_counts = Counter(match.get_health(now_ms) for match in matches)
    for health in get_args(Health):
        match_gauge.labels(health).set(match_counts[health])
    Gauge(
        "touchline_gateway_clock_skew_seconds",
        "Largest lead of a running feed's clock over the gateway's",
        registry=registry,
    ).set(max((match.skew_ms for match in matches if match.is_on_time(now_ms)), default=0) / 1000)
    Gauge(
        "touchline_gateway_state_save_failing",
        "1 while the --state file cannot be written",
        registry=registry,
    ).set(dispatcher.state_store.save_error is not None)
    return web.Response(body=generate_latest(registry), content_type="text/plain")
