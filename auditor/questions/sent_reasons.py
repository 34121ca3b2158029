"""The reasons that were sent to each person, and what is wrong with them beside the proven gains."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

from auditor.algorithms.principal import Group
from auditor.errors import InputError, unknown
from auditor.model.columns import fold
from auditor.model.space import Space
from auditor.questions.records import Public

_BLANKS = ("", "na", "n/a", "nan", "none", "null", "-")  # unless a feature or a code is spelled so


@dataclass(frozen=True)
class Fault:
    """`never`: a reason is forbidden. `no_gain`: one that was sent gains nothing. `left_out`: `feature` was not sent,
    and gains more than `other`, which was. `order`: `feature` gains more than `other`, and was sent after it.
    """

    fault: Public[str]
    feature: Public[str]
    gain: Public[float]
    other: Public[str | None] = None  # for `left_out`, null if there was room for one more reason
    other_gain: Public[float | None] = None


class Spellings:
    """Reads a cell that gives a reason: as a feature, a column of a one-hot group, a code or a text."""

    def __init__(self, space: Space) -> None:
        self._meanings: dict[str, set[str]] = {}  # for a spelling, the features that it can mean
        self._loose_meanings: dict[str, set[str]] = {}  # the same, whatever the letter case and the spaces
        first_with = {variable.code: variable.name for variable in reversed(space.variables)}
        for variable in space.variables:
            name = variable.name if variable.code is None else first_with[variable.code]
            for spelling in filter(None, (variable.name, *variable.one_hot, variable.code, variable.text)):
                self._meanings.setdefault(spelling, set()).add(name)
                self._loose_meanings.setdefault(fold(spelling), set()).add(name)

    def features(self, cells: Sequence[str]) -> list[str]:
        """A feature for each cell that is not blank. Of features that share a code, the first stands for all."""
        given = [cell for cell in cells if fold(cell) in self._loose_meanings or fold(cell) not in _BLANKS]
        return [self._feature(cell) for cell in given]

    def _feature(self, cell: str) -> str:
        meanings = self._meanings.get(cell) or self._loose_meanings.get(fold(cell))
        if not meanings:
            raise unknown("feature, code or text of a reason", cell, list(self._meanings))
        if len(meanings) > 1:
            raise InputError(f"the reason {cell!r} can mean {' or '.join(sorted(meanings))}; give each its own `code`")
        return min(meanings)


def stands_for(space: Space, groups: Sequence[Group], name: str) -> set[int]:
    """The places of the groups that a reason speaks of. A computed feature speaks of all that it is computed from."""
    own = space.variables[space.names.index(name)]
    alike = [v for v, each in enumerate(space.variables) if each is own or (own.code and each.code == own.code)]
    inputs = set(space.links.sources(alike) if space.links else alike)
    return {place for place, group in enumerate(groups) if inputs.intersection(group)}


@dataclass(frozen=True)
class Sent:
    """One row's reasons as they were sent, beside the gain of every group."""

    space: Space
    groups: Sequence[Group]
    gains: Sequence[int]  # in steps of the grid
    names: Sequence[str]

    def faults(self, count: int, tolerance: float) -> Iterator[Fault]:
        """Each reason that gains nothing; then the largest that is left out; then the first two in the wrong order."""
        slack = Fraction(tolerance) / self.space.grid.unit
        places = {name: stands_for(self.space, self.groups, name) for name in self.names}
        sent = {name: max((self.gains[place] for place in own), default=0) for name, own in places.items()}
        for name, gain in sent.items():
            if gain == 0:
                yield self._fault("no_gain", name, gain)

        unsent = [place for place in range(len(self.groups)) if not any(place in own for own in places.values())]
        if unsent:
            largest = max(unsent, key=self.gains.__getitem__)
            least = min(sent, key=sent.__getitem__) if len(self.names) >= count else None
            if self.gains[largest] > (sent[least] if least else 0) + slack:
                name = self.space.names[self.groups[largest][0]]
                yield self._fault("left_out", name, self.gains[largest], least, sent[least] if least else None)

        for earlier, later in combinations(sent, 2):
            if sent[later] > sent[earlier] + slack:
                yield self._fault("order", later, sent[later], earlier, sent[earlier])
                break

    def _fault(
        self, fault: str, name: str, gain: int, other: str | None = None, other_gain: int | None = None
    ) -> Fault:
        real = self.space.grid.real
        return Fault(fault, name, real(gain), other, None if other_gain is None else real(other_gain))
