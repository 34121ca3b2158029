"""The claim that no smaller change to a row achieves an aim."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from auditor.trusted.claims.covers import read_weights
from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.costs import Exemption, distance
from auditor.trusted.goals import Goal, read_goal
from auditor.trusted.reading import need, ratio_of, say, typed
from auditor.trusted.regions import Region, region_of_term
from auditor.trusted.space import Input, Space, negated


@dataclass(frozen=True)
class Change:
    witness: Input
    moved: Input  # the values that differ from the row's, but for those that are computed
    cost: Fraction


@dataclass(frozen=True)
class Contrast(Established):
    row: Input
    goal: Goal
    aim: str
    fixed: list[str]
    metric: str
    weights: dict[str, float]
    least: Fraction | None
    changes: list[Change]
    term: Any


def check_contrast(
    space: Space,
    evidence: Evidence,
    row: Any,
    goal: Any,
    aim: Any,
    fixed: Any,
    metric: Any,
    weights: Any,
    least: Any,
    term: Any,
) -> Contrast:
    """With the `fixed` variables held, no change that costs less than `least` achieves the aim, and each witness does.

    The aim is to `leave` the goal or to `reach` it, in the library. If `least` is null, no change at all achieves it.
    Only changes that lead into the term count. Computed variables follow the others, at no cost.
    """
    evidence.row(row)
    weight_of = read_weights(space, weights)
    space.require_not_computed([*typed(fixed, list), *weights])
    computed = space.constraints.formulas
    for name in computed:
        weight_of[space.index[name]] = Fraction(0)
    need(aim in ("leave", "reach") and metric in ("features", "distance"), "the aim or the metric is unknown")
    wanted = read_goal(space, goal, row if aim == "leave" else None)
    region = region_of_changes(space, row, fixed, term)
    exemption = None if least is None else Exemption(space.variables, row, weight_of, metric, ratio_of(least))

    if aim == "leave":  # every cheaper input keeps each limit
        for direction, limit in wanted.limited:
            evidence.prove([direction], [limit.safe], region, exemption=exemption)
    else:  # every cheaper input surely passes some limit: direction > sure, which is −direction ≤ −sure − 1
        opposites = [negated(direction) for direction, _ in wanted.limited]
        evidence.prove(opposites, [-limit.sure - 1 for _, limit in wanted.limited], region, exemption=exemption)

    changes = []
    for x in evidence.inputs("witnesses", row):
        moved = {name: x[name] for name in row if x[name] != row[name] and name not in computed}
        need(space.surely_satisfies(x, term), "the witness is outside the term")
        need(not moved.keys() & set(fixed), "the witness changes a feature that is held")
        achieved = wanted.surely_broken_by(space, x) if aim == "leave" else not wanted.broken_by(space, x)
        need(achieved, "the witness misses the aim")
        cost = Fraction(0)
        for name, new in moved.items():
            cost += weight_of[space.index[name]] * distance(space.variable(name), row[name], new, metric)
        changes.append(Change(x, moved, cost))
    return Contrast(row, wanted, aim, fixed, metric, weights, exemption.least if exemption else None, changes, term)


def region_of_changes(space: Space, row: Input, fixed: list[str], term: Any) -> Region:
    """The inputs that satisfy the term, and have the row's values of the fixed variables."""
    region = region_of_term(space, term)
    held = {}
    for name in fixed:
        v = space.index[name]
        variable = space.variables[v]
        held[v] = variable.common(region.portion(v, variable), variable.only(row[name]))
        need(held[v].cells, f"the term excludes the row's value of {say(name)}, which is held")
    return region.having(held)
