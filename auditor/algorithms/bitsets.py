"""Sets as ints. A set of cells has a bit per cell, and a set of features has a bit per variable."""

from __future__ import annotations

from collections.abc import Iterable

from auditor.model.score import Box


def set_of(members: Iterable[int]) -> int:
    bits = 0
    for member in members:
        bits |= 1 << member
    return bits


def has(bits: int, member: int) -> bool:
    return (bits >> member) & 1 == 1


def without(bits: int, member: int) -> int:
    return bits & ~(1 << member)


def is_subset(inner: int, outer: int) -> bool:
    return not (inner & ~outer)


def lies_within(inner: Box, outer: Box) -> bool:
    return all(map(is_subset, inner, outer))
