"""The real rows that a box should cover, as cells. They steer a search, and nothing here carries the truth."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from auditor.algorithms.sample import FAR, Encoded, Sample, clamped
from auditor.model.goal import Goal
from auditor.model.packing import pack, unpack
from auditor.model.predict import directions_of
from auditor.model.score import Box, Ints, Layout, Point
from auditor.model.space import Space
from auditor.model.variable import run_of
from auditor.tables.rows import sampled

Flags = NDArray[np.bool_]
_MOST_ROWS = 50_000  # more would slow each step of a search, and hardly change where it goes


@dataclass(frozen=True)
class Crowd:
    """Some rows of the domain, with their scores."""

    layout: Layout
    cells: NDArray[np.int32]  # variables × rows
    scores: Ints  # outputs × rows
    source: Encoded  # the rows that it was made from
    places: Ints  # of its own rows among those

    @classmethod
    def of(cls, space: Space, rows: Encoded) -> Crowd:
        """Of the rows that lie in the domain."""
        sample = Sample(space, space.where(None), rows)
        scores = [sample.values(space.score(output)) for output in range(len(space.model.outputs))]
        return cls(space.layout, sample.points.T.copy(), np.array(scores), rows, sample.places)

    @classmethod
    def to_steer_by(cls, space: Space, rows: Encoded) -> Crowd:
        """The same, but of a sample if there are very many."""
        return cls.of(space, rows[sampled(np.arange(len(rows)), _MOST_ROWS, seed=0)])

    def __len__(self) -> int:
        return len(self.places)

    def only(self, kept: Flags) -> Crowd:
        cells = self.cells.compress(kept, axis=1)
        return replace(self, cells=cells, scores=self.scores[:, kept], places=self.places[kept])

    def point(self, position: int) -> Point:
        return tuple(self.cells[:, position].tolist())

    def _room(self, goal: Goal) -> Ints:
        """Per row, how far it stays below the nearest `safe` limit. No safe box holds a row with less than 0."""
        directions = directions_of(goal, self.scores)
        rooms = [clamped(limit.safe, FAR) - values for values, limit in zip(directions, goal.limits) if limit]
        least: Ints = np.min(rooms, axis=0)
        return least

    def meeting(self, *goals: Goal) -> Crowd:
        """The rows that meet one of the goals, in the library too."""
        return self.only(np.any([self._room(goal) >= 0 for goal in goals], axis=0))

    def among(self, v: int, cells: int) -> Flags:
        """Per row, whether a variable is in one of these cells."""
        among: Flags = unpack(cells, self.layout.size[v]).view(np.bool_).take(self.cells[v])
        return among

    def inside(self, box: Box) -> Flags:
        """Per row, whether the box covers it."""
        inside = np.ones(len(self), np.bool_)
        for v, (cells, full) in enumerate(zip(box, self.layout.full)):
            if cells != full:
                inside &= self.among(v, cells)
        return inside

    def count(self, box: Box) -> int:
        """How many rows the box covers."""
        return int(self.inside(box).sum())

    def histogram(self, v: int) -> Ints:
        """Per cell of a variable, how many rows are in it."""
        return np.bincount(self.cells[v], minlength=self.layout.size[v])

    def hull(self, point: Point) -> Box:
        """The smallest box that holds the point and every row."""
        box = []
        for v, cell in enumerate(point):
            used = self.histogram(v) > 0
            used[cell] = True
            numbers = np.flatnonzero(used[: self.layout.run[v]]).tolist()
            between = run_of(numbers[0], numbers[-1]) if numbers else 0
            box.append(pack(used) | between)
        return tuple(box)
