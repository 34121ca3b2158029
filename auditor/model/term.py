"""Terms: conjunctions of literals, in the user's units and words."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from auditor.model.feature import Label, Value, below
from auditor.model.names import find_name
from auditor.model.numbers import boundary, written
from auditor.model.variable import Labels, Numbers, Values, Variable


class Term:
    """The values allowed to each feature that is restricted at all. It is always simplified."""

    def __init__(self, parts: Mapping[Variable, Values], names: Sequence[str] = ()) -> None:
        """`names` are all of the domain's features, by which `without` tells a free feature from a slip."""
        self._variables, self._names = dict(parts), names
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
        if values is None or value is None:
            return values is None or values.missing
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
    if values.low > values.high:
        return f"{v.name} is missing"
    low, high = (
        boundary(t, v.feature.precision, v.integer) if math.isfinite(t) else None
        for t in (below(values.low), values.high)
    )
    if (low or high) and (only := max(values.low, v.low[0])) == min(values.high, v.high[-1]):
        text = f"{v.name} is {written(only)}"
    elif low and high:
        text = f"{low[0]} {'<' if low[1] else '≤'} {v.name} {'≤' if high[1] else '<'} {high[0]}"
    elif low:
        text = f"{v.name} {'>' if low[1] else '≥'} {low[0]}"
    elif high:
        text = f"{v.name} {'≤' if high[1] else '<'} {high[0]}"
    else:
        return f"{v.name} is {'anything' if values.missing else 'not missing'}"
    return text + (" or missing" if values.missing and v.domain.missing else "")


def _labels(v: Variable, values: Labels) -> str:
    known = [c for c in v.labels if c in v.feature.categories]
    excluded = [c for c in known if c not in values.labels]
    open_ended, missing = len(known) < len(v.labels), values.missing and v.domain.missing
    if (values.other and open_ended) or (not open_ended and len(excluded) < len(values.labels)):
        if not excluded:
            return f"{v.name} is {'anything' if missing or not v.domain.missing else 'not missing'}"
        listed = f"not {_label(excluded[0])}" if len(excluded) == 1 else f"none of {_listed(excluded)}"
        return f"{v.name} is {listed}" + (", or missing" if missing else "")
    if len(values.labels) > 2:
        return f"{v.name} is one of {_listed(values.labels)}" + (", or missing" if missing else "")
    return f"{v.name} is " + " or ".join([*map(_label, values.labels), *["missing"] * missing])


def _listed(labels: Sequence[Label]) -> str:
    return ", ".join(map(_label, labels))


def _label(label: Label) -> str:
    """In quotes where it could be mistaken for our own words."""
    if isinstance(label, str) and not re.search(r'[,"]|\b(or|and|not|of|missing|anything)\b|^\s|\s$|^$', label, re.I):
        return label
    return json.dumps(label, ensure_ascii=False)
