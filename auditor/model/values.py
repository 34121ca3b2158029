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

TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0}
SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
# What R, SQL, pandas and others write for no value. `pandas.read_csv` reads each of them as missing.
GAP_SIGNS = frozenset({"NA", "N/A", "n/a", "<NA>", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None"})
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")  # unlike float(): no nan, inf or 1_000
_NUMERAL = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-][0-9]{1,3})?")


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_gap_sign(value: object) -> bool:
    return isinstance(value, str) and value.strip() in GAP_SIGNS


def truth(value: object) -> int | None:
    """1 or 0 for true or false, yes or no."""
    return TRUTH.get(str(value).strip().casefold()) if isinstance(value, str | bool | np.bool_) else None


def is_yes_or_no(value: object) -> bool:
    return isinstance(value, str) and value.strip().casefold() in ("yes", "no")


def number(value: object) -> float:
    """A cell of a numeric column; NaN when it is empty."""
    if is_missing(value):
        return math.nan
    if isinstance(value, str) and not _NUMBER.fullmatch(value.strip()):
        raise InputError(
            f"{value!r:.60} is not a number; correct it, list it in `missing` if it stands for no value, or remove "
            "the row if it holds units or notes"
        )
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
        self._codes: dict[tuple[int, object], list[int]] = {}
        for code, label in enumerate(self.labels):
            for key in self._keys(label):
                self._codes.setdefault(key, []).append(code)
        self.digits = any(c.isdigit() for label in self.labels for c in str(label))
        self.numerals = all(numeral(label) is not None for label in self.labels)
        self.integers = all(type(label) is int for label in self.labels)

    def _keys(self, value: object) -> list[tuple[int, object]]:
        text = str(value)
        loose = loosely(text).replace(" ", self._space)
        amount = numeral(value)
        if amount is None and loose in TRUTH:
            amount = Decimal(TRUTH[loose])
        return list(enumerate([text, text.strip(), loose] + [amount] * (amount is not None)))

    def find(self, value: object) -> int | None:
        for key in self._keys(value):
            if codes := self._codes.get(key):
                if len(codes) > 1:
                    raise InputError(
                        f"{value!r:.60} could be {listed([self.labels[c] for c in codes])}; spell it exactly"
                    )
                return codes[0]
        return None


def numeral(value: object) -> Decimal | None:
    """The number that a value is or plainly spells. Exact, because long identifiers differ beyond a float's digits."""
    text = str(value).strip()
    plain = _NUMERAL.fullmatch(text) or (isinstance(value, float | np.floating) and math.isfinite(value))
    return Decimal(text) if plain else None
