"""For whom: which real rows break a claim about all inputs, in which direction, and in which groups.

These are counts of one table. They are measured, and no certificate or verdict rests on them.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.algorithms.sample import Encoded, Sample, Tried
from auditor.model.score import Ints
from auditor.model.space import Space
from auditor.questions.records import Json, Omitted
from auditor.tables.groups import Groups
from auditor.tables.rows import Rows

MOST_LISTED = 100_000
Words = NDArray[Any]  # a word for each row


@dataclass(frozen=True)
class Rates:
    """How many of some rows get each decision."""

    counts: dict[str, int]
    shares: dict[str, float]
    ratios: Omitted[dict[str, float | None] | None] = None  # in a group: each share over the highest of any group

    @classmethod
    def of(cls, decisions: Words, labels: list[str]) -> Rates:
        counted = Counter(decisions.tolist())
        counts = {label: counted[label] for label in labels}
        return cls(counts, {label: count / max(len(decisions), 1) for label, count in counts.items()})

    def among(self, groups: list[Rates]) -> Rates:
        highest = {label: max(each.shares[label] for each in groups) for label in self.shares}
        ratios = {label: share / highest[label] if highest[label] else None for label, share in self.shares.items()}
        return Rates(self.counts, self.shares, ratios)


@dataclass(frozen=True)
class GroupCount:
    """Of the real rows that the claim covers: of them all, or of one group's."""

    group: str | None
    rows: int
    affected: int
    directions: dict[str, int]  # the affected rows, by which way each goes furthest
    rates: Omitted[Rates | None] = None  # for a question about decisions: those of the rows as they are
    previous_rates: Omitted[Rates | None] = None  # for `drift`: those of the previous model


@dataclass(frozen=True)
class Breakdown:
    """Counts of real rows. They are measured, and not proven."""

    whole: GroupCount
    by: str | None  # the column
    groups: list[GroupCount]
    listed: Any = field(repr=False)  # the affected rows, worst first, as columns by name; null if none may be shown


class Decided(NamedTuple):
    labels: list[str]  # every decision, in order
    rows: Words  # that of each row in the sample


@dataclass(frozen=True)
class Outcomes:
    """What a question has to tell of the rows. Unless it says otherwise, an array runs over the affected ones."""

    ways: list[str]  # every direction that is always counted, in order
    directions: Words
    columns: Json  # to list, by name
    decided: Decided | None = None
    previously_decided: Decided | None = None


def breakdown(tried: Tried, outcomes: Outcomes, table: Rows, groups: Groups | None, is_private: bool) -> Breakdown:
    """The rows of a private table are counted, but not listed."""
    places = tried.sample.places
    whole = _count(None, np.ones(len(places), np.bool_), tried, outcomes)
    counts = []
    if groups:
        members = [groups.codes[places] == code for code in range(len(groups.labels))]
        counts = _with_ratios([_count(*each, tried, outcomes) for each in zip(groups.labels, members) if each[1].any()])
    listed = None if is_private or not whole.affected else _listed(tried, outcomes, table, groups)
    return Breakdown(whole, groups.column if groups else None, counts, listed)


def _count(group: str | None, members: NDArray[np.bool_], tried: Tried, outcomes: Outcomes) -> GroupCount:
    def rates(decided: Decided | None) -> Rates | None:
        return Rates.of(decided.rows[members], decided.labels) if decided else None

    went = outcomes.directions[members[tried.affected]].tolist()
    directions = dict.fromkeys(outcomes.ways, 0) | dict(sorted(Counter(went).items()))
    return GroupCount(
        group, int(members.sum()), len(went), directions, rates(outcomes.decided), rates(outcomes.previously_decided)
    )


def _with_ratios(counts: list[GroupCount]) -> list[GroupCount]:
    now = [each.rates for each in counts if each.rates]
    before = [each.previous_rates for each in counts if each.previous_rates]
    return [
        replace(
            each,
            rates=each.rates.among(now) if each.rates else None,
            previous_rates=each.previous_rates.among(before) if each.previous_rates else None,
        )
        for each in counts
    ]


def _listed(tried: Tried, outcomes: Outcomes, table: Rows, groups: Groups | None) -> Json:
    places = tried.sample.places[tried.affected[:MOST_LISTED]]
    numbers = table.numbers[places].tolist()
    listed: Json = {"row": numbers}
    if table.ids:
        listed["id"] = list(map(table.id, numbers))
    if groups:
        listed["group"] = list(map(groups.label, places.tolist()))
    listed["direction"] = outcomes.directions[:MOST_LISTED].tolist()
    return listed | {name: column[:MOST_LISTED] for name, column in outcomes.columns.items()}


def scores_of(sample: Sample, space: Space, which: int = 0) -> Ints:
    """Outputs × rows, for the model or, with `which` = 1, the previous one."""
    return np.stack([sample.values(space.score(output, which)) for output in range(len(space.models[which].outputs))])


def predictions_of(space: Space, scores: Ints, which: int = 0) -> NDArray[np.float64]:
    """The same in the units of the prediction."""
    return space.models[which].link(space.grid.reals(scores.T)).T


def finite_or_none(numbers: NDArray[np.float64]) -> list[float | None]:
    """JSON has no infinity."""
    return [x if math.isfinite(x) else None for x in numbers.tolist()]


def values_of(space: Space, rows: Encoded, name: str) -> list[Any]:
    """One feature's value in each row."""
    variable = space.variables[space.index(name)]
    numbers = Rows(space, rows, np.arange(len(rows))).column(variable)
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    values = [space.decode_one(rows[first], variable) for first in firsts]
    return [values[place] for place in places.tolist()]
