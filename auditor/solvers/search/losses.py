"""The losses of a witness: for each variable, the most that holding it at the row's cell can take from the score.

Whichever open variables are held, the score falls by no more than the sum of their losses. Each tree is walked to
every leaf that holding some of them can lead to. If the variables held on the way there have not yet lost enough, in
this tree, to explain that leaf, the last of them takes the rest.

`_tally` carries the truth, and the checker repeats it to the unit. `_improve` is a heuristic: it only picks the point.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.model.packing import unpack
from auditor.model.score import Point, Score
from auditor.solvers.search.native import Array, bare, entry, inline, kernel
from auditor.solvers.search.work import zeros

OPEN, HELD, BARRED = range(3)  # a variable may yet be held, has the row's cell, or will never be held

_TOTAL = 0  # the register of the sum of the point's leaves
_VISITS = 1  # that of the nodes walked
_REGISTERS = 2
_NODE, _DEPTH, _VARIABLE = range(3)  # a fork: where to go on, after holding so many variables and then this one
_FORK_SIZE = 3
_ADD, _REMOVE = 1, -1


class Forest(NamedTuple):
    """A score's trees, as in Score, and room to walk them."""

    variables: int
    trees: int
    start: Array
    variable: Array
    number: Array
    no: Array
    first_flag: Array  # per node: where its flags start
    flags: Array  # per set of loose cells, and loose cell: whether it takes yes
    ordered: Array
    first_cell: Array  # per variable, and the end: flat cells
    first_reader: Array  # per flat cell, and the end
    readers: Array  # the trees that tell an ordered cell from the one before; for cell 0, all that read the variable
    reg: Array
    row: Array
    point: Array
    role: Array  # per variable: OPEN, HELD or BARRED
    allowed: Array  # per variable: how much it may lose before that counts against a point
    loss: Array  # per variable
    tree_loss: Array  # per variable: its loss in the tree that is being walked; 0 between trees
    losers: Array  # the variables for which that is not 0
    held: Array  # the variables held on the way to the node
    forks: Array


class Measured(NamedTuple):
    point: Point
    value: int
    losses: list[int]  # per variable; 0 unless it is open
    visits: int  # the work that it took


class Losses:
    """Measures and improves points for one score."""

    def __init__(self, score: Score) -> None:
        self._base = score.base
        self._forest = _forest_of(score)

    def measure(self, row: Point, point: Point, roles: Sequence[int], allowed: Sequence[int] = ()) -> Measured:
        """The point's value and losses. It must have the row's cell wherever a variable is HELD.

        Given what each variable is `allowed` to lose, it first moves to a point at which the value, less the losses
        beyond those amounts, is no lower.
        """
        forest = self._forest
        forest.row[:] = row
        forest.point[:] = point
        forest.role[:] = roles
        if allowed:
            forest.allowed[:] = allowed
        _measure(forest, bool(allowed))
        total, visits = forest.reg.tolist()
        return Measured(tuple(forest.point.tolist()), self._base + total, forest.loss.tolist(), visits)


def _forest_of(score: Score) -> Forest:
    layout = score.layout
    variables = len(layout.size)
    trees = len(score.start) - 1
    ordered = np.array(layout.ordered, np.int64)
    first_cell = np.cumsum([0, *layout.size])
    most_loose = max([1, *(layout.size - ordered).tolist()])
    tree_sizes = np.diff(score.start)

    splits = np.flatnonzero(score.variable >= 0)
    tree = np.repeat(np.arange(trees), tree_sizes)[splits]
    v, cut = score.variable[splits], score.number[splits]
    flat_cells = np.append(first_cell[v], first_cell[v] + np.where(cut < ordered[v], cut, 0))
    cell_and_tree = np.unique(np.column_stack([flat_cells, np.tile(tree, 2)]), axis=0)
    return Forest(
        variables=variables,
        trees=trees,
        start=score.start,
        variable=score.variable,
        number=score.number,
        no=score.no,
        first_flag=score.loose * most_loose,
        flags=np.concatenate([unpack(cells, most_loose) for cells in score.sets]),
        ordered=ordered,
        first_cell=first_cell,
        first_reader=np.searchsorted(cell_and_tree[:, 0], np.arange(first_cell[-1] + 1)),
        readers=cell_and_tree[:, 1].copy(),
        reg=zeros(_REGISTERS),
        row=zeros(variables),
        point=zeros(variables),
        role=zeros(variables),
        allowed=zeros(variables),
        loss=zeros(variables),
        tree_loss=zeros(variables),
        losers=zeros(variables),
        held=zeros(variables),
        forks=zeros(_FORK_SIZE * int(tree_sizes.max(initial=0))),
    )


@entry
def _measure(forest: Forest, improve: bool) -> None:
    forest = bare(forest)
    forest.reg[_VISITS] = 0
    if improve:
        _tally_all(forest)
        for v in range(forest.variables):
            if forest.role[v] != HELD:
                _improve(forest, v)
    _tally_all(forest)


@kernel
def _tally_all(forest: Forest) -> None:
    forest.reg[_TOTAL] = 0
    for v in range(forest.variables):
        forest.loss[v] = 0
    for tree in range(forest.trees):
        _tally(forest, tree, _ADD)


@kernel
def _tally(forest: Forest, tree: int, sign: int) -> None:
    """Add one tree's leaf and losses to the totals, or remove them."""
    own, forks = _descend(forest, forest.start[tree], 0, 0)
    losers = 0
    while forks:
        forks -= _FORK_SIZE
        last = forest.forks[forks + _VARIABLE]
        depth = forest.forks[forks + _DEPTH] + 1
        forest.held[depth - 1] = last
        leaf, forks = _descend(forest, forest.forks[forks + _NODE], depth, forks)
        unexplained = own - leaf
        for i in range(depth):
            unexplained -= forest.tree_loss[forest.held[i]]
        if unexplained > 0:
            if forest.tree_loss[last] == 0:
                forest.losers[losers] = last
                losers += 1
            forest.tree_loss[last] += unexplained
    forest.reg[_TOTAL] += sign * own
    for i in range(losers):
        v = forest.losers[i]
        forest.loss[v] += sign * forest.tree_loss[v]
        forest.tree_loss[v] = 0


@inline
def _descend(forest: Forest, node: int, depth: int, forks: int) -> tuple[int, int]:
    """The leaf's value, with `depth` variables held, and the new end of `forks`, which has the other ways down."""
    while forest.variable[node] >= 0:
        forest.reg[_VISITS] += 1
        v = forest.variable[node]
        child = _child(forest, node, v, forest.point[v])
        if forest.role[v] == OPEN:
            if_held = _child(forest, node, v, forest.row[v])
            if if_held != child:
                if _is_held(forest, v, depth):
                    child = if_held
                else:
                    forest.forks[forks + _NODE] = if_held
                    forest.forks[forks + _DEPTH] = depth
                    forest.forks[forks + _VARIABLE] = v
                    forks += _FORK_SIZE
        node = child
    return forest.number[node], forks


@inline
def _child(forest: Forest, node: int, v: int, cell: int) -> int:
    if cell < forest.ordered[v]:
        takes_yes = cell < forest.number[node]
    else:
        takes_yes = forest.flags[forest.first_flag[node] + cell - forest.ordered[v]] != 0
    child: int = node + 1 if takes_yes else forest.no[node]
    return child


@inline
def _is_held(forest: Forest, v: int, depth: int) -> bool:
    found = False
    for i in range(depth):
        found |= forest.held[i] == v
    return found


@inline
def _improve(forest: Forest, v: int) -> None:
    """Move one variable to its cell of most worth. Each step to the next cell tallies only the trees that notice."""
    first = forest.first_cell[v]
    best = forest.point[v]
    most = _worth(forest)
    for cell in range(forest.first_cell[v + 1] - first):
        flat = first + cell if cell < forest.ordered[v] else first
        if forest.first_reader[flat] < forest.first_reader[flat + 1]:
            _put(forest, v, cell, flat)
            worth = _worth(forest)
            if worth > most:
                best, most = cell, worth
    _put(forest, v, best, first)


@kernel
def _put(forest: Forest, v: int, cell: int, flat: int) -> None:
    """Move a variable to a cell, and bring the totals up to date for the readers of `flat`."""
    if cell == forest.point[v]:
        return
    for i in range(forest.first_reader[flat], forest.first_reader[flat + 1]):
        _tally(forest, forest.readers[i], _REMOVE)
    forest.point[v] = cell
    for i in range(forest.first_reader[flat], forest.first_reader[flat + 1]):
        _tally(forest, forest.readers[i], _ADD)


@kernel
def _worth(forest: Forest) -> int:
    """The sum of the point's leaves, less what its variables lose beyond what is allowed."""
    worth: int = forest.reg[_TOTAL]
    for v in range(forest.variables):
        worth -= max(forest.loss[v] - forest.allowed[v], 0)
    return worth
