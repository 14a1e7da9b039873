"""The errors of a fit, iteration by iteration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from app.engine.monitor import History
from app.plots.canvas import BLUE, GREY, ORANGE, drawable, use_log_scale_if_wide

# Up to this many iterations, each gets a dot.
MARKED_POINTS = 30
_SHORT_TITLES = {0: "No iteration has been recorded", 1: "Error after one step"}


def draw_history(history: History, figure: Figure) -> None:
    if history.learning_rate:
        errors, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
        _draw_curves(bottom, history, [("Learning rate", history.learning_rate, GREY)])
        bottom.set_ylabel("Learning rate")
    else:
        errors = figure.subplots()
        bottom = errors
    curves = [("Training", history.train, BLUE)]
    if history.validation:
        curves.append(("Validation", history.validation, ORANGE))
    _draw_curves(errors, history, curves)
    title = _SHORT_TITLES.get(len(history.train), "Error by iteration")
    errors.set(title=title, ylabel="Mean squared error")
    errors.legend(loc="upper right")
    bottom.set_xlabel("Iteration")
    bottom.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    figure.align_ylabels()


def _draw_curves(axes: Axes, history: History, curves: list[tuple[str, list[float], str]]) -> None:
    style = "o-" if len(history.iteration) <= MARKED_POINTS else "-"
    for name, values, colour in curves:
        axes.plot(history.iteration, drawable(values), style, color=colour, label=name, ms=4)
    heights = np.concatenate([values for _, values, _ in curves])
    use_log_scale_if_wide(axes, "y", drawable(heights))
