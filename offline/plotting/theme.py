"""The colours and Matplotlib settings of every figure."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Final

from matplotlib import rc_context
from matplotlib.figure import Figure

from touchline.operators.match import Side

# Kits are often white or similar, so figures use two colours that colour-blind readers distinguish.
TEAM_COLORS: Final[dict[Side, str]] = {"home": "#1f6fd0", "away": "#e0701a"}


@contextmanager
def apply_theme() -> Iterator[None]:
    """Apply the theme within a `with` block or a decorated function.

    Matplotlib reads its settings both when an artist is created and when a figure is saved, so
    both must happen under the theme.
    """
    with rc_context(
        {
            "text.parse_math": False,  # A name that contains dollar signs is not TeX.
            "figure.constrained_layout.use": True,
            "svg.fonttype": "none",
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        }
    ):
        yield


@apply_theme()
def render_svg(figure: Figure) -> bytes:
    buffer = BytesIO()
    metadata = {"Date": None, "Creator": None}  # None omits the entry.
    figure.savefig(buffer, format="svg", dpi=150, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()
