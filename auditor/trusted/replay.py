"""Replays a proof. It never searches: the proof says where to split a box, and why each piece is safe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import accumulate, compress, pairwise
from typing import Any

from auditor.trusted.cells import runs, span
from auditor.trusted.leaves import LeafTable, Pairing
from auditor.trusted.reading import Invalid, item, need, typed
from auditor.trusted.space import Box, Sum

SPLIT_STEP = re.compile(r"\d++:\d++(-\d++)?(,\d++(-\d++)?)*+", re.ASCII)
TOLL_STEP = re.compile(r"\+[0-9]{1,2}(;[0-9,]++)*+")


@dataclass(frozen=True)
class Exemption:
    """A point is exempt if its cells together cost `least` or more."""

    costs: list[list[Fraction]]  # for each variable, of each cell
    least: Fraction


@dataclass(frozen=True)
class Question:
    """Is it so that at each point of the box, unless it is exempt, at least one of the sums is within its limit?"""

    sums: list[Sum]
    limits: list[int]
    box: Box
    pairing: Pairing
    exemption: Exemption | None = None


def replay(proof: Any, question: Question, tables: list[LeafTable]) -> int:
    """Establish that the answer is yes, and count the steps. There is a table for each sum, on a box around its box.

    The stack holds the boxes that are still open, with their masks. A step splits the top one in two, or closes it.
    """
    stack = [(question.box, [table.reached_by(question.box) for table in tables])]
    tips = {"." if i == 0 else f".{i}": i for i in range(len(tables))}
    count = 0

    @cache
    def split_of(step: str) -> tuple[int, int]:
        return read_split_step(step, tables[0].box)

    @cache
    def cheapest(v: int, cells: int) -> Fraction:
        assert question.exemption
        return min(min(question.exemption.costs[v][first:end]) for first, end in runs(cells))

    for count, step in enumerate(steps_in(proof), 1):
        need(stack, "the proof goes on after its end")
        box, masks = stack.pop()
        if step in tips:
            i = tips[step]
            valid = tables[i].bound(masks[i]) <= question.limits[i]
        elif step[0] == "+":
            valid = bound_after_tolls(step, tables[0], box, masks[0]) <= question.limits[0]
        elif step == "!":
            exemption = question.exemption
            valid = exemption is not None and sum(map(cheapest, range(len(box)), box)) >= exemption.least
        else:
            v, chosen = split_of(step)
            first, rest = box[v] & chosen, box[v] & ~chosen
            valid = bool(first and rest)
            for cells in (rest, first):
                child = box.copy()
                child[v] = cells
                stack.append((child, [mask & table.allowing(v, cells) for table, mask in zip(tables, masks)]))
        if not valid:
            raise Invalid(f"step {count} of a proof, {step!r:.40}, does not hold")
    need(not stack, "the proof leaves a branch open")
    return count


def steps_in(proof: Any) -> Iterator[str]:
    for chunk in typed(proof, list):
        yield from typed(chunk, str).split()


def read_split_step(step: str, box: Box) -> tuple[int, int]:
    """`3:0-4,9` is variable 3, with its cells 0 to 4 and 9."""
    need(SPLIT_STEP.fullmatch(step), f"the proof step {step[:60]!r} is unknown")
    v, _, stretches = step.partition(":")
    size = item(box, int(v)).bit_length()  # larger cells do not exist, and would only cost memory
    cells = 0
    for stretch in set(stretches.split(",")):
        ends = [min(int(cell), size) for cell in stretch.split("-")]
        cells |= span(ends[0], ends[-1] + 1)
    return int(v), cells


def bound_after_tolls(step: str, table: LeafTable, box: Box, mask: int) -> int:
    """A bound that takes the trees jointly.

    A tree may charge a toll on each cell of a variable. A leaf pays the least toll on the cells that it allows, and
    each cell gets back all the tolls on it. No input pays more than it gets back, so whatever the tolls are, the best
    leaves after paying, plus the best refunds, are a bound.
    """
    need(TOLL_STEP.fullmatch(step), "a step with tolls is malformed")
    exponent, *charges = step.split(";")
    unit = 2 ** int(exponent)
    after_paying = {label: values.copy() for label, values in table.values.items()}
    refund_changes = [[0] * (cells.bit_length() + 1) for cells in table.box]  # from each cell to the next

    for charge in charges:
        label, v, *numbers = map(int, charge.split(","))  # then: toll, cell, toll, cell, ..., toll
        size = len(refund_changes[v]) - 1
        tolls = []
        for toll, (first, end) in zip(numbers[::2], pairwise([0, *numbers[1::2], size]), strict=True):
            need(first <= end <= size, "the cells of a toll are out of order")
            refund_changes[v][first] += toll
            refund_changes[v][end] -= toll
            tolls.append((toll * unit, span(first, end) & box[v]))
        tolls.sort()
        values = after_paying[label]
        for allowed, group in table.groups[label, v].items():  # the other leaves pay nothing, which is safe
            if least := next((toll for toll, cells in tolls if cells & allowed), 0):
                for i in group:
                    values[i] -= least

    reached = [bit == "1" for bit in reversed(bin(mask))]
    total = table.base
    for label, values in after_paying.items():
        start = table.start[label]
        total += max(compress(values, reached[start : start + len(values)]))
    for cells, changes in zip(box, refund_changes):
        refunds = list(accumulate(changes))
        total += unit * max(max(refunds[first:end]) for first, end in runs(cells))
    return total
