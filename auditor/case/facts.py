"""A task's findings, as they go into report.json. Until they are saved, they hold certificates in place of paths."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from auditor.evidence.certificate import Certificate
from auditor.report import words

Json = dict[str, Any]
_PRIVATE = ("id", "values", "literals", "witness", "changes", "certificate", "bound_certificate")
_PARTS = ("forbidden", "previous", "alternatives", "explanations", "range", "profile", "steps")


def filed(facts: Json, stem: str, keep: Callable[[str, Certificate], str | None]) -> Json:
    """Hand each certificate to `keep` with a file name, and put what that returns in its place."""

    def part(key: str, value: Any) -> Any:
        if isinstance(value, Certificate):
            return keep(f"{stem}{'-bound' * (key == 'bound_certificate')}.json", value)
        if key not in _PARTS or value is None:
            return value
        if isinstance(value, list):
            return [filed(item, f"{stem}-{i}", keep) for i, item in enumerate(value)]
        return filed(value, stem if key == "range" and not facts["certificate"] else f"{stem}-{key}", keep)

    return {key: part(key, value) for key, value in facts.items()}


def reasons(facts: Json | list[Json]) -> set[str | None]:
    """Why any part is unfinished."""
    if isinstance(facts, list):
        return {reason for item in facts for reason in reasons(item)}
    return {facts.get("reason"), *reasons([facts[key] for key in _PARTS if facts.get(key)])}


def redacted(facts: Json) -> Json:
    """A row without its values or anything made from them. A term can pin a value, and so can a distance."""

    def part(key: str, value: Any) -> Any:
        if key in _PRIVATE or (key in ("cost", "least") and facts["nearest"]):
            return None
        if key not in _PARTS or value is None:
            return words.REASONS[facts["reason"]] if key == "error" else value
        return list(map(redacted, value)) if isinstance(value, list) else redacted(value)

    return {key: part(key, value) for key, value in facts.items()}
