"""Bounds a sum of trees on a box: no input scores more than the best reachable leaf of each tree, added up.

A proof needs that bound on many boxes. So each leaf gets one bit of a long integer, and the leaves that a box reaches
are a *mask*: the AND, over the variables, of the leaves that allow one of the box's cells.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache, reduce
from itertools import islice
from operator import getitem, xor
from typing import NamedTuple

from auditor.trusted.cells import runs, span
from auditor.trusted.model import Split, on_grid
from auditor.trusted.reading import need
from auditor.trusted.space import Box, Space, Sum

MOST_LEAVES = 1 << 22
MASKS_KEPT = 1 << 14  # a table may serve any number of proofs
WORD = 64  # bits
BITS = [1 << bit for bit in range(WORD)]


class Leaf(NamedTuple):
    value: int
    path: dict[int, int]  # for each variable that its path narrows, the cells that remain


@dataclass(frozen=True, eq=False)
class Pairing:
    """How a claim about a pair of inputs reads side 1."""

    twins: dict[int, int] = field(default_factory=dict)  # a variable, and the one that side 1 reads in its place
    partners: dict[int, int] = field(default_factory=dict)  # a tree of side 0, and one of side 1 to bound it with


def tree_label(side: int, position: int) -> int:
    """How proofs name a tree."""
    return 2 * position + side


def largest_power_of_two_in(count: int) -> int:
    return 1 << (count.bit_length() - 1)


def signs_of_trees(space: Space, total: Sum, pairing: Pairing) -> dict[tuple[int, int], int]:
    """How often the sum adds each tree, by its side and position. A shared tree may cancel, and is then left out.

    If both sides are one model on one input, a shared tree has the same value on both, and so counts on side 0.
    """
    sides_are_alike = len(space.models) == 1 and not pairing.twins
    signs: Counter[tuple[int, int]] = Counter()
    for sign, side, output in total:
        trees = space.model(side).outputs[output]
        for position in trees.own:
            signs[side, position] += sign
        for position in trees.shared:
            signs[0 if sides_are_alike else side, position] += sign
    return {tree: sign for tree, sign in signs.items() if sign}


def reachable_leaves(space: Space, total: Sum, box: Box, pairing: Pairing) -> dict[int, list[Leaf]]:
    """For each tree of the sum, by its label, the leaves that the box reaches.

    Two partners count as one tree, with a leaf for each two leaves whose paths share a point. Any choice of partners
    is sound, since each tree is taken from `signs`, and so counted, exactly once.
    """
    signs = signs_of_trees(space, total, pairing)  # of those that are still to be counted
    trees: dict[int, list[Leaf]] = {}
    room = MOST_LEAVES
    for side, position in sorted(signs):
        if (side, position) not in signs:  # it has been counted as a partner
            continue
        members = [(side, position)]
        if side == 0 and position in pairing.partners and (1, pairing.partners[position]) in signs:
            members.append((1, pairing.partners[position]))
        leaves = [Leaf(0, {})]
        for member in members:
            sign = signs.pop(member)
            longer = (end for leaf in leaves for end in descend(space, *member, sign, leaf, box, pairing.twins))
            leaves = list(islice(longer, room + 1))  # it stops early, so a hostile pair cannot fill the memory
            need(len(leaves) <= room, "the box reaches too many leaves")
        trees[tree_label(side, position)] = leaves
        room -= len(leaves)
    return trees


def descend(
    space: Space, side: int, position: int, sign: int, start: Leaf, box: Box, twins: dict[int, int]
) -> Iterator[Leaf]:
    """The leaves of one tree that the box reaches within the path of `start`, each added to `start`."""
    tree = space.model(side).trees[position]
    stack = [(0, start.path)]
    while stack:
        at, path = stack.pop()
        while isinstance(node := tree.nodes[at], Split):
            v = space.owner[node.column]
            if side == 1:
                v = twins.get(v, v)
            cells = path.get(v, box[v])
            yes = cells & space.yes_cells(side, node)
            if yes and yes != cells:  # the box reaches both children
                stack.append((tree.no_child[at], {**path, v: cells & ~yes}))
                path = {**path, v: yes}
            at = at + 1 if yes else tree.no_child[at]
        yield Leaf(start.value + sign * on_grid(node, space.k), path)


class LeafTable:
    """The leaves of a sum on a box, as bits. Each tree starts a new word, and has its best leaf in its lowest bit."""

    def __init__(self, space: Space, total: Sum, box: Box, pairing: Pairing) -> None:
        self.box = box
        self.base = 0  # what every input of the box scores: the bases, and the trees with one reachable leaf
        for sign, side, output in total:
            self.base += sign * on_grid(space.model(side).outputs[output].base, space.k)
        self.every_leaf = 0
        self.first_bits = 0  # the lowest bit of each tree
        self.words: list[dict[int, int]] = []  # for each word, the value of each single bit, and 0 for no bit
        self.start: dict[int, int] = {}  # for each tree, the position of its lowest bit
        self.values: dict[int, list[int]] = {}  # for each tree, best first
        self.groups: dict[tuple[int, int], dict[int, list[int]]] = {}  # for a tree and a variable: its leaves, by cells
        self.needing: list[dict[int, int]] = [{} for _ in box]  # for each variable: a mask of leaves, by cells

        for label, leaves in reachable_leaves(space, total, box, pairing).items():
            if len(leaves) == 1:
                self.base += leaves[0].value
            else:
                self.add_tree(label, sorted(leaves, key=lambda leaf: -leaf.value))
        for (label, v), by_cells in self.groups.items():
            for cells, group in by_cells.items():
                mask = sum(1 << i for i in group) << self.start[label]
                self.needing[v][cells] = self.needing[v].get(cells, 0) | mask

        self.allowing_each_cell = cache(self._allowing_each_cell)
        self.allowing_block = cache(self._allowing_block)
        self.allowing = lru_cache(MASKS_KEPT)(self._allowing)

    def add_tree(self, label: int, leaves: list[Leaf]) -> None:
        """Give the tree's leaves, which are sorted best first, the bits of the next words."""
        start = WORD * len(self.words)
        values = [leaf.value for leaf in leaves]
        self.start[label] = start
        self.values[label] = values
        self.first_bits |= 1 << start
        self.every_leaf |= span(start, start + len(leaves))
        for first in range(0, len(values), WORD):
            self.words.append({0: 0, **dict(zip(BITS, values[first : first + WORD]))})
        for i, leaf in enumerate(leaves):
            for v, cells in leaf.path.items():
                self.groups.setdefault((label, v), {}).setdefault(cells, []).append(i)

    def _allowing_each_cell(self, v: int) -> list[int]:
        """For each cell of the variable, the mask of the leaves that allow it.

        A sweep over the cells switches each leaf on at the start of a run that it allows, and off after that run.
        """
        switches = [0] * (self.box[v].bit_length() + 1)
        switches[0] = reduce(xor, self.needing[v].values(), self.every_leaf)  # those that allow every cell
        for cells, leaves in self.needing[v].items():
            for first, end in runs(cells):
                switches[first] ^= leaves
                switches[end] ^= leaves
        masks = [switches[0]]
        for switch in switches[1:]:
            masks.append(masks[-1] ^ switch if switch else masks[-1])  # an unchanged mask is shared, and not copied
        return masks

    def _allowing_block(self, v: int, first: int, width: int) -> int:
        """The leaves that allow one of the `width` cells from `first` on. The width is a power of two."""
        if width == 1:
            return self.allowing_each_cell(v)[first]
        half = width // 2
        return self.allowing_block(v, first, half) | self.allowing_block(v, first + half, half)

    def _allowing(self, v: int, cells: int) -> int:
        """The leaves that allow one of these cells. Two blocks, which may overlap, cover each run."""
        mask = 0
        for first, end in runs(cells):
            width = largest_power_of_two_in(end - first)
            mask |= self.allowing_block(v, first, width) | self.allowing_block(v, end - width, width)
        return mask

    def reached_by(self, box: Box) -> int:
        """The mask of a box inside the table's own."""
        mask = self.every_leaf
        for v, cells in enumerate(box):
            if cells != self.box[v]:
                mask &= self.allowing(v, cells)
        return mask

    def lowest_bit_of_each_tree(self, mask: int) -> int:
        """The mask of each tree's best leaf among these.

        x & (x − 1) is x without its lowest bit. Subtracting `first_bits` does that for all trees at once. A box reaches
        a leaf of every tree, so no tree's subtraction borrows from the next.
        """
        without_lowest = mask & (mask - self.first_bits)
        return mask ^ without_lowest

    def bound(self, mask: int) -> int:
        """The base plus each tree's best leaf in the mask. Each word then has at most one bit, whose value is known."""
        best = self.lowest_bit_of_each_tree(mask)
        words = memoryview(best.to_bytes(WORD // 8 * len(self.words), sys.byteorder)).cast("Q")
        if sys.byteorder == "big":
            words = words[::-1]
        return self.base + int(sum(map(getitem, self.words, words)))
