"""About what it takes to build the search's index, which cannot be stopped halfway.

These are heuristics, fitted to boosted trees and to random forests by benchmarks/budgets.py.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from auditor.model.score import Score

_SECONDS_PER_NODE_AND_LEVEL = 9e-8
_BYTES_PER_NODE = 270  # at the peak


class Cost(NamedTuple):
    seconds: float
    size: float  # in bytes


def index_cost(scores: Sequence[Score]) -> Cost:
    return cost_of(sum(len(score.variable) for score in scores), sum(len(score.label) for score in scores))


def cost_of(nodes: float, trees: float) -> Cost:
    levels = math.log2(nodes / max(trees, 1) + 1)
    return Cost(nodes * levels * _SECONDS_PER_NODE_AND_LEVEL, nodes * _BYTES_PER_NODE)
