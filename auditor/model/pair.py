"""Pairs of inputs, and the difference between a score of the second and a score of the first.

Each varied variable gets a twin, which the second input reads; the other variables are shared. With two models, the
second input goes to the previous one. Two trees that are paired are multiplied out into one difference tree
(product.py), in which a path that both inputs follow gives 0. That is what keeps the search's bound tight. Which trees
are paired is a heuristic: the difference has the same value either way.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from auditor.model.links import RealPoint
from auditor.model.product import FIRST, SECOND, Product, Subtree, Subtrees, TooLargeError
from auditor.model.score import Box, Layout, Point, Score, Tree
from auditor.model.space import Space

T = TypeVar("T")

# Leaves of products before they collapse, which is how the checker holds them.
MOST_PER_PAIR = 5_000
MOST_IN_ALL = 1_000_000
GROWTH = 3  # trees of two shapes whose product is larger than this many times both are too unlike to gain by it
DEEPEST = 400  # levels of a product, which is built by recursion
_LONG = 500  # nodes


@dataclass(frozen=True, eq=False)
class Difference:
    """Second minus first. It holds on `box` only."""

    layout: Layout
    box: Box
    base: int
    trees: dict[int, Tree]  # by their labels in proofs
    low: int  # with each tree's smallest leaf
    high: int  # and with its largest

    @cached_property
    def score(self) -> Score:
        return Score.of(self.layout, self.base, list(self.trees.values()) or [[0]], list(self.trees))

    def ceiling(self, sign: int) -> int:
        """The cheap bound on sign · difference."""
        return self.high if sign > 0 else -self.low


class Differences(NamedTuple):
    on: list[Difference]  # per box
    pairs: list[tuple[int, int]]  # the trees that were multiplied out, by their places in the model files


def _never() -> bool:
    return False


class Pair:
    """A point of a pair has a cell for each variable of the space, and then one for the twin of each in `vary`.

    Those are the `varied` ones and then, unless they are not to `follow`, the computed variables that depend on them.
    """

    def __init__(self, space: Space, varied: Sequence[int] = (), follow: bool = True) -> None:
        self.space = space
        self.varied = tuple(varied)
        self.followers = tuple(space.links.followers(varied)) if space.links and follow else ()
        self.vary = self.varied + self.followers
        self.twins = {v: len(space.variables) + i for i, v in enumerate(self.vary)}
        self.is_linked = bool(space.links and space.links.linked.intersection(varied))
        self.layout = Layout(*map(self.double, space.layout))
        self._scores: dict[tuple[int, int], Score] = {}
        self._subtrees = Subtrees(self.layout, self.twins)

    @property
    def has_steps(self) -> bool:
        """Whether the sides may differ by the error of a stepped feature, which is more than rounding."""
        models = self.space.models
        if len(models) > 1:
            return any(model.stepped for model in models)
        return any(self.space.names[v] in models[0].stepped for v in self.vary)

    def double(self, each: tuple[int, ...]) -> tuple[int, ...]:
        """A box or a point, with every twin like its variable."""
        return each + tuple(each[v] for v in self.vary)

    def inputs(self, point: tuple[T, ...]) -> tuple[tuple[T, ...], tuple[T, ...]]:
        """The first and the second input, each as a point of the space; or the same for their values."""
        first = point[: len(self.space.variables)]
        return first, tuple(point[self.twins.get(v, v)] for v in range(len(first)))

    def swapped(self, point: Point) -> Point:
        """The same two inputs in the other order."""
        cells = self._swapped(point)
        return RealPoint.of(cells, self._swapped(point.values)) if isinstance(point, RealPoint) else cells

    def _swapped(self, each: tuple[T, ...]) -> tuple[T, ...]:
        return self.inputs(each)[SECOND] + tuple(each[v] for v in self.vary)

    def plain(self, side: int, output: int) -> Score:
        """A score of the model that gets this side's input, over one input."""
        which = side % len(self.space.models)  # with one model, both sides go to it
        if (which, output) not in self._scores:
            self._scores[which, output] = self.space.score(output, which)
        return self._scores[which, output]

    def score(self, side: int, output: int) -> Score:
        """That score over pairs, where it reads this side's input."""
        score = self.plain(side, output)
        read_as = self.inputs(tuple(range(len(self.layout.size))))[side]
        variable = np.array([*read_as, -1])[score.variable]  # a leaf's -1 picks the last entry, and so stays -1
        return replace(score, layout=self.layout, variable=variable, label=score.label | side)

    def differences(
        self, outputs: Sequence[int], boxes: Sequence[Box], late: Callable[[], bool] = _never
    ) -> Differences:
        """On each box, the second input's score for `outputs[1]` minus the first input's for `outputs[0]`.

        Two trees stay apart if their product is too large, or once it is `late`. That loosens bounds, and nothing else.
        """
        first = self.plain(FIRST, outputs[FIRST])
        second = self.plain(SECOND, outputs[SECOND])
        products, pairs = self._multiply(first, second, boxes, late)
        apart = self._left_apart(outputs, pairs)
        base = second.base - first.base
        apart_low, apart_high = _reach(apart)
        on = []
        for box, trees in zip(boxes, products):
            low, high = _reach(trees)
            on.append(
                Difference(self.layout, box, base, trees | apart, base + apart_low + low, base + apart_high + high)
            )
        first_places = np.flatnonzero(self.space.models[0].nodes.output == outputs[FIRST]).tolist()
        second_places = np.flatnonzero(self.space.models[-1].nodes.output == outputs[SECOND]).tolist()
        # The checker multiplies a pair out on all boxes at once. That would square a long staircase, such as an
        # offset's, which tests only what the boxes fix, and so gives the same bounds when it stands alone.
        fixed = [v for v, twin in self.twins.items() if all(_is_one_cell(box[v], box[twin]) for box in boxes)]
        needed = [(i, j) for i, j in pairs if not (_is_staircase(first, i, fixed) and _is_staircase(second, j, fixed))]
        return Differences(on, [(first_places[i], second_places[j]) for i, j in needed])

    def _multiply(
        self, first: Score, second: Score, boxes: Sequence[Box], late: Callable[[], bool]
    ) -> tuple[list[dict[int, Tree]], list[tuple[int, int]]]:
        """Per box, the products that are not just 0, by label; and the paired trees, by place in the scores."""
        subtrees = self._subtrees
        first_roots, second_roots = subtrees.roots(first), subtrees.roots(second)
        gaps = [subtrees.gaps_in(box) for box in boxes]
        products: list[dict[int, Tree]] = [{} for _ in boxes]
        pairs = []
        leaves_left = MOST_IN_ALL
        for i, j in self._partners(first_roots, second_roots).items():
            a, b = subtrees[first_roots[i]], subtrees[second_roots[j]]
            most = min(_worth_multiplying(a, b), leaves_left)
            made: dict[int, Product] = {}
            try:
                for place, box_gaps in enumerate(gaps):
                    if a is not b or a.gaps & box_gaps:
                        made[place] = subtrees.product(a, b, boxes[place], box_gaps, 0 if late() else most, DEEPEST)
            except TooLargeError:
                continue
            for place, product in made.items():
                if product.tree != [0]:
                    products[place][int(first.label[i])] = product.tree
            pairs.append((i, j))
            leaves_left -= max((product.leaves for product in made.values()), default=0)
        return products, pairs

    def _left_apart(self, outputs: Sequence[int], pairs: list[tuple[int, int]]) -> dict[int, Tree]:
        """The trees that are in no pair, by label. Those of the first side are negated."""
        apart: dict[int, Tree] = {}
        for side in (FIRST, SECOND):
            count = len(self.plain(side, outputs[side]).label)
            single = sorted(set(range(count)) - {pair[side] for pair in pairs})
            if single:
                score = self.score(side, outputs[side])
                trees = (score if side == SECOND else -score).trees()
                apart |= {int(score.label[place]): trees[place] for place in single}
        return apart

    def _partners(self, first: list[int], second: list[int]) -> dict[int, int]:
        """For each first tree, a second to pair it with: an equal one, else one of its shape, else the next one."""
        partner: dict[int, int] = {}
        likenesses: list[Callable[[int], int]] = [
            lambda root: root,
            lambda root: self._subtrees[root].shape,
            lambda root: 0,
        ]
        for likeness in likenesses:
            free: dict[int, list[int]] = {}
            for j in sorted(set(range(len(second))) - set(partner.values()), reverse=True):
                free.setdefault(likeness(second[j]), []).append(j)
            for i, root in enumerate(first):
                if i not in partner and free.get(likeness(root)):
                    partner[i] = free[likeness(root)].pop()
        return dict(sorted(partner.items()))


def _is_one_cell(*sets: int) -> bool:
    return all(cells.bit_count() == 1 for cells in sets)


def _is_staircase(score: Score, tree: int, variables: list[int]) -> bool:
    """Whether the tree is long, and every split of it is on one of these variables."""
    tested = score.variable[score.start[tree] : score.start[tree + 1]]
    return bool(len(tested) > _LONG and np.isin(tested[tested >= 0], variables).all())


def _worth_multiplying(a: Subtree, b: Subtree) -> int:
    """The most leaves that the product of two trees may have."""
    most = GROWTH * (a.leaves + b.leaves)
    return max(most, MOST_PER_PAIR) if a.shape == b.shape else most


def _reach(trees: dict[int, Tree]) -> tuple[int, int]:
    """The sum of the trees' smallest leaves, and that of their largest."""
    leaves = [[node for node in tree if isinstance(node, int)] for tree in trees.values()]
    return sum(map(min, leaves)), sum(map(max, leaves))
