"""A sum of trees over cells, in integers: all that an oracle knows of a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Box = tuple[int, ...]  # per variable, its cells as bits
Point = tuple[int, ...]  # per variable, one cell
Ints = NDArray[np.int64]


class Layout(NamedTuple):
    """The variables' cells. In a box, a variable's first `run` cells, its numbers, appear as one run or not at all."""

    size: tuple[int, ...]
    run: tuple[int, ...]
    ordered: tuple[int, ...]  # `run` where every test is a threshold on those cells, else 0; the other cells are loose

    @property
    def full(self) -> Box:
        return tuple((1 << n) - 1 for n in self.size)


class Split(NamedTuple):
    """Yes for the ordered cells below `cut`, and for the loose cells whose bits, counted from the first, are set."""

    variable: int
    cut: int
    loose: int


Tree = list[Split | int]  # in preorder: a split, its yes subtree, its no subtree


@dataclass(frozen=True, eq=False)
class Score:
    """Trees as flat arrays in preorder. A leaf that no input reaches may be present."""

    layout: Layout
    base: int
    start: Ints
    variable: Ints  # -1 at a leaf
    number: Ints  # a leaf's value, or a split's cut
    loose: Ints  # an index into `sets`
    no: Ints
    sets: list[int]
    label: Ints  # per tree, its name in proofs: 2 · its place in the model file, plus 1 on the second side of a pair

    @classmethod
    def of(cls, layout: Layout, base: int, trees: Iterable[Tree], labels: Sequence[int] = ()) -> Score:
        trees = list(trees)
        sets: dict[int, int] = {0: 0}
        rows: list[list[int]] = []
        for tree in trees:
            waiting: list[list[int]] = []
            for node in tree:
                if waiting and rows[-1][0] < 0:
                    waiting.pop()[3] = len(rows)
                if isinstance(node, Split):
                    rows.append([node.variable, node.cut, sets.setdefault(node.loose, len(sets)), 0])
                    waiting.append(rows[-1])
                else:
                    rows.append([-1, node, 0, 0])
        start = np.array([0, *accumulate(map(len, trees))], np.int64)
        variable, number, loose, no = np.array(rows, np.int64).reshape(-1, 4).T.copy()
        return cls(
            layout,
            base,
            start,
            variable,
            number,
            loose,
            no,
            list(sets),
            np.array(labels or range(0, 2 * len(trees), 2), np.int64),
        )

    def __neg__(self) -> Score:
        return replace(self, base=-self.base, number=np.where(self.variable < 0, -self.number, self.number))

    def __add__(self, other: Score) -> Score:
        """Both sets of trees, in that order."""
        nodes = len(self.variable)
        return Score(
            self.layout,
            self.base + other.base,
            np.append(self.start, other.start[1:] + nodes),
            np.append(self.variable, other.variable),
            np.append(self.number, other.number),
            np.append(self.loose, other.loose + len(self.sets)),
            np.append(self.no, other.no + nodes),
            self.sets + other.sets,
            np.append(self.label, other.label),
        )

    def trees(self) -> list[Tree]:
        nodes = [n if v < 0 else Split(v, n, s) for v, n, s, _ in self._nodes]
        return [nodes[a:b] for a, b in zip(self.start.tolist(), self.start[1:].tolist())]

    def yes(self, split: Split) -> int:
        """The cells that take yes."""
        return (1 << split.cut) - 1 | split.loose << self.layout.ordered[split.variable]

    @cached_property
    def _nodes(self) -> list[tuple[int, int, int, int]]:
        sets = map(self.sets.__getitem__, self.loose.tolist())
        return list(zip(self.variable.tolist(), self.number.tolist(), sets, self.no.tolist()))

    def __call__(self, point: Sequence[int]) -> int:
        nodes, ordered, total = self._nodes, self.layout.ordered, self.base
        for i in self.start[:-1].tolist():
            v, number, loose, no = nodes[i]
            while v >= 0:
                cell = point[v]
                i = i + 1 if (cell < number if cell < ordered[v] else loose >> cell - ordered[v] & 1) else no
                v, number, loose, no = nodes[i]
            total += number
        return total

    def path(self, point: Point) -> Iterator[tuple[Split, bool]]:
        """Every split that the point meets, and whether it takes yes."""
        for i in self.start[:-1].tolist():
            while self._nodes[i][0] >= 0:
                split = Split(*self._nodes[i][:3])
                yes = bool(self.yes(split) >> point[split.variable] & 1)
                yield split, yes
                i = i + 1 if yes else self._nodes[i][3]

    def reached(self, box: Box) -> list[list[tuple[int, dict[int, int]]]]:
        """Per tree, the leaves that `box` reaches, each with the cells left to the variables on its path."""
        found = []
        for root in self.start[:-1].tolist():
            leaves, stack = [], [(root, dict[int, int]())]
            while stack:
                i, path = stack.pop()
                v, number, loose, no = self._nodes[i]
                if v < 0:
                    leaves.append((number, path))
                    continue
                cells, yes = path.get(v, box[v]), self.yes(Split(v, number, loose))
                stack += [(j, {**path, v: c}) for j, c in ((no, cells & ~yes), (i + 1, cells & yes)) if c]
            found.append(leaves)
        return found

    def ceiling(self, box: Box) -> int:
        """The cheap bound: each tree's best reachable leaf."""
        return self.base + sum(max(value for value, _ in leaves) for leaves in self.reached(box))


def box_of(point: Point) -> Box:
    return tuple(1 << cell for cell in point)


def with_cells(box: Box, variable: int, cells: int) -> Box:
    return (*box[:variable], cells, *box[variable + 1 :])


def inside(point: Point, box: Box) -> bool:
    return all(cells >> cell & 1 for cell, cells in zip(point, box))
