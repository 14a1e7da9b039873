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
BACKGROUND_ROWS = 40
CURVE_STEPS = 60


def draw_effects(model: Model, figure: Figure) -> None:
    background = _background(model)
    shown = _strongest_features(model, background)
    across = 2 if len(shown) == 4 else min(len(shown), PANELS_ACROSS)
    down = math.ceil(len(shown) / across)
    figure.set_figheight(max(3.6, 2.5 * down))
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    curves = [_draw_panel(model, panels[at], each, background) for at, each in enumerate(shown)]
    use_log_scale_if_wide(panels[0], "y", np.concatenate(curves))
    for axes in panels[len(shown) :]:
        axes.remove()
    total = len(model.columns)
    which = "each feature" if len(shown) == total else f"the {len(shown)} strongest of {total:,}"
    figure.suptitle(f"Effect of {which}", x=0.01, ha="left", size=11, weight="bold")
    figure.supylabel(f"Mean predicted {label(model.target.name, 25)}", size=10)


def _background(model: Model) -> Floats:
    rows = np.random.default_rng(0).permutation(len(model.sample.actual))[:BACKGROUND_ROWS]
    return model.encoding.encode(model.sample.features.take(rows))


def _strongest_features(model: Model, background: Floats) -> list[int]:
    """By how far predictions move when a feature takes its value from another row."""
    fitted = model.predictor.predict(background)
    swapped = np.roll(background, 1, axis=0)

    def movement(feature: int) -> float:
        mixed = np.where(model.encoding.owners == feature, swapped, background)
        return float(np.abs(model.predictor.predict(mixed) - fitted).mean())

    return sorted(range(len(model.columns)), key=movement, reverse=True)[:PANELS]


def _draw_panel(model: Model, axes: Axes, feature: int, background: Floats) -> Floats:
    sweep = Sweep.of(model.encoding.inputs[feature], CURVE_STEPS, _usual_range(model, feature))
    X = np.tile(background, (len(sweep.terms), 1))
    X[:, model.encoding.owners == feature] = np.repeat(sweep.terms, len(background), axis=0)
    predicted = model.spec.target_transform.back(model.predictor.predict(X))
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
    if isinstance(cells, Labels) or not len(known := cells[~np.isnan(cells)]):
        return None
    ends: Floats = np.quantile(known, [0.01, 0.99], method="nearest")
    return ends if ends[0] < ends[1] else None
