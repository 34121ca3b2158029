"""Replays a proof. It never searches: the proof says where to split a region, and why each piece is safe."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import accumulate, compress, pairwise
from typing import Any

from auditor.trusted.cells import Numeric, is_subset, runs, span
from auditor.trusted.costs import Exemption
from auditor.trusted.leaves import LeafTable, Pairing
from auditor.trusted.near import Near
from auditor.trusted.reading import Invalid, item, need, typed
from auditor.trusted.regions import ALL_NUMBERS, Region, is_shown_empty, split_at
from auditor.trusted.space import Box, Space, Sum, with_cells
from auditor.trusted.trends import FALLS, RISES

SPLIT_STEP = re.compile(r"\d++:\d++(-\d++)?(,\d++(-\d++)?)*+", re.ASCII)
TOLL_STEP = re.compile(r"\+[0-9]{1,2}(;[0-9,]++)*+")
VALUE_STEP = re.compile(r"(\d++)<=(-?\d++(?:\.\d++)?(?:e[+-]?\d++)?)", re.ASCII)
ORDER_STEP = re.compile(r"(\d++)\^", re.ASCII)
EXEMPT_STEP = "!"
EMPTY_STEP = "x"
NEAR_STEP = "@"
DIGIT_VALUES = bytes.maketrans(b"01", bytes([0, 1]))

# Given a proof's steps and the stack, the steps that this process replays. Only `audit verify` shares out a proof.
Choose = Callable[[Iterator[str], list[Any]], Iterator[str]]


@dataclass(frozen=True)
class Question:
    """Is it so that for each input in the region, unless it is exempt, at least one of the sums is within its limit?

    With `near`, only the inputs near its rows count. Without `link_steps` the question is about every point of the box,
    whether any input lies there or not.
    """

    sums: list[Sum]
    limits: list[int]
    region: Region
    pairing: Pairing
    exemption: Exemption | None = None
    near: Near | None = None
    link_steps: bool = True

    @property
    def box(self) -> Box:
        return self.region.box


def replay(proof: Any, space: Space, question: Question, tables: list[LeafTable], choose: Choose | None = None) -> int:
    """Establish that the answer is yes, and count the steps. There is a table for each sum, on a box around its box.

    The stack holds the regions that are still open, and a step divides the top one or closes it. Most steps change only
    the box. So an entry has a box, the region of which that is a part, and the box's masks if they are known.
    """
    stack: list[tuple[Box, Region, list[int] | None]] = [(question.box, question.region, None)]
    sum_of_step = {bound_step(i): i for i in range(len(tables))}
    count = 0

    @cache
    def split_of(step: str) -> tuple[int, int]:
        return read_split_step(step, question.box)

    @cache
    def cheapest(v: int, cells: int, ends: tuple[float, float] | None) -> Fraction:
        assert question.exemption
        return question.exemption.cheapest(v, cells, ends or ALL_NUMBERS)

    steps = choose(steps_in(proof), stack) if choose else steps_in(proof)
    for count, step in enumerate(steps, 1):
        need(stack, "the proof goes on after its end")
        box, region, masks = stack.pop()
        if masks is None:
            masks = [table.reached_by(box) for table in tables]
        if step in sum_of_step:
            i = sum_of_step[step]
            valid = tables[i].bound(masks[i]) <= question.limits[i]
        elif ":" in step:
            v, chosen = split_of(step)
            first = box[v] & chosen
            rest = box[v] & ~chosen
            valid = bool(first and rest)
            for cells in (rest, first):
                reached = [mask & table.allowing(v, cells) for table, mask in zip(tables, masks)]
                stack.append((with_cells(box, v, cells), region, reached))
        elif step.startswith("+"):
            tolls, _, number = step.partition(".")
            which = sum_of_step.get("." + number)
            valid = which is not None and (
                bound_after_tolls(tolls, tables[which], box, masks[which]) <= question.limits[which]
            )
        elif step == EXEMPT_STEP:
            variables = range(len(box))
            costs = filter(None, map(cheapest, variables, box, map(region.ranges.get, variables)))  # most are 0
            valid = question.exemption is not None and sum(costs) >= question.exemption.least
        else:
            parts = after_link_step(step, space, question, region._replace(box=box))
            valid = question.link_steps and parts is not None
            stack += [(part.box, part, None) for part in reversed(parts or [])]
        if not valid:
            raise Invalid(f"step {count} of a proof, {step!r:.40}, does not hold")
    need(not stack, "the proof leaves a branch open")
    return count


def after_link_step(step: str, space: Space, question: Question, region: Region) -> list[Region] | None:
    """The parts that hold all of the region's inputs, or None if the step does not hold.

    A link step is one that looks beyond cells: at values, formulas, rules, order or rows.
    """
    twins = question.pairing.twins
    if step == EMPTY_STEP:
        return [] if is_shown_empty(space, region, twins) else None
    if step == NEAR_STEP:  # once is enough, and more would let a short proof fill the memory
        return question.near.parts_of(region) if question.near and not region.is_near else None

    match = VALUE_STEP.fullmatch(step) or ORDER_STEP.fullmatch(step)
    if match is None:
        raise Invalid(f"the proof step {step[:60]!r} is unknown")
    v = int(match[1])
    originals = [*range(len(space.variables)), *twins]
    variable = space.variables[item(originals, v)]
    if not isinstance(variable, Numeric):
        return None
    if match.re is VALUE_STEP:
        threshold = float(match[2])
        parts = split_at(region, v, variable, threshold)
        return parts if math.isfinite(threshold) and len(parts) == 2 else None
    is_varied = v in twins and variable.name not in space.constraints.formulas
    if is_varied and is_subset(region.box[v] | region.box[twins[v]], variable.numbers):
        return [region.ordered(v, RISES), region.ordered(v, FALLS)]
    return None


def bound_step(i: int) -> str:
    """The step which says that the bound of sum i is within its limit."""
    return "." if i == 0 else f".{i}"


def steps_in(proof: Any) -> Iterator[str]:
    for chunk in typed(proof, list):
        yield from typed(chunk, str).split()


def read_split_step(step: str, box: Box) -> tuple[int, int]:
    """The variable and the cells that a split names. `3:0-4,9` is variable 3, with its cells 0 to 4 and 9."""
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
    unit = 1 << int(exponent)
    after_paying = {label: values.copy() for label, values in table.values.items()}
    refund_changes = [[0] * (cells.bit_length() + 1) for cells in table.box]  # from each cell to the next

    for charge in charges:
        label, v, *numbers = map(int, charge.split(","))  # then: toll, cell, toll, cell, ..., toll
        amounts = numbers[::2]
        size = len(refund_changes[v]) - 1
        stretches = pairwise([0, *numbers[1::2], size])
        tolls = []
        for amount, (first, end) in zip(amounts, stretches, strict=True):
            need(first <= end <= size, "the cells of a toll are out of order")
            refund_changes[v][first] += amount
            refund_changes[v][end] -= amount
            tolls.append((amount * unit, span(first, end) & box[v]))
        pay_tolls(after_paying[label], table.groups[label, v], tolls)

    return best_leaves(table, mask, after_paying) + unit * best_refunds(box, refund_changes)


def pay_tolls(values: list[int], leaves_by_cells: dict[int, list[int]], tolls: list[tuple[int, int]]) -> None:
    """Take from each leaf's value the least toll on the cells that it allows. A toll comes with its cells.

    Leaves whose path does not test the variable are not listed and pay nothing, which can only raise the bound.
    """
    cheapest_first = sorted(tolls)
    for allowed, leaves in leaves_by_cells.items():
        for toll, cells in cheapest_first:
            if cells & allowed:
                if toll:
                    for i in leaves:
                        values[i] -= toll
                break


def best_leaves(table: LeafTable, mask: int, values_by_tree: dict[int, list[int]]) -> int:
    """The base plus, for each tree, the largest of these values among the leaves in the mask."""
    reached = f"{mask:b}"[::-1].encode().translate(DIGIT_VALUES)  # 0 or 1, by the position of a bit
    total = table.base
    for label, values in values_by_tree.items():
        start = table.start[label]
        total += max(compress(values, reached[start : start + len(values)]))
    return total


def best_refunds(box: Box, refund_changes: list[list[int]]) -> int:
    """The sum, over the variables, of the largest refund on any cell of the box."""
    total = 0
    for cells, changes in zip(box, refund_changes):
        refunds = list(accumulate(changes))
        total += max(max(refunds[first:end]) for first, end in runs(cells))
    return total
