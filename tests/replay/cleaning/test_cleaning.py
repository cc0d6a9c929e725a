"""A real match with one fault injected must load as the clean match, or raise InputError."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from msgspec import structs

from tests.support.matches import assert_same_recording
from touchline import InputError, analyse, load
from touchline.replay.cleaning.direction import resolve_directions
from touchline.replay.inspection import describe_recording

IS_BALL = pl.col("id") == "ball"
X = pl.col("x")
Y = pl.col("y")


def read_match(data):
    match = json.loads((data / "koeln-bayern/match.json").read_text())
    return match | {"periods": match["periods"][:1]}


@pytest.fixture(scope="module")
def tracking(data):
    rows = pl.scan_parquet(data / "koeln-bayern/tracking.parquet")
    return rows.filter(pl.col("time_s") < 40).collect()


@pytest.fixture
def match(data):
    return read_match(data)


@pytest.fixture(scope="module")
def clean(tracking, data):
    return load(tracking, match=read_match(data), rate_hz=0)


def list_player_ids(recording, side, *, on_pitch=True):
    """Return the ids of `side` that are on, or off, the pitch in the first frame."""
    squad = recording.sheet.get_squad_slice(side)
    indexes = np.flatnonzero(recording.tracking.on_pitch[0, squad] == on_pitch)
    return [recording.sheet.players[squad][index].id for index in indexes]


def test_clean_data_loads_without_warnings_from_polars_or_pandas(tracking, match, clean):
    import pandas as pd

    assert clean.warnings == ()
    pandas_table = pd.DataFrame(tracking.to_dict(as_series=False))
    assert_same_recording(load(pandas_table, match=match, rate_hz=0), clean)


@pytest.mark.parametrize("has_goalkeeper_flags", [True, False])
@pytest.mark.parametrize("stated_periods", [[], [{"period": 3, "home_attacks": "left"}]])
@pytest.mark.parametrize("duration_s", [0.01, 5, 40])
def test_direction_is_inferred_from_tracking_of_any_duration(
    tracking, match, has_goalkeeper_flags, stated_periods, duration_s
):
    for player in (*match["home"]["players"], *match["away"]["players"]):
        player["goalkeeper"] &= has_goalkeeper_flags
    extra_time = tracking.filter(pl.col("time_s") < duration_s).with_columns(period=3)
    (period,) = load(extra_time, match=match | {"periods": stated_periods}).periods
    assert (period.period, period.home_attacks) == (3, "right")


def test_unknown_direction_is_an_error(tracking, match):
    with pytest.raises(InputError, match="which way home attacks in period 1"):
        load(tracking.filter(IS_BALL), match=match | {"periods": []})


def test_rotated_events_are_restored(koeln):
    """Only period 1 has tracking, so the rotation of period 2 must be inferred from it."""
    rotated_events = tuple(
        structs.replace(event, x=-event.x, y=-event.y) if event.x is not None else event
        for event in koeln.events
    )
    assert rotated_events != koeln.events
    restored = resolve_directions(replace(koeln, events=rotated_events, warnings=()))
    assert restored.events == koeln.events
    (warning,) = restored.warnings
    assert "rotated by 180 degrees" in warning
    directions = {period.period: period.home_attacks for period in restored.periods}
    assert directions == {1: "right", 2: "left"}
    for shot in (event for event in restored.events if event.is_shot):
        assert (shot.x > 0) == ((shot.team == "home") == (shot.period == 1))


def test_swapped_pitch_dimensions_are_corrected_with_a_warning(tracking, match, clean):
    recording = load(tracking, match=match | {"pitch": {"length_m": 68, "width_m": 105}}, rate_hz=0)
    assert_same_recording(recording, clean)
    assert "warning   the pitch's length and width were swapped" in describe_recording(recording)


@pytest.mark.parametrize(
    ("x", "y", "coordinates", "cause"),
    [
        (X * 100, Y * 100, {"unit": "cm"}, None),
        (X * 1000, Y * 1000, {"unit": "mm"}, None),
        (X + 52.5, Y + 34, {"origin": "bottom_left"}, "start at a corner"),
        (X / 105 + 0.5, 0.5 - Y / 68, {"unit": "fraction", "origin": "top_left"}, "within 0 to 1"),
        (X / 1.05 + 50, Y / 0.68 + 50, {"unit": "percent", "origin": "bottom_left"}, "a corner"),
        (Y, X, None, "y runs along the pitch"),
    ],
)
def test_other_coordinates_are_converted_or_rejected(
    tracking, match, clean, x, y, coordinates, cause
):
    transformed = tracking.with_columns(x=x, y=y).drop("z")

    def assert_clean_positions(match_file):
        xy = load(transformed, match=match_file, rate_hz=0).tracking.xy
        np.testing.assert_allclose(xy, clean.tracking.xy, atol=1e-3)

    if cause:
        with pytest.raises(InputError, match=cause):
            load(transformed, match=match)
    else:
        assert_clean_positions(match)
    if coordinates:
        assert_clean_positions(match | {"coordinates": coordinates})


@pytest.mark.parametrize(
    "sentinel", [(0, 0, -10), (0, 0, 0), (-9999, -9999, 0), (655.35, 655.35, 0)]
)
def test_sentinels_become_unseen(tracking, match, clean, sentinel):
    track_ids = ["ball", list_player_ids(clean, "home")[4]]
    is_untracked = pl.col("id").is_in(track_ids) & pl.col("time_s").is_between(20, 30)
    with_sentinels = tracking.with_columns(
        pl.when(is_untracked).then(value).otherwise(axis).alias(axis)
        for axis, value in zip("xyz", sentinel, strict=True)
    )
    with_nulls = tracking.with_columns(pl.when(~is_untracked).then(pl.col("x", "y", "z")))
    expected = load(with_nulls, match=match, rate_hz=0)
    assert_same_recording(load(with_sentinels, match=match, rate_hz=0), expected)


def test_referees_and_unidentified_tracks_are_dropped(tracking, match, clean):
    extra_tracks = [
        tracking.filter(IS_BALL).with_columns(id=pl.lit(track_id), x=X + index)
        for index, track_id in enumerate(["referee", "-1", "-1"])
    ]
    recording = load(pl.concat([tracking, *extra_tracks]), match=match, rate_hz=0)
    assert_same_recording(recording, clean)
    assert "2 tracks belong to neither team" in recording.warnings[0]


def test_team_of_six_is_padded_with_unseen_players(tracking, match, clean):
    is_removed = pl.col("id").is_in(list_player_ids(clean, "away")[6:])
    space = analyse(load(tracking.filter(~is_removed), match=match))["space"]
    totals = space.group_by("time_s").agg(pl.sum("area_m2"), pl.len())
    assert totals["area_m2"].max() < 105 * 68 / 2
    assert set(totals["len"]) == {22}


def test_team_of_fifteen_is_rejected_unless_four_are_on_the_bench(tracking, match, clean):
    def load_with_substitutes(y_m):
        extra_tracks = [
            tracking.filter(IS_BALL).with_columns(
                id=pl.lit(player_id), x=X * 0 + index, y=Y * 0 + y_m
            )
            for index, player_id in enumerate(list_player_ids(clean, "home", on_pitch=False)[:4])
        ]
        return load(pl.concat([tracking, *extra_tracks]), match=match, rate_hz=0)

    assert_same_recording(load_with_substitutes(-37), clean)
    with pytest.raises(InputError, match="home team has 15 players"):
        load_with_substitutes(-20)


def test_frames_without_players_have_no_metrics(tracking, match):
    is_empty = pl.col("time_s").is_between(10, 20)
    space = analyse(load(tracking.filter(IS_BALL | ~is_empty), match=match))["space"]
    assert space.filter(is_empty).select(pl.col("area_m2", "pressure").count()).row(0) == (0, 0)
    assert space.filter(pl.col("time_s") > 21)["area_m2"].null_count() == 0


def test_substitution_is_inferred_without_an_event(tracking, match, clean):
    leaver_id = list_player_ids(clean, "home")[5]
    substitute_id = list_player_ids(clean, "home", on_pitch=False)[0]
    is_replaced = (pl.col("id") == leaver_id) & (pl.col("time_s") >= 20)
    ids = pl.when(is_replaced).then(pl.lit(substitute_id)).otherwise("id")
    players = analyse(load(tracking.with_columns(id=ids), match=match))["players"]
    minutes = players.filter(pl.col("player_id").is_in([leaver_id, substitute_id]))["minutes"]
    assert minutes.to_list() == [0.33, 0.33]


def test_rate_of_29_97_hz_is_detected_and_resampled(tracking, match):
    ntsc = tracking.with_columns(pl.col("time_s") * 12.5 / 29.97)
    assert load(ntsc, match=match, rate_hz=0).tracking.rate_hz == pytest.approx(29.97, abs=0.005)
    assert set(np.diff(load(ntsc, match=match).tracking.clocks)) == {100}


def test_second_half_clock_from_45_minutes_is_reset(tracking, match, clean):
    second_half = tracking.with_columns(pl.col("time_s") + 2700, period=2)
    recording = load(second_half, match=match, rate_hz=0)
    np.testing.assert_array_equal(recording.tracking.time_s, clean.tracking.time_s)


def test_events_of_another_vendor_are_matched_by_number_and_aligned(data, koeln, match):
    events = pl.read_csv(data / "koeln-bayern/events.csv", infer_schema=False).with_columns(
        pl.col("player_id", "receiver_id") + "-vendor",
        pl.col("team").replace({"home": "away", "away": "home"}),
        pl.col("time_s").cast(float) + 83,
    )
    for player in (*match["home"]["players"], *match["away"]["players"]):
        player["id"] += "-vendor"
    unmatched = next(player for player in match["home"]["players"] if "Hector" in player["name"])
    unmatched["number"] = 99
    vendor_match = match | {"home": match["away"], "away": match["home"], "periods": []}
    merged = load(data / "koeln-bayern", events, match=vendor_match, rate_hz=0)

    merged_by_id = {event.event_id: event for event in merged.events}
    assert len(merged_by_id) == len(merged.events)
    for expected in (event for event in koeln.events if event.period == 1):
        actual = merged_by_id[expected.event_id]
        assert (actual.team, actual.x) == (expected.team, expected.x)
        assert actual.time_s == pytest.approx(expected.time_s, abs=0.7)
        assert actual.player_id in (expected.player_id, f"unmatched-{unmatched['id']}")
    assert f"in the events, but not tracked: {unmatched['name']}" in merged.warnings
