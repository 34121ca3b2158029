"""A sum of trees over cells, in integers: all that an oracle knows of a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Box = tuple[int, ...]  # per variable, its cells as bits
Point = tuple[int, ...]  # per variable, one cell
Ints = NDArray[np.int64]


class Layout(NamedTuple):
    """The variables' cells. In a box, a variable's first `run` cells, its numbers, appear as one run or not at all."""

    size: tuple[int, ...]  # per variable: how many cells it has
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
    start: Ints  # per tree, and the end: its first node
    variable: Ints  # per node; -1 at a leaf
    number: Ints  # a leaf's value, or a split's cut
    loose: Ints  # an index into `sets`
    no: Ints  # the no child; the yes child is the next node
    sets: list[int]  # of loose cells, as in Split
    label: Ints  # per tree, its name in proofs: 2 · its place in the model file, plus 1 on the second side of a pair

    @classmethod
    def of(cls, layout: Layout, base: int, trees: Iterable[Tree], labels: Sequence[int] = ()) -> Score:
        """From trees as lists. Without `labels`, they are named by their places."""
        trees = list(trees)
        sets: dict[int, int] = {0: 0}  # each set of loose cells, and its index
        fields: list[tuple[int, int, int]] = []  # per node: its variable, number and loose
        no = [0] * sum(map(len, trees))
        waiting: list[int] = []  # the splits whose no child is still to come
        for node in chain.from_iterable(trees):
            if isinstance(node, Split):
                waiting.append(len(fields))
                fields.append((node.variable, node.cut, sets.setdefault(node.loose, len(sets))))
            else:
                fields.append((-1, node, 0))
                if waiting:  # the node after a leaf is the no child of the latest such split
                    no[waiting.pop()] = len(fields)
        variable, number, loose = np.array(fields, np.int64).reshape(-1, 3).T.copy()
        return cls(
            layout=layout,
            base=base,
            start=np.array([0, *accumulate(map(len, trees))], np.int64),
            variable=variable,
            number=number,
            loose=loose,
            no=np.array(no, np.int64),
            sets=list(sets),
            label=np.array(labels or range(0, 2 * len(trees), 2), np.int64),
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
        nodes = [number if v < 0 else Split(v, number, loose) for v, number, loose, _ in self._nodes]
        return [nodes[start:end] for start, end in pairwise(self.start.tolist())]

    def yes(self, split: Split) -> int:
        """The cells that take yes."""
        below_cut = (1 << split.cut) - 1
        return below_cut | (split.loose << self.layout.ordered[split.variable])

    @cached_property
    def _nodes(self) -> list[tuple[int, int, int, int]]:
        """Each node's variable, number, set of loose cells and no child, as plain tuples, for speed."""
        sets = map(self.sets.__getitem__, self.loose.tolist())
        return list(zip(self.variable.tolist(), self.number.tolist(), sets, self.no.tolist()))

    def __call__(self, point: Sequence[int]) -> int:
        """The score at a point."""
        nodes = self._nodes
        ordered = self.layout.ordered
        total = self.base
        for at in self.start[:-1].tolist():
            v, number, loose, no = nodes[at]
            while v >= 0:
                cell = point[v]
                yes = cell < number if cell < ordered[v] else (loose >> (cell - ordered[v])) & 1
                at = at + 1 if yes else no
                v, number, loose, no = nodes[at]
            total += number
        return total

    def path(self, point: Point) -> Iterator[tuple[Split, bool]]:
        """Every split that the point meets, and whether it takes yes."""
        for at in self.start[:-1].tolist():
            v, number, loose, no = self._nodes[at]
            while v >= 0:
                split = Split(v, number, loose)
                yes = bool((self.yes(split) >> point[v]) & 1)
                yield split, yes
                at = at + 1 if yes else no
                v, number, loose, no = self._nodes[at]

    def reached(self, box: Box) -> list[list[tuple[int, dict[int, int]]]]:
        """Per tree, the leaves that `box` reaches: each one's value, and the cells left to its path's variables."""
        found = []
        for root in self.start[:-1].tolist():
            leaves = []
            stack = [(root, dict[int, int]())]
            while stack:
                at, path = stack.pop()
                v, number, loose, no = self._nodes[at]
                if v < 0:
                    leaves.append((number, path))
                    continue
                cells = path.get(v, box[v])
                yes = self.yes(Split(v, number, loose))
                if cells & ~yes:
                    stack.append((no, {**path, v: cells & ~yes}))
                if cells & yes:
                    stack.append((at + 1, {**path, v: cells & yes}))
            found.append(leaves)
        return found

    def ceiling(self, box: Box) -> int:
        """The cheap bound: the base plus each tree's best reachable leaf."""
        return self.base + sum(max(value for value, _ in leaves) for leaves in self.reached(box))


def box_of(point: Point) -> Box:
    return tuple(1 << cell for cell in point)


def with_cells(box: Box, variable: int, cells: int) -> Box:
    return (*box[:variable], cells, *box[variable + 1 :])


def inside(point: Point, box: Box) -> bool:
    return all((cells >> cell) & 1 for cell, cells in zip(point, box))
