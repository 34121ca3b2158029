"""Terms: conjunctions of literals, in the user's units and words."""

from __future__ import annotations

import copy
import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from auditor.errors import printable
from auditor.model.feature import Value
from auditor.model.names import find_name
from auditor.model.phrases import exact_phrase, former_phrase, rounded_phrase
from auditor.model.variable import Numbers, Values, Variable

if TYPE_CHECKING:
    import pandas as pd


class Term:
    """The values allowed to each feature that is restricted at all. It is always simplified.

    `parts` is the term. Its `literals` are exact too, unless it came from `rounded`.
    """

    def __init__(self, parts: Mapping[Variable, Values], names: Sequence[str] = ()) -> None:
        """`names` are all of the domain's features, so that `without` can tell an unrestricted one from a typo."""
        self._variables = dict(parts)
        self._names = names
        self.parts = {v.name: values for v, values in parts.items()}
        self._rounded: dict[str, str] | None = None  # a phrase by feature, in the order in which they are shown

    @property
    def features(self) -> list[str]:
        """In the order of the `literals`."""
        return list(self._rounded or self.parts)

    @property
    def literals(self) -> list[str]:
        """A phrase per feature, such as `2000 < income ≤ 3000`."""
        return list(self._rounded.values()) if self._rounded else self.exact_literals

    @property
    def exact_literals(self) -> list[str]:
        """The same with every digit."""
        phrases = {v.name: exact_phrase(v, values) for v, values in self._variables.items()}
        return [phrases[name] for name in self.features]

    @property
    def former_literals(self) -> list[str]:
        """The same as earlier releases worded them, in the order of `parts`."""
        return [former_phrase(v, values) for v, values in self._variables.items()]

    def rounded(self, row: Mapping[str, Value] | None = None, order: Sequence[str] | None = None) -> Term:
        """An equal term, whose `literals` have the model's thresholds rounded inward, but never past the row."""
        own = row or {}
        phrases = {v.name: rounded_phrase(v, values, own.get(v.name)) for v, values in self._variables.items()}
        term = copy.copy(self)
        term._rounded = {name: phrases[name] for name in order or phrases}
        return term

    def without(self, *features: str) -> Term:
        """The term with everything it says about these features struck out, which may be nothing."""
        names = self._names or self.features
        struck = {names[find_name("feature", name, names)] for name in features}
        rest = Term({v: values for v, values in self._variables.items() if v.name not in struck}, self._names)
        if self._rounded:
            rest._rounded = {name: phrase for name, phrase in self._rounded.items() if name not in struck}
        return rest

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

    def to_frame(self) -> pd.DataFrame:
        """A line for each literal."""
        import pandas as pd

        return pd.DataFrame({"feature": self.features, "literal": self.literals, "exact_literal": self.exact_literals})

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{html.escape(printable(each))}</li>" for each in self.literals or ["any input"])
        return f'<ul class="tex2jax_ignore mathjax_ignore">{items}</ul>'  # a $ in a name is no formula

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(frozenset(self.parts.items()))

    def __str__(self) -> str:
        phrases = [f"({p})" if " or " in p and len(self.parts) > 1 else p for p in self.literals]
        return " and ".join(phrases) or "any input"

    def __repr__(self) -> str:
        return f"<Term: {self}>"
