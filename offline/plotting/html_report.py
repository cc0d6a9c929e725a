"""Builds a self-contained HTML page of text, tables and figures from a Jinja2 template."""

import base64
import re
from pathlib import Path
from typing import Final, Literal, NamedTuple

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from touchline.offline.plotting.theme import render_svg
from touchline.replay.io.tables import escape_formulas

type _BlockKind = Literal["heading", "paragraph", "table", "figure"]


class _Download(NamedTuple):
    file_name: str
    url: str


class Page:
    """A sequence of blocks. The template escapes all of their text."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[tuple[_BlockKind, dict[str, object]]] = []

    def add_heading(self, text: str) -> None:
        self._add_block("heading", text=text)

    def add_text(self, text: str) -> None:
        self._add_block("paragraph", text=text)

    def add_table(self, table: pl.DataFrame, name: str, summary: str = "") -> None:
        """Add `table`, and a CSV download whose file name derives from `name`.

        If `summary` is not empty, the table is collapsed under that summary.
        """
        self._add_block(
            "table",
            columns=table.columns,
            rows=table.rows(),
            summary=summary,
            download=_build_download(table, name),
        )

    def add_figure(self, figure: Figure | str, caption: str, table: pl.DataFrame) -> None:
        """Add `figure`, and a CSV download of the `table` that it was drawn from.

        A Figure must have been created under `apply_theme`. A string is trusted SVG markup, and is
        not escaped.
        """
        download = _build_download(table, caption)
        if isinstance(figure, Figure):
            image_url = _encode_data_url("image/svg+xml", render_svg(figure))
            self._add_block("figure", image_url=image_url, caption=caption, download=download)
        else:
            self._add_block("figure", svg=figure, caption=caption, download=download)

    def write(self, path: Path) -> None:
        template = _ENVIRONMENT.get_template("report.html.jinja")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(template.render(title=self._title, blocks=self._blocks), "utf-8")

    def _add_block(self, kind: _BlockKind, **fields: object) -> None:
        self._blocks.append((kind, fields))


def _build_download(table: pl.DataFrame, title: str) -> _Download:
    """Encode `table` as CSV, in a file named after the first clause of `title`."""
    content = escape_formulas(table).write_csv(float_precision=3).encode()
    stem = "-".join(re.findall(r"\w+", re.split("[.,:]", title)[0].lower()))
    return _Download(f"{stem}.csv", _encode_data_url("text/csv", content))


def _encode_data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _format_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
        case _:
            return str(value)


_ENVIRONMENT: Final = Environment(
    loader=PackageLoader("touchline.offline.plotting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["format_cell"] = _format_cell
