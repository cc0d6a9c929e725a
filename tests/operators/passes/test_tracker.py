import random
from dataclasses import replace
from operator import itemgetter

import numpy as np
import pytest
from msgspec import structs

from tests.support.matches import create_engine, list_messages, process_messages
from tests.support.pass_accuracy import COARSE_SETTINGS
from touchline.operators.engine import Engine
from touchline.operators.errors import RejectedError
from touchline.operators.inputs import End, Event, Start, Withdrawal, is_frames_topic_message
from touchline.operators.passes.model import load_default_model
from touchline.replay.analyse import extract_passes
from touchline.replay.simulator.match import simulate_match


def compute_final_passes(messages):
    """Return the passes, by key, that remain published after `messages`."""
    start = next(message for message in messages if isinstance(message, Start))
    return process_messages(messages, Engine(start, COARSE_SETTINGS))[1]


@pytest.fixture(scope="module")
def messages(short_match):
    return list_messages(short_match)


@pytest.fixture(scope="module")
def expected_passes(messages):
    return compute_final_passes(messages)


@pytest.mark.parametrize("seed", range(6))
def test_final_passes_are_independent_of_event_order_and_corrected_errors(
    short_match, messages, expected_passes, seed
):
    rng = random.Random(seed)
    frames = list(filter(is_frames_topic_message, messages))
    # Arrival times are fractions of the match, so an event after 1 follows the last frame.
    arrivals = [(index / len(frames), frame) for index, frame in enumerate(frames)]
    for event in short_match.events:
        error_time, correction_time = sorted(rng.uniform(0, 1.2) for _ in range(2))
        mistimed = structs.replace(event, time_s=event.time_s + rng.uniform(-3, 3))
        spurious = structs.replace(mistimed, event_id=f"spurious-{event.event_id}")
        errors = [
            [],
            [(error_time, mistimed)],
            [(error_time, spurious), (correction_time, Withdrawal(spurious.event_id))],
        ]
        arrivals += [*rng.choice(errors), (correction_time, event)]
    shuffled = [message for _, message in sorted(arrivals, key=itemgetter(0))]
    assert compute_final_passes([*shuffled, End("events")]) == expected_passes


def test_provisional_pass_keeps_its_key_when_tagged(short_match, expected_passes):
    untagged = compute_final_passes(list_messages(replace(short_match, events=())))
    assert {pass_.provisional for pass_ in untagged.values()} == {True}
    assert untagged.keys() <= expected_passes.keys()
    tagged_ids = {pass_.event_id for pass_ in expected_passes.values() if not pass_.provisional}
    assert tagged_ids == {event.event_id for event in short_match.events if event.is_pass}
    assert len(tagged_ids) > 30


def test_events_without_tracking_have_unrated_reason(short_match):
    recording = replace(short_match, tracking=short_match.tracking[:0])
    passes = compute_final_passes(list_messages(recording)).values()
    assert {(pass_.rating, pass_.unrated_reason) for pass_ in passes} == {(None, "no_tracking")}


def test_event_over_window_limit_is_rejected():
    engine = create_engine(passes="tagged")
    for number in range(50):
        engine.process(Event(str(number), 1, 5, "pass"))
    with pytest.raises(RejectedError, match="over 50 passes"):
        engine.process(Event("excess", 1, 5, "pass"))


def test_simulated_passes_are_found_at_true_times():
    match = simulate_match(seed=11, minutes=12)
    true_kick_times_s = dict(match.truth["passes"]["event_id", "kick_s"].rows())
    passes = extract_passes(match.recording, load_default_model())
    kick_times_s = {pass_.event_id: pass_.kick_s for pass_ in passes}
    errors_s = [kick_times_s[event_id] - kick_s for event_id, kick_s in true_kick_times_s.items()]
    assert len(errors_s) > 100
    assert np.mean(np.abs(errors_s) < 0.201) > 0.9
    assert np.mean([pass_.rating is not None for pass_ in passes]) > 0.97
