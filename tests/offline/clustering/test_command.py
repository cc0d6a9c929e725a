import polars as pl
import pytest

from tests.offline.mining_commands import parse_page, run_command
from touchline import InputError
from touchline.offline.clustering.trajectories import TrajectoryFilter, extract_trajectories
from touchline.offline.formations.halves import analyse_halves
from touchline.offline.possessions import extract_possessions


def test_filtered_runs_before_shots_end_near_goal(koeln):
    possessions = extract_possessions(koeln)
    shot_count = sum(
        event.is_shot and event.period == 1 and event.time_s < 1200 for event in koeln.events
    )
    shot_ending_count = sum(possession.ending in ("shot", "goal") for possession in possessions)
    assert 0.5 * shot_count < shot_ending_count <= shot_count

    trajectory_filter = TrajectoryFilter(team="bayern", roles=("w", "CF"), endings=("shot",))
    trajectories = list(
        extract_trajectories(koeln, analyse_halves(koeln), possessions, trajectory_filter)
    )
    assert {(trajectory.group, trajectory.role) for trajectory in trajectories} == {
        ("FC Bayern München", role) for role in ("LW", "RW", "CF")
    }
    assert min(trajectory.curve[-1, 0] for trajectory in trajectories) > 15


def test_cluster_writes_table_page_and_clips_for_match(tmp_path, data):
    options = ("--team", "away", "--outliers", 7, "--clips", "clips.xml")
    run_command(tmp_path, "cluster", data / "koeln-bayern", *options)
    table = pl.read_csv(tmp_path / "clusters" / "clusters.csv")
    assert (table["cluster"] == -1).sum() == 7
    assert table["is_exemplar"].sum() == table["cluster"].max() + 1 > 2
    assert (tmp_path / "clips.xml").read_text().count("<instance>") == len(table)
    (details,) = parse_page(tmp_path / "clusters" / "clusters.html").xpath("//details")
    assert table.filter(cluster=-1)["player"][0] in details.text_content()


def test_cluster_solves_curve_table_with_diagnostics(tmp_path, data):
    options = ("--opening-cost", 5, "--outliers", 60, "--diagnostics")
    assert "5 clusters" in run_command(tmp_path, "cluster", data / "hurricanes.csv", *options)
    page_text = (tmp_path / "clusters" / "clusters.html").read_text()
    assert "98.1687: proven optimal" in page_text
    assert page_text.count("<img") == 4


def test_cluster_method_centers_gives_requested_cluster_count(tmp_path, data):
    options = ("--method", "centers", "--clusters", 3)
    assert "3 clusters" in run_command(tmp_path, "cluster", data / "hurricanes.csv", *options)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [(("--clips", "clips.csv"), "cannot be combined"), (("--ending", "corner"), "'corner'")],
)
def test_cluster_rejects_invalid_options_without_writing(tmp_path, options, expected_message):
    table_path = tmp_path / "curves.csv"
    table_path.write_text("id,x,y\na,0,0\na,1,1\n")
    with pytest.raises(InputError, match=expected_message):
        run_command(tmp_path, "cluster", table_path, *options)
    assert list(tmp_path.iterdir()) == [table_path]
