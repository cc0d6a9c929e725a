import bz2
import gzip
import json
import lzma
import subprocess
import sys
import zipfile
from dataclasses import replace

import polars as pl
import pytest

from tests.support.matches import assert_same_recording
from tests.support.processes import ROOT
from touchline.operators.errors import InputError
from touchline.replay.formats import native, tracking_table
from touchline.replay.formats.native import read_recording, write_recording
from touchline.replay.io import archives, batches, tables
from touchline.replay.io.parquet_footer import read_column_chunks
from touchline.replay.load import load

HEADER = b"period,time_s,id,x,y\n"
MEASURE_LOADS_SCRIPT = """
import json, re, sys
from pathlib import Path
from touchline.replay.load import load

def describe_load(path):
    try:
        return f"{len(load(path).tracking)} frames"
    except ValueError as error:
        return str(error)
outcomes = list(map(describe_load, sys.argv[1:]))
peak_kb = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
print(json.dumps([outcomes, peak_kb]))
"""


@pytest.fixture
def clip(short_match):
    return replace(short_match, tracking=short_match.tracking[:30])


def compress_repeated(header, unit, megabytes):
    return gzip.compress(header) + gzip.compress(unit * (10**6 // len(unit))) * megabytes


def build_ball_rows(row_count, **columns):
    table = pl.select(period=pl.repeat(1, row_count), time_s=0.0, id=pl.lit("ball"), x=1.0, y=1.0)
    return table.with_columns(**columns)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_small_files_that_expand_are_streamed_or_refused_within_500_mb(clip, tmp_path):
    long_id = pl.Series(["a" * 50_000], dtype=pl.Categorical).gather([0] * 10_000)
    frame_times = pl.int_range(600_000) / 1000
    cases = [
        ("tracking.csv.gz", compress_repeated(HEADER, b"1,0,ball,1,1\n", 50), "1 frames"),
        ("tracking.csv.gz", compress_repeated(HEADER, b"\n", 8), "0 frames"),
        ("tracking.csv.gz", compress_repeated(HEADER, b"a", 1000), "a line of over"),
        ("tracking.csv.gz", compress_repeated(HEADER + b'"', b"a\n", 1000), "not closed"),
        ("tracking.csv.gz", gzip.compress(b"," * 5000 + HEADER), "2000 columns"),
        ("events.json.gz", compress_repeated(b'{"matchPeriod"', b" ", 2001), "2000 MB"),
        ("tracking.parquet", build_ball_rows(600_000, time_s=frame_times), "500000 frames"),
        ("tracking.parquet", build_ball_rows(10_000, id=long_id), "64 MB of text"),
        ("tracking.parquet", build_ball_rows(1, id=pl.lit("a" * 40_000_000)), "column chunk"),
    ]
    directories = [tmp_path / str(index) for index in range(len(cases))]
    for directory, (name, content, _) in zip(directories, cases, strict=True):
        write_recording(replace(clip, events=None), directory)
        (directory / "tracking.parquet").unlink()
        if isinstance(content, bytes):
            (directory / name).write_bytes(content)
        else:
            content.write_parquet(directory / name, statistics=False)
    output = subprocess.check_output(
        [sys.executable, "-c", MEASURE_LOADS_SCRIPT, *directories], cwd=ROOT
    )
    outcomes, peak_kb = json.loads(output)
    for outcome, (*_, expected) in zip(outcomes, cases, strict=True):
        assert expected in outcome
    assert peak_kb < 500_000


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(tables, "MAX_STREAMED_ROWS", "20 rows"), (native, "MAX_EVENTS", "20 events")],
)
def test_table_over_a_count_limit_is_rejected(
    clip, tmp_path, monkeypatch, file_format, module, limit, cause
):
    write_recording(clip, tmp_path, file_format)
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(InputError, match=f"over the limit of {cause}"):
        read_recording(tmp_path)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1000)
    monkeypatch.setattr(batches, "PARQUET_BATCH_ROWS", 70)
    monkeypatch.setattr(batches, "PARQUET_READ_ROWS", 200)
    monkeypatch.setattr(tracking_table, "_FILL_BATCH_ROWS", 50)
    monkeypatch.setattr(tracking_table, "_SPOOL_MEMORY_BYTES", 100)


@pytest.mark.parametrize("suffix", ["parquet", "csv.gz", "csv.bz2", "csv.xz"])
def test_batch_boundaries_change_no_value_or_row_number(clip, tmp_path, small_batches, suffix):
    write_recording(clip, tmp_path)
    table = pl.read_parquet(tmp_path / "tracking.parquet").with_columns(note=pl.lit('a\n"b"\nc'))
    (tmp_path / "tracking.parquet").unlink()

    def read_as_tracking(rows):
        path = tmp_path / f"tracking.{suffix}"
        if module := {"csv.gz": gzip, "csv.bz2": bz2, "csv.xz": lzma}.get(suffix):
            path.write_bytes(module.compress(rows.write_csv().encode()))
        else:
            rows.write_parquet(path)
        return read_recording(tmp_path)

    assert_same_recording(read_as_tracking(pl.concat([table.reverse(), table[:99]])), clip)
    with pytest.raises(InputError, match="two positions"):
        read_as_tracking(pl.concat([table, table[:1].with_columns(pl.col("x") + 1)]))
    row_number = len(table) + (1 if suffix == "parquet" else 2)  # A CSV file counts its header.
    with pytest.raises(InputError, match=f"row {row_number}: period is empty"):
        read_as_tracking(pl.concat([table, table[:1].drop("period")], how="diagonal"))


def test_zip_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "match.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tracking.csv", b"\n" * 2_000_001)
    monkeypatch.setattr(archives, "MAX_BYTES", 2_000_000)
    with pytest.raises(InputError, match="2 MB"):
        load(tmp_path / "match.zip")


def test_parquet_footer_gives_uncompressed_sizes(tmp_path):
    table = pl.select(x=pl.int_range(20_000) / 7)
    table.write_parquet(tmp_path / "x.parquet", row_group_size=1000)
    assert read_column_chunks(tmp_path / "x.parquet") == [(1000, pytest.approx(8000, abs=200))] * 20
