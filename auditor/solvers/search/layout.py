"""Level 0 of the lists of factors.py, for the box of a question. numpy builds it, so there is nothing to compile.

The rows carry the truth: a reachable leaf must have its bit for every segment in which it allows a cell.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from auditor.model.narrowing import counted_from
from auditor.solvers.search.bits import WORD_BITS
from auditor.solvers.search.factors import PAYMENTS, Layout, Lists
from auditor.solvers.search.leaf_index import NEED_SIZE, LeafIndex
from auditor.solvers.search.native import Array
from auditor.solvers.search.vectors import WIDTH
from auditor.solvers.search.work import zeros

MOST_ROWS = 1 << 24  # a larger question is left to the plain descent
_CHUNKS_PER_WORD = WORD_BITS // WIDTH
_TOLLS_PER_SPREAD = 8  # MOST_TOLL is at least this many times the largest difference between two leaves of a tree
_UNITS_PER_EXCESS = 1 << 20


def lay_out(index: LeafIndex, mask: Array, score: int, limit: int) -> Layout | None:
    """Level 0 for a box that reaches `mask`, in units that suit this limit. None if it is too large.

    Its chunks are the score's words as they are, tree by tree, and each cell is a block.
    """
    own = np.arange(index.first_word[score], index.first_word[score + 1])
    words = own[np.argsort(index.head[own], kind="stable")]
    heads, word_count = np.unique(index.head[own], return_counts=True)
    first_word = _starts(word_count)
    slots = (WORD_BITS * words[:, None] + np.arange(WORD_BITS)).ravel()
    places = np.flatnonzero(np.unpackbits(mask[words].view(np.uint8), bitorder="little"))
    tree_at = np.repeat(np.arange(len(heads)), word_count)[places // WORD_BITS]

    leaf, numbers = _expand(index.first_need[slots[places]], index.first_need[slots[places] + 1])
    variable, first, last = index.needs.reshape(-1, NEED_SIZE)[numbers].T.astype(np.int64)
    edges, edge = np.unique(variable * len(heads) + tree_at[leaf], return_inverse=True)
    edge_variable, edge_tree = np.divmod(edges, len(heads))
    edge_words = word_count[edge_tree]
    loose_count = (np.diff(index.first_cell) - index.ordered)[edge_variable]
    if not len(edges) or _CHUNKS_PER_WORD * (loose_count + 1) @ edge_words > MOST_ROWS:
        return None

    needs = _Needs(edge, places[leaf] - WORD_BITS * first_word[tree_at[leaf]], first, np.maximum(first, last + 1))
    segments = _cut(index, edge_variable, needs)
    first_row = _starts(np.diff(segments.first) * edge_words)
    if _CHUNKS_PER_WORD * first_row[-1] > MOST_ROWS:
        return None
    row_segment, row_place = _expand(first_word[edge_tree[segments.edge]], first_word[edge_tree[segments.edge] + 1])
    rows = _ordered_rows(segments, needs, edge_words, first_row, row_segment)
    _fill_loose_rows(
        index, rows, edge_variable[segments.edge][row_segment], segments.start[row_segment], words[row_place]
    )

    lists = Lists(
        first_chunk=_CHUNKS_PER_WORD * first_word,
        leaves=WORD_BITS * word_count,
        head=heads,
        slot=slots,
        variable=np.arange(index.variables),
        first_block=index.first_cell,
        first_edge=_starts(np.bincount(edge_variable, minlength=index.variables)),
        first_cell=counted_from(zeros(index.variables), np.diff(index.first_cell)),
        tree=edge_tree,
        first_segment=segments.first,
        first_row=_CHUNKS_PER_WORD * first_row,
        start=segments.start,
        end=segments.end,
        toll=np.zeros_like(segments.start),
        offer=np.zeros_like(segments.start),
        row=rows.view(np.uint16),
    )
    sizes = [len(heads), len(slots) // WIDTH, index.variables, index.cells, len(edges), len(lists.toll), len(lists.row)]
    most_toll = PAYMENTS // int(np.bincount(edge_tree).max())
    values = index.value[slots[places]]
    best_at = np.flatnonzero(np.diff(tree_at, prepend=-1))
    spread = int((values[best_at] - np.minimum.reduceat(values, best_at)).max())
    excess = int(index.base[score] + values[best_at].sum() - limit)
    unit = max(excess // _UNITS_PER_EXCESS, _TOLLS_PER_SPREAD * spread // most_toll).bit_length()
    return Layout(lists, np.array(sizes), unit, most_toll)


class _Needs(NamedTuple):
    """Those of the reachable leaves."""

    edge: Array
    place: Array  # of its leaf, within the tree
    start: Array  # the first ordered cell that it allows
    end: Array  # and the cell after its last; `start` if it allows none


class _Segments(NamedTuple):
    first: Array  # per edge, and the end
    edge: Array  # per segment
    start: Array
    end: Array
    need_start: Array  # per need: the first segment that it allows, counted within the edge
    need_end: Array  # and the one after its last


def _cut(index: LeafIndex, edge_variable: Array, needs: _Needs) -> _Segments:
    """Cut each edge wherever a need starts or ends, and at every loose cell."""
    size = np.diff(index.first_cell)[edge_variable]
    scale = int(size.max()) + 1  # a cut is numbered edge · scale + cell
    edge_base = scale * np.arange(len(size))
    _, loose_cuts = _expand(edge_base + index.ordered[edge_variable], edge_base + size)
    need_cuts = np.concatenate([scale * needs.edge + needs.start, scale * needs.edge + needs.end])
    cuts, number = np.unique(np.concatenate([need_cuts, edge_base, edge_base + size, loose_cuts]), return_inverse=True)

    edge, cell = np.divmod(cuts, scale)
    is_start = cell < size[edge]  # all but each edge's last cut
    first_cut = np.searchsorted(cuts, edge_base)
    need_start, need_end = number[: len(need_cuts)].reshape(2, -1) - first_cut[needs.edge]
    first = _starts(np.bincount(edge[is_start]))
    return _Segments(first, edge[is_start], cell[is_start], np.roll(cell, -1)[is_start], need_start, need_end)


def _ordered_rows(segments: _Segments, needs: _Needs, edge_words: Array, first_row: Array, row_segment: Array) -> Array:
    """The rows as whole words, right for the segments of ordered cells.

    A need bars its leaf from the segments before its start, and from its end on. With one word's segments side by
    side, those are two runs. So the leaf's bit is flipped at their four ends, and a running XOR fills them in.
    """
    count = np.diff(segments.first)
    word, bit = np.divmod(needs.place, WORD_BITS)
    first_of_word = first_row[needs.edge] + word * count[needs.edge]
    flips = zeros(first_row[-1] + 1)
    for offset in (0, segments.need_start, segments.need_end, count[needs.edge]):
        np.bitwise_xor.at(flips, first_of_word + offset, 1 << bit)
    barred = np.bitwise_xor.accumulate(flips)

    edge = segments.edge[row_segment]
    segment, word = np.divmod(np.arange(first_row[-1]) - first_row[edge], edge_words[edge])
    return ~barred[first_row[edge] + word * count[edge] + segment]


def _fill_loose_rows(index: LeafIndex, rows: Array, variable: Array, cell: Array, word: Array) -> None:
    """A loose cell's row is a word of its filter. The arguments have an entry per row."""
    loose = np.flatnonzero(cell >= index.ordered[variable])
    v = variable[loose]
    which_filter = index.first_loose_filter[v] + cell[loose] - index.ordered[v]
    rows[loose] = index.filters[which_filter * index.words + word[loose]]


def _starts(counts: Array) -> Array:
    """Where each of several runs starts if they follow each other, and the end."""
    return np.append(0, np.cumsum(counts))


def _expand(starts: Array, ends: Array) -> tuple[Array, Array]:
    """For every number in each of these ranges: which range it is in, and the number."""
    counts = ends - starts
    return np.repeat(np.arange(len(counts)), counts), counted_from(starts, counts)
