"""A real match of broadcast tracking, in which about 13 players are in view.

The `broadcast` fixture is slow to load, so its tests share this file.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from touchline import analyse
from touchline.operators.inputs import Event
from touchline.replay.cleaning.team_size import normalize_team_sizes


def test_unseen_players_have_no_area_or_pressure(broadcast):
    on_pitch = broadcast.tracking.on_pitch
    substitution_index = (on_pitch != on_pitch[0]).any(axis=1).argmax()
    tracking = broadcast.tracking[
        np.r_[:2000, substitution_index - 1000 : substitution_index + 1000]
    ]
    space = analyse(replace(broadcast, tracking=tracking))["space"]
    assert set(on_pitch.sum(axis=1)) == {22}
    assert len(space) == 22 * len(tracking)
    unseen = space.filter(~tracking.seen[tracking.on_pitch])
    assert len(unseen) > len(space) / 4
    assert unseen.select(pl.col("area_m2", "pressure").count()).row(0) == (0, 0)
    assert 0 < space["area_m2"].max() < 105 * 68 / 4


def test_unnamed_cards_remove_no_player(broadcast):
    tracking = replace(broadcast.tracking, on_pitch=np.zeros_like(broadcast.tracking.on_pitch))
    cards = tuple(Event(f"card-{time_s}", 1, time_s, "red_card") for time_s in range(0, 2700, 200))
    recording = normalize_team_sizes(replace(broadcast, tracking=tracking, events=cards))
    assert set(recording.tracking.on_pitch.sum(axis=1)) == {22}
