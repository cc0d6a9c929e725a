"""The section "Analyse a match" of docs/tutorial.md shows the real output of its examples."""

import doctest
import re
import shlex
from pathlib import Path

from touchline.cli import app

TUTORIAL_PATH = Path(__file__).parents[1] / "docs" / "tutorial.md"


def find_code_blocks(language):
    """Return the code blocks in `language` of the section that needs no broker and no server."""
    section = TUTORIAL_PATH.read_text("utf-8").split("## Analyse a match\n")[1].split("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S)


def test_examples_print_the_documented_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command_names = []
    for block in find_code_blocks("console"):
        command_line, _, expected_output = block.partition("\n")
        arguments = shlex.split(command_line.removeprefix("$ touchline "))
        app(arguments, standalone_mode=False)
        assert capsys.readouterr().out == expected_output
        command_names.append(arguments[0])
    assert command_names == ["simulate", "inspect", "analyse"]

    [python_block] = find_code_blocks("pycon")
    example = doctest.DocTestParser().get_doctest(python_block, {}, TUTORIAL_PATH.name, None, 0)
    results = doctest.DocTestRunner(verbose=False).run(example)
    assert results.attempted > 0
    assert results.failed == 0
