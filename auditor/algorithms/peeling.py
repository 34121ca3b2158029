"""Where to cut a box that is not safe, so that it loses much of its worst score and few of its rows.

The score is measured along each variable through the worst point. A cut takes away that point's cell, and perhaps more
beyond it. The best cut lowers its line by most, for the share of the rows that it loses. All of this is a heuristic.

After the peeling of Friedman and Fisher, Bump hunting in high-dimensional data (1999).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from auditor.algorithms.crowd import Crowd, Flags
from auditor.model import reach
from auditor.model.packing import pack, unpack
from auditor.model.score import Box, Ints, Point, Score
from auditor.solvers.budget import Budget

if TYPE_CHECKING:
    from auditor.model.lines import Lines

_MOST_NODES_TO_LAY_OUT = 100_000  # for a larger score, Lines of each variable would take longer than they save
_MOST_NODES_TO_KEEP = 5_000_000  # in the Lines of all variables together
_LINES: WeakKeyDictionary[Score, dict[int, Lines]] = WeakKeyDictionary()  # by variable; they are slow to make


class Cut(NamedTuple):
    worth: float
    v: int
    kept: int  # the variable's cells that stay


def best_cut(
    score: Score, box: Box, worst: Point, row: Point, crowd: Crowd, haste: float, budget: Budget
) -> Cut | None:
    """The best cut that leaves out `worst` and keeps `row`. None if they are the same point.

    The crowd lies in the box. `haste` is added to the loss of every cut, so more of it gives fewer and deeper cuts.
    When the time is up, it is the best on the variables that have had their turn.
    """
    cuts: list[Cut] = []
    for v, cells in enumerate(box):
        if worst[v] == row[v]:
            continue
        if cuts and budget.is_late:
            break
        line = _line(score, v, worst)
        rows = crowd.histogram(v)
        allowed = unpack(cells, len(line)).view(np.bool_)
        for order in _orders(line, allowed, score.layout.run[v], worst[v], row[v]):
            worths = _worths(line, rows, allowed, order, worst[v], haste)
            last = int(worths.argmax())
            kept = allowed.copy()
            kept[order[: last + 1]] = False
            cuts.append(Cut(float(worths[last]), v, pack(kept)))
    return max(cuts, default=None)


def _line(score: Score, v: int, point: Point) -> Ints:
    """The score in each cell of one variable, with the others as in the point."""
    from auditor.model.lines import Lines

    nodes = len(score.variable)
    if nodes > _MOST_NODES_TO_LAY_OUT or nodes * len(point) > _MOST_NODES_TO_KEEP:
        return reach.line(score, point, v)
    lines = _LINES.setdefault(score, {})
    if v not in lines:
        lines[v] = Lines(score, v)
    line: Ints = lines[v](np.array([point], np.int32))[0]
    return line


def _orders(line: Ints, allowed: Flags, run: int, worst: int, own: int) -> Iterator[Ints]:
    """The orders in which a variable's cells may go. Each has the cell `worst`, and not the row's `own`.

    Numbers, which are the first `run` cells, go from one end, so that the rest stay one run. Others go worst first.
    """
    cells = np.flatnonzero(allowed)
    numbers = cells[cells < run]
    if worst >= run:
        loose = cells[(cells >= run) & (cells != own)]
        yield loose[np.argsort(-line[loose], kind="stable")]
    elif own >= run:
        yield numbers
        yield numbers[::-1]
    elif worst < own:
        yield numbers[numbers < own]
    else:
        yield numbers[numbers > own][::-1]


def _worths(line: Ints, rows: Ints, allowed: Flags, order: Ints, worst: int, haste: float) -> np.ndarray:
    """For each place in the order, the worth of the cut that takes the cells up to it. It is −1 if `worst` stays."""
    staying = allowed.copy()
    staying[order] = False
    backwards = np.append(line[staying].max(), line[order[:0:-1]])
    highest_left = np.maximum.accumulate(backwards)[::-1]
    fall = np.maximum(line[worst] - highest_left, 0) + 1.0  # among cuts that lower nothing, the least loss wins

    before = rows.sum() + 1
    after = before - np.cumsum(rows[order])
    loss = (before - after) / np.sqrt(before * after)  # near log(before / after), and the same on every machine
    worths: np.ndarray = fall / (loss + haste)
    worths[: order.tolist().index(worst)] = -1
    return worths
