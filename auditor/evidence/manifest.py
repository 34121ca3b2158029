"""A bundle is built in a folder of its own, sealed by its manifest, and only then takes the place of the one before."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.evidence.files import write_whole

FORMAT = "treeproof-manifest"


class Pairs(NamedTuple):
    """A JSON object that is too large to hold."""

    items: Iterable[tuple[str, Any]]


compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def streamed(value: Any, indent: str = "") -> Iterator[bytes]:
    """JSON in flat memory. The items of an iterator or of Pairs get a line each, and only those are not indented."""
    if isinstance(value, Pairs | Iterator):
        pairs = isinstance(value, Pairs)
        lines = (
            (f"{compact(k)}:{compact(v)}" for k, v in value.items) if isinstance(value, Pairs) else map(compact, value)
        )
        yield b"{" if pairs else b"["
        for i, line in enumerate(lines):
            yield f"{',' * bool(i)}\n{line}".encode()
        yield f"\n{indent}{'}' if pairs else ']'}".encode()
    elif isinstance(value, dict) and value:
        for i, (key, item) in enumerate(value.items()):
            yield f"{',' if i else '{'}\n{indent} {compact(key)}: ".encode()
            yield from streamed(item, indent + " ")
        yield f"\n{indent}}}".encode() + b"\n" * (not indent)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for i, item in enumerate(value):
            yield f"{',' if i else '['}\n{indent} ".encode()
            yield from streamed(item, indent + " ")
        yield f"\n{indent}]".encode()
    else:
        yield compact(value).encode()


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
    """Only a run's own files are ever replaced."""
    remedy = "name a new or empty folder with --out"
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out}: this is not a folder; {remedy}")
    if os.path.ismount(out) or Path.cwd().is_relative_to(out):
        raise InputError(f"{out}: a run replaces its folder whole, so name a folder inside this one with --out")
    try:
        manifest = json.loads((out / "manifest.json").read_bytes())
        ours = {"manifest.json", *manifest["files"]} if manifest["format"] == FORMAT else set()
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        ours = set()
    if foreign := next((name for name in files_in(out) if name not in ours), None):
        raise InputError(f"{out}: it holds {foreign!r}, which is no part of an earlier run; move that, or {remedy}")


def publish(bundle: Path, out: Path) -> None:
    """Two renames. At every moment `out` is the earlier bundle, nothing, or the new bundle."""
    require_replaceable(out)
    earlier = bundle.with_name("earlier")
    if out.exists():
        shutil.rmtree(earlier, ignore_errors=True)
        out.rename(earlier)
    bundle.rename(out)
    shutil.rmtree(earlier, ignore_errors=True)


def recover(bundle: Path, out: Path) -> None:
    """Put the earlier bundle back if a run was killed between the two renames."""
    if bundle.exists() and (earlier := bundle.with_name("earlier")).exists() and not out.exists():
        earlier.rename(out)
