"""The errors of a search: along the option that it varied, or trial by trial."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.engine.families.estimator import Trial
from app.engine.model.model import Model
from app.errors import NotFound
from app.plots.canvas import BLUE, ORANGE, drawable, label, use_log_scale_if_wide

# Matplotlib's cycle has ten colours.
MAX_LINES = 10
# With fewer points than this on the average line, the trials are ranked instead.
POINTS_PER_LINE = 2
MAX_LISTED = 20
ERROR = "Cross-validated mean squared error"

_Lines = dict[str, list[tuple[Any, float | None]]]


def draw_search(model: Model, figure: Figure) -> None:
    if model.search is None:
        raise NotFound("no_search", "This model had no search; train with search, or with auto.")
    trials = [trial for trial in model.search.trials if trial.mse is not None]
    option = _widest_number_option(trials)
    if option:
        lines = _lines_along(option, trials)
        has_points_to_join = len(trials) >= POINTS_PER_LINE * len(lines)
        if has_points_to_join and len(lines) <= MAX_LINES:
            _draw_along(figure.subplots(), option, lines, trials[0])
            return
    figure.set_figheight(max(2.5, 1.2 + 0.25 * min(len(trials), MAX_LISTED)))
    _draw_ranking(figure.subplots(), trials)


def _widest_number_option(trials: list[Trial]) -> str | None:
    """Of the options that are a number in every trial, the one with the most values."""
    if not trials:
        return None
    value_counts = {}
    for option in trials[0].params:
        values = [trial.params.get(option) for trial in trials]
        if all(type(value) in (int, float) for value in values):  # and so not a bool
            value_counts[option] = len(set(values))
    return max(value_counts, key=lambda option: value_counts[option], default=None)


def _lines_along(option: str, trials: list[Trial]) -> _Lines:
    """One line for each setting of the other options."""
    lines: _Lines = defaultdict(list)
    for trial in trials:
        lines[_describe(trial, without=option)].append((trial.params[option], trial.mse))
    return lines


def _draw_along(axes: Axes, option: str, lines: _Lines, best: Trial) -> None:
    points = {name: drawable(np.array(sorted(line), dtype=float)) for name, line in lines.items()}
    for name, line in points.items():
        axes.plot(*line.T, "o-", ms=4, label=label(name), color=None if name else BLUE)
    chosen = np.array([best.params[option], best.mse], dtype=float)
    axes.plot(*drawable(chosen), "o", ms=13, color=ORANGE, fillstyle="none", mew=2, label="Chosen")
    axes.locator_params("x", integer=isinstance(best.params[option], int))
    values, errors = np.vstack(list(points.values())).T
    use_log_scale_if_wide(axes, "x", values)
    use_log_scale_if_wide(axes, "y", errors)
    axes.set(title="Error along the search", xlabel=label(option), ylabel=ERROR)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)


def _draw_ranking(axes: Axes, trials: list[Trial]) -> None:
    listed = trials[:MAX_LISTED]
    errors = drawable([trial.mse or 0.0 for trial in listed])
    places = np.arange(len(listed))
    axes.plot(errors, places, "o", color=BLUE)
    axes.plot(errors[:1], places[:1], "o", color=ORANGE, ms=9)
    axes.set_yticks(places, [label(_describe(trial), 56) for trial in listed], size=8)
    axes.set_ylim(len(listed), -1)
    use_log_scale_if_wide(axes, "x", errors)
    title = "Each trial"
    if len(listed) < len(trials):
        title = f"The best {len(listed)} of {len(trials):,} trials"
    axes.set(title=title, xlabel=ERROR)


def _describe(trial: Trial, without: str | None = None) -> str:
    return ", ".join(
        f"{option}={value:.3g}" if isinstance(value, float) else f"{option}={value}"
        for option, value in trial.params.items()
        if option != without
    )
