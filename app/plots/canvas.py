"""The look that every plot shares, and the step from a figure to an image."""

import io
import warnings
from collections.abc import Callable
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from app.engine.base import Floats

BLUE = "#2563eb"
ORANGE = "#ea580c"
GREY = "#64748b"
# Beyond this many, points are one embedded image, which keeps an SVG small.
VECTOR_POINTS = 600
# Matplotlib's margins and ticks overflow near the largest float.
LARGEST = 1e200
# Up to this many points are drawn at full size and strength.
UNCROWDED_POINTS = 150
# An axis is logarithmic once its largest value is this many times its smallest.
LOG_SCALE_RATIO = 100

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#94a3b8",
    "axes.formatter.limits": (-4, 7),
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "date.converter": "concise",
    "font.size": 10,
    "grid.color": "#e8edf3",
    "legend.edgecolor": "none",
    "lines.linewidth": 2,
    "svg.fonttype": "none",
    "svg.hashsalt": "ordinate",
    "text.parse_math": False,
    "xtick.color": "#475569",
    "ytick.color": "#475569",
}


def render(draw: Callable[[Figure], None], image_format: str) -> bytes:
    """Not for threads: Matplotlib's style is global to the process."""
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE), np.errstate(all="ignore"):
        # A PNG shows a box for a letter that the font lacks; an SVG leaves it to the viewer.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(7.2, 4.5), layout="constrained")
        draw(figure)
        figure.savefig(image, format=image_format, dpi=150, metadata={"Date": None})
    return image.getvalue()


def label(text: str, width: int = 40) -> str:
    """Users' text on one line of bounded length, without characters that XML forbids."""
    line = "".join(letter if letter.isprintable() else " " for letter in text[: width + 1])
    if len(line) <= width:
        return line
    return f"{line[: width - 1]}…"


def drawable(values: Floats | list[float]) -> Floats:
    """With gaps in place of what is too large to draw."""
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def scatter(axes: Axes, x: NDArray[Any], y: Floats, name: str | None = None) -> None:
    """Smaller and fainter as they multiply, so that density stays visible."""
    crowding = max(1.0, len(y) / UNCROWDED_POINTS)
    axes.plot(
        x,
        drawable(y),
        "o",
        color=BLUE,
        label=name,
        markersize=5.5 * crowding**-0.2,
        markeredgewidth=0,
        alpha=0.65 * crowding**-0.25,
        rasterized=len(y) > VECTOR_POINTS,
    )


def use_log_scale_if_wide(axes: Axes, direction: Literal["x", "y"], values: Floats) -> None:
    known = values[~np.isnan(values)]
    if len(known) == 0 or known.min() <= 0:
        return
    if known.max() < LOG_SCALE_RATIO * known.min():
        return
    axes.set(**{f"{direction}scale": "log"})
    # The usual labels are mathematical text, which is off for the sake of users' names.
    axis = axes.xaxis if direction == "x" else axes.yaxis
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
