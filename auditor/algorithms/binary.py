"""Boolean and dummy columns. Libraries store them as numbers, so the nearest change to a 1 would be 0.99999997.

A model's file seldom says which they are, but their one threshold does. A change takes them to be 0 or 1 by narrowing
the domain, which its certificate states. That drops no cell, so it cannot alter which predictions exist.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from auditor.algorithms.context import Context
from auditor.model.domain import rules_of, settings_of
from auditor.model.space import Space
from auditor.model.variable import Numbers, Variable

_LIGHTGBM_ZERO = 1.0000000180025095e-35
_SLACK = 1e-6  # how far float32, or a scaler, may move a threshold
_ZERO_OR_ONE = {"min": 0, "max": 1, "integer": True}
_MOST_KEPT = 8
_NARROWED: WeakKeyDictionary[Context, dict[tuple[str, ...], Context]] = WeakKeyDictionary()


def binary_features(space: Space) -> list[str]:
    """Those that seem to be 0 or 1. Our own format has a Boolean type, so only an imported model has any.

    One that a formula or a rule reads is left out, since its other values would matter there.
    """
    if not space.model.source.get("library"):
        return []
    linked = space.links.linked if space.links else frozenset()
    return [variable.name for v, variable in enumerate(space.variables) if v not in linked and _seems_binary(variable)]


def _seems_binary(variable: Variable) -> bool:
    """Whether its one threshold is where a library puts it between 0 and 1, and the user has not described it."""
    domain = variable.domain
    if not isinstance(domain, Numbers) or len(variable.low) != 2:
        return False
    if variable.integer or domain.low > 0 or math.isfinite(domain.high):
        return False
    cut = variable.high[0]
    return cut == _LIGHTGBM_ZERO or abs(cut - 0.5) < _SLACK or 1 - _SLACK < cut < 1


def with_binary(context: Context, names: Sequence[str]) -> Context:
    """The context on a domain in which these features are 0 or 1. It has the same cells, so nothing is compiled."""
    if not names:
        return context
    kept = _NARROWED.setdefault(context, {})
    key = tuple(names)
    if key not in kept:
        if len(kept) == _MOST_KEPT:
            kept.clear()
        kept[key] = context.on(_narrowed(context.space, names))
    return kept[key]


def _narrowed(space: Space, names: Sequence[str]) -> Space:
    settings = settings_of(space.domain_json)
    for name in names:
        settings[name] |= _ZERO_OR_ONE
    return Space(space.model, settings, rules=rules_of(space.domain_json))
