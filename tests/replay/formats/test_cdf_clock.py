"""The match clock of a live Common Data Format feed, whose meta states no kick-off."""

import copy
from contextlib import suppress
from datetime import timedelta

import pytest

from tests.support.cdf_feed import (
    KICK_OFF,
    PERIOD_STARTS_S,
    build_event_lines,
    build_frame_lines,
    build_meta,
    encode_line,
    format_time,
)
from touchline.operators.errors import InputError
from touchline.operators.inputs import Event
from touchline.replay.formats.cdf import CdfFrame, CdfReader
from touchline.replay.formats.cdf_clock import KickOff


@pytest.fixture(scope="module")
def frames(short_match):
    return list(build_frame_lines(short_match))


def read_lines(reader, lines):
    return [item for line in lines for item in reader.read_line(encode_line(line))]


def list_times(items):
    return [(item.period, item.time_s) for item in items if isinstance(item, CdfFrame)]


def build_warm_up(kick_off_line, period, has_status):
    for step in range(-300, 0):
        line = copy.deepcopy(kick_off_line)
        line["frame_id"] = None
        line["timestamp"] = format_time(period, step / 10)
        line["ball"] = {"x": 20, "y": 5, "z": 0, "status": False if has_status else None}
        yield line


@pytest.mark.parametrize("first_index", [0, 1, 500])
def test_first_half_clock_does_not_depend_on_first_frame_read(short_match, frames, first_index):
    reader = CdfReader(build_meta(short_match))
    items = read_lines(reader, [line for *_, line in frames[first_index:]])
    assert list_times(items) == [frame[:2] for frame in frames[first_index:]]


@pytest.mark.parametrize("has_status", [True, False])
@pytest.mark.parametrize("period", [1, 2])
def test_frames_before_a_late_kick_off_do_not_start_the_clock(
    short_match, frames, period, has_status
):
    meta = build_meta(short_match)
    meta["match"]["kickoff_time"] = (KICK_OFF - timedelta(seconds=100)).isoformat()
    play = [copy.deepcopy(frame) for frame in frames if frame[0] == period][:100]
    for *_, line in play:
        line["ball"]["status"] = True if has_status else None
    lines = [*build_warm_up(play[0][2], period, has_status), *(line for *_, line in play)]
    times = list_times(read_lines(CdfReader(meta), lines))
    # With no status, the kick-off is the moment at which the ball leaves the centre spot.
    assert times[-1][1] == pytest.approx(play[-1][1], abs=0 if has_status else 3)
    assert times[0] == (period, 0)


def test_frames_after_a_missed_kick_off_wait_for_a_match_clock(short_match, frames):
    reader = CdfReader(build_meta(short_match))
    assert not read_lines(reader, [line for *_, line in frames[1500:1800]])
    assert reader.clocks.list_unclocked_periods() == [2]
    *_, event_line = next(event for event in build_event_lines(short_match) if event[0] == 2)
    event_line["event"] |= {"time": format_time(2, 20), "match_clock": "45:20.00"}
    items = read_lines(reader, [event_line, *(line for *_, line in frames[1800:1900])])
    assert list_times(items) == [frame[:2] for frame in frames[1500:1900]]


@pytest.mark.parametrize(("shift_s", "is_used"), [(0, True), (-86400, False)])
def test_kick_off_is_inherited_from_the_same_match_only(short_match, frames, shift_s, is_used):
    reader = CdfReader(build_meta(short_match))
    reader.clocks.inherited = {
        2: KickOff(KICK_OFF.timestamp() + PERIOD_STARTS_S[2] + shift_s, 1200)
    }
    times = list_times(read_lines(reader, [line for *_, line in frames[1500:1600]]))
    assert times == [frame[:2] for frame in frames[1500:1600] if is_used]


@pytest.mark.parametrize("corrupt_index", [0, 50, 1200])
@pytest.mark.parametrize("field", ["timestamp", "period"])
def test_one_corrupt_frame_does_not_move_the_kick_off(short_match, frames, corrupt_index, field):
    lines = [line for *_, line in frames]
    corrupt_value = {"timestamp": format_time(1, 900), "period": "first_half_extratime"}[field]
    lines[corrupt_index] = lines[corrupt_index] | {field: corrupt_value}
    reader = CdfReader(build_meta(short_match))
    times = set()
    for line in lines:
        with suppress(InputError):
            times.update(list_times(reader.read_line(encode_line(line))))
    assert len({frame[:2] for frame in frames} - times) == 1


def test_events_read_before_their_period_starts_are_kept(short_match, frames):
    events = [line for *_, line in build_event_lines(short_match)]
    reader = CdfReader(build_meta(short_match))
    items = read_lines(reader, [*events, *(line for *_, line in frames)])
    times = [(item.period, item.time_s) for item in items if isinstance(item, Event)]
    assert times == [(event.period, event.time_s) for event in short_match.events]
