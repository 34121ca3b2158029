"""A sum of trees over cells, in integers: all that an oracle knows of a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.model.narrowing import counted_from

Box = tuple[int, ...]  # per variable, its cells as bits
Point = tuple[int, ...]  # per variable, one cell
Ints = NDArray[np.int64]
BYTES_PER_NODE = 32
_FAR = 1 << 62  # beyond every leaf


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

    @classmethod
    def total(cls, scores: Sequence[Score]) -> Score:
        """The trees of all these, in their order."""
        base = sum(score.base for score in scores)
        scores = [score for score in scores if len(score.label)] or scores[:1]
        if len(scores) == 1:
            return replace(scores[0], base=base)
        first_nodes = list(accumulate((len(score.variable) for score in scores), initial=0))
        sets: dict[int, int] = {}
        indices = [np.array([sets.setdefault(cells, len(sets)) for cells in score.sets]) for score in scores]
        return cls(
            layout=scores[0].layout,
            base=base,
            start=np.concatenate([[0], *(score.start[1:] + first for score, first in zip(scores, first_nodes))]),
            variable=np.concatenate([score.variable for score in scores]),
            number=np.concatenate([score.number for score in scores]),
            loose=np.concatenate([index[score.loose] for score, index in zip(scores, indices)]),
            no=np.concatenate([score.no + first for score, first in zip(scores, first_nodes)]),
            sets=list(sets),
            label=np.concatenate([score.label for score in scores]),
        )

    def __neg__(self) -> Score:
        return replace(self, base=-self.base, number=np.where(self.variable < 0, -self.number, self.number))

    def __add__(self, other: Score) -> Score:
        return Score.total([self, other])

    def only(self, trees: Ints) -> Score:
        """The base, and the trees in these places."""
        if np.array_equal(trees, np.arange(len(self.label))):
            return self
        sizes = self.start[trees + 1] - self.start[trees]
        nodes = counted_from(self.start[trees], sizes)
        return replace(
            self,
            start=np.append(0, np.cumsum(sizes)),
            variable=self.variable[nodes],
            number=self.number[nodes],
            loose=self.loose[nodes],
            no=self.no[nodes] - nodes + np.arange(len(nodes)),  # as far on as it was
            label=self.label[trees],
        )

    @cached_property
    def leaf_ranges(self) -> tuple[Ints, Ints]:
        """Each tree's smallest and largest leaf."""
        is_leaf = self.variable < 0
        lowest = np.minimum.reduceat(np.where(is_leaf, self.number, _FAR), self.start[:-1])
        return lowest, np.maximum.reduceat(np.where(is_leaf, self.number, -_FAR), self.start[:-1])

    def splits_on(self, variables: Sequence[int]) -> Ints:
        """Per tree, how many of its splits test one of these variables."""
        is_listed = np.zeros(len(self.layout.size) + 1, np.bool_)  # a leaf's −1 picks the last entry
        is_listed[list(variables)] = True
        return np.diff(np.searchsorted(np.flatnonzero(is_listed[self.variable]), self.start))

    def tree(self, place: int) -> Tree:
        own = slice(self.start[place], self.start[place + 1])
        nodes = zip(self.variable[own].tolist(), self.number[own].tolist(), self.loose[own].tolist())
        return [number if v < 0 else Split(v, number, self.sets[loose]) for v, number, loose in nodes]

    def trees(self) -> Iterator[Tree]:
        return map(self.tree, range(len(self.label)))

    def yes(self, split: Split) -> int:
        """The cells that take yes."""
        below_cut = (1 << split.cut) - 1
        return below_cut | (split.loose << self.layout.ordered[split.variable])

    def __call__(self, point: Sequence[int]) -> int:
        """The score at a point."""
        number = self.number.data
        return self.base + sum(number[nodes[-1]] for nodes in self.walks(point))

    def walks(self, point: Sequence[int]) -> Iterator[list[int]]:
        """Per tree, the nodes that the point meets, with its leaf last."""
        variable, number, loose, no = self.variable.data, self.number.data, self.loose.data, self.no.data
        ordered = self.layout.ordered
        for at in self.start[:-1].tolist():
            nodes = [at]
            while (v := variable[at]) >= 0:
                cell = point[v]
                yes = cell < number[at] if cell < ordered[v] else (self.sets[loose[at]] >> (cell - ordered[v])) & 1
                at = at + 1 if yes else no[at]
                nodes.append(at)
            yield nodes

    def path(self, point: Point) -> Iterator[tuple[Split, bool]]:
        """Every split that the point meets, and whether it takes yes."""
        for nodes in self.walks(point):
            for at, child in pairwise(nodes):
                yield self._split(at), child == at + 1

    def _split(self, at: int) -> Split:
        return Split(self.variable.item(at), self.number.item(at), self.sets[self.loose.item(at)])

    def reached(self, box: Box) -> list[list[tuple[int, dict[int, int]]]]:
        """Per tree, the leaves that `box` reaches: each one's value, and the cells left to its path's variables."""
        found = []
        for root in self.start[:-1].tolist():
            leaves = []
            stack = [(root, dict[int, int]())]
            while stack:
                at, path = stack.pop()
                v = self.variable.item(at)
                if v < 0:
                    leaves.append((self.number.item(at), path))
                    continue
                cells = path.get(v, box[v])
                yes = self.yes(self._split(at))
                if cells & ~yes:
                    stack.append((self.no.item(at), {**path, v: cells & ~yes}))
                if cells & yes:
                    stack.append((at + 1, {**path, v: cells & yes}))
            found.append(leaves)
        return found


def box_of(point: Point) -> Box:
    return tuple(1 << cell for cell in point)


def with_cells(box: Box, variable: int, cells: int) -> Box:
    return (*box[:variable], cells, *box[variable + 1 :])


def inside(point: Point, box: Box) -> bool:
    return all((cells >> cell) & 1 for cell, cells in zip(point, box))
