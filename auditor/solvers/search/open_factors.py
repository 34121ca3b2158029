"""Adds a node's level to the lists of factors.py: its parent's level, without all that the node's box has settled.

A tree stays if the box reaches two of its leaves, and those leaves move together. Segments that allow the same of them
become one, and an edge stays if it still has two. So sweeps get cheaper as the descent gets deeper.

This carries the truth, apart from the tolls, which are handed down only as a good start.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from auditor.solvers.search.bits import holds
from auditor.solvers.search.factors import (
    BLOCKS,
    CHUNKS,
    EDGES,
    LISTS,
    PAYMENTS,
    ROWS,
    SEGMENTS,
    TREES,
    UNIT,
    VARIABLES,
    Joint,
    Lists,
    start_of,
)
from auditor.solvers.search.leaf_index import LeafIndex, cell_count
from auditor.solvers.search.native import Array, bit_count, kernel, shifted, step
from auditor.solvers.search.vectors import EVERY_PLACE, WIDTH, filled, store
from auditor.solvers.search.work import IN_BOX, Work

NO_LEAF = -2 * PAYMENTS  # the value of an unused place in a chunk, which is below every leaf after any payments
_SETTLED = -1  # in place of a tree's number in the new level
_BYTE = 8  # bits
_ALL_OF_BYTE = 255


@cache
def compression_table() -> Array:
    """At 256 · kept + byte: the bits of the byte at the places that are set in `kept`, moved next to each other."""
    kept, byte = np.divmod(np.arange(1 << (2 * _BYTE)), 1 << _BYTE)
    table = np.zeros_like(byte)
    for place in reversed(range(_BYTE)):
        table = np.where((kept >> place) & 1, 2 * table + ((byte >> place) & 1), table)
    return table.astype(np.uint8)


@kernel
def add_level(index: LeafIndex, work: Work, lists: Lists, joint: Joint, mask: Array, level: int) -> bool:
    """Make this level from the one below, for the work's box, which reaches `mask`. False if there is no room."""
    ends = shifted(joint.levels, LISTS * (level + 1))  # which move on as the lists are filled
    for which in range(LISTS):
        ends[which] = start_of(joint, level, which)
        if 2 * ends[which] - start_of(joint, level - 1, which) > joint.room[which]:
            return False
    _keep_trees(index, lists, joint, mask, level, ends)
    for old in range(start_of(joint, level - 1, VARIABLES), start_of(joint, level, VARIABLES)):
        if _count_open_blocks(index, work, lists, joint, old) > 1:
            first_edge = ends[EDGES]
            _keep_edges(lists, joint, level, old, ends)
            if ends[EDGES] > first_edge:
                _keep_variable(lists, joint, old, first_edge, ends)
    return True


@step
def _keep_trees(index: LeafIndex, lists: Lists, joint: Joint, mask: Array, level: int, ends: Array) -> None:
    """List the open trees and their reachable leaves. Note each old tree's new number, and each old chunk's leaves."""
    new_tree, kept_in_chunk = joint.per_tree, joint.per_chunk
    first_old_tree, first_old_chunk = start_of(joint, level - 1, TREES), start_of(joint, level - 1, CHUNKS)
    for old in range(first_old_tree, start_of(joint, level, TREES)):
        slots = shifted(lists.slot, WIDTH * ends[CHUNKS])
        count = 0
        for chunk in range(lists.first_chunk[old], lists.first_chunk[old + 1]):
            kept = 0
            for place in range(min(WIDTH, lists.leaves[old] - WIDTH * (chunk - lists.first_chunk[old]))):
                slots[count] = lists.slot[WIDTH * chunk + place]  # it stays only if the count moves on
                reached = int(holds(mask, int(slots[count])))
                count += reached
                kept |= reached << place
            kept_in_chunk[chunk - first_old_chunk] = kept
        new_tree[old - first_old_tree] = ends[TREES] if count > 1 else _SETTLED
        if count > 1:
            _add_tree(index, lists, joint, lists.head[old], count, ends)


@step
def _add_tree(index: LeafIndex, lists: Lists, joint: Joint, head: int, count: int, ends: Array) -> None:
    """Add the tree whose `count` slots have just been written. Its values are rounded up, which keeps a bound true."""
    slots = shifted(lists.slot, WIDTH * ends[CHUNKS])
    values = shifted(joint.value, WIDTH * ends[CHUNKS])
    chunks = (count + WIDTH - 1) // WIDTH
    store(values, chunks - 1, filled(NO_LEAF))
    best, unit = index.value[slots[0]], joint.reg[UNIT]
    for place in range(count):
        values[place] = -min((best - index.value[slots[place]]) >> unit, PAYMENTS)
    lists.head[ends[TREES]] = head
    lists.leaves[ends[TREES]] = count
    ends[TREES] += 1
    ends[CHUNKS] += chunks
    lists.first_chunk[ends[TREES]] = ends[CHUNKS]


@step
def _count_open_blocks(index: LeafIndex, work: Work, lists: Lists, joint: Joint, old: int) -> int:
    """How many of an old variable's blocks have a cell in the box. The count before each is left in `per_block`."""
    open_before = joint.per_block
    v = lists.variable[old]
    first_cell = shifted(lists.first_cell, lists.first_block[old])
    blocks = lists.first_block[old + 1] - lists.first_block[old]
    lo, hi = work.lo[v], work.hi[v]
    count = 0
    for block in range(blocks):
        start = first_cell[block]
        end = first_cell[block + 1] if block + 1 < blocks else cell_count(index, v)
        is_open = max(start, lo) < min(end, hi + 1)
        for cell in range(max(start, index.ordered[v]), end):
            is_open |= work.gone[index.first_cell[v] + cell] == IN_BOX
        open_before[block] = count
        count += int(is_open)
    open_before[blocks] = count
    return count


@step
def _keep_edges(lists: Lists, joint: Joint, level: int, old: int, ends: Array) -> None:
    """List the open edges of an old variable. For now, their segments count the old blocks that are open."""
    new_tree, open_before = joint.per_tree, joint.per_block
    first_old_tree, first_old_chunk = start_of(joint, level - 1, TREES), start_of(joint, level - 1, CHUNKS)
    edges, segments, rows = ends[EDGES], ends[SEGMENTS], ends[ROWS]
    for edge in range(lists.first_edge[old], lists.first_edge[old + 1]):
        old_tree = lists.tree[edge]
        tree = new_tree[old_tree - first_old_tree]
        if tree == _SETTLED:
            continue
        kept = shifted(joint.per_chunk, lists.first_chunk[old_tree] - first_old_chunk)
        old_chunks = lists.first_chunk[old_tree + 1] - lists.first_chunk[old_tree]
        chunks = lists.first_chunk[tree + 1] - lists.first_chunk[tree]
        count = 0
        for i in range(lists.first_segment[edge + 1] - lists.first_segment[edge]):
            old_segment = lists.first_segment[edge] + i
            start, end = open_before[lists.start[old_segment]], open_before[lists.end[old_segment]]
            if start == end:
                continue
            at = rows + count * chunks
            _compress(
                joint,
                shifted(lists.row, at),
                shifted(lists.row, lists.first_row[edge] + i * old_chunks),
                kept,
                old_chunks,
            )
            segment = segments + count
            if count and _same(shifted(lists.row, at), shifted(lists.row, at - chunks), chunks):
                lists.end[segment - 1] = end
                lists.toll[segment - 1] = min(lists.toll[segment - 1], lists.toll[old_segment])
            else:
                lists.start[segment], lists.end[segment] = start, end
                lists.toll[segment] = lists.toll[old_segment]
                count += 1
        if count > 1:
            lists.tree[edges] = tree
            edges += 1
            segments += count
            rows += count * chunks
            lists.first_segment[edges], lists.first_row[edges] = segments, rows
    ends[EDGES], ends[SEGMENTS], ends[ROWS] = edges, segments, rows


@step
def _compress(joint: Joint, into: Array, rows: Array, kept: Array, chunks: int) -> None:
    """Write the bits of the kept leaves next to each other, as the leaves themselves now lie."""
    if chunks == 1:  # as most trees have, deep in a search
        into[0] = _kept_bits(joint, rows[0], kept[0])
        return
    bits = length = written = 0
    for chunk in range(chunks):
        bits |= _kept_bits(joint, rows[chunk], kept[chunk]) << length
        length += bit_count(kept[chunk])
        if length >= WIDTH:
            into[written] = bits & EVERY_PLACE
            written += 1
            bits >>= WIDTH
            length -= WIDTH
    if length:
        into[written] = bits


@step
def _kept_bits(joint: Joint, row: int, kept: int) -> int:
    low_kept, high_kept = kept & _ALL_OF_BYTE, kept >> _BYTE
    low = int(joint.compressed[(low_kept << _BYTE) + (row & _ALL_OF_BYTE)])
    high = int(joint.compressed[(high_kept << _BYTE) + (row >> _BYTE)])
    return low | (high << bit_count(low_kept))


@step
def _same(rows: Array, others: Array, chunks: int) -> bool:
    chunk = 0
    while chunk < chunks and rows[chunk] == others[chunk]:
        chunk += 1
    return chunk == chunks


@step
def _keep_variable(lists: Lists, joint: Joint, old: int, first_edge: int, ends: Array) -> None:
    """List the variable whose edges have just been listed. A block starts wherever one of their segments does."""
    open_before, new_block = joint.per_block, joint.other_per_block
    old_blocks = lists.first_block[old + 1] - lists.first_block[old]
    first_segment = lists.first_segment[first_edge]
    for block in range(open_before[old_blocks]):
        new_block[block] = 0
    for segment in range(first_segment, ends[SEGMENTS]):
        new_block[lists.start[segment]] = 1  # a mark, until it is numbered below

    count = 0
    for block in range(old_blocks):
        if open_before[block + 1] > open_before[block] and new_block[open_before[block]]:
            lists.first_cell[ends[BLOCKS] + count] = lists.first_cell[lists.first_block[old] + block]
            new_block[open_before[block]] = count
            count += 1
    new_block[open_before[old_blocks]] = count
    for segment in range(first_segment, ends[SEGMENTS]):
        lists.start[segment], lists.end[segment] = new_block[lists.start[segment]], new_block[lists.end[segment]]

    lists.variable[ends[VARIABLES]] = lists.variable[old]
    ends[VARIABLES] += 1
    ends[BLOCKS] += count
    lists.first_block[ends[VARIABLES]], lists.first_edge[ends[VARIABLES]] = ends[BLOCKS], ends[EDGES]
