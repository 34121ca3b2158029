"""What `audit learn` records about a fit. The fields of `Metrics` are the keys of metrics.json, in order."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from auditor.cli.learn_rows import Division, Sample
from qdl import QuantileTreeRegressor
from qdl.inputs import is_count
from qdl.metrics import coverage, crps, effective_rows, mqe, nll, shares_under

INTERVALS = (0.25, 0.75), (0.1, 0.9), (0.05, 0.95)
_DEVIATIONS = 1.96  # within which chance stays 19 times in 20
Verdict = Literal["right", "narrow", "wide", "ties"]


@dataclass(frozen=True)
class RowCounts:
    training: int
    held_out: int
    skipped: int  # for lack of a target or of weight
    calibration: int


@dataclass(frozen=True)
class Settings:
    max_depth: int
    min_support: int
    leaf: str
    bins: int
    base: str | None
    weight: str | None  # the column


@dataclass(frozen=True)
class Effect:
    columns: tuple[str, ...]  # one for a curve, two for a map
    effect: float


@dataclass(frozen=True)
class Base:
    intercept: float
    terms: list[Effect]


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
    covered_without_ends: float
    margin_of_error: float
    interpolated: bool  # whether an end is no fitted quantile
    verdict: Verdict

    @property
    def nominal(self) -> float:
        return self.quantiles[1] - self.quantiles[0]


@dataclass(frozen=True)
class WorstQuantile:
    """The quantile whose share of targets under it is farthest from its level. Ties count in its favour."""

    quantile: float
    share: float
    margin_of_error: float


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
    worst_quantile: WorstQuantile
    base: Base | None

    def to_json(self) -> dict[str, Any]:
        return {"format": "treeproof-learning", "version": 1, **asdict(self)}


def measure(trees: QuantileTreeRegressor, rows: Division, *, sha256: str, skipped: int, seed: int) -> Metrics:
    """The metrics of fitted trees on the held-out rows."""
    held = rows.held_out
    weight = None if held.weights is None else str(held.weights.name)
    return Metrics(
        model=sha256,
        target=str(held.y.name),
        rows=RowCounts(len(rows.training.y), len(held.y), skipped, len(rows.calibration.y)),
        seed=seed,
        settings=Settings(trees.max_depth, trees.min_support_, trees.leaf, trees.bins, trees.base, weight),
        optimal=trees.optimal_,
        stopped=trees.stopped_,
        quantiles=trees.quantiles_.tolist(),
        train_loss=trees.train_loss_.tolist(),
        held_out=_scores(trees, held),
        coverage=[_coverage(trees, rows, low, high) for low, high in _intervals(trees)],
        worst_quantile=_worst_quantile(trees, held),
        base=_base(trees),
    )


def _base(trees: QuantileTreeRegressor) -> Base | None:
    if trees.base_ is None:
        return None
    return Base(trees.base_.intercept, [Effect(term.names, term.effect) for term in trees.base_.terms])


def _makes_density(trees: QuantileTreeRegressor) -> bool:
    """Whether there are several quantiles, evenly spread, as a count of them is."""
    return is_count(trees.quantiles) and len(trees.quantiles_) > 1


def _scores(trees: QuantileTreeRegressor, held: Sample) -> Scores:
    X, y, weights = held
    loss = mqe(y, trees.predict(X), trees.quantiles_, weights)
    if not _makes_density(trees):
        return Scores(loss, trees.score(*held), nll=None, crps=None)
    density = trees.predict_density(X)
    return Scores(loss, trees.score(*held), nll(y, density, weights), crps(y, density, weights))


def _worst_quantile(trees: QuantileTreeRegressor, held: Sample) -> WorstQuantile:
    below, up_to, margin = shares_under(held.y, trees.predict(held.X), held.weights)
    shares = np.clip(trees.quantiles_, below, up_to)
    worst = np.abs(shares - trees.quantiles_).argmax()
    return WorstQuantile(float(trees.quantiles_[worst]), float(shares[worst]), margin)


def _intervals(trees: QuantileTreeRegressor) -> list[tuple[float, float]]:
    """The usual intervals that the quantiles reach and, where the user listed them, the one from first to last."""
    levels = trees.quantiles_.tolist()
    widest = levels[0], levels[-1]
    intervals = [(low, high) for low, high in INTERVALS if levels[0] <= low and high <= levels[-1]]
    if len(levels) > 1 and not _makes_density(trees) and widest not in intervals:
        intervals.append(widest)
    return intervals


def _coverage(trees: QuantileTreeRegressor, rows: Division, low: float, high: float) -> Coverage:
    X, y, weights = rows.held_out
    ends = trees.predict_interval(X, low, high)
    covered = coverage(y, ends, weights)
    without_ends = coverage(y, ends, weights, ends=False)
    margin = _margin_of_error(rows, high - low)
    return Coverage(
        quantiles=(low, high),
        covered=covered,
        mean_width=float(np.average(ends[:, 1] - ends[:, 0], weights=weights)),
        covered_without_ends=without_ends,
        margin_of_error=margin,
        interpolated=not np.isin([low, high], trees.quantiles_).all(),
        verdict=_verdict(high - low, covered, without_ends, margin),
    )


def _margin_of_error(rows: Division, nominal: float) -> float:
    """How far chance can take a right interval's coverage: that of the held-out rows, and of any that calibrated it."""
    samples = [sample for sample in (rows.held_out, rows.calibration) if len(sample.y)]
    variance = sum(nominal * (1 - nominal) / effective_rows(len(sample.y), sample.weights) for sample in samples)
    return _DEVIATIONS * math.sqrt(variance)


def _verdict(nominal: float, covered: float, without_ends: float, margin: float) -> Verdict:
    """With ties, no interval need cover exactly its share. A right one has it between `without_ends` and `covered`."""
    if covered < nominal - margin:
        return "narrow"
    if without_ends > nominal + margin:
        return "wide"
    return "ties" if covered > nominal + margin else "right"
