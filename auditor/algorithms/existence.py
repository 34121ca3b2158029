"""Does any input satisfy a term? Where variables are tied, its box can have cells and yet hold none.

A claim about such a term would be true and worthless, so it is refused.
"""

from __future__ import annotations

from auditor.algorithms.context import Context
from auditor.errors import InputError, UndecidedError
from auditor.evidence.certificate import Certificate
from auditor.model.existence import find_input
from auditor.model.links import RealPoint
from auditor.model.regions import NEAR_EACH_ROW
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.solvers.proof import Proof


class NoInputError(InputError):
    """No input satisfies the term, as the certificate proves."""

    certificate: Certificate


def require_input(context: Context, term: Term, like: Row | None = None) -> RealPoint | None:
    """An input that satisfies the term; None if no variables are tied, so that each of its points has one."""
    space = context.space
    if not space.is_tied:
        return None
    scope = context.scope.within(term)
    whole = scope.region(space.box(term))
    parts = [(whole, like)] if scope.near is None else scope.parts_near_rows(whole)
    steps = ["" if scope.near is None else NEAR_EACH_ROW]
    is_proven = True
    for region, row in parts:
        found = find_input(scope.links, region, row)
        if found.witness:
            return found.witness
        is_proven &= found.proof is not None
        steps.append(found.proof or "")
    limits = "near the rows" if space.near else "that keeps the formulas and rules"
    if not is_proven:
        raise UndecidedError(f"no input {limits} can be found where {term}, so there may be none", "nodes")
    error = NoInputError(f"no input {limits} has {term}; loosen `where`")
    error.certificate = Certificate(space, {"kind": "empty", "term": term.to_json()}, [Proof("".join(steps).encode())])
    raise error
