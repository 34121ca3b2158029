"""An object in a report, of which every key must be accounted for."""

import math
from collections.abc import Iterator
from typing import Any

from auditor.trusted.reading import Invalid, say, typed

LAST_BITS = 1e-13  # in which two implementations of exp may differ


def identical(a: Any, b: Any) -> bool:
    """Equality of JSON values. Unlike in Python, true is not 1."""
    if isinstance(a, dict):
        return isinstance(b, dict) and a.keys() == b.keys() and all(identical(a[key], b[key]) for key in a)
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(map(identical, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def nearly(a: Any, b: Any, size: float = 0) -> bool:
    """Whether numbers, or lists of them, are equal but for the last bits: their own, or those of `size`."""
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(nearly(x, y, size) for x, y in zip(a, b))
    if a is None or b is None:
        return a is b
    return not isinstance(b, bool) and math.isclose(a, b, rel_tol=LAST_BITS, abs_tol=LAST_BITS * size)


def finite_or_null(*numbers: Any) -> list[float | None]:
    return [float(x) if math.isfinite(x) else None for x in numbers]


class Record:
    """A JSON object, with a note of the keys that nothing has accounted for yet.

    A key is accounted for by `take`, `confirm`, `part` or `pass_over`. `close` refuses any other, so nothing unchecked
    rides along. `what` names the object in messages.
    """

    def __init__(self, stated: Any, what: str) -> None:
        self.stated: dict[str, Any] = typed(stated, dict)
        self.what = what
        self.unread = set(stated)
        self.inner: list[Record] = []

    def __getitem__(self, key: str) -> Any:
        """A look at a value, which does not account for it."""
        if key not in self.stated:
            raise Invalid(f"{self.what} has no `{key}`")
        return self.stated[key]

    def __contains__(self, key: str) -> bool:
        return key in self.stated

    def take(self, key: str) -> Any:
        """A value that the caller goes on to check."""
        self.unread.discard(key)
        return self[key]

    def confirm(self, **established: Any) -> None:
        """Each key has exactly this value."""
        for key, value in established.items():
            if not identical(value, self.take(key)):
                raise Invalid(f"{self.what} has the wrong `{key}`")

    def confirm_numbers(self, **established: Any) -> None:
        """Each key has this number, or list of numbers, but for the last bits. None must be null."""
        for key, value in established.items():
            if not nearly(value, self.take(key)):
                raise Invalid(f"{self.what} has a wrong number in `{key}`")

    def pass_over(self, *keys: str) -> None:
        """Accepts any value, or none. Only for keys that docs/resolved-case.md lists as wording, or as unverified."""
        self.unread.difference_update(keys)

    def part(self, key: str, what: str = "") -> "Record":
        """The object under a key, which is closed with this one. Its own keys must be ours, and not a user's names."""
        record = Record(self.take(key), what or self.what)
        self.inner.append(record)
        return record

    def optional_part(self, key: str, what: str = "") -> "Record | None":
        return None if self.take(key) is None else self.part(key, what)

    def parts(self, key: str, what: str = "") -> "list[Record]":
        """As `part`, for a list of objects."""
        records = [Record(entry, what or self.what) for entry in typed(self.take(key), list)]
        self.inner += records
        return records

    def with_inner(self) -> "Iterator[Record]":
        """This record, and every part that has been opened inside it, at any depth."""
        yield self
        for record in self.inner:
            yield from record.with_inner()

    def close(self) -> None:
        if self.unread:
            raise Invalid(f"{self.what} has the key {say(min(self.unread))}, which no rule reads")
        for record in self.inner:
            record.close()
