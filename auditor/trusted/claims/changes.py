"""The claim that no smaller change to a row achieves an aim."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from auditor.trusted.cells import Variable
from auditor.trusted.claims.covers import read_weights
from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.goals import Goal, read_goal
from auditor.trusted.reading import need, ratio_of, typed
from auditor.trusted.replay import Exemption
from auditor.trusted.space import Input, Space, negated


@dataclass(frozen=True)
class Change:
    witness: Input
    moved: Input  # the values that differ from the row's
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


def check_contrast(
    space: Space, evidence: Evidence, row: Any, goal: Any, aim: Any, fixed: Any, metric: Any, weights: Any, least: Any
) -> Contrast:
    """With the `fixed` variables held, no change that costs less than `least` achieves the aim, and each witness does.

    The aim is to `leave` the goal or to `reach` it, in the library. If `least` is null, no change at all achieves it.
    """
    point = evidence.row(row)
    weight_of = read_weights(space, weights)
    need(aim in ("leave", "reach") and metric in ("features", "distance"), "the aim or the metric is unknown")
    wanted = read_goal(space, goal, row if aim == "leave" else None)
    box = space.box({})
    for name in typed(fixed, list):
        box[space.index[name]] = 1 << point[space.index[name]]

    exemption = None
    if least is not None:
        exemption = Exemption(costs_of_cells(space, row, point, weight_of, metric), ratio_of(least))

    if aim == "leave":  # every cheaper input keeps each limit
        for direction, limit in wanted.limited:
            evidence.prove([direction], [limit.safe], box, exemption=exemption)
    else:  # every cheaper input surely passes some limit: direction > sure, which is −direction ≤ −sure − 1
        opposites = [negated(direction) for direction, _ in wanted.limited]
        evidence.prove(opposites, [-limit.sure - 1 for _, limit in wanted.limited], box, exemption=exemption)

    changes = []
    for x in evidence.inputs("witnesses", row):
        moved = {name: x[name] for name in row if x[name] != row[name]}
        need(not moved.keys() & set(fixed), "the witness changes a feature that is held")
        achieved = wanted.surely_broken_by(space, x) if aim == "leave" else not wanted.broken_by(space, x)
        need(achieved, "the witness misses the aim")
        cost = Fraction(0)
        for name, new in moved.items():
            cost += weight_of[space.index[name]] * distance(space.variable(name), row[name], new, metric)
        changes.append(Change(x, moved, cost))
    return Contrast(row, wanted, aim, fixed, metric, weights, exemption.least if exemption else None, changes)


def costs_of_cells(
    space: Space, row: Input, point: list[int], weights: list[Fraction], metric: str
) -> list[list[Fraction]]:
    """For each variable, the least that it costs to move the row's value into each cell."""
    costs = []
    for variable, own, weight in zip(space.variables, point, weights):
        old = row[variable.name]
        costs.append([weight * distance(variable, old, new, metric) for new in nearest(variable, own, old)])
    return costs


def distance(variable: Variable, old: Any, new: Any, metric: str) -> Fraction:
    """What a change of one value costs, before its weight. Only between two numbers can it be other than 0 or 1."""
    if metric == "distance" and variable.low and old is not None and new is not None:
        return abs(Fraction(new) - Fraction(old))
    return Fraction(old != new)


def nearest(variable: Variable, own: int, value: Any) -> list[Any]:
    """For each cell, its value nearest to this one, which lies in the cell `own`."""
    found = list(variable.values)  # of a cell of numbers, the largest
    found[own] = value
    for cell in range(own + 1, len(variable.low)):
        found[cell] = variable.low[cell]
    return found
