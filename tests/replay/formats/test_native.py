import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from msgspec import structs

from tests.support.matches import assert_same_recording
from touchline.operators.errors import InputError
from touchline.replay.formats.native import read_recording, write_recording


@pytest.fixture
def clip(short_match):
    tracking = short_match.tracking[np.arange(590, 620)]
    tracking.xy[5:8, 3] = np.nan
    return replace(short_match, tracking=tracking)


@pytest.fixture
def csv_directory(clip, tmp_path):
    write_recording(clip, tmp_path, "csv")
    return tmp_path


def transform_file(path, transform):
    path.write_bytes(transform(path.read_text()).encode())


def format_times_as_clocks(text):
    table = pl.read_csv(text.encode())
    clock = [f"{time_s // 60:.0f}:{time_s % 60:05.2f}" for time_s in table["time_s"]]
    return table.with_columns(time_s=pl.Series(clock)).write_csv()


def reverse_rows(text):
    header, *rows = text.splitlines(keepends=True)
    return "".join([header, *rows[::-1]])


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_recording_round_trips(clip, tmp_path, file_format):
    write_recording(clip, tmp_path, file_format)
    assert_same_recording(read_recording(tmp_path), clip)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
        lambda text: text.replace("home", "Home").replace("true", "TRUE").replace("ball", "Ball"),
        lambda text: 'Match export, 5" of rain\n\n' + text,
        lambda text: text.replace("\n", "\n\n,,,\n"),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",-", ",−"),
        format_times_as_clocks,
        reverse_rows,
    ],
)
def test_csv_dialect_gives_the_same_recording(clip, csv_directory, transform):
    for name in ("tracking.csv", "events.csv"):
        transform_file(csv_directory / name, transform)
    assert_same_recording(read_recording(csv_directory), clip)


@pytest.mark.parametrize(
    ("name", "transform", "cause"),
    [
        ("tracking.csv", lambda text: text.replace("time_s", "t"), "no column time_s"),
        (
            "tracking.csv",
            lambda text: text.replace("1,59.1,", "1,soon,", 1),
            "row 25: time_s is 'soon'",
        ),
        (
            "tracking.csv",
            lambda text: re.sub(r"(?m)^(1,[\d.]+,)", r"\1x", text),
            "neither team",
        ),
        ("tracking.csv", lambda text: text + "1,59.0,ball,1,1,,,,\n", "two positions"),
        ("tracking.csv", lambda text: text + "1,62.0,ball,1", "half-written"),
        (
            "tracking.csv",
            lambda text: text + "13,0,ball,1,1,,,,\n",
            "period must be 1 to 9; got 13",
        ),
        ("tracking.csv", lambda text: text + "1,20000,ball,1,1,,,,\n", "to 10000; got 20000"),
        ("tracking.csv", lambda text: "", "tracking.csv"),
        ("events.csv", lambda text: text.replace("home", "hosts"), "hosts"),
        ("events.csv", lambda text: text.replace("\n2,", "\n1,"), "have the id 1"),
        ("match.json", lambda text: text[:100], "match.json"),
    ],
)
def test_invalid_file_error_names_the_cause(csv_directory, name, transform, cause):
    transform_file(csv_directory / name, transform)
    with pytest.raises(InputError, match=cause):
        read_recording(csv_directory)


def test_formula_text_is_escaped_and_round_trips(clip, tmp_path):
    event = structs.replace(clip.events[0], event_id="=1+1", receiver_id="'@x")
    clip = replace(clip, events=(event,))
    write_recording(clip, tmp_path, "csv")
    assert "\n'=1+1," in (tmp_path / "events.csv").read_text()
    assert_same_recording(read_recording(tmp_path), clip)


def test_either_table_may_be_absent(csv_directory):
    (csv_directory / "events.csv").rename(csv_directory / "events.backup")
    assert read_recording(csv_directory).events is None
    (csv_directory / "events.backup").rename(csv_directory / "events.csv")
    (csv_directory / "tracking.csv").unlink()
    assert len(read_recording(csv_directory).tracking) == 0
