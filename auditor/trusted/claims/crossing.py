"""The claim about outputs that should rise in a given order, as quantiles do."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.leaves import Pairing
from auditor.trusted.reading import (
    PROVEN,
    REFUTED,
    UNDECIDED,
    distinct,
    item,
    listed,
    need,
    real,
    steps_of,
    typed,
    worst,
)
from auditor.trusted.regions import region_of_term
from auditor.trusted.space import Input, Score, Space, Sum, negated


class Neighbours(NamedTuple):
    """Two outputs, and how far the first can be above the second, in steps of the grid."""

    outputs: tuple[int, int]
    ceiling: int | None
    attained: int  # at the witness, or 0 without one
    witness: Input | None
    status: int


@dataclass(frozen=True)
class Crossing(Established):
    term: Any
    outputs: list[int]
    tolerance: float
    neighbours: list[Neighbours]
    region: Any  # a term throughout which the `largest` two cross, or None
    allowance: int  # how far the library's own difference can be from that of the integer scores

    @property
    def status(self) -> int:
        return worst(each.status for each in self.neighbours)

    @property
    def largest(self) -> Neighbours:
        return worst_neighbours(self.neighbours)

    @property
    def ceiling(self) -> int | None:
        ceilings = [each.ceiling for each in self.neighbours if each.ceiling is not None]
        return max(ceilings) if len(ceilings) == len(self.neighbours) else None


def worst_neighbours(neighbours: list[Neighbours]) -> Neighbours:
    """The first of those whose witness crosses by most."""
    return max(neighbours, key=lambda each: each.attained)


def lower_minus_upper(outputs: tuple[int, int]) -> Sum:
    """The upper output is on side 0, and the lower on side 1. Both sides read the same input."""
    lower, upper = outputs
    return Score(-1, 0, upper), Score(1, 1, lower)


def check_crossing(
    space: Space, evidence: Evidence, term: Any, outputs: Any, tolerance: Any, ceilings: Any, attained: Any, region: Any
) -> Crossing:
    """Wherever the term holds, each output is above the next by at most its ceiling, and somewhere by what is attained.

    For every input that satisfies `region`, the worst two cross by more than the tolerance, in the library too.
    """
    model = space.model(0)
    for output in distinct(outputs, int):
        item(model.outputs, output)
    need(len(outputs) > 1 and model.link.name == "identity", "a crossing is of two outputs or more, with no link")
    need(real(tolerance) >= 0, "the tolerance is negative")
    limit = math.floor(space.in_steps(real(tolerance)))
    allowance = max(space.delta(0, lower) + space.delta(0, upper) for lower, upper in pairwise(outputs))
    safe, sure = safe_crossing(space, outputs, limit, allowance), limit + allowance
    pairing = Pairing(partners={typed(a, int): typed(b, int) for a, b in evidence.take("pairs")})
    whole = region_of_term(space, term)

    count = len(outputs) - 1
    with_witness = sum(stated is not None for stated in listed(attained, count))
    witnesses = iter(listed(evidence.inputs("witnesses"), with_witness))
    neighbours = []
    for two, stated_ceiling, stated_value in zip(pairwise(outputs), listed(ceilings, count), attained):
        total = lower_minus_upper(two)
        ceiling = None if stated_ceiling is None else steps_of(stated_ceiling)
        if ceiling is not None:
            need(ceiling >= 0, "a ceiling on a crossing is negative")
            evidence.prove([total], [ceiling], whole, pairing)
        witness, value = None, 0
        if stated_value is not None:
            witness, value = next(witnesses), steps_of(stated_value)
            need(space.surely_satisfies(witness, term), "a witness is outside the term")
            need(0 < value == space.value(total, witness, witness), "a witness does not attain its crossing")
        status = UNDECIDED
        if value > sure:
            status = REFUTED
        elif ceiling is not None and ceiling <= safe:
            status = PROVEN
        neighbours.append(Neighbours(two, ceiling, value, witness, status))

    if region is not None:
        inside = region_of_term(space, region)
        crossed = worst_neighbours(neighbours)
        need(crossed.witness and space.surely_satisfies(crossed.witness, region), "the region lacks the witness")
        evidence.prove([negated(lower_minus_upper(crossed.outputs))], [-sure - 1], inside, pairing)
    return Crossing(term, outputs, tolerance, neighbours, region, allowance)


def safe_crossing(space: Space, outputs: list[int], limit: int, allowance: int) -> int:
    """The highest ceiling that proves the limit. As for a `difference`, it may do so only apart from rounding."""
    model = space.model(0)
    if space.blurred or model.stepped:
        return limit - allowance
    if limit < max(model.one_rounding(output, space.k) for output in outputs):
        return max(limit - allowance, 0)
    return limit
