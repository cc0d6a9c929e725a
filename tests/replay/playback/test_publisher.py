"""Tests the scheduling and pacing of a replay."""

import asyncio
import math
from types import SimpleNamespace

import pytest

from touchline.operators.errors import InputError
from touchline.operators.inputs import Frame
from touchline.replay.messages import (
    PERIOD_BREAK_S,
    count_messages,
    schedule_messages,
    skip_to_minute,
)
from touchline.replay.playback import publisher

OVERSLEEP_S = 0.01


def test_pacing_errors_do_not_accumulate(monkeypatch):
    now_s = 0.0

    async def advance_clock(delay_s):
        nonlocal now_s
        now_s += max(0, delay_s) + OVERSLEEP_S

    loop = SimpleNamespace(time=lambda: now_s)
    fake_asyncio = SimpleNamespace(sleep=advance_clock, get_running_loop=lambda: loop)
    monkeypatch.setattr(publisher, "asyncio", fake_asyncio)
    schedule = [(index / 10, None) for index in range(1000)]

    async def collect_send_times():
        return [now_s async for _ in publisher.pace_messages(schedule, speed=2)]

    expected = [due_s / 2 + OVERSLEEP_S for due_s, _ in schedule]
    assert asyncio.run(collect_send_times()) == pytest.approx(expected)


def test_schedule_follows_the_match_clock_and_shortens_half_time(short_match):
    schedule = list(schedule_messages(short_match))
    frame_times_s = [due_s for due_s, message in schedule if isinstance(message, Frame)]
    assert len(schedule) == count_messages(short_match)
    assert frame_times_s[1199] == pytest.approx(119.9)
    assert frame_times_s[1200] - frame_times_s[1199] == pytest.approx(PERIOD_BREAK_S, abs=3)


def test_skip_to_minute_uses_the_stadium_clock(short_match):
    remainder = skip_to_minute(short_match, 46)
    assert (remainder.tracking.period[0], remainder.tracking.time_s[0]) == (2, 60)
    assert remainder.events
    assert all(event.period == 2 and event.time_s >= 60 for event in remainder.events)
    with pytest.raises(InputError, match="ends before minute 80"):
        skip_to_minute(short_match, 80)


@pytest.mark.parametrize(("text", "expected"), [("0.5", 0.5), ("4x", 4), ("MAX", math.inf)])
def test_parse_speed_accepts_positive_numbers_and_max(text, expected):
    assert publisher.parse_speed(text) == expected


@pytest.mark.parametrize("text", ["0", "-1", "fast", "nan"])
def test_parse_speed_rejects_other_values(text):
    with pytest.raises(InputError, match=f"got '{text}'"):
        publisher.parse_speed(text)
