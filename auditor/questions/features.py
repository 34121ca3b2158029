"""Options that name features, resolved against a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from auditor.errors import InputError
from auditor.model.space import Space
from auditor.questions.spec import option
from auditor.questions.values import Keyed, finite

_LIGHTEST, _HEAVIEST = 1e-30, 1e30


def resolved_names(space: Space, names: Iterable[str]) -> list[str]:
    """The model's own spelling of each name, once, in the order given."""
    return list(dict.fromkeys(space.names[space.index(name)] for name in names))


def weights_option(**rules: Any) -> Any:
    weights = Keyed("weights", "a number per feature, such as {income: 2}")
    return option(weights, "What a feature costs; by default 1.", "'NAME: W'", **rules)


def resolved_weights(space: Space, given: Mapping[str, float] | None) -> dict[str, float]:
    weights: dict[str, float] = {}
    for key, weight in (given or {}).items():
        name = space.names[space.index(key)]
        if name in weights:
            raise InputError(f"{name!r} has two weights")
        weights[name] = finite(f"weights: {name}", weight, 0)
        if weight and not _LIGHTEST <= weight <= _HEAVIEST:
            raise InputError(f"the weight of {name} must be 0, or between 1e-30 and 1e30")
    return weights


def ranks(space: Space, keep: Sequence[str], drop: Sequence[str]) -> list[int]:
    """Per variable, how late G tries to free it.

    Those in `drop` go first, in that order. Those in `keep` go last, the first of them last of all.
    """
    rank = [0] * len(space.variables)
    for sign, names in ((-1, drop), (1, keep)):
        for position, name in enumerate(reversed(names), 1):
            index = space.index(name)
            if rank[index]:
                raise InputError(f"{name!r} is listed twice in `keep` and `drop`")
            rank[index] = sign * position
    return rank
