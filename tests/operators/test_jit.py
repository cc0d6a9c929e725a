import importlib
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from tests.support.matches import build_frame, create_engine, generate_players
from touchline import dominant_regions
from touchline.operators import jit

SOURCES = {
    "__init__.py": "",
    "operators/__init__.py": "",
    "operators/jit.py": Path(jit.__file__).read_text(),
    "operators/constants.py": "CONSTANT = 1",
    "operators/nested/__init__.py": "",
    "operators/nested/callee.py": (
        "from sample.operators.jit import compile_kernel\n"
        "@compile_kernel\n"
        "def get_value(): return 1"
    ),
    "offline/__init__.py": "",
    "offline/settings.py": "SETTING = 1",
    "offline/nested/__init__.py": "",
    "offline/nested/caller.py": (
        "from sample.offline import settings\n"
        "from sample.operators.constants import CONSTANT\n"
        "from sample.operators.jit import compile_kernel\n"
        "from sample.operators.nested.callee import get_value\n"
        "@compile_kernel\n"
        "def sum_values(): return get_value() + CONSTANT + settings.SETTING"
    ),
    "streams/__init__.py": "UNRELATED = 1",
}


class SamplePackage:
    """A package on disk, with a copy of jit.py and a kernel that depends on three other files."""

    def __init__(self, directory):
        self.directory = directory
        for relative_path, source in SOURCES.items():
            (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
            (directory / relative_path).write_text(source)

    def update_source(self, relative_path):
        """Change the file's value from 1 to 2."""
        (self.directory / relative_path).write_text(SOURCES[relative_path].replace("1", "2"))

    def run_kernel(self):
        """Import the package anew. Return the kernel's result, and whether the cache had it."""
        try:
            kernel = importlib.import_module("sample.offline.nested.caller").sum_values
            return kernel(), bool(kernel.stats.cache_hits)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
                del sys.modules[name]

    def list_cache_files(self):
        return set(self.directory.rglob("caller.sum_values-*"))


@pytest.fixture
def package(tmp_path, monkeypatch):
    package = SamplePackage(tmp_path / "site" / "sample")
    monkeypatch.syspath_prepend(package.directory.parent)
    # Python's own cache would miss an edit of the same size within the same second.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert package.run_kernel() == (3, False)
    return package


@pytest.mark.parametrize(
    "dependency", ["operators/nested/callee.py", "operators/constants.py", "offline/settings.py"]
)
def test_kernel_is_recompiled_when_a_dependency_changes(package, dependency):
    assert package.run_kernel() == (3, True)
    package.update_source(dependency)
    assert package.run_kernel() == (4, False)
    assert package.run_kernel() == (4, True)


def test_cache_survives_a_change_to_another_subpackage(package):
    package.update_source("streams/__init__.py")
    assert package.run_kernel() == (3, True)


def test_cache_survives_a_move_of_the_package(package, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(shutil.move(package.directory.parent, tmp_path / "moved"))
    assert package.run_kernel() == (3, True)


def test_stale_cache_files_are_removed_without_being_read(package):
    stale_files = package.list_cache_files()
    for path in stale_files:
        path.write_bytes(b"not a pickle")
    package.update_source("operators/constants.py")
    assert package.run_kernel() == (4, False)
    assert sorted(path.suffix for path in package.list_cache_files()) == [".nbc", ".nbi"]
    assert package.list_cache_files().isdisjoint(stale_files)


def compute_sample_results():
    xy, velocity = generate_players(0)
    engine = create_engine()
    players = [*range(11), *range(12, 23)]
    for time_s in (0.8, 0.9, 1.0):
        positions = xy + velocity * time_s
        result = engine.process(build_frame(time_s, positions, players, positions[5]))[0]
    assert len(result.sectors)
    owners = dominant_regions(xy, velocity, cell_m=2, model="ellipse")
    return owners, result.velocity, result.areas_m2, result.pressure, result.sectors, result.shapes


def test_results_are_the_same_with_the_jit_disabled(pytestconfig):
    script = (
        "import pickle, sys\n"
        "from tests.operators.test_jit import compute_sample_results\n"
        "pickle.dump(compute_sample_results(), sys.stdout.buffer)"
    )
    output = subprocess.check_output(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    # NumPy keeps some intermediate values in float32 that numba promotes to float64.
    for actual, expected in zip(pickle.loads(output), compute_sample_results(), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)
