"""JSON and UBJSON, within limits of size and nesting.

UBJSON is decoded here because no library does the job. py-ubjson has had no release since 2020 and has no wheels. It
also believes the counts that a file states, so that 18 bytes can make it fill the memory, and it accepts bytes after
the end. bjdata and bjdata-serpent read BJData, a descendant of the format, and fail on XGBoost's files.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError

MOST_BYTES = 2**30
MOST_DEPTH = 200
_TOO_DEEP = f"the file is nested more than {MOST_DEPTH} levels deep, which no model is"

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')  # it never backtracks, and the closing quote may be cut off
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_CHANGE_OF_DEPTH = bytes.maketrans(b"[{]}", np.array([1, 1, -1, -1], np.int8).tobytes())

# UBJSON's markers, of one byte each. Its numbers are big-endian.
_NUMBER_CODES = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_NUMBERS = {marker: np.dtype(code) for marker, code in _NUMBER_CODES.items()}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}
_STRING = b"S"
_ARRAY, _ARRAY_END = b"[", b"]"
_OBJECT, _OBJECT_END = b"{", b"}"
_ITEM_TYPE = b"$"  # all items of the array have the type that follows
_ITEM_COUNT = b"#"  # the number of items follows, and the container has no end marker


def read_json(data: bytes) -> Any:
    try:
        text = data.decode(json.detect_encoding(data))
        if _json_depth(text) > MOST_DEPTH:
            raise InputError(_TOO_DEEP)
        return json.loads(text)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"the JSON is cut off or damaged: {error}") from None


def _json_depth(text: str) -> int:
    """How deeply the brackets nest. It is measured before parsing, since `json` has no limit but the stack's."""
    outside_strings = _JSON_STRING.sub("", text).encode()
    changes = np.frombuffer(outside_strings.translate(_CHANGE_OF_DEPTH, delete=_ALL_BUT_BRACKETS), np.int8)
    return int(np.cumsum(changes, dtype=np.int32).max(initial=0))


def read_ubjson(data: bytes) -> Any:
    """The document, with its typed arrays as numpy arrays. No count is believed beyond the bytes that remain."""
    reader = _Reader(data)
    document = reader.value(depth=1)
    if reader.position < len(data):
        raise reader.damaged()
    return document


class _Reader:
    """Each method reads one thing at `position`, and moves past it."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def damaged(self) -> InputError:
        return InputError(f"the UBJSON is cut off or damaged at byte {self.position:,}")

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self.data) - self.position:
            raise self.damaged()
        self.position += count
        return self.data[self.position - count : self.position]

    def skip(self, marker: bytes) -> bool:
        """Whether this marker comes next. Only then is it passed."""
        found = self.data.startswith(marker, self.position)
        if found:
            self.position += 1
        return found

    def numbers(self, marker: bytes, count: int) -> NDArray[Any]:
        if marker not in _NUMBERS:
            raise self.damaged()
        dtype = _NUMBERS[marker]
        return np.frombuffer(self.take(count * dtype.itemsize), dtype)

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

    def value(self, depth: int) -> Any:
        marker = self.take(1)
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == _STRING:
            return self.text()
        if marker not in (_ARRAY, _OBJECT):
            return self.numbers(marker, 1).item()
        if depth > MOST_DEPTH:
            raise InputError(_TOO_DEEP)
        if marker == _OBJECT:
            return {self.text(): self.value(depth + 1) for _ in self.each_item(_OBJECT_END)}
        if self.skip(_ITEM_TYPE):
            return self.typed_array()
        return [self.value(depth + 1) for _ in self.each_item(_ARRAY_END)]

    def typed_array(self) -> NDArray[Any]:
        marker = self.take(1)
        if not self.skip(_ITEM_COUNT):
            raise self.damaged()
        return self.numbers(marker, self.count())

    def each_item(self, end: bytes) -> Iterator[None]:
        """Yield once before each item of a container, which either states its count or runs up to `end`."""
        if self.skip(_ITEM_COUNT):
            for _ in range(self.count()):
                yield
        else:
            while not self.skip(end):
                yield
