"""Can a varied feature change at all? Rules can tie it to features that are held, as `a == b` ties a to b.

A claim about its changes would then be true and worthless, so it is refused. Nothing here can make a claim proven.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from auditor.algorithms.context import Context
from auditor.errors import InputError, UndecidedError
from auditor.model.existence import Existence, find_input
from auditor.model.pair import Pair
from auditor.model.rules import Comparison
from auditor.model.scope import Scope
from auditor.model.score import Box, with_cells
from auditor.model.term import Term
from auditor.model.variable import cells_in, run_of

_MOST_FAILURES = 3  # searches that end without an answer, each of which takes about a second


def require_freedom(context: Context, pair: Pair, term: Term, rising: bool) -> None:
    """Raise unless, for each varied variable, the two inputs of some pair within the term differ in it."""
    links = context.space.links
    for v in pair.varied:
        if links and v in links.linked:
            _require_change(context, pair, term, v, rising)


def _require_change(context: Context, pair: Pair, term: Term, v: int, rising: bool) -> None:
    name = context.space.names[v]
    failures = 0
    for found in _searches(context, pair, term, v, rising):
        if found.witness:
            return
        failures += found.proof is None
        if failures == _MOST_FAILURES:
            break
    if failures:
        raise UndecidedError(f"no change of {name} that keeps the rules can be found, so there may be none", "nodes")
    raise InputError(
        f"the rules and `where` let {name} take no second value while the other features are held, so any model would "
        "pass; vary those that it is tied to as well"
    )


def _searches(context: Context, pair: Pair, term: Term, v: int, rising: bool) -> Iterator[Existence]:
    """Together they cover the pairs in which the variable differs from its twin."""
    scope = context.scope.paired(pair.twins).within(term)
    if context.space.variables[v].low:
        scope = _with_unequal(scope, v, pair.twins[v])
    for box in _boxes(pair, pair.double(context.space.box(term)), v, rising):
        whole = scope.region(box)
        for region, row in [(whole, None)] if scope.near is None else scope.parts_near_rows(whole):
            yield find_input(scope.links, region, row)


def _with_unequal(scope: Scope, v: int, twin: int) -> Scope:
    name = scope.links.variables[v].name
    unequal = Comparison("!=", v, twin, stated=("!=", name, name))
    return replace(scope, links=replace(scope.links, rules=(*scope.links.rules, unequal)))


def _boxes(pair: Pair, box: Box, v: int, rising: bool) -> list[Box]:
    """Those that leave out two equal labels, and two missing values. Nothing rises from or to *missing*."""
    variable = pair.space.variables[v]
    cells = box[v] & run_of(0, variable.present - 1) if rising else box[v]
    if variable.low:
        blocks = [(cells, cells & run_of(0, variable.present - 1))]
    else:
        blocks = [(1 << cell, cells & ~(1 << cell)) for cell in cells_in(cells)]
    return [with_cells(with_cells(box, v, first), pair.twins[v], second) for first, second in blocks if second]
