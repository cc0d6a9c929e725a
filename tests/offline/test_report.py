"""The match report, its passing networks and its clip list."""

import base64
import io
import re
from dataclasses import replace
from itertools import pairwise

import matplotlib
import networkx as nx
import polars as pl
import pytest
from kloppy import sportscode
from matplotlib.figure import Figure
from msgspec import structs

from touchline import analyse, load
from touchline.cli import app
from touchline.offline.clips import Clip, write_clips
from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.theme import apply_theme
from touchline.offline.report.match import build_match_report
from touchline.offline.report.networks import (
    build_network,
    compute_centralisation,
    compute_centralities,
    count_combinations,
)
from touchline.offline.report.passing import orient_passes
from touchline.replay.formats.native import write_recording


def build_pass_chain(player_ids):
    rows = [
        (1, 2.0 * index, 2.0 * index + 1, passer, receiver, "complete")
        for index, (passer, receiver) in enumerate(pairwise(player_ids))
    ]
    columns = ["period", "kick_s", "reception_s", "player_id", "receiver_id", "outcome"]
    return pl.DataFrame(rows, columns, orient="row")


def test_centralisation_is_one_for_a_star_and_zero_for_a_ring():
    star = build_network(build_pass_chain("abacada"))
    centralities = compute_centralities(star)
    hub = centralities["player_id", "passes_made", "betweenness", "clustering"].row(0)
    assert hub == ("a", 3, 1, 0)
    assert compute_centralisation(star) == 1
    assert compute_centralisation(build_network(build_pass_chain("abcda"))) == 0
    assert compute_centralisation(nx.DiGraph()) == 0


def test_combination_does_not_span_an_incomplete_pass():
    passes = build_pass_chain("abcabc")
    assert count_combinations(passes, 2).most_common(1) == [(("a", "b", "c"), 2)]
    passes[1, "outcome"] = "incomplete"
    assert count_combinations(passes, 2) == {("c", "a", "b"): 1, ("a", "b", "c"): 1}


def test_pass_in_period_of_unknown_direction_has_null_position(short_match):
    positions = dict.fromkeys(("start_x", "start_y", "end_x", "end_y"), 5.0)
    passes = pl.DataFrame({"period": [1, 2, 3], "team": "away", "player_id": "p", **positions})
    assert orient_passes(passes, short_match)["end_x"].to_list() == [-5, 5, None]


def test_clips_are_shifted_by_the_video_offset_of_their_period(tmp_path):
    clips = [
        Clip("m", "good pass", 2, 10, 12, "=1+1", "A & <B>"),
        Clip("m", "bad pass", 1, 1, 2, "x"),
    ]
    for file_name in ("clips.xml", "clips.csv"):
        write_clips(clips, tmp_path / file_name, [1, 3000])
    _, good_pass = sportscode.load(tmp_path / "clips.xml").codes
    assert good_pass.timestamp.total_seconds() == 3007
    assert good_pass.labels["Player"] == "A & <B>"
    table = pl.read_csv(tmp_path / "clips.csv")
    assert table["video_end_s", "team"].rows() == [(6, "x"), (3015, "'=1+1")]


def test_theme_applies_only_within_its_context():
    with apply_theme():
        assert Figure().get_constrained_layout()
    assert matplotlib.rcParams["text.parse_math"]
    assert not Figure().get_constrained_layout()


def test_page_escapes_text_and_formats_cells(tmp_path):
    text = '"><script>'
    table = pl.DataFrame({text: [text], "flag": True, "small": 0.5, "large": 12.34, "empty": None})
    page = Page(text)
    page.add_heading(text)
    page.add_text(text)
    page.add_table(table, text, text)
    page.add_figure(Figure(), text, table)
    page.add_figure("<svg></svg>", text, table)
    page.write(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert "<script>" not in html
    assert "<svg></svg>" in html
    assert '&lt;script&gt;<td>yes<td class="number">0.500<td class="number">12.3<td>\n' in html


def test_report_is_self_contained_with_a_table_for_every_figure(
    page, short_match, tmp_path, monkeypatch
):
    team_name = r"<script>$\oops$"
    home = structs.replace(short_match.sheet.home, name=team_name)
    sheet = structs.replace(short_match.sheet, home=home)
    write_recording(replace(short_match, sheet=sheet), tmp_path / "match")
    monkeypatch.chdir(tmp_path)
    app(["report", "match", "--clips", "clips.csv"], standalone_mode=False)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert [url for url in urls if not url.startswith("data:")] == [page.url]
    assert page.inner_text("h1").startswith(team_name)
    assert page.inner_text("h1").endswith("(simulated)")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 300)")
    links = page.locator("figcaption a").evaluate_all("(links) => links.map((link) => link.href)")
    assert len(links) == page.locator("figure").count() >= 9
    for link in links:
        content = base64.b64decode(link.split(",")[1])
        assert len(pl.read_csv(io.BytesIO(content), infer_schema=False)) > 0
    assert len(pl.read_csv(tmp_path / "clips.csv")) > 20


@pytest.mark.parametrize("sample", ["dfl-events", "dfl-xml"])
def test_report_omits_sections_without_data(data, tmp_path, sample):
    recording = load(data / "vendor" / sample)
    report, _ = build_match_report(recording, analyse(recording))
    report.write(tmp_path / "report.html")
    headings = re.findall("<h2>(.*?)</h2>", (tmp_path / "report.html").read_text())
    assert ("Formations" in headings) == bool(len(recording.tracking))
    assert "Players" in headings
