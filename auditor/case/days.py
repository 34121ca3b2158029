"""The days on which waivers end, and are judged. A day is one of UTC."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime

from auditor.errors import InputError


def today() -> date:
    return datetime.now(UTC).date()


def read_day(name: str, given: date | str) -> date:
    """The year comes first, so that no spelling is ambiguous."""
    if isinstance(given, date):
        return date(given.year, given.month, given.day)
    try:
        return date.fromisoformat(re.sub(r"\b(\d)\b", r"0\1", re.sub("[/.]", "-", given)))
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must be a date as year-month-day, not {given!r:.40}") from None
