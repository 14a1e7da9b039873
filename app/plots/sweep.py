"""One feature along an axis: from its lowest training value to its highest, or level by level."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from app.engine.base import Floats
from app.engine.data.inputs import (
    DAY,
    YEAR,
    CategoryInput,
    DateInput,
    Input,
    NumberInput,
    as_labels,
)
from app.engine.data.table import Labels
from app.plots.canvas import label

SHOWN_LEVELS = 12
# Levels' names are slanted once they have more letters than this between them.
UPRIGHT_LETTERS = 20
# How far to either side of its level a row may be drawn, where levels stand 1 apart.
JITTER = 0.2
HOUR = DAY / 24
# Dates further from 1970 are drawn as years, since the calendar axis ends at 1 and 9999.
CALENDAR_SECONDS = 500 * YEAR


@dataclass(frozen=True)
class Sweep:
    feature: Input
    positions: NDArray[Any]
    """On the axis."""
    terms: Floats
    """The feature's encoded columns at each position."""
    levels: list[str]
    """Of a category, the commonest; otherwise empty."""

    @classmethod
    def of(cls, feature: Input, steps: int, within: Floats | None = None) -> "Sweep":
        """`within` is a narrower range than training's."""
        if isinstance(feature, CategoryInput):
            levels = _shown_levels(feature)
            places = np.arange(len(levels))
            return cls(feature, places, feature.encode(Labels(places, levels)), levels)
        low, high = (feature.low, feature.high) if within is None else within
        values = np.linspace(low, high, steps)
        positions = _on_axis(feature, values)
        if isinstance(feature, DateInput):
            return cls(feature, positions, _smooth_terms(feature, values), [])
        return cls(feature, positions, values[:, None], [])

    def place(self, cells: Floats | Labels) -> NDArray[Any]:
        """Where rows stand on the axis. Those of a level are spread out; unshown ones are gaps."""
        feature = self.feature
        if not isinstance(feature, CategoryInput):
            return _on_axis(feature, np.asarray(cells))
        labels = as_labels(cells)
        place_of = {level: at for at, level in enumerate(self.levels)}
        places = [place_of.get(value, np.nan) for value in labels.values]
        places.append(np.nan)  # for a gap, whose code is -1
        positions: Floats = np.array(places)[labels.codes]
        return positions + np.random.default_rng(0).uniform(-JITTER, JITTER, len(positions))

    def label_axis(self, axes: Axes) -> None:
        axes.set_xlabel(label(self.feature.column.name, 30))
        if not self.levels:
            return
        names = [label(level, 14) for level in self.levels]
        if sum(map(len, names)) > UPRIGHT_LETTERS:
            axes.set_xticks(self.positions, names, rotation=45, ha="right", rotation_mode="anchor")
        else:
            axes.set_xticks(self.positions, names)
        axes.set_xlim(-0.5, len(names) - 0.5)
        axes.grid(visible=False, axis="x")


def _shown_levels(feature: CategoryInput) -> list[str]:
    commonest = np.argsort(feature.shares[: len(feature.levels)])[::-1][:SHOWN_LEVELS]
    levels = [feature.levels[slot] for slot in commonest] or feature.pooled[:1]
    return sorted(levels, key=float) if feature.column.is_numeric else sorted(levels)


def _smooth_terms(feature: DateInput, values: Floats) -> Floats:
    """Averaged over a week or a day where the steps are too long to follow that cycle."""
    step = values[1] - values[0]
    if step > DAY:
        hours = 7 * 24
    elif step > 4 * HOUR:
        hours = 24
    else:
        hours = 1
    offsets = (np.arange(hours) - (hours - 1) / 2) * HOUR
    terms: Floats = np.mean([feature.encode(values + offset) for offset in offsets], axis=0)
    return terms


def _on_axis(feature: NumberInput | DateInput, values: Floats) -> NDArray[Any]:
    if isinstance(feature, NumberInput):
        return values
    if max(-feature.low, feature.high) > CALENDAR_SECONDS:
        return 1970 + values / YEAR
    return values.astype("datetime64[s]")
