"""Builds small matches, and runs messages through the engine."""

from dataclasses import fields, replace

import numpy as np
from polars.testing import assert_frame_equal

from touchline.operators.engine import Engine
from touchline.operators.event_operator import Withdrawn
from touchline.operators.formation.templates import TEMPLATES_BY_NAME, compute_role_positions
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.inputs import Frame, ModelPin, Period, Start
from touchline.operators.match import Pitch, Player, Team, TeamSheet
from touchline.operators.passes.model import load_default_model
from touchline.operators.results import FrameResult, Pass
from touchline.operators.settings import Settings
from touchline.replay.messages import schedule_messages


def build_sheet(squad=12, pitch=(105.0, 68.0)):
    home, away = (
        Team(
            side,
            tuple(
                Player(f"{side}{number}", number=number, goalkeeper=number == 0)
                for number in range(squad)
            ),
        )
        for side in "ha"
    )
    return TeamSheet(home=home, away=away, pitch=Pitch(*pitch))


def get_role_positions(name):
    return np.array(list(compute_role_positions(TEMPLATES_BY_NAME[name]).values()), float)


def build_frame(time_s, xy, players=None, ball=(0, 0), period=1, **flags):
    x, y = np.asarray(xy, float).reshape(-1, 2).T.tolist()
    players = range(len(x)) if players is None else players
    return Frame(period, time_s, list(players), x, y, (*ball, None), **flags)


def build_frame_buffer(frames):
    frame_buffer = FrameBuffer(build_sheet())
    for frame in frames:
        frame_buffer.append(frame, 1)
    return frame_buffer


def create_engine(sheet=None, passes="detected"):
    engine = Engine(Start(sheet or build_sheet(), passes), Settings())
    for message in (Period(1, "right"), Period(2, "left"), ModelPin(load_default_model())):
        engine.process(message)
    return engine


def list_messages(recording):
    return [scheduled.message for scheduled in schedule_messages(recording)]


def process_messages(messages, engine=None, known=()):
    """Return the frames' results, and the final passes by key."""
    engine = engine or Engine(
        next(message for message in messages if isinstance(message, Start)), Settings()
    )
    frames = []
    passes = {result.key: result for result in known}
    for message in (ModelPin(load_default_model()), *messages):
        for result in engine.process(message):
            match result:
                case FrameResult():
                    frames.append(result)
                case Pass():
                    passes[result.key] = result
                case Withdrawn():
                    del passes[result.key]
    return frames, passes


def assert_same_tables(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_frame_equal(actual[name], expected[name], check_exact=True)


def assert_same_recording(actual, expected):
    assert replace(actual, tracking=None) == replace(expected, tracking=None)
    for field in fields(expected.tracking):
        np.testing.assert_array_equal(
            *(getattr(recording.tracking, field.name) for recording in (actual, expected))
        )


def generate_players(seed, count=22, pitch=(105, 68), top_speed=9):
    rng = np.random.default_rng(seed)
    heading = rng.uniform(0, 2 * np.pi, count)
    speed = rng.uniform(0, top_speed, count)
    velocity = speed[:, None] * np.column_stack((np.cos(heading), np.sin(heading)))
    return rng.uniform(-0.52, 0.52, (count, 2)) * pitch, velocity
