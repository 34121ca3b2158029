"""Writes values as a case file has them, so that users' text stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

_NEEDS_NO_QUOTES = re.compile(r"(\.\./)*[A-Za-z_]([\w./ +*()<>=-]*[\w)])?")  # a name, a path or an expression


def as_yaml(value: Any) -> str:
    """One line, with quotes around any text that could be read as something else.

    PyYAML would quote by the rules of YAML 1.1, and document.py reads by others: there 1e3 is a number.
    """
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value).removesuffix(".0")
    if _NEEDS_NO_QUOTES.fullmatch(value) and value.lower() != "null":
        return value
    return '"' + "".join(map(_escaped, value)) + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    return character if character.isprintable() else f"\\U{ord(character):08x}"
