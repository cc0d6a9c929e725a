import doctest
import re
import shlex

import pytest
import typer

import touchline
from docs.generate import build_pages
from tests.support.processes import ROOT
from touchline.cli import app

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def test_generated_pages_are_up_to_date():
    for path, text in build_pages().items():
        assert path.read_text("utf-8") == text, "run `python -m docs.generate`"


@pytest.mark.parametrize(
    "example",
    [block for page in PAGES for block in find_code_blocks(page, "python")],
    ids=lambda text: text.split("touchline.")[1][:12],
)
def test_python_example_runs(example):
    exec(example, {})


@pytest.mark.parametrize("name", touchline.__all__)
def test_public_name_has_an_example_that_runs(name):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(getattr(touchline, name), name, globs={}):
        runner.run(example)
    assert (runner.failures, runner.tries > 0) == (0, True)


def test_analyses_run_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in find_code_blocks(ROOT / "docs" / "analyses.md", "sh")[0].splitlines():
        app(line.split()[1:], standalone_mode=False)
        assert "Wrote" in capsys.readouterr().out


def test_every_command_in_the_manual_parses():
    lines = [
        line
        for page in PAGES
        for block in find_code_blocks(page, "sh")
        for line in block.splitlines()
    ]
    used = [shlex.split(line.partition("touchline ")[2], comments=True) for line in lines]
    assert sum(map(bool, used)) > 20
    for name, *arguments in filter(None, used):
        typer.main.get_command(app).commands[name].make_context(name, arguments)


def test_every_link_has_a_target():
    for page in PAGES:
        for file, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((.+?)\)", page.read_text("utf-8"))
        ):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
                # GitHub drops a heading's punctuation, and replaces its spaces with hyphens.
                slugs = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
                assert anchor in [slug.replace(" ", "-") for slug in slugs], (page, anchor)
