"""Asks a source library about a file from another process, so that a crash of its native code cannot end ours.

The process is a fresh interpreter: a forked one hangs in OpenMP if its parent has trained a model. It serves later
files of the same kind too, since starting it costs more than most comparisons, and it ends when its standard input
closes. Each request and each reply is one pickle, which only these two processes write.
"""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.ensemble import Answer, Predictor

# These libraries import scikit-learn if they can, for wrappers that a file does not need. It is slow to import.
_WITHOUT_SKLEARN = ("xgboost", "lightgbm")


class CrashError(Exception):
    """The library's process ended without an answer."""


class _Process:
    def __init__(self, kind: str) -> None:
        self.owner = os.getpid()  # a forked copy of this process must not share the pipes
        self.loaded: object = None  # the predictor whose model it holds
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, kind],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )

    @property
    def usable(self) -> bool:
        return self.owner == os.getpid() and self.child.poll() is None

    def ask(self, request: Any) -> Any:
        assert self.child.stdin and self.child.stdout
        try:
            pickle.dump(request, self.child.stdin)
            self.child.stdin.flush()
            return pickle.load(self.child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.end()
            raise CrashError from None
        except BaseException:  # such as Ctrl-C, after which the reply would be taken for that of the next request
            self.end()
            raise

    def end(self) -> None:
        if self.owner == os.getpid():
            with suppress(OSError), self.child:  # which closes the pipes, and waits
                self.child.kill()


_processes: dict[str, _Process] = {}  # by the kind of source
_lock = threading.Lock()


def isolated(kind: str, make: Callable[..., Predictor], *arguments: Any) -> Predictor:
    """The predictor `make(*arguments)`, made and called in the process for this kind of source.

    It raises CrashError if that process dies. ImportError, InputError and MemoryError come back as such, and any other
    error as a RuntimeError.
    """
    identity = object()

    def predict(rows: Array) -> Answer:
        with _lock:
            if kind not in _processes or not _processes[kind].usable:
                _processes[kind] = _Process(kind)
            process = _processes[kind]
            recipe = None if process.loaded is identity else (make, arguments)
            process.loaded = None
            reply = process.ask((recipe, rows))
            if isinstance(reply, Exception):
                raise reply
            process.loaded = identity
        return Answer(*reply)

    return predict


@atexit.register
def end_processes() -> None:
    """Give back the memory that the libraries hold. A predictor that is called again starts another process."""
    while _processes:
        _processes.popitem()[1].end()


def _serve(kind: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # libraries print, and that must not mix with the replies
    if kind in _WITHOUT_SKLEARN:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
    while True:
        recipe, rows = pickle.load(sys.stdin.buffer)  # whose EOFError ends this process
        reply: Any
        try:
            with np.errstate(all="ignore"):
                if recipe:
                    make, arguments = recipe
                    predict = make(*arguments)
                reply = [None if part is None else np.asarray(part) for part in predict(rows)]
        except (ImportError, InputError, MemoryError) as error:
            reply = error
        except Exception as error:  # a library's own class of error would make the other process import that library
            reply = RuntimeError(str(error))
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
