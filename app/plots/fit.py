"""How well a model fits the rows that it keeps, and what it leaves over."""

from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.engine.base import Floats
from app.engine.data.encoding import split_columns
from app.engine.model.model import Model
from app.errors import InvalidInput
from app.plots.canvas import BLUE, GREY, ORANGE, drawable, label, scatter
from app.plots.sweep import Sweep

INTERVAL = 0.9
CURVE_STEPS = 400
HISTOGRAM_BINS = 35
# The residuals' local mean is drawn through bins of equal counts, if there are rows enough.
FEWEST_TREND_BINS = 3
MOST_TREND_BINS = 15
ROWS_PER_TREND_BIN = 20


def draw_fit(model: Model, figure: Figure) -> None:
    axes = figure.subplots()
    if len(model.columns) == 1:
        _curve_over_points(model, axes)
    else:
        _predicted_against_actual(model, axes)


def draw_residuals(model: Model, figure: Figure) -> None:
    actual, predicted, source = _judged_rows(model)
    residuals = drawable(actual - predicted)
    target = label(model.target.name)
    axes, side = figure.subplots(1, 2, sharey=True, width_ratios=[5, 1])
    axes.axhline(0, color=GREY, linewidth=1)
    scatter(axes, predicted, residuals)
    _add_trend(axes, predicted, residuals)
    axes.set(title=f"Residuals, {source}", xlabel=f"Predicted {target}")
    axes.set_ylabel("Actual − predicted")
    # Edges from the axis, which is never of zero height, as the residuals of an exact fit are.
    edges = np.histogram_bin_edges([], HISTOGRAM_BINS, axes.get_ylim())
    counts, _ = np.histogram(residuals, edges)
    side.stairs(counts, edges, orientation="horizontal", fill=True)
    side.patches[0].set(color=BLUE, alpha=0.45, linewidth=0)
    side.set_xlabel("Rows")


def _curve_over_points(model: Model, axes: Axes) -> None:
    sweep = Sweep.of(model.encoding.inputs[0], CURVE_STEPS)
    [cells] = split_columns(model.sample.features, model.columns)
    scatter(axes, sweep.place(cells), model.sample.actual, f"{len(model.sample.actual):,} rows")
    fitted = model.predictor.apply(sweep.terms)
    curve = drawable(model.output.apply(fitted))
    axes.plot(sweep.positions, curve, "D" if sweep.levels else "-", color=ORANGE, label="Model")
    with suppress(InvalidInput):  # not every model has an interval
        _add_interval(model, axes, sweep, fitted)
    sweep.label_axis(axes)
    axes.set(title="The fit", ylabel=label(model.target.name))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)


def _add_interval(model: Model, axes: Axes, sweep: Sweep, fitted: Floats) -> None:
    lower, upper, _ = model.interval(sweep.terms, fitted, INTERVAL)
    name = f"{INTERVAL:.0%} interval"
    low = drawable(lower)
    high = drawable(upper)
    if sweep.levels:
        axes.vlines(sweep.positions, low, high, color=ORANGE, label=name)
    else:
        axes.fill_between(
            sweep.positions, low, high, color=ORANGE, alpha=0.16, linewidth=0, label=name
        )


def _predicted_against_actual(model: Model, axes: Axes) -> None:
    actual, predicted, source = _judged_rows(model)
    scatter(axes, actual, predicted)
    ends = [actual.min(), actual.max()]
    target = label(model.target.name)
    axes.plot(ends, ends, color=ORANGE, linewidth=1.5, label="A perfect prediction")
    axes.set(title=f"Predicted against actual, {source}", xlabel=f"Actual {target}")
    axes.set_ylabel(f"Predicted {target}")
    axes.legend(loc="upper left")


def _judged_rows(model: Model) -> tuple[Floats, Floats, str]:
    """Actual and predicted values, from rows that the fit did not see where there are such."""
    sample = model.sample
    scored = ~np.isnan(sample.out_of_fold)
    if not scored.any():
        return sample.actual, drawable(sample.fitted), f"{len(sample.actual):,} training rows"
    source = f"{scored.sum():,} validation rows"
    return sample.actual[scored], drawable(sample.out_of_fold[scored]), source


def _add_trend(axes: Axes, predicted: Floats, residuals: Floats) -> None:
    count = min(MOST_TREND_BINS, len(predicted) // ROWS_PER_TREND_BIN)
    if count < FEWEST_TREND_BINS:
        return
    bins = np.array_split(np.argsort(predicted), count)
    x = [predicted[rows].mean() for rows in bins]
    y = [residuals[rows].mean() for rows in bins]
    axes.plot(x, y, color=ORANGE, label="Local mean")
    axes.legend(loc="upper left")
