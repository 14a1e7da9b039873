"""The `auto` estimator."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.auto.additive import LinearMember, SplineMember
from app.engine.auto.clock import Clock
from app.engine.auto.kernels import KernelMember
from app.engine.auto.lanes import run_lanes
from app.engine.auto.member import Data, Member
from app.engine.auto.networks import NetworkMember
from app.engine.auto.predictor import Blend, Component
from app.engine.auto.study import Study
from app.engine.data.rows import Rows
from app.engine.families.estimator import Estimator, Fit, Shape, Tuned
from app.engine.families.kernel.scaling import Scaling
from app.engine.monitor import Monitor
from app.errors import Notice

# Of the time that a job allots to each step. Fits get more than theirs, since they make the
# model that is served, and about a seventh of the budget is left for scoring and the report.
_SEARCH_TIME = 0.62
_FIT_TIME = 1.4
# More is kept back on a large table, every row of which is scored; at most half.
_SCORING_SECONDS_A_ROW = 5e-6
_MEASURED_ROWS = 5_000

AnyMember = Annotated[
    LinearMember | SplineMember | KernelMember | NetworkMember, Field(discriminator="family")
]


class Auto(Estimator):
    """Tries linear, spline, kernel and network models, and serves the best one or a blend."""

    searches_itself: ClassVar[bool] = True

    kind: Literal["auto"] = "auto"
    time_budget: float = Field(30.0, ge=1, le=86_400)
    """Seconds for the whole job. It ends sooner when there is nothing left to gain."""
    members: tuple[AnyMember, ...] | None = Field(None, max_length=16)
    """What the search chose. Send it again to refit the same blend with no search."""

    @property
    def tunes(self) -> bool:
        return True

    def is_costly(self, shape: Shape) -> bool:
        return True

    def tune(self, rows: Rows, monitor: Monitor) -> Tuned[Self]:
        if self.members is not None:
            return Tuned(self)
        clock = self._clock(rows, monitor, _SEARCH_TIME)
        members, trials = Study.of(rows, clock).search(clock)
        return Tuned(self.replace(members=tuple(members)), trials)

    def fit(self, rows: Rows, monitor: Monitor, held: Rows | None = None) -> Fit:
        clock = self._clock(rows, monitor, _FIT_TIME)
        scaling = Scaling.of(rows.blocks())
        data = Data.of(rows, clock.seconds)
        fitted = run_lanes(partial(_fit_in_order, data), _lanes(self.members or ()), clock)
        weights = [weight for weight, _ in fitted]
        blend = Blend(
            **scaling.inputs_of(rows),
            components=[component for _, component in fitted],
            weights=weights,
            bias=round(1 - sum(weights), 12) * float(data.y.mean()),
        )
        if monitor.records:
            monitor.record(_error(blend, rows), _error(blend, held) if held else None)
        monitor.advance(1.0)
        return Fit(blend, list(_notices(data, len(rows))))

    @classmethod
    def warm_up(cls) -> None:
        import_module("app.engine.auto.relevance")

    def _clock(self, rows: Rows, monitor: Monitor, factor: float) -> Clock:
        scoring = min(rows.source.table.profile.rows * _SCORING_SECONDS_A_ROW, self.time_budget / 2)
        return Clock((self.time_budget - scoring) * monitor.share * factor, monitor)


def _lanes(members: Sequence[Member]) -> list[list[Member]]:
    """Networks apart from the others. The lightest go first, and leave their spare time."""
    ordered = sorted(members, key=lambda member: (isinstance(member, KernelMember), member.weight))
    networks: list[Member] = [each for each in ordered if isinstance(each, NetworkMember)]
    others = [each for each in ordered if not isinstance(each, NetworkMember)]
    return [lane for lane in (networks, others) if lane]


def _fit_in_order(data: Data, lane: list[Member], clock: Clock) -> list[tuple[float, Component]]:
    return [
        (member.weight, member.fit(data, clock.part(1 / (len(lane) - done))))
        for done, member in enumerate(lane)
    ]


def _notices(data: Data, rows: int) -> Iterator[Notice]:
    if (read := len(data.y) + data.wild_rows) < rows:
        message = f"auto learned from at most {read:,} of the {rows:,} rows, drawn at random."
        yield Notice(code="approximated", message=message)
    if data.wild_rows:
        yield Notice(
            code="outliers_ignored",
            count=data.wild_rows,
            message=f"auto did not learn from {data.wild_rows} row(s) whose target lies far beyond "
            "all others; the metrics still count them. Check them for typing errors.",
        )


def _error(blend: Blend, rows: Rows) -> float:
    X, y = rows.sample(_MEASURED_ROWS)
    return float(np.nan_to_num(np.mean((blend.predict(X) - y) ** 2), nan=np.finfo(float).max))
