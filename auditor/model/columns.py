"""Which column of a table feeds which feature of a model."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from auditor.errors import InputError
from auditor.model.feature import Feature, Label

Groups = Mapping[str, Mapping[str, Label]]  # a table's column -> {a model's one-hot column: its label}

_SEPARATOR = re.compile(r"__|==|[_=:.\- ]")
_DEFAULT_NAME = re.compile(r"(f|x|Column_|feature_)?\d+")  # what libraries call a feature that has no name
_MOST_LISTED = 8


def words(text: str) -> list[str]:
    """Text without its letter case, its spaces, and the differences between Unicode's ways to write one letter."""
    return unicodedata.normalize("NFKC", text).casefold().split()


def fold(name: str) -> str:
    """A name without its letter case and stray spaces, and with underscores for the other spaces."""
    return "_".join(words(name))


def stems(name: str) -> list[tuple[str, str]]:
    """The ways to read a name as `<column><separator><label>`, longest column first."""
    cuts = reversed(list(_SEPARATOR.finditer(name, pos=1)))
    return [(name[: cut.start()], name[cut.end() :]) for cut in cuts if name[cut.end() :]]


class Header:
    """A table's column names, looked up exactly and then loosely. A name in `reserved` matches only exactly."""

    def __init__(self, names: Iterable[object], reserved: Iterable[str] = ()) -> None:
        self.names = [str(name) for name in names]
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        reserved = set(reserved)
        for i, name in enumerate(self.names):
            self._exact.setdefault(name, []).append(i)
            if name not in reserved:
                self._loose.setdefault(fold(name), []).append(i)

    def find(self, name: str) -> int | None:
        """The position of the column with this name, or None. Two that match equally well are an error."""
        found = self._exact.get(name) or self._loose.get(fold(name), [])
        if len(found) > 1:
            same_but_for_spaces = [i for i in found if self.names[i].strip() == name.strip()]
            if same_but_for_spaces:
                found = same_but_for_spaces
        if len(found) > 1:
            first, second = (self.names[i] for i in found[:2])
            raise InputError(f"the columns {first!r} and {second!r} both match {name!r}; rename or remove one")
        return found[0] if found else None

    def positions(self, wanted: Sequence[str]) -> dict[str, int]:
        """The position of each wanted column. One that is absent is an error."""
        found = {}
        for name in wanted:
            if name and (c := self.find(name)) is not None:
                found[name] = c
        if absent := [name for name in wanted if name not in found]:
            raise self.absent(absent)
        return found

    def absent(self, names: Sequence[str]) -> InputError:
        """The error for `names` that have no column."""
        spellings = {folded: self.names[found[0]] for folded, found in self._loose.items()}
        near = difflib.get_close_matches(fold(names[0]), spellings, n=1)
        hint = f"did you mean {spellings[near[0]]!r}?" if near else f"the columns are {listed(self.names)}"
        return InputError(f"no column named {listed(names)}; {hint}")


class Plan(NamedTuple):
    """Where every feature comes from. Columns and features are given by position."""

    direct: dict[int, int]  # column -> feature
    one_hot: dict[int, dict[int, Label]]  # column -> {feature: label}
    guessed: set[int]  # the columns of `one_hot` that only their names suggested
    groups: dict[str, dict[str, Label]]  # those given and those inferred

    @property
    def columns(self) -> list[int]:
        """Those that feed a feature."""
        return sorted({*self.direct, *self.one_hot})


def listed(names: Sequence[object]) -> str:
    """The first few names in quotes, and how many more there are."""
    shown = ", ".join(f"{name!r:.60}" for name in names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        return f"{shown} and {len(names) - _MOST_LISTED} more"
    return shown


def infer_groups(features: Sequence[Feature], column_names: Iterable[object]) -> dict[str, dict[str, Label]]:
    """One-hot groups for the features that have no column, but are named `<column><separator><label>`.

    The longest column name wins. A column that is itself a feature is no group: `income` does not feed `income_log`.
    """
    header = Header(column_names, reserved=(f.name for f in features))
    own_columns = [header.find(f.name) for f in features]
    taken = set(own_columns)
    groups: dict[str, dict[str, Label]] = {}
    for feature, own_column in zip(features, own_columns):
        if own_column is not None or feature.type == "categorical":
            continue
        for stem, label in stems(feature.name):
            source = header.find(stem)
            if source is not None and source not in taken:
                groups.setdefault(header.names[source], {})[feature.name] = label
                break
    return groups


def plan(features: Sequence[Feature], names: Sequence[object], groups: Groups | None = None) -> Plan:
    """Match columns to features. A group is read from its one column unless all of its members have their own."""
    index = {f.name: i for i, f in enumerate(features)}
    header = Header(names, reserved=index)
    own_columns = {name: header.find(name) for name in index}
    given = {name: dict(members) for name, members in (groups or {}).items()}
    grouped = {member for members in given.values() for member in members}
    if strangers := sorted(grouped - set(index)):
        raise InputError(f"a one-hot group lists {listed(strangers)}, which the model does not have")

    all_groups = dict(given)
    guessed = set()
    if None in own_columns.values():
        used = {header.find(name) for name in given}
        for name, members in infer_groups([f for f in features if f.name not in grouped], names).items():
            column = header.find(name)
            if column is not None and column not in used:
                all_groups[name] = members
                guessed.add(column)

    one_hot = {}
    for name, members in all_groups.items():
        if any(own_columns[member] is None for member in members) and (column := header.find(name)) is not None:
            one_hot[column] = {index[member]: label for member, label in members.items()}

    fed_by_groups = {i for members in one_hot.values() for i in members}
    rest = {name: column for name, column in own_columns.items() if index[name] not in fed_by_groups}
    direct = {column: index[name] for column, name in _one_feature_each(rest, names).items()}
    if absent := [name for name, column in rest.items() if column is None]:
        raise _no_columns(header, absent, len(index))
    return Plan(direct, one_hot, guessed, all_groups)


def _one_feature_each(own_columns: Mapping[str, int | None], names: Sequence[object]) -> dict[int, str]:
    """The name of the feature that each column feeds. A column that matches two is an error."""
    fed: dict[int, str] = {}
    for name, column in own_columns.items():
        if column is None:
            continue
        if column in fed:
            raise InputError(
                f"the column {names[column]!r} matches both {fed[column]!r} and {name!r}; spell it exactly"
            )
        fed[column] = name
    return fed


def _no_columns(header: Header, absent: list[str], features: int) -> InputError:
    """The error for the `absent` features, of this many in all."""
    if len(absent) == features and all(map(_DEFAULT_NAME.fullmatch, absent)):
        return InputError(
            f"the model was saved without feature names and calls its {features} inputs {listed(absent)}; give "
            "the columns those names, in the order of training, or save the model with names"
        )
    return header.absent(absent)
