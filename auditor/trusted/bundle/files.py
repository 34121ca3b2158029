"""The manifest, and the files that a run's folder may hold."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from auditor.trusted.bundle.records import Record
from auditor.trusted.reading import file_sha256, need, read_json, say, typed

DOCUMENTS = ("case.json", "report.json")
PRESENTATIONS = ("report.html", "summary.txt", "summary.md", "junit.xml")
CHECKERS = ("checker.py", "bundle_checker.py")
CERTIFICATE_NAME = re.compile(r"certificates/[a-z0-9-]+/[a-z0-9-]+\.json")


def read_document(folder: Path, name: str, kind: str) -> Record:
    document = Record(read_json(folder / name), name)
    known = (document.take("format"), typed(document.take("version"), int)) == (kind, 1)
    need(known, f"the format of {name} is unknown")
    return document


def check_hashes(folder: Path, hashes: dict[str, Any]) -> None:
    """The folder holds these files and no others. Only what a walk finds is opened, so no name can lead outside."""
    found = set()
    folders = [folder]
    while folders:
        for path in folders.pop().iterdir():
            name = path.relative_to(folder).as_posix()
            need(not path.is_symlink(), f"{say(name)} is a link")
            if path.is_dir():
                folders.append(path)
            elif name != "manifest.json":
                need(name in hashes and path.is_file(), f"{say(name)} is not in the manifest")
                need(file_sha256(path) == hashes[name], f"{say(name)} has changed")
                found.add(name)
    for name in (*hashes, *DOCUMENTS, *PRESENTATIONS, *CHECKERS):
        need(name in found, f"{say(name)} is absent")


def require_no_strays(names: Iterable[str], models: set[str], of_checks: set[str]) -> None:
    """Each file has a purpose: otherwise a second page, or a refutation that no verdict counts, could lie there."""
    expected = {*DOCUMENTS, *PRESENTATIONS, *CHECKERS, *models, *of_checks}
    for name in names:
        need(name in expected, f"{say(name)} supports no check")
