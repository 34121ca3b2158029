"""The optimal trees of one depth: first by rough bounds, and where those will not do, by fine ones.

Rough bounds are within about a percent, which is enough where a few trees stand out. Where thousands nearly tie, as
when features are alike or the target is mostly noise, the exact stage would enter them all. So it gets only so many
tries. For the quantiles that it leaves open, its trees serve to prune the lattice, and what remains is bounded finely.
The numbers here change only speed.
"""

import math
from dataclasses import replace

import numpy as np

from qdl.search.bounds import Bounds, choose_anchors, lower_bounds, trivial_bounds
from qdl.search.buckets import FINE_BUCKETS, ROUGH_BUCKETS
from qdl.search.budget import Budget
from qdl.search.covers import EVERY_ROW
from qdl.search.exact import Solved, solve
from qdl.search.lanes import LANES, Floats
from qdl.search.lattice import Lattice
from qdl.search.pruning import bytes_to_prune, ceiling, prune

# The exact stage runs in bands of quantiles. They do not depend on the threads, so neither does the result.
BAND = 25  # quantiles
MOST_BANDS = 8
_ROUGH_ANCHORS, _FINE_ANCHORS = 32, 128
# Tries for all bands together. They take about half as long as the rough bounds did.
_TRIES_PER_NODE = 0.1
_LEAST_TRIES = 200


def deepen(lattice: Lattice, depth: int, quantiles: Floats, budget: Budget, tries: float | None = None) -> Solved:
    """The optimal trees of this depth, given the lattice as the depth before left it.

    `tries` replaces the usual number of them. If it is negative, the fine bounds are always drawn.
    """
    stage = f"depth {depth}"
    if depth == 1:
        return _solve_bands(lattice, trivial_bounds(quantiles), quantiles, math.inf, budget, stage)
    lattice.grow(budget, f"{stage}: itemsets")
    anchors = _affordable_anchors(lattice, quantiles, _ROUGH_ANCHORS, budget)
    bounds = lower_bounds(lattice, anchors, ROUGH_BUCKETS, budget, f"{stage}: bounds")
    if bytes_to_prune(lattice, bounds) > budget.memory:
        tries = math.inf
    elif tries is None:
        tries = _LEAST_TRIES + _TRIES_PER_NODE * len(lattice.frontier)
    solved = _solve_bands(lattice, bounds, quantiles, tries, budget, stage)
    if solved.optimal.all():
        return solved

    still_open = ~solved.optimal
    pruned = prune(lattice, bounds, ceiling(anchors, quantiles, solved.losses, still_open), budget, f"{stage}: pruning")
    del bounds  # to make room for the fine ones
    budget = replace(budget, memory=budget.memory - lattice.nbytes)
    anchors = _affordable_anchors(pruned, quantiles[still_open], _FINE_ANCHORS, budget)
    bounds = lower_bounds(pruned, anchors, FINE_BUCKETS, budget, f"{stage}: finer bounds")
    rest = _solve_bands(pruned, bounds, quantiles[still_open], math.inf, budget, stage)
    for k, shape in zip(np.flatnonzero(still_open), rest.shapes):
        solved.shapes[k] = shape
    solved.losses[still_open] = rest.losses
    solved.optimal[still_open] = rest.optimal
    return solved


def _affordable_anchors(lattice: Lattice, quantiles: Floats, most: int, budget: Budget) -> Floats:
    """Up to `most` anchors, but fewer if their bounds would take over a third of the memory that is left."""
    nodes = len(lattice.frontier) + sum(len(level.itemsets) for level in lattice.levels)
    affordable = (budget.memory - 2 * lattice.nbytes) / 3 / (nodes * quantiles.itemsize)
    vectors = max(1, int(min(most, affordable)) // LANES)
    return choose_anchors(quantiles, vectors * LANES)


def _solve_bands(
    lattice: Lattice, bounds: Bounds, quantiles: Floats, tries: float, budget: Budget, stage: str
) -> Solved:
    data = lattice.data
    bands = np.array_split(quantiles, min(MOST_BANDS, math.ceil(len(quantiles) / BAND)))
    memory_per_band = (budget.memory - 2 * lattice.nbytes - bounds.lower.nbytes) / len(bands)

    def solve_band(band: Floats) -> Solved:
        return solve(data, bounds, data.bits[EVERY_ROW], band, memory_per_band, tries / len(bands))

    solved = budget.map(f"{stage}: trees", solve_band, bands)
    return Solved(
        shapes=[shape for band in solved for shape in band.shapes],
        losses=np.concatenate([band.losses for band in solved]),
        optimal=np.concatenate([band.optimal for band in solved]),
    )
