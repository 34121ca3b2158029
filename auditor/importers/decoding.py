"""JSON and UBJSON, within limits of size and nesting."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from auditor.errors import InputError

MOST_BYTES = 2**30
MOST_DEPTH = 200
_TOO_DEEP = f"the file is nested more than {MOST_DEPTH} levels deep, which no model is"
_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def read_json(data: bytes) -> Any:
    try:
        text = data.decode(json.detect_encoding(data))
        bare = re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", text).encode()
        brackets = np.frombuffer(bare.translate(None, bytes(set(range(256)) - set(b"[]{}"))), np.int8)
        if np.cumsum((brackets & 2) - 1, dtype=np.int32).max(initial=0) > MOST_DEPTH:  # only [ and { have that bit
            raise InputError(_TOO_DEEP)
        return json.loads(text)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"the JSON is cut off or damaged: {error}") from None


def read_ubjson(data: bytes) -> Any:
    """Typed arrays come as numpy arrays. No count is believed beyond the bytes that remain."""
    reader = _Reader(data)
    document = reader.value(reader.take(1), 1)
    if reader.position < len(data):
        raise reader.damaged()
    return document


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def damaged(self) -> InputError:
        return InputError(f"the UBJSON is cut off or damaged at byte {self.position:,}")

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            raise self.damaged()
        self.position += count
        return self.data[self.position - count : self.position]

    def skip(self, marker: bytes) -> bool:
        found = self.data.startswith(marker, self.position)
        self.position += found
        return found

    def numbers(self, marker: bytes, count: int) -> Any:
        if marker not in _NUMBERS:
            raise self.damaged()
        return np.frombuffer(self.take(count * int(_NUMBERS[marker][2])), _NUMBERS[marker])

    def count(self) -> int:
        count = self.numbers(self.take(1), 1).item()
        if not isinstance(count, int) or count < 0:
            raise self.damaged()
        return count

    def text(self) -> str:
        try:
            return self.take(self.count()).decode()
        except UnicodeDecodeError:
            raise self.damaged() from None

    def value(self, marker: bytes, depth: int) -> Any:
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == b"S":
            return self.text()
        if marker not in b"[{":
            return self.numbers(marker, 1).item()
        if depth > MOST_DEPTH:
            raise InputError(_TOO_DEEP)
        if marker == b"[" and self.skip(b"$"):
            kind = self.take(1)
            return self.numbers(kind, self.count() if self.skip(b"#") else -1)
        count = self.count() if self.skip(b"#") else None
        items: list[Any] = []
        while len(items) != count and not (count is None and self.skip(b"]" if marker == b"[" else b"}")):
            key = self.text() if marker == b"{" else None
            item = self.value(self.take(1), depth + 1)
            items.append(item if key is None else (key, item))
        return items if marker == b"[" else dict(items)
