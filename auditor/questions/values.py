"""The sorts of value that an option takes. Each checks a value from Python, and gives the schema for one in YAML."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from auditor.errors import InputError, unknown
from auditor.questions.records import Json

_LARGEST_NUMBER = 1e300
_LARGEST_COUNT = 10**9


def finite(name: str, value: Any, least: float = -math.inf) -> float:
    """The user's value as a float, if it is a finite number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not _is_moderate(value):
        raise InputError(f"`{name}` must be a finite number, not {value!r:.40}")
    if float(value) < least:
        raise InputError(f"`{name}` must be at least {least:g}, not {value}")
    return float(value)


def _is_moderate(value: Real) -> bool:
    try:
        return abs(float(value)) < _LARGEST_NUMBER
    except OverflowError:
        return False


def whole(name: str, value: Any, least: int) -> int:
    """The user's value as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= _LARGEST_COUNT:
        raise InputError(f"`{name}` must be a whole number from {least}, not {value!r:.40}")
    return int(value)


def require_share(name: str, value: float | None) -> None:
    if value is not None and not 0 < value <= 1:
        raise InputError(f"`{name}` is a share above 0 and at most 1, such as 0.95, not {value}")


def _defined(name: str) -> Json:
    """The schema that schema/case.json defines under this name."""
    return {"$ref": f"#/$defs/{name}"}


class Values(ABC):
    @abstractmethod
    def schema(self) -> Json:
        """What a case file may give."""

    def read(self, name: str, given: Any) -> Any:
        """The value as the spec keeps it. By default it is checked later, against the model."""
        return given


@dataclass(frozen=True)
class Number(Values):
    least: float = -math.inf
    no_limit: float | None = None  # an infinity, which Python may give in place of None

    def schema(self) -> Json:
        return {"type": "number"} if self.least == -math.inf else {"type": "number", "minimum": self.least}

    def read(self, name: str, given: Any) -> Any:
        if not (isinstance(given, Real) and given == self.no_limit):
            finite(name, given, self.least)
        return given


@dataclass(frozen=True)
class Count(Values):
    least: int
    most_in_a_case: int | None = None

    def schema(self) -> Json:
        schema = {"type": "integer", "minimum": self.least}
        return schema if self.most_in_a_case is None else schema | {"maximum": self.most_in_a_case}

    def read(self, name: str, given: Any) -> int:
        return whole(name, given, self.least)


class Flag(Values):
    def schema(self) -> Json:
        return {"type": "boolean"}

    def read(self, name: str, given: Any) -> bool:
        if isinstance(given, Iterable) or given not in (True, False, None):
            raise InputError(f"`{name}` is true or false, not {given!r:.40}")
        return bool(given)


@dataclass(frozen=True)
class Choice(Values):
    """One of a few words, in any letter case."""

    words: tuple[str, ...]

    def schema(self) -> Json:
        return _defined("text") | {"examples": list(self.words)}

    def read(self, name: str, given: Any) -> str:
        if not isinstance(given, str) or given.lower() not in self.words:
            raise unknown(name, given, self.words)
        return given.lower()


class Ends(Values):
    """[low, high], of which one may be null."""

    def schema(self) -> Json:
        return {"type": "array", "minItems": 2, "maxItems": 2, "items": {"type": ["number", "null"]}}

    def read(self, name: str, given: Any) -> Any:
        if not hasattr(given, "__len__") or len(given) != 2:
            raise InputError(f"`{name}` must be [low, high]")
        return given


class OneOrTwo(Values):
    """A number, or [low, high], which is kept as a tuple."""

    def schema(self) -> Json:
        return {"type": ["number", "array"], "minItems": 2, "maxItems": 2, "items": {"type": "number"}}

    def read(self, name: str, given: Any) -> Any:
        if isinstance(given, str) or not isinstance(given, Iterable):
            finite(name, given)
            return given
        ends = tuple(finite(name, each) for each in given)
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"`{name}` must be a number, or two with the lower first, such as [0.3, 0.7]")
        return ends


class OneValue(Values):
    """Of a feature: a number, a label, or the word `missing`."""

    def schema(self) -> Json:
        return {"type": ["number", "string", "boolean"]}


class Name(Values):
    """Of one feature."""

    def schema(self) -> Json:
        return _defined("text")


@dataclass(frozen=True)
class Names(Values):
    """Of one feature or several, kept as a tuple."""

    ordered: bool = False  # then a set will not do

    def schema(self) -> Json:
        return _defined("texts")

    def read(self, name: str, given: Any) -> tuple[str, ...]:
        if not isinstance(given, Iterable) or (self.ordered and isinstance(given, Set | Mapping)):
            raise InputError(f"`{name}` must name a feature, or list several")
        return (given,) if isinstance(given, str) else tuple(given)


class Literals(Values):
    """One literal such as `income > 2000`, or several; in Python also a term."""

    def schema(self) -> Json:
        return _defined("texts")


class File(Values):
    """The path of a table; in Python, the table itself."""

    def schema(self) -> Json:
        return _defined("text")


class Output(Values):
    """One of the model's outputs, by name or by position."""

    def schema(self) -> Json:
        return _defined("output")


class TwoOutputs(Values):
    """Each by name or by position, or by its level if it is a quantile. They are kept as a tuple."""

    def schema(self) -> Json:
        return {"type": "array", "minItems": 2, "maxItems": 2, "items": _defined("output")}

    def read(self, name: str, given: Any) -> tuple[Any, ...]:
        two = () if isinstance(given, str | Set | Mapping) or not isinstance(given, Iterable) else tuple(given)
        if len(two) != 2 or not all(isinstance(each, str | Real) and not isinstance(each, bool) for each in two):
            raise InputError(f"`{name}` must be two levels or two outputs, such as [0.1, 0.9]")
        return two


@dataclass(frozen=True)
class Keyed(Values):
    """Keys with values, as schema/case.json defines them under the name `definition`."""

    definition: str
    wanted: str  # in words, with an example

    def schema(self) -> Json:
        return _defined(self.definition)

    def read(self, name: str, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise InputError(f"`{name}` must give {self.wanted}")
        return given


@dataclass(frozen=True)
class Defined(Values):
    """Whatever schema/case.json defines under this name. It has no flag of its own."""

    definition: str

    def schema(self) -> Json:
        return _defined(self.definition)
