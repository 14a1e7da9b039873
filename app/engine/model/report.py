"""What a model's record says about it."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

from app.engine.objectives.metrics import Metrics
from app.errors import Notice

Verdict = Literal["good", "underfit", "overfit", "no_signal", "suspect"]


class RowCounts(BaseModel):
    train: int
    validation: int
    dropped: int


class MetricsPair(BaseModel):
    train: Metrics
    validation: Metrics | None


class Diagnosis(BaseModel):
    verdict: Verdict
    message: str


class TermSummary(NamedTuple):
    terms: list[str]
    mean: list[float]
    variance: list[float]
    weights: list[float] | None
    bias: float | None


class Report(BaseModel):
    rows: RowCounts
    terms: list[str]
    mean: list[float]
    variance: list[float]
    weights: list[float] | None
    bias: float | None
    metrics: MetricsPair
    diagnosis: Diagnosis | None
    warnings: list[Notice]
