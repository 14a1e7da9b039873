"""The plots by name. Matplotlib is loaded only by the process that draws one."""

from functools import partial
from typing import Literal

from app.engine.model.model import Model
from app.engine.monitor import History

PlotName = Literal["mse-history", "fit", "residuals", "effects", "search"]
ImageFormat = Literal["svg", "png"]


def plot_history(history: History, image_format: ImageFormat) -> bytes:
    """Apart from the others, since a job has a history before it has a model."""
    from app.plots.canvas import render
    from app.plots.history import draw_history

    return render(partial(draw_history, history), image_format)


def plot_model(model: Model, name: PlotName, image_format: ImageFormat) -> bytes:
    from app.plots import canvas, effects, fit, search

    drawers = {
        "fit": fit.draw_fit,
        "residuals": fit.draw_residuals,
        "effects": effects.draw_effects,
        "search": search.draw_search,
    }
    return canvas.render(partial(drawers[name], model), image_format)
