"""--model and --previous: is the evidence about the validator's own file, or fitted object?"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from auditor.case.supplied import name_of
from auditor.errors import printable
from auditor.evidence.manifest import sha256_of
from auditor.importers import load_model
from auditor.importers.source import model_file
from auditor.model.model import Model
from auditor.model.recoding import in_words, recoded
from auditor.model.two_models import renamed
from auditor.questions.records import without
from auditor.report import words
from auditor.report.subject import has_file
from auditor.trusted.bundle.records import identical
from auditor.trusted.reading import FAULTS, Invalid, say

# What a comparison may do to its previous model, in order, by the option that records it.
_CHANGES: dict[str, Callable[[Model, Any], Model]] = {"rename": renamed, "recode": recoded}


def is_same_model(model: Model, document: Any) -> bool:
    """Notes are advice to the reader, which each release words in its own way.

    A fitted object has no file, so the hashes of the source files count only if both have one.
    """
    own = json.loads(model.canonical)
    have_files = "sha256" in own["source"] and "sha256" in document["source"]
    ignored = ["notes"] if have_files else ["notes", "sha256"]

    def compared(stated: Any) -> Any:
        return stated | {"source": without(stated["source"], *ignored)}

    return identical(compared(own), compared(document))


def compare_model(source: Any, what: str, documents: Sequence[Any], may_rename: bool, hint: str) -> Iterator[str]:
    """Messages, if the source imports to each of the documents, with the options that they record."""
    name = say(name_of(source))
    for document in documents:
        changes = _changes_to(source, document)
        if changes is None or (changes and not may_rename):
            raise Invalid(f"the evidence is about another {what} than {name}{hint}")
        message = f"{name} imports to the very {what} that the evidence is about"
        message += "".join(
            f", with its {say(old)} read as {say(new)}" for old, new in changes.get("rename", {}).items()
        )
        message += "".join(f", with {printable(in_words(*each))}" for each in changes.get("recode", {}).items())
        options = without(document["source"].get("options", {}), *_CHANGES)
        if options:
            message += ", but only if it is deployed with these import options: "
            message += printable(words.in_settings(options))
        yield message


def compare_bytes(source: Any, described: Any) -> Iterator[str]:
    """A message, if the report names a file and the source is not that one."""
    is_model = "sha256" in described
    if described["file_sha256"] is None or (is_model and not has_file(described)):
        return
    name, named = say(name_of(source)), say(described["file"])
    if not isinstance(source, Path):
        yield f"{name} has no bytes to compare with the {named} of the report, whose SHA-256 stays unverified"
    elif sha256_of(model_file(source) if is_model else source) != described["file_sha256"]:
        yield f"{name} has other bytes than the {named} of the report, whose SHA-256 stays unverified"


def _changes_to(source: Any, document: Any) -> dict[str, Any] | None:
    """The changes, often none, with which the source imports to this document. None if it is another model."""
    try:
        options = dict(document["source"].get("options", {}))
        changes = {key: options.pop(key) for key in _CHANGES if key in options}
        model = load_model(source, **options)
        if is_same_model(model, document):
            return {}
        for key, change in changes.items():
            model = _CHANGES[key](model, change)
        return changes if is_same_model(model, document) else None
    except FAULTS:
        load_model(source)  # an unreadable file is bad input; options that do not fit it mean another model
        return None
