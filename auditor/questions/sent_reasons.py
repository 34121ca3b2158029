"""The reasons that were sent to each person, and what is wrong with them beside the proven gains."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

from auditor.algorithms.principal import Group
from auditor.errors import InputError, unknown
from auditor.model.columns import fold
from auditor.model.space import Space
from auditor.questions.records import Public

_BLANKS = ("", "na", "n/a", "nan", "none", "null", "-")  # unless a feature or a code is spelled so
_NUMBER = re.compile(r"\d+([.,]\d\d?)?", re.ASCII)  # three decimals could be thousands


@dataclass(frozen=True)
class Fault:
    """`never`: a reason is forbidden. `no_gain`: one that was sent gains nothing. `left_out`: `feature` was not sent,
    and gains more than `other`, which was. `order`: `feature` gains more than `other`, and was sent after it.
    """

    fault: Public[str]
    feature: Public[str]
    gain: float
    other: Public[str | None] = None  # for `left_out`, null if there was room for one more reason
    other_gain: float | None = None


class Spellings:
    """Reads a cell that gives a reason: as a feature, a column of a one-hot group, a code or a text."""

    def __init__(self, space: Space) -> None:
        self._meanings: dict[str, set[str]] = {}  # for a spelling, the features that it can mean
        self._loose_meanings: dict[str | Decimal, set[str]] = {}  # the same, by the spelling's loose form
        first_with = {variable.code: variable.name for variable in reversed(space.variables)}
        for variable in space.variables:
            name = variable.name if variable.code is None else first_with[variable.code]
            for spelling in filter(None, (variable.name, *variable.one_hot, variable.code, variable.text)):
                self._meanings.setdefault(spelling, set()).add(name)
                self._loose_meanings.setdefault(_loose(spelling), set()).add(name)

    def features(self, cells: Sequence[str]) -> list[str]:
        """A feature for each cell that is not blank. Of features that share a code, the first stands for all."""
        given = [cell for cell in cells if _loose(cell) in self._loose_meanings or fold(cell) not in _BLANKS]
        return [self._feature(cell) for cell in given]

    def _feature(self, cell: str) -> str:
        meanings = self._meanings.get(cell) or self._loose_meanings.get(_loose(cell))
        if not meanings:
            raise unknown("feature, code or text of a reason", cell, list(self._meanings))
        if len(meanings) > 1:
            raise InputError(f"the reason {cell!r} can mean {' or '.join(sorted(meanings))}; give each its own `code`")
        return min(meanings)


def _loose(spelling: str) -> str | Decimal:
    """Without letter case and stray spaces. A number is its value, since a spreadsheet turns 07 into 7."""
    folded = fold(spelling)
    return Decimal(folded.replace(",", ".")) if _NUMBER.fullmatch(folded) else folded


def stands_for(space: Space, groups: Sequence[Group], name: str) -> set[int]:
    """The places of the groups that a reason speaks of. A computed feature speaks of all that it is computed from."""
    own = space.variables[space.names.index(name)]
    alike = [v for v, each in enumerate(space.variables) if each is own or (own.code and each.code == own.code)]
    inputs = set(space.links.sources(alike) if space.links else alike)
    return {place for place, group in enumerate(groups) if inputs.intersection(group)}


def faults_of_sent(
    space: Space, groups: Sequence[Group], gains: Sequence[int], sent: Sequence[str], count: int, tolerance: float
) -> Iterator[Fault]:
    """Each reason that gains nothing; then the largest that is left out; then the first two in the wrong order.

    `gains` are those of the groups, in steps of the grid. A reason that is sent twice has its first place, and takes
    up no more room. Nor can the reasons take up more room than the groups that they speak of.
    """
    real = space.grid.real
    slack = Fraction(tolerance) / space.grid.unit
    places = {name: stands_for(space, groups, name) for name in sent}
    gain_of = {name: max((gains[place] for place in own), default=0) for name, own in places.items()}
    for name, gain in gain_of.items():
        if gain == 0:
            yield Fault("no_gain", name, 0.0)

    unsent = [place for place in range(len(groups)) if not any(place in own for own in places.values())]
    if unsent:
        largest = max(unsent, key=gains.__getitem__)
        name, gain = space.names[groups[largest][0]], gains[largest]
        room_taken = min(len(set(map(frozenset, places.values()))), len(groups) - len(unsent))
        least = min(gain_of, key=gain_of.__getitem__) if room_taken >= count else None
        if least is None and gain > slack:
            yield Fault("left_out", name, real(gain))
        elif least is not None and gain > gain_of[least] + slack:
            yield Fault("left_out", name, real(gain), least, real(gain_of[least]))

    for earlier, later in combinations(gain_of, 2):
        if gain_of[later] > gain_of[earlier] + slack:
            yield Fault("order", later, real(gain_of[later]), earlier, real(gain_of[earlier]))
            break
