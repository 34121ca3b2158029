"""The models and the table that a caller gives in place of a case's files: other files, fitted objects or a frame."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from auditor.errors import NO_FILE
from auditor.model.deferred import collected

Supplied = Mapping[str, Any]  # under `model`, `previous` and `data`, a Path or an object


def supplied(**given: Any) -> Supplied:
    """Those that are given at all."""
    sources = {role: source for role, source in given.items() if source is not None}
    return {
        role: Path(source) if isinstance(source, str | PathLike) else collected(source)
        for role, source in sources.items()
    }


def name_of(source: Any) -> str:
    """What messages and reports call it."""
    return str(source) if isinstance(source, Path) else f"{type(source).__name__} {NO_FILE}"


def spelled_out(given: Any, key: str) -> dict[str, Any]:
    return given if isinstance(given, dict) else {key: given}


def name_the_supplied(content: dict[str, Any], sources: Supplied) -> list[str]:
    """Make each the `file` of its entry in a case, which keeps its other keys. Returns the roles that had no file."""
    unnamed = []
    for role, source in sources.items():
        holder = _entry(content, "model") if role == "previous" else content
        entry = _entry(holder, role)
        if "file" not in entry:
            unnamed.append(role)
        entry["file"] = name_of(source)
    return unnamed


def _entry(holder: dict[str, Any], role: str) -> dict[str, Any]:
    """It is spelled out in place, or added if it is absent."""
    entry = {} if holder.get(role) is None else spelled_out(holder[role], "file")
    holder[role] = entry
    return entry
