"""A bundle as one ZIP file: the folder `evidence` and, if it is signed, the signature beside it.

ZIP states every name and size up front, so an archive past a limit is refused before anything is expanded.
"""

from __future__ import annotations

import io
import posixpath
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
from auditor.evidence.manifest import files_in
from auditor.files import write_whole
from auditor.trusted.bundle.files import LITTER_NAME, is_litter
from auditor.trusted.reading import Invalid, need, say

_MIB = 2**20
_GIB = 2**30
MOST_MEMBERS = 500_000
MOST_BYTES = 32 * _GIB  # once expanded
MOST_INDEX_BYTES = 96 * _MIB
MOST_RATIO = 200  # of the expanded size to the archive's
RATIO_FROM = 64 * _MIB  # any archive may expand to this much

# From the ZIP format.
_MAGIC = b"PK"
_INDEX_ENTRY_MAGIC = b"PK\1\2"
_EARLIEST_TIME = (1980, 1, 1, 0, 0, 0)
_MADE_ON_UNIX = 3
_MODE_SHIFT = 16  # a member's Unix mode is the high half of `external_attr`
_NO_FILE_TYPE = 0  # as in an archive that was not made on Unix
_ENCRYPTED_FLAG = 1

_PART = r"[\w-](?:[\w. -]{0,200}[\w-])?"  # so never `..`, a drive, a backslash or a control character
_NAME = re.compile(rf"(?:{_PART}/){{0,4}}{_PART}/?")
_LITTER_PATH = re.compile(rf"(?:{_PART}/){{0,5}}[\w. -]{{1,204}}")  # macOS puts its own a level down, in __MACOSX
_FOLDER = "evidence"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


def signature_of(bundle: Path) -> Path:
    """Where the bundle's signature lies: beside it, since it covers the manifest and so cannot be listed there."""
    return Path(f"{bundle.resolve()}.dsse.json")


def bundle_in(folder: Path) -> Path | None:
    """The folder itself if it is sealed, or else the sealed folder that it holds with nothing but a signature."""
    if (folder / "manifest.json").exists():
        return folder
    manifest = next(folder.glob("*/manifest.json"), None)
    if manifest is None:
        return None
    inner = manifest.parent
    allowed = (inner.name, signature_of(inner).name)
    if all(path.name in allowed or _is_all_litter(path) for path in folder.iterdir()):
        return inner
    return None


def _is_all_litter(path: Path) -> bool:
    """Other systems than macOS unpack its archives with a folder __MACOSX, which is full of litter."""
    if path.name == "__MACOSX" and path.is_dir() and not path.is_symlink():
        return all(is_litter(path / name) for name in files_in(path))
    return is_litter(path)


def is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC or path.suffix.lower() == ".zip"


def write_archive(bundle: Path, out: Path, signature: bytes | None) -> None:
    """Write the same bytes for the same files: no time, owner, mode or order of the file system reaches the archive."""
    names = sorted(name for name in files_in(bundle) if not is_litter(bundle / name))
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name in names:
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
        write_whole(out, iter(partial(file.read, _MIB), b""))


def _member(name: str, size: int) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, _EARLIEST_TIME)
    member.create_system = _MADE_ON_UNIX
    member.external_attr = (stat.S_IFREG | 0o644) << _MODE_SHIFT
    member.compress_type = zipfile.ZIP_DEFLATED
    member.file_size = size
    return member


class _Guarded(io.BufferedReader):
    """A file that refuses to yield an index which is too large, or has too many entries.

    zipfile reads the index in one call and then makes an object of each entry, so that call is where to stop it.
    """

    indexing = True

    def read(self, size: int | None = -1, /) -> bytes:
        need((size or 0) <= MOST_INDEX_BYTES, f"the archive's index is larger than {MOST_INDEX_BYTES // _MIB} MiB")
        data = super().read(size)
        if self.indexing:
            _check_count(data.count(_INDEX_ENTRY_MAGIC))
        return data


def _check_count(members: int) -> None:
    need(members <= MOST_MEMBERS, f"the archive has more than {MOST_MEMBERS:,} members")


def _check_members(members: list[zipfile.ZipInfo], archive_size: int) -> None:
    _check_count(len(members))
    expanded = sum(member.file_size for member in members)
    need(expanded <= MOST_BYTES, f"the archive expands to more than {MOST_BYTES // _GIB} GiB")
    allowed = max(RATIO_FROM, MOST_RATIO * archive_size)
    need(expanded <= allowed, f"the archive expands to more than {MOST_RATIO} times its size")
    seen: set[str] = set()
    for member in members:
        if fault := _fault_of(member, seen, archive_size):
            raise Invalid(f"the member {say(member.orig_filename[:200])} {fault}")
        seen.add(_folded_name(member))


def _fault_of(member: zipfile.ZipInfo, seen: set[str], archive_size: int) -> str | None:
    """What is wrong with a member, as the end of a sentence. `seen` has the folded names of those before it."""
    plain = _LITTER_PATH if _is_litter_member(member) else _NAME
    if member.filename != member.orig_filename or not plain.fullmatch(member.filename):
        return "is not a plain path inside the archive"
    file_type = stat.S_IFMT(member.external_attr >> _MODE_SHIFT)
    if file_type not in (_NO_FILE_TYPE, stat.S_IFREG, stat.S_IFDIR):
        return "is a link or a special file"
    if _folded_name(member) in seen:
        return "appears twice"
    encrypted = member.flag_bits & _ENCRYPTED_FLAG
    if encrypted or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is encrypted, or compressed by another method than deflate"  # zipfile bounds no other's memory
    if not 0 <= member.header_offset < archive_size:
        return "lies outside the archive"
    return None


def _is_litter_member(member: zipfile.ZipInfo) -> bool:
    return bool(LITTER_NAME.fullmatch(posixpath.basename(member.filename)))


def _folded_name(member: zipfile.ZipInfo) -> str:
    """The name as a file system that ignores case sees it."""
    return member.filename.casefold().rstrip("/")


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The archive's bundle, in a temporary folder. Raises Invalid for anything but a sound archive of one bundle."""
    with tempfile.TemporaryDirectory(prefix="treeproof-") as scratch:
        root = Path(scratch, "archive")  # a level down, so that what lies beside a bundle is always ours
        try:
            _extract(path, root)
        except (*_DAMAGE, FileExistsError, NotADirectoryError) as fault:
            raise Invalid(f"the archive is damaged or cut short ({say(str(fault)[:120])})") from None
        bundle = bundle_in(root) or _bundle_in_wrapper(root)
        if bundle is None:
            raise Invalid("the archive must hold one folder with a manifest.json, its signature, and nothing else")
        yield bundle


def _bundle_in_wrapper(root: Path) -> Path | None:
    """A desktop unpacks a signed archive into a new folder, and it is that folder which gets zipped again."""
    entries = list(root.glob("*"))
    return bundle_in(entries[0]) if len(entries) == 1 and entries[0].is_dir() else None


def _extract(path: Path, root: Path) -> None:
    with _Guarded(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
        file.indexing = False
        _check_members(archive.infolist(), path.stat().st_size)
        for member in archive.infolist():
            if not member.is_dir() and not _is_litter_member(member):
                with archive.open(member) as source:  # which yields no more than the stated size
                    _create(root / member.filename, source)


def _create(path: Path, source: IO[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as target:
        shutil.copyfileobj(source, target)
