"""Branch and bound for a hitting set lighter than a bound. The tree that it walks is the proof that there is none.

A node branches on an unmet core: child i chooses the core's i-th free variable and bars those before it. A node is
closed by a packing: shares of weight for unmet cores that overload no variable, and use up the room that is left.
Merits decide only the orders, and so the size of the tree.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.solvers.search.native import Array, bare, entry, inline, kernel, shifted

PAUSED, COVERED, FOUND = range(3)
BRANCH, PACK = range(2)  # a step is its tag, a length, and then a core and variables, or pairs of a core and a share
DEPTH, WRITTEN, WORK = range(3)  # registers
_STEP_WORDS = 1 << 14
_GRADES, _SIZES = 8, 16  # cores are packed by size, and then by their variables' merit


class Covering(NamedTuple):
    """It can be stopped between nodes and resumed."""

    variables: int
    weights: Array
    first: Array  # per core, and the end
    members: Array
    reg: Array
    steps: Array
    cores: Array  # a node's unmet cores come first
    unmet: Array  # per depth: how many
    room: Array  # per depth: the set must add less weight than this
    choices: Array  # per depth: the variables to branch on, and then -1
    taken: Array  # per depth: the position among them
    closed: Array  # per variable: it is chosen or barred
    merit: Array
    left: Array  # per variable: weight that is not yet packed
    size: Array  # per core: its free variables
    heads: Array  # per size and grade: a list of cores
    following: Array


def new_covering(weights: Sequence[int], first: Sequence[int], members: Sequence[int], bound: int) -> Covering:
    n, cores = len(weights), len(first) - 1

    def ints(length: int) -> Array:
        return np.zeros(length, np.int64)

    c = Covering(
        n, np.array(weights, np.int64), np.array(first, np.int64), np.array(members, np.int64), ints(3),
        ints(_STEP_WORDS + 2 * n + 8), np.arange(cores), ints(n + 2), ints(n + 2), ints((n + 1) ** 2), ints(n + 1),
        ints(n), ints(n), ints(n), ints(cores), ints(_GRADES * (_SIZES + 1)), ints(cores),
    )  # fmt: skip
    c.unmet[0], c.room[0] = cores, bound
    return c


def chosen(c: Covering) -> list[int]:
    """The hitting set, after FOUND."""
    return [int(c.choices[depth * (c.variables + 1) + c.taken[depth]]) for depth in range(c.reg[DEPTH])]


@entry
def advance(covering: Covering, work: int) -> int:
    """Go on until WORK, the number of cores looked at, reaches `work`."""
    c = bare(covering)
    c.reg[WRITTEN] = c.reg[WORK] = 0
    while c.reg[WORK] < work and c.reg[WRITTEN] < _STEP_WORDS:
        depth = c.reg[DEPTH]
        c.reg[WORK] += c.unmet[depth] + 8
        if c.room[depth] > 0 and c.unmet[depth] == 0:
            return FOUND
        core = _survey(c, c.unmet[depth]) if c.room[depth] > 0 else -1
        if (core >= 0 and c.size[core] == 0) or not _pack(c, c.room[depth]):
            _branch(c, core, depth)
            c.reg[DEPTH] = depth + 1
        if not _next(c):
            return COVERED
    return PAUSED


@kernel
def _survey(c: Covering, unmet: int) -> int:
    """List the unmet cores in packing order. Returns a smallest one, of the most wanted variables."""
    for v in range(c.variables):
        c.merit[v] = 0
    for i in range(unmet):
        core, size = c.cores[i], 0
        for j in range(c.first[core], c.first[core + 1]):
            size += 1 - c.closed[c.members[j]]
        c.size[core] = size
        if size == 0:
            return core  # type: ignore[no-any-return]
        for j in range(c.first[core], c.first[core + 1]):
            c.merit[c.members[j]] += 1 << _SIZES - min(size, _SIZES)
    most, best, best_merit = 0, c.cores[0], 0
    for v in range(c.variables):
        c.merit[v] *= 1 - c.closed[v]
        most = max(most, c.merit[v])
    for key in range(_GRADES * (_SIZES + 1)):
        c.heads[key] = -1
    for i in range(unmet):
        core, merit = c.cores[i], 0
        for j in range(c.first[core], c.first[core + 1]):
            merit += c.merit[c.members[j]]
        key = _GRADES * min(c.size[core], _SIZES) + int(_GRADES * merit / (c.size[core] * most + 1))
        c.following[core], c.heads[key] = c.heads[key], core
        if c.size[core] < c.size[best] or (c.size[core] == c.size[best] and merit > best_merit):
            best, best_merit = core, merit
    return best  # type: ignore[no-any-return]


@kernel
def _pack(c: Covering, room: int) -> bool:
    """Give each core in turn what its free variables all have left. If that fills the room, write the step."""
    step, length = shifted(c.steps, c.reg[WRITTEN]), 0
    for v in range(c.variables):
        c.left[v] = c.weights[v]
    for key in range(_GRADES * (_SIZES + 1)):
        core = c.heads[key]
        while room > 0 and core >= 0:
            share = room
            for j in range(c.first[core], c.first[core + 1]):
                if not c.closed[c.members[j]]:
                    share = min(share, c.left[c.members[j]])
            if share > 0:
                for j in range(c.first[core], c.first[core + 1]):
                    c.left[c.members[j]] -= share
                step[2 + length], step[3 + length] = core, share
                length, room = length + 2, room - share
            core = c.following[core]
    if room <= 0:
        step[0], step[1] = PACK, length
        c.reg[WRITTEN] += 2 + length
    return room <= 0


@inline
def _branch(c: Covering, core: int, depth: int) -> None:
    choices, step, count = shifted(c.choices, depth * (c.variables + 1)), shifted(c.steps, c.reg[WRITTEN]), 0
    for j in range(c.first[core], c.first[core + 1]):
        v, at = c.members[j], count
        if not c.closed[v]:
            while at > 0 and c.merit[choices[at - 1]] < c.merit[v]:
                choices[at] = choices[at - 1]
                at -= 1
            choices[at], count = v, count + 1
    choices[count], c.taken[depth] = -1, -1
    step[0], step[1], step[2] = BRANCH, count + 1, core
    for i in range(count):
        step[3 + i] = choices[i]
    c.reg[WRITTEN] += 3 + count


@inline
def _next(c: Covering) -> bool:
    """Enter the next child of the deepest branch that has one."""
    for depth in range(c.reg[DEPTH] - 1, -1, -1):
        choices = shifted(c.choices, depth * (c.variables + 1))
        c.taken[depth] += 1
        v = choices[c.taken[depth]]
        if v < 0:
            for i in range(c.taken[depth]):
                c.closed[choices[i]] = 0
            continue
        kept = 0
        for i in range(c.unmet[depth]):
            core, met = c.cores[i], False
            for j in range(c.first[core], c.first[core + 1]):
                met |= c.members[j] == v
            if not met:
                c.cores[i], c.cores[kept] = c.cores[kept], core
                kept += 1
        c.closed[v], c.unmet[depth + 1], c.room[depth + 1] = 1, kept, c.room[depth] - c.weights[v]
        c.reg[DEPTH] = depth + 1
        return True
    return False
