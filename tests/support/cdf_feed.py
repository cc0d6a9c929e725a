"""Encodes a recording as the Common Data Format lines of a live feed."""

import heapq
import json
import math
from datetime import UTC, datetime, timedelta

from touchline.operators.match import SIDES
from touchline.replay.formats.cdf import PERIOD_NUMBERS
from touchline.replay.messages import iterate_frames

PERIOD_NAMES = {number: name for name, number in PERIOD_NUMBERS.items()}
KICK_OFF = datetime(2026, 3, 14, 15, tzinfo=UTC)
# The second half starts after a first half of up to 50 minutes and an interval of 15.
PERIOD_STARTS_S = {1: 0, 2: 65 * 60}


def format_time(period, time_s):
    return (KICK_OFF + timedelta(seconds=PERIOD_STARTS_S[period] + time_s)).isoformat()


def build_meta(recording, match_id="match"):
    """Return the match's meta which, as in a live feed, lacks the periods' start times."""
    is_starter = recording.tracking.on_pitch[0]
    teams = {
        side: {
            "id": side,
            "name": getattr(recording.sheet, side).name,
            "players": [
                {
                    "id": player.id,
                    "last_name": player.name,
                    "jersey_number": player.number,
                    "position": "GK" if player.goalkeeper else "CM",
                    "is_starter": bool(is_starter[index]),
                }
                for index, player in enumerate(recording.sheet.players)
                if recording.sheet.get_side(index) == side
            ],
        }
        for side in SIDES
    }
    periods = [
        {
            "period": PERIOD_NAMES[period.period],
            "play_direction": "left_right" if period.home_attacks == "right" else "right_left",
        }
        for period in recording.periods
    ]
    return {
        "match": {"id": match_id, "kickoff_time": KICK_OFF.isoformat(), "periods": periods},
        "teams": teams,
        "meta": {"tracking": {"fps": round(recording.tracking.rate_hz)}},
    }


def build_frame_lines(recording):
    """Yield each frame's period, time and line."""
    sheet = recording.sheet
    ids = [player.id for player in sheet.players]
    for frame_id, frame in enumerate(iterate_frames(recording.tracking)):
        teams = {side: {"players": []} for side in SIDES}
        for index, x, y in zip(frame.players, frame.x, frame.y, strict=True):
            if not math.isnan(x):
                player = {"id": ids[index], "x": round(x, 2), "y": round(y, 2)}
                teams[sheet.get_side(index)]["players"].append(player)
        ball = {
            axis: None if math.isnan(value) else round(value, 2)
            for axis, value in zip("xyz", frame.ball, strict=True)
        }
        line = {
            "frame_id": frame_id,
            "timestamp": format_time(frame.period, frame.time_s),
            "period": PERIOD_NAMES[frame.period],
            "teams": teams,
            "ball": ball | {"status": frame.in_play, "poss_team_id": frame.possession},
        }
        yield frame.period, frame.time_s, line


def build_event_lines(recording):
    for event in recording.events:
        action = {
            "id": event.event_id,
            "time": format_time(event.period, event.time_s),
            "period": PERIOD_NAMES[event.period],
            "type": "pass" if event.is_pass else "referee",
            "sub_type": event.type,
            "is_successful": event.outcome == "complete",
            "player_id": event.player_id,
            "team_id": event.team,
            "receiver_id": event.receiver_id,
        }
        yield event.period, event.time_s, {"meta": {"is_synced": False}, "event": action}


def encode_line(line):
    return json.dumps(line).encode() + b"\n"


def encode_feed(recording):
    """Return the lines of frames and events in match order."""
    timed_lines = heapq.merge(
        build_frame_lines(recording), build_event_lines(recording), key=lambda timed: timed[:2]
    )
    return [encode_line(line) for *_, line in timed_lines]
