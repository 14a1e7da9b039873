import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.steps.basic import Dense, Elementwise, Standardise
from app.engine.steps.pipeline import Pipeline


@settings(derandomize=True, deadline=None, max_examples=40)
@given(rows=st.sampled_from([0, 1, 33, 700]), distance=st.integers(0, 14), seed=st.integers(0, 99))
def test_fusing_and_slicing_change_nothing(rows, distance, seed):
    random = np.random.default_rng(seed)
    center = 10.0**distance * random.standard_normal(3)
    steps = [
        Standardise(center=center, unit=np.array([0.5, 2.0, np.inf])),
        Dense(weights=random.standard_normal((3, 2000)), bias=random.standard_normal(2000)),
        Elementwise(function="tanh"),
        Dense(weights=random.standard_normal(2000), bias=np.array(1.0)),
    ]
    X = center + random.standard_normal((rows, 3))
    X.flags.writeable = False
    expected = X
    for step in steps:
        expected = step.apply(expected)
    assert Pipeline.of(*steps).apply(X) == pytest.approx(expected, abs=1e-9)


def test_memory_does_not_grow_with_the_widest_step():
    wide = Dense(weights=np.ones((1, 2000)), bias=np.zeros(2000))
    pipeline = Pipeline.of(wide, Dense(weights=np.ones(2000), bias=np.array(0.0)))
    tracemalloc.start()
    scores = pipeline.apply(np.ones((20_000, 1)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scores.tolist() == [2000] * 20_000
    assert peak < 20_000 * 2000 * 8 / 20
