"""The formations of whole halves, and team styles over many matches."""

import numpy as np
import ot
import polars as pl
import pytest
from distributed import LocalCluster
from scipy.spatial.distance import cdist

from tests.support.matches import get_role_positions
from tests.support.role_accuracy import measure_role_accuracy
from touchline.cli import app
from touchline.offline.batch import BatchRunner
from touchline.offline.formations.halves import (
    POSITION_WINDOW_S,
    HalfKey,
    align_half,
    analyse_halves,
)
from touchline.offline.formations.heat_maps import (
    CELL_CENTRES,
    build_role_maps,
    compute_formation_distance_m,
)
from touchline.offline.team_styles.descriptors import describe_teams
from touchline.offline.team_styles.formation_clusters import cluster_formations
from touchline.replay.simulator.match import simulate_match


@pytest.fixture(scope="module")
def league_directory(tmp_path_factory):
    """Fourteen simulated matches, of which 03 is corrupt."""
    directory = tmp_path_factory.mktemp("league")
    for seed in range(14):
        simulate_match(seed, 4).write(directory / f"{seed:02}", "parquet")
    (directory / "03" / "tracking.parquet").write_text("not a table")
    return directory


def generate_role_maps(formation_name, seed):
    noise = np.random.default_rng(seed).normal(0, 4, (500, 10, 2))
    return build_role_maps(get_role_positions(formation_name) + noise)


def test_formation_distance_equals_full_transport_cost_in_any_role_order():
    first = generate_role_maps("4-4-2", 0)
    second = generate_role_maps("4-4-2", 1)
    distances_m = cdist(CELL_CENTRES, CELL_CENTRES)
    expected = sum(
        ot.emd2(first_map, second_map, distances_m)
        for first_map, second_map in zip(first.maps, second.maps, strict=True)
    )
    reordered = second.reorder_roles(second.means[::-1])
    assert compute_formation_distance_m(first, reordered) == pytest.approx(expected)


def test_similar_formations_share_a_cluster():
    names = ["4-4-2", "3-5-2", "4-4-2", "4-3-3", "3-5-2", "4-4-2"]
    formations = [generate_role_maps(name, seed) for seed, name in enumerate(names)]
    assert cluster_formations(formations, 3, 1).tolist() == [0, 1, 0, 2, 1, 0]


def test_simulated_half_has_true_formation_name_and_roles(whole_match):
    home_half, away_half, *_ = analyse_halves(whole_match.recording)
    for half in (home_half, away_half):
        assert half.name == whole_match.truth["roles"].filter(team=half.side)["formation"][0]
        assert measure_role_accuracy(whole_match, half, half.holders) >= 0.98
        assert measure_role_accuracy(whole_match, half, half.usual_holders) >= 0.98


@pytest.mark.parametrize(("duration_s", "is_role_swap"), [(3, False), (20, True)])
def test_position_exchange_swaps_roles_only_if_it_lasts(duration_s, is_role_swap):
    xy = get_role_positions("4-4-2") + np.random.default_rng(0).normal(0, 2, (3000, 10, 2))
    exchanged_frames = slice(1000, 1000 + 10 * duration_s)
    xy[exchanged_frames, [8, 9]] = xy[exchanged_frames, [9, 8]]
    players = np.tile(np.arange(10), (len(xy), 1))
    time_s = np.arange(len(xy)) / 10
    half = align_half(HalfKey("m", "t", "home", 1), time_s, xy, players, POSITION_WINDOW_S)
    assert (half.holders != half.holders[0]).any() == is_role_swap


def test_styles_identifies_teams_and_reports_corrupt_match(league_directory, tmp_path, capsys):
    output_directory = tmp_path / "out"
    arguments = ["styles", str(league_directory), "--out", str(output_directory), "--jobs", "1"]
    app(arguments, standalone_mode=False)
    assert "03 is left out" in capsys.readouterr().err
    accuracies = dict(pl.read_csv(output_directory / "identity.csv").rows())
    assert accuracies["formation"] > 0.6  # A random guess scores about 0.2.
    assert pl.read_csv(output_directory / "formation_clusters.csv")["match_id"].n_unique() == 13
    assert "simulated matches" in (output_directory / "styles.html").read_text()


def test_dask_results_equal_local_results(league_directory):
    def map_home_role_maps(runner):
        paths = [league_directory / name for name in ("02", "03", "04")]
        results = runner.map_recordings(describe_teams, paths)
        return [home.formations[0].roles.maps for home, _ in results]

    warnings = []
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        runner = BatchRunner(
            scheduler_address=cluster.scheduler_address, on_warning=warnings.append
        )
        actual = map_home_role_maps(runner)
    assert len(warnings) == 1
    assert np.array_equal(actual, map_home_role_maps(BatchRunner(job_count=1)))


def test_snapshots_give_a_formation_for_every_real_half(data):
    team_matches = describe_teams(data / "a-league")
    assert sum(len(match.formations) for match in team_matches) == 28
    assert all(match.action_counts is None for match in team_matches)
