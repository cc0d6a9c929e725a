from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace as replace_fields

from tests.support.matches import (
    assert_same_tables,
    build_frame,
    create_engine,
    list_messages,
    process_messages,
)
from touchline.operators.engine import Engine
from touchline.operators.errors import RejectedError
from touchline.operators.inputs import Frame, ModelPin, Period
from touchline.operators.passes.model import load_default_model
from touchline.operators.settings import Settings
from touchline.replay.analyse import analyse
from touchline.replay.cleaning.resample import resample_tracking
from touchline.replay.load import load
from touchline.streams.wire.frames import pack_frame


def test_frame_results_do_not_depend_on_later_frames(data, koeln):
    raw = load(data / "koeln-bayern", rate_hz=0)
    shortened = replace(
        raw, tracking=resample_tracking(raw.tracking[raw.tracking.time_s < 200], 10)
    )
    early = analyse(shortened)
    whole = analyse(replace(koeln, tracking=koeln.tracking[:4000]))
    assert len(early["space"]) == 2000 * 22
    assert_same_tables(
        {name: early[name] for name in ("space", "formations")},
        {name: whole[name].filter(pl.col("time_s") < 200) for name in ("space", "formations")},
    )


@pytest.mark.parametrize("state_version", [None, 0])
@pytest.mark.parametrize("cut_index", [3, 700, 1900])
def test_restored_engine_continues_with_the_same_results(short_match, cut_index, state_version):
    messages = list_messages(short_match)
    frames, passes = process_messages(messages)
    first = Engine(messages[0], Settings())
    process_messages(messages[: cut_index // 2 + 2], first)
    checkpoints = [first.save(0)]
    saved_count = first.frame_count
    for message in messages[cut_index // 2 + 2 : cut_index]:
        first.process(message)
    checkpoints.append(first.save(saved_count))
    if state_version is not None:
        checkpoints = [
            replace_fields(checkpoint, state_version=state_version, annotations=b"?")
            for checkpoint in checkpoints
        ]

    second = Engine(messages[0], Settings())
    others = [
        ModelPin(load_default_model()),
        *(message for message in messages[:cut_index] if not isinstance(message, Frame)),
    ]
    second.restore(checkpoints, others)
    later_frames, later_passes = process_messages(
        messages[cut_index:], second, second.republish_results(10**6)
    )
    assert later_passes == passes
    assert list(map(pack_frame, later_frames)) == list(map(pack_frame, frames[first.frame_count :]))


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (build_frame(0.5, [(0, 0)]), "out_of_order"),
        (build_frame(2, [(0, 0)], [99]), "unknown_player"),
        (build_frame(2, [(0, 0), (1, 1)], [3, 3]), "invalid"),
        (build_frame(2, [(0, 0)], period=3), "no_period"),
    ],
)
def test_invalid_frame_is_refused_and_changes_nothing(message, reason):
    engine = create_engine()
    engine.process(build_frame(1, [(0, 0)]))
    before = engine.save(0)
    with pytest.raises(RejectedError) as refusal:
        engine.process(message)
    assert refusal.value.reason == reason
    assert engine.save(0) == before


def test_extra_time_starts_without_earlier_velocities():
    engine = create_engine()
    engine.process(build_frame(2900, [(10, 0)], period=2))
    engine.process(Period(3, "right"))
    result = engine.process(build_frame(0, [(-10, 0)], period=3))[0]
    assert result.xy.tolist() == [[-10, 0]]
    assert np.isnan(result.velocity).all()
    assert result.home_attacks_right


@pytest.mark.parametrize("xy", [[], [(np.nan, np.nan)], [(np.inf, 0)], [(1e9, 0)]])
def test_frame_with_nobody_in_view_has_unknown_results(xy):
    result = create_engine().process(build_frame(0, xy))[0]
    assert np.isnan(result.areas_m2).all()
    assert np.isnan(result.team_areas_m2).all()
    assert result.carrier is None


def test_carrier_has_passing_lanes_and_possession():
    xy = [(0, 0), (15, 0), (-10, 20)]
    result = create_engine().process(build_frame(0, xy, [1, 2, 13], ball=(0.3, 0)))[0]
    assert (result.carrier, result.possession) == (1, "home")
    assert set(result.sectors[:, 0]) == {1}
