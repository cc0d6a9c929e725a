"""Tests pass detection and rating on Köln v Bayern, whose first 20 minutes have tracking."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from msgspec import structs

from tests.support.pass_accuracy import (
    count_accurate_times,
    count_detections,
    measure_rating_delays,
)
from touchline.operators.passes.model import load_default_model
from touchline.replay.analyse import extract_passes
from touchline.replay.cleaning.ball import interpolate_ball

TRACKED_PASS_COUNT = 276


@pytest.fixture(scope="module")
def passes(koeln):
    return extract_passes(koeln, load_default_model())


def test_kicks_and_receptions_are_found_at_true_times(passes, data):
    truth = pl.read_csv(data / "koeln-bayern-true-times.csv")
    kick_count, reception_count, pass_count = count_accurate_times(passes, truth)
    assert kick_count >= 0.9 * pass_count
    assert reception_count >= 0.85 * pass_count


def test_passes_are_detected_without_events(koeln):
    matched_count, detected_count, tagged_count = count_detections(koeln)
    assert tagged_count == TRACKED_PASS_COUNT
    f1_score = 2 * matched_count / (detected_count + tagged_count)
    assert f1_score >= 0.85


def test_first_rating_is_within_half_a_second_for_90_percent_of_passes(koeln):
    assert np.mean(measure_rating_delays(koeln) < 0.501) >= 0.9


def test_every_pass_has_rating_or_unrated_reason(passes):
    assert len(passes) == 984
    assert all((pass_.rating is None) != (pass_.unrated_reason is None) for pass_ in passes)
    ratings = [pass_.rating for pass_ in passes if pass_.period == 1 and pass_.kick_s < 1200]
    assert np.mean([rating is not None for rating in ratings]) > 0.95
    assert set(ratings) - {None} == {"good", "ok", "bad"}


def test_rated_pass_has_model_options_and_reasons(passes):
    rated = [pass_ for pass_ in passes if pass_.rating]
    assert {(pass_.model, pass_.final) for pass_ in rated} == {(load_default_model().id, True)}
    assert {len(pass_.reasons) for pass_ in rated} <= {2, 3}
    assert {len(pass_.options) for pass_ in rated} == {10}


def test_missing_receivers_are_inferred_from_tracking(koeln, passes):
    expected_receivers = {
        pass_.event_id: pass_.receiver_id
        for pass_ in passes
        if pass_.rating and pass_.outcome == "complete"
    }
    events = tuple(structs.replace(event, receiver_id=None) for event in koeln.events)
    is_correct = [
        pass_.receiver_id == expected_receivers[pass_.event_id]
        for pass_ in extract_passes(replace(koeln, events=events), load_default_model())
        if pass_.event_id in expected_receivers
    ]
    assert np.mean(is_correct) > 0.85


def test_passes_are_rated_with_interpolated_ball(koeln):
    tracking = replace(koeln.tracking, ball=np.full_like(koeln.tracking.ball, np.nan))
    recording = interpolate_ball(replace(koeln, tracking=tracking))
    assert recording.sheet.ball_interpolated
    passes = extract_passes(recording, load_default_model())
    assert sum(pass_.rating is not None for pass_ in passes) > 0.95 * TRACKED_PASS_COUNT
