import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.offline.flow.checks import assert_valid_diagram
from tests.offline.mining_commands import parse_page, run_command
from touchline import flow_diagram, load
from touchline.offline.flow.match_sequences import (
    Thresholds,
    classify_back_line,
    extract_attacks,
    extract_back_lines,
)
from touchline.offline.formations.halves import analyse_halves
from touchline.offline.possessions import extract_possessions
from touchline.operators.inputs import Event
from touchline.replay.formats.native import write_recording


@pytest.fixture(scope="module")
def koeln_halves(koeln):
    return analyse_halves(koeln)


@pytest.fixture(scope="module")
def koeln_possessions(koeln):
    return extract_possessions(koeln)


def test_back_line_near_threshold_has_both_shapes():
    positions = np.array([[0, 15], [0, -15], [0, -5], [3, 5]])
    assert classify_back_line(positions) == {"000", "0+0", "00-", "0+-"}
    assert classify_back_line(np.array([[9, -9], [0, 0], [9, 9]])) == {"-+"}


def test_attack_moves_are_classified_toward_attacked_goal(short_match):
    rows = [
        ("away", "pass", 0, 0, 0, None),
        ("home", "pass", 2, 30, 0, None),
        ("home", "pass", 4, -5, 0, None),
        ("home", "cross", 6, -6, 25, None),
        ("home", "shot", 9, 0, 20, "goal"),
    ]
    period = next(period.period for period in short_match.periods if period.home_attacks == "left")
    events = [
        Event(str(time_s), period, time_s, event_type, team, outcome=outcome, x=x, y=y)
        for team, event_type, time_s, x, y, outcome in rows
    ]
    recording = replace(short_match, events=events)
    (attack,) = extract_attacks(recording, Thresholds())
    assert attack.states == [
        {"fast forward", "long ball"},
        {"backward", "lateral", "forward", "cross-field ball"},
        {"backward", "lateral"},
        {"shot scored"},
    ]
    (attack,) = extract_attacks(recording, Thresholds(long_m=40))
    assert "long ball" not in attack.states[0]


@pytest.mark.parametrize("name", ["koeln-bayern", "vendor/dfl-events"])
def test_every_real_shot_ends_an_attack(data, koeln, name):
    recording = koeln if name == "koeln-bayern" else load(data / name)
    sequences = [attack.states for attack in extract_attacks(recording, Thresholds())]
    assert len(sequences) == sum(event.is_shot for event in recording.events) > 10
    assert np.mean(list(map(len, sequences))) > 2
    assert_valid_diagram(flow_diagram(sequences), sequences)


def test_back_line_is_found_from_roles(koeln_halves, koeln_possessions):
    back_lines = list(extract_back_lines(koeln_halves, koeln_possessions))
    assert {line.topic.split(": ")[1] for line in back_lines} == {"the back 4 when defending"}
    sequences = [line.states for line in back_lines]
    assert_valid_diagram(flow_diagram(sequences), sequences)


@pytest.mark.parametrize(("wing_back_x", "expected_defender_count"), [(2, 5), (12, 3)])
def test_back_line_includes_only_deep_wing_backs(
    koeln_halves, koeln_possessions, wing_back_x, expected_defender_count
):
    role_names = ("CB", "LCB", "RCB", "LWB", "RWB", "DM", "LCM", "RCM", "LF", "RF")
    positions = np.column_stack(([0, 0, 0, wing_back_x, wing_back_x, 9, 15, 15, 30, 30], range(10)))
    half = koeln_halves[0]
    half = replace(
        half, role_names=role_names, offsets=np.broadcast_to(positions, half.offsets.shape)
    )
    (shape,) = next(extract_back_lines([half], koeln_possessions)).states[0]
    assert len(shape) == expected_defender_count - 1


def test_flow_draws_each_topic_of_several_matches(tmp_path, short_match, data):
    write_recording(short_match, tmp_path / "simulated")
    sources = (data / "koeln-bayern", "simulated")
    output = run_command(tmp_path, "flow", *sources, "--clips", "clips.csv", "--jobs", 1)
    assert "1. FC Köln: attacks ending in a shot, at home" in output
    document = parse_page(tmp_path / "flow" / "flow.html")
    assert len(document.xpath("//svg")) == output.count("flow-") >= 6
    assert len(document.xpath("//svg//polyline")) > 4
    assert pl.read_csv(tmp_path / "clips.csv")["match_id"].n_unique() == 2


def test_flow_escapes_markup_in_sequence_table(tmp_path, page):
    markup = '<img src=x>"'
    rows = [
        (markup, 2, "b"),
        (markup, 1, markup),
        ("two", 1, markup),
        ("two", 1, "c"),
        ("two", 5, "b"),
    ]
    table = pl.DataFrame(rows, ["Sequence", "State", "Criterion"], orient="row")
    table.write_csv(tmp_path / "sequences.csv", separator=";")
    assert "2 nodes, minimal" in run_command(tmp_path, "flow", "sequences.csv")
    output_directory = tmp_path / "flow"
    assert json.loads((output_directory / "flow-1.json").read_text())["nodes"] == [markup, "b"]
    assert r'[label="<img src=x>\""]' in (output_directory / "flow-1.dot").read_text()
    page.goto((output_directory / "flow.html").as_uri())
    assert page.locator("img").count() == 0
    assert "<img" in page.locator("svg text").all_text_contents()
    assert f"{markup} at 1, two at 1" in page.locator("svg title").all_text_contents()
