"""What a new process inherits. loky starts the workers and, with the first, two trackers that free their semaphores."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

_SPARE_FILES = 256  # for starting one worker, and for the run's own files
_ENVIRONMENT_LOCK = threading.Lock()


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_environment() -> dict[str, str]:
    return {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OPENBLAS_NUM_THREADS": "1",
        # loky takes a worker that grows for one that leaks, and would put one without the job in its place.
        "LOKY_MAX_MEMORY_LEAK_SIZE": str(sys.maxsize),
    }


@contextmanager
def spawning() -> Iterator[None]:
    """The setting in which to start a worker."""
    with ExitStack() as stack:
        stack.enter_context(_safe_path())
        if sys.platform != "win32":
            _allow_more_open_files()
            stack.enter_context(_ctrl_c_blocked())
        yield


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keep a new Python from importing, say, a `random.py` that lies in the current folder.

    The trackers can be given no environment but this process's own.
    """
    with _ENVIRONMENT_LOCK:
        before = os.environ.get("PYTHONSAFEPATH")
        os.environ["PYTHONSAFEPATH"] = "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ["PYTHONSAFEPATH"]
            else:
                os.environ["PYTHONSAFEPATH"] = before


def _allow_more_open_files() -> None:
    """Each worker keeps nine files open here, which on a large machine passes the usual soft limit of 1,024."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = len(os.listdir("/dev/fd")) + _SPARE_FILES
    if soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard), hard))


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too. One that inherits the block is deaf to it even while it starts."""
    resource_tracker.ensure_running()  # first, since starting it lifts any block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
