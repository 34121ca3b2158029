"""What many paths down the trees leave of their boxes, as arrays, so that numpy can take a step on all of them at once.

A path does not hold a whole box, which would be large in a wide model. It holds its last step, and each step has the
cells that are left to one variable, and points to the step above. All of this carries the truth.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from auditor.model.score import Box, Layout

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Sets = NDArray[Any]  # of loose cells, as bits: 64-bit integers where they fit, and otherwise Python's

BYTES_PER_STEP = 112  # with the room to grow
_BITS = 63  # that a 64-bit integer has besides its sign
_NONE = -1


def as_sets(sets: Sequence[int], layout: Layout) -> Sets:
    most_loose = max(size - ordered for size, ordered in zip(layout.size, layout.ordered))
    return np.array(sets, np.int64 if most_loose <= _BITS else object)


def counted_from(firsts: Ints, counts: Ints) -> Ints:
    """For each first number, so many numbers from it on, all in one array."""
    shifts = np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    return np.asarray(shifts + np.arange(len(shifts)))


class Cells(NamedTuple):
    """Sets of cells, each of one variable: its ordered cells from `first` to just before `end`, and some loose ones."""

    first: Ints
    end: Ints
    loose: Sets

    @property
    def has_any(self) -> Flags:
        return np.asarray((self.first < self.end) | (self.loose != 0))

    def only(self, places: Ints | Flags) -> Cells:
        return Cells(self.first[places], self.end[places], self.loose[places])

    def divided(self, cut: Ints, loose: Sets) -> tuple[Cells, Cells]:
        """The cells that take yes, and those that take no, at a split for each set."""
        yes = Cells(self.first, np.minimum(self.end, cut), self.loose & loose)
        no = Cells(np.maximum(self.first, cut), self.end, self.loose & ~loose)
        return yes, no


class _Steps(NamedTuple):
    above: Ints
    variable: Ints
    box: Ints
    tested: Ints  # by the whole path, as a bit for each variable; variables that are _BITS apart share one
    first: Ints  # these three are the Cells
    end: Ints
    loose: Sets


class Paths:
    """A path is the number of its last step. The cells of the boxes themselves are kept as the first steps."""

    def __init__(self, layout: Layout, boxes: Sequence[Box]) -> None:
        self.boxes = len(boxes)
        columns = [column[:1] if column.count(column[0]) == len(column) else column for column in zip(*boxes)]
        lengths = np.array([len(column) for column in columns])
        self._column = np.cumsum(lengths) - lengths
        self._differs = lengths > 1  # per variable, between the boxes
        firsts, ends, sets = [], [], []
        for column, ordered in zip(columns, layout.ordered):
            for cells in column:
                loose = cells >> ordered
                run = cells ^ (loose << ordered)
                firsts.append(run.bit_length() - run.bit_count())
                ends.append(run.bit_length())
                sets.append(loose)
        self._steps = _Steps(
            above=np.zeros(len(sets), np.int64),
            variable=np.zeros(len(sets), np.int64),
            box=np.zeros(len(sets), np.int64),
            tested=np.zeros(len(sets), np.int64),
            first=np.array(firsts),
            end=np.array(ends),
            loose=as_sets(sets, layout),
        )
        self.count = self._given = len(sets)

    def forget(self) -> None:
        """Drop every path, and keep the boxes."""
        self.count = self._given

    def of_boxes(self, v: int) -> Cells:
        """The variable's cells in each box."""
        return self._cells_at(self._column[v] + self._differs[v] * np.arange(self.boxes))

    def begin(self, boxes: Ints) -> Ints:
        """A new path at the top of each of these boxes, which are given by their places."""
        return self._add(len(boxes), _NONE, _NONE, boxes, 0, 0, 0, 0)

    def extend(self, paths: Ints, variables: Ints, cells: Cells) -> Ints:
        """For each path, a new one that goes on from it, and leaves these cells to the variable."""
        tested = self._steps.tested[paths] | (1 << (variables % _BITS))
        return self._add(len(paths), paths, variables, self._steps.box[paths], tested, *cells)

    def cells(self, paths: Ints, variables: Ints) -> Cells:
        """What each path leaves to its one of the variables. For a leaf's −1 that means nothing."""
        steps = self._steps
        found = self._column[variables] + self._differs[variables] * steps.box[paths]
        waiting = np.flatnonzero((steps.tested[paths] >> (variables % _BITS)) & (variables >= 0))
        at, wanted = paths[waiting], variables[waiting]
        while len(waiting):
            is_latest = steps.variable[at] == wanted
            found[waiting[is_latest]] = at[is_latest]
            at = steps.above[at]
            goes_on = np.flatnonzero(~is_latest & (at != _NONE))
            waiting, at, wanted = waiting[goes_on], at[goes_on], wanted[goes_on]
        return self._cells_at(found)

    def _cells_at(self, steps: Ints) -> Cells:
        return Cells(self._steps.first, self._steps.end, self._steps.loose).only(steps)

    def _add(self, count: int, *fields: Any) -> Ints:
        """Append so many steps, with a value or an array for each field of _Steps. Returns their numbers."""
        start, end = self.count, self.count + count
        if end > len(self._steps.above):
            longer = (np.append(array[:start], np.empty(2 * end - start, array.dtype)) for array in self._steps)
            self._steps = _Steps(*longer)
        for array, values in zip(self._steps, fields):
            array[start:end] = values
        self.count = end
        return np.arange(start, end)
