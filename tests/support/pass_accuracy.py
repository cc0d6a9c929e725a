"""Measures pass detection and prediction on real data, for the tests and the benchmarks."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from tests.support.matches import list_messages
from touchline.operators.engine import Engine
from touchline.operators.inputs import Event, Frame, ModelPin
from touchline.operators.passes.model import load_default_model
from touchline.operators.results import Pass
from touchline.operators.settings import Settings
from touchline.operators.space.grid import MAX_CELL_M
from touchline.replay.analyse import extract_passes

# Passes do not depend on the engine's settings, and these make its frames cheapest.
COARSE_SETTINGS = Settings(MAX_CELL_M, "voronoi")


def count_detections(recording):
    """Detect passes without events, and return the numbers of matched, detected and tagged passes.

    A detected pass matches at most one tag, which must have the same passer and be within 4 s.
    """
    end_s = recording.tracking.time_s[-1]
    tags = [
        event
        for event in recording.events
        if event.is_pass and event.period == 1 and event.time_s <= end_s
    ]
    detected = extract_passes(replace(recording, events=None), load_default_model())
    is_match = np.array([[_is_match(tag, pass_) for pass_ in detected] for tag in tags])
    matched_count = int(is_match[linear_sum_assignment(is_match, maximize=True)].sum())
    return matched_count, len(detected), len(tags)


def _is_match(tag, pass_):
    return pass_.player_id == tag.player_id and abs(pass_.kick_s - tag.time_s) <= 4


def count_accurate_times(passes, truth):
    """Return the numbers of kicks within 0.2 s, of receptions within 0.3 s, and of true passes."""
    pass_by_event_id = {pass_.event_id: pass_ for pass_ in passes}
    kick_count = reception_count = 0
    for event_id, kick_s, reception_s in truth["event_id", "kick_s", "reception_s"].rows():
        pass_ = pass_by_event_id[str(event_id)]
        kick_count += _is_accurate(pass_.kick_s, kick_s, tolerance_s=0.2001)
        reception_count += _is_accurate(pass_.reception_s, reception_s, tolerance_s=0.3001)
    return kick_count, reception_count, len(truth)


def _is_accurate(actual_s, expected_s, tolerance_s):
    if actual_s is None or expected_s is None:
        return actual_s is expected_s
    return abs(actual_s - expected_s) < tolerance_s


def measure_rating_delays(recording):
    """Return the delay of each received pass's first rating under its tag, in match seconds.

    The delay is measured from the reception or the tag, whichever is later.
    """
    start, *messages = list_messages(recording)
    engine = Engine(start, COARSE_SETTINGS)
    now_s = 0
    tag_times_s = {}
    first_rating_times_s = {}
    latest_passes = {}
    for message in (ModelPin(load_default_model()), *messages):
        if isinstance(message, Frame | Event):
            now_s = message.time_s
        if isinstance(message, Event):
            tag_times_s.setdefault(message.event_id, now_s)
        for result in engine.process(message):
            if isinstance(result, Pass) and result.rating and not result.provisional:
                first_rating_times_s.setdefault(result.event_id, now_s)
                latest_passes[result.event_id] = result
    return np.array(
        [
            first_rating_times_s[event_id] - max(pass_.reception_s, tag_times_s[event_id])
            for event_id, pass_ in latest_passes.items()
            if pass_.reception_s is not None
        ]
    )


def join_vendor_predictions(examples, probabilities, data_directory):
    """Return the passes of `examples` with `probabilities` as "ours" and SkillCorner's as "vendor".

    A pass is kept if it has both, and its snapshot was taken within 0.5 s of the kick.
    """
    vendor = pl.read_parquet(data_directory / "possessions.parquet").select(
        pl.col("match_id").cast(str), "hold_s", event_id="possession_id", vendor="vendor_completion"
    )
    joined = examples.passes.with_columns(ours=probabilities).join(vendor, ["match_id", "event_id"])
    return joined.filter(pl.col("hold_s") <= 0.5).drop_nulls("vendor")
