"""Masks of leaves, and the bit tricks on them.

A mask is an array of 64-bit words. Each leaf has a slot, which is the number of its bit, counted over all the words.
"""

from __future__ import annotations

from auditor.solvers.search.native import Array, inline, low_bit

WORD_BITS = 64
_WORD_SHIFT = 6  # WORD_BITS is 2^6
LEAVES_PER_WORD = 63  # the sign bit stays clear, so that a word of leaves is never negative


@inline
def word_of(slot: int) -> int:
    return slot >> _WORD_SHIFT


@inline
def bit_of(slot: int) -> int:
    """The word in which only the slot's bit is set."""
    return 1 << (slot & (WORD_BITS - 1))


@inline
def holds(mask: Array, slot: int) -> int:
    """1 if the leaf is in the mask, and otherwise 0."""
    word: int = mask[slot >> _WORD_SHIFT]
    return (word >> (slot & (WORD_BITS - 1))) & 1


@inline
def lowest_slot(word: int, bits: int) -> int:
    """The slot of the lowest of `bits`, which are taken from the word with this number."""
    return WORD_BITS * word + low_bit(bits)


@inline
def without_lowest(bits: int) -> int:
    """Subtracting 1 clears the lowest set bit and sets only bits below it, which `&` then discards."""
    return bits & (bits - 1)
