"""What one cell of a table means: a number, a label, or nothing."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real

import numpy as np

from auditor.errors import InputError
from auditor.model.columns import listed, words
from auditor.model.feature import Label

_TRUTH_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
TRUTH = _TRUTH_WORDS | {"y": 1, "n": 0}
SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
# What R, SQL, pandas and others write for no value. `pandas.read_csv` reads each of them as missing.
GAP_SIGNS = frozenset({"NA", "N/A", "n/a", "<NA>", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None"})
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")  # unlike float(): no nan, inf or 1_000
_NUMERAL = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-][0-9]{1,3})?")  # short, so cheap to hold exactly


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' own, without importing it


def is_gap_sign(value: object) -> bool:
    return isinstance(value, str) and value.strip() in GAP_SIGNS


def truth(value: object) -> int | None:
    """1 or 0 for true or false, yes or no, Y or N. None for anything else."""
    if not isinstance(value, str | bool | np.bool_):
        return None
    return TRUTH.get(str(value).strip().casefold())


def is_yes_or_no(value: object) -> bool:
    return isinstance(value, str) and value.strip().casefold() in ("yes", "no", "y", "n")


def spells_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def number(value: object) -> float:
    """A cell of a numeric column; NaN when it is empty."""
    if is_missing(value):
        return math.nan
    if isinstance(value, str) and not spells_number(value):
        raise InputError(f"{value!r:.60} is not a number; write a plain one, such as -2200.5, or leave the cell empty")
    if not isinstance(value, str | Real | Decimal | np.bool_):
        raise InputError(f"{value!s:.60} is a {type(value).__name__}, not a number")
    try:
        return float(value)
    except OverflowError:
        return math.inf


def loosely(label: object) -> str:
    """What the spellings of one label have in common."""
    return " ".join(words(str(label))).removesuffix(".")


class Labels:
    """Finds a value among labels: exactly, then without case, spaces or a full stop, then as the number it spells."""

    def __init__(self, labels: Iterable[Label], underscores: bool = False) -> None:
        self.labels = list(labels)
        self._space = "_" if underscores else " "  # labels cut from column names may have had their spaces replaced
        self._truths = TRUTH if _are_answers(self.labels) else _TRUTH_WORDS  # elsewhere N may be north
        self._codes: dict[tuple[str, object], list[int]] = {}
        for code, label in enumerate(self.labels):
            for key in self._keys(label):
                self._codes.setdefault(key, []).append(code)
        self.digits = any(c.isdigit() for label in self.labels for c in str(label))  # whether any label has one
        self.numerals = all(numeral(label) is not None for label in self.labels)  # whether all spell numbers
        self.integers = all(type(label) is int for label in self.labels)  # whether all are codes

    def _keys(self, value: object) -> list[tuple[str, object]]:
        """The ways in which a value can match a label, the strictest first."""
        text = str(value)
        loose = loosely(text).replace(" ", self._space)
        amount = numeral(value)
        if amount is None and loose in self._truths:
            amount = Decimal(self._truths[loose])
        keys: list[tuple[str, object]] = [("exact", text), ("stripped", text.strip()), ("loose", loose)]
        if amount is not None:
            keys.append(("number", amount))
        return keys

    def find(self, value: object) -> int | None:
        """The position of the value's label, or None. Two that match equally well are an error."""
        for key in self._keys(value):
            if codes := self._codes.get(key):
                if len(codes) > 1:
                    raise InputError(
                        f"{value!r:.60} could be {listed([self.labels[c] for c in codes])}; spell it exactly"
                    )
                return codes[0]
        return None


def _are_answers(labels: Iterable[Label]) -> bool:
    """Whether the labels answer a question of yes or no: one is yes, or each is a truth, 0, 1 or a gap."""
    spellings = set(map(loosely, labels))
    return "yes" in spellings or spellings <= {*TRUTH, "0", "1", "0.0", "1.0", "nan"}


def numeral(value: object) -> Decimal | None:
    """The number that a value is or plainly spells. Exact, because long identifiers differ beyond a float's digits."""
    text = str(value).strip()
    if _NUMERAL.fullmatch(text) or (isinstance(value, float | np.floating) and math.isfinite(value)):
        return Decimal(text)
    return None
