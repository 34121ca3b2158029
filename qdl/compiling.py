"""numba's compiler, with its cache on disk wherever that is possible and safe.

numba keeps compiled code in NUMBA_CACHE_DIR, or else beside the source, or else in the user's home. If it can write to
none of them, as in a locked-down container, `njit(cache=True)` fails. It also runs whatever it finds in its cache, so a
home that others can write, such as /tmp, will not do. In both cases each process compiles for itself.

treeproof's own kernels use this too. It lies here because `qdl` imports nothing of `auditor`.
"""

import inspect
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = 0
_uncached: list[str] = []  # the names of such kernels


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`njit` with these options, for a kernel that releases the GIL and is cached if it may be."""

    def decorate(function: Function) -> Function:
        cache = _may_cache(function)
        if not cache:
            _uncached.append(function.__name__)
        return cast(Function, njit(cache=cache, nogil=True, **options)(function))

    return decorate


def how_often() -> str:
    """What to tell a user who waits for the compiler."""
    if not _uncached:
        return "This happens once and takes up to a minute."
    return "This takes up to a minute each time. To do it once, set NUMBA_CACHE_DIR to a folder only you can write."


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
