"""A leaf's prediction and its exact loss.

A cover's rows come out sorted by target. `accumulate` passes over them, and after that any quantile's loss is a few
look-ups in the running sums. Rows with weights need other sums than rows without, which are faster to make.
"""

import math

import numpy as np

from qdl.search.covers import Data, Indices
from qdl.search.lanes import Floats, kernel

# The running sums are [kind, place among the leaf's rows]. Without weights there is one kind:
_BEFORE = 0  # the sum of the targets before this place, each less the least, so that an offset in y costs no precision
# With weights there are three. They add only positive terms, so that a heavy row cannot drown the loss of light ones.
_REACHED = 0  # the weight up to and including this place
_UNDER = 1  # how far the earlier targets lie under this place's, weighted
_OVER = 2  # how far the later targets lie over it


def room_for_sums(data: Data) -> Floats:
    return np.empty((3, len(data.y) + 1))


@kernel
def accumulate(data: Data, rows: Indices, sums: Floats) -> None:
    """Fill `sums` for a leaf of these rows."""
    if data.weighted:
        _accumulate_weighted(data.y, data.weights, rows, sums)
        return
    origin = data.y[rows[0]]
    total = 0.0
    sums[_BEFORE, 0] = 0.0
    for i in range(len(rows)):
        total += data.y[np.uint32(rows[i])] - origin
        sums[_BEFORE, i + 1] = total


@kernel
def _accumulate_weighted(y: Floats, weights: Floats, rows: Indices, sums: Floats) -> None:
    """One walk up from the least target and one down from the greatest, in step."""
    last = len(rows) - 1
    low, high = y[rows[0]], y[rows[last]]
    weight_under = weight_over = under = over = 0.0
    for up in range(len(rows)):
        row = np.uint32(rows[up])
        under += weight_under * (y[row] - low)
        low = y[row]
        weight_under += weights[row]
        sums[_REACHED, up] = weight_under
        sums[_UNDER, up] = under

        down = np.uint32(last - up)
        row = np.uint32(rows[down])
        over += weight_over * (high - y[row])
        high = y[row]
        weight_over += weights[row]
        sums[_OVER, down] = over


@kernel
def leaf(data: Data, rows: Indices, sums: Floats, q: float, linear: bool) -> tuple[float, float]:
    """A leaf's prediction and its pinball loss, once `accumulate` has filled `sums` for these rows."""
    if data.weighted:
        return _weighted_leaf(data.y, rows, sums, q, linear)
    y = data.y
    n = len(rows)
    rank = q * (n - 1) if linear else float(math.ceil(q * n) - 1)
    i = int(rank)
    value = y[rows[i]]
    if rank > i:
        value += (rank - i) * (y[rows[i + 1]] - value)
    height = value - y[rows[0]]
    under = height * (i + 1) - sums[_BEFORE, i + 1]  # how far the targets up to rank i lie under the prediction, in all
    over = sums[_BEFORE, n] - sums[_BEFORE, i + 1] - height * (n - i - 1)
    return value, (1 - q) * max(under, 0.0) + q * max(over, 0.0)


@kernel
def _weighted_leaf(y: Floats, rows: Indices, sums: Floats, q: float, linear: bool) -> tuple[float, float]:
    """Under the linear rule the weights are whole numbers, and a row stands for so many copies of itself."""
    last = len(rows) - 1
    weight = sums[_REACHED, last]
    rank = q * (weight - 1)
    wanted = np.floor(rank) + 1 if linear else q * weight
    i, high = 0, last
    while i < high:  # find the first place that reaches the wanted weight
        middle = (i + high) // 2
        if sums[_REACHED, middle] < wanted:
            i = middle + 1
        else:
            high = middle
    value = y[rows[i]]
    loss = _loss_at(sums, i, q)
    if linear and i < last and sums[_REACHED, i] == wanted:  # between the last copy of one row and the next row
        share = rank - np.floor(rank)
        value += share * (y[rows[i + 1]] - value)
        loss = (1 - share) * loss + share * _loss_at(sums, i + 1, q)
    return value, loss


@kernel
def _loss_at(sums: Floats, place: int, q: float) -> float:
    """The weighted loss of predicting the target at this place."""
    return float((1 - q) * sums[_UNDER, place] + q * sums[_OVER, place])
