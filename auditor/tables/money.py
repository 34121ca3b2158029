"""What stands around a number's digits: its sign, a currency, and the brackets that accountants write for a minus."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

# Any three capitals would take in units and ids, such as 5 KGS and ABC123, so the codes are listed.
_CODES = (
    "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP GHS HKD HUF IDR ILS INR ISK JPY KES KRW KZT LKR "
    "MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RMB RON RSD RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
_ABBREVIATIONS = r"[Kk]r\.?|S?Fr\.|Rs\.?|Rp|RM|TL|Ft|zł|Kč|lei|руб\.?|грн|лв\.?|円|元|원"
_SIGNS = "$¢£¤¥฿\u20a0-\u20c0＄￡￥￦"  # the range is Unicode's block of currency signs, which has € and ₹
_CURRENCY = rf"[A-Z]{{0,3}}[{_SIGNS}]|\$(?:US|CA|AU)|{_CODES.replace(' ', '|')}|{_ABBREVIATIONS}"
_DIGITS = r"[.,]?\d(?:[\d.,'’ \xa0\u202f\u2009]*\d)?[.,]?(?:[eE][+-]?\d+)?"  # `notation.py` checks their marks

_PIECE = rf"{_CURRENCY}|[-+()]"
_PIECES = rf"(?:\s*(?:{_PIECE})){{0,3}}"
_AMOUNT = re.compile(rf"(?P<before>{_PIECES})\s*(?P<digits>{_DIGITS})(?P<after>{_PIECES})")
_DASH_ALONE = re.compile(rf"(?:{_CURRENCY})\s*-|-\s*(?:{_CURRENCY})")
_ANY_CURRENCY = re.compile(_CURRENCY)
_PLAIN = "0123456789.,"
_BRACKETS_OF_FORMAT = re.compile(r"\[(?:\$([^-\]]*))?[^\]]*\]")  # a colour, a condition, or $currency-locale
_TO_ASCII = str.maketrans(
    "−–－＋（）．，０１２３４５６７８９", "---+().,0123456789"
)  # East Asian keyboards type wide ones

# A number's sign, by the signs and brackets before and after it. Any other way to set them is no number.
_SIGN = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}


class Amount(NamedTuple):
    """A number as it is written, taken apart."""

    number: str  # any minus, and then the digits with their marks
    currency: str
    bracketed: bool


def amount_in(value: object) -> Amount | None:
    """The parts of text such as -$5, 2.200,50 € or (2200). None if it is no number, or has nothing to take apart."""
    if not isinstance(value, str) or not value.removeprefix("-").strip(_PLAIN):  # far quicker than the pattern
        return None
    found = _AMOUNT.fullmatch(value.strip().translate(_TO_ASCII))
    if not found:
        return None
    currencies = _ANY_CURRENCY.findall(found["before"]) + _ANY_CURRENCY.findall(found["after"])
    before, after = _signs(found["before"]), _signs(found["after"])
    if found["digits"].endswith((".", ",")):
        after = after.removeprefix("-")  # in 2.200,- the dash stands for no cents
    if len(currencies) > 1 or (before, after) not in _SIGN:
        return None
    number = _SIGN[before, after] + found["digits"]
    return Amount(number, "".join(currencies), bracketed=before == "(")


def is_dash_for_amount(text: str) -> bool:
    """Whether it is a currency with a dash, which is how Excel's accounting format shows zero."""
    return _DASH_ALONE.fullmatch(text.strip().translate(_TO_ASCII)) is not None


@lru_cache
def currency_of_format(number_format: str) -> str | None:
    """The currency that a spreadsheet's number format shows, such as € for `#,##0.00 [$€-407]`."""
    shown = _BRACKETS_OF_FORMAT.sub(r" \1 ", number_format).replace("\\", "")
    found = _ANY_CURRENCY.search(shown)
    return found[0] if found else None


def _signs(pieces: str) -> str:
    return "".join(_ANY_CURRENCY.sub("", pieces).split())
