"""How far a score's plain bound on a box rises when one variable is set free, for every variable in one walk.

The plain bound adds up each tree's best leaf that the box reaches. The walk goes down every branch that the box
reaches, and every branch that it would reach with one variable free. It only orders literals, so no claim rests on it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.model.score import Box, Layout, Score
from qdl.compiling import compiled

Ints = NDArray[np.int64]
_WORD = 64  # bits
_NONE = -1  # in place of the variable that is free
_NO_LEAF = -(2**62)


class _Trees(NamedTuple):
    """As in Score, with each set of loose cells as a row of words."""

    start: Ints
    variable: Ints
    number: Ints
    loose: Ints
    no: Ints
    sets: Ints


class _Cells(NamedTuple):
    """A box. Per variable: its ordered cells from `first` to just before `end`, and its loose ones as words."""

    first: Ints
    end: Ints
    loose: Ints


class _Work(NamedTuple):
    """The state of the walk in one tree."""

    path: Ints  # per depth: the node
    free: Ints  # per depth: the variable that must be free for the box to reach that node
    best: Ints  # per variable: the best leaf that needs it to be free


class Rises:
    """One score, laid out for the walk. It serves one thread."""

    def __init__(self, score: Score) -> None:
        self._layout = layout = score.layout
        most_loose = max(size - ordered for size, ordered in zip(layout.size, layout.ordered))
        self._words = most_loose // _WORD + 1
        sets = _as_words(score.sets, self._words)
        self._trees = _Trees(score.start, score.variable, score.number, score.loose, score.no, sets)
        self._domain = _cells_of(layout.full, layout, self._words)
        most_nodes = int(np.diff(score.start).max(initial=0))
        self._work = _Work(*(np.zeros(size, np.int64) for size in (most_nodes, most_nodes, len(layout.size))))

    def __call__(self, box: Box) -> list[int]:
        """Per variable, how much higher the plain bound is on the box with that variable free."""
        rises = np.zeros(len(box), np.int64)
        _walk(self._trees, _cells_of(box, self._layout, self._words), self._domain, self._work, rises)
        return list(rises.tolist())


def _as_words(sets: list[int], words: int) -> Ints:
    packed = bytearray().join(cells.to_bytes(words * _WORD // 8, "little") for cells in sets)
    return np.frombuffer(packed, np.int64).reshape(-1, words)


def _cells_of(box: Box, layout: Layout, words: int) -> _Cells:
    runs = [cells & ((1 << ordered) - 1) for cells, ordered in zip(box, layout.ordered)]
    first = [run.bit_length() - run.bit_count() for run in runs]
    end = [run.bit_length() for run in runs]
    loose = [cells >> ordered for cells, ordered in zip(box, layout.ordered)]
    return _Cells(np.array(first, np.int64), np.array(end, np.int64), _as_words(loose, words))


@compiled(_nrt=False)
def _walk(trees: _Trees, box: _Cells, domain: _Cells, work: _Work, rises: Ints) -> None:
    """Add each tree's part to `rises`. It allocates nothing, which spares numba its counting of references."""
    path, free, best = work
    for tree in range(len(trees.start) - 1):
        own_best = _NO_LEAF
        for v in range(len(best)):
            best[v] = _NO_LEAF
        depth = 0
        path[0], free[0] = trees.start[tree], _NONE
        while True:
            node = path[depth]
            if depth == 0 or _may_enter(trees, box, domain, work, depth):
                if trees.variable[node] >= 0:  # a split: on to its yes child
                    depth += 1
                    path[depth] = node + 1
                    continue
                if free[depth] == _NONE:
                    own_best = max(own_best, trees.number[node])
                else:
                    best[free[depth]] = max(best[free[depth]], trees.number[node])
            while depth and path[depth] != path[depth - 1] + 1:  # back to the latest yes child
                depth -= 1
            if depth == 0:
                break
            path[depth] = trees.no[path[depth - 1]]
        for v in range(len(best)):
            rises[v] += max(best[v] - own_best, 0)


@compiled(inline="always")
def _may_enter(trees: _Trees, box: _Cells, domain: _Cells, work: _Work, depth: int) -> bool:
    """Whether the box reaches the path's node at this depth with at most one variable free, which is then noted."""
    v = trees.variable[work.path[depth - 1]]
    free = work.free[depth] = work.free[depth - 1]
    if free != v and _is_reached(trees, box, work.path, depth):
        return True
    work.free[depth] = v
    is_the_only_one = (free == _NONE) | (free == v)
    return bool(is_the_only_one and _is_reached(trees, domain, work.path, depth))


@compiled(inline="always")
def _is_reached(trees: _Trees, cells: _Cells, path: Ints, depth: int) -> bool:
    """Whether some cell of the variable that the path's last split tests takes every turn of the path on it."""
    v = trees.variable[path[depth - 1]]
    first, end = cells.first[v], cells.end[v]
    any_loose = 0
    for word in range(cells.loose.shape[1]):
        loose = cells.loose[v, word]
        for step in range(depth):
            split = path[step]
            if trees.variable[split] != v:
                continue
            if path[step + 1] == split + 1:  # yes
                end = min(end, trees.number[split])
                loose &= trees.sets[trees.loose[split], word]
            else:
                first = max(first, trees.number[split])
                loose &= ~trees.sets[trees.loose[split], word]
        any_loose |= loose
    return bool(first < end or any_loose != 0)
