"""Pairs of inputs, and the difference between a score of the second and a score of the first.

Each varied variable gets a twin, which the second input reads; the other variables are shared. With two models, the
second input goes to the previous one. Two trees that are paired are multiplied out into one difference tree
(product.py), in which a path that both inputs follow gives 0. That is what keeps the search's bound tight. Which trees
are paired is a heuristic: the difference has the same value either way.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from auditor.model.links import RealPoint
from auditor.model.narrowing import Flags, Paths
from auditor.model.partners import Partners, partners
from auditor.model.product import FIRST, SECOND, Factors, Stop, multiply
from auditor.model.score import BYTES_PER_NODE, Box, Ints, Layout, Point, Score
from auditor.model.space import Space

T = TypeVar("T")

MOST_IN_ALL = 1_000_000  # leaves of products before they collapse, which is how the checker holds them
DEEPEST = 400  # levels of a product
_LONG = 500  # nodes
_WORK_AT_ONCE = 150_000  # nodes of products: enough to keep numpy busy, and few enough to stay in the cache
_FIRST_GROWTH = 4  # a guess at a product's nodes on one box, per node of its first tree


@dataclass(frozen=True, eq=False)
class Difference:
    """Second minus first. It holds on `box` only."""

    box: Box
    low: int  # with each tree's smallest leaf
    high: int  # and with its largest
    _products: Score  # those of all the boxes
    _own: Ints  # the places of this box's among them
    _apart: Score  # the base, and the trees that are in no pair

    @property
    def score(self) -> Score:
        """It is not kept, since a question can have hundreds of boxes."""
        score = Score.total([self._products.only(self._own), self._apart])
        return score if len(score.label) else Score.of(score.layout, score.base, [[0]])

    def ceiling(self, sign: int) -> int:
        """The cheap bound on sign · difference."""
        return self.high if sign > 0 else -self.low


class Differences(NamedTuple):
    on: list[Difference]  # per box
    pairs: list[tuple[int, int]]  # the trees that were multiplied out, by their places in the model files


class _Multiplied(NamedTuple):
    products: Score  # that are not just 0
    box: Ints  # of each of those
    pairs: Partners


def _never(size: int) -> bool:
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
        return self.space.score(output, side % len(self.space.models))  # with one model, both sides go to it

    def score(self, side: int, output: int) -> Score:
        """That score over pairs, where it reads this side's input."""
        return self._read_by(side, self.plain(side, output))

    def _read_by(self, side: int, score: Score) -> Score:
        read_as = self.inputs(tuple(range(len(self.layout.size))))[side]
        variable = np.array([*read_as, -1])[score.variable]  # a leaf's -1 picks the last entry, and so stays -1
        return replace(score, layout=self.layout, variable=variable, label=score.label | side)

    def differences(self, outputs: Sequence[int], boxes: Sequence[Box], stop: Stop = _never) -> Differences:
        """On each box, the second input's score for `outputs[1]` minus the first input's for `outputs[0]`.

        Two trees stay apart if their product is too large, or once `stop` says so. That only loosens bounds.
        """
        first = self.plain(FIRST, outputs[FIRST])
        second = self.plain(SECOND, outputs[SECOND])
        products, box_of_product, pairs = self._multiply(first, second, boxes, stop)
        apart = -self._left_apart(FIRST, first, pairs.first) + self._left_apart(SECOND, second, pairs.second)

        ends = []  # per box, the least sum of leaves and then the greatest
        for of_products, of_apart in zip(products.leaf_ranges, apart.leaf_ranges):
            total = np.full(len(boxes), apart.base + int(of_apart.sum()))
            np.add.at(total, box_of_product, of_products)
            ends.append(total.tolist())
        by_box = np.argsort(box_of_product, kind="stable")
        starts = np.searchsorted(box_of_product[by_box], np.arange(len(boxes) + 1)).tolist()
        on = [
            Difference(box, low, high, products, by_box[start:end], apart)
            for box, low, high, (start, end) in zip(boxes, *ends, pairwise(starts))
        ]

        # The checker multiplies a pair out on all boxes at once. That would square a long staircase, such as an
        # offset's, which tests only what the boxes fix, and so gives the same bounds when it stands alone.
        fixed = [v for v, twin in self.twins.items() if all(_is_one_cell(box[v], box[twin]) for box in boxes)]
        needed = pairs.only(
            ~(_are_staircases(first, fixed)[pairs.first] & _are_staircases(second, fixed)[pairs.second])
        )
        places = (first.label[needed.first] // 2).tolist(), (second.label[needed.second] // 2).tolist()
        return Differences(on, list(zip(*places)))

    def _multiply(self, first: Score, second: Score, boxes: Sequence[Box], stop: Stop) -> _Multiplied:
        """Take the pairs in order, a batch at a time, as long as the checker has room for their products."""
        pairs = partners(first, second)
        is_paired = pairs.are_equal & (first.splits_on(self.vary)[pairs.first] == 0)  # those simply cancel
        waiting = np.flatnonzero(~is_paired)
        products = [replace(first.only(waiting[:0]), layout=self.layout, base=0)]
        box_of_product = [waiting[:0]]
        if not boxes:
            return _Multiplied(products[0], box_of_product[0], pairs)
        paths = Paths(self.layout, boxes)
        sizes = np.diff(first.start)[pairs.first]
        work_per_node = float(_FIRST_GROWTH * len(boxes))
        leaves_left = MOST_IN_ALL
        leaves_to_waste = MOST_IN_ALL  # on products that turn out too large
        held = 0  # bytes
        while len(waiting) and leaves_left and leaves_to_waste > 0:
            count = np.searchsorted(np.cumsum(sizes[waiting]), _WORK_AT_ONCE / work_per_node) + 1
            places, waiting = waiting[:count], waiting[count:]
            factors = self._factors(first, second, pairs.only(places), leaves_left)
            made = multiply(factors, self.twins, paths, lambda size: stop(held + size))  # noqa: B023
            if made is None:
                break
            for place, leaves, most in zip(places.tolist(), made.leaves.tolist(), factors.most_leaves.tolist()):
                if leaves <= min(most, leaves_left):
                    is_paired[place] = True
                    leaves_left -= leaves
                else:
                    leaves_to_waste -= max(leaves, _LONG)
            kept = np.flatnonzero(is_paired[places[made.pair]])
            products.append(made.score.only(kept))
            box_of_product.append(made.box[kept])
            held += 2 * BYTES_PER_NODE * len(products[-1].variable)  # they are copied once, into one score
            work_per_node = max(made.work / sizes[places].sum(), work_per_node / 16)
        return _Multiplied(Score.total(products), np.concatenate(box_of_product), pairs.only(is_paired))

    def _factors(self, first: Score, second: Score, pairs: Partners, leaves_left: int) -> Factors:
        return Factors(
            first=replace(first.only(pairs.first), layout=self.layout),
            second=replace(second.only(pairs.second), layout=self.layout),
            are_equal=pairs.are_equal,
            most_leaves=np.minimum(pairs.most_leaves, leaves_left),
            deepest=DEEPEST,
        )

    def _left_apart(self, side: int, score: Score, paired: Ints) -> Score:
        """The base and the trees that are in no pair, as this side reads them."""
        return self._read_by(side, score.only(np.setdiff1d(np.arange(len(score.label)), paired)))


def _is_one_cell(*sets: int) -> bool:
    return all(cells.bit_count() == 1 for cells in sets)


def _are_staircases(score: Score, variables: list[int]) -> Flags:
    """Per tree, whether it is long, and every split of it is on one of these variables."""
    sizes = np.diff(score.start)
    return np.asarray((sizes > _LONG) & (score.splits_on(variables) == sizes // 2))
