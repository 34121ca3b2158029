"""G's loop, compiled. It makes the moves of stepwise.py, but where a short search cannot settle one, it guesses.

A move is refused only for a true witness, so the one way to be wrong is to accept too much. The caller therefore
proves the final box, once, and if that finds a witness, `retreat` goes back to the move that let it in.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.solvers.search.climb import Climb, ascend, copy, explore, pool_point, remember, start_from, survey
from auditor.solvers.search.descent import PAUSED, SAFE, WITNESS, descend, unwind
from auditor.solvers.search.native import Array, bare, entry, inline, kernel, shifted
from auditor.solvers.search.node import (
    ASKED,
    DEPTH,
    FLOOR,
    NEVER,
    NODES,
    OPTIMISE,
    PROVE,
    SEED,
    SKIP,
    WORD_FROM,
    WORD_TO,
    WRITTEN,
    Work,
    bound,
    load_variable,
    narrow,
)
from auditor.solvers.search.tables import Tables

BEGIN, RESUME, RETREAT = range(3)
OUTSIDE = 1 << 40  # `added` for a cell that is not in the box
_CHEAP_BELOW, _CHEAP_REST, _DROP_BELOW, _DROP_REST, _WIDEN_BELOW, _WIDEN_ABOVE, _WIDEN_LOOSE = range(7)
# Registers
STEP, STEPS, PROVED, WIDEN, KICKS = range(5)
_SHORT_SEARCH = 24  # nodes


class Plan(NamedTuple):
    reg: Array
    row: Array
    limit: Array  # per score; -NEVER for none
    frame: Array  # per cell
    rank: Array  # per variable
    influence: Array
    order: Array
    moves: Array  # 8 · variable + kind
    added: Array  # per cell: the step that added it, -1 from the start, or OUTSIDE
    box: Array  # per cell
    slab: Array
    allowed: Array  # per variable, and one more for all but the moving one: the leaves that its cells allow
    top: Array  # per score: the value of place 0 of its pool, the best point known in the box
    doubted: Array  # per score: a short search has run out, so later ones would too
    first_slot: Array  # per variable: a witness below its run, one above, and one per other cell
    witnesses: Array
    found_by: Array  # per slot: the score
    found_at: Array  # per slot: the step that found it, or OUTSIDE; a stale witness is still a good guess


def new_plan(t: Tables) -> Plan:
    cells, scores, n = t.first_cell[-1], len(t.base), t.variables
    first_slot = np.append(0, np.cumsum(2 + np.diff(t.first_cell) - t.run))

    def ints(count: int) -> Array:
        return np.zeros(count, np.int64)

    return Plan(
        reg=ints(8),
        moves=ints(7 * n),
        added=ints(cells),
        allowed=ints((n + 1) * t.words),
        first_slot=first_slot,
        witnesses=ints(first_slot[-1] * n),
        **{name: ints(n) for name in ("row", "rank", "influence", "order")},
        **{name: ints(scores) for name in ("limit", "top", "doubted")},
        **{name: ints(first_slot[-1]) for name in ("found_by", "found_at")},
        **{name: np.zeros(cells, np.uint8) for name in ("frame", "box", "slab")},
    )


@entry
def advance(tables: Tables, work: Work, climb: Climb, plan: Plan, action: int, score: int, nodes: int) -> int:
    """Make moves until all are made or `nodes` are used. RETREAT first undoes those that let the work's witness in."""
    t, w, c, p = bare(tables), bare(work), bare(climb), bare(plan)
    w.reg[NODES] = w.reg[DEPTH] = w.reg[SKIP] = w.reg[WRITTEN] = w.reg[OPTIMISE] = w.reg[PROVE] = 0
    if action == BEGIN:
        _begin(t, w, c, p, len(tables.base))
    elif action == RETREAT:
        _retreat(t, w, c, p, score, len(tables.base))
    for v in range(t.variables):
        _settle(t, w, p, v)
    while p.reg[STEP] < p.reg[STEPS] and w.reg[NODES] < nodes:
        _move(t, w, c, p, len(tables.base))
        p.reg[STEP] += 1
    return SAFE if p.reg[STEP] == p.reg[STEPS] else PAUSED


@kernel
def _settle(t: Tables, w: Work, p: Plan, v: int) -> None:
    """Bring the work and `allowed` in line with the box, for one variable."""
    w.reg[WORD_FROM], w.reg[WORD_TO] = 0, t.words
    load_variable(t, w, p.box, v)
    narrow(t, w, shifted(p.allowed, v * t.words), t.full, v)


@kernel
def _begin(t: Tables, w: Work, c: Climb, p: Plan, scores: int) -> None:
    """Forget the last row, and order the variables by how far each alone can raise the limited scores."""
    w.reg[SEED] = 1
    for cell in range(t.first_cell[t.variables]):
        p.added[cell], p.slab[cell] = -1 if p.box[cell] else OUTSIDE, 1
    for slot in range(p.first_slot[t.variables]):
        p.found_at[slot], p.witnesses[slot * t.variables] = OUTSIDE, -1
    for score in range(scores):
        copy(pool_point(t, c, score, 0), p.row, t.variables)
        c.pooled[score], p.doubted[score], p.top[score] = 1, 0, NEVER
    for v in range(t.variables):
        load_variable(t, w, p.slab, v)
    copy(shifted(w.masks, t.words), t.full, t.words)
    for v in range(t.variables):
        p.influence[v] = 0
        for score in range(scores):
            if p.limit[score] != -NEVER:
                survey(t, w, c, v)
                copy(c.point, p.row, t.variables)
                if p.top[score] == NEVER:
                    p.top[score] = ascend(t, w, c, score, -NEVER, 0)
                if c.free[0] and c.free[1] == v:
                    p.influence[v] += ascend(t, w, c, score, -NEVER, 1) - p.top[score]
        i = v
        while i and (p.rank[p.order[i - 1]], p.influence[p.order[i - 1]]) > (p.rank[v], p.influence[v]):
            p.order[i], i = p.order[i - 1], i - 1
        p.order[i] = v
    count = first = 0
    for end in range(1, t.variables + 1):
        if end == t.variables or p.rank[p.order[end]] != p.rank[p.order[first]]:
            for kind in range(_CHEAP_BELOW, _WIDEN_BELOW, 2):
                for i in range(first, end):
                    p.moves[count], p.moves[count + 1], count = (
                        8 * p.order[i] + kind,
                        8 * p.order[i] + kind + 1,
                        count + 2,
                    )
            first = end
    for i in range(3 * t.variables * p.reg[WIDEN]):
        p.moves[count], count = 8 * p.order[i // 3] + _WIDEN_BELOW + i % 3, count + 1
    p.reg[STEP], p.reg[STEPS], p.reg[PROVED] = 0, count, 0


@kernel
def _retreat(t: Tables, w: Work, c: Climb, p: Plan, score: int, scores: int) -> None:
    """Undo moves from the last one that the witness needs, and go on undoing while its neighbours are witnesses too."""
    copy(c.point, w.witness, t.variables)
    while True:
        copy(c.best, c.point, t.variables)
        remember(t, c, score, c.best)
        step = 0
        for v in range(t.variables):
            step = max(step, p.added[t.first_cell[v] + c.best[v]])
        for cell in range(t.first_cell[t.variables]):
            if p.added[cell] >= step:
                p.added[cell], p.box[cell] = OUTSIDE, 0
        for v in range(t.variables):
            _settle(t, w, p, v)
        _all_but(t, p, -1)
        copy(shifted(w.masks, t.words), shifted(p.allowed, t.variables * t.words), t.words)
        survey(t, w, c, 0)
        start_from(t, w, c, c.best)
        if ascend(t, w, c, score, p.limit[score], -1) <= p.limit[score]:
            break
    copy(pool_point(t, c, score, 0), c.point, t.variables)
    for slot in range(p.first_slot[t.variables]):
        p.found_at[slot] = p.found_at[slot] if p.found_at[slot] <= step else OUTSIDE
    for other in range(scores):
        p.top[other] = NEVER
    v = p.moves[step] >> 3
    p.reg[STEP] = step
    _keep(t, p, score, v, c.best)


@kernel
def _keep(t: Tables, p: Plan, score: int, v: int, witness: Array) -> None:
    slot = _slot(t, p, v, witness[v])
    copy(shifted(p.witnesses, slot * t.variables), witness, t.variables)
    p.found_at[slot], p.found_by[slot] = p.reg[STEP], score


@inline
def _slot(t: Tables, p: Plan, v: int, cell: int) -> int:
    return p.first_slot[v] + (2 + cell - t.run[v] if cell >= t.run[v] else int(cell > p.row[v]))  # type: ignore[no-any-return]


@kernel
def _all_but(t: Tables, p: Plan, moving: int) -> None:
    rest = shifted(p.allowed, t.variables * t.words)
    copy(rest, t.full, t.words)
    for v in range(t.variables):
        if v != moving:
            allowed = shifted(p.allowed, v * t.words)
            for i in range(t.words):
                rest[i] &= allowed[i]


@kernel
def _propose(t: Tables, p: Plan, v: int, kind: int) -> int:
    """Mark the cells that the move would add, and count them."""
    box, slab, frame = (
        shifted(p.box, t.first_cell[v]),
        shifted(p.slab, t.first_cell[v]),
        shifted(p.frame, t.first_cell[v]),
    )
    size, run, first, last = t.first_cell[v + 1] - t.first_cell[v], t.run[v], 0, t.run[v] - 1
    while first <= last and not box[first]:
        first += 1
    while first <= last and not box[last]:
        last -= 1
    start, end, two_sided = 0, size, 0 < first <= last < run - 1
    if kind < _WIDEN_BELOW and kind % 2 == _CHEAP_BELOW:
        end = first if two_sided else 0
    elif kind == _WIDEN_LOOSE:
        start = run
    elif kind == _WIDEN_BELOW:
        start = end = first if first <= last else 0
        while start and frame[start - 1]:
            start -= 1
    elif kind == _WIDEN_ABOVE:
        start = end = last + 1 if first <= last else run
        while end < run and frame[end]:
            end += 1
    elif two_sided:
        start, end = last + 1, run
    count = barred = 0
    for cell in range(size):
        wanted = (start <= cell) & (cell < end) & (box[cell] == 0)
        slab[cell] = wanted & (frame[cell] != 0)
        count, barred = count + slab[cell], barred + wanted - slab[cell]
    return 0 if barred and kind < _WIDEN_BELOW else count


@kernel
def _move(t: Tables, w: Work, c: Climb, p: Plan, scores: int) -> None:
    step = p.reg[STEP]
    v, kind, certain = p.moves[step] >> 3, p.moves[step] & 7, True
    left = _propose(t, p, v, kind) and _trim(t, p, v, kind)
    if left:
        _all_but(t, p, v)
        for score in range(scores):
            while left and p.limit[score] != -NEVER:
                status = _test(t, w, c, p, score, v, kind)
                if status != WITNESS:
                    left = 0 if status == PAUSED and kind < _DROP_BELOW else left
                    certain &= status == SAFE
                    break
                _block(t, w, c, p, score, v, kind)
                left = _trim(t, p, v, kind)
        for cell in range(t.first_cell[v], t.first_cell[v + 1] if left else 0):
            if p.slab[cell]:
                p.added[cell], p.box[cell] = step, 1
        _settle(t, w, p, v)
    if p.reg[PROVED] == step and (certain or not left):
        p.reg[PROVED] = step + 1


@kernel
def _test(t: Tables, w: Work, c: Climb, p: Plan, score: int, v: int, kind: int) -> int:
    """Is the slab SAFE, has it a WITNESS (left in the climb's point), or did the effort run out?"""
    root, limit = shifted(w.masks, t.words), p.limit[score]
    w.reg[ASKED], w.asked[0], w.limit[score], w.reg[FLOOR] = 1, score, limit, 0
    w.reg[WORD_FROM], w.reg[WORD_TO] = t.first_word[score], t.first_word[score + 1]
    load_variable(t, w, p.slab, v)
    narrow(t, w, root, shifted(p.allowed, t.variables * t.words), v)
    w.reg[NODES] += 1
    if bound(t, root, score) <= limit:
        return SAFE
    if kind < _DROP_BELOW:
        return PAUSED
    survey(t, w, c, v)
    for slot in range(p.first_slot[v], p.first_slot[v + 1]):
        hint = shifted(p.witnesses, slot * t.variables)
        fits = hint[0] >= 0 and (slot < p.first_slot[v] + 2 or p.slab[t.first_cell[v] + hint[v]] != 0)
        if fits and p.found_by[slot] == score:
            start_from(t, w, c, hint)
            if _slot(t, p, v, c.point[v]) == slot and ascend(t, w, c, score, limit, 0) > limit:
                return WITNESS
    start_from(t, w, c, pool_point(t, c, score, 0))
    if ascend(t, w, c, score, limit, 1) > limit:
        return WITNESS
    if not p.doubted[score]:
        status = descend(t, w, w.reg[NODES] + _SHORT_SEARCH)
        unwind(t, w)
        p.doubted[score] = status != SAFE and status != WITNESS
        if status == WITNESS:
            copy(c.point, w.witness, t.variables)
            remember(t, c, score, c.point)
        if not p.doubted[score]:
            return status
    value = explore(t, w, c, score, limit, 1 + p.reg[KICKS] // 4, p.reg[KICKS])
    copy(c.point, c.best, t.variables)
    if value > limit:
        survey(t, w, c, v)
        return WITNESS
    if value > p.top[score]:
        p.top[score] = value
        copy(pool_point(t, c, score, 0), c.best, t.variables)
    return PAUSED


@kernel
def _block(t: Tables, w: Work, c: Climb, p: Plan, score: int, v: int, kind: int) -> None:
    """Keep the witness. When widening, keep instead those of its line: the nearest to the box, or one per category."""
    copy(c.best, c.point, t.variables)
    _keep(t, p, score, v, c.best)
    if kind >= _WIDEN_BELOW and c.free[0] and c.free[1] == v:
        slack = p.limit[score] - ascend(t, w, c, score, -NEVER, 1)
        slack += c.gain[c.point[v]]
        size = t.first_cell[v + 1] - t.first_cell[v]
        for i in range(size):
            c.best[v] = size - 1 - i if kind == _WIDEN_BELOW else i
            if p.slab[t.first_cell[v] + c.best[v]] and c.gain[c.best[v]] > slack:
                _keep(t, p, score, v, c.best)
                if kind != _WIDEN_LOOSE:
                    break


@kernel
def _trim(t: Tables, p: Plan, v: int, kind: int) -> int:
    """Take out of the slab what the kept witnesses rule out, and count the cells that are left."""
    slab, size, left = shifted(p.slab, t.first_cell[v]), t.first_cell[v + 1] - t.first_cell[v], 0
    for slot in range(p.first_slot[v], p.first_slot[v + 1]):
        cell = p.witnesses[slot * t.variables + v]
        if p.found_at[slot] != OUTSIDE and slab[cell]:
            if kind < _WIDEN_BELOW:
                return 0
            for beyond in range(0 if kind == _WIDEN_BELOW else cell, size if kind == _WIDEN_ABOVE else cell + 1):
                slab[beyond] = 0
    for cell in range(size):
        left += slab[cell]
    return left
