"""The operators of docs/architecture.md work as it says, with only their registration."""

import re
import subprocess
import sys

from tests.support.processes import ROOT


def test_documented_operators_reach_every_consumer(tmp_path):
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    examples = re.findall(r"^```py\n(.*?)^```", page, re.M | re.S)
    for name, source in zip(("speed", "fouls"), examples, strict=True):
        (tmp_path / f"{name}.py").write_text(source)
    # The registry is read when its users are imported, so this needs a new process.
    command = [sys.executable, "-m", "tests.support.check_example_operators", tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
