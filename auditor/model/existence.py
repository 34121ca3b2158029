"""Is there any input in a region? Is there one on which an expression is undefined?

A no carries the truth, and rests on `confine` alone. A yes is an input, which has been tested.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from auditor.model.dividing import around_zero, divide, halve_widest
from auditor.model.feature import Value
from auditor.model.formula import Expression, variables_in
from auditor.model.links import Links, RealPoint
from auditor.model.realising import Lead
from auditor.model.regions import NO_INPUT, Region, confine
from auditor.model.score import Point
from auditor.model.shaving import shaved
from auditor.model.spans import enclose
from auditor.model.variable import lowest

_MOST_REGIONS = 5_000  # that one search divides; about a second
_MOST_FOR_UNDEFINED = 200


class Existence(NamedTuple):
    """One input; or the proof that there is none; or neither, if that was too hard to tell."""

    witness: RealPoint | None = None
    proof: str | None = None


@dataclass
class _Case:
    region: Region
    steps: str = NO_INPUT
    parts: list[_Case] = field(default_factory=list)


def find_input(links: Links, whole: Region, like: Sequence[Value] | None = None) -> Existence:
    """The search is breadth first, so that a border without inputs cannot hold it up."""
    root = _Case(whole)
    waiting = deque([root])
    is_complete = True
    for _ in range(_MOST_REGIONS):
        if not waiting:
            return Existence(proof=_proof(root) if is_complete else None)
        case = waiting.popleft()
        at = shaved(links, case.region)
        if at is None:
            continue
        lead = Lead(links, at, _some_point(links, at.region, like), like, serves=lambda _: True)
        for real in lead.inputs():
            if whole.holds(real, links.twins):
                return Existence(witness=real)
        division = divide(lead)
        if division is None:
            is_complete = False
            continue
        case.steps = at.steps + division.step
        case.parts = [_Case(part) for part in division.parts]
        waiting += case.parts
    return Existence()


def _some_point(links: Links, region: Region, like: Sequence[Value] | None) -> Point:
    """In each variable, the cell of `like` or else that of 1, if the region has it; and otherwise its first."""
    point = []
    for v, (variable, cells) in enumerate(zip(links.variables, region.box)):
        cell = variable.find(like[v] if like and v < len(like) else 1.0)
        point.append(cell if cell is not None and (cells >> cell) & 1 else lowest(cells))
    return tuple(point)


def _proof(root: _Case) -> str:
    steps = []
    stack = [root]
    while stack:
        case = stack.pop()
        steps.append(case.steps)
        stack += reversed(case.parts)
    return "".join(steps)


def may_be_undefined(links: Links, expression: Expression) -> bool:
    """False if it is proven that the expression is defined on every input that these links allow."""
    sources = links.sources(variables_in(expression))
    waiting = [Region(tuple(variable.full for variable in links.variables), {}, {})]
    for _ in range(_MOST_FOR_UNDEFINED):
        if not waiting:
            return False
        at = confine(links, waiting.pop())
        if at is None:
            continue
        unread = {v: at.region.span(v, links.variables[v]) for v in variables_in(expression) if v not in at.spans}
        at = at._replace(spans={**at.spans, **unread})
        if enclose(expression, at.spans).undefined:
            division = around_zero(links, at, sources) or halve_widest(links, at, sources)
            if division is None:
                return True
            waiting += division.parts
    return True
