"""What `audit learn` records about a fit. The fields of `Metrics` are the keys of metrics.json, in order."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from qdl import QuantileTreeRegressor
from qdl.metrics import coverage, crps, mqe, nll

INTERVALS = (0.25, 0.75), (0.1, 0.9), (0.05, 0.95)


@dataclass(frozen=True)
class RowCounts:
    training: int
    held_out: int
    skipped: int  # for lack of a target


@dataclass(frozen=True)
class Settings:
    max_depth: int
    min_support: int
    leaf: str
    bins: int


@dataclass(frozen=True)
class Scores:
    mqe: float
    score: float
    # These two are None unless the quantiles make a density.
    nll: float | None
    crps: float | None


@dataclass(frozen=True)
class Coverage:
    quantiles: tuple[float, float]  # the ends of an interval
    covered: float  # the share of rows whose target is in it
    mean_width: float


@dataclass(frozen=True)
class Metrics:
    model: str  # its SHA-256
    target: str
    rows: RowCounts
    seed: int
    settings: Settings
    optimal: bool
    stopped: str | None
    quantiles: list[float]
    train_loss: list[float]
    held_out: Scores
    coverage: list[Coverage]

    def to_json(self) -> dict[str, Any]:
        return {"format": "treeproof-learning", "version": 1, **asdict(self)}


def measure(
    trees: QuantileTreeRegressor, X: pd.DataFrame, y: pd.Series[float], *, sha256: str, rows: RowCounts, seed: int
) -> Metrics:
    """The metrics of fitted trees on the held-out rows X and y."""
    return Metrics(
        model=sha256,
        target=str(y.name),
        rows=rows,
        seed=seed,
        settings=Settings(trees.max_depth, trees.min_support_, trees.leaf, trees.bins),
        optimal=trees.optimal_,
        stopped=trees.stopped_,
        quantiles=trees.quantiles_.tolist(),
        train_loss=trees.train_loss_.tolist(),
        held_out=_scores(trees, X, y),
        coverage=[_coverage(trees, X, y, low, high) for low, high in _intervals(trees)],
    )


def _makes_density(trees: QuantileTreeRegressor) -> bool:
    """Whether there are several quantiles, evenly spread, as a count of them is."""
    return isinstance(trees.quantiles, int) and len(trees.quantiles_) > 1


def _scores(trees: QuantileTreeRegressor, X: pd.DataFrame, y: pd.Series[float]) -> Scores:
    loss = mqe(y, trees.predict(X), trees.quantiles_)
    if not _makes_density(trees):
        return Scores(loss, trees.score(X, y), nll=None, crps=None)
    density = trees.predict_density(X)
    return Scores(loss, trees.score(X, y), nll(y, density), crps(y, density))


def _intervals(trees: QuantileTreeRegressor) -> list[tuple[float, float]]:
    """The usual intervals that the quantiles reach and, where the user listed them, the one from first to last."""
    levels = trees.quantiles_.tolist()
    widest = levels[0], levels[-1]
    intervals = [(low, high) for low, high in INTERVALS if levels[0] <= low and high <= levels[-1]]
    if len(levels) > 1 and not _makes_density(trees) and widest not in intervals:
        intervals.append(widest)
    return intervals


def _coverage(trees: QuantileTreeRegressor, X: pd.DataFrame, y: pd.Series[float], low: float, high: float) -> Coverage:
    ends = trees.predict_interval(X, low, high)
    return Coverage((low, high), coverage(y, ends), mean_width=float((ends[:, 1] - ends[:, 0]).mean()))
