"""What a CatBoost split asks, as a function of a few variables, and what is left of it once a path knows more.

A *variable* is a categorical column, whose values are the hashes of its labels, or a plain split, whose values are 0
and 1. A split on a target statistic has one answer for all combinations that never occurred, which are most. So a
*condition* holds just its *exceptions*: the combinations that get the other answer. All but `weight` carries the truth.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

UNSEEN_HASH = -1  # no label has it
Values = tuple[int, ...]
FALSE, TRUE, EITHER = (0,), (1,), (0, 1)  # values of a plain split


class Split(NamedTuple):
    """A plain split: a numeric or a one-hot test of one column. Left is CatBoost's false."""

    column: int
    mode: int
    threshold: float
    missing_left: bool


Variable = int | Split  # the number of a categorical column, or a plain split
Domains = dict[Variable, Values]  # the values that each variable may still have, in rising order


def condition(domains: Domains, exceptions: Sequence[Values], usual: bool) -> Condition | bool:
    """The condition with these exceptions to its usual answer, or its answer if it has only one.

    The exceptions are distinct, and each has a value for each variable, in the order of `domains`.
    """
    if not exceptions:
        return usual
    if len(exceptions) == math.prod(map(len, domains.values())):
        return not usual
    return Condition(domains, exceptions, usual)


class Condition:
    """A split that is true for some of the values in its domains, and false for others."""

    def __init__(self, domains: Domains, exceptions: Sequence[Values], usual: bool) -> None:
        self._domains = domains
        self._usual = usual
        self._narrowed: dict[tuple[Variable, Values], Condition | bool] = {}
        self._exceptions_with: dict[Variable, dict[int, list[Values]]] = {}  # by a variable's value
        # For each variable that matters, its values in groups that the split cannot tell apart.
        self.groups: dict[Variable, tuple[Values, ...]] = {}
        for place, (variable, values) in enumerate(domains.items()):
            if len(values) == 1:
                continue
            by_value = defaultdict(list)
            for exception in exceptions:
                by_value[exception[place]].append(exception)
            groups = _alike(values, by_value, place)
            if len(groups) > 1:
                self.groups[variable] = groups
                self._exceptions_with[variable] = dict(by_value)
        # Roughly how many leaves it takes to answer it. The variable with most groups can come last, in one test.
        counts = sorted(map(len, self.groups.values()))
        self.weight = 2 + sum(count - 1 for count in counts[:-1])

    def narrowed(self, variable: Variable, values: Values) -> Condition | bool:
        """What is left of the condition where the variable has only these of its values."""
        if variable not in self.groups:
            return self
        key = variable, values
        if key not in self._narrowed:
            by_value = self._exceptions_with[variable]
            exceptions = [exception for value in values for exception in by_value.get(value, ())]
            self._narrowed[key] = condition(self._domains | {variable: values}, exceptions, self._usual)
        return self._narrowed[key]


def _alike(values: Values, exceptions_with: dict[int, list[Values]], place: int) -> tuple[Values, ...]:
    """The values of the variable at `place`, grouped by the values of the others with which they are exceptions."""
    groups = defaultdict(list)
    for value, exceptions in exceptions_with.items():
        partners = frozenset(exception[:place] + exception[place + 1 :] for exception in exceptions)
        groups[partners].append(value)
    if len(exceptions_with) < len(values):
        groups[frozenset()] = [value for value in values if value not in exceptions_with]
    return tuple(sorted(tuple(sorted(group)) for group in groups.values()))
