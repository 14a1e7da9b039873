"""Seeded tables with the features x0, x1, … and the target y."""

import numpy as np
import polars as pl


def _table(features: np.ndarray, target: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({f"x{i}": column for i, column in enumerate(features.T)} | {"y": target})


def linear(rows: int, columns: int = 10) -> pl.DataFrame:
    """Mildly correlated features to six decimals, of which every second one matters."""
    rng = np.random.default_rng(0)
    features = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    weights = np.resize([1.0, 0.0, -0.5, 0.0], columns)
    return _table(features.round(6), (features @ weights + rng.standard_normal(rows)).round(6))


def quartic(rows: int) -> pl.DataFrame:
    """The curve of data/quartic.csv."""
    rng = np.random.default_rng(0)
    x = rng.random(rows)
    y = np.polyval([145, -315, 218, -48, 1], x) + 0.5 * rng.standard_normal(rows)
    return _table(x[:, None], y)


def friedman(rows: int) -> pl.DataFrame:
    """Friedman's first function of five features, with five idle ones beside them."""
    rng = np.random.default_rng(0)
    features = rng.random((rows, 10))
    a, b, c, d, e = features.T[:5]
    signal = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return _table(features, signal + rng.standard_normal(rows))


def wide(rows: int) -> pl.DataFrame:
    return linear(rows, 100)


def categorical(rows: int) -> pl.DataFrame:
    """Seven numbers, and three categories with 3, 10 and 30 equally common levels."""
    table = linear(rows)
    for name, levels in {"x0": 3, "x1": 10, "x2": 30}.items():
        rank = (pl.col(name).rank("ordinal") - 1).cast(pl.Int64)
        table = table.with_columns(pl.format("level {}", rank * levels // rows).alias(name))
    return table


def gappy(rows: int) -> pl.DataFrame:
    """A fifth of every feature is missing."""
    rng = np.random.default_rng(1)
    table = linear(rows)
    return table.with_columns(
        table[name].set(pl.Series(rng.random(rows) < 0.2), None) for name in table.columns[:-1]
    )


def ill_conditioned(rows: int) -> pl.DataFrame:
    """Features that differ from each other by a millionth, in units from 1 to a billion."""
    table = linear(rows)
    features = table.drop("y").to_numpy()
    alike = 1000 + features[:, :1] + 1e-6 * features
    return _table(alike * np.logspace(0, 9, 10), table["y"].to_numpy())
