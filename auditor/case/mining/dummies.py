"""Finds the columns of zeros and ones that together stand for one categorical feature."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from auditor.case.mining.forms import Floats
from auditor.model.columns import fold, stems

Group = dict[str, str]  # column: label


def dummy_groups(columns: Mapping[str, Floats], taken: Collection[str]) -> dict[str, Group]:
    """Groups of these columns in which no row has two ones, under names that are not `taken`.

    A group's columns are named alike, as region_north and region_south. Or else they stand side by side, and every
    row has a one in exactly one of them.
    """
    left = {name: x == 1 for name, x in columns.items() if ((x == 0) | (x == 1)).all()}
    taken = {"*", *map(fold, taken)}
    groups = {}
    for stem, alike in _named_alike(list(left)) * 2:  # Heating_* is a group only once Heating_QC_* is taken out
        group = {name: label for name, label in alike.items() if name in left}
        if fold(stem) in taken or not group or len(set(group.values())) < len(group):
            continue
        ones = np.array([left[name] for name in group])
        if ones.sum(axis=0).max() == 1 and ones.any(axis=1).sum() > 1:
            groups[stem] = group
            taken.add(fold(stem))
            left = {name: x for name, x in left.items() if name not in group}
    for run in _partitions(left):
        name = " or ".join(run) if len(run) == 2 else f"{run[0]} to {run[-1]}"
        if fold(name) not in taken:
            groups[name] = {column: column for column in run}
    return groups


def _named_alike(names: Sequence[str]) -> list[tuple[str, Group]]:
    """Each stem that several names share, with their labels: the largest groups first, and then the longest stems."""
    by_stem: dict[str, Group] = {}
    for name in names:
        for stem, label in stems(name):
            by_stem.setdefault(stem, {})[name] = label
    shared = [(stem, group) for stem, group in by_stem.items() if len(group) > 1]
    return sorted(shared, key=lambda item: (-len(item[1]), -len(item[0])))


def _partitions(ones: Mapping[str, NDArray[np.bool_]]) -> Iterator[list[str]]:
    """The runs of neighbouring columns in which every row has exactly one 1."""
    names = [name for name, x in ones.items() if x.any() and not x.all()]
    first = 0
    while first < len(names):
        covered = ones[names[first]]
        end = first + 1
        while end < len(names) and not (covered & ones[names[end]]).any():
            covered = covered | ones[names[end]]
            end += 1
        if covered.all():
            yield names[first:end]
            first = end
        else:
            first += 1
