"""Reads JSON of which every field is hostile, and refuses what is not as specified."""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

PROVEN, REFUTED, BAD_INPUT, UNDECIDED, INVALID = range(5)
STATUS_WORDS = {PROVEN: "proven", REFUTED: "refuted", UNDECIDED: "undecided"}
STATUSES = {word: status for status, word in STATUS_WORDS.items()}
MOST_BYTES = 1 << 30
PLAIN_WORD = re.compile(r"[\w.()/=-]+")
LIKE_ANOTHER_TYPE = re.compile(r"missing|true|false|-?\d+")


class Invalid(Exception):
    """The evidence does not establish its claim."""


# Evidence of the wrong shape makes Python raise one of these. Whoever accepts evidence catches them all, and refuses.
MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError, AttributeError, StopIteration)
FAULTS = (Invalid, *MALFORMED, RuntimeError, OSError, MemoryError)


def need(condition: object, fault: str) -> None:
    if not condition:
        raise Invalid(fault)


def worst(statuses: Iterable[int]) -> int:
    """The worst of the statuses. No status at all is INVALID, so that an empty list cannot pass."""
    return max(statuses, key=(PROVEN, UNDECIDED, REFUTED, INVALID).index, default=INVALID)


def typed(value: Any, *kinds: type) -> Any:
    """The value, if its type is exactly one of these. So true is not 1."""
    if type(value) not in kinds:
        raise Invalid(f"{value!r:.60} is not of type {kinds[0].__name__}")
    return value


def fields(value: Any, *names: str) -> list[Any]:
    """The values of exactly these keys, so that nothing unchecked can ride along."""
    if typed(value, dict).keys() != set(names):
        raise Invalid(f"expected the keys {', '.join(names)}, found {list(value)!r:.200}")
    return [value[name] for name in names]


def listed(value: Any, length: int) -> list[Any]:
    need(len(typed(value, list)) == length, f"expected a list of {length}, found one of {len(value)}")
    return list(value)


def distinct(labels: Any, *kinds: type) -> list[Any]:
    """The list, which must have items of these types, no two of which even look alike, as 1 and "1" would."""
    spellings = {str(typed(label, *kinds)) for label in typed(labels, list)}
    need(len(spellings) == len(labels), "a name is listed twice")
    return list(labels)


def item(items: list[Any], index: Any) -> Any:
    """The item at an index from the evidence. Unlike in Python, a negative index is refused."""
    need(0 <= typed(index, int) < len(items), f"the index {index} is out of range")
    return items[index]


def real(value: Any) -> float:
    """The number as a float, which must be finite and hold it exactly."""
    need(math.isfinite(typed(value, float, int)) and float(value) == value, "a number is not a float64")
    return float(value)


def as_spelled(value: Any) -> Fraction:
    """A number as its shortest decimal spelling has it, so that 0.1 is exactly a tenth."""
    return Fraction(repr(real(value)))


def steps_of(text: Any) -> int:
    """A score in steps of the grid. It is written as text, since JSON readers round large numbers."""
    need(re.fullmatch("-?[0-9]{1,40}", typed(text, str)), f"{text!r:.60} is not a number of steps")
    return int(text)


def ratio_of(text: Any) -> Fraction:
    is_ratio = re.fullmatch("[0-9]{1,700}(/[1-9][0-9]{0,700})?", typed(text, str))
    need(is_ratio, f"{text!r:.60} is not a number such as 3 or 7/2")
    return Fraction(text)


def read_bytes(path: Path) -> bytes:
    need(path.is_file() and path.stat().st_size <= MOST_BYTES, f"{path.name!r} is absent, or larger than 1 GiB")
    return path.read_bytes()


def parse_json(data: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        need(len(found) == len(pairs), "a key appears twice")
        return found

    return json.loads(data, object_pairs_hook=unique)


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def say(value: Any) -> str:
    """A value for a message. Text is quoted unless it is one plain word, so it cannot end a line or pass for ours."""
    if value is None:
        return "missing"
    if type(value) is list:
        return ", ".join(map(say, value))
    if type(value) is float:
        return repr(value).removesuffix(".0")
    if type(value) is str and PLAIN_WORD.fullmatch(value) and not LIKE_ANOTHER_TYPE.fullmatch(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return quoted if quoted.isprintable() else json.dumps(value)
