"""The slab of one of G's moves: the cells that it would add to one variable.

The box is already safe, so only the slab, with the box's cells of the other variables, needs testing. Nothing here can
make an answer false, because the final box is proven; a mistake would only give another box than stepwise.py does.
"""

from __future__ import annotations

from auditor.solvers.search.leaf_index import LeafIndex, cell_count
from auditor.solvers.search.native import kernel, shifted, step
from auditor.solvers.search.plan import (
    CHEAP_BELOW,
    DROP_BELOW,
    OUTSIDE,
    WIDEN_ABOVE,
    WIDEN_BELOW,
    WIDEN_LOOSE,
    Plan,
    widens,
    witness_at,
)


@kernel
def propose_slab(index: LeafIndex, plan: Plan, v: int, kind: int) -> int:
    """Flag in `plan.slab` the cells that the move would add. Returns how many; 0 for a drop that leaves the frame."""
    box = shifted(plan.box, index.first_cell[v])
    slab = shifted(plan.slab, index.first_cell[v])
    frame = shifted(plan.frame, index.first_cell[v])
    start, end = _reach_of_move(index, plan, v, kind)
    count = outside_frame = 0
    for cell in range(cell_count(index, v)):
        wanted = (start <= cell) & (cell < end) & (box[cell] == 0)
        slab[cell] = wanted & (frame[cell] != 0)
        count += slab[cell] != 0
        outside_frame += wanted & (frame[cell] == 0)
    if outside_frame and not widens(kind):
        return 0
    return count


@step
def _reach_of_move(index: LeafIndex, plan: Plan, v: int, kind: int) -> tuple[int, int]:
    """The start and end of the cells that the move is about. Some may be in the box already."""
    box = shifted(plan.box, index.first_cell[v])
    frame = shifted(plan.frame, index.first_cell[v])
    numbers = index.run[v]
    first, last = 0, numbers - 1  # the box's run of numbers
    while first <= last and not box[first]:
        first += 1
    while first <= last and not box[last]:
        last -= 1
    two_sided = 0 < first <= last < numbers - 1

    start, end = 0, cell_count(index, v)  # the last literal goes only with the whole variable
    if kind == CHEAP_BELOW or kind == DROP_BELOW:  # noqa: SIM109 (`in` would compile a loop)
        end = first if two_sided else 0
    elif kind == WIDEN_LOOSE:
        start = numbers
    elif kind == WIDEN_BELOW:
        start = end = first if first <= last else 0
        while start > 0 and frame[start - 1]:
            start -= 1
    elif kind == WIDEN_ABOVE:
        start = end = last + 1 if first <= last else numbers
        while end < numbers and frame[end]:
            end += 1
    elif two_sided:  # the lower literal had to stay, so try the upper one
        start, end = last + 1, numbers
    return start, end


@kernel
def trim_slab(index: LeafIndex, plan: Plan, v: int, kind: int) -> int:
    """Take out of the slab what the kept witnesses rule out. Returns how many cells are left.

    A witness refuses a drop whole. In widening it rules out its own cell and, of numbers, all that lie beyond it.
    """
    slab = shifted(plan.slab, index.first_cell[v])
    size = cell_count(index, v)
    for place in range(plan.first_place[v], plan.first_place[v + 1]):
        cell = witness_at(index, plan, place)[v]
        if plan.found_at[place] != OUTSIDE and slab[cell]:
            if not widens(kind):
                return 0
            start = 0 if kind == WIDEN_BELOW else cell
            end = size if kind == WIDEN_ABOVE else cell + 1
            for beyond in range(start, end):
                slab[beyond] = 0
    left = 0
    for cell in range(size):
        left += slab[cell] != 0
    return left
