"""Writes the pages that come from the code. Run `python -m docs.generate` after changing it."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final, Literal, get_args, get_origin

import typer

import touchline
from touchline.cli import app
from touchline.operators.frame_operator import Output, Scope
from touchline.operators.frame_pipeline import list_outputs
from touchline.operators.passes.features.schema import ACTIONS, FEATURES
from touchline.replay.results.output_tables import TABLE_NAMES

DOCS_DIRECTORY: Final = Path(__file__).parent
NOTICE: Final = "<!-- Written by docs/generate.py. -->"
SCOPE_HEADINGS: Final[dict[Scope, tuple[str, str]]] = {
    "frame": ("Of the frame", "Each has one value in a frame."),
    "team": ("Of each team", "Each has a row for home and then a row for away."),
    "player": ("Of each player", "Each has a row for each player on the pitch, by slot."),
    "window": (
        "Of each team's window",
        "The first frame of each second has these for each team, in `windows`. They cover the last "
        "five minutes of live play. On the wire a window is a list that starts with `home` or "
        "`away`, so the field is a position in that list, or else a key of a map at its end.",
    ),
}


def build_outputs_page() -> Iterator[str]:
    yield "# Frame outputs"
    yield ""
    yield (
        "These are the results of each frame. The [WebSocket](on-air.md#the-websocket) sends them "
        "under their names as plain numbers, with null for unknown. On the "
        "[wire](feeds.md#results), arrays are little-endian bytes, `× n` means that values are "
        "multiplied by n and rounded, and an int16 of −32768 is unknown. Where a team output and a "
        "player output share a field, the players' rows follow the teams'."
    )
    for scope, (heading, introduction) in SCOPE_HEADINGS.items():
        yield from ("", f"## {heading}", "", introduction, "")
        yield "| name | unit | meaning | wire field | wire encoding | table columns |"
        yield "|---|---|---|---|---|---|"
        yield from map(_format_output_row, list_outputs(scope))


def _format_output_row(output: Output) -> str:
    columns = ", ".join(f"`{name}`" for name in output.column_names)
    cells = (
        f"`{output.name}`",
        output.unit,
        output.description,
        str(output.wire_position) if output.wire_position else f"`{output.key}`",
        output.encoding.description,
        f"{columns} of `{TABLE_NAMES[output.scope]}`" if columns else "",
    )
    return f"| {' | '.join(cells)} |"


def build_features_page() -> Iterator[str]:
    actions = ", ".join(f"{number} {action}" for number, action in enumerate(ACTIONS))
    yield "# Pass features"
    yield ""
    yield (
        "These are the columns of the `pass_features` table. They follow table B.1 of M. Horton, "
        "*Algorithms for the Analysis of Spatio-Temporal Data from Team Sports* (2018). "
        "The passing "
        "team attacks toward +x, and a player faces the way that they move. The receiver of a "
        "failed pass is its target. Identifiers are never a model's input. Actions are numbered as "
        f"follows: {actions}."
    )
    yield from ("", "| name | known at | kind | unit | meaning |", "|---|---|---|---|---|")
    yield from (f"| `{name}` | {' | '.join(cells)} |" for name, *cells in FEATURES)


def build_commands_page() -> Iterator[str]:
    yield from ("# Commands", "", "Any `--some-option` can be given as `TOUCHLINE_SOME_OPTION`.")
    root_command: Any = typer.main.get_command(app)
    for name, command in root_command.commands.items():
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        usage = " ".join([name, *(argument.name.upper() for argument in arguments)])
        yield from ("", f"## `touchline {usage}`", "", command.help)
        if command.params:
            yield from ("", "| parameter | default | meaning |", "|---|---|---|")
        for param in command.params:
            label = param.name.upper() if param in arguments else param.opts[0]
            default = "" if param.default in (None, "") else f"`{param.default}`"
            meaning = param.help or ""
            if get_origin(annotation := param.type_descriptor.annotation) is Literal:
                meaning += f" It is one of {', '.join(get_args(annotation))}."
            yield f"| `{label}` | {'required' if param.required else default} | {meaning.strip()} |"


def build_python_page() -> Iterator[str]:
    yield from ("# Python", "", "Everything that is public is a name in `touchline`.")
    for name in sorted(touchline.__all__, key=str.lower):
        member = getattr(touchline, name)
        yield from _describe_member(name, member, "##")
        if inspect.isclass(member):
            for method_name, method in vars(member).items():
                if inspect.isfunction(method) and not method_name.startswith("_"):
                    yield from _describe_member(f"{name}.{method_name}", method, "###")


def _describe_member(name: str, member: Any, heading_level: str) -> Iterator[str]:
    yield from ("", f"{heading_level} `{name}`")
    if not (inspect.isclass(member) and issubclass(member, Exception)):
        parameters = [
            parameter.replace(annotation=parameter.empty, default=_format_default(parameter))
            for parameter in inspect.signature(member).parameters.values()
            if parameter.name != "self"
        ]
        yield from ("", f"`{name}{inspect.Signature(parameters)}`")
    summary, *sections = re.split(r"\n+(\w[\w ]*)\n-{3,}\n", inspect.getdoc(member) or "")
    yield from ("", summary)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        yield from ("", f"**{title}**", "", _format_section(title, body))


def _format_default(parameter: inspect.Parameter) -> object:
    """A callable's repr includes run-time state, such as a logger's level, so it is elided."""
    is_callable = parameter.default is not parameter.empty and callable(parameter.default)
    return _Ellipsis() if is_callable else parameter.default


class _Ellipsis:
    def __repr__(self) -> str:
        return "..."


def _format_section(title: str, body: str) -> str:
    """Convert one section of a numpydoc docstring to Markdown."""
    if title == "Examples":
        return f"```pycon\n{body}\n```"
    if title in ("Notes", "References"):
        return body
    entries = re.findall(r"^(\S.*)((?:\n(?: +.*)?$)*)", body, re.M)
    return "\n".join(
        f"- `{header}`" + textwrap.indent(textwrap.dedent(description).rstrip(), "  ")
        for header, description in entries
    )


def build_pages() -> dict[Path, str]:
    pages = {
        "outputs.md": build_outputs_page(),
        "features.md": build_features_page(),
        "commands.md": build_commands_page(),
        "python.md": build_python_page(),
    }
    return {DOCS_DIRECTORY / name: "\n".join([NOTICE, *lines, ""]) for name, lines in pages.items()}


if __name__ == "__main__":
    for path, text in build_pages().items():
        path.write_text(text, "utf-8")
