"""A bundle as one ZIP file: the folder `evidence` and, if it is signed, the signature beside it.

ZIP states every name and size up front, so an archive past a limit is refused before anything is expanded.
"""

from __future__ import annotations

import io
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from auditor.errors import InputError
from auditor.evidence.files import write_whole
from auditor.evidence.manifest import files_in
from auditor.trusted.reading import Invalid, need, say

MOST_MEMBERS, MOST_BYTES, MOST_INDEX_BYTES = 500_000, 32 << 30, 96 << 20
MOST_RATIO, RATIO_FROM = 200, 64 << 20
_PART = r"[\w-](?:[\w. -]{0,200}[\w-])?"  # so never `..`, a drive, a backslash or a control character
_NAME = re.compile(rf"(?:{_PART}/){{0,4}}{_PART}/?")
_FOLDER = "evidence"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


def signature_of(bundle: Path) -> Path:
    """A signature covers the manifest, so it cannot be among the files that the manifest lists."""
    return Path(f"{bundle.resolve()}.dsse.json")


def bundle_in(folder: Path) -> Path | None:
    """The folder itself if it is sealed, or else the sealed folder that it holds with nothing but a signature."""
    if (folder / "manifest.json").exists():
        return folder
    inner = next((manifest.parent for manifest in folder.glob("*/manifest.json")), None)
    alone = inner and all(path.name in (inner.name, signature_of(inner).name) for path in folder.iterdir())
    return inner if alone else None


def is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK" or path.suffix.lower() == ".zip"


def write_archive(bundle: Path, out: Path, signature: bytes | None) -> None:
    """Only names and contents reach the archive: no time, owner, mode or order of the file system."""
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name in sorted(files_in(bundle)):
                member = _member(f"{_FOLDER}/{name}", (bundle / name).stat().st_size)
                with (bundle / name).open("rb") as source, archive.open(member, "w") as target:
                    shutil.copyfileobj(source, target)
            if signature:
                archive.writestr(_member(signature_of(Path(_FOLDER)).name, len(signature)), signature)
        try:
            _check_members(archive.infolist(), file.tell())
        except Invalid as fault:
            raise InputError(f"{out}: `audit verify` would refuse it: {fault}; send the folder instead") from None
        file.seek(0)
        write_whole(out, iter(partial(file.read, 1 << 20), b""))


def _member(name: str, size: int) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
    member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o644) << 16
    member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, size
    return member


class _Guarded(io.BufferedReader):
    """zipfile reads the index in one call and then makes an object of each entry, so that call is where to stop it."""

    indexing = True

    def read(self, size: int | None = -1, /) -> bytes:
        need((size or 0) <= MOST_INDEX_BYTES, f"the archive's index is larger than {MOST_INDEX_BYTES >> 20} MiB")
        data = super().read(size)
        if self.indexing:
            _check_count(data.count(b"PK\1\2"))
        return data


def _check_count(members: int) -> None:
    need(members <= MOST_MEMBERS, f"the archive has more than {MOST_MEMBERS:,} members")


def _check_members(members: list[zipfile.ZipInfo], packed: int) -> None:
    _check_count(len(members))
    size = sum(member.file_size for member in members)
    need(size <= MOST_BYTES, f"the archive expands to more than {MOST_BYTES >> 30} GiB")
    need(size <= max(RATIO_FROM, MOST_RATIO * packed), f"the archive expands to more than {MOST_RATIO} times its size")
    seen = set()
    for member in members:
        folded = member.filename.casefold().rstrip("/")  # some file systems ignore case
        if member.filename != member.orig_filename or not _NAME.fullmatch(member.filename):
            fault = "is not a plain path inside the archive"
        elif stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            fault = "is a link or a special file"
        elif folded in seen:
            fault = "appears twice"
        elif member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            fault = "is encrypted, or compressed by another method than deflate"  # zipfile bounds no other's memory
        elif not 0 <= member.header_offset < packed:
            fault = "lies outside the archive"
        else:
            seen.add(folded)
            continue
        raise Invalid(f"the member {say(member.orig_filename[:200])} {fault}")


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The archive's bundle, in a temporary folder. Raises Invalid for anything but a sound archive of one bundle."""
    with tempfile.TemporaryDirectory(prefix="treeproof-") as scratch:
        root = Path(scratch, "archive")  # a level down, so that what lies beside a bundle is always ours
        try:
            with _Guarded(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
                file.indexing = False
                _check_members(archive.infolist(), path.stat().st_size)
                for member in archive.infolist():
                    if not member.is_dir():
                        with archive.open(member) as source:  # which yields no more than the stated size
                            _create(root / member.filename, source)
        except (*_DAMAGE, FileExistsError, NotADirectoryError) as fault:
            raise Invalid(f"the archive is damaged or cut short ({say(str(fault)[:120])})") from None
        if (bundle := bundle_in(root)) is None:
            raise Invalid("the archive must hold one folder with a manifest.json, its signature, and nothing else")
        yield bundle


def _create(path: Path, source: IO[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as target:
        shutil.copyfileobj(source, target)
