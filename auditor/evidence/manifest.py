"""A bundle is built in a folder of its own, sealed by its manifest, and only then takes the place of the one before."""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.files import write_whole

FORMAT = "treeproof-manifest"
_EARLIER = "earlier"  # where the bundle that is being replaced waits, beside the new one
_LITTER_NAME = re.compile(r"\.DS_Store|\._.*|[Tt]humbs\.db|[Dd]esktop\.ini")  # what the checker, too, passes over


class Pairs(NamedTuple):
    """A JSON object that is too large to hold."""

    items: Iterable[tuple[str, Any]]


compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def streamed(value: Any, indent: str = "") -> Iterator[bytes]:
    """The value as JSON, piece by piece, so that memory stays flat.

    Objects, and lists that hold any, are indented. Each item of an iterator or of Pairs is one compact line.
    """
    if isinstance(value, Pairs):
        members = (f"{compact(key)}:{compact(item)}" for key, item in value.items)
        yield from _line_by_line("{", members, "}", indent)
    elif isinstance(value, Iterator):
        yield from _line_by_line("[", map(compact, value), "]", indent)
    elif isinstance(value, dict) and value:
        labelled = ((f"{compact(key)}: ", item) for key, item in value.items())
        yield from _indented("{", labelled, "}", indent)
        if not indent:
            yield b"\n"  # the end of the file
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        yield from _indented("[", (("", item) for item in value), "]", indent)
    else:
        yield compact(value).encode()


def _line_by_line(opening: str, lines: Iterable[str], closing: str, indent: str) -> Iterator[bytes]:
    yield opening.encode()
    separator = ""
    for line in lines:
        yield f"{separator}\n{line}".encode()
        separator = ","
    yield f"\n{indent}{closing}".encode()


def _indented(opening: str, labelled: Iterable[tuple[str, Any]], closing: str, indent: str) -> Iterator[bytes]:
    yield opening.encode()
    deeper = indent + " "
    separator = ""
    for label, item in labelled:
        yield f"{separator}\n{deeper}{label}".encode()
        yield from streamed(item, deeper)
        separator = ","
    yield f"\n{indent}{closing}".encode()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: str | Path, prefix: str = "") -> Iterator[str]:
    """Everything but folders, by relative path. Links are not followed."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from files_in(entry.path, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name


def seal(folder: Path, files: Iterable[tuple[str, str]], status: str, checks: list[dict[str, Any]]) -> None:
    """Write the manifest, without which no checker takes the folder for complete."""
    manifest = {"format": FORMAT, "version": 1, "status": status, "checks": checks, "files": Pairs(files)}
    write_whole(folder / "manifest.json", streamed(manifest))


def require_replaceable(out: Path) -> None:
    """Raise InputError unless `out` is absent, or holds nothing but an earlier run and a desktop's litter."""
    remedy = "name a new or empty folder with --out"
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out}: this is not a folder; {remedy}")
    if os.path.ismount(out) or Path.cwd().is_relative_to(out):
        raise InputError(f"{out}: a run replaces its folder whole, so name a folder inside this one with --out")
    listed = _listed_files(out)
    for name in files_in(out):
        if name not in listed and not _LITTER_NAME.fullmatch(posixpath.basename(name)):
            raise InputError(f"{out}: it holds {name!r}, which is no part of an earlier run; move that, or {remedy}")


def _listed_files(folder: Path) -> set[str]:
    """The folder's manifest and the files that it lists; none if it has no manifest of ours."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        if manifest["format"] != FORMAT:
            return set()
        return {"manifest.json", *manifest["files"]}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return set()


def publish(bundle: Path, out: Path) -> None:
    """Move the bundle to `out` by two renames, so that `out` is always the earlier bundle, nothing, or the new one."""
    require_replaceable(out)
    earlier = bundle.with_name(_EARLIER)
    if out.exists():
        shutil.rmtree(earlier, ignore_errors=True)
        out.rename(earlier)
    bundle.rename(out)
    shutil.rmtree(earlier, ignore_errors=True)


def recover(bundle: Path, out: Path) -> None:
    """Put the earlier bundle back if a run was killed between the two renames."""
    earlier = bundle.with_name(_EARLIER)
    if bundle.exists() and earlier.exists() and not out.exists():
        earlier.rename(out)
