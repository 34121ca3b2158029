"""Claims about all the inputs that satisfy a term."""

from dataclasses import dataclass
from typing import Any

from auditor.trusted.cells import Variable, holds, is_subset
from auditor.trusted.claims.evidence import Established, Evidence, all_break
from auditor.trusted.goals import Goal, down_and_up, is_kept_by_sign, read_goal
from auditor.trusted.reading import REFUTED, item, listed, need, steps_of, typed
from auditor.trusted.regions import Region, region_of_box, region_of_term
from auditor.trusted.space import Box, Input, Space, Sum


@dataclass(frozen=True)
class Empty(Established):
    term: Any


def check_empty(space: Space, evidence: Evidence, term: Any) -> Empty:
    """No input satisfies the term. A question with no sums has the answer yes only if its region has no input."""
    evidence.prove([], [], region_of_term(space, term))
    return Empty(term)


@dataclass(frozen=True)
class Bound(Established):
    term: Any
    goal: Goal


def check_bound(space: Space, evidence: Evidence, term: Any, goal: Any) -> Bound:
    """Every input that satisfies the term meets the goal, in the library too."""
    wanted = read_goal(space, goal)
    for direction, limit in wanted.limited:
        safe = max(limit.safe, 0) if is_kept_by_sign(space, goal, direction[0]) else limit.safe
        evidence.prove([direction], [safe], region_of_term(space, term))
    return Bound(term, wanted)


@dataclass(frozen=True)
class Counterexample(Established):
    term: Any
    goal: Goal
    witness: Input

    @property
    def status(self) -> int:
        return REFUTED

    @property
    def shown_input(self) -> Input:
        return self.witness


def check_counterexample(space: Space, evidence: Evidence, term: Any, goal: Any) -> Counterexample:
    """Some input satisfies the term and misses the goal, in the library too."""
    wanted = read_goal(space, goal)
    space.box(term)
    (witness,) = listed(evidence.inputs("witnesses"), 1)
    need(space.surely_satisfies(witness, term), "the witness is outside the term")
    need(wanted.surely_broken_by(space, witness), "the witness does not break the limits")
    return Counterexample(term, wanted, witness)


@dataclass(frozen=True)
class Extremes:
    """The largest value of each direction lies from `attained` to its ceiling, all in steps of the grid.

    For one output the directions are −score and +score. Among classes, each is how far a rival leads the winner.
    """

    directions: list[Sum]
    ceilings: list[int]
    attained: list[int]
    inputs: list[Input]  # at which it is attained

    @property
    def exact(self) -> bool:
        return self.ceilings == self.attained

    @property
    def lower(self) -> int:
        """Of one output: no score is less."""
        return -self.ceilings[0]

    @property
    def upper(self) -> int:
        """Of one output: no score is more."""
        return self.ceilings[1]

    @property
    def least_attained(self) -> int:
        return -self.attained[0]

    @property
    def most_attained(self) -> int:
        return self.attained[1]

    @property
    def least_lead(self) -> int:
        """Among classes: the winner leads every rival by this or more."""
        return -max(self.ceilings)


def check_extremes(
    space: Space,
    evidence: Evidence,
    directions: list[Sum],
    term: Any,
    region: Region,
    row: Input | None,
    ceilings: Any,
    attained: Any,
) -> Extremes:
    """Each direction stays within its ceiling on a region around the term, and reaches its `attained` in the term."""
    count = len(directions)
    found = Extremes(
        directions,
        [steps_of(text) for text in listed(ceilings, count)],
        [steps_of(text) for text in listed(attained, count)],
        listed(evidence.inputs("extremes", row), count),
    )
    for direction, ceiling, value, x in zip(directions, found.ceilings, found.attained, found.inputs):
        evidence.prove([direction], [ceiling], region)
        need(space.surely_satisfies(x, term) and space.value(direction, x) == value, "an extreme is not attained")
    return found


@dataclass(frozen=True)
class Range(Established):
    term: Any
    output: int
    extremes: Extremes


def check_range(space: Space, evidence: Evidence, term: Any, output: Any, ceilings: Any, attained: Any) -> Range:
    """On the inputs that satisfy the term, −score and +score stay within their ceilings, and reach `attained`."""
    item(space.model(0).outputs, output)
    region = region_of_term(space, term)
    extremes = check_extremes(space, evidence, down_and_up(0, output), term, region, None, ceilings, attained)
    return Range(term, output, extremes)


@dataclass(frozen=True)
class Explanation(Established):
    row: Input
    term: Any
    goal: Goal
    extremes: Extremes
    minimal: bool
    widest: bool
    surely: bool  # otherwise `minimal` and `widest` hold only for the limits as narrowed for rounding


def check_explanation(
    space: Space,
    evidence: Evidence,
    row: Any,
    term: Any,
    goal: Any,
    ceilings: Any,
    attained: Any,
    minimal: Any,
    widest: Any,
) -> Explanation:
    """The row satisfies the term, and every input that does so meets the goal, in the library too.

    If `minimal`, that fails once any literal is dropped. If `widest`, it also fails once any literal takes in one more
    cell. Both are shown by witnesses that break the goal and leave the term in one variable alone.

    The proofs cover the term's whole cells, since the claims about all of a row's explanations count only such terms.
    """
    evidence.row(row)
    box = space.box(term)
    witnesses = evidence.inputs("witnesses", row)
    need(space.surely_satisfies(row, term), "the term does not cover the row")
    wanted = read_goal(space, goal, row)
    extremes = check_extremes(space, evidence, wanted.directions, term, region_of_box(box), row, ceilings, attained)
    for ceiling, limit in zip(extremes.ceilings, wanted.limits):
        need(limit is None or ceiling <= limit.safe, "the range passes a limit")

    blocked_by_variable = blocked_cells(space, box, witnesses)
    typed(minimal, bool)
    typed(widest, bool)
    for variable, cells, blocked in zip(space.variables, box, blocked_by_variable):
        if variable.name in term and (minimal or widest):
            require_each_literal_needed(variable, cells, blocked)
            need(variable.snug(term[variable.name]), f"{variable.name!r} is cut loosely")
        if widest:
            cannot_grow = is_subset(addable(variable, cells), blocked)
            need(cannot_grow, f"the literal on {variable.name!r} is not shown to be widest")
    return Explanation(row, term, wanted, extremes, minimal, widest, all_break(space, wanted, witnesses))


def blocked_cells(space: Space, box: Box, witnesses: list[Input]) -> Box:
    """For each variable, the cells that would each let a witness into the box."""
    blocked = [0] * len(box)
    for x in witnesses:
        outside = [(v, cell) for v, cell in enumerate(space.point(x)) if not holds(box[v], cell)]
        need(len(outside) == 1, "a witness shows no literal to be needed")
        v, cell = outside[0]
        blocked[v] |= 1 << cell
    return blocked


def require_each_literal_needed(variable: Variable, cells: int, blocked: int) -> None:
    """Dropping any one literal of the variable would let in a blocked cell."""
    literals = variable.literals(cells)
    need(literals, f"the literal on {variable.name!r} excludes no cell")
    # Dropping one end of a range leaves the other. Dropping a variable's only literal frees it.
    remainders = literals[::-1] if len(literals) == 2 else [variable.full]
    for remainder in remainders:
        need(remainder & blocked, f"a literal on {variable.name!r} is not shown to be needed")


def addable(variable: Variable, cells: int) -> int:
    """The cells that one step of loosening can add: a neighbouring number, a label, *other* or *missing*."""
    numbers = cells & variable.numbers
    neighbours = (numbers << 1) | (numbers >> 1)
    unordered = variable.full & ~variable.numbers
    return ((neighbours & variable.full) | unordered) & ~cells
