"""LightGBM's features: which are categories, whose labels are whose, and what counts as missing.

The heading's feature_infos says what each column held in training: "[low:high]" for numbers, the codes with colons
between them for a category, or "none" for a column that LightGBM could not use.
"""

from __future__ import annotations

from collections.abc import Container
from functools import partial
from typing import NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers import notes
from auditor.importers.columns import Array, Column, lookup
from auditor.importers.ensemble import Ensemble, coded, given_labels
from auditor.importers.lightgbm_releases import largest_zero
from auditor.importers.lightgbm_text import Parts, declared_categorical, saved_labels
from auditor.importers.lightgbm_trees import NAN_MISSING, ZERO_MISSING
from auditor.importers.options import Options
from auditor.importers.trees import Tree, add_listed_codes
from auditor.model.feature import Feature, Label

_MISSING_CODE = -1


def add_inputs(
    ensemble: Ensemble, names: list[str], parts: Parts, missing_types: dict[int, set[int]], options: Options
) -> None:
    """Give the ensemble its features and columns, and the notes about them."""
    infos = parts.heading["feature_infos"].split(" ")
    if len(infos) != len(names):
        raise InputError("feature_infos does not describe every feature")
    codes = _category_codes(infos, parts.tail, ensemble.trees)
    saved = saved_labels(parts.tail)
    given = given_labels(_with_underscores(options), names)
    largest_codes = [_largest_code(info, codes.get(i)) for i, info in enumerate(infos)]
    for i, listed in given.items():
        if largest_codes[i] >= len(listed) or (saved and listed not in saved):
            raise InputError(f"`categories` of {names[i]!r} must list all its labels, in the order of their codes")

    placed = _place_lists(saved, largest_codes, codes, given)
    guessed = [names[i] for i in placed if i not in given]
    if guessed:
        ensemble.notes.append(
            f"LightGBM saves labels without their columns. They are taken to be those of: {', '.join(guessed)}."
        )
    labels = placed | given
    zero = largest_zero(parts)
    for i, name in enumerate(names):
        ensemble.add_input(*_input(i, name, labels.get(i), codes.get(i), missing_types.get(i, set()), zero))
    ensemble.notes += notes.unlisted_codes([names[i] for i in sorted(codes) if i not in labels])


def _input(
    index: int, name: str, labels: list[Label] | None, codes: set[int] | None, missing_types: set[int], zero: float
) -> tuple[Feature, Column]:
    """`codes` is None unless the column is categorical. `missing_types` are those of its numeric splits."""
    if {ZERO_MISSING, NAN_MISSING} <= missing_types or (codes is not None and missing_types):
        raise InputError(f"the splits on {name!r} disagree on what is missing, or on whether it is a category")
    zero_is_missing = ZERO_MISSING in missing_types
    if labels is not None:
        column = Column(index, (lookup(range(len(labels)), np.nan),))
        if zero_is_missing:
            column = column.then(_zero_as_missing)
        return Feature(name, "categorical", categories=tuple(labels), other=True), column
    if codes is not None:
        return coded(index, name, codes)
    missing_range = (-zero, zero) if zero_is_missing else None
    return Feature(name, missing_range=missing_range), Column(index, (partial(_flush_to_zero, zero),))


def _flush_to_zero(zero: float, values: Array) -> Array:
    return np.where(np.abs(values) <= zero, 0.0, values)


def _zero_as_missing(values: Array) -> Array:
    return np.where(values == 0, np.nan, values)


def _with_underscores(options: Options) -> Options:
    """The `categories` under the names that LightGBM saves, which have no spaces."""
    return Options(categories={name.replace(" ", "_"): labels for name, labels in options.categories.items()})


def _category_codes(infos: list[str], tail: str, trees: list[Tree]) -> dict[int, set[int]]:
    """For each categorical column, the codes that training saw or that a split lists."""
    codes = {}
    for i, info in enumerate(infos):
        if info[0] not in "[n":  # neither a range nor "none"
            codes[i] = set(map(int, info.split(":"))) - {_MISSING_CODE}
    for i in declared_categorical(tail):
        if i < len(infos) and infos[i] == "none":
            codes[i] = set()
    add_listed_codes(codes, trees)
    return codes


def _largest_code(info: str, codes: set[int] | None) -> float:
    """The largest code that a column held, or infinity if it held anything but codes."""
    if codes is not None:
        return max(codes, default=0)
    if info == "none":
        return 0
    low, high = map(float, info.strip("[]").split(":"))
    if low >= 0 and low.is_integer() and high.is_integer():
        return high
    return np.inf


class _Best(NamedTuple):
    """The best ways found to place the first few lists of labels."""

    merit: int  # how many categorical columns get a list
    placings: list[tuple[int, ...]]  # the column of each list; two placings are enough to show a tie


def _place_lists(
    lists: list[list[Label]], largest_codes: list[float], categorical: Container[int], given: dict[int, list[Label]]
) -> dict[int, list[Label]]:
    """Which column each list of labels belongs to. The file keeps the lists in column order, but not the columns.

    A list can also belong to a column that LightGBM splits as a number, an ordered category. Of the placings that fit
    the values seen in training, the one that labels most categorical columns is taken, if there is only one.
    """
    if not lists:
        return {}
    best = {0: _Best(0, [()])}  # by the number of lists placed in the columns so far
    for column, largest_code in enumerate(largest_codes):
        before = best
        best = {} if column in given else dict(before)  # a column that the user named must take a list
        for count, earlier in before.items():
            if count == len(lists):
                continue
            labels = lists[count]
            if largest_code < len(labels) and given.get(column, labels) == labels:
                merit = earlier.merit + int(column in categorical)
                extended = _Best(merit, [(*placing, column) for placing in earlier.placings])
                best[count + 1] = _better(best.get(count + 1), extended)
    complete = best.get(len(lists))
    if complete is None or len(complete.placings) != 1:
        raise InputError(
            f"the file has {len(lists)} list(s) of category labels, but does not say which columns they belong to; "
            "list each such column's labels under `categories`"
        )
    return dict(zip(complete.placings[0], lists))


def _better(old: _Best | None, new: _Best) -> _Best:
    if old is None or new.merit > old.merit:
        return new
    if new.merit < old.merit:
        return old
    return _Best(new.merit, (old.placings + new.placings)[:2])
