"""Each feature's curve: its partial dependence (Friedman, 2001) over rows that the model keeps."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.engine.base import Floats
from app.engine.data.encoding import split_columns
from app.engine.data.table import Labels
from app.engine.model.model import Model
from app.plots.canvas import BLUE, drawable, label, use_log_scale_if_wide
from app.plots.sweep import Sweep

PANELS = 9
PANELS_ACROSS = 3
# A curve is the mean over this many rows, at this many places: a prediction for each pair.
BACKGROUND_ROWS = 40
CURVE_STEPS = 60
# A curve spans these quantiles of its feature.
USUAL_QUANTILES = (0.01, 0.99)


def draw_effects(model: Model, figure: Figure) -> None:
    background = _background(model)
    shown = _strongest_features(model, background)
    down, across = _grid(len(shown))
    figure.set_figheight(max(3.6, 2.5 * down))
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    curves = []
    for axes, feature in zip(panels, shown, strict=False):
        curves.append(_draw_panel(model, axes, feature, background))
    use_log_scale_if_wide(panels[0], "y", np.concatenate(curves))
    for axes in panels[len(shown) :]:
        axes.remove()
    total = len(model.columns)
    which = "each feature" if len(shown) == total else f"the {len(shown)} strongest of {total:,}"
    figure.suptitle(f"Effect of {which}", x=0.01, ha="left", size=11, weight="bold")
    figure.supylabel(f"Mean predicted {label(model.target.name, 25)}", size=10)


def _grid(panels: int) -> tuple[int, int]:
    """How many rows and columns hold the panels."""
    if panels == 4:  # A square, rather than a row of three above a lone one.
        return 2, 2
    across = min(panels, PANELS_ACROSS)
    return math.ceil(panels / across), across


def _background(model: Model) -> Floats:
    rows = np.random.default_rng(0).permutation(len(model.sample.actual))[:BACKGROUND_ROWS]
    return model.encoding.encode(model.sample.features.take(rows))


def _strongest_features(model: Model, background: Floats) -> list[int]:
    """By how far predictions move when a feature takes its value from another row."""
    fitted = model.predictor.apply(background)
    swapped = np.roll(background, 1, axis=0)

    def movement(feature: int) -> float:
        mixed = np.where(model.encoding.owners == feature, swapped, background)
        return float(np.abs(model.predictor.apply(mixed) - fitted).mean())

    return sorted(range(len(model.columns)), key=movement, reverse=True)[:PANELS]


def _draw_panel(model: Model, axes: Axes, feature: int, background: Floats) -> Floats:
    """Gives the heights of the curve that it drew."""
    sweep = Sweep.of(model.encoding.inputs[feature], CURVE_STEPS, _usual_range(model, feature))
    X = np.tile(background, (len(sweep.terms), 1))
    X[:, model.encoding.owners == feature] = np.repeat(sweep.terms, len(background), axis=0)
    predicted = model.output.apply(model.predictor.apply(X))
    means = drawable(predicted.reshape(-1, len(background)).mean(axis=1))
    axes.plot(sweep.positions, means, "o" if sweep.levels else "-", color=BLUE)
    axes.tick_params(labelsize=8)
    if sweep.positions.dtype == np.float64:
        axes.locator_params("x", nbins=4)
    sweep.label_axis(axes)
    return means


def _usual_range(model: Model, feature: int) -> Floats | None:
    """Without the rarest values, whose effects would flatten every panel of the shared axis."""
    cells = split_columns(model.sample.features, model.columns)[feature]
    if isinstance(cells, Labels):
        return None
    known = cells[~np.isnan(cells)]
    if len(known) == 0:
        return None
    ends: Floats = np.quantile(known, USUAL_QUANTILES, method="nearest")
    return ends if ends[0] < ends[1] else None
