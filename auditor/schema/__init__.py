"""The JSON Schemas of the stored formats."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from auditor.errors import InputError, unknown


@cache
def validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(json.loads(files(__name__).joinpath(f"{name}.json").read_bytes()))


def first_fault(name: str, document: Any, part: str | None = None) -> tuple[list[str | int], str] | None:
    """The path to the most relevant violation of schema `name`, or of a definition in it, and what is wrong there."""
    checker: Any = validator(name)
    if part:
        checker = checker.evolve(schema={"$ref": f"#/$defs/{part}", "$defs": checker.schema["$defs"]})
    error = best_match(checker.iter_errors(document))
    if error is None:
        return None
    path = list(error.absolute_path)
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        known = error.schema.get("properties", {})
        key = next(k for k in dict(error.instance) if k not in known)
        return [*path, key], str(unknown("key", key, known))
    return path, error.message if len(error.message) < 200 else f"{error.message[:60]} ... {error.message[-100:]}"


def validate(name: str, document: Any, part: str | None = None) -> None:
    if fault := first_fault(name, document, part):
        path, cause = fault
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")
        raise InputError(f"{place}: {cause}" if place else cause)
