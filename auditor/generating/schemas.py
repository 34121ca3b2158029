"""Each kind's part of the schemas: of a case from its spec, and of a report from its records.

The rest of each schema is written by hand, in the same file, and is kept as it is.
"""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from auditor.generating.checkers import PACKAGE
from auditor.questions import KINDS, question_class
from auditor.questions.question import RowQuestion
from auditor.questions.records import Field, Json, stored_fields
from auditor.questions.results import Ends, Unanswered
from auditor.questions.spec import options_beside, schema_of

_GENERATED = "Made by `python -m auditor.generating`."  # the `$comment` of each such definition
_WIDTH = 140
_TYPES = {NoneType: "null", bool: "boolean", int: "integer", float: "number", str: "string"}
_BY_KEY = {"reason": "reason", "status": "status", "units": "units", "certificate": "path", "bound_certificate": "path"}


def completed() -> dict[str, str]:
    """The text of each schema, by the name of its file."""
    return {"schema/case.json": _text(_of_cases()) + "\n", "schema/report.json": _text(_of_reports()) + "\n"}


def _written_by_hand(name: str) -> Json:
    schema: Json = json.loads((PACKAGE / "schema" / name).read_bytes())
    schema["$defs"] = {key: each for key, each in schema["$defs"].items() if each.get("$comment") != _GENERATED}
    return schema


def _define(schema: Json, name: str, definition: Json) -> Json:
    """Add a definition, and return a reference to it."""
    definition = {"$comment": _GENERATED, **definition}
    if schema["$defs"].setdefault(name, definition) != definition:
        raise ValueError(f"the schema has two definitions named {name}; rename one")
    return _reference(name)


def _reference(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def _of_cases() -> Json:
    schema = _written_by_hand("case.json")
    check = schema["$defs"]["check"]
    own = {key: each for key, each in check["properties"].items() if each["$ref"].split("/")[-1] in schema["$defs"]}
    check["properties"] = own
    for kind in KINDS:
        spec = question_class(kind).spec_class
        keys = schema_of(spec)
        if question_class(kind).counts_rows:
            keys["properties"]["by"] = _reference("text")
        own[kind] = _define(schema, kind, keys)
        for key, option in options_beside(spec).items():
            own[key] = _define(schema, key, option.values.schema())
    return schema


def _of_reports() -> Json:
    schema = _written_by_hand("report.json")
    by_kind = []
    for kind in KINDS:
        question = question_class(kind)
        result: Json = {
            "if": {"required": ["error"]},
            "then": _record(schema, Unanswered),
            "else": _record(schema, question.result_class, in_row=issubclass(question, RowQuestion)),
        }
        if issubclass(question, RowQuestion):
            rows = {"required": ["rows"], "properties": {"rows": {"items": result}}}
            result = _record(schema, question.summary_class) | rows
        by_kind.append({"if": {"properties": {"kind": {"const": kind}}}, "then": result})
    schema["$defs"]["check"]["allOf"] = by_kind
    return schema


def _record(schema: Json, record: type, in_row: bool = False) -> Json:
    """The definition of a record. In a row, which may be redacted, a key can be null unless it is public."""
    required, properties = _keys(schema, record, in_row)
    definition = {"type": "object", "required": required, "properties": properties}
    written = record.__doc__ or ""
    if not written.startswith(f"{record.__name__}("):  # which is the docstring that `dataclass` supplies
        definition = {"description": " ".join(written.split()), **definition}
    return _define(schema, record.__name__, definition)


def _keys(schema: Json, record: type, in_row: bool) -> tuple[list[str], Json]:
    required: list[str] = []
    properties: Json = {}
    for field in stored_fields(record):
        if field.inline:
            assert field.record
            its_required, its_properties = _keys(schema, field.record, in_row)
            properties |= its_properties
            required += [] if field.optional else its_required
        else:
            properties[field.name] = _value(schema, field, in_row) | _comment_on(record, field.name)
            required += [] if field.optional else [field.name]
    return required, properties


def _value(schema: Json, field: Field, in_row: bool) -> Json:
    if field.name in _BY_KEY:
        return _reference(_BY_KEY[field.name])
    return _of_type(schema, field.type | None if in_row and not field.public else field.type, in_row)


def _of_type(schema: Json, hint: Any, in_row: bool) -> Json:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _TYPES:
        return {"type": _TYPES[hint]}
    if origin in (Union, UnionType):
        return _any_of([_of_type(schema, each, in_row) for each in arguments])
    if hint == Ends:
        return {"type": "array", "minItems": 2, "maxItems": 2, "items": {"type": ["number", "null"]}}
    if origin in (list, tuple, Sequence):
        return {"type": "array", "items": _of_type(schema, arguments[0], in_row)}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _of_type(schema, arguments[1], in_row)}
    if isinstance(hint, type) and is_dataclass(hint):
        return _record(schema, hint, in_row)
    if hint is Any:
        return {}
    raise TypeError(f"a record cannot store a field of type {hint}")


def _any_of(choices: list[Json]) -> Json:
    """Keywords for one type say nothing of another, so choices of different types can be merged."""
    if not all("type" in choice for choice in choices):
        return {"anyOf": choices}
    merged = {key: value for choice in choices for key, value in choice.items()}
    return merged | {"type": [choice["type"] for choice in choices]}


def _comment_on(record: type, name: str) -> Json:
    """The comment at the end of a field's line describes it."""
    declaring = next(each for each in record.__mro__ if name in inspect.get_annotations(each))
    comment = re.search(rf"^    {name}: .*  # (.*)$", inspect.getsource(declaring), re.MULTILINE)
    return {"description": comment[1]} if comment else {}


def _text(value: Any, indent: str = "", room: int = _WIDTH) -> str:
    """JSON in which whatever fits on its line stays there."""
    flat = json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    if len(flat) <= room:
        return flat
    if isinstance(value, dict):
        keys = [f"{inner}{json.dumps(key)}: " for key in value]
        lines = [key + _text(each, inner, _WIDTH - len(key)) for key, each in zip(keys, value.values())]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and isinstance(value[0], dict):
        lines = [inner + _text(each, inner, _WIDTH - len(inner)) for each in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return flat
