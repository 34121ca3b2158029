"""numba's compiler, with its cache on disk wherever that is possible and safe.

numba keeps compiled code in NUMBA_CACHE_DIR, or else beside the source, or else in the user's home. If it can write to
none of them, as in a locked-down container, `njit(cache=True)` fails. It also runs whatever it finds in its cache, so a
home that others can write, such as /tmp, will not do. In both cases each process compiles for itself.

numba tells whether its cache is stale by the kernel's own file alone, and some releases by that file's time. Here the
cache's files are named by the contents of every source that the kernel can reach, so that they survive a reinstall,
and never an upgrade that changes a kernel.

treeproof's own kernels use this too. It lies here because `qdl` imports nothing of `auditor`.
"""

import hashlib
import inspect
import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = 0
_uncached: list[str] = []  # the names of such kernels
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`njit` with these options, for a kernel that releases the GIL and is cached if it may be."""

    def decorate(function: Function) -> Function:
        kernel = njit(nogil=True, **options)(function)
        if _may_cache(function):
            kernel._cache = _Cache(function)  # where `cache=True` puts numba's own
        else:
            _uncached.append(function.__name__)
        return cast(Function, kernel)

    return decorate


def is_cached() -> bool:
    """Whether all the kernels that have been imported are kept on disk."""
    return not _uncached


def how_often() -> str:
    """What to tell a user who waits for the compiler."""
    if is_cached():
        return "This happens once and takes up to half a minute."
    return "This takes up to a minute each time. To do it once, set NUMBA_CACHE_DIR to a folder only you can write."


def at_first_compile(action: Callable[[], object]) -> AbstractContextManager[object]:
    """Within the block, do this once, if numba starts on any kernel that is not in its cache."""
    return cast(AbstractContextManager[object], event.install_listener("numba:compile", _Once(action)))


class _Once(event.Listener):  # type: ignore[misc]
    def __init__(self, action: Callable[[], object]) -> None:
        self._action = action
        self._is_done = False

    def on_start(self, _: object) -> None:
        if not self._is_done:
            self._is_done = True
            self._action()

    def on_end(self, _: object) -> None:
        pass


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache of one kernel, in files that bear the digest of its sources."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = Path(inspect.getfile(function))
        self._kernel = f"{source.stem}.{function.__name__}"
        self._digest = _digest_of_sources(source, function.__module__)
        name = f"{self._kernel}-{self._digest}.{sys.implementation.cache_tag}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=self._digest)

    def save_overload(self, signature: Any, result: Any) -> None:
        """Save the code, and delete that of other sources, or a cache that is kept would grow with each upgrade."""
        super().save_overload(signature, result)
        for file in Path(self.cache_path).glob(f"{self._kernel}-*.nb[ic]"):
            if self._digest not in file.name:
                file.unlink(missing_ok=True)


def _digest_of_sources(source: Path, module: str) -> str:
    """A hash of the module's file, and of all that it imports of its own package and of qdl, however indirectly."""
    root = source.parents[module.count(".")]
    packages = (module.partition(".")[0], "qdl")
    files = [source]
    for file in files:  # which grows meanwhile
        files += [each for each in _imported_by(file, root, packages) if each not in files]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:16]


@cache
def _imported_by(file: Path, root: Path, packages: tuple[str, ...]) -> list[Path]:
    """The files of these packages that the file's imports name. Parsing it in full would slow every start."""
    modules: list[str] = []
    for origin, listed in _IMPORT.findall(file.read_text(encoding="utf-8")):
        names = re.findall(r"[\w.]+", listed)
        modules += [origin, *(f"{origin}.{name}" for name in names)] if origin else names
    paths = [os.path.join(root, *name.split(".")) for name in dict.fromkeys(modules) if name.split(".")[0] in packages]
    candidates = [path + ending for path in paths for ending in (".py", "/__init__.py")]
    return [Path(candidate) for candidate in candidates if os.path.isfile(candidate)]


def _may_cache(function: Callable[..., Any]) -> bool:
    try:
        folder = Path(FunctionCache(function).cache_path)
    except RuntimeError:  # there is no folder that numba can write
        return False
    if folder.parent == Path(inspect.getfile(function)).parent:  # whoever can write there can change the program too
        return True
    chosen_by_the_user = bool(config.CACHE_DIR) and folder.is_relative_to(config.CACHE_DIR)
    return chosen_by_the_user or _is_private(folder.resolve())


def _is_private(folder: Path) -> bool:
    """Whether no other user but root can write to the folder, or put another in its place."""
    if sys.platform == "win32":  # where the mode says nothing, and a user's profile is closed to others
        return True
    for path in (folder, *folder.parents):
        status = path.stat()
        if status.st_uid not in (_ROOT, os.geteuid()):
            return False
        guards_its_entries = path != folder and status.st_mode & stat.S_ISVTX  # as /tmp does
        if _is_shared(status) and not guards_its_entries:
            return False
    return True


def _is_shared(status: os.stat_result) -> bool:
    """Many systems give each user a group of their own, with the same number, and let it write."""
    group_writes = status.st_mode & stat.S_IWGRP and status.st_gid != status.st_uid
    return bool(group_writes or status.st_mode & stat.S_IWOTH)
