"""Scores compiled for the search.

Each leaf has a slot: a bit of a mask word. A tree's leaves are sorted best first, so its best reachable leaf is its
lowest set bit. Each tree has a head word, and a large tree goes on in further words. A row is a mask over all words:
the leaves that are compatible with `cell ≤ j`, with `cell ≥ j`, or with one loose cell.

A large forest would need too many rows. It keeps them for every 2^stride-th cell only, and the leaves in between are
cleared one by one from `ends`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.model.score import Score
from auditor.solvers.search.native import Array, bare, entry, kernel, shifted

BITS = 63  # leaves in a word, which then is never negative
MOST_ROW_BYTES = 1 << 27


class Tables(NamedTuple):
    variables: int
    cells: int
    words: int
    stride: int
    mark_count: int
    base: Array  # per score
    first_word: Array  # per score, and the end; its heads come first
    trees: Array  # per score
    head: Array  # per word: the head of its tree
    label: Array  # per word: its tree's name in proofs
    next_word: Array  # or -1
    large: Array  # per word: the sign bit if its tree has further words
    full: Array  # per word: the slots in use
    value: Array  # per slot
    first_need: Array  # per slot, and the end
    needs: Array  # triples: a variable on the leaf's path, and the first and last ordered cell that the path allows
    first_mark: Array  # per slot, and the end
    marks: Array  # the same paths for branch.py, in blocks of six: see `_marks`
    first_cell: Array  # per variable, and the end
    ordered: Array
    run: Array
    home: Array  # per variable: the ordered cell that goes most like *missing*
    first_row: Array  # per variable: pairs of rows for ≤ and ≥
    loose_row: Array  # per variable: a row per loose cell
    rows: Array
    first_end: Array  # per 2 · cell (needs that start there) and 2 · cell + 1 (needs that end there), and the end
    ends: Array  # slots


class _Forest(NamedTuple):
    """All the scores' nodes, and room to walk them."""

    nodes: int
    variable: Array
    number: Array
    flags_at: Array  # per split: where its yes or no for each loose cell starts
    flags: Array
    slot: Array
    path: Array  # per depth: the split, the branch taken, and the variable's first and last cell before it
    first: Array
    last: Array
    uses: Array  # per variable: splits on the path
    used: Array  # the variables with any, in order
    blocked: Array  # per loose cell: splits on the path that it fails
    spare: Array


def compile_scores(scores: Sequence[Score]) -> Tables:
    layout = scores[0].layout
    size, ordered = np.array(layout.size), np.array(layout.ordered)
    slots, first_word, heads, next_word = [], [0], [], []
    for score in scores:
        slot, head, following = _slots(score, first_word[-1])
        slots.append(slot)
        heads.append(head)
        next_word.append(following)
        first_word.append(first_word[-1] + len(head))
    words, forest = first_word[-1], _forest(scores, np.concatenate(slots))
    leaf = forest.variable < 0
    value, used = np.zeros(64 * words, np.int64), np.zeros(64 * words, np.bool_)
    value[forest.slot[leaf]], used[forest.slot[leaf]] = forest.number[leaf], True
    stride = (int(ordered.sum()) * words * 16 // MOST_ROW_BYTES).bit_length()
    pairs = 2 * ((ordered + (1 << stride) - 1) >> stride)
    first_row = np.append(0, np.cumsum(pairs + size - ordered))
    tables = Tables(
        variables=len(size),
        cells=int(size.sum()),
        words=words,
        stride=stride,
        mark_count=2 * int(size.sum()) + 2 * len(size) + 6,
        base=np.array([s.base for s in scores], np.int64),
        first_word=np.array(first_word),
        trees=np.array([len(s.start) - 1 for s in scores]),
        head=np.concatenate(heads),
        label=np.concatenate([s.label[head - first] for s, head, first in zip(scores, heads, first_word)]),
        next_word=np.concatenate(next_word),
        large=(np.concatenate(next_word) >= 0).astype(np.int64) << 63,
        full=np.packbits(used, bitorder="little").view(np.int64),
        value=value,
        first_need=np.zeros(64 * words + 1, np.int64),
        needs=np.zeros(0, np.int32),
        first_mark=np.zeros(64 * words + 1, np.int64),
        marks=np.zeros(0, np.int32),
        first_cell=np.append(0, np.cumsum(size)),
        ordered=ordered,
        run=np.array(layout.run),
        home=np.array([_home(forest, v, n) if 0 < n < size[v] else 0 for v, n in enumerate(ordered)]),
        first_row=first_row[:-1],
        loose_row=first_row[:-1] + pairs,
        rows=np.zeros(first_row[-1] * words, np.int64),
        first_end=np.zeros(2 * size.sum() + 1, np.int64),
        ends=np.zeros(0, np.int32),
    )
    _walk(tables, forest, False)
    np.cumsum(tables.first_need, out=tables.first_need)
    np.cumsum(tables.first_mark, out=tables.first_mark)
    padding = np.tile(np.arange(tables.mark_count - 6, tables.mark_count, dtype=np.int32), tables.first_mark[-1] // 6)
    tables = tables._replace(needs=np.zeros(3 * tables.first_need[-1], np.int32), marks=padding)
    _walk(tables, forest, True)
    rows = tables.rows.reshape(first_row[-1], words)  # so far: where each leaf is first ruled out
    for start, end in zip(tables.first_row, tables.loose_row):
        for block in (rows[start:end:2][::-1], rows[start + 1 : end : 2]):
            np.bitwise_or.accumulate(block, out=block)
    np.bitwise_xor(rows, tables.full, out=rows)
    return _with_ends(tables) if stride else tables


def _slots(score: Score, first_word: int) -> tuple[Array, Array, Array]:
    """Each node's slot (leaves only), and each word's head and successor."""
    trees = len(score.start) - 1
    leaves = np.flatnonzero(score.variable < 0)
    tree = np.searchsorted(score.start, leaves, "right") - 1
    count = np.bincount(tree, minlength=trees)
    rank = np.arange(len(leaves)) - (np.cumsum(count) - count)[tree]
    further = (count - 1) // BITS
    second = trees + np.cumsum(further) - further
    word = np.where(rank < BITS, tree, second[tree] + rank // BITS - 1)
    slot = np.zeros(len(score.variable), np.int64)
    slot[leaves[np.lexsort((-score.number[leaves], tree))]] = 64 * (first_word + word) + rank % BITS
    head = np.append(np.arange(trees), np.repeat(np.arange(trees), further))
    following = first_word + np.append(second, np.arange(trees, len(head)) + 1)
    following[np.where(further, second + further - 1, np.arange(trees))] = -1
    return slot, first_word + head, following


def _home(forest: _Forest, v: int, cells: int) -> int:
    splits = forest.variable == v
    votes = np.bincount(forest.number[splits], 1 - 2.0 * forest.flags[forest.flags_at[splits]], cells + 1)
    return int(np.cumsum(votes)[:cells].argmax())


def _forest(scores: Sequence[Score], slot: Array) -> _Forest:
    layout, flags_at, flags = scores[0].layout, [], list[Array]()
    loose = np.subtract(layout.size, layout.ordered)
    for score in scores:
        width = np.ones(len(score.sets), np.int64)
        np.maximum.at(width, score.loose, np.where(score.variable < 0, 0, loose[score.variable]))
        flags_at.append((sum(map(len, flags)) + np.cumsum(width) - width)[score.loose])
        flags += [unpack(cells, int(n)) for cells, n in zip(score.sets, width)]
    variable, number = np.concatenate([s.variable for s in scores]), np.concatenate([s.number for s in scores])
    deepest, count = max(int(np.diff(s.start).max(initial=1)) for s in scores), len(loose)
    return _Forest(
        len(variable), variable, number, np.concatenate(flags_at), np.concatenate(flags), slot,
        np.zeros(4 * deepest, np.int64), np.zeros(count, np.int64), np.array(layout.ordered) - 1,
        np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(sum(layout.size), np.int64),
        np.zeros(max(layout.size) + 3, np.int32),
    )  # fmt: skip


def unpack(bits: int, count: int) -> Array:
    raw = bits.to_bytes(max(count, bits.bit_length()) // 8 + 1, "little")
    return np.unpackbits(np.frombuffer(raw, np.uint8), count=count, bitorder="little")


def _with_ends(t: Tables) -> Tables:
    variable, first, last = t.needs.reshape(-1, 3).T
    slot, cell = (
        np.repeat(np.arange(64 * t.words, dtype=np.int32), np.diff(t.first_need)),
        t.first_cell.astype(np.int32),
    )
    starts, stops = (first > 0) & (first <= last), (first <= last) & (last < t.ordered.astype(np.int32)[variable] - 1)
    key = np.append(2 * (cell[variable] + first)[starts], 2 * (cell[variable] + last)[stops] + 1)
    t.first_end[1:] = np.cumsum(np.bincount(key, minlength=len(t.first_end) - 1))
    return t._replace(ends=np.append(slot[starts], slot[stops])[np.argsort(key, kind="stable")])


@entry
def _walk(tables: Tables, forest: _Forest, fill: bool) -> None:
    """Visit every leaf with its path. Count its needs or, with `fill`, write them and mark the rows it fails."""
    t, f = bare(tables), bare(forest)
    depth = used = 0
    for node in range(f.nodes):
        v = f.variable[node]
        if v >= 0:
            f.path[4 * depth], f.path[4 * depth + 2], f.path[4 * depth + 3] = node, f.first[v], f.last[v]
            _take(t, f, depth, 1)
            if f.uses[v] == 0:
                f.used[used] = v
                used += 1
            f.uses[v] += 1
            depth += 1
            continue
        slot, marks = f.slot[node], 0
        for i in range(used):
            marks += _marks(t, f, f.used[i], shifted(t.marks, t.first_mark[slot] + marks) if fill else f.spare)
            if fill:
                _record(t, f, slot, i)
        if not fill:
            t.first_need[slot + 1], t.first_mark[slot + 1] = used, (marks + 5) // 6 * 6
        while depth:  # back to the nearest split whose no branch is still to come
            _leave(t, f, depth - 1)
            if f.path[4 * depth - 3]:
                _take(t, f, depth - 1, 0)
                break
            depth -= 1
            v = f.variable[f.path[4 * depth]]
            f.uses[v] -= 1
            used -= f.uses[v] == 0


@kernel
def _take(t: Tables, f: _Forest, depth: int, yes: int) -> None:
    node, f.path[4 * depth + 1] = f.path[4 * depth], yes
    v = f.variable[node]
    if yes:
        f.last[v] = min(f.last[v], f.number[node] - 1)
    else:
        f.first[v] = max(f.first[v], f.number[node])
    _block(t, f, node, yes, 1)


@kernel
def _leave(t: Tables, f: _Forest, depth: int) -> None:
    node = f.path[4 * depth]
    f.first[f.variable[node]], f.last[f.variable[node]] = f.path[4 * depth + 2], f.path[4 * depth + 3]
    _block(t, f, node, f.path[4 * depth + 1], -1)


@kernel
def _block(t: Tables, f: _Forest, node: int, yes: int, change: int) -> None:
    start = t.first_cell[f.variable[node]] + t.ordered[f.variable[node]]
    for i in range(t.first_cell[f.variable[node] + 1] - start):
        if f.flags[f.flags_at[node] + i] != yes:
            f.blocked[start + i] += change


@kernel
def _record(t: Tables, f: _Forest, slot: int, index: int) -> None:
    v, at, word, bit = f.used[index], 3 * (t.first_need[slot] + index), slot >> 6, 1 << (slot & 63)
    n, pairs = t.ordered[v], (t.loose_row[v] - t.first_row[v]) // 2
    first, last = (f.first[v], f.last[v]) if f.first[v] <= f.last[v] else (n, -1)
    t.needs[at], t.needs[at + 1], t.needs[at + 2] = v, first, last
    below, above = (first >> t.stride if first < n else pairs) - 1, (last >> t.stride) + 1
    if below >= 0:
        t.rows[(t.first_row[v] + 2 * below) * t.words + word] |= bit
    if above < pairs:
        t.rows[(t.first_row[v] + 2 * above + 1) * t.words + word] |= bit
    for i in range(t.first_cell[v + 1] - t.first_cell[v] - n):
        if f.blocked[t.first_cell[v] + n + i]:
            t.rows[(t.loose_row[v] + i) * t.words + word] |= bit


@kernel
def _marks(t: Tables, f: _Forest, v: int, marks: Array) -> int:
    """Write what the path wants of `v`, and count it.

    Mark `cell` wants that ordered cell or a later one, or bars that loose cell. Mark `cells + cell` wants that ordered
    cell or an earlier one, or allows that loose cell in spite of mark `2·cells + v`, which bars them all. Mark
    `2·cells + variables + v` bars all ordered cells.
    """
    start, loose, end = t.first_cell[v], t.first_cell[v] + t.ordered[v], t.first_cell[v + 1]
    count = barred = 0
    if t.ordered[v] and f.first[v] > f.last[v]:
        marks[0], count = 2 * t.cells + t.variables + v, 1
    elif t.ordered[v]:
        if f.first[v] > 0:
            marks[0], count = start + f.first[v], 1
        if f.last[v] < t.ordered[v] - 1:
            marks[count], count = t.cells + start + f.last[v], count + 1
    for cell in range(loose, end):
        barred += f.blocked[cell] > 0
    most = 2 * barred > end - loose + 1
    if most:
        marks[count], count = 2 * t.cells + v, count + 1
    for cell in range(loose, end):
        if (f.blocked[cell] > 0) != most:
            marks[count], count = cell + most * t.cells, count + 1
    return count
