"""Tests of the files that commands write, and of exports and libraries as their inputs."""

import os
import resource
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import touchline
from tests.support.processes import wait_until
from tests.support.vendor_samples import link_samples
from touchline.cli import app
from touchline.operators.errors import InputError
from touchline.operators.inputs import ModelPin
from touchline.operators.passes.model import load_default_model
from touchline.operators.settings import Settings
from touchline.replay.analyse import analyse_recording
from touchline.replay.cleaning.resample import resample_tracking
from touchline.replay.formats.native import write_recording
from touchline.replay.io.models import load_model


@pytest.fixture(autouse=True)
def library(short_match, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recording(short_match, Path("library/a"))


def run_command(command):
    app(command.split(), standalone_mode=False)


def read_directory(directory):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(directory).iterdir()}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("analyse library/a --out out --format csv", "players.csv"),
        ("convert library/a --out out", "pins.json"),
        ("simulate --out out", "events.csv"),
        ("inspect library/a --draw out/frame.png", "frame.png"),
        ("report library/a --out out", "report.html"),
        ("report library/a --clips out/clips.csv", "clips.csv"),
        ("styles library --out out", "styles.html"),
        ("flow library --out out", "flow-1.dot"),
        ("flow library --clips out/clips.csv", "clips.csv"),
        ("cluster library --out out", "clusters.csv"),
        ("cluster library --clips out/clips.xml", "clips.xml"),
        ("train library --out out", "model.json"),
        ("sample-reach library/a --out out/reach.json", "reach.json"),
    ],
)
def test_command_refuses_to_replace_a_user_file(command, name):
    Path("out").mkdir()
    Path("out", name).write_text("user")
    with pytest.raises(InputError, match=f"out/{name} exists"):
        run_command(command)
    assert read_directory("out") == {name: b"user"}
    assert read_directory(".").keys() == {"library", "out"}


def test_analyse_into_the_recording_removes_only_its_earlier_format():
    run_command("simulate --out match --minutes 0.2")
    Path("match/teams.csv").write_text("user")
    run_command("analyse match --out match")
    assert Path("match/teams.csv").read_text() == "user"
    Path("match/teams.csv").unlink()
    run_command("analyse match --out match --format csv")
    assert {path.stem for path in Path("match").glob("*.parquet")} == {"tracking", "events"}
    with pytest.raises(InputError, match="`touchline analyse` for 'simulated-0'"):
        run_command("analyse library/a --out match")


def test_library_of_one_recording_is_accepted_and_can_grow(short_match):
    for command in ("styles", "flow", "cluster", "train"):
        run_command(f"{command} library --out {command} --jobs 1")
    assert load_model("train").card["matches"] == 1
    write_recording(replace(short_match, match_id="second"), Path("library/b"))
    run_command("train library --out train --jobs 1")
    assert load_model("train").card["matches"] == 2


def test_flow_rerun_with_fewer_diagrams_removes_the_rest(short_match):
    run_command("flow library/a --clips flow/clips.csv")
    diagram_count = len(list(Path("flow").glob("*.dot")))
    write_recording(replace(short_match, events=()), Path("library/a"))
    run_command("flow library/a --clips flow/clips.csv")
    expected_count = Path("flow/flow.html").read_text().count("<h2>")
    assert len(list(Path("flow").glob("*.dot"))) == expected_count < diagram_count


def test_export_is_analysed_at_its_recorded_rate_and_settings(short_match):
    settings = Settings(2.0, "voronoi")
    tracking = resample_tracking(short_match.tracking[:101], 25)
    export = replace(short_match, tracking=tracking, pins=(ModelPin(load_default_model()),))
    write_recording(replace(export, settings=settings), Path("export"))
    loaded = touchline.load("export")
    assert (len(loaded.tracking), loaded.settings) == (251, settings)
    expected = analyse_recording(export, settings, load_default_model()).build_tables()["space"]
    assert_frame_equal(touchline.analyse(loaded)["space"], expected)
    run_command("analyse export --out out")
    assert_frame_equal(pl.read_parquet("out/space.parquet"), expected)

    run_command("analyse export --out out --rate 10 --cell 1")
    export = replace(export, tracking=resample_tracking(tracking, 10))
    results = analyse_recording(export, Settings(1.0, "voronoi"), load_default_model())
    assert_frame_equal(pl.read_parquet("out/space.parquet"), results.build_tables()["space"])


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_write_error_gives_one_line_and_keeps_the_earlier_output(file_format):
    run_command("convert library/a --out out --rate 1")
    expected = read_directory("out")
    result = subprocess.run(
        [sys.executable, "-m", "touchline", "convert", "library/a", "--out", "out"],
        env=os.environ | {"TOUCHLINE_FORMAT": file_format},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert result.stderr == "touchline: cannot write to out: File too large\n"
    assert read_directory("out") == expected


def test_interrupt_gives_one_line_and_keeps_the_earlier_output(processes):
    run_command("simulate --out out --minutes 0.1")
    expected = read_directory("out")
    process = processes.start("simulate", "--out", "out", "--minutes", 300)
    wait_until(lambda: list(Path("out").glob(".*/*")))
    process.send_signal(signal.SIGINT)
    assert (process.wait(), process.log.read_text()) == (130, "touchline: interrupted\n")
    assert read_directory("out") == expected


def test_two_matches_with_no_id_are_different_jobs():
    for name in ("first", "second"):
        link_samples(Path(name), "metrica csv")
    run_command("convert first --out out")
    run_command("convert first --out out")
    with pytest.raises(InputError, match="was written by `touchline convert`"):
        run_command("convert second --out out")
