"""Tests the wheel that is built from the sdist, installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import ROOT, fetch_text, wait_until

SUBPACKAGES = ("operators", "streams", "replay", "offline")


def run_python(*arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], text=True, **options)


def list_files(directory):
    """Return the relative paths of all files, following symbolic links and ignoring caches."""
    return {
        path.relative_to(directory)
        for path in directory.rglob("*", recurse_symlinks=True)
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packaging")
    # By default, `build` builds the sdist, and then builds the wheel from it.
    run_python("-m", "build", "--no-isolation", "--outdir", directory, ROOT)
    (wheel,) = directory.glob("*.whl")
    site = directory / "site"
    run_python("-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, wheel)
    return site


def test_wheel_installs_one_package_with_all_its_files(site_directory):
    top_level_names = {path.name for path in site_directory.iterdir()}
    assert {name for name in top_level_names if ".dist-info" not in name} == {"bin", "touchline"}
    installed_files = list_files(site_directory / "touchline")
    assert installed_files == list_files(ROOT / "touchline")
    assert {Path("py.typed"), Path("operators/passes/default_model.json")} <= installed_files


def test_wheel_works_beside_user_modules_named_like_its_subpackages(site_directory, tmp_path):
    for name in SUBPACKAGES:
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('imported the user\\'s {name}')")
    (tmp_path / "feed.py").write_text(
        "import inspect, touchline\nprint(inspect.getfile(touchline.Producer))"
    )
    environment = os.environ | {"PYTHONPATH": str(site_directory)}
    path = run_python("feed.py", cwd=tmp_path, env=environment).strip()
    assert Path(path).is_relative_to(site_directory)


def test_wheel_runs_the_demo_outside_the_checkout(site_directory, processes):
    # Cached kernels are keyed by the content of their sources, so the copies stay valid.
    package = ROOT / "touchline"
    for cache_file in package.rglob("*.nb[ic]", recurse_symlinks=True):
        copy = site_directory / "touchline" / cache_file.relative_to(package)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(cache_file, copy)
    processes.environment |= {"PYTHONPATH": str(site_directory), "NUMBA_DEBUG_CACHE": "1"}
    processes.program = [sys.executable, site_directory / "bin" / "touchline"]

    demo = processes.start("demo", "--port", 0, "--speed", 30, "--motion-model", "sampled")
    url = demo.url
    assert "class SpaceMap" in fetch_text(f"{url}overlay/graphics/space.js")
    assert "FONTS" in fetch_text(f"{url}overlay/resources.js")
    (match,) = wait_until(lambda: json.loads(fetch_text(f"{url}api/matches")))
    match_url = f"{url}api/matches/{match['match_id']}"
    wait_until(lambda: json.loads(fetch_text(match_url))["passes"])
    cache_lines = [line for line in demo.log.read_text().splitlines() if line.startswith("[cache]")]
    assert cache_lines
    assert all(str(site_directory) in line for line in cache_lines), "a kernel is not the wheel's"
