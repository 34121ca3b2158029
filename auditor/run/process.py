"""A worker process, run by loky: a fresh interpreter that never imports the user's script.

Each worker has an executor to itself, because loky answers one death by killing all the workers of that executor.
"""

from __future__ import annotations

import json
import os
import pickle
import secrets
import signal
import threading
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from loky import ProcessPoolExecutor
from loky.backend import get_context

from auditor.run.cut_short import CutShortError
from auditor.run.spawning import spawning, worker_environment
from auditor.run.tasks import Done, File, Task, Worker
from auditor.solvers.budget import INTERRUPTED

_MOST_DEATHS = 3
_STDOUT = 1
_STDERR = 2


class ProcessLane:
    """Takes three steps, each with a future of its own: start a worker, send it the job, and run the batch.

    A worker that dies is replaced, and the steps begin again.
    """

    def __init__(self, pickled_job: bytes, scratch: Path) -> None:
        self._pickled_job = pickled_job
        self._scratch = scratch
        self._results_file = scratch / f"results-{secrets.token_hex(6)}.json"
        self._process: _Process | None = None
        self._has_job = False
        self._deaths_in_a_row = 0

    def submit(self, batch: list[Task]) -> Future[Any]:
        if self._process is None:
            self._process = _Process()
            self._has_job = False
            return self._process.started
        try:
            if not self._has_job:
                self._has_job = True
                return self._process.executor.submit(_load, self._pickled_job, self._scratch)
            return self._process.executor.submit(_run, batch, self._results_file)
        except BrokenExecutor:  # it died while it was idle
            self._count_death()
            return self.submit(batch)

    def results(self, finished: Future[Path | None]) -> list[Done] | None:
        try:
            results_file = finished.result()
        except BrokenExecutor:
            self._count_death()
            return None
        if results_file is None:
            return None
        self._deaths_in_a_row = 0
        return _read_results(results_file)

    def interrupt(self) -> None:
        if self._process:
            self._process.interrupt()

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None

    def _count_death(self) -> None:
        self.close()
        self._deaths_in_a_row += 1
        if self._deaths_in_a_row == _MOST_DEATHS and not INTERRUPTED.is_set():
            raise CutShortError(
                f"a worker died {_MOST_DEATHS} times in a row, most likely killed for lack of memory; "
                "give the run more memory, or fewer --jobs"
            )


class _Process:
    """An executor with one worker, and the lifeline that `_watch` holds there.

    loky has no way to reach a worker in the middle of a call, and its workers outlive a parent that is killed.
    """

    def __init__(self) -> None:
        with spawning():
            self._far_end, self._lifeline = Pipe(duplex=False)
            self.executor: Executor = ProcessPoolExecutor(
                max_workers=1,
                context=get_context("loky"),
                initializer=_begin,
                initargs=(self._far_end,),
                env=worker_environment(),
            )
            # The job is sent only after this call. If the run ended before the worker had read a large job, a thread
            # of loky's would wait for ever to write it.
            self.started: Future[None] = self.executor.submit(_do_nothing)
        self._interrupted = False

    def interrupt(self) -> None:
        if not self._interrupted:
            self._interrupted = True
            self._lifeline.send_bytes(b"")

    def kill(self) -> None:
        self.executor.shutdown(kill_workers=True)  # type: ignore[call-arg]
        self._lifeline.close()
        self._far_end.close()


def _read_results(path: Path) -> list[Done]:
    results = []
    for fields in json.loads(path.read_bytes()):
        done = Done(*fields)
        position, number = done.task
        results.append(done._replace(task=(position, number), files=[File(*file) for file in done.files]))
    return results


# The rest runs in the worker.

_worker: Worker


def _begin(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(_STDERR, _STDOUT)  # whatever a library prints must not mix with the command's output
    threading.Thread(target=_watch, args=(lifeline,), daemon=True).start()


def _watch(lifeline: Connection) -> None:
    """A message means Ctrl-C, so searches return what they have proven. The line closes when the parent dies."""
    with suppress(EOFError):
        while True:
            lifeline.recv_bytes()
            INTERRUPTED.set()
    os._exit(1)


def _do_nothing() -> None:
    pass


def _load(pickled_job: bytes, scratch: Path) -> None:
    global _worker
    _worker = Worker(pickle.loads(pickled_job), scratch).prepare()


def _run(batch: list[Task], results_file: Path) -> Path:
    """The file that now holds the results.

    They would not fit in loky's pipe at once, and loky waits for ever if a worker is killed halfway through an answer.
    """
    results_file.write_bytes(json.dumps(_worker.run(batch)).encode())
    return results_file
