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
# Litter is what macOS and Windows leave in a folder that they show or copy. No file of a run has such a name.
LITTER_NAME = re.compile(r"\.DS_Store|\._.*|[Tt]humbs\.db|[Dd]esktop\.ini")


def is_litter(path: Path) -> bool:
    return bool(LITTER_NAME.fullmatch(path.name)) and path.is_file() and not path.is_symlink()


def read_document(folder: Path, name: str, kind: str) -> Record:
    document = Record(read_json(folder / name), name)
    known = (document.take("format"), typed(document.take("version"), int)) == (kind, 1)
    need(known, f"the format of {name} is unknown")
    return document


def check_hashes(folder: Path, hashes: dict[str, Any]) -> None:
    """The folder holds these files and no others, but for litter, which is never opened.

    Only what a walk finds is opened, so no name can lead outside. Litter that the manifest lists is a stray.
    """
    found = set()
    folders = [folder]
    while folders:
        for path in folders.pop().iterdir():
            name = path.relative_to(folder).as_posix()
            need(not path.is_symlink(), f"{say(name)} is a link")
            if path.is_dir():
                folders.append(path)
            elif is_litter(path) and name not in hashes:
                continue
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
