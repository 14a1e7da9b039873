"""Shares time among members: in lanes, which run side by side where there are cores."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from app.engine.auto.member import Member
from app.engine.budget import Budget
from app.engine.families.registry import FAMILIES
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import parallel_map

# The schedule is made for a small server. More lanes would each get less time there.
LANES = 2

Result = TypeVar("Result")
LaneWork = Callable[[list[Member], Monitor, Budget], list[Result]]


def lanes_in_turn(members: Sequence[Member]) -> list[list[Member]]:
    return [list(members[lane::LANES]) for lane in range(LANES)]


def lanes_by_family(members: Sequence[Member]) -> list[list[Member]]:
    """Each lane keeps the order of `members`."""
    return [[each for each in members if _lane_of(each) == lane] for lane in range(LANES)]


def in_lanes(
    work: LaneWork[Result], lanes: Sequence[list[Member]], monitor: Monitor, budget: Budget
) -> list[Result]:
    from joblib import effective_n_jobs

    lanes = [lane for lane in lanes if lane]
    if not lanes:
        return []
    # Lanes that must take turns share the time.
    seconds = budget.seconds_left * min(1.0, effective_n_jobs(None) / len(lanes))
    run = partial(_run, work, monitor, 1 / len(lanes), seconds)
    return [result for results in parallel_map(run, lanes, heavy=True) for result in results]


def _lane_of(member: Member) -> int:
    """The slow families take the lanes in turn. The quick ones need hardly any time."""
    slow = [family for family in FAMILIES if not family.is_quick]
    family = type(member.estimator)
    return slow.index(family) % LANES if family in slow else 0


def _run(
    work: LaneWork[Result], monitor: Monitor, share: float, seconds: float, lane: list[Member]
) -> list[Result]:
    return work(lane, monitor.portion(share), Budget(seconds))
