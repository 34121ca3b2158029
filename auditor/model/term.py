"""Terms: conjunctions of literals, in the user's units and words."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from auditor.model.feature import Label, Value, below
from auditor.model.names import find_name
from auditor.model.numbers import Boundary, boundary, written
from auditor.model.variable import Labels, Numbers, Values, Variable


class Term:
    """The values allowed to each feature that is restricted at all. It is always simplified."""

    def __init__(self, parts: Mapping[Variable, Values], names: Sequence[str] = ()) -> None:
        """`names` are all of the domain's features, so that `without` can tell an unrestricted one from a typo."""
        self._variables = dict(parts)
        self._names = names
        self.parts = {v.name: values for v, values in parts.items()}

    @property
    def features(self) -> list[str]:
        return list(self.parts)

    @property
    def literals(self) -> list[str]:
        """A phrase per feature, such as `2000 < income ≤ 3000`."""
        return [
            _numbers(v, values) if isinstance(values, Numbers) else _labels(v, values)
            for v, values in self._variables.items()
        ]

    def without(self, *features: str) -> Term:
        """The term with everything it says about these features struck out, which may be nothing."""
        names = self._names or self.features
        struck = {names[find_name("feature", name, names)] for name in features}
        return Term({v: values for v, values in self._variables.items() if v.name not in struck}, self._names)

    def admits(self, feature: str, value: Value) -> bool:
        values = self.parts.get(feature)
        if values is None:
            return True
        if value is None:
            return values.missing
        if isinstance(values, Numbers):
            return values.low <= float(value) <= values.high
        known = next(v for v in self._variables if v.name == feature).feature.categories
        return value in values.labels or (values.other and value not in known)

    def to_json(self) -> dict[str, Any]:
        return {name: values.to_json() for name, values in self.parts.items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(frozenset(self.parts.items()))

    def __str__(self) -> str:
        phrases = [f"({p})" if " or " in p and len(self.parts) > 1 else p for p in self.literals]
        return " and ".join(phrases) or "any input"

    def __repr__(self) -> str:
        return f"<Term: {self}>"


def _numbers(v: Variable, values: Numbers) -> str:
    """The phrase for a range."""
    if values.low > values.high:
        return f"{v.name} is missing"
    low = _boundary(v, below(values.low))  # the values fail this one
    high = _boundary(v, values.high)
    least = max(values.low, v.low[0])
    if (low or high) and least == min(values.high, v.high[-1]):
        text = f"{v.name} is {written(least)}"
    elif low and high:
        text = f"{low.number} {'<' if low.closed else '≤'} {v.name} {'≤' if high.closed else '<'} {high.number}"
    elif low:
        text = f"{v.name} {'>' if low.closed else '≥'} {low.number}"
    elif high:
        text = f"{v.name} {'≤' if high.closed else '<'} {high.number}"
    else:
        return f"{v.name} is {'anything' if values.missing else 'not missing'}"
    return text + (" or missing" if values.missing and v.domain.missing else "")


def _boundary(v: Variable, threshold: float) -> Boundary | None:
    return boundary(threshold, v.feature.precision, v.integer) if math.isfinite(threshold) else None


def _labels(v: Variable, values: Labels) -> str:
    """The phrase for some categories: by those that it admits, or by those that it leaves out."""
    known = [label for label in v.labels if label in v.feature.categories]
    excluded = [label for label in known if label not in values.labels]
    missing = values.missing and v.domain.missing
    or_missing = ", or missing" if missing else ""
    has_unseen = len(known) < len(v.labels)  # which have no names, so they leave no choice of form
    by_exclusion = values.other if has_unseen else len(excluded) < len(values.labels)
    if by_exclusion:
        if not excluded:
            return f"{v.name} is {'anything' if missing or not v.domain.missing else 'not missing'}"
        if len(excluded) == 1:
            return f"{v.name} is not {_label(excluded[0])}{or_missing}"
        return f"{v.name} is none of {_listed(excluded)}{or_missing}"
    if len(values.labels) > 2:
        return f"{v.name} is one of {_listed(values.labels)}{or_missing}"
    options = [_label(label) for label in values.labels]
    if missing:
        options.append("missing")
    return f"{v.name} is " + " or ".join(options)


def _listed(labels: Sequence[Label]) -> str:
    return ", ".join(map(_label, labels))


def _label(label: Label) -> str:
    """A label as a phrase shows it: in quotes where it could be mistaken for our own words."""
    if isinstance(label, str) and not re.search(r'[,"]|\b(or|and|not|of|missing|anything)\b|^\s|\s$|^$', label, re.I):
        return label
    return json.dumps(label, ensure_ascii=False)
