"""Commands that run until they are stopped."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from touchline.cli import options

if TYPE_CHECKING:
    from touchline.streams.gateway.dispatcher import Dispatcher
    from touchline.streams.gateway.http.auth import Access

app = typer.Typer()
DEMO_MINUTES = 30


@app.command("demo")
def run_demo(
    recording: Annotated[
        Path | None,
        typer.Argument(
            help="Directory of the recording to play. The default is a simulated match."
        ),
    ] = None,
    speed: options.Speed = "1",
    port: options.Port = options.PORT,
    host: options.Host = options.LOOPBACK,
    allow_hosts: options.AllowHosts = None,
    state: options.State = None,
    from_minute: options.FromMinute = 0,
    rate: options.Rate = None,
    provider: options.Provider = "",
    cell: options.CellOverride = None,
    motion_model: options.MotionOverride = None,
    model: options.Model = None,
) -> None:
    """Play a match in a loop and serve its graphics, without a Kafka broker."""
    from touchline.cli.terminal import (
        load_with_warnings,
        print_line,
        run_until_stopped,
        show_progress,
    )
    from touchline.replay.analyse import resolve_settings
    from touchline.replay.io.models import load_model
    from touchline.replay.messages import skip_to_minute
    from touchline.replay.playback.publisher import parse_speed, run_demo_loop
    from touchline.replay.simulator.match import simulate_match
    from touchline.streams.gateway.http.routes import serve_gateway
    from touchline.streams.worker.warm_up import warm_up_kernels

    dispatcher, access = _create_gateway(host, allow_hosts, state, f"demo-{port}")
    speed_factor = parse_speed(speed)
    pass_model = load_model(model)
    with show_progress("Warming up (the first run compiles for about a minute)"):
        match = (
            load_with_warnings(recording, rate, provider)
            if recording
            else simulate_match(1, DEMO_MINUTES).recording
        )
        match = skip_to_minute(match, from_minute)
        settings = resolve_settings(match, cell, motion_model)
        warm_up_kernels(settings, pass_model)

    title = match.sheet.title + (" (simulated)" if match.sheet.simulated else "")
    play = partial(run_demo_loop, match, dispatcher.match_store, settings, pass_model, speed_factor)
    run_until_stopped(
        lambda: serve_gateway(
            dispatcher, access, port, lambda url: print_line(f"{title}: open {url}"), play
        )
    )


@app.command("worker")
def start_worker(
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
    cell: options.Cell = 1.0,
    motion_model: options.Motion = "fujimura",
    name: Annotated[
        str | None,
        options.create_option(
            "name",
            "Unique name of this worker. After a restart under the same name, it gets its "
            "partitions back without waiting for its old session to expire.",
        ),
    ] = None,
    metrics_host: Annotated[
        str,
        options.create_option(
            "metrics-host", "Address on which to serve /metrics, /health and /ready."
        ),
    ] = "127.0.0.1",
    metrics_port: Annotated[
        int | None,
        options.create_option(
            "metrics-port",
            "Port for /metrics, /health and /ready. The default is the first free one from 9464.",
            min=0,
            max=65535,
        ),
    ] = None,
    stall_timeout: Annotated[
        float,
        options.create_option(
            "stall-timeout", "Exit after this many seconds without progress.", min=5
        ),
    ] = 300,
    log_format: options.LogFormat = "text",
) -> None:
    """Process matches from Kafka. Workers with the same --prefix share the partitions."""
    from touchline.cli.terminal import logger, run_until_stopped, show_progress
    from touchline.operators.passes.model import load_default_model
    from touchline.operators.settings import Settings
    from touchline.replay.io.motion_models import load_motion_model
    from touchline.streams.kafka.topics import KafkaConfig
    from touchline.streams.worker.health import Health
    from touchline.streams.worker.service import run_worker
    from touchline.streams.worker.warm_up import warm_up_kernels

    cluster = KafkaConfig(kafka, prefix)
    settings = Settings(cell, load_motion_model(motion_model))

    async def run_service() -> None:
        health = Health(stall_timeout)
        port = health.serve_metrics(metrics_host, metrics_port)
        logger.info("metrics at http://%s:%d/metrics", metrics_host, port)
        with show_progress("Warming up"):
            warm_up_kernels(settings, load_default_model())
        await run_worker(cluster, settings, name, health)

    run_until_stopped(run_service, log_format)


@app.command("serve")
def start_gateway(
    kafka: options.Kafka = options.KAFKA,
    prefix: options.Prefix = options.PREFIX,
    port: options.Port = options.PORT,
    host: options.Host = options.LOOPBACK,
    allow_hosts: options.AllowHosts = None,
    state: options.State = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Serve the workers' results as graphics with a control page, a WebSocket and a JSON API."""
    from touchline.cli.terminal import logger, run_until_stopped
    from touchline.streams.gateway.http.routes import serve_gateway
    from touchline.streams.gateway.result_consumer import consume_results
    from touchline.streams.kafka.topics import KafkaConfig

    cluster = KafkaConfig(kafka, prefix)
    dispatcher, access = _create_gateway(host, allow_hosts, state, f"{prefix}-{port}")

    source = partial(
        consume_results,
        cluster,
        dispatcher.match_store,
        dispatcher.state_store.state.selected_match_id,
    )
    announce = partial(logger.info, "open %s")
    run_until_stopped(
        partial(serve_gateway, dispatcher, access, port, announce, source), log_format
    )


@app.command("warm-up")
def compile_kernels() -> None:
    """Compile and cache the live kernels, so that a worker's first start is fast."""
    from touchline.operators.passes.model import load_default_model
    from touchline.operators.settings import Settings
    from touchline.replay.ingest.lineup import LineUp
    from touchline.streams.worker.warm_up import build_sheet, warm_up_kernels

    warm_up_kernels(Settings(), load_default_model())
    LineUp(build_sheet())


def _create_gateway(
    host: str, allow_hosts: list[str] | None, state: Path | None, name: str
) -> tuple[Dispatcher, Access]:
    from touchline.streams.environment import read_secret
    from touchline.streams.gateway.dispatcher import Dispatcher
    from touchline.streams.gateway.http.auth import Access
    from touchline.streams.gateway.state.control_state import StateStore
    from touchline.streams.gateway.state.match_store import MatchStore

    names = tuple(host_name.lower() for host_name in allow_hosts or ())
    access = Access(host, names, read_secret("VIEW_TOKEN"), read_secret("CONTROL_TOKEN"))
    state_path = state or Path(typer.get_app_dir("touchline"), f"{name}.json")
    return Dispatcher(MatchStore(), StateStore(state_path)), access
