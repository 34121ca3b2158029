"""Numbers as people write them: with either decimal mark, with grouped thousands, and as amounts of money."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal

from auditor.model.values import numeral
from auditor.tables.money import amount_in

MARK_NAMES = {".": "point", ",": "comma"}

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \xa0\u202f\u2009'’"  # spaces and apostrophes group thousands under either mark


def _pattern(mark: str) -> re.Pattern[str]:
    """Matches a number that has this decimal mark, or no fraction."""
    gap = f"[{_OTHER_MARK[mark]}{_SPACES}]"
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>{gap})(\d\d\d?(?P=gap))*\d{{3}}"  # 1,234,567, or 12,34,567 as in India
    digits = rf"(\d+|{grouped})([{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?({digits})([eE][+-]?\d+)?")


_PATTERNS = {mark: _pattern(mark) for mark in MARK_NAMES}
_TO_PLAIN = {mark: str.maketrans(mark, ".", _OTHER_MARK[mark] + _SPACES) for mark in MARK_NAMES}


def possible_marks(value: object) -> list[str]:
    """The decimal marks under which a cell is a number: both for 12 and for 1,234, none for a word."""
    if not isinstance(value, str):
        return []
    bare = _bare(value)
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare)]


def has_mark(text: str) -> bool:
    """Whether a number has a point or a comma, besides any in its currency."""
    bare = _bare(text)
    return "." in bare or "," in bare


def plainly(text: str, mark: str) -> str:
    """A number that has this decimal mark, respelled as Python writes it."""
    return _bare(text).translate(_TO_PLAIN[mark])


def _bare(text: str) -> str:
    """A number without its currency, and with any minus in front."""
    amount = amount_in(text)
    return amount.number if amount else text.strip()


def percentage_in(value: object) -> str | None:
    """The number in a cell such as 15%, or None."""
    if not isinstance(value, str) or "%" not in value:
        return None
    rest = value.replace("%", "", 1).strip()
    return rest if possible_marks(rest) else None


def readings(value: object) -> list[Decimal]:
    """The numbers that a cell may be, under either decimal mark and with as many digits as it shows."""
    written = str(value).strip()
    amounts = [numeral(plainly(written, mark)) for mark in possible_marks(written)]
    return [amount for amount in amounts if amount is not None]


def evident_mark(values: Iterable[object]) -> str | None:
    """The decimal mark of the first number that has only one reading, if there is such a number."""
    for value in values:
        if isinstance(value, str) and ("." in value or "," in value or not value.isascii()):  # there are wide marks too
            marks = possible_marks(value)
            if len(marks) == 1:
                return marks[0]
    return None
