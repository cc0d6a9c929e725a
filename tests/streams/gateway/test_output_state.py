"""Tests what is on air, on a simulated clock."""

import pytest
from msgspec.structs import replace

from tests.streams.gateway.recorded_results import load_match, record_results
from touchline.operators.errors import TouchlineError
from touchline.streams.gateway.render.output_state import LEAD_MS, OutputState, compute_end_clock
from touchline.streams.gateway.render.translations import translate_phrase
from touchline.streams.gateway.render.view_model import OverlayViewModel
from touchline.streams.gateway.state.control_state import ControlState, OverlaySettings


@pytest.fixture
def match(recorded_results):
    return load_match(recorded_results)


def build_output(match, now_ms, **settings):
    return OutputState(match, ControlState(OverlaySettings(**settings)), now_ms)


def collect_automatic_cards(match, ratings):
    """Return each card that airs, in order, with the last age in ms at which it was on air."""
    control = ControlState(OverlaySettings(auto_cards=True, card_ratings=ratings), ("pass",))
    ages_ms = {}
    for now_ms in range(0, 100_000, 200):
        control = OutputState(match, control, now_ms).advance_state()
        if control.card:
            ages_ms[control.card] = now_ms - control.card.since_ms
    return ages_ms


def test_delay_is_exact_despite_feed_jitter(short_match):
    match = load_match(record_results(short_match, duration_s=40, jitter_ms=40))
    start_clock = match.frame_cache.frames[0].clock
    for now_ms in range(36_000, 38_000, 20):
        output = build_output(match, now_ms, delay_s=8.04)
        frame = output.output_frame
        assert 0 <= frame.show_ms - (frame.clock - start_clock) - 8040 <= 5
        assert 0 < frame.show_ms - now_ms <= LEAD_MS
        assert max(map(compute_end_clock, output.passes)) <= frame.clock


def test_late_frames_are_hidden_unless_the_delay_covers_them(match):
    output = build_output(match, 105_000)
    assert output.output_frame is None
    assert OverlayViewModel(output, {}).build_state()["figures"] is None
    assert build_output(match, 105_000, delay_s=8).output_frame


def test_automatic_cards_match_the_filter(match):
    ratings = {pass_.rating for pass_ in build_output(match, 99_000).passes}
    assert len(ratings) > 1
    for rating in ratings:
        assert {card.rating for card in collect_automatic_cards(match, (rating,))} == {rating}


def test_automatic_cards_air_once_for_the_hold_time(match):
    ages_ms = collect_automatic_cards(match, ("good", "ok", "bad"))
    assert len({card.key for card in ages_ms}) == len(ages_ms) >= 5
    *completed_ages_ms, _ = ages_ms.values()
    assert set(completed_ages_ms) == {5800}


def test_card_is_cleared_when_its_rating_is_revised(match):
    control = build_output(match, 99_000, card_ratings=("ok",)).take_graphic("pass")
    output = OutputState(match, control, 99_000)
    assert output.advance_state().on_air == ("pass",)
    revision = replace(output.card_pass, rating="bad")
    match.view.apply(match.view.stamp._replace(sequence=10**9), revision)
    assert OutputState(match, control, 99_000).advance_state().on_air == ()


def test_card_cannot_be_taken_without_a_matching_pass(match):
    with pytest.raises(TouchlineError, match="filter"):
        build_output(match, 0).take_graphic("pass")
    with pytest.raises(TouchlineError, match="key 'unknown'"):
        build_output(match, 99_000).take_graphic("pass", "unknown")


def test_formation_change_notice_expires(match):
    for frame in list(match.frame_cache.window_frames)[:60]:
        frame.summary = frame.summary._replace(formations={"home": "5-5", "away": "5-5"})

    def get_previous_names(now_ms):
        formations = OverlayViewModel(build_output(match, now_ms), {}).build_formations()
        return {formation["was"] for formation in formations}

    assert "5-5" in get_previous_names(85_000)
    assert get_previous_names(99_000) == {None}


def test_translation_keeps_the_number():
    translations = {"gained {n} m": "{n} m Raumgewinn"}
    assert translate_phrase("gained 12 m", translations) == "12 m Raumgewinn"
