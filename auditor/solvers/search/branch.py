"""Where to split: where the trees' best leaves disagree most, weighted by what each tree would lose.

Only one thing here bears on the truth: `choose` says that the best leaves share a point, and then the descent takes
the bound for a value. Python evaluates every witness before it is used.
"""

from __future__ import annotations

from auditor.solvers.search.native import Array, inline, kernel, low_bit, shifted
from auditor.solvers.search.node import ASKED, Work, best_slot, excess, first_loose, narrow, row
from auditor.solvers.search.tables import Tables

CANDIDATES = 4
# A note is one need of a best leaf.
_VARIABLE, _FIRST, _LAST, _SLOT, _EARLIER = range(5)


@kernel
def choose(t: Tables, w: Work, mask: Array, over: int) -> tuple[int, int]:
    """The variable to split, by `cut` and `side`, and the side to search first; or -1, with the point in `witness`."""
    _take_notes(t, w, mask)
    count = 0
    for v in range(t.variables):
        if w.above[v] > w.below[v] and w.latest[v] >= 0:
            merit = _propose(t, w, v)
            if merit > 0 and (count < CANDIDATES or merit > w.merits[count - 1]):
                count = min(count + 1, CANDIDATES)
                i = count - 1
                while i and w.merits[i - 1] < merit:
                    w.merits[i], w.picks[i] = w.merits[i - 1], w.picks[i - 1]
                    i -= 1
                w.merits[i], w.picks[i] = merit, v
    if count == 0:
        for v in range(t.variables):
            w.witness[v] = w.above[v] if w.above[v] <= w.below[v] else _cheapest(t, w, v)[0] - t.first_cell[v]
        return -1, 0
    best, top, first = -1, -1.0, 0
    for i in range(count):  # strong branching: keep the one that lowers both children most
        v = w.picks[i]
        narrow(t, w, w.masks, mask, v, w.lo[v], w.cut[v] - 1, 0)
        left = over - excess(t, w, w.masks)
        narrow(t, w, w.masks, mask, v, w.cut[v], w.hi[v], 1)
        right = over - excess(t, w, w.masks)
        merit = (left + 1e6) * (right + 1e6)
        if merit > top:
            best, top, first = v, merit, int(right < left)
    return best, first


@kernel
def _take_notes(t: Tables, w: Work, mask: Array) -> None:
    """Intersect the best leaves' runs into above..below. Where that is empty, chain and weigh their needs."""
    for v in range(t.variables):
        w.above[v], w.below[v], w.latest[v] = w.lo[v], w.hi[v], -1
    count = 0
    for score in range(w.reg[ASKED]):
        first = t.first_word[w.asked[score]]
        for head in range(first, first + t.trees[w.asked[score]]):
            slot = best_slot(t, mask, head)
            regret = _regret(t, mask, slot)
            if regret == 0:
                continue
            for k in range(t.first_need[slot], t.first_need[slot + 1]):
                v, a, b, note = t.needs[3 * k], t.needs[3 * k + 1], t.needs[3 * k + 2], shifted(w.notes, 5 * count)
                w.above[v], w.below[v] = max(w.above[v], a), min(w.below[v], b)
                note[_VARIABLE], note[_FIRST], note[_LAST], note[_SLOT], w.weights[count] = v, a, b, slot, regret
                count += (a > w.lo[v]) | (b < w.hi[v]) | (w.loose_left[v] > 0)
    for i in range(count):
        note = shifted(w.notes, 5 * i)
        note[_EARLIER], w.latest[note[_VARIABLE]] = w.latest[note[_VARIABLE]], i


@inline
def _regret(t: Tables, mask: Array, slot: int) -> float:
    """A little more than the tree loses with its second best leaf; 0 if the box has decided the tree."""
    word = slot >> 6
    rest = mask[word] & (mask[word] - 1)
    while rest == 0:
        following = t.next_word[word]
        if following >= t.words or t.head[following] != t.head[word] or following == t.head[word]:
            return 0.0
        word, rest = following, mask[following]
    return float(t.value[slot] - t.value[64 * word + low_bit(rest)]) + 1e6


@inline
def _allows(t: Tables, v: int, cell: int, slot: int) -> bool:
    return bool(row(t, t.loose_row[v] + cell - first_loose(t, v))[slot >> 6] >> (slot & 63) & 1)


@kernel
def _cheapest(t: Tables, w: Work, v: int) -> tuple[int, float]:
    """The loose cell that the best leaves object to least, and the weight of those that do."""
    best, least = -1, 1e300
    for cell in range(first_loose(t, v), t.first_cell[v + 1]):
        if w.gone[cell] == 0:
            cost, i = 0.0, w.latest[v]
            while i >= 0:
                cost += 0.0 if _allows(t, v, cell, w.notes[5 * i + _SLOT]) else w.weights[i]
                i = w.notes[5 * i + _EARLIER]
            if cost < least:
                best, least = cell, cost
                if cost == 0:
                    break
    return best, least


@inline
def _propose(t: Tables, w: Work, v: int) -> float:
    """Fill in a split of `v` that leaves cells on both sides. Its merit is 0 only if the best leaves share a cell."""
    if w.loose_left[v] == 0:
        return _threshold(t, w, v)
    cell, cost = _cheapest(t, w, v)
    if cost == 0:
        return 0.0
    return _with_missing(t, w, v, cell, cost) if t.ordered[v] else _subset(t, w, v, cell)


@kernel
def _threshold(t: Tables, w: Work, v: int) -> float:
    """The cut with the largest product of the weights that want to lie above it and below it."""
    start, end = max(w.below[v], w.lo[v]), min(w.above[v], w.hi[v])
    for j in range(2 * start, 2 * end + 2):
        w.wants[j] = 0.0
    up, i = 0.0, w.latest[v]
    while i >= 0:
        a, b = w.notes[5 * i + _FIRST], w.notes[5 * i + _LAST]
        weight = w.weights[i] if (a <= w.hi[v]) & (b >= w.lo[v]) else 0.0
        w.wants[2 * min(max(a, start), end)] += weight
        w.wants[2 * max(min(b, end), start) + 1] += weight
        up += weight
        i = w.notes[5 * i + _EARLIER]
    down, top, cut = 0.0, 0.0, 0
    for j in range(start, end):
        up -= w.wants[2 * j]
        down += w.wants[2 * j + 1]
        merit = max(up, 1.0) * max(down, 1.0)
        if merit > top:
            top, cut = merit, j + 1
    w.cut[v] = cut
    return top


@kernel
def _with_missing(t: Tables, w: Work, v: int, missing: int, cost: float) -> float:
    """Send *missing* to the side whose leaves allow it, or split it off if some leaves need it."""
    merit, needed, leaning, i = _threshold(t, w, v), 0.0, 0.0, w.latest[v]
    while i >= 0:
        a, b = w.notes[5 * i + _FIRST], w.notes[5 * i + _LAST]
        if a > w.hi[v] or b < w.lo[v]:
            needed += w.weights[i]
        elif _allows(t, v, missing, w.notes[5 * i + _SLOT]):
            leaning += w.weights[i] if a >= w.cut[v] else -w.weights[i] if b < w.cut[v] else 0.0
        i = w.notes[5 * i + _EARLIER]
    w.side[missing] = leaning > 0
    if needed * cost > merit:
        merit, w.cut[v], w.side[missing] = needed * cost, w.hi[v] + 1, 1
    return merit


@kernel
def _subset(t: Tables, w: Work, v: int, cheapest: int) -> float:
    """Split off the categories of the weightiest leaf that objects to the cheapest one."""
    chosen, heaviest, i = 0, 0.0, w.latest[v]
    while i >= 0:
        if w.weights[i] > heaviest and not _allows(t, v, cheapest, w.notes[5 * i + _SLOT]):
            chosen, heaviest = w.notes[5 * i + _SLOT], w.weights[i]
        i = w.notes[5 * i + _EARLIER]
    for cell in range(first_loose(t, v), t.first_cell[v + 1]):
        w.side[cell] = _allows(t, v, cell, chosen)
    lost_left, lost_right, i = 1.0, 1.0, w.latest[v]
    while i >= 0:
        sides = 0
        for cell in range(first_loose(t, v), t.first_cell[v + 1]):
            if w.gone[cell] == 0 and _allows(t, v, cell, w.notes[5 * i + _SLOT]):
                sides |= 1 << w.side[cell]
        lost_left += w.weights[i] if sides == 2 else 0.0
        lost_right += w.weights[i] if sides == 1 else 0.0
        i = w.notes[5 * i + _EARLIER]
    w.cut[v] = 0
    return lost_left * lost_right
