import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest

from touchline.operators.errors import InputError
from touchline.replay.io.output import (
    MANIFEST_NAME,
    Job,
    check_output,
    open_output,
    open_output_file,
)

JOB = Job("analyse", "m")
OLD_FILES = {"a.csv": "old", "stale.csv": "old", "truth/b.csv": "old"}
NEW_FILES = {"a.csv": "new", "added.csv": "new", "truth/b.csv": "new"}
KILLED_COMMIT_SCRIPT = """
import os, sys
from pathlib import Path
from tests.replay.test_output import NEW_FILES, write_files

remaining = int(sys.argv[2])
def exit_before_rename(event, arguments):
    global remaining
    if event == "os.rename" and (remaining := remaining - 1) < 0:
        os._exit(9)
sys.addaudithook(exit_before_rename)
write_files(Path(sys.argv[1]), NEW_FILES)
"""


def write_files(directory, files, job=JOB, **options):
    with open_output(directory, job, **options) as staging_directory:
        for name, text in files.items():
            (staging_directory / name).parent.mkdir(exist_ok=True)
            (staging_directory / name).write_text(text)


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != MANIFEST_NAME)
    return {str(path.relative_to(directory)): path.read_text() for path in paths}


def test_rerun_removes_its_stale_files_and_no_others(tmp_path):
    write_files(tmp_path, OLD_FILES | {"edited.csv": "old"})
    write_files(tmp_path, {"other.csv": "other"}, Job("convert", "m"))
    user_files = {"a.parquet": "user", "edited.csv": "user"}
    for name, text in user_files.items():
        (tmp_path / name).write_text(text)
    write_files(tmp_path, NEW_FILES)
    assert read_files(tmp_path) == NEW_FILES | user_files | {"other.csv": "other"}


@pytest.mark.parametrize(
    ("job", "name", "cause"),
    [
        (JOB, "user.csv", "user.csv exists and is not recorded"),
        (JOB, "stale.csv", "stale.csv was modified"),
        (JOB, "link.csv", "link.csv exists"),
        (JOB, "user.csv/b.csv", "user.csv exists"),
        (Job("export", "m"), "a.csv", "a.csv was written by `touchline analyse` for 'm'"),
        (Job("analyse", "n"), "a.parquet", "a.csv was written by `touchline analyse` for 'm'"),
    ],
)
def test_conflict_is_refused_on_entry_if_declared_and_else_at_commit(tmp_path, job, name, cause):
    write_files(tmp_path, OLD_FILES)
    (tmp_path / "user.csv").write_text("user")
    (tmp_path / "stale.csv").write_text("odd")
    (tmp_path / "link.csv").symlink_to("absent")
    expected = read_files(tmp_path)
    with pytest.raises(InputError, match=cause), open_output(tmp_path, job, file_names=[name]):
        pytest.fail("the block must not run")
    with pytest.raises(InputError, match=cause):
        write_files(tmp_path, {"0.csv": "new", name: "new"}, job)
    assert read_files(tmp_path) == expected


@pytest.mark.parametrize("name", ["pins.json", "Events.CSV", "tracking.csv.gz"])
def test_foreign_recording_file_conflicts_only_with_a_new_recording(tmp_path, name):
    (tmp_path / name).write_text("user")
    write_files(tmp_path, NEW_FILES)
    with pytest.raises(InputError, match=name):
        write_files(tmp_path, {"match.json": "", "tracking.parquet": ""}, Job("convert", "m"))


def test_another_run_is_replaced_only_on_request(tmp_path):
    write_files(tmp_path, OLD_FILES, Job("export", "x", run=5))
    with pytest.raises(InputError, match="holds run 5 of match 'x': give --replace or another"):
        write_files(tmp_path, NEW_FILES, Job("export", "x", run=6))
    with pytest.raises(InputError, match="written by"):
        write_files(tmp_path, NEW_FILES, Job("export", "y", run=6), replace_other_run=True)
    assert read_files(tmp_path) == OLD_FILES
    write_files(tmp_path, NEW_FILES, Job("export", "x", run=6), replace_other_run=True)
    assert read_files(tmp_path) == NEW_FILES


def test_job_on_several_recordings_is_a_rerun_if_it_shares_a_source(tmp_path):
    write_files(tmp_path, OLD_FILES, Job.build_from_sources("flow", [Path("a")]))
    write_files(
        tmp_path, NEW_FILES, Job.build_from_sources("flow", [Path("b"), Path("a").absolute()])
    )
    with pytest.raises(InputError, match="written by `touchline flow`"):
        write_files(tmp_path, OLD_FILES, Job.build_from_sources("flow", [Path("c")]))
    assert read_files(tmp_path) == NEW_FILES


def test_single_files_in_one_directory_are_separate_outputs(tmp_path):
    for index, (name, match_id) in enumerate([("a", "m"), ("b", "m"), ("c", "n"), ("a", "m")]):
        with open_output_file(tmp_path / name, Job("report", match_id)) as path:
            path.write_text(str(index))
    assert read_files(tmp_path) == {"a": "3", "b": "1", "c": "2"}


def test_current_directory_and_symlink_keep_their_inode(tmp_path, monkeypatch):
    directory = tmp_path / "real"
    directory.mkdir()
    (tmp_path / "link").symlink_to(directory)
    inode = directory.stat().st_ino
    monkeypatch.chdir(directory)
    write_files(Path(), OLD_FILES)
    write_files(tmp_path / "link", NEW_FILES)
    assert (read_files(directory), directory.stat().st_ino) == (NEW_FILES, inode)


def test_manifest_entry_outside_the_directory_is_ignored(tmp_path):
    write_files(tmp_path / "out", OLD_FILES)
    (tmp_path / "user.csv").write_text("old")
    manifest = tmp_path / "out" / MANIFEST_NAME
    entries = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(entries | {"../user.csv": entries["a.csv"]}))
    write_files(tmp_path / "out", NEW_FILES)
    assert (tmp_path / "user.csv").read_text() == "old"


@pytest.mark.parametrize(("rename_index", "expected"), [(0, OLD_FILES), (2, NEW_FILES)])
def test_interrupted_commit_is_atomic(tmp_path, monkeypatch, rename_index, expected):
    write_files(tmp_path, OLD_FILES)
    rename = Path.replace
    call_indexes = itertools.count()

    def raise_on_rename(path, target):
        if next(call_indexes) == rename_index:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", raise_on_rename)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, NEW_FILES)
    assert read_files(tmp_path) == expected


@pytest.mark.parametrize(("rename_index", "expected"), [(0, OLD_FILES), (2, NEW_FILES)])
def test_killed_commit_is_recovered_and_keeps_later_edits(tmp_path, rename_index, expected):
    write_files(tmp_path, OLD_FILES)
    command = [sys.executable, "-c", KILLED_COMMIT_SCRIPT, tmp_path, str(rename_index)]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 9
    (tmp_path / "truth/b.csv").write_text("user")
    assert set(check_output(tmp_path, JOB, [])) == expected.keys() - {"truth/b.csv"}
    assert read_files(tmp_path) == expected | {"truth/b.csv": "user"}


def test_concurrent_job_keeps_its_staged_files(tmp_path):
    with open_output(tmp_path, Job("convert", "m")) as staging_directory:
        (staging_directory / "other.csv").write_text("other")
        write_files(tmp_path, NEW_FILES)
    assert read_files(tmp_path) == NEW_FILES | {"other.csv": "other"}
