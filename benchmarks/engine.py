"""Times a frame in the engine alone, and in a worker, which also decodes and encodes it."""

from functools import partial

from benchmarks.measure import DATA, get_peak_mb, measure_seconds, run_peer
from touchline.operators.engine import Engine
from touchline.operators.inputs import ModelPin
from touchline.operators.passes.model import load_default_model
from touchline.operators.settings import Settings
from touchline.replay.load import load
from touchline.replay.messages import schedule_messages
from touchline.replay.simulator.match import simulate_match
from touchline.streams.local_worker import LocalWorker
from touchline.streams.wire.inputs import encode_input


def run_engine(messages):
    engine = Engine(messages[0], Settings())
    for message in (ModelPin(load_default_model()), *messages):
        engine.process(message)


def run_worker(encoded):
    worker = LocalWorker(Settings(), load_default_model())
    for message in encoded:
        worker.send(message)


for name, recording in [
    ("Köln v Bayern, 20 minutes", load(DATA / "koeln-bayern")),
    ("simulated, 120 minutes", simulate_match(2027, 120).recording),
]:
    tracking = recording.tracking
    messages = [scheduled.message for scheduled in schedule_messages(recording)]
    encoded = [encode_input(b"match", 1, message) for message in messages]
    engine_s = measure_seconds(partial(run_engine, messages), repeats=1) / len(tracking)
    worker_s = measure_seconds(partial(run_worker, encoded), repeats=1) / len(tracking)
    peer = run_peer(
        "shapely==2.2.0", "shapely_voronoi.py", xy=tracking.xy[:5000, tracking.on_pitch[0]]
    )
    print(
        f"{name}: the engine {engine_s * 1e6:.0f} µs, {peer['seconds'] / engine_s:.1f} times "
        f"shapely's Voronoi; a worker {worker_s * 1e6:.0f} µs; peak {get_peak_mb():.0f} MB"
    )
