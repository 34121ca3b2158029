"""The state of one run of G: the box so far, the moves to try in order, and the witnesses that refused some.

A move tries to add some cells of one variable to the box. The moves and their order are those of stepwise.py, so that
every oracle ends in the same box. Any order would give a true explanation.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.climb import INCUMBENT, STAY, UNTIL_PEAK, Climb, ascend, list_free, pool_point
from auditor.solvers.search.leaf_index import LeafIndex
from auditor.solvers.search.native import Array, inline, kernel, shifted, step
from auditor.solvers.search.node import ROOT, copy, load_variable, mask_at
from auditor.solvers.search.work import ALWAYS, NEVER, SEED, Work, zeros

# The kinds of move. A drop takes all its cells or none: BELOW drops the lower literal of a two-sided range, and REST
# the literal that is left. A cheap drop is made only if the plain bound allows it. Widening adds all that it can.
CHEAP_BELOW, CHEAP_REST, DROP_BELOW, DROP_REST, WIDEN_BELOW, WIDEN_ABOVE, WIDEN_LOOSE = range(7)
_KINDS = 7

NO_LIMIT = ALWAYS
FROM_THE_START = -1  # in `added`
OUTSIDE = 1 << 40  # in `added` and `found_at`: later than every move
EMPTY = -1  # the first cell of a place that has never held a witness
PLACES_FOR_RUN = 2  # a witness below the variable's run of numbers, and one above

# Registers
MOVE = 0  # the next to be made
MOVES = 1  # how many there are
PROVED = 2  # the moves before this one involved no guess
WIDEN = 3  # whether the task asks for widening
KICKS = 4  # how hard local search tries before a guess
_REGISTERS = 5


class Plan(NamedTuple):
    """The task, its moves and their results. A place is the room for one witness."""

    reg: Array
    row: Array  # per variable: a cell
    anchor: Array  # per variable: the start's first cell, which is a number if it has any. The row's may be *missing*
    limit: Array  # per score, or NO_LIMIT
    frame: Array  # per flat cell: whether it may be added
    rank: Array  # per variable, as in the task
    influence: Array  # per variable: how far it alone can raise the limited scores from the row
    order: Array  # the variables, by rank and then by influence
    move_variable: Array  # per move
    move_kind: Array
    added: Array  # per flat cell: the move that added it, FROM_THE_START or OUTSIDE
    box: Array  # per flat cell: whether it is in the box
    slab: Array  # per flat cell of the moving variable: whether the move would add it
    allowed: Array  # per variable, the mask of the leaves that allow one of its cells; then one mask for several
    top: Array  # per score: the value of its incumbent, or NEVER if that is not known
    doubted: Array  # per score: a short search has run out, so later ones would too
    first_place: Array  # per variable, and the end: its PLACES_FOR_RUN, and a place for each other cell
    witnesses: Array  # per place: a point that passes a limit, and leaves the box in that variable
    found_by: Array  # per place: the score whose limit it passes
    found_at: Array  # per place: the move that found it, or OUTSIDE; a stale witness is still a good guess


def new_plan(index: LeafIndex) -> Plan:
    scores = len(index.base)
    first_place = np.append(0, np.cumsum(PLACES_FOR_RUN + np.diff(index.first_cell) - index.run))
    places = first_place[-1]
    return Plan(
        reg=zeros(_REGISTERS),
        row=zeros(index.variables),
        anchor=zeros(index.variables),
        limit=zeros(scores),
        frame=np.zeros(index.cells, np.uint8),
        rank=zeros(index.variables),
        influence=zeros(index.variables),
        order=zeros(index.variables),
        move_variable=zeros(_KINDS * index.variables),
        move_kind=zeros(_KINDS * index.variables),
        added=zeros(index.cells),
        box=np.zeros(index.cells, np.uint8),
        slab=np.zeros(index.cells, np.uint8),
        allowed=zeros((index.variables + 1) * index.words),
        top=zeros(scores),
        doubted=zeros(scores),
        first_place=first_place,
        witnesses=zeros(places * index.variables),
        found_by=zeros(places),
        found_at=zeros(places),
    )


@step
def is_cheap(kind: int) -> bool:
    return kind < DROP_BELOW


@step
def widens(kind: int) -> bool:
    return kind >= WIDEN_BELOW


@step
def witness_at(index: LeafIndex, plan: Plan, place: int) -> Array:
    return shifted(plan.witnesses, place * index.variables)


@inline
def place_for(index: LeafIndex, plan: Plan, v: int, cell: int) -> int:
    """The place for a witness that leaves the box at this cell of `v`."""
    first: int = plan.first_place[v]
    if cell >= index.run[v]:
        return int(first + PLACES_FOR_RUN + cell - index.run[v])
    return first + int(cell > plan.anchor[v])


@kernel
def keep_witness(index: LeafIndex, plan: Plan, score: int, v: int, witness: Array) -> None:
    """Record that this point refuses the current move, on `v`."""
    place = place_for(index, plan, v, witness[v])
    copy(witness_at(index, plan, place), witness, index.variables)
    plan.found_at[place] = plan.reg[MOVE]
    plan.found_by[place] = score


@kernel
def begin(index: LeafIndex, work: Work, climb: Climb, plan: Plan, scores: int) -> None:
    """Start on the task that the caller has put into the plan."""
    _forget(index, work, climb, plan, scores)
    _measure_influence(index, work, climb, plan, scores)
    _sort_variables(index, plan)
    _list_moves(index, plan)
    plan.reg[MOVE] = plan.reg[PROVED] = 0


@step
def _forget(index: LeafIndex, work: Work, climb: Climb, plan: Plan, scores: int) -> None:
    """Clear what the last row left, so that no answer depends on it."""
    work.reg[SEED] = 1
    for flat in range(index.cells):
        plan.added[flat] = FROM_THE_START if plan.box[flat] else OUTSIDE
    for place in range(plan.first_place[index.variables]):
        plan.found_at[place] = OUTSIDE
        witness_at(index, plan, place)[0] = EMPTY
    for score in range(scores):
        copy(pool_point(index, climb, score, INCUMBENT), plan.row, index.variables)
        climb.pooled[score] = 1
        plan.doubted[score] = 0
        plan.top[score] = NEVER


@step
def _measure_influence(index: LeafIndex, work: Work, climb: Climb, plan: Plan, scores: int) -> None:
    """Fill `influence`, by one sweep from the row along each variable, in the box of all cells."""
    for flat in range(index.cells):
        plan.slab[flat] = 1
    for v in range(index.variables):
        load_variable(index, work, plan.slab, v)
    copy(mask_at(index, work, ROOT), index.full, index.words)
    list_free(index, work, climb, 0)
    copy(climb.point, plan.row, index.variables)
    for v in range(index.variables):
        plan.influence[v] = climb.most_gain[v] = 0
    climb.reg[STAY] = 1
    for score in range(scores):
        if plan.limit[score] != NO_LIMIT:
            plan.top[score] = ascend(index, work, climb, score, ALWAYS, UNTIL_PEAK)
            for v in range(index.variables):
                plan.influence[v] += climb.most_gain[v]
    climb.reg[STAY] = 0


@step
def _sort_variables(index: LeafIndex, plan: Plan) -> None:
    """Fill `order`. An insertion sort, since kernels allocate nothing; ties keep their order."""
    for v in range(index.variables):
        at = v
        while at > 0:
            other = plan.order[at - 1]
            if (plan.rank[other], plan.influence[other]) <= (plan.rank[v], plan.influence[v]):
                break
            plan.order[at] = other
            at -= 1
        plan.order[at] = v


@step
def _list_moves(index: LeafIndex, plan: Plan) -> None:
    """For each rank, its variables' cheap drops and then their other drops. After all the ranks, any widening."""
    plan.reg[MOVES] = 0
    start = 0
    for end in range(1, index.variables + 1):
        if end == index.variables or plan.rank[plan.order[end]] != plan.rank[plan.order[start]]:
            _add_moves(plan, start, end, CHEAP_BELOW, CHEAP_REST)
            _add_moves(plan, start, end, DROP_BELOW, DROP_REST)
            start = end
    if plan.reg[WIDEN]:
        _add_moves(plan, 0, index.variables, WIDEN_BELOW, WIDEN_LOOSE)


@kernel
def _add_moves(plan: Plan, start: int, end: int, first_kind: int, last_kind: int) -> None:
    """For each variable in this part of `order`, add a move of each of these kinds."""
    for at in range(start, end):
        for kind in range(first_kind, last_kind + 1):
            plan.move_variable[plan.reg[MOVES]] = plan.order[at]
            plan.move_kind[plan.reg[MOVES]] = kind
            plan.reg[MOVES] += 1
