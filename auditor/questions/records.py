"""Records are frozen dataclasses that are stored in report.json, a key for each field. Marks on a field change that.

This is ours, and no library's, for the marks: the released format flattens records into each other, tells a null key
from an absent one, and is redacted field by field.

A field that is added to a released record needs `field(default=..., metadata={"added_later": True})`, so that the
reports of earlier releases can still be read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

Json = dict[str, Any]
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def per_class(function: F) -> F:
    """`functools.cache`, for a function of a class: mypy does not know that classes can be hashed."""
    return cast(F, cache(function))


class Mark(Enum):
    PUBLIC = auto()
    INLINE = auto()
    OMITTED = auto()
    UNSTORED = auto()


Public = Annotated[T, Mark.PUBLIC]  # it tells nothing of a row's values. Redaction makes every other field None
Inline = Annotated[T, Mark.INLINE]  # a record whose keys stand among those of its holder; if None, they are absent
Omitted = Annotated[T, Mark.OMITTED]  # if None, its key is absent
Unstored = Annotated[T, Mark.UNSTORED]  # it has no key, so a record that has such a field is never read back


@dataclass(frozen=True)
class Field:
    name: str
    type: Any  # without its marks
    record: type | None  # the class of the record, or list of records, that it holds
    optional: bool  # its key, or its inline keys, may be absent
    public: bool
    inline: bool
    omitted: bool


@per_class
def stored_fields(record: type) -> list[Field]:
    hints = get_type_hints(record, include_extras=True)
    found = []
    for each in fields(record):
        hint = hints[each.name]
        plain, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if Mark.UNSTORED not in marks:
            inline, omitted = Mark.INLINE in marks, Mark.OMITTED in marks
            optional = omitted or (inline and each.default is None) or "added_later" in each.metadata
            found.append(Field(each.name, plain, _record_in(plain), optional, Mark.PUBLIC in marks, inline, omitted))
    return found


def _record_in(hint: Any) -> type | None:
    if isinstance(hint, type) and is_dataclass(hint):
        return hint
    return next(filter(None, map(_record_in, get_args(hint))), None)


def to_json(record: object) -> Json:
    stored: Json = {}
    for each in stored_fields(record.__class__):
        value = getattr(record, each.name)
        if value is None and (each.inline or each.omitted):
            continue
        if each.inline:
            stored.update(to_json(value))
        elif each.record is None or value is None:
            stored[each.name] = value
        elif isinstance(value, list):
            stored[each.name] = [to_json(item) for item in value]
        else:
            stored[each.name] = to_json(value)
    return stored


def without(stored: Json, *keys: str) -> Json:
    return {key: value for key, value in stored.items() if key not in keys}


def from_json(record: type[T], stored: Mapping[str, Any]) -> T:
    """The inverse of `to_json`. Keys that are not the record's are ignored."""
    given: Json = {}
    for each in stored_fields(record):
        if each.inline:
            assert each.record
            if not each.optional or _own_keys(each.record) & stored.keys():
                given[each.name] = from_json(each.record, stored)
        elif each.name in stored or not each.optional:
            value = stored[each.name]
            if each.record is None or value is None:
                given[each.name] = value
            elif isinstance(value, list):
                given[each.name] = [from_json(each.record, item) for item in value]
            else:
                given[each.name] = from_json(each.record, value)
    return record(**given)


@per_class
def _own_keys(record: type) -> frozenset[str]:
    """Those that tell an inline record to be there. Several may share the key of a certificate."""
    return frozenset(each.name for each in stored_fields(record) if not each.name.endswith("certificate"))


def redacted(record: T) -> T:
    """The record with None for every field that is not marked `Public`, in the records that it holds too."""
    changes: Json = {}
    for each in stored_fields(record.__class__):
        value = getattr(record, each.name)
        if not each.public:
            changes[each.name] = None
        elif each.record and isinstance(value, list):
            changes[each.name] = [redacted(item) for item in value]
        elif each.record and value is not None:
            changes[each.name] = redacted(value)
    return replace(record, **changes)  # type: ignore[type-var]


def parts_of(record: object) -> Iterator[object]:
    """The record, and every record within it."""
    yield record
    for each in stored_fields(record.__class__):
        value = getattr(record, each.name) if each.record else None
        if isinstance(value, list):
            for item in value:
                yield from parts_of(item)
        elif value is not None:
            yield from parts_of(value)
