"""Has workers check certificates ahead of the moment at which the trusted checker asks for each.

What carries the truth is that a certificate counts as checked only if every one of its shares came back accepted. After
anything else, be it a fault in the evidence or a worker's death, this process checks the certificate by itself. So the
messages and the status are those of one process. When workers start, and how work is cut up, are heuristics.
"""

from __future__ import annotations

import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from auditor.run.spawning import worker_environment
from auditor.trusted.certificates import NO_CERTIFICATE, Checked, Checker
from auditor.verifying.shares import WHOLE, Share
from auditor.verifying.worker import Accepted

WORKERS_AFTER = 0.5  # seconds; evidence that takes less never pays for workers
LEAST_SHARE = 100_000  # bytes of one certificate
_BYTES_PER_SECOND = 1_000_000  # about the most that one process checks
_BATCH_BYTES = 50_000
_BATCHES_PER_WORKER = 8  # at least, so that the workers finish together
_SERVE = "from auditor.verifying.worker import serve; serve()"

Answers = list[Accepted | None]  # one for each file of a task


class _Task(NamedTuple):
    paths: list[Path]
    share: Share


class _Place(NamedTuple):
    """Where the answer for one share of a certificate will be."""

    answers: Future[Answers]
    position: int
    share: Share

    def answer(self) -> Accepted | None:
        return self.answers.result()[self.position]


class ParallelChecker(Checker):
    def __init__(self, jobs: int) -> None:
        super().__init__()
        self._jobs = jobs
        self._root: Path | None = None  # whose certificates are still to be listed
        self._sizes: dict[Path, int] = {}  # of those that nobody has begun
        self._due = math.inf  # when to start the workers
        self._workers: _Workers | None = None
        self._places: dict[Path, list[_Place]] = {}

    @contextmanager
    def working_on(self, root: Path) -> Iterator[None]:
        """Within the block, workers may check this certificate, or those in this folder."""
        self._root = root if self._jobs > 1 else None
        try:
            yield
        finally:
            if self._workers:
                self._workers.close()

    def check(self, path: Path) -> Checked:
        if self._root:  # only now, when a run's folder is known to hold no link to the outside
            self._sizes = _sizes_of_certificates(self._root)
            self._root = None
            self._due = time.monotonic() + WORKERS_AFTER - sum(self._sizes.values()) / _BYTES_PER_SECOND
        if self._sizes and time.monotonic() >= self._due:
            self._start_workers()
        self._sizes.pop(path, None)
        accepted = _accepted_by_all(self._places.pop(path, []))
        return accepted.received_by(self, path) if accepted else super().check(path)

    def _start_workers(self) -> None:
        self._workers = _Workers(self._jobs)
        with suppress(RuntimeError):  # a container may allow few threads; what is not dealt out is checked here
            for task in _tasks(self._sizes, self._jobs):
                answers = self._workers.submit(task)
                for position, path in enumerate(task.paths):
                    self._places.setdefault(path, []).append(_Place(answers, position, task.share))
        self._sizes = {}


def _accepted_by_all(places: list[_Place]) -> Accepted | None:
    """The first share's answer, if no share of the certificate is absent and each has accepted it."""
    is_complete = places and len(places) == places[0].share.among
    if is_complete and all(place.answer() for place in places):
        return places[0].answer()
    return None


def _sizes_of_certificates(root: Path) -> dict[Path, int]:
    """In the order of their names, which is about that in which they are asked for."""
    files = root.rglob("*.json") if root.is_dir() else [root]
    certificates = [file for file in files if not NO_CERTIFICATE.fullmatch(file.name) and os.path.isfile(file)]
    return {file: file.stat().st_size for file in sorted(certificates, key=str)}


def _tasks(sizes: dict[Path, int], jobs: int) -> Iterator[_Task]:
    """Batches of small certificates, and the shares of each that is more than one worker's part of the whole."""
    part = sum(sizes.values()) / jobs
    batch_bytes = min(_BATCH_BYTES, part / _BATCHES_PER_WORKER)
    batch: list[Path] = []
    filled = 0
    for path, size in sizes.items():
        among = min(math.ceil(size / max(part, LEAST_SHARE)), jobs)
        if among > 1:
            yield from (_Task([path], Share(number, among)) for number in range(among))
            continue
        batch.append(path)
        filled += size
        if filled >= batch_bytes:
            yield _Task(batch, WHOLE)
            batch, filled = [], 0
    if batch:
        yield _Task(batch, WHOLE)


class _Workers:
    """Threads that each talk to a process of their own, which they start at their first task.

    Unlike in a pool of loky's, a process may die at any moment, even halfway through an answer, and cost only its task.
    """

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by thread
        self._lock = threading.Lock()  # so that none starts while the others are being ended
        self._is_closed = False

    def submit(self, task: _Task) -> Future[Answers]:
        return self._threads.submit(self._run, task)

    def _run(self, task: _Task) -> Answers:
        try:
            process = self._own_process()
            assert process.stdin and process.stdout
            pickle.dump(tuple(task), process.stdin)
            process.stdin.flush()
            answers: Answers = pickle.load(process.stdout)
        except Exception:  # it died, garbled its answer, or could not start; the next task gets another
            with self._lock:
                self._end(threading.get_ident())
            return [None] * len(task.paths)
        return answers

    def _own_process(self) -> subprocess.Popen[bytes]:
        thread = threading.get_ident()
        with self._lock:
            if self._is_closed:
                raise BrokenPipeError
            if thread not in self._processes:
                self._processes[thread] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _SERVE],  # -P: import nothing from the working folder
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | worker_environment(),
                )
            return self._processes[thread]

    def _end(self, thread: int) -> None:
        process = self._processes.pop(thread, None)
        if process:
            with suppress(OSError), process:  # which closes its pipes, and waits for it
                process.kill()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown()
        for thread in list(self._processes):
            self._end(thread)
