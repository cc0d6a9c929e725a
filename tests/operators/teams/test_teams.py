import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from tests.support.matches import build_frame, create_engine, list_messages, process_messages


@given(st.integers(0, 10**6), st.sampled_from([1, 2]))
def test_shape_is_of_the_outfield_players_attacking_right(seed, period):
    outfield = np.random.default_rng(seed).integers(-25, 25, (10, 2)).astype(float)
    positions = np.vstack(([-50, 0], outfield)) * (1 if period == 1 else -1)
    shape = create_engine().process(build_frame(0, positions, period=period))[0].shapes[0]
    centroid = outfield.mean(axis=0)
    stretch_m = np.linalg.norm(outfield - centroid, axis=1).mean()
    back_line_m = np.sort(outfield[:, 0])[:4].mean() + 52.5
    hull_m2 = ConvexHull(outfield).volume
    expected = [*centroid, *np.ptp(outfield, axis=0), hull_m2, stretch_m, back_line_m]
    assert shape[:7] == pytest.approx(expected)


def test_window_statistics_are_means_over_live_play(koeln):
    frames, _ = process_messages(list_messages(koeln)[:4500])
    last = next(frame for frame in reversed(frames) if frame.windows)
    window_frames = [
        frame
        for frame in frames
        if frame.in_play and 0 <= round(last.time_s - frame.time_s, 3) < 300
    ]
    home = last.windows[0]
    areas_m2 = np.array([frame.team_areas_m2[:, 0] for frame in window_frames])
    possessions = [frame.possession == "home" for frame in window_frames if frame.possession]
    assert home.space_share == pytest.approx(
        np.nanmean(areas_m2[:, 0] / areas_m2.sum(axis=1)), abs=1e-3
    )
    assert home.possession_share == pytest.approx(np.mean(possessions), abs=1e-3)

    mean_pressures = np.nanmean([frame.pressure for frame in window_frames], axis=0)
    pressure_by_player = {
        player: pressure
        for player, pressure in zip(last.players, mean_pressures, strict=True)
        if koeln.sheet.get_side(player) == "home"
    }
    expected = sorted(pressure_by_player.values(), reverse=True)[:3]
    players, pressures = zip(*home.most_pressed, strict=True)
    assert [pressure_by_player[player] for player in players] == pytest.approx(expected, abs=1e-3)
    assert pressures == pytest.approx(expected, abs=6e-3)
