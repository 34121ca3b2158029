"""The claim about what each feature would gain a row, and so about its principal reasons."""

from dataclasses import dataclass
from typing import Any

from auditor.trusted.claims.changes import region_of_changes
from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.goals import Goal, read_goal
from auditor.trusted.reading import listed, need, steps_of, typed
from auditor.trusted.regions import Region
from auditor.trusted.space import Input, Space, negated


@dataclass(frozen=True)
class Principal(Established):
    row: Input
    goal: Goal
    reference: Any
    groups: list[list[str]]
    gains: list[int]  # of each group, in steps of the grid
    best: dict[int, Input]  # by the place of a group whose gain is above 0, an input that attains it
    reasons: list[int]  # places of groups
    allowance: int  # how far a gain in the library can be from the exact one
    reversible: bool | None
    witness: Input | None  # if it is reversible


def check_principal(
    space: Space,
    evidence: Evidence,
    row: Any,
    goal: Any,
    reference: Any,
    groups: Any,
    gains: Any,
    count: Any,
    reversible: Any,
) -> Principal:
    """The row may miss the goal, and each group's gain is exactly as stated.

    The groups divide up the variables that are not computed. To *vary* some of them is to give them values that
    `reference` admits, and to hold the rest. Take the direction of the goal that the row has furthest above its limit.
    A group's gain is the most by which varying it lowers that direction, or 0 if that is more. The reasons are the
    `count` groups of largest gain above 0, with the earlier of two equal ones first.

    If `reversible` is true, varying the reasons can meet the goal, in the library too. If it is false, that never does.
    """
    evidence.row(row)
    wanted = read_goal(space, goal)
    need(wanted.broken_by(space, row), "the row meets the goal, so it has no reasons")
    need(typed(count, int) > 0, "the claim asks for no reasons")
    require_partition(space, reference, groups)
    direction, _ = max(wanted.limited, key=lambda each: space.value(each[0], row) - each[1].safe)
    own = space.value(direction, row)

    steps = [steps_of(text) for text in listed(gains, len(groups))]
    need(min(steps) >= 0, "a gain is negative")
    helping = [place for place, gain in enumerate(steps) if gain > 0]
    best = dict(zip(helping, listed(evidence.inputs("extremes", row), len(helping))))
    for place, group in enumerate(groups):
        # The direction is never below own − gain, which is to say that its negation is at most gain − own.
        evidence.prove([negated(direction)], [steps[place] - own], region_varying(space, row, reference, group))
        if place in best:
            require_varied(space, row, reference, group, best[place])
            need(own - space.value(direction, best[place]) == steps[place], "a gain is not attained")

    reasons = sorted(helping, key=lambda place: -steps[place])[:count]
    names = [name for place in reasons for name in groups[place]]
    witness = None
    if reversible is not None and typed(reversible, bool):
        (witness,) = listed(evidence.inputs("witnesses", row), 1)
        require_varied(space, row, reference, names, witness)
        need(not wanted.broken_by(space, witness), "the witness misses the goal")
    elif reversible is not None:  # every input surely passes some limit: direction > sure, or −direction ≤ −sure − 1
        opposites = [negated(each) for each, _ in wanted.limited]
        limits = [-limit.sure - 1 for _, limit in wanted.limited]
        evidence.prove(opposites, limits, region_varying(space, row, reference, names))
    allowance = 2 * sum(space.delta(0, score.output) for score in direction)
    return Principal(row, wanted, reference, groups, steps, best, reasons, allowance, reversible, witness)


def not_computed(space: Space) -> list[str]:
    return [name for name in space.index if name not in space.constraints.formulas]


def require_partition(space: Space, reference: Any, groups: Any) -> None:
    """Each variable that is not computed has reference values, and is in one group. No other variable does, or is."""
    space.box(reference)
    need(reference.keys() == set(not_computed(space)), "the reference values are not those of each feature")
    need(all(typed(group, list) for group in typed(groups, list)), "a group is empty")
    names = [typed(name, str) for group in groups for name in group]
    need(sorted(names) == sorted(not_computed(space)), "the groups do not have each feature once")


def region_varying(space: Space, row: Input, reference: Any, names: list[str]) -> Region:
    held = [name for name in not_computed(space) if name not in names]
    return region_of_changes(space, row, held, {name: reference[name] for name in names})


def require_varied(space: Space, row: Input, reference: Any, names: list[str], x: Input) -> None:
    """The input is the row, with reference values for these variables."""
    need(space.satisfies(x, {name: reference[name] for name in names}), "a witness has no reference value")
    held = [name for name in not_computed(space) if name not in names]
    need(all(x[name] == row[name] for name in held), "a witness changes a feature that is held")
