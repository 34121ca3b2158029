"""Where to split: where the trees' best leaves disagree most, weighted by what each tree would lose.

A tree's regret is what it loses if its best leaf becomes unreachable. Each best leaf adds that regret to the marks of
its path (marks.py). The merit of a split is the weight that wants one side times the weight that wants the other. Few
best leaves change from one node to the next, so the weights are kept, and only corrected. Strong branching was measured
to save 5% of the nodes at twice their cost.

A split is a variable, the register CUT for its ordered cells, and `work.side` for its loose ones.

A heuristic: any split that leaves cells on both sides is correct, and a point is evaluated before it counts.
"""

from __future__ import annotations

from auditor.solvers.search.bits import LEAVES_PER_WORD, holds, lowest_slot, without_lowest, word_of
from auditor.solvers.search.leaf_index import LeafIndex, allows, cell_count, first_loose, loose_filter, need
from auditor.solvers.search.marks import BLOCK, at_least, at_most, bars, bars_all_loose, bars_all_ordered, spares
from auditor.solvers.search.native import Array, inline, kernel, shifted, step
from auditor.solvers.search.node import best_slot
from auditor.solvers.search.work import ALWAYS, CUT, GUIDED, IN_BOX, Work

NO_SPLIT = -1  # in place of a variable
_NO_CUT = -1  # the split is of loose cells, and keeps the ordered ones together
_NO_DISPUTE = -1.0  # in place of a merit: one loose cell suits every best leaf
_LAST_LEAF = 1 << (LEAVES_PER_WORD - 1)


@inline
def choose_split(index: LeafIndex, work: Work, mask: Array, score: int) -> tuple[int, int]:
    """The variable to split and the side to search first. The variable is NO_SPLIT if the best leaves seem to agree."""
    wants = shifted(work.wants, score * index.mark_count)
    _reweigh(index, work, wants, mask, score)
    chosen = NO_SPLIT
    best_merit = 0.0
    cut = 0
    first_side = 0
    for v in range(index.variables):
        if work.loose_left[v]:
            merit = _loose_merit(index, work, wants, v)
            if merit > best_merit:
                chosen, best_merit = v, merit
                cut = _NO_CUT
                first_side = 1
            if merit == _NO_DISPUTE:
                continue
        from_cell = shifted(wants, at_least(index.first_cell[v]))
        up_to_cell = shifted(wants, at_most(index, index.first_cell[v]))
        above = 0  # the weight of the leaves that want a cell above the cut
        below = 0
        for cell in range(work.lo[v], work.hi[v]):
            above += from_cell[cell + 1]
            below += up_to_cell[cell]
        if float(above) * float(below) > best_merit:  # no single cut can have more
            below = 0
            for cell in range(work.lo[v], work.hi[v]):
                below += up_to_cell[cell]
                merit = float(above) * float(below)
                if merit > best_merit:
                    chosen, best_merit = v, merit
                    cut = cell + 1
                    first_side = int(above > below)
                above -= from_cell[cell + 1]
    if chosen != NO_SPLIT and work.loose_left[chosen]:
        cut = _assign_loose(index, work, wants, score, chosen, cut)
    work.reg[CUT] = cut
    return chosen, first_side


@inline
def guided_side(index: LeafIndex, work: Work, v: int) -> int:
    """The side of the next split on which the guide's cell lies."""
    cell = work.guide[v]
    if cell < index.ordered[v]:
        return int(cell >= work.reg[CUT])
    return int(work.side[index.first_cell[v] + cell])


@inline
def _reweigh(index: LeafIndex, work: Work, wants: Array, mask: Array, score: int) -> None:
    """Bring `wants` up to date, for the trees whose two best leaves have changed."""
    start = index.first_word[score]
    guided = work.reg[GUIDED] != 0
    count = 0
    for head in range(start, start + index.trees[score]):
        best_two = mask[head] ^ without_lowest(without_lowest(mask[head]))
        work.changed[count] = head  # it is kept only if the count moves on, which spares the loop a branch
        count += (best_two != work.seen[head]) | guided
        work.seen[head] = best_two | index.large[head]  # a tree of several words never looks unchanged
    for i in range(count):
        head = work.changed[i]
        slot = best_slot(index, mask, head)
        regret = _regret_on_average(index, mask, slot) if guided else _regret(index, mask, slot)
        _add_weight(index, wants, work.marked[head], -work.regret[head])
        _add_weight(index, wants, slot, regret)
        work.marked[head] = slot
        work.regret[head] = regret


@inline
def _add_weight(index: LeafIndex, wants: Array, slot: int, weight: int) -> None:
    marks = shifted(index.marks, index.first_mark[slot])
    for block in range(0, index.first_mark[slot + 1] - index.first_mark[slot], BLOCK):
        for i in range(BLOCK):
            wants[marks[block + i]] += weight


@step
def _regret(index: LeafIndex, mask: Array, slot: int) -> int:
    """What the tree of this best leaf loses with its second best, plus 1 so that a tie counts; 0 if it has no other."""
    word = word_of(slot)
    others = without_lowest(mask[word])
    while index.next_word[word] >= 0 and others == 0:
        word = index.next_word[word]
        others = mask[word]
    second = lowest_slot(word, others | _LAST_LEAF)  # some slot even if there are no others, so no branch is needed
    regret: int = index.value[slot] - index.value[second] + 1
    return regret if others else 0


@step
def _regret_on_average(index: LeafIndex, mask: Array, slot: int) -> int:
    """The same, against the mean of its reachable leaves. That saves nodes, and pays where a node is dear anyway."""
    word = word_of(slot)
    count = 0
    total = 0.0  # the gaps of a thousand leaves would overflow an integer
    while word >= 0:
        leaves = mask[word]
        while leaves:
            total += float(index.value[slot] - index.value[lowest_slot(word, leaves)])
            count += 1
            leaves = without_lowest(leaves)
        word = index.next_word[word]
    return int(total / count) + 1 if count > 1 else 0


@inline
def _objection(index: LeafIndex, wants: Array, v: int, flat: int) -> int:
    """The weight of the best leaves that rule out a loose cell."""
    weight: int = wants[bars(flat)] + wants[bars_all_loose(index, v)] - wants[spares(index, flat)]
    return weight


@step
def _loose_merit(index: LeafIndex, work: Work, wants: Array, v: int) -> float:
    """The merit of splitting the categories, or of splitting *missing* from the numbers; or _NO_DISPUTE."""
    least = second_least = ALWAYS
    for flat in range(first_loose(index, v), index.first_cell[v + 1]):
        objection = _objection(index, wants, v, flat) if work.gone[flat] == IN_BOX else ALWAYS
        second_least = min(second_least, max(least, objection))
        least = min(least, objection)
    if least == 0:
        return _NO_DISPUTE
    if not index.ordered[v]:
        return float(least) * float(second_least)
    start = index.first_cell[v]
    only_missing = wants[bars_all_ordered(index, v)]  # the weight of the leaves that allow none of the box's numbers
    for cell in range(work.hi[v] + 1, index.ordered[v]):
        only_missing += wants[at_least(start + cell)]
    for cell in range(work.lo[v]):
        only_missing += wants[at_most(index, start + cell)]
    return float(least) * float(only_missing)


@kernel
def _least_opposed(index: LeafIndex, work: Work, wants: Array, v: int) -> int:
    """The flat loose cell in the box with the least objection, or -1 if the box has none."""
    best = -1
    least = 0
    for flat in range(first_loose(index, v), index.first_cell[v + 1]):
        if work.gone[flat] == IN_BOX:
            objection = _objection(index, wants, v, flat)
            if best < 0 or objection < least:
                best, least = flat, objection
    return best


@kernel
def _assign_loose(index: LeafIndex, work: Work, wants: Array, score: int, v: int, cut: int) -> int:
    """Give each loose cell of `v` its side. Returns the cut to use.

    *Missing* goes with the numbers that are most like it. Categories are split as by one leaf: the one with the most
    regret among those that rule out the least opposed category.
    """
    if index.ordered[v]:
        missing = first_loose(index, v)
        if cut == _NO_CUT:
            work.side[missing] = 1
            return int(work.hi[v] + 1)
        work.side[missing] = index.home[v] >= cut
        return cut
    content = loose_filter(index, v, _least_opposed(index, work, wants, v) - index.first_cell[v])
    objector = 0
    most = 0
    for head in range(index.first_word[score], index.first_word[score] + index.trees[score]):
        regret = 0 if holds(content, work.marked[head]) else work.regret[head]
        if regret > most:
            objector, most = work.marked[head], regret
    for cell in range(cell_count(index, v)):
        work.side[index.first_cell[v] + cell] = 1 - allows(index, v, cell, objector)
    return 0


@step
def propose_point(index: LeafIndex, work: Work, score: int) -> None:
    """Put into `witness` a point of the box that suits the best leaves, after `choose_split` found that they agree."""
    wants = shifted(work.wants, score * index.mark_count)
    for v in range(index.variables):
        flat = _least_opposed(index, work, wants, v)
        if flat >= 0 and (work.lo[v] > work.hi[v] or _objection(index, wants, v, flat) == 0):
            work.witness[v] = flat - index.first_cell[v]
            continue
        highest_start = work.lo[v]
        for cell in range(work.lo[v] + 1, work.hi[v] + 1):
            if wants[at_least(index.first_cell[v] + cell)]:
                highest_start = cell
        work.witness[v] = highest_start


@step
def split_off_point(index: LeafIndex, work: Work, mask: Array, reached: Array, score: int) -> int:
    """The variable of a split between `witness` and a best leaf that it misses.

    `reached` is the mask of its own leaves. Its score must be below the bound, so that there is such a leaf.
    """
    head = index.first_word[score]
    while best_slot(index, mask, head) == best_slot(index, reached, head):
        head += 1
    slot = best_slot(index, mask, head)
    for number in range(index.first_need[slot], index.first_need[slot + 1]):
        v, first, last = need(index.needs, number)
        cell = work.witness[v]
        if cell < index.ordered[v]:
            if cell < first or cell > last:
                _split_off_ordered(index, work, v, cell, first, last)
                return int(v)
        elif not allows(index, v, cell, slot):
            work.reg[CUT] = work.hi[v] + 1
            for flat in range(first_loose(index, v), index.first_cell[v + 1]):
                work.side[flat] = flat == index.first_cell[v] + cell
            return int(v)
    return NO_SPLIT


@step
def _split_off_ordered(index: LeafIndex, work: Work, v: int, cell: int, first: int, last: int) -> None:
    """Split an ordered cell from a leaf that allows those from `first` to `last`."""
    only_loose = first > work.hi[v] or last < work.lo[v]  # the box reaches the leaf through loose cells alone
    if only_loose:
        work.reg[CUT] = work.hi[v] + 1
    elif cell < first:
        work.reg[CUT] = first
    else:
        work.reg[CUT] = last + 1
    for flat in range(first_loose(index, v), index.first_cell[v + 1]):
        work.side[flat] = only_loose or index.home[v] >= work.reg[CUT]
