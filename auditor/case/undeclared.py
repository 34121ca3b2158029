"""In a case, a formula or a comparison may read a column of the table without listing it under `features`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from auditor.case.document import Document, Keys
from auditor.errors import at, unknown
from auditor.model.columns import Header, fold
from auditor.model.formula import names_in
from auditor.tables.files import open_table


def undeclared_columns(
    document: Document, features: Iterable[str], table: Any, data: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Empty settings for each column that is read, and that is neither listed nor among the models' `features`."""
    known = [*features, *(name for name in document.content.get("features") or {} if name != "*")]
    folded = set(map(fold, known))
    strangers: dict[str, tuple[Keys, str]] = {}  # each with the text that first reads it
    for keys, subject, text in _arithmetic(document.content):
        with document.at(*keys), at(subject):
            for name in names_in(text):
                if fold(name) not in folded:
                    folded.add(fold(name))
                    strangers[name] = keys, subject
    if not strangers:
        return {}
    with (
        document.at("data", "file"),
        open_table(table, [*known, *strangers], data.get("encoding"), data.get("sheet")) as raw,
    ):
        header = Header(raw.names)
    for name, (keys, subject) in strangers.items():
        with document.at(*keys), at(subject):
            if header.find(name) is None:
                raise unknown("feature or column", name, dict.fromkeys([*known, *filter(None, header.names)]))
    return {name: {} for name in strangers}


def _arithmetic(content: Mapping[str, Any]) -> list[tuple[Keys, str, str]]:
    """Each formula and comparison of a case: its keys, what messages call it, and its text."""
    texts: list[tuple[Keys, str, str]] = []
    for name, setting in (content.get("features") or {}).items():
        if "formula" in setting:
            texts.append((("features", name, "formula"), f"feature {name!r}", setting["formula"]))
    for place, rule in enumerate(content.get("rules") or ()):
        if isinstance(rule, str):
            texts.append((("rules", place), f"rule {place + 1}", rule))
    return texts
