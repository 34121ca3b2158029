"""A worker process, from both sides of its pipes.

It is a fresh interpreter that never imports the user's script. When its input closes, because the run was interrupted
or killed, it ends its search, answers with what it has proven, and exits.
"""

from __future__ import annotations

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from auditor.run.tasks import Done, Task, Worker
from auditor.solvers.budget import INTERRUPTED

_ATTEMPTS = 3


class Process:
    """A worker that dies is replaced, and its batch is run again."""

    def __init__(self, job: bytes, scratch: Path) -> None:
        self._setup, self._lock, self._closed = (job, scratch), threading.Lock(), False
        self._child: subprocess.Popen[bytes] | None = None

    def start(self) -> Callable[[list[Task]], list[Done]]:
        self.run([])
        return self.run

    def run(self, batch: list[Task]) -> list[Done]:
        for _ in range(_ATTEMPTS):
            try:
                if self._child is None:
                    self._spawn()
                    self._ask(self._setup)
                return self._ask(batch)
            except (EOFError, pickle.UnpicklingError, BrokenPipeError):
                self._end()
                if INTERRUPTED.is_set() or self._closed:
                    return []
        raise RuntimeError(f"a worker died {_ATTEMPTS} times in a row; if memory is short, try fewer --jobs")

    def _spawn(self) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        with self._lock:
            if not self._closed:
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=environment,
                    start_new_session=True,
                )

    def _ask(self, message: Any) -> list[Done]:
        with self._lock:
            if not (child := self._child) or not child.stdin or child.stdin.closed:
                raise EOFError
            pickle.dump(message, child.stdin)
            child.stdin.flush()
        answer = pickle.load(cast(IO[bytes], child.stdout))
        if isinstance(answer, BaseException):
            raise answer
        return cast(list[Done], answer)

    def interrupt(self) -> None:
        with self._lock, suppress(OSError):
            if self._child and self._child.stdin:
                self._child.stdin.close()

    def _end(self) -> None:
        if child := self._child:
            child.kill()
        with self._lock, suppress(OSError):
            child, self._child = self._child, None
            if child:
                with child:
                    child.kill()

    def close(self) -> None:
        self._closed = True
        self._end()


def _serve() -> None:
    answers, inbox = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[Any]()
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(sys.stdin.buffer))
        INTERRUPTED.set()
        inbox.put(None)

    threading.Thread(target=listen, daemon=True).start()
    worker = None
    while (message := inbox.get()) is not None:
        answer: Any = []
        try:
            if worker is None:
                worker = Worker(pickle.loads(message[0]), message[1]).prepare()
            else:
                answer = worker.run(message)
        except Exception as error:
            answer = error
        with suppress(BrokenPipeError):
            pickle.dump(answer, answers)
            answers.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
