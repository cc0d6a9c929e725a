from itertools import groupby

import numpy as np
import pytest

from tests.support.matches import build_frame, create_engine, get_role_positions

RATE_HZ = 5


def build_outfield(duration_s, formation="4-3-3", noise_m=0.3):
    """Return positions [frame, player, axis] that spread slowly and never leave a role unclear."""
    spread = np.linspace(1, 1.3, duration_s * RATE_HZ)[:, None, None]
    noise = np.random.default_rng(0).normal(0, noise_m, (len(spread), 10, 2))
    return get_role_positions(formation) * spread + noise


def compute_home_windows(outfield, list_players=lambda index: range(11), period=1, **flags):
    """`list_players` and each of `flags` is a function of the frame's index."""
    engine = create_engine()
    windows = []
    for index, xy in enumerate(outfield):
        players = list(list_players(index))
        positions = np.vstack(([-50, 0], xy))[: len(players)] * (1 if period == 1 else -1)
        values = {name: get_flag(index) for name, get_flag in flags.items()}
        frame = build_frame(index / RATE_HZ, positions, players, (None, None), period, **values)
        windows += engine.process(frame)[0].windows[:1]
    return windows


@pytest.mark.parametrize("period", [1, 2])
def test_each_phase_has_mean_and_covariance_of_last_five_minutes_of_live_play(period):
    outfield = build_outfield(401)[: 400 * RATE_HZ + 1]
    window = compute_home_windows(
        outfield,
        period=period,
        in_play=lambda index: index % 100 < 70,
        possession=lambda index: "home" if index % 300 < 100 else "away",
    )[-1]
    live_indexes = [index for index in range(100 * RATE_HZ + 1, len(outfield)) if index % 100 < 70]
    indexes_by_phase = {
        "all": live_indexes,
        "in_possession": [index for index in live_indexes if index % 300 < 100],
        "out_of_possession": [index for index in live_indexes if index % 300 >= 100],
    }
    assert [formation.phase for formation in window.formations] == list(indexes_by_phase)
    expected_share = len(indexes_by_phase["in_possession"]) / len(live_indexes)
    assert window.possession_share == pytest.approx(expected_share, abs=1e-3)
    for formation, indexes in zip(window.formations, indexes_by_phase.values(), strict=True):
        centred = (outfield - outfield.mean(axis=1, keepdims=True))[indexes]
        assert formation.covered_s == pytest.approx(len(indexes) / RATE_HZ)
        assert formation.name == "4-3-3"
        for role, player in zip(formation.roles, window.holders, strict=True):
            track = centred[:, player - 1]
            covariance = np.cov(track.T, bias=True)[np.triu_indices(2)]
            assert role == pytest.approx([*track.mean(axis=0), *covariance], abs=5e-3)


def test_window_without_flags_or_ball_has_only_all_play():
    window = compute_home_windows(build_outfield(60))[-1]
    assert [formation.phase for formation in window.formations] == ["all"]
    assert window.possession_share is None
    assert " ".join(window.role_names) == "LCB RCB LB RB DM LCM RCM CF LW RW"


def test_exchange_of_positions_changes_holders_at_once_and_usual_holders_within_a_minute():
    outfield = build_outfield(150)
    steady_roles = compute_home_windows(outfield)[-1].formations[0].roles
    outfield[400:, [8, 9]] = outfield[400:, [9, 8]]
    outfield[394:401] = np.nan  # Without this gap, the exchange would look like a tracking fault.
    windows = compute_home_windows(outfield)
    assert windows[-1].formations[0].roles == pytest.approx(steady_roles, abs=0.2)
    assert (windows[90].holders[-1], windows[90].usual_holders[-1]) == (9, 10)
    assert windows[-1].usual_holders[-1] == 9


def test_substitute_takes_over_the_role():
    window = compute_home_windows(
        build_outfield(60), lambda index: [*range(10), 10 if index < 100 else 11]
    )[-1]
    assert (window.role_names[-1], window.holders[-1], window.usual_holders[-1]) == ("RW", 11, 11)
    assert window.formations[0].covered_s > 58


@pytest.mark.parametrize("outfield_count", [9, 8])
def test_red_cards_start_a_window_of_fewer_roles(outfield_count):
    windows = compute_home_windows(
        build_outfield(240, "4-4-2"), lambda index: range(11 if index < 200 else outfield_count + 1)
    )
    formation = windows[-1].formations[0]
    assert len(formation.roles) == outfield_count
    assert sum(map(int, formation.name.split("-"))) == outfield_count


def test_noisy_formation_keeps_its_name_until_the_formation_changes():
    outfield = np.concatenate([build_outfield(300, "4-4-2", 1), build_outfield(180, "3-5-2", 1)])
    windows = compute_home_windows(outfield)
    names = [window.formations[0].name for window in windows if window.formations]
    assert [name for name, _ in groupby(names)] == [None, "4-4-2", "3-5-2"]


def test_unseen_players_lower_the_confidence_and_leave_no_shape(short_match):
    """The camera follows the ball, so the three players farthest from it are out of view."""
    tracking = short_match.tracking[short_match.tracking.period == 1]
    outfield = tracking.xy[::2, 1:11].astype(float)
    distances_m = np.linalg.norm(outfield - tracking.ball[::2, None, :2], axis=2)
    partly_seen = outfield.copy()
    partly_seen[10:][distances_m[10:].argsort().argsort() >= 7] = np.nan
    confidences = [
        compute_home_windows(np.concatenate([xy, xy[:9:-1]]))[-1].formations[0].confidence
        for xy in (outfield, partly_seen)
    ]
    assert 0 < confidences[1] <= 0.7 < confidences[0]
    frame = build_frame(0, np.vstack(([-50, 0], partly_seen[20])))
    assert np.isnan(create_engine().process(frame)[0].shapes[0]).all()
