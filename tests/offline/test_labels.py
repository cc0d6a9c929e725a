"""Reading, merging and saving ratings, and the labelling page."""

import polars as pl
import pytest
from playwright.sync_api import expect

from touchline.offline.training.labels import read_labels, read_ratings, save_rating
from touchline.operators.errors import InputError
from touchline.operators.passes.model import load_default_model
from touchline.operators.passes.rating.rule import SCALES
from touchline.replay.analyse import extract_passes
from touchline.replay.formats.native import write_recording


def parse_labels(directory, text, match_ids=("m",), scale=None):
    (directory / "coach.csv").write_text(text)
    return read_labels([directory / "coach.csv"], list(match_ids), scale)


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [
        ("good ok", "ok"),
        ("good bad", "ok"),
        ("bad bad", "bad"),
        ("very_good good", "good"),
        ("very_bad marginally_good", "marginally_good"),
        ("very_bad very_good very_good", "marginally_good"),
        ("very_bad very_bad very_good", "marginally_bad"),
    ],
)
def test_ratings_are_merged_toward_the_middle_grade(tmp_path, ratings, expected):
    rows = "".join(f"1,r{index},{rating}\n" for index, rating in enumerate(ratings.split()))
    labels = parse_labels(tmp_path, f"event_id,rater,rating\n{rows}")
    assert SCALES[labels.scale][labels.merge_raters()["grade"].item()] == expected


def test_spreadsheet_export_is_read_and_last_rating_wins(tmp_path):
    labels = parse_labels(tmp_path, "My ratings\nEvent ID;Rating\n7;Very Good\n\n8;\n7;very bad\n")
    assert labels.by_rater.rows() == [("m", "7", "coach", 0)]


@pytest.mark.parametrize(
    ("rating", "options", "message"),
    [
        ("superb", {}, "'superb' is not a rating"),
        ("ok", {"scale": 6}, "not on the six-point scale"),
        ("ok", {"match_ids": "ab"}, "needs a match_id"),
    ],
)
def test_invalid_ratings_are_rejected_with_the_cause(tmp_path, rating, options, message):
    with pytest.raises(InputError, match=message):
        parse_labels(tmp_path, f"event_id,rating\n1,{rating}\n", **options)


def test_saved_rater_name_is_escaped_against_formulas(tmp_path):
    save_rating(tmp_path / "labels.csv", "m", "1", "=1+1", "ok")
    assert "'=1+1" in (tmp_path / "labels.csv").read_text()
    assert read_ratings(tmp_path / "labels.csv")["rater"].item() == "=1+1"


def test_page_saves_ratings_least_certain_first_and_resumes(processes, page, short_match):
    write_recording(short_match, processes.directory / "match")
    server = processes.start("label", "match", "--port", 0, "--rater", "coach")
    passes = [pass_ for pass_ in extract_passes(short_match, load_default_model()) if pass_.rating]
    event_ids = [pass_.event_id for pass_ in sorted(passes, key=lambda pass_: pass_.certainty)]
    page.goto(server.url)
    for rated_count, key in enumerate("31"):
        expect(page.locator("#progress")).to_have_text(f"{rated_count} of {len(passes)} rated")
        page.keyboard.press(key)
    expect(page.locator("#progress")).to_contain_text("2 of")
    page.reload()
    expect(page.locator("#progress")).to_contain_text("2 of")
    saved = pl.read_csv(processes.directory / "labels.csv", infer_schema=False)
    assert saved["event_id", "rating"].rows() == [(event_ids[0], "good"), (event_ids[1], "bad")]

    server.kill()
    page.keyboard.press("2")
    expect(page.locator("#note")).to_contain_text("The request failed")
