"""In-process invocation of `flow` and `cluster`, and parsing of the pages that they write."""

from contextlib import chdir

from lxml import html
from typer.testing import CliRunner

from touchline.cli import app


def run_command(working_directory, *arguments):
    """Return the standard output of a command that must succeed."""
    with chdir(working_directory):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def parse_page(path):
    return html.fromstring(path.read_text("utf-8"))
