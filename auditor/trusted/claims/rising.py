"""Proofs about the pairs whose second input has the larger value of one variable. They do not form one region.

`region` and `pairing` are those of all the pairs. That variable has the first twin, and its followers have the rest.
"""

from itertools import pairwise
from typing import Any

from auditor.trusted.cells import Numeric, runs, span
from auditor.trusted.claims.evidence import Evidence
from auditor.trusted.leaves import Pairing
from auditor.trusted.reading import need, say, typed
from auditor.trusted.regions import Region, region_of_box, sides_of
from auditor.trusted.space import Space, Sum
from auditor.trusted.trends import RISES, STAYS

Block = tuple[int, int]  # cells of a variable, and cells of its twin


def prove_by_blocks(
    space: Space, evidence: Evidence, total: Sum, ceiling: int, region: Region, pairing: Pairing
) -> None:
    """Establish a ceiling of at least 0, by a proof for each block of cells.

    A rise within a cell changes no score, unless something follows it. A longer rise is a chain of rises from one cell
    to the next, so for a ceiling of 0 those are enough, unless a formula or a rule may leave a cell between with no
    input.
    """
    v, *followers = pairing.twins
    variable = space.variables[v]
    first, end = next(runs(region.box[v] & span(0, len(variable.examples))))  # without *missing*
    is_linked_number = isinstance(variable, Numeric) and variable.name in space.constraints.linked
    blocks = neighbours(first, end) if ceiling == 0 and not is_linked_number else halves(first, end)
    if followers:
        blocks += [(1 << cell, 1 << cell) for cell in range(first, end)]
    start = region.ordered(v, RISES) if is_linked_number else region
    for lower, higher in blocks:
        part = start.having_cells(v, lower).having_cells(pairing.twins[v], higher)
        evidence.prove([total], [ceiling], part, pairing, around=region.box)


def prove_by_chain(
    space: Space, evidence: Evidence, total: Sum, region: Region, pairing: Pairing, chain: list[Any]
) -> None:
    """Establish a ceiling of 0, by moving the variable and then each follower alone, a cell at a time.

    If each has a known trend, such moves lead from the first input's cells to the second's, within the term's box. No
    input need lie at the points on the way. So the proofs are about all points, and take no link step.
    """
    v, *followers = pairing.twins
    numbers = [typed(each, int) for each in chain]
    is_complete = numbers[0] == v and sorted(numbers[1:]) == followers
    need(
        is_complete and isinstance(space.variables[v], Numeric), "the chain is not the varied number and its followers"
    )
    cells = region.box[v] & space.variables[v].numbers
    rising = region.having_cells(v, cells).having_cells(pairing.twins[v], cells).ordered(v, RISES)
    trends = sides_of(space, rising, pairing.twins).trends

    twin = len(space.variables)
    box = region.box[:twin]
    for moved in numbers:
        variable = space.variables[moved]
        trend = trends[variable.name]
        need(trend is not None, f"{say(variable.name)} is not shown to move one way")
        if trend == STAYS:
            continue
        alone = Pairing({moved: twin}, pairing.partners)
        around = region_of_box([*box, box[moved]])
        for run in runs(box[moved] & variable.numbers):  # a term leaves at most one
            for lower, higher in neighbours(*run):
                before, after = (lower, higher) if trend == RISES else (higher, lower)
                part = around.having_cells(moved, before).having_cells(twin, after)
                evidence.prove([total], [0], part, alone, around=around.box, link_steps=False)


def neighbours(first: int, end: int) -> list[Block]:
    """Each cell of the run with the next."""
    return [(1 << cell, 1 << next_cell) for cell, next_cell in pairwise(range(first, end))]


def halves(first: int, end: int) -> list[Block]:
    """Sets of lower and of higher cells that between them have every two cells of the run.

    Two cells lie in different halves of the run, or else in the same half, which is halved again.
    """
    middle = (first + end) // 2
    if middle == first:
        return []
    return [(span(first, middle), span(middle, end)), *halves(first, middle), *halves(middle, end)]
