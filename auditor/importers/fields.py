"""Refusing the fields that an importer has not been taught.

A library that gains a feature saves it in a new field and leaves the old ones in place. An importer that skipped the
field would read another model than the library does, so each importer lists the fields whose meaning it knows.
"""

from __future__ import annotations

from collections.abc import Iterable

from auditor.errors import InputError

REMEDY = "upgrade treeproof, or save the model with an earlier release of its library"


def refuse_unknown(found: Iterable[object], known: str, holder: str, noun: str = "key") -> None:
    """`known` is a list of names with spaces between them. `holder` and `noun` are for the message."""
    unknown = set(map(str, found)) - set(known.split())
    if unknown:
        raise InputError(
            f"{holder} has the {noun} {min(unknown)[:60]!r}, whose effect on predictions is unknown; {REMEDY}"
        )
