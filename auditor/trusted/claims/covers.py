"""Claims about all the explanations of a row.

They rest on cores. An input that misses the goal differs from the row in some variables, and every explanation must
restrict one of those, or it would let that input in. Such a set of variables is a core.

An explanation is a box of whole cells. Under formulas or rules a term that cuts cells can pin down a variable that it
does not name, and nothing is claimed of such terms.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from auditor.trusted.cells import Variable, holds, is_subset, span
from auditor.trusted.claims.evidence import Established, Evidence, all_break
from auditor.trusted.claims.losses import check_losses
from auditor.trusted.goals import Goal, read_goal
from auditor.trusted.reading import as_spelled, item, listed, need, ratio_of, steps_of, typed
from auditor.trusted.space import Box, Input, Space, with_cells

Core = frozenset[int]
SIGNS_OF_SIDES = {"both": (-1, 1), "lower": (-1,), "upper": (1,)}


class Cut(NamedTuple):
    """One way for an explanation to keep a witness out: it admits only these cells of the variable."""

    variable: int
    cells: int

    def is_within(self, other: "Cut") -> bool:
        return self.variable == other.variable and is_subset(self.cells, other.cells)


def read_weights(space: Space, given: Any) -> list[Fraction]:
    """The weight of each variable, by default 1."""
    weights = [as_spelled(typed(given, dict).get(name, 1)) for name in space.index]
    need(given.keys() <= space.index.keys() and min(weights) >= 0, "a weight is negative, or is for no feature")
    return weights


def in_whole_units(weights: list[Fraction], least: Fraction) -> tuple[list[int], int, int]:
    """The weights and `least` in units of 1 / d, and d. Any set weighs a whole number, so `least` rounds up."""
    d = math.lcm(*(weight.denominator for weight in weights))
    return [int(weight * d) for weight in weights], math.ceil(least * d), d


def core_of(space: Space, point: list[int], x: Input) -> Core:
    """The variables in which the input lies in another cell than the point."""
    return frozenset(v for v, (own, cell) in enumerate(zip(point, space.point(x))) if own != cell)


def check_hitting(cover: list[Any], cores: list[Core], weights: list[Fraction], least: Fraction) -> None:
    """Establish that every set of variables that meets all the cores weighs `least` or more.

    The cover is a tree of cases. A case is about the sets that hold all the `chosen` variables and no `barred` one.
    """
    whole, target, d = in_whole_units(weights, least)
    stack = [(Core(), Core())]
    for tag, first, second in cover:
        need(stack and tag in ("branch", "pack"), "a step of the cover is unknown, or comes after its end")
        chosen, barred = stack.pop()
        if tag == "pack":
            packed = packed_weight(first, second, cores, whole, d, chosen, barred)
            need(sum(whole[v] for v in chosen) + packed >= target, "a pack does not reach the claimed size")
            continue
        # Each set meets this core, so in the given order some variable of the core is the first that it holds.
        order = [typed(v, int) for v in second]
        need(sorted(order) == sorted(item(cores, first) - barred), "a wrong branch")
        cases = [(chosen | {v}, barred | set(order[:i])) for i, v in enumerate(order)]
        stack += reversed(cases)
    need(not stack, "the cover leaves a branch open")


def packed_weight(
    scale: Any, shares: Any, cores: list[Core], weights: list[int], d: int, chosen: Core, barred: Core
) -> int:
    """A lower bound on the weight that it takes to meet the cores which `chosen` does not, in units of 1 / d.

    Each core has a share, and no variable's cores have more in all than its weight. So a set that meets them weighs
    at least the sum of the shares. (They are a solution of the dual linear program.)
    """
    need(typed(scale, int) > 0, "a pack is too full")
    loads = [0] * len(weights)
    for index, share in typed(shares, list):
        need(typed(share, int) >= 0 and item(cores, index).isdisjoint(chosen), "a packed core is already met")
        for v in cores[index] - barred:
            loads[v] += share
    need(all(load * d <= weight * scale for load, weight in zip(loads, weights) if load), "a pack is too full")
    return math.ceil(Fraction(d * sum(share for _, share in shares), scale))


@dataclass(frozen=True)
class Needs(Established):
    row: Input
    goal: Goal
    weights: dict[str, float]
    least: Fraction


def check_needs(space: Space, evidence: Evidence, row: Any, goal: Any, weights: Any, least: Any) -> Needs:
    """The features of every explanation of the row weigh `least` or more, in the library too."""
    point = evidence.row(row)
    wanted = read_goal(space, goal, row)
    need(not wanted.surely_broken_by(space, row), "the row itself breaks the limits")
    if "losses" in evidence.unread:
        whole, target, _ = in_whole_units(read_weights(space, weights), ratio_of(least))
        check_losses(evidence.take("losses"), space, row, wanted, whole, target)
    else:
        witnesses = evidence.inputs("witnesses", row)
        need(all_break(space, wanted, witnesses), "a witness does not break the limits by more than rounding")
        cores = [core_of(space, point, x) for x in witnesses]
        check_hitting(evidence.take("cover"), cores, read_weights(space, weights), ratio_of(least))
    return Needs(row, wanted, weights, ratio_of(least))


@dataclass(frozen=True)
class Tightest(Established):
    row: Input
    output: int
    sides: str
    features: int
    spread: int


def check_tightest(
    space: Space, evidence: Evidence, row: Any, output: Any, sides: Any, features: Any, spread: Any
) -> Tightest:
    """Whichever `features` variables are held at the row's values, the others can still reach `spread`.

    That is the length of the score's range for both sides, the score for the upper, and −score for the lower. Here a
    core is the variables in which one or two witnesses, which reach the spread, differ from the row.
    """
    item(space.model(0).outputs, output)
    point = evidence.row(row)
    witnesses = evidence.inputs("witnesses", row)
    scores = [space.score(output, x) for x in witnesses]
    signs = SIGNS_OF_SIDES[sides]
    cores = []
    for members in evidence.take("cores"):
        reached = sum(sign * item(scores, i) for sign, i in zip(signs, listed(members, len(signs))))
        need(reached >= steps_of(spread), "the witnesses of a core are too close")
        cores.append(Core().union(*(core_of(space, point, witnesses[i]) for i in members)))
    check_hitting(evidence.take("cover"), cores, read_weights(space, {}), Fraction(typed(features, int) + 1))
    return Tightest(row, output, sides, features, steps_of(spread))


@dataclass(frozen=True)
class Complete(Established):
    row: Input
    goal: Goal
    shape: str
    terms: list[Any]
    surely: bool  # otherwise it holds only for the limits as narrowed for rounding


def check_complete(space: Space, evidence: Evidence, row: Any, goal: Any, shape: Any, terms: Any) -> Complete:
    """Every explanation of the row that has this shape lies within one of the terms.

    The cover is a tree of cases. A case is about the explanations that lie within its box, but within no barred cut.
    """
    point = evidence.row(row)
    witnesses = evidence.inputs("witnesses", row)
    wanted = read_goal(space, goal, row)
    boxes = [space.box(term) for term in typed(terms, list)]
    need(shape in ("literals", "widest"), "the shape is unknown")
    surely = all_break(space, wanted, witnesses)
    need(not wanted.surely_broken_by(space, row), "the row itself breaks the limits")
    need(all(space.variable(name).snug(part) for term in terms for name, part in term.items()), "a term is cut loosely")

    stack: list[tuple[Box, list[Cut]]] = [(space.box({}), [])]
    for tag, index in evidence.take("cover"):
        need(stack and tag in ("branch", "listed"), "a step of the cover is unknown, or comes after its end")
        box, barred = stack.pop()
        if tag == "listed":
            within = all(is_subset(cells, outer) for cells, outer in zip(box, item(boxes, index)))
            need(within, "a branch is not inside its listed term")
            continue
        # Each explanation keeps the witness out, so in this order some cut is the first that it lies within.
        cuts = open_cuts(space, shape, point, space.point(item(witnesses, index)), box, barred)
        cases = [(with_cells(box, cut.variable, cut.cells), barred + cuts[:i]) for i, cut in enumerate(cuts)]
        stack += reversed(cases)
    need(not stack, "the cover leaves a branch open")
    return Complete(row, wanted, shape, terms, surely)


def open_cuts(space: Space, shape: str, row: list[int], witness: list[int], box: Box, barred: list[Cut]) -> list[Cut]:
    """The ways to keep the witness out of the box, but for those that lie within a barred cut."""
    cuts = []
    for v, variable in enumerate(space.variables):
        if row[v] == witness[v]:
            continue
        for cells in separating(variable, shape, row[v], witness[v]):
            cut = Cut(v, box[v] & cells)
            if not any(cut.is_within(other) for other in barred):
                cuts.append(cut)
    return cuts


def separating(variable: Variable, shape: str, own: int, unwanted: int) -> list[int]:
    """The largest sets of cells, of this shape, that hold the row's own cell and not the witness's."""
    numbers = len(variable.low)
    missing_against_a_number = unwanted < numbers <= own
    if shape == "literals" or missing_against_a_number:
        return [literal for literal in variable.literals(1 << own) if not holds(literal, unwanted)]
    if unwanted >= numbers:  # a label, *other* or *missing*
        excluded = 1 << unwanted
    elif unwanted < own:
        excluded = span(0, unwanted + 1)
    else:
        excluded = span(unwanted, numbers)
    return [variable.full & ~excluded]
