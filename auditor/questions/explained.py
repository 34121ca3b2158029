"""The records of `explain`: one row's result, and what the rows add up to."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from auditor.algorithms.alternatives import Alternatives
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.minimum import Minimum, Shortest
from auditor.algorithms.tightest import Tightest
from auditor.questions.gate import Finding, Gate, Sizes, Span
from auditor.questions.records import Inline, Omitted, Public, Unstored
from auditor.questions.results import Ends, Result, RowResult, Save, Standing, Summary, TermResult, Unanswered
from auditor.solvers.budget import Budget

MOST_CULPRITS = 10  # rows that are named for each rule that is not proven


@dataclass(frozen=True, kw_only=True)
class Explained(TermResult):
    """Wherever the literals hold, the prediction lies in `bounds`."""

    standing: Public[Inline[Standing]]
    bounds: Public[Ends]
    features: Public[Sequence[str]]
    codes: Public[Sequence[str]]
    minimal: Public[bool]
    widest: Public[bool]
    narrowed: Public[bool] = field(default=False, metadata={"added_later": True})  # those two allow for rounding
    exact: Public[bool]
    imprecision: Public[float | None]
    reduction: Public[float | None]

    @classmethod
    def of(cls, why: Explanation, certificate: str | None, **more: Any) -> Self:
        return cls(
            reason=why.reason,
            certificate=certificate,
            literals=why.literals,
            standing=Standing(why.prediction, why.interval, why.units, why.decision),
            bounds=why.bounds,
            features=why.features,
            codes=why.codes,
            minimal=why.minimal,
            widest=why.widest,
            narrowed=why.narrowed,
            exact=why.exact,
            imprecision=why.imprecision,
            reduction=why.reduction,
            **more,
        )


@dataclass(frozen=True)
class Fewest:
    """What `minimum` and a gate add."""

    fewest: Public[Sequence[float]]  # the certified range of the fewest features, or of the least weight
    minimum: Public[bool]  # that range is closed
    bound_certificate: str | None  # proves the bottom of `fewest`, unless that is 0; or proves `best`

    @classmethod
    def of(cls, why: Minimum, save: Save) -> Fewest:
        bottom, _ = why.fewest
        return cls(list(why.fewest), why.minimum, save(lambda: why.bound_certificate, "bound") if bottom else None)


@dataclass(frozen=True)
class Best:
    """What `reasons` adds."""

    sides: Public[str]
    best: Public[Sequence[float]]  # the certified range of the best width, or limit, of the score
    tightest: Public[bool]
    bound_certificate: str | None

    @classmethod
    def of(cls, why: Tightest, save: Save) -> Best:
        return cls(why.sides, list(why.best), why.tightest, save(lambda: why.bound_certificate, "bound"))


@dataclass(frozen=True, kw_only=True)
class SideSearch(TermResult):
    """A further search that a rule of a gate needs. It has no term if the row's own explanation will do."""

    fewest: Public[Sequence[float]]
    features: Public[Sequence[str] | None]
    bound_certificate: str | None

    @classmethod
    def of(cls, search: Shortest, budget: Budget, save: Save, label: str, own_weight: float = math.inf) -> Self:
        """`own_weight` is what the row's own explanation weighs in this search."""
        why = search.explanation(budget) if search.range[1] < own_weight else None
        bottom, top = search.range
        return cls(
            reason=search.reason,
            certificate=save(lambda: why.certificate if why else None, label),
            literals=why.literals if why else None,
            fewest=[bottom, min(top, own_weight)],
            features=why.features if why else None,
            bound_certificate=save(search.certificate, label, "bound") if bottom else None,
        )


@dataclass(frozen=True, kw_only=True)
class PreviousSearch(SideSearch):
    """The same, under the previous model."""

    about: ClassVar[str] = "previous"


@dataclass(frozen=True, kw_only=True)
class Listed(Result):
    """Different explanations of one row. The certificate proves that the list is complete."""

    explanations: Public[list[Explained]]
    complete: Public[bool]
    in_all: Public[Sequence[str]]  # the features that every explanation names
    in_none: Public[Sequence[str] | None]

    @classmethod
    def of(cls, found: Alternatives, save: Save) -> Listed:
        def saved(position: int, why: Explanation) -> Explained:
            return Explained.of(why, save(lambda: why.certificate, "alternatives", position))

        return cls(
            reason=found.reason,
            explanations=[saved(position, why) for position, why in enumerate(found)],
            complete=found.complete,
            in_all=found.in_all,
            in_none=found.in_none,
            certificate=save(lambda: found.certificate, "alternatives"),
        )


@dataclass(frozen=True, kw_only=True)
class ExplainResult(Explained):
    """A row's explanation, with whatever its options add."""

    coverage: Public[float]  # the share of the case's rows that the term covers
    shortest: Public[Inline[Fewest | None]] = None
    tightest: Public[Inline[Best | None]] = None
    forbidden: Public[Omitted[SideSearch | None]] = None  # the fewest of `never_needs` that an explanation names
    previous: Public[Omitted[PreviousSearch | None]] = None  # the fewest features under the previous model
    alternatives: Public[Omitted[Listed | None]] = None

    @classmethod
    def of_row(cls, why: Explanation, coverage: float, save: Save, **more: Any) -> ExplainResult:
        return cls.of(
            why,
            save(lambda: why.certificate),
            coverage=coverage,
            shortest=Fewest.of(why, save) if isinstance(why, Minimum) else None,
            tightest=Best.of(why, save) if isinstance(why, Tightest) else None,
            **more,
        )

    @property
    def bound_certificate(self) -> str | None:
        proof = self.shortest or self.tightest
        return proof.bound_certificate if proof else None

    @property
    def qualities(self) -> list[str]:
        """What is proven of it, strongest first."""
        proven = {
            "minimum": self.shortest is not None and self.shortest.minimum,
            "tightest": self.tightest is not None and self.tightest.tightest,
            "minimal": self.minimal,
            "widest": self.widest,
        }
        return [quality for quality, holds in proven.items() if holds]


ExplainRow = RowResult[ExplainResult]


def sizes_of(found: ExplainResult | Unanswered) -> Sizes:
    if isinstance(found, Unanswered):
        return Sizes()
    parts = {"fewest": found.shortest, "forbidden": found.forbidden, "previous": found.previous}
    spans: dict[str, Span] = {name: (part.fewest[0], part.fewest[1]) for name, part in parts.items() if part}
    return Sizes(**spans)


@dataclass(frozen=True)
class RuleResult:
    """The verdict on one rule of a gate. It is stored with its `sentence`."""

    rule: str  # max_features, median, percentile, never_needs or max_growth
    limit: float
    percent: float | None  # of the rows that must be within the limit; null for the median
    status: str
    value: Ends  # the certified range of the figure that is compared with the limit
    over: Sequence[int]  # the rows that are proven to be over the limit
    open: Sequence[int]  # the rows that are not settled against it
    culprits: Unstored[list[ExplainRow]]  # the first of the rows that are to blame

    @property
    def blamed(self) -> Sequence[int]:
        """The rows that keep it from being proven."""
        return {"proven": [], "refuted": self.over, "undecided": self.open}[self.status]


def judge_gate(gate: Gate, rows: Iterable[ExplainRow]) -> list[RuleResult]:
    """It reads the rows a second time, for the few to blame, so that it need not hold them all."""
    numbers, sizes = [], []
    for row in rows:
        numbers.append(row.number)
        sizes.append(sizes_of(row.found))
    rules = [_numbered(finding, numbers) for finding in gate.findings(sizes)]
    wanted = [(rule, set(rule.blamed[:MOST_CULPRITS])) for rule in rules if rule.blamed]
    if wanted:
        for row in rows:
            for rule, blamed in wanted:
                if row.number in blamed:
                    rule.culprits.append(row)
    return rules


def _numbered(finding: Finding, numbers: Sequence[int]) -> RuleResult:
    return RuleResult(
        rule=finding.rule,
        limit=finding.limit,
        percent=finding.percent,
        status=finding.status,
        value=[end if math.isfinite(end) else None for end in finding.value],
        over=[numbers[position] for position in finding.over],
        open=[numbers[position] for position in finding.open],
        culprits=[],
    )


@dataclass(frozen=True, kw_only=True)
class ExplainSummary(Summary[ExplainResult]):
    explained: int
    unproven: dict[str, int]  # rows without the explanation that was asked for, by reason
    sizes: dict[str, int]  # explanations by their number of features
    feature_counts: dict[str, int]
    code_counts: dict[str, int]
    outside: Sequence[int]  # the rows whose prediction lies outside the quantile model's interval
    gate: list[RuleResult] | None
    points: Unstored[int]  # rows whose interval is one point
    narrowed: Unstored[int]

    @property
    def size_counts(self) -> Counter[int]:
        return Counter({int(size): rows for size, rows in self.sizes.items()})
