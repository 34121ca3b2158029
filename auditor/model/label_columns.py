"""Reads a column of labels, for a categorical feature or a one-hot group, and notes each cell not taken as it is."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.columns import listed
from auditor.model.feature import Feature, Label
from auditor.model.frames import CellError, Coded
from auditor.model.notes import Notes
from auditor.model.values import GAP_SIGNS, SHEET_ERRORS, Labels, is_gap_sign, is_missing, loosely, numeral

NO_MEMBER = -1  # the position of a label that has no one-hot column
_GAP_MEMBER = "nan"  # encoders call the column for missing values `<name>_nan`


class Remark(Enum):
    """What the user is told about a cell: the action, and the remedy. Each marks the cell's row as altered."""

    RESPELLED = ("respelled {}", "the model's own library would not, so correct the table")
    GAP = ("took {} as missing, not as a label", "to confirm that, list the text in `missing`")
    BLANK = ("took {} of blank text as missing, not as a label", "")
    KNOWN_GAP_SIGN = ("took {} as a label that the model knows, not as missing", "empty any that means no value")
    UNSEEN = ("took {} as unseen by the model", "check the spelling")
    NO_COLUMN = (
        "took {} as unseen, with 0 in every one-hot column",
        "check the spelling, unless the encoder dropped that label",
    )


class Meaning(NamedTuple):
    """How one value is read."""

    code: float
    remark: Remark | None = None
    label: Label | None = None  # the model's spelling, if the value was respelled


class LabelColumn(NamedTuple):
    """A table's column of labels, and where the notes on it go."""

    name: object
    cells: Coded
    typed: bool  # as in `Frame`
    notes: Notes

    def categories(self, feature: Feature, keep_unseen: bool) -> NDArray[np.float64]:
        """Each row's index among the feature's categories: their count if it is unseen, and NaN if it is missing."""
        return self._read(lambda value: _category(feature, value, self.typed, keep_unseen))

    def positions(self, members: Mapping[str, Label], guessed: bool) -> NDArray[np.float64]:
        """Each row's position among a group's members, or NO_MEMBER. A `guessed` group has only its names to go by."""
        labels = Labels(members.values(), underscores=True)
        positions = self._read(lambda value: _member(labels, value, self.typed))
        if guessed and (positions == NO_MEMBER).all() and not self._may_be_a_dropped_label(labels):
            raise CellError(  # `age` is no source of `age_squared`, nor `date` of `date_year`
                0,
                f"there is no column named {listed(list(members))}, and this one holds none of their labels; add "
                "those columns or, if they do encode this one, declare them with `one_hot`",
            )
        return positions

    def _may_be_a_dropped_label(self, labels: Labels) -> bool:
        """Whether the column holds at most one value, which could be the label that the encoder gave no column."""
        seen = [value for value in self.cells.values if not is_missing(value)]
        if len(seen) != 1:
            return not seen
        return numeral(seen[0]) is None or labels.digits

    def _read(self, meaning: Callable[[Any], Meaning]) -> NDArray[np.float64]:
        """Each row's code. One note is made for each kind of remark."""
        meanings: list[Meaning] = self.cells.each(meaning)
        remarked: dict[Remark, list[int]] = {}
        for position, each in enumerate(meanings):
            if each.remark:
                remarked.setdefault(each.remark, []).append(position)
        for remark, positions in remarked.items():
            self._note(remark, positions, meanings)
        return np.array([each.code for each in meanings], np.float64).take(self.cells.codes)

    def _note(self, remark: Remark, positions: list[int], meanings: Sequence[Meaning]) -> None:
        action, remedy = remark.value
        quoted = dict.fromkeys(_quoted(self.cells.values[position], meanings[position]) for position in positions)
        rows = self.cells.rows_with(positions)
        self.notes.on_cells(self.name, rows, action, list(quoted), remedy)


def _quoted(value: Any, meaning: Meaning) -> str:
    if meaning.remark is Remark.RESPELLED:
        return f"{value!r:.60} as {meaning.label!r:.60}"
    return f"{value!r:.60}"


@lru_cache(maxsize=1024)
def _labels(feature: Feature) -> Labels:
    return Labels(feature.categories)


def _category(feature: Feature, value: Any, typed: bool, keep_unseen: bool) -> Meaning:
    """How a value is read for a categorical or Boolean feature."""
    labels = _labels(feature)
    boolean = feature.type == "boolean"
    if is_missing(value) and not (isinstance(value, str) and value in feature.categories):  # blank text can be a label
        return Meaning(math.nan, None if boolean else _blank(value, typed))
    if (code := labels.find(value)) is not None:
        if boolean:  # it has no unseen label, so yes or 1 has only one reading
            return Meaning(code)
        label = labels.labels[code]
        return _known(code, label, value, typed, _is_label(value, label, typed))
    if not typed and is_gap_sign(value) and feature.missing:
        return Meaning(math.nan, Remark.GAP)
    _check_unseen(feature, labels, value, keep_unseen)
    return Meaning(len(feature.categories), Remark.UNSEEN)


def _check_unseen(feature: Feature, labels: Labels, value: Any, keep_unseen: bool) -> None:
    """Refuse a value that is more likely a mistake than a new label."""
    if feature.type == "boolean":
        raise InputError(f"{value!r:.60} is not true or false, yes or no, Y or N, 1 or 0; correct or empty it")
    _check_no_sheet_error(value)
    # Codes in place of labels, or labels in place of codes, would otherwise all pass as unseen.
    amount = numeral(value)
    if labels.integers and (amount is None or amount != int(amount)):
        raise InputError(f"{value!r:.60} is not a whole number, as the model's categories are: {listed(labels.labels)}")
    if amount is not None and not labels.digits:
        raise InputError(f"{value!r:.60} is a number; give the category's label: {listed(labels.labels)}")
    if not (feature.other or keep_unseen):
        raise InputError(f"the model does not accept {value!r:.60}; its categories are {listed(labels.labels)}")


def _check_no_sheet_error(value: Any) -> None:
    if loosely(value) in SHEET_ERRORS:
        raise InputError(f"{value!r} is a spreadsheet's error; correct it, or list it in `missing`")


def _member(labels: Labels, value: Any, typed: bool) -> Meaning:
    """How a value is read for a one-hot group with these labels."""
    if is_missing(value):
        return Meaning(_gap_position(labels), _blank(value, typed))
    position = labels.find(value)
    if not typed and is_gap_sign(value) and position in (None, _gap_position(labels)):
        return Meaning(_gap_position(labels), Remark.GAP)
    if position is not None:
        label = labels.labels[position]
        return _known(position, label, value, typed, _is_member(value, label))
    _check_no_sheet_error(value)
    return Meaning(NO_MEMBER, Remark.NO_COLUMN)


def _gap_position(labels: Labels) -> int:
    """The position of the group's column for missing values, or NO_MEMBER."""
    position = labels.find(_GAP_MEMBER)
    return NO_MEMBER if position is None else position


def _blank(value: Any, typed: bool) -> Remark | None:
    """The remark on a missing value. Blank text gets one, as a library takes it for a label; an empty cell none."""
    if isinstance(value, str) and (typed or value):
        return Remark.BLANK
    return None


def _known(code: int, label: Label, value: Any, typed: bool, as_it_is: bool) -> Meaning:
    """How a value that matched a label is read. `as_it_is` says that the source library would match it too."""
    if not as_it_is:
        return Meaning(code, Remark.RESPELLED, label)
    if not typed and (value == "" or value in GAP_SIGNS):
        return Meaning(code, Remark.KNOWN_GAP_SIGN)
    return Meaning(code)


def _is_label(value: Any, label: Label, typed: bool) -> bool:
    """Whether the source library, given the value, would find this label too."""
    if type(label) is int:
        return numeral(value) == label and not (typed and isinstance(value, str))
    if not isinstance(value, str):
        # A model holds 2.5 and True as text, but a whole number as a number. So its "3" was text in training.
        return str(value) == label and not str(label).lstrip("-").isdecimal()
    return value == label or (not typed and _is_same_truth(value, label))


def _is_member(value: Any, label: Label) -> bool:
    """Whether an encoder would have put the value in this label's column.

    A label cut from a column's name has lost its type, and may have underscores for its spaces.
    """
    if str(value).replace(" ", "_") == str(label).replace(" ", "_"):
        return True
    same_number = numeral(value) is not None and numeral(value) == numeral(label)
    return same_number or _is_same_truth(value, label)


def _is_same_truth(value: Any, label: Label) -> bool:
    """Whether the label is True or False, and the value is that word in any case, as pandas reads a file."""
    return str(label) in ("True", "False") and str(value).capitalize() == str(label)
