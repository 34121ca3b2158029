"""Gates on the length of explanations. A verdict rests on certified ranges alone, so it cannot depend on any order.

Every rule is monotone in each row's fewest features. It is proven if it holds at the worst end of every range, refuted
if it fails at the best end, and otherwise undecided.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from auditor.algorithms.context import Context
from auditor.algorithms.guarantee import checked, require
from auditor.algorithms.minimum import Shortest
from auditor.algorithms.tightest import whole
from auditor.errors import InputError, UndecidedError
from auditor.model.goal import Goal
from auditor.model.space import Row, Space
from auditor.solvers.budget import Budget

Ends = tuple[float, float]
UNKNOWN: Ends = (0, math.inf)
Question = tuple[Context, Row, Goal]


class Sizes(NamedTuple):
    """What is certified about one row. The defaults are those of a row that could not be explained."""

    fewest: Ends = UNKNOWN
    forbidden: Ends = UNKNOWN  # the fewest features of `never_needs` that an explanation names
    previous: Ends = UNKNOWN  # the fewest features under the previous model


class Finding(NamedTuple):
    """One rule's verdict."""

    rule: str  # max_features, median, percentile, never_needs or max_growth
    limit: float
    percent: float | None  # of the rows that must be within the limit; None for the median
    status: str
    value: Ends  # the range of the figure that is compared with the limit
    over: list[int]  # positions of the rows proven to be over the limit
    open: list[int]  # and of those not settled against it


@dataclass(frozen=True)
class Gate:
    max_features: int | None = None
    mostly: float | None = None  # the share of rows that must meet max_features and max_growth; by default all
    median: float | None = None
    percentile: Mapping[float, int] = field(default_factory=dict)  # {90: 5}: 90% of rows need at most 5 features
    never_needs: Sequence[str] = ()  # each row has an explanation that names none of them
    max_growth: int | None = None  # per row: its fewest features, minus its fewest under the previous model

    def __post_init__(self) -> None:
        for name in ("max_features", "max_growth"):
            if getattr(self, name) is not None:
                whole(name, getattr(self, name), 0)
        if self.median is not None:
            checked("median", self.median, 0)
        if self.mostly is not None and not 0 < checked("mostly", self.mostly) <= 1:
            raise InputError(f"`mostly` is a share above 0 and at most 1, such as 0.95, not {self.mostly}")
        if self.mostly is not None and self.max_features is None and self.max_growth is None:
            raise InputError("`mostly` needs `max_features` or `max_growth`")
        if not isinstance(self.percentile, Mapping):
            raise InputError("`percentile` gives a limit for a percentage of the rows, such as {90: 5}")
        for percent, limit in self.percentile.items():
            if not 1 <= checked("percentile", percent) <= 100:
                raise InputError(f"a `percentile` is from 1 to 100, such as 90, not {percent}")
            whole(f"percentile: {percent}", limit, 0)
        if not isinstance(self.never_needs, list | tuple):
            raise InputError("`never_needs` is a list of features")
        if not self.thresholds and not self.never_needs and self.max_growth is None:
            raise InputError("a gate needs one of max_features, median, percentile, never_needs and max_growth")

    def check(self, space: Space, has_previous: bool) -> None:
        """Refuse a gate that does not fit the model, before any row is explained."""
        for name in self.never_needs:
            space.index(name)
        if self.max_growth is not None and not has_previous:
            raise InputError("`max_growth` compares with a previous model; give `model.previous`")

    @property
    def thresholds(self) -> list[int]:
        """What each row's fewest features is to be settled against."""
        limits = (self.max_features, self.median, *self.percentile.values())
        return sorted({math.floor(limit) for limit in limits if limit is not None})

    def findings(self, rows: Sequence[Sizes]) -> list[Finding]:
        if not rows:
            raise InputError("the gate has no rows to judge: the check selects none")
        fewest, share = [row.fewest for row in rows], 100 * Fraction(str(self.mostly or 1))
        growth = [(row.fewest[0] - row.previous[1], row.fewest[1] - row.previous[0]) for row in rows]
        rules: list[tuple[str, float | None, Fraction | None, list[Ends]]] = [
            ("max_features", self.max_features, share, fewest),
            ("median", self.median, None, fewest),
            *(("percentile", limit, Fraction(str(percent)), fewest) for percent, limit in self.percentile.items()),
            ("never_needs", 0 if self.never_needs else None, Fraction(100), [row.forbidden for row in rows]),
            ("max_growth", self.max_growth, share, growth),
        ]
        return [_finding(rule, limit, percent, ends) for rule, limit, percent, ends in rules if limit is not None]

    def status(self, rows: Sequence[Sizes]) -> str:
        """proven, refuted or undecided."""
        return max((f.status for f in self.findings(rows)), key=("proven", "undecided", "refuted").index)


def _finding(rule: str, limit: float, percent: Fraction | None, ranges: list[Ends]) -> Finding:
    best, worst = (
        statistics.median(ends) if percent is None else sorted(ends)[math.ceil(percent * len(ends) / 100) - 1]
        for ends in zip(*ranges)
    )
    status = "proven" if worst <= limit else "refuted" if best > limit else "undecided"
    over = [i for i, (bottom, _) in enumerate(ranges) if bottom > limit]
    unsettled = [i for i, (bottom, top) in enumerate(ranges) if bottom <= limit < top]
    return Finding(rule, limit, None if percent is None else float(percent), status, (best, worst), over, unsettled)


class GatedRow:
    """The searches behind one row's `Sizes`, which hold its certificates. One is None if it is not needed, or if
    the row's own prediction is not proven to meet the goal. `previous` is for the previous model."""

    def __init__(self, gate: Gate, question: Question, previous: Question | None = None, *, widen: bool = True) -> None:
        space = question[0].space
        gate.check(space, previous is not None)
        banned = {space.names[space.index(name)] for name in gate.never_needs}
        self._gate, self.fewest = gate, _search(question, widen=widen)
        self.forbidden = _search(question, {n: float(n in banned) for n in space.names}) if banned else None
        self.previous = _search(previous) if previous and gate.max_growth is not None else None

    @property
    def sizes(self) -> Sizes:
        return Sizes(*(s.range if s else UNKNOWN for s in (self.fewest, self.forbidden, self.previous)))

    def settle(self, budget: Budget, rules: Sequence[Finding] | None = None) -> None:
        """Do the least work that settles this row against each rule, or only against `rules`."""
        gate, names = self._gate, None if rules is None else {finding.rule for finding in rules}
        growth = gate.max_growth if names is None or "max_growth" in names else None
        if self.forbidden and (names is None or "never_needs" in names):
            self.forbidden.settle([0], budget.share(0.5))
        if self.fewest:
            counts = [f.limit for f in rules or () if f.rule not in ("never_needs", "max_growth")]
            self.fewest.settle(gate.thresholds if rules is None else counts, budget.share(1 if growth is None else 0.5))
        before = None
        while self.fewest and self.previous and growth is not None and before != (before := self.sizes):
            new, old = self.fewest.range, self.previous.range
            if new[1] - old[0] <= growth or new[0] - old[1] > growth:
                break
            if new[0] - growth > old[0]:  # only the previous model can still save the row
                self.previous.settle([new[0] - growth - 1], budget.share(0.5))
            else:
                self.fewest.settle([old[0] + growth], budget.share(0.5))
            if before == self.sizes:  # that end is stuck, so try the other
                self.previous.settle([new[1] - growth - 1], budget.share(0.5))
                self.fewest.settle([self.previous.range[1] + growth], budget.share(0.5))


def _search(question: Question, weights: Mapping[str, float] | None = None, widen: bool = True) -> Shortest | None:
    context, row, goal = question
    point = context.space.point(row)
    try:
        require(context, goal, point)
    except (InputError, UndecidedError):
        return None
    return Shortest(context, row, goal, weights, widen=widen)


def decide(gate: Gate, rows: Sequence[GatedRow], budget: Callable[[], Budget]) -> str:
    """Settle rows in order, each with a fresh budget, until the verdict stands. Later rows may keep wide ranges."""

    def undecided() -> list[Finding]:
        findings = gate.findings([row.sizes for row in rows])
        return [] if any(f.status == "refuted" for f in findings) else [f for f in findings if f.status == "undecided"]

    done = 0
    while (rules := undecided()) and done < len(rows):
        batch = rows[done : done + 1 + done // 4]  # judging takes time in proportion to all the rows
        for row in batch:
            row.settle(budget(), rules)
        done += len(batch)
    if any(f.rule == "median" for f in rules):  # half the rows are on each side, so the middle two decide
        for search in filter(None, (row.fewest for row in rows)):
            search.minimise(budget())
    return gate.status([row.sizes for row in rows])
