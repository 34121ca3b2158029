"""The training rows, sorted by target once, and a leaf's exact loss.

An item is one answer to one test: 2·test for yes and 2·test + 1 for no. A cover is the bitset of the rows that
satisfy some items. Its rows come out sorted by target, so any quantile's loss is a few look-ups in their prefix sums.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdl.search.lanes import LANES, Floats, aligned, inlined, kernel, lowest_bit, popcount

Bits = NDArray[np.uint64]
Indices = NDArray[np.int32]


class Data(NamedTuple):
    y: Floats  # ascending
    bits: Bits  # [item, word]; one more, the last, covers every row and pads itemsets as item -1
    flags: NDArray[np.uint8]  # [test // LANES, row, byte]: the answers as bits; after the last test, one always true
    unpacked: Floats  # [byte, bit]
    tests: int
    support: int
    linear: bool  # the leaf rule
    halt: NDArray[np.uint8]  # long kernels return early once halt[0] is set


def prepare(answers: NDArray[np.bool_], y: Floats, support: int, linear: bool) -> tuple[Data, NDArray[np.intp]]:
    """The data, and the columns of `answers` that it kept: the first of each that splits the rows in its own way."""
    order = np.argsort(y, kind="stable")
    columns = np.ascontiguousarray(answers[order].T)
    distinct: dict[bytes, int] = {}
    for j, column in enumerate(columns):
        if support <= np.count_nonzero(column) <= len(y) - support:
            distinct.setdefault(np.packbits(column ^ column[0]).tobytes(), j)
    kept = np.array(list(distinct.values()), np.intp)
    columns = columns[kept]
    items = np.zeros((2 * len(kept) + 1, -(-len(y) // 64) * 64), np.bool_)
    items[:-1:2, : len(y)], items[1::2, : len(y)], items[-1, : len(y)] = columns, ~columns, True
    flags = np.zeros((len(y), (len(kept) // LANES + 1) * LANES), np.uint8)
    flags[:, : len(kept)], flags[:, len(kept)] = columns.T, 1
    bits = np.packbits(items, axis=1, bitorder="little").view("<u8").astype(np.uint64)
    unpacked = aligned(256, 8)
    unpacked[:] = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    halt = np.zeros(1, np.uint8)
    packed = np.packbits(flags, axis=1).reshape(len(y), -1, LANES // 8).transpose(1, 0, 2).copy()
    return Data(y[order], bits, packed, unpacked, len(kept), support, linear, halt), kept


@kernel
def intersect(a: Bits, b: Bits, cover: Bits) -> None:
    for w in range(len(cover)):
        cover[w] = a[w] & b[w]


@kernel
def cover_of(data: Data, itemset: Indices, cover: Bits) -> None:
    intersect(data.bits[-1], data.bits[-1], cover)
    for item in itemset:
        intersect(cover, data.bits[item], cover)


@kernel
def count(a: Bits, b: Bits) -> int:
    """How many rows are in both covers."""
    total = 0
    for w in range(len(a)):
        total += popcount(a[w] & b[w])
    return total


@inlined
def rows_of(a: Bits, b: Bits, room: Indices) -> Indices:
    """The rows in both covers, ascending."""
    n = np.uint64(0)
    for w in range(len(a)):
        word = a[w] & b[w]
        while word:
            room[n] = 64 * w + lowest_bit(word)
            word &= word - np.uint64(1)
            n += np.uint64(1)
    return room[:n]


@kernel
def accumulate(y: Floats, rows: Indices, prefix: Floats) -> None:
    """Prefix sums of the targets above the least of them, so that an offset in y costs no precision."""
    origin, total = y[rows[0]], 0.0
    prefix[0] = 0.0
    for i in range(len(rows)):
        total += y[np.uint32(rows[i])] - origin
        prefix[i + 1] = total


@kernel
def leaf(y: Floats, rows: Indices, prefix: Floats, q: float, linear: bool) -> tuple[float, float]:
    """A leaf's prediction and its pinball loss."""
    n = len(rows)
    rank = q * (n - 1) if linear else float(math.ceil(q * n) - 1)
    i = int(rank)
    value = y[rows[i]]
    if rank > i:
        value += (rank - i) * (y[rows[i + 1]] - value)
    height = value - y[rows[0]]
    under, over = height * (i + 1) - prefix[i + 1], prefix[n] - prefix[i + 1] - height * (n - i - 1)
    return value, (1 - q) * max(under, 0.0) + q * max(over, 0.0)
