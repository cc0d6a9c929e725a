from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from tests.replay.cleaning.reference import ReferenceLineUp
from tests.support.matches import build_sheet
from touchline.operators.errors import InputError
from touchline.operators.inputs import Event
from touchline.operators.match import Player, compute_clock_ms, split_clock
from touchline.replay.cleaning.on_pitch import RESTORE_SPAN_MS
from touchline.replay.cleaning.team_size import normalize_team_sizes
from touchline.replay.ingest.lineup import LineUp
from touchline.replay.recording import Recording, Tracking, split_clocks

SHEET = build_sheet(14)
IDS = [player.id for player in SHEET.players]
STARTERS = IDS[:11] + IDS[14:25]
INSIDE = (1, 1)
OUTSIDE = (0, 36)
SEEDS = range(30)


def advance_ids(line_up, time_s, seen_ids, sheet=SHEET):
    xy = line_up.locate_players(dict.fromkeys(seen_ids, INSIDE))
    return {sheet.players[index].id for index in line_up.advance(compute_clock_ms(1, time_s), xy)}


def generate_match(seed):
    """Return random (clock, positions) frames and events, over two periods with gaps."""
    rng = np.random.default_rng(seed)
    steps_ms = rng.choice([500, 1000, 2000, 9000], (2, 350), p=[0.1, 0.4, 0.49, 0.01])
    clocks = (
        steps_ms.cumsum(axis=1) + np.array([[compute_clock_ms(1, 0)], [compute_clock_ms(2, 0)]])
    ).ravel()
    xy = np.full((len(clocks), len(IDS), 2), np.nan)
    xy[:, :11] = xy[:, 14:25] = INSIDE
    xy[:, 13] = OUTSIDE if seed % 2 else np.nan
    events = []
    for start in np.sort(rng.choice(len(clocks) - 20, 9, replace=False)):
        side, offset = [("home", 0), ("away", 14)][rng.integers(2)]
        outgoing_player = offset + rng.integers(12)
        substitute = offset + rng.integers(11, 14)
        xy[start + rng.integers(8) :, outgoing_player] = OUTSIDE if rng.random() < 0.2 else np.nan
        id_and_time = f"event-{start}", *split_clock(int(clocks[start]))
        if rng.random() < 0.6:
            xy[start + 2 :, substitute] = OUTSIDE
            xy[start + 4 :, substitute] = INSIDE
            event = Event(*id_and_time, "substitution", side, IDS[outgoing_player], IDS[substitute])
        else:
            team, player_id = [(side, IDS[outgoing_player]), (side, None), (None, None)][
                rng.integers(3)
            ]
            event = Event(*id_and_time, "red_card", team, player_id)
        if rng.random() < 0.8:
            events.append(event)
    for fraction in rng.choice([0.05, 0.05, 0.5, 1], 12):
        start = rng.integers(len(clocks))
        xy[start : start + rng.integers(90), rng.random(len(IDS)) < fraction] = np.nan
    xy[rng.random(xy.shape[:2]) < [0, 0.02, 0.4][seed % 3]] = np.nan
    frames = [
        (clock, {IDS[index]: row[index] for index in np.flatnonzero(np.isfinite(row[:, 0]))})
        for clock, row in zip(clocks.tolist(), xy, strict=True)
    ]
    return frames, events


def create_line_up(events):
    line_up = LineUp(SHEET, STARTERS)
    for event in events:
        line_up.apply_event(event)
    return line_up


def advance_frames(line_up, frames):
    return [line_up.advance(clock, line_up.locate_players(xy)) for clock, xy in frames]


@pytest.mark.parametrize("seed", SEEDS)
def test_line_up_equals_the_reference_with_late_and_withdrawn_events(seed):
    frames, events = generate_match(seed)
    rng = np.random.default_rng(seed)
    line_up = LineUp(SHEET, STARTERS)
    reference = ReferenceLineUp(SHEET, STARTERS)
    arrivals = [
        (event, compute_clock_ms(event.period, event.time_s) + rng.integers(-9000, 20_000))
        for event in events
    ]
    lifetimes_ms = rng.choice([40_000, 10**9, 10**9], len(events))
    for clock, positions in frames:
        current = [
            event
            for (event, arrival), lifetime_ms in zip(arrivals, lifetimes_ms, strict=True)
            if 0 <= clock - arrival < lifetime_ms
        ]
        for event in events:
            if event in current:
                line_up.apply_event(event)
            else:
                line_up.withdraw_event(event.event_id)
        actual = line_up.advance(clock, line_up.locate_players(positions))
        assert actual == reference.advance(clock, positions, current), clock


@pytest.mark.parametrize("seed", SEEDS)
def test_live_offline_and_restored_line_ups_are_equal(seed):
    frames, events = generate_match(seed)
    line_up = create_line_up(events)
    expected = advance_frames(line_up, frames)

    period, time_s = split_clocks(np.array([clock for clock, _ in frames]))
    xy = np.array([line_up.locate_players(positions) for _, positions in frames], np.float32)
    tracking = replace(
        Tracking.create_empty(len(IDS), len(frames)), period=period, time_s=time_s, xy=xy
    )
    recording = normalize_team_sizes(
        Recording("match", SHEET, (), tracking, tuple(events), starters=tuple(STARTERS))
    )
    assert [np.flatnonzero(row).tolist() for row in recording.tracking.on_pitch] == expected

    published = [
        (clock, {IDS[index]: IDS[index] in positions for index in indexes})
        for (clock, positions), indexes in zip(frames, expected, strict=True)
    ]
    for stop in (0, 350, 351, *np.random.default_rng(seed).integers(1, len(frames), 5)):
        restored = create_line_up(reversed(events))
        oldest_clock = frames[stop - 1][0] - RESTORE_SPAN_MS
        restored.restore(frame for frame in published[:stop] if frame[0] > oldest_clock)
        assert advance_frames(restored, frames[stop:]) == expected[stop:], stop


def test_unknown_starter_is_rejected():
    with pytest.raises(InputError, match="the starter 'h99' is in neither team"):
        LineUp(SHEET, ["h1", "h99"])


def test_locate_players_ignores_other_ids_and_incomplete_positions():
    positions = {"h1": (1, 2, 3), "h2": None, "h3": (1, None), "h4": (np.inf, 0), "referee": INSIDE}
    expected = np.full((28, 2), np.nan)
    expected[1] = 1, 2
    np.testing.assert_array_equal(LineUp(SHEET).locate_players(positions), expected)


def test_placeholders_are_replaced_by_players_who_are_seen():
    line_up = LineUp(SHEET)
    seen_ids = IDS[3:14] + IDS[17:]
    assert advance_ids(line_up, 0, ()) == set(STARTERS)
    for time_s, player_id in enumerate(reversed(seen_ids), 1):
        on_pitch = advance_ids(line_up, time_s, [player_id])
    assert on_pitch == set(seen_ids)


def test_corrected_and_withdrawn_cards_reinstate_unseen_players():
    line_up = LineUp(SHEET)
    card = Event("card", 1, 1, "red_card", "home", "h5")
    corrections = [{}, {"player_id": "h6"}, {"type": "yellow_card"}, {}]
    for time_s, (changes, sent_off_id) in enumerate(
        zip(corrections, ["h5", "h6", "", "h5"], strict=True)
    ):
        line_up.apply_event(structs.replace(card, **changes))
        assert advance_ids(line_up, 1 + time_s, ()) == set(STARTERS) - {sent_off_id}
    line_up.withdraw_event("card")
    assert advance_ids(line_up, 9, ()) == set(STARTERS)


def test_state_follows_ids_through_a_revised_sheet():
    line_up = create_line_up([Event("card", 1, 0, "red_card", "home", "h5")])
    seen_ids = set(STARTERS) - {"h3", "h7"}
    for time_s in range(50):
        advance_ids(line_up, time_s, seen_ids | {"h7"})
    players = (
        *(player for player in reversed(SHEET.home.players) if player.id != "h7"),
        Player("h77"),
    )
    sheet = structs.replace(SHEET, home=structs.replace(SHEET.home, players=players))
    line_up.replace_sheet(sheet)
    expected = seen_ids - {"h5"} | {"h77"}
    assert advance_ids(line_up, 50, seen_ids, sheet) == expected | {"h3"}
    for time_s in range(51, 61):
        assert advance_ids(line_up, time_s, expected, sheet) == expected | {"h3"}
    assert advance_ids(line_up, 61, expected, sheet) == expected


def test_revised_sheet_that_moves_a_player_keeps_at_most_eleven_a_team():
    line_up = LineUp(SHEET)
    seen_ids = set(STARTERS) - {"h3", "a10"}
    advance_ids(line_up, 0, seen_ids | {"a10"})
    moved = SHEET.away.players[10]
    home = structs.replace(SHEET.home, players=(*SHEET.home.players, moved))
    away_players = tuple(player for player in SHEET.away.players if player != moved)
    away = structs.replace(SHEET.away, players=away_players)
    sheet = structs.replace(SHEET, home=home, away=away)
    line_up.replace_sheet(sheet)
    assert advance_ids(line_up, 1, seen_ids | {"a11"}, sheet) == seen_ids | {"a10", "a11"}
