"""The style of a study's figures, and their way to SVG."""

import functools
import io
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.figure import Figure

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
"""Okabe and Ito's, which stay apart for colour-blind readers."""
GREY = "#8a949e"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "radreceptor",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.constrained_layout.use": True,
}
Arguments = ParamSpec("Arguments")


def as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Make a function that draws a figure return SVG text, the same for the same data."""

    @functools.wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        text = io.StringIO()
        with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # Browsers have the missing glyphs.
            draw(*arguments, **options).savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()

    return drawn


def shortened(name: str, length: int = 62) -> str:
    printable = "".join(filter(str.isprintable, name))
    return printable if len(printable) <= length else f"{printable[: length // 2]}…{printable[1 - length // 2 :]}"
