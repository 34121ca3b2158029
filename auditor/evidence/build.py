"""Tells one build of treeproof from another, even of the same version number."""

import hashlib
from functools import cache
from pathlib import Path

_SOURCES = (".py", ".json", ".html", ".css", ".js")
_HEX_DIGITS = 16


@cache
def build() -> str:
    """A hash of the installed sources. The same build words the same evidence in the same way, byte for byte."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    names = (path.relative_to(package).as_posix() for path in package.rglob("*") if path.suffix in _SOURCES)
    for name in sorted(names):
        content = (package / name).read_bytes().replace(b"\r\n", b"\n")  # git may check out either
        digest.update(f"{name} {len(content)}\n".encode() + content)
    return digest.hexdigest()[:_HEX_DIGITS]
