"""Depth-first branch and bound. The split tree that it walks is the proof."""

from __future__ import annotations

from auditor.solvers.search.branch import agree, choose, separate
from auditor.solvers.search.native import Array, inline, kernel, shifted
from auditor.solvers.search.node import (
    ASKED,
    CLOSER,
    CUT,
    DEEPEST,
    DEPTH,
    FLOOR,
    FOUND,
    NEVER,
    NODES,
    OPTIMISE,
    PROOF_BYTES,
    PROVE,
    SKIP,
    WORD_FROM,
    WORD_TO,
    WRITTEN,
    Work,
    at_point,
    bound,
    excess,
    first_loose,
    narrow,
    write,
)
from auditor.solvers.search.tables import Tables

PAUSED, SAFE, WITNESS, TOO_LARGE = range(4)
# A frame is one open split.
_VARIABLE, _LO, _HI, _SECOND_LO, _SECOND_HI, _IN_SECOND = range(6)
FRAME = 8


@kernel
def descend(t: Tables, w: Work, nodes: int) -> int:
    """Search until NODES reaches `nodes`. When optimising, a witness raises FLOOR, which is added to the limit.

    OPTIMISE is how far FLOOR may rise before the search stops. SKIP says that the caller has closed the current node.
    """
    while w.reg[NODES] < nodes and w.reg[WRITTEN] < PROOF_BYTES:
        w.reg[NODES] += 1
        mask = shifted(w.masks, (w.reg[DEPTH] + 1) * t.words)
        over = NEVER if w.reg[SKIP] else excess(t, w, mask)
        if over > w.reg[FLOOR]:
            v, side = choose(t, w, mask, w.asked[w.reg[CLOSER]])
            if v < 0:
                v = _attained(t, w, mask)
            if v >= 0:
                if w.reg[DEPTH] >= DEEPEST:
                    return TOO_LARGE
                _enter(t, w, v, side)
                continue
            w.reg[FLOOR], w.reg[FOUND] = over, 1
            if over > w.reg[OPTIMISE]:
                return WITNESS
        if w.reg[PROVE] and not w.reg[SKIP]:  # "." and, of several scores, the one that closes the node
            w.reg[WRITTEN] = write(w.proof, write(w.proof, w.reg[WRITTEN], 46, w.reg[CLOSER] or -1), 32, -1)
        w.reg[SKIP] = 0
        if not _next(t, w):
            return SAFE
    return PAUSED


@kernel
def _attained(t: Tables, w: Work, mask: Array) -> int:
    """-1 if the point on which the best leaves seem to agree attains every bound; otherwise a variable to split."""
    own = shifted(mask, t.words)
    agree(t, w, w.asked[w.reg[CLOSER]])
    at_point(t, own, w.masks, w.witness, w.reg[WORD_FROM], w.reg[WORD_TO])
    for i in range(w.reg[ASKED]):
        score = w.asked[i]
        value = bound(t, own, score)
        if value < bound(t, mask, score) and (i == w.reg[CLOSER] or value <= w.limit[score]):
            return separate(t, w, mask, own, score)
    return -1


@inline
def _enter(t: Tables, w: Work, v: int, side: int) -> None:
    depth = w.reg[DEPTH]
    frame = shifted(w.frames, FRAME * depth)
    frame[_VARIABLE], frame[_LO], frame[_HI], frame[_IN_SECOND] = v, w.lo[v], w.hi[v], 0
    if side:
        frame[_SECOND_LO], frame[_SECOND_HI], w.lo[v] = w.lo[v], w.reg[CUT] - 1, w.reg[CUT]
    else:
        frame[_SECOND_LO], frame[_SECOND_HI], w.hi[v] = w.reg[CUT], w.hi[v], w.reg[CUT] - 1
    for cell in range(first_loose(t, v), t.first_cell[v + 1]):
        if w.gone[cell] == 0 and w.side[cell] != side:
            w.gone[cell] = depth + 1
            w.loose_left[v] -= 1
    if w.reg[PROVE]:
        _write_split(t, w, v, side)
    _child(t, w, v, depth)


@inline
def _next(t: Tables, w: Work) -> bool:
    """Move to the nearest second child that is still to be searched."""
    for depth in range(w.reg[DEPTH] - 1, -1, -1):
        frame = shifted(w.frames, FRAME * depth)
        v, done = frame[_VARIABLE], frame[_IN_SECOND]
        w.loose_left[v] = 0
        for cell in range(first_loose(t, v), t.first_cell[v + 1]):
            if w.gone[cell] == depth + 1:
                w.gone[cell] = 0
            elif w.gone[cell] == 0 and not done:
                w.gone[cell] = depth + 1
            w.loose_left[v] += w.gone[cell] == 0
        if done:
            w.lo[v], w.hi[v] = frame[_LO], frame[_HI]
        else:
            w.lo[v], w.hi[v], frame[_IN_SECOND] = frame[_SECOND_LO], frame[_SECOND_HI], 1
            _child(t, w, v, depth)
            return True
    w.reg[DEPTH] = 0
    return False


@kernel
def unwind(t: Tables, w: Work) -> None:
    """Give up the search, and restore the root's box."""
    for depth in range(w.reg[DEPTH]):
        w.frames[FRAME * depth + _IN_SECOND] = 1
    _next(t, w)


@inline
def _child(t: Tables, w: Work, v: int, depth: int) -> None:
    mask = shifted(w.masks, (depth + 1) * t.words)
    narrow(t, w, shifted(mask, t.words), mask, v)
    w.reg[DEPTH] = depth + 1


@kernel
def _write_split(t: Tables, w: Work, v: int, side: int) -> None:
    """`variable:cells`, the cells of the first child. A run is written out to its end, so that steps repeat."""
    at, mark = write(w.proof, w.reg[WRITTEN], 0, v), 58  # ":"
    if w.lo[v] <= w.hi[v]:
        at = write(w.proof, at, mark, w.lo[v] if side else 0)
        at, mark = write(w.proof, at, 45, t.ordered[v] - 1 if side else w.hi[v]), 44  # "-" and ","
    for cell in range(first_loose(t, v), t.first_cell[v + 1]):
        if w.gone[cell] == 0:
            at, mark = write(w.proof, at, mark, cell - t.first_cell[v]), 44
    w.reg[WRITTEN] = write(w.proof, at, 32, -1)
