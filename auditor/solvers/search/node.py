"""One node of the search: its box, the mask of the leaves that the box reaches, and its bound.

This file, descent.py and joint.py carry the truth. branch.py, climb.py and growth.py's guesses change only speed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.native import Array, inline, kernel, low_bit, shifted
from auditor.solvers.search.tables import Tables

DEEPEST = 4096  # a search that needs more is undecided
PROOF_BYTES = 1 << 18
NEVER = -(1 << 62)

# Registers
DEPTH, NODES, WRITTEN, FLOOR, ASKED, WORD_FROM, WORD_TO, CLOSER = range(8)
OPTIMISE, PROVE, FOUND, SEED, CUT, SKIP, ROOT_BOUND = range(8, 15)


class Work(NamedTuple):
    """Everything that a search changes. It can be stopped between nodes and resumed."""

    reg: Array
    asked: Array  # the scores in the question
    limit: Array  # per score
    lo: Array  # per variable: its first and last ordered cell in the box; lo > hi when there is none
    hi: Array
    gone: Array  # per loose cell: 0 while it is in the box, else the depth + 1 of the split that removed it, or -1
    loose_left: Array  # per variable
    masks: Array  # a spare, and then one per depth
    frames: Array
    witness: Array
    proof: Array
    side: Array  # per loose cell: its side in the next split; ordered cells below CUT take side 0
    wants: Array  # per score and mark, for branch.py
    seen: Array  # per head: its best two leaves when it was last weighed
    marked: Array  # per head: the slot whose marks hold its regret
    regret: Array
    changed: Array


def new_work(t: Tables) -> Work:
    scores, depths = len(t.base), min(t.cells, DEEPEST) + 4

    def ints(n: int) -> Array:
        return np.zeros(n, np.int64)

    per_variable = {name: ints(t.variables) for name in ("lo", "hi", "loose_left", "witness")}
    per_word = {name: ints(t.words + 64) for name in ("seen", "marked", "regret", "changed")}
    return Work(
        reg=ints(16),
        asked=ints(scores),
        limit=ints(scores),
        gone=ints(t.cells),
        masks=ints(depths * t.words),
        frames=ints(8 * depths),
        proof=np.zeros(PROOF_BYTES + 12 * t.cells + 64, np.uint8),
        side=ints(t.cells),
        wants=ints(scores * t.mark_count),
        **per_variable,
        **per_word,
    )


@inline
def row(t: Tables, index: int) -> Array:
    return shifted(t.rows, index * t.words)


@inline
def first_loose(t: Tables, v: int) -> int:
    return t.first_cell[v] + t.ordered[v]  # type: ignore[no-any-return]


@inline
def in_box(t: Tables, w: Work, v: int, cell: int) -> bool:
    return bool(w.lo[v] <= cell <= w.hi[v] if cell < t.ordered[v] else w.gone[t.first_cell[v] + cell] == 0)


@inline
def allows(t: Tables, v: int, cell: int, slot: int) -> int:
    """1 if the leaf allows this loose cell of `v`."""
    return int(row(t, t.loose_row[v] + cell - t.ordered[v])[slot >> 6] >> (slot & 63) & 1)


@kernel
def narrow(t: Tables, w: Work, into: Array, mask: Array, v: int) -> None:
    """Keep the leaves of `mask` that allow one of the box's cells of `v`. `into` must not be `mask`."""
    start, end = w.reg[WORD_FROM], w.reg[WORD_TO]
    keep_run(t, into, mask, v, w.lo[v], w.hi[v], start, end)
    if w.loose_left[v]:
        for cell in range(first_loose(t, v), t.first_cell[v + 1]):
            if w.gone[cell] == 0:
                allowed = row(t, t.loose_row[v] + cell - first_loose(t, v))
                for i in range(start, end):
                    into[i] |= mask[i] & allowed[i]


@kernel
def keep_cell(t: Tables, into: Array, mask: Array, v: int, cell: int, start: int, end: int) -> None:
    if cell < t.ordered[v]:
        keep_run(t, into, mask, v, cell, cell, start, end)
    else:
        allowed = row(t, t.loose_row[v] + cell - t.ordered[v])
        for i in range(start, end):
            into[i] = mask[i] & allowed[i]


@kernel
def at_point(t: Tables, into: Array, spare: Array, point: Array, start: int, end: int) -> None:
    """The mask of the point's own leaves."""
    mask = t.full
    for v in range(t.variables):
        target = into if (t.variables - v) & 1 else spare
        keep_cell(t, target, mask, v, point[v], start, end)
        mask = target


@inline
def keep_run(t: Tables, into: Array, mask: Array, v: int, lo: int, hi: int, start: int, end: int) -> None:
    if lo > hi:
        for i in range(start, end):
            into[i] = 0
        return
    upto, onward = row(t, t.first_row[v] + 2 * (hi >> t.stride)), row(t, t.first_row[v] + 2 * (lo >> t.stride) + 1)
    for i in range(start, end):
        into[i] = mask[i] & upto[i] & onward[i]
    if t.stride:
        for cell in range(hi + 1, min((hi >> t.stride) + 1 << t.stride, t.ordered[v])):
            _clear(t, into, 2 * (t.first_cell[v] + cell))
        for cell in range(lo >> t.stride << t.stride, lo):
            _clear(t, into, 2 * (t.first_cell[v] + cell) + 1)


@inline
def _clear(t: Tables, mask: Array, key: int) -> None:
    for i in range(t.first_end[key], t.first_end[key + 1]):
        mask[t.ends[i] >> 6] &= ~(1 << (t.ends[i] & 63))


@inline
def best_slot(t: Tables, mask: Array, word: int) -> int:
    """A box is never empty, so every tree has a reachable leaf."""
    while mask[word] == 0:
        word = t.next_word[word]
    return 64 * word + low_bit(mask[word])


@kernel
def bound(t: Tables, mask: Array, score: int) -> int:
    total: int = t.base[score]
    start, end = t.first_word[score], t.first_word[score] + t.trees[score]
    if end == t.first_word[score + 1]:  # no tree has further words
        for word in range(start, end):
            total += t.value[64 * word + low_bit(mask[word])]
        return total
    for word in range(start, end):
        total += t.value[best_slot(t, mask, word)]
    return total


@inline
def excess(t: Tables, w: Work, mask: Array) -> int:
    """The least amount by which an asked score's bound passes its limit. CLOSER is left at that score."""
    least = -NEVER
    for i in range(w.reg[ASKED]):
        over = bound(t, mask, w.asked[i]) - w.limit[w.asked[i]]
        if over < least:
            least, w.reg[CLOSER] = over, i
    return least


@kernel
def load(t: Tables, w: Work, box: Array) -> None:
    """Make the box, a flag per cell, the root."""
    for v in range(t.variables):
        load_variable(t, w, box, v)
    restrict(t, w)


@kernel
def load_variable(t: Tables, w: Work, box: Array, v: int) -> None:
    cells, lo, hi = shifted(box, t.first_cell[v]), 0, t.ordered[v] - 1
    while lo <= hi and not cells[lo]:
        lo += 1
    while lo <= hi and not cells[hi]:
        hi -= 1
    w.lo[v], w.hi[v], w.loose_left[v] = lo, hi, 0
    for cell in range(first_loose(t, v), t.first_cell[v + 1]):
        w.gone[cell] = 0 if box[cell] else -1
        w.loose_left[v] += box[cell] != 0


@kernel
def restrict(t: Tables, w: Work) -> None:
    """Compute the root's mask from its box."""
    spare, root = w.masks, shifted(w.masks, t.words)
    start, end = w.reg[WORD_FROM], w.reg[WORD_TO]
    for i in range(start, end):
        root[i] = t.full[i]
    for v in range(t.variables):
        narrow(t, w, spare, root, v)
        for i in range(start, end):
            root[i] = spare[i]


@kernel
def write(text: Array, at: int, mark: int, number: int) -> int:
    """A character unless it is 0, then a number unless it is negative. Returns the new end."""
    text[at] = mark
    at += mark != 0
    if number >= 0:
        digits, rest = 1, number // 10
        while rest:
            digits, rest = digits + 1, rest // 10
        for i in range(digits - 1, -1, -1):
            text[at + i], number = 48 + number % 10, number // 10
        at += digits
    return at
