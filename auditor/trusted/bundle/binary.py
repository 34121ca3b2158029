"""Columns that a contrast takes to be 0 or 1, since libraries store Booleans as numbers.

That hides every change to another value. So a report may assume it only where the case itself leads to it.
"""

from dataclasses import replace

from auditor.trusted.bundle.leeway import Leeway
from auditor.trusted.bundle.rows import Row
from auditor.trusted.reading import need, say
from auditor.trusted.space import Space

LIGHTGBM_ZERO = 1.0000000180025095e-35
THRESHOLD_SLACK = 1e-6  # how far float32, or a scaler, may move a threshold


def with_binary(row: Row, leeway: Leeway, names: list[str]) -> Row:
    """The row in a domain where these variables are 0 or 1. That domain has all the same predictions."""
    if not names:
        return row
    bundle, space = row.bundle, row.space
    domain = list(space.domain)
    for name in names:
        may_be = seems_binary(space, name) and any(is_allowed(space, leeway, name, bit) for bit in (0, 1))
        need(may_be, f"{say(name)} cannot be taken to be 0 or 1")
        domain[space.index[name]] = domain[space.index[name]] | {"range": [0.0, 1.0], "integer": True}
    narrowed = bundle.checker.space([model.digest for model in space.models], domain, bundle.folder / "case.json")
    case = replace(bundle.case, spaces=bundle.case.spaces | {"model": narrowed})
    return replace(row, bundle=replace(bundle, case=case))


def seems_binary(space: Space, name: str) -> bool:
    """Whether its one threshold is where a library puts it between 0 and 1, and the case does not describe it."""
    variable = space.variable(name)
    has_two_cells = len(variable.low) == 2 and (variable.find(0), variable.find(1)) == (0, 1)
    if not has_two_cells or not space.model(0).source.get("library"):
        return False
    entry = space.domain[space.index[name]]
    if entry["range"][1] is not None or entry["integer"] or name in space.constraints.linked:
        return False
    threshold: float = variable.examples[0]
    return threshold == LIGHTGBM_ZERO or abs(threshold - 0.5) < THRESHOLD_SLACK or threshold > 1 - THRESHOLD_SLACK


def is_allowed(space: Space, leeway: Leeway, name: str, value: int) -> bool:
    """Whether the number is within any range that the question's term, or a move, gives the variable."""
    parts = [leeway.where.get(name), (leeway.moves or {}).get(name)]
    return all(space.variable(name).admits(part, value) for part in parts if isinstance(part, dict))
