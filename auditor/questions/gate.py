"""Gates on the length of explanations. A verdict rests on certified ranges alone, so it cannot depend on any order.

Every rule is monotone in each row's fewest features. It is proven if it holds at the worst end of every range, refuted
if it fails at the best end, and otherwise undecided.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.questions.features import resolved_names
from auditor.questions.question import Models
from auditor.questions.records import Json
from auditor.questions.spec import Spec, option
from auditor.questions.values import Count, Names, Number, Values, finite, require_share, whole

Span = tuple[float, float]  # a figure is certified to lie between the two
UNKNOWN: Span = (0, math.inf)
_ALL_ROWS = Fraction(100)  # percent


class Sizes(NamedTuple):
    """What is certified about one row. The defaults are those of a row that could not be explained."""

    fewest: Span = UNKNOWN
    forbidden: Span = UNKNOWN  # the fewest features of `never_needs` that an explanation names
    previous: Span = UNKNOWN  # the fewest features under the previous model

    @property
    def growth(self) -> Span:
        return self.fewest[0] - self.previous[1], self.fewest[1] - self.previous[0]


class Finding(NamedTuple):
    """One rule's verdict."""

    rule: str  # max_features, median, percentile, never_needs or max_growth
    limit: float
    percent: float | None  # of the rows that must be within the limit; None for the median
    status: str
    value: Span  # of the figure that is compared with the limit
    over: list[int]  # positions of the rows proven to be over the limit
    open: list[int]  # and of those not settled against it


class _Percentiles(Values):
    """{90: 5} or {"90%": 5} says that 90% of the rows need at most 5 features."""

    def schema(self) -> Json:
        return {"type": "object", "additionalProperties": Count(0).schema()}

    def read(self, name: str, given: Any) -> dict[float, int]:
        try:
            limits = {float(str(key).removesuffix("%")): limit for key, limit in given.items()}
        except (AttributeError, ValueError):
            raise InputError("`percentile` gives a limit for a percentage of the rows, such as {90: 5}") from None
        if len(limits) < len(given):
            raise InputError("`percentile` gives one percentage twice")
        for percent, limit in limits.items():
            if not 1 <= finite("percentile", percent) <= 100:
                raise InputError(f"a `percentile` is from 1 to 100, such as 90, not {percent}")
            whole(f"percentile: {percent}", limit, 0)
        return limits


@dataclass(frozen=True, kw_only=True)
class Gate(Spec):
    max_features: int | None = option(Count(0), "Each row has an explanation of at most this many features.")
    mostly: float | None = option(Number(), "The share of rows that must meet max_features and max_growth.")
    median: float | None = option(Number(least=0), "The limit for the median row.")
    percentile: Mapping[float, int] | None = option(_Percentiles(), "Limits for percentages of the rows.")
    never_needs: Sequence[str] = option(Names(), "Each row has an explanation that names none of these.", default=())
    max_growth: int | None = option(Count(0), "How many more features a row may need than under the previous model.")

    def validate(self) -> None:
        require_share("mostly", self.mostly)
        if self.mostly is not None and self.max_features is None and self.max_growth is None:
            raise InputError("`mostly` needs `max_features` or `max_growth`")
        if not self.thresholds and not self.never_needs and self.max_growth is None:
            raise InputError("a gate needs one of max_features, median, percentile, never_needs and max_growth")

    def resolved(self, models: Models) -> Gate:
        """With the model's own spelling of each name. A gate that does not fit the models is refused.

        A feature that is computed from a forbidden one is forbidden too, or it would stand in for that one.
        """
        space = models.spaces["model"]
        names = resolved_names(space, self.never_needs)
        followers = space.links.followers(map(space.index, names)) if space.links else []
        names += [space.names[v] for v in followers if space.names[v] not in names]
        if self.max_growth is not None and "previous" not in models.spaces:
            raise InputError("`max_growth` compares with a previous model; give `model.previous`")
        return replace(self, never_needs=names)

    def asked(self) -> Json:
        return {
            "max_features": self.max_features,
            "mostly": self.mostly,
            "median": self.median,
            "percentile": [list(rule) for rule in self._percentiles.items()],
            "never_needs": list(self.never_needs),
            "max_growth": self.max_growth,
        }

    @property
    def _percentiles(self) -> Mapping[float, int]:
        return self.percentile or {}

    @property
    def thresholds(self) -> list[int]:
        """What each row's fewest features is to be settled against."""
        limits = (self.max_features, self.median, *self._percentiles.values())
        return sorted({math.floor(limit) for limit in limits if limit is not None})

    def without_previous(self) -> Gate:
        """For a row outside the previous model's domain. It may have needed 0 features, so its growth is its size."""
        assert self.max_growth is not None
        limit = self.max_growth if self.max_features is None else min(self.max_growth, self.max_features)
        return replace(self, max_growth=None, max_features=limit)

    def findings(self, rows: Sequence[Sizes]) -> list[Finding]:
        fewest = [row.fewest for row in rows]
        mostly = _ALL_ROWS * Fraction(str(self.mostly or 1))
        findings = []
        if self.max_features is not None:
            findings.append(_finding("max_features", self.max_features, mostly, fewest))
        if self.median is not None:
            findings.append(_finding("median", self.median, None, fewest))
        for percent, limit in self._percentiles.items():
            findings.append(_finding("percentile", limit, Fraction(str(percent)), fewest))
        if self.never_needs:
            findings.append(_finding("never_needs", 0, _ALL_ROWS, [row.forbidden for row in rows]))
        if self.max_growth is not None:
            findings.append(_finding("max_growth", self.max_growth, mostly, [row.growth for row in rows]))
        return findings

    def hangs_on_the_middle(self, rows: Sequence[Sizes]) -> bool:
        """Whether half the rows are on each side of the `median`, so that the exact sizes of the middle two decide."""
        findings = self.findings(rows)
        if len(rows) % 2 or any(finding.status == "refuted" for finding in findings):
            return False
        undecided = (each for each in findings if each.rule == "median" and each.status == "undecided")
        return any(all(rows[position].fewest == UNKNOWN for position in each.open) for each in undecided)


def _finding(rule: str, limit: float, percent: Fraction | None, spans: list[Span]) -> Finding:
    best = _figure([bottom for bottom, _ in spans], percent)
    worst = _figure([top for _, top in spans], percent)
    if worst <= limit:
        status = "proven"
    elif best > limit:
        status = "refuted"
    else:
        status = "undecided"
    over = [position for position, (bottom, _) in enumerate(spans) if bottom > limit]
    unsettled = [position for position, (bottom, top) in enumerate(spans) if bottom <= limit < top]
    return Finding(rule, limit, None if percent is None else float(percent), status, (best, worst), over, unsettled)


def _figure(sizes: list[float], percent: Fraction | None) -> float:
    """The least size that this percentage of the rows is within; or else the median."""
    if percent is None:
        return statistics.median(sizes)
    return sorted(sizes)[math.ceil(percent * len(sizes) / 100) - 1]
