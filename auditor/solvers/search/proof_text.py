"""The characters of a proof, and how kernels write them. docs/certificates.md has the steps.

Each function writes at `at`, and returns the new end of the text. The checker reads only this text, so it carries the
truth as far as anyone else is concerned.
"""

from __future__ import annotations

from auditor.solvers.search.native import Array, inline, kernel

END_OF_STEP = ord(" ")
COMMA = ord(",")
CLOSED_BY_BOUND = ord(".")  # `.`, or `.1` for the second score of the question
CELLS_FOLLOW = ord(":")  # a split is `3:0-4,9`
THROUGH = ord("-")
CLOSED_BY_TOLLS = ord("+")  # `+8;4,2,0,17,35`
NEXT_EDGE = ord(";")
_ZERO = ord("0")


@inline
def write_character(text: Array, at: int, character: int) -> int:
    text[at] = character
    return at + 1


@kernel
def write_number(text: Array, at: int, number: int) -> int:
    """In decimal. The number must not be negative."""
    digits = 1
    rest = number // 10
    while rest:
        digits += 1
        rest //= 10
    for i in range(digits - 1, -1, -1):
        text[at + i] = _ZERO + number % 10
        number //= 10
    return at + digits


@inline
def write_field(text: Array, at: int, separator: int, number: int) -> int:
    """A character, and then a number."""
    text[at] = separator
    return write_number(text, at + 1, number)
