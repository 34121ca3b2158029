"""The training rows, sorted by target once, and sets of them.

An item is one answer to one test: 2·test for yes and 2·test + 1 for no. A cover is the bitset of the rows that
satisfy some items. Its rows come out sorted by target.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdl.search.lanes import LANES, Floats, aligned, also_in_kernels, inlined, kernel, lowest_bit, popcount

Bits = NDArray[np.uint64]
Indices = NDArray[np.int32]

YES, NO = 0, 1  # the sides of a test
EVERY_ROW = -1  # the last item, which all rows satisfy. It pads itemsets
INDEX_BYTES = 4
WORD_BITS = 64
BYTE_BITS = 8
FLAG_BYTES = LANES // BYTE_BITS  # that hold one row's answers to LANES tests


class Data(NamedTuple):
    y: Floats  # ascending
    weights: Floats  # each at least 1, in multiples of `unit`
    unit: float  # the caller's weight that counts as 1 here
    weighted: bool  # whether any weight is not 1
    bits: Bits  # [item, word]: each item's cover
    flags: NDArray[np.uint8]  # [test // LANES, row, byte]: the answers as bits; after the last test, one always true
    unpacked: Floats  # [byte, bit]: the bits of every byte, as floats
    tests: int
    support: int  # the fewest rows in a leaf
    linear: bool  # the leaf rule
    halt: NDArray[np.uint8]  # long kernels return early once halt[0] is set


def prepare(
    answers: NDArray[np.bool_], y: Floats, support: int, linear: bool, weights: Floats | None = None
) -> tuple[Data, NDArray[np.intp]]:
    """The data, and the columns of `answers` that it kept as its tests."""
    order = np.argsort(y, kind="stable")
    by_test = np.ascontiguousarray(answers[order].T)
    kept = _distinct_tests(by_test, support)
    by_test = by_test[kept]
    unpacked = aligned(2**BYTE_BITS, BYTE_BITS)
    unpacked[:] = np.unpackbits(np.arange(2**BYTE_BITS, dtype=np.uint8)[:, None], axis=1)
    if weights is None:
        weights = np.ones(len(y))
    # Dividing by a power of two rounds nothing. The linear rule counts copies of rows, so its weights stay as they are.
    unit = 1.0 if linear else _power_of_two_up_to(weights.min())
    data = Data(
        y=y[order],
        weights=weights[order] / unit,
        unit=unit,
        weighted=bool((weights != unit).any()),
        bits=_item_covers(by_test),
        flags=_packed_flags(by_test),
        unpacked=unpacked,
        tests=len(kept),
        support=support,
        linear=linear,
        halt=np.zeros(1, np.uint8),
    )
    return data, kept


def _power_of_two_up_to(number: float) -> float:
    _, exponent = math.frexp(number)
    return math.ldexp(0.5, exponent)


def _distinct_tests(by_test: NDArray[np.bool_], support: int) -> NDArray[np.intp]:
    """Of the tests with support on both sides, the first of each group that divides the rows in the same way."""
    first_with: dict[bytes, int] = {}
    for test, answers in enumerate(by_test):
        if support <= np.count_nonzero(answers) <= len(answers) - support:
            differs_from_first_row = answers ^ answers[0]  # the same for a test and its negation
            first_with.setdefault(np.packbits(differs_from_first_row).tobytes(), test)
    return np.array(list(first_with.values()), np.intp)


def _item_covers(by_test: NDArray[np.bool_]) -> Bits:
    tests, rows = by_test.shape
    items = np.zeros((2 * tests + 1, math.ceil(rows / WORD_BITS) * WORD_BITS), np.bool_)
    items[YES:EVERY_ROW:2, :rows] = by_test
    items[NO:EVERY_ROW:2, :rows] = ~by_test
    items[EVERY_ROW, :rows] = True
    return np.packbits(items, axis=1, bitorder="little").view("<u8").astype(np.uint64)


def _packed_flags(by_test: NDArray[np.bool_]) -> NDArray[np.uint8]:
    tests, rows = by_test.shape
    flags = np.zeros((rows, (tests // LANES + 1) * LANES), np.uint8)
    flags[:, :tests] = by_test.T
    flags[:, tests] = 1
    return np.packbits(flags, axis=1).reshape(rows, -1, FLAG_BYTES).transpose(1, 0, 2).copy()


@also_in_kernels
def item_of(test: int, side: int) -> int:
    return 2 * test + side


@also_in_kernels
def opposite(item: int) -> int:
    """The other answer to the same test."""
    return item ^ 1


@kernel
def intersect(a: Bits, b: Bits, cover: Bits) -> None:
    for w in range(len(cover)):
        cover[w] = a[w] & b[w]


@kernel
def cover_of(data: Data, itemset: Indices, cover: Bits) -> None:
    """Fill `cover` with the rows that satisfy every item."""
    intersect(data.bits[EVERY_ROW], data.bits[EVERY_ROW], cover)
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
    """The rows in both covers, ascending, as a view of the start of `room`.

    Here and elsewhere an index is unsigned so that numba does not test it for being negative.
    """
    n = np.uint64(0)
    for w in range(len(a)):
        word = a[w] & b[w]
        while word:
            room[n] = WORD_BITS * w + lowest_bit(word)
            word = _without_lowest_bit(word)
            n += np.uint64(1)
    return room[:n]


@inlined
def _without_lowest_bit(word: np.uint64) -> np.uint64:
    return word & (word - np.uint64(1))
