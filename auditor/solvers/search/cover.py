"""Branch and bound for a hitting set lighter than a bound. The tree that it walks, a cover, proves that there is none.

A core is a set of variables of which every explanation must keep one, and a hitting set has a variable of each core.

A node branches on an unmet core: child i chooses the core's i-th free variable and bars those before it. A node is
closed by a packing: shares of weight for unmet cores that overload no variable, and use up the room that is left. Any
variables that meet those cores weigh at least the sum of the shares, so none are light enough.

`_pack`, `_branch` and `_enter_next` carry the truth, and the checker replays their steps. Merits are a heuristic: they
decide only the orders, and so the size of the tree.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.solvers.search.native import Array, bare, entry, kernel, shifted, step
from auditor.solvers.search.work import zeros

PAUSED, COVERED, FOUND = range(3)  # how a batch ends

# A step is its tag, its length, and then that many words.
BRANCH = 0  # a core, and its free variables in the order of the children
PACK = 1  # pairs of a core and its share
_TAG, _LENGTH = range(2)
_HEADER = 2

# Registers
DEPTH = 0
WRITTEN = 1  # words of steps in this batch
WORK = 2  # cores looked at in this batch
_REGISTERS = 3

_STEP_WORDS = 1 << 14  # a batch ends once it has written this many
_WORK_PER_NODE = 8  # besides its cores
_NONE = -1  # in place of a core or a variable; it also ends a list

# Cores are packed by size, and then by their variables' merit, through a bucket for each size and grade of merit.
_SIZES = 16  # larger cores count as this size
_GRADES = 8
_BUCKETS = _GRADES * (_SIZES + 1)


class Covering(NamedTuple):
    """The state of the search. It can be stopped between nodes and resumed."""

    variables: int
    weights: Array  # per variable
    first: Array  # per core, and the end: where its members start
    members: Array
    reg: Array
    steps: Array
    cores: Array  # a node's unmet cores come first
    unmet: Array  # per depth: how many
    room: Array  # per depth: the set must add less weight than this
    choices: Array  # per depth: the variables to branch on, and then _NONE
    taken: Array  # per depth: the position among them
    closed: Array  # per variable: 1 if it is chosen or barred, and 0 if it is free
    merit: Array  # per variable: how much the unmet cores want it; a smaller core counts for more
    left: Array  # per variable: weight that is not yet packed
    size: Array  # per core: how many of its variables are free
    bucket_head: Array  # per bucket: its first core
    following: Array  # per core: the next in its bucket


def new_covering(weights: Sequence[int], first: Sequence[int], members: Sequence[int], bound: int) -> Covering:
    variables = len(weights)
    cores = len(first) - 1
    longest_step = _HEADER + 2 * (variables + 1)  # each share but the last uses up a variable
    state = Covering(
        variables=variables,
        weights=np.array(weights, np.int64),
        first=np.array(first, np.int64),
        members=np.array(members, np.int64),
        reg=zeros(_REGISTERS),
        steps=zeros(_STEP_WORDS + longest_step),
        cores=np.arange(cores),
        unmet=zeros(variables + 2),
        room=zeros(variables + 2),
        choices=zeros((variables + 1) ** 2),
        taken=zeros(variables + 1),
        closed=zeros(variables),
        merit=zeros(variables),
        left=zeros(variables),
        size=zeros(cores),
        bucket_head=zeros(_BUCKETS),
        following=zeros(cores),
    )
    state.unmet[0] = cores
    state.room[0] = bound
    return state


def chosen(state: Covering) -> list[int]:
    """The hitting set, after FOUND."""
    choices = state.choices.reshape(-1, state.variables + 1)
    return [int(choices[depth, state.taken[depth]]) for depth in range(state.reg[DEPTH])]


@entry
def advance(state: Covering, work: int) -> int:
    """Search on, at most until WORK reaches `work`. Returns how the batch ended."""
    state = bare(state)
    state.reg[WRITTEN] = state.reg[WORK] = 0
    while state.reg[WORK] < work and state.reg[WRITTEN] < _STEP_WORDS:
        depth = state.reg[DEPTH]
        unmet = state.unmet[depth]
        room = state.room[depth]
        state.reg[WORK] += unmet + _WORK_PER_NODE
        core = _NONE  # with no room left, the empty packing closes the node
        if room > 0:
            if unmet == 0:
                return FOUND
            core = _weigh_cores(state, unmet)
            if core == _NONE:
                core = _sort_cores(state, unmet)
        cannot_be_met = core != _NONE and state.size[core] == 0  # a branch with no children closes the node
        if cannot_be_met or not _pack(state, room):
            _branch(state, core, depth)
        if not _enter_next(state):
            return COVERED
    return PAUSED


@kernel
def _weigh_cores(state: Covering, unmet: int) -> int:
    """Fill `size` and `merit`, and return _NONE. Or stop at a core with no free variable, and return that."""
    for v in range(state.variables):
        state.merit[v] = 0
    for i in range(unmet):
        core: int = state.cores[i]
        size = 0
        for member in range(state.first[core], state.first[core + 1]):
            size += 1 - state.closed[state.members[member]]
        state.size[core] = size
        if size == 0:
            return core
        for member in range(state.first[core], state.first[core + 1]):
            state.merit[state.members[member]] += 1 << (_SIZES - min(size, _SIZES))
    return _NONE


@kernel
def _sort_cores(state: Covering, unmet: int) -> int:
    """Put the unmet cores into their buckets. Returns the one to branch on: of the smallest, that of most merit."""
    top_merit = 0
    for v in range(state.variables):
        state.merit[v] *= 1 - state.closed[v]
        top_merit = max(top_merit, state.merit[v])
    for bucket in range(_BUCKETS):
        state.bucket_head[bucket] = _NONE
    best: int = state.cores[0]
    best_merit = 0
    for i in range(unmet):
        core = state.cores[i]
        size = state.size[core]
        merit = 0
        for member in range(state.first[core], state.first[core + 1]):
            merit += state.merit[state.members[member]]
        grade = int(_GRADES * merit / (size * top_merit + 1))
        bucket = _GRADES * min(size, _SIZES) + grade
        state.following[core] = state.bucket_head[bucket]
        state.bucket_head[bucket] = core
        if size < state.size[best] or (size == state.size[best] and merit > best_merit):
            best, best_merit = core, merit
    return best


@kernel
def _pack(state: Covering, room: int) -> bool:
    """Whether a packing fills the room, in which case it is written. Each core in turn gets the most that fits."""
    header = shifted(state.steps, state.reg[WRITTEN])
    words = shifted(header, _HEADER)
    length = 0
    unfilled = room
    for v in range(state.variables):
        state.left[v] = state.weights[v]
    for bucket in range(_BUCKETS):
        core = state.bucket_head[bucket]
        while unfilled > 0 and core != _NONE:
            share = unfilled
            for member in range(state.first[core], state.first[core + 1]):
                if not state.closed[state.members[member]]:
                    share = min(share, state.left[state.members[member]])
            if share > 0:
                for member in range(state.first[core], state.first[core + 1]):
                    state.left[state.members[member]] -= share
                words[length], words[length + 1] = core, share
                length += 2
                unfilled -= share
            core = state.following[core]
    if unfilled > 0:
        return False
    header[_TAG] = PACK
    header[_LENGTH] = length
    state.reg[WRITTEN] += _HEADER + length
    return True


@step
def _branch(state: Covering, core: int, depth: int) -> None:
    """Open a branch on the core's free variables, those of most merit first, and write it."""
    choices = _choices_at(state, depth)
    count = 0
    for member in range(state.first[core], state.first[core + 1]):
        v = state.members[member]
        if not state.closed[v]:
            at = count
            while at > 0 and state.merit[choices[at - 1]] < state.merit[v]:
                choices[at] = choices[at - 1]
                at -= 1
            choices[at] = v
            count += 1
    choices[count] = _NONE
    state.taken[depth] = -1  # before the first child
    state.reg[DEPTH] = depth + 1

    header = shifted(state.steps, state.reg[WRITTEN])
    words = shifted(header, _HEADER)
    header[_TAG] = BRANCH
    header[_LENGTH] = 1 + count
    words[0] = core
    for i in range(count):
        words[1 + i] = choices[i]
    state.reg[WRITTEN] += _HEADER + 1 + count


@step
def _enter_next(state: Covering) -> bool:
    """Enter the next child of the deepest branch that has one. False if none has."""
    for depth in range(state.reg[DEPTH] - 1, -1, -1):
        choices = _choices_at(state, depth)
        state.taken[depth] += 1
        v = choices[state.taken[depth]]
        if v == _NONE:
            for i in range(state.taken[depth]):
                state.closed[choices[i]] = 0
            continue
        state.closed[v] = 1  # and it stays so for the later children, which bars it
        state.unmet[depth + 1] = _bring_unmet_forward(state, state.unmet[depth], v)
        state.room[depth + 1] = state.room[depth] - state.weights[v]
        state.reg[DEPTH] = depth + 1
        return True
    return False


@step
def _bring_unmet_forward(state: Covering, unmet: int, v: int) -> int:
    """Among the first `unmet` cores, move those without `v` to the front. Returns how many they are."""
    kept = 0
    for i in range(unmet):
        core = state.cores[i]
        met = False
        for member in range(state.first[core], state.first[core + 1]):
            met |= state.members[member] == v
        if not met:
            state.cores[i], state.cores[kept] = state.cores[kept], core
            kept += 1
    return kept


@step
def _choices_at(state: Covering, depth: int) -> Array:
    return shifted(state.choices, depth * (state.variables + 1))
