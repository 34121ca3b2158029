"""Where to split: where the trees' best leaves disagree most, weighted by what each tree would lose.

Each best leaf adds its tree's regret to the marks of its path, such as "cell ≥ 5 of variable 2". Few best leaves
change from one node to the next, so the sums are kept, and only corrected. Strong branching was measured to save 5%
of the nodes at twice their cost.

A heuristic: any split that leaves cells on both sides is correct, and a witness is evaluated before it counts.
"""

from __future__ import annotations

from auditor.solvers.search.native import Array, inline, kernel, low_bit, shifted
from auditor.solvers.search.node import CUT, Work, allows, best_slot, first_loose, row
from auditor.solvers.search.tables import Tables


@inline
def choose(t: Tables, w: Work, mask: Array, score: int) -> tuple[int, int]:
    """The variable to split, by CUT and `side`, and the side to search first; -1 if the best leaves seem to agree."""
    wants = shifted(w.wants, score * t.mark_count)
    _reweigh(t, w, wants, mask, score)
    best, top, cut, first = -1, 0.0, 0, 0
    for v in range(t.variables):
        if w.loose_left[v]:
            merit = _loose_merit(t, w, wants, v)
            if merit > top:
                best, top, cut, first = v, merit, -1, 1
            if merit < 0:
                continue
        ups, downs = shifted(wants, t.first_cell[v]), shifted(wants, t.cells + t.first_cell[v])
        up = down = 0
        for j in range(w.lo[v], w.hi[v]):
            up, down = up + ups[j + 1], down + downs[j]
        if float(up) * float(down) > top:
            down = 0
            for j in range(w.lo[v], w.hi[v]):
                down += downs[j]
                merit = float(up) * float(down)
                if merit > top:
                    best, top, cut, first = v, merit, j + 1, int(up > down)
                up -= ups[j + 1]
    if best >= 0 and w.loose_left[best]:
        cut = _assign_loose(t, w, wants, mask, score, best, cut)
    w.reg[CUT] = cut
    return best, first


@inline
def _reweigh(t: Tables, w: Work, wants: Array, mask: Array, score: int) -> None:
    count, start = 0, t.first_word[score]
    for head in range(start, start + t.trees[score]):
        rest = mask[head] & (mask[head] - 1)
        best_two = mask[head] ^ (rest & (rest - 1))
        w.changed[count] = head
        count += best_two != w.seen[head]
        w.seen[head] = best_two | t.large[head]  # a tree of several words never looks unchanged
    for i in range(count):
        head = w.changed[i]
        slot = best_slot(t, mask, head)
        regret = _regret(t, mask, slot)
        _mark(t, wants, w.marked[head], -w.regret[head])
        _mark(t, wants, slot, regret)
        w.marked[head], w.regret[head] = slot, regret


@inline
def _mark(t: Tables, wants: Array, slot: int, weight: int) -> None:
    marks = shifted(t.marks, t.first_mark[slot])
    for k in range(0, t.first_mark[slot + 1] - t.first_mark[slot], 6):
        for lane in range(6):
            wants[marks[k + lane]] += weight


@inline
def _regret(t: Tables, mask: Array, slot: int) -> int:
    """One more than the tree loses with its second best leaf; 0 if the box has decided the tree."""
    word = slot >> 6
    rest = mask[word] & (mask[word] - 1)
    while t.next_word[word] >= 0 and rest == 0:
        word = t.next_word[word]
        rest = mask[word]
    loss: int = t.value[slot] - t.value[64 * word + low_bit(rest | 1 << 62)] + 1
    return loss if rest else 0


@inline
def _objection(t: Tables, wants: Array, v: int, cell: int) -> int:
    """The weight of the best leaves that rule out a loose cell."""
    return wants[cell] + wants[2 * t.cells + v] - wants[t.cells + cell]  # type: ignore[no-any-return]


@inline
def _loose_merit(t: Tables, w: Work, wants: Array, v: int) -> float:
    """Of splitting categories, or of splitting off *missing*. Negative if a loose cell suits every best leaf."""
    least = second = 1 << 62
    for cell in range(first_loose(t, v), t.first_cell[v + 1]):
        cost = 1 << 62 if w.gone[cell] else _objection(t, wants, v, cell)
        least, second = min(least, cost), min(second, max(least, cost))
    if least == 0:
        return -1.0
    if t.ordered[v]:  # the weight of the leaves that only *missing* keeps in the box
        second, start = wants[2 * t.cells + t.variables + v], t.first_cell[v]
        for j in range(w.hi[v] + 1, t.ordered[v]):
            second += wants[start + j]
        for j in range(w.lo[v]):
            second += wants[t.cells + start + j]
    return float(least) * float(second)


@kernel
def _cheapest(t: Tables, w: Work, wants: Array, v: int) -> int:
    best = -1
    for cell in range(first_loose(t, v), t.first_cell[v + 1]):
        if w.gone[cell] == 0 and (best < 0 or _objection(t, wants, v, cell) < _objection(t, wants, v, best)):
            best = cell
    return best


@kernel
def _assign_loose(t: Tables, w: Work, wants: Array, mask: Array, score: int, v: int, cut: int) -> int:
    """*Missing* goes with the numbers most like it. Categories split by the weightiest leaf that bars the cheapest."""
    if t.ordered[v]:
        w.side[first_loose(t, v)] = cut < 0 or t.home[v] >= cut
        return cut if cut >= 0 else w.hi[v] + 1
    allowed = row(t, t.loose_row[v] + _cheapest(t, w, wants, v) - first_loose(t, v))
    chosen = heaviest = 0
    for head in range(t.first_word[score], t.first_word[score] + t.trees[score]):
        weight = 0 if allowed[w.marked[head] >> 6] >> (w.marked[head] & 63) & 1 else w.regret[head]
        if weight > heaviest:
            chosen, heaviest = w.marked[head], weight
    for i in range(t.first_cell[v + 1] - first_loose(t, v)):
        w.side[first_loose(t, v) + i] = 1 - (row(t, t.loose_row[v] + i)[chosen >> 6] >> (chosen & 63) & 1)
    return 0


@kernel
def agree(t: Tables, w: Work, score: int) -> None:
    """Put into `witness` a point of the box that suits the best leaves, if `choose` has just found that they agree."""
    wants = shifted(w.wants, score * t.mark_count)
    for v in range(t.variables):
        cell = _cheapest(t, w, wants, v)
        if cell >= 0 and (w.lo[v] > w.hi[v] or _objection(t, wants, v, cell) == 0):
            w.witness[v] = cell - t.first_cell[v]
            continue
        w.witness[v] = w.lo[v]
        for j in range(w.lo[v] + 1, w.hi[v] + 1):
            w.witness[v] = j if wants[t.first_cell[v] + j] else w.witness[v]


@kernel
def separate(t: Tables, w: Work, mask: Array, at_point: Array, score: int) -> int:
    """Split `witness` from a best leaf that it misses. The score there must be below its bound, so there is one."""
    head = t.first_word[score]
    while best_slot(t, mask, head) == best_slot(t, at_point, head):
        head += 1
    slot = best_slot(t, mask, head)
    for k in range(t.first_need[slot], t.first_need[slot + 1]):
        v, a, b = t.needs[3 * k], t.needs[3 * k + 1], t.needs[3 * k + 2]
        cell = w.witness[v]
        if cell < t.ordered[v]:
            if a <= cell <= b:
                continue
            only_loose = a > w.hi[v] or b < w.lo[v]
            w.reg[CUT] = w.hi[v] + 1 if only_loose else a if cell < a else b + 1
            for other in range(first_loose(t, v), t.first_cell[v + 1]):
                w.side[other] = only_loose or t.home[v] >= w.reg[CUT]
            return int(v)
        if not allows(t, v, cell, slot):
            w.reg[CUT] = w.hi[v] + 1
            for other in range(first_loose(t, v), t.first_cell[v + 1]):
                w.side[other] = other == t.first_cell[v] + cell
            return int(v)
    return -1
