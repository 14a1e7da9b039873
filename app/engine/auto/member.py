"""What every member of a blend provides, and the rows that it learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from app.engine.auto.clock import Clock
from app.engine.auto.predictor import Component
from app.engine.auto.view import Target, TargetScale, View
from app.engine.base import Floats, Mask, Spec
from app.engine.data.encoding import Encoding
from app.engine.data.rows import Rows
from app.engine.families.kernel.functions import row_blocks

MAX_CELLS = 2**25
_CELLS_A_SECOND = 2**22
_FEWEST_ROWS = 200
# A view is learned from this many rows, and from fewer if they are wide.
_VIEW_ROWS = 20_000
_VIEW_CELLS = 2**21
_BLOCK_CELLS = 2**20
# A target is wild if it is among the few most extreme, and this many ranges beyond all the rest.
_WILD_RANGES = 3
_MOST_WILD_ROWS = 5
_FEWEST_TO_JUDGE = 10


@dataclass(frozen=True)
class Data:
    """Encoded rows in random order, so that a fit that runs out of time has seen a fair sample."""

    X: Floats
    y: Floats
    encoding: Encoding
    seed: int
    table_rows: int
    """How many rows the finished model must predict within the budget."""
    wild_rows: int
    """How many were left out: too few to learn from, they would swamp every squared error."""

    @classmethod
    def of(cls, rows: Rows, seconds: float, limit: int = MAX_CELLS) -> "Data":
        """As many rows as memory and a fit of this length have use for."""
        cells = min(MAX_CELLS, int(seconds * _CELLS_A_SECOND))
        X, y = rows.sample(min(limit, max(_FEWEST_ROWS, cells // (len(rows.encoding.terms) + 10))))
        order = np.random.default_rng(rows.seed).permutation(len(y))
        kept = order[~_wild(y)[order]]
        table_rows = rows.source.table.profile.rows
        return cls(X[kept], y[kept], rows.encoding, rows.seed, table_rows, len(y) - len(kept))


def _wild(y: Floats) -> Mask:
    depth = min(1 + len(y) // 100, _MOST_WILD_ROWS) if len(y) >= _FEWEST_TO_JUDGE else 0
    low, high = np.partition(y, [depth, -1 - depth])[[depth, -1 - depth]]
    margin = _WILD_RANGES * (high - low) or np.inf
    return np.asarray((y < low - margin) | (y > high + margin))


class Fold(NamedTuple):
    train: Data
    held: Data


@dataclass(frozen=True)
class Seen:
    """Rows as one member sees them."""

    data: Data
    view: View
    target: Target

    def __len__(self) -> int:
        return len(self.data.y)

    def take(self, rows: slice) -> tuple[Floats, Floats]:
        return self.view.apply(self.data.X[rows]), self.target.forward(self.data.y[rows])

    def blocks(self, width: int = 0) -> Iterator[tuple[Floats, Floats]]:
        """Each of bounded size, even once it is expanded to `width`."""
        return map(self.take, row_blocks(len(self), max(width, self.view.width), _BLOCK_CELLS))


class Member(Spec):
    """A family with its options. Given too little time, it makes do with a smaller fit."""

    tames: ClassVar[bool] = True

    target: TargetScale = "plain"
    """Whether it learns the target or its logarithm."""
    weight: float = Field(1.0, ge=0, le=10)
    """Its part in the blend."""

    def trial(self, folds: Sequence[Fold], clock: Clock) -> tuple[Self, Floats]:
        """The member with its options tuned, and its predictions for the held rows, joined."""
        raise NotImplementedError

    def fit(self, data: Data, clock: Clock) -> Component:
        raise NotImplementedError

    def see(self, data: Data, pieces: int = 0) -> Seen:
        head = slice(min(_VIEW_ROWS, _VIEW_CELLS // max(1, data.X.shape[1])))
        X = data.X[head]
        y = data.y[head]
        continuous = data.encoding.continuous
        view = View.learn(X, y, continuous, tame=self.tames, pieces=pieces)
        return Seen(data, view, Target.learn(data.y, self.target))


def held_targets(folds: Sequence[Fold]) -> Floats:
    return np.concatenate([fold.held.y for fold in folds])


def in_turn(folds: Sequence[Fold], clock: Clock) -> Iterator[tuple[Fold, Clock]]:
    return ((fold, clock.part(1 / (len(folds) - done))) for done, fold in enumerate(folds))


def best_column(paths: Sequence[Floats], folds: Sequence[Fold]) -> tuple[int, Floats]:
    """Of each fold's predictions under several settings, the best setting and its predictions."""
    joined = np.concatenate(paths).T
    errors = np.sum((joined - held_targets(folds)) ** 2, axis=1)
    best = int(np.nan_to_num(errors, nan=np.inf).argmin())
    return best, joined[best]
