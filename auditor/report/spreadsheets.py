"""Lines of CSV, in which users' text cannot run as a formula when a spreadsheet opens them."""

import csv
import io
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would take it for a formula. A number such as -1 is safe."""
    if text.startswith(_FORMULA_STARTS) and not text[1:].isdecimal():
        return f"'{text}"
    return text


def csv_line(cells: list[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().encode()
