"""Deals batches of tasks to lanes: this process, loky's worker processes, or the threads of a Dask cluster.

What carries the truth is that a task goes back in the queue unless its result has come. The sizes of the batches, and
when workers start, are heuristics: they change only the speed.
"""

from __future__ import annotations

import math
import multiprocessing
import pickle
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from auditor.run.lanes import Lane, ThreadLane
from auditor.run.tasks import Done, Job, Task, Worker
from auditor.solvers.budget import INTERRUPTED

if TYPE_CHECKING:
    from auditor.run.process import ProcessLane

WORKERS_AFTER = 0.5  # seconds; a case that is done by then never pays for workers
_POLL_SECONDS = 0.05  # how soon Ctrl-C is noticed, and that the workers are due
_LARGEST_BATCH = 512
_SHARES_PER_LANE = 4  # a batch is at most one share of what waits, so that the lanes finish together

Batches = Generator[list[Done], None, None]


def completed(
    job: Job, local: Worker, tasks: Iterator[Task], scratch: Path, jobs: int, scheduler: str | None
) -> Batches:
    """Results in the order in which they finish. After Ctrl-C, the tasks that have not begun get none."""
    dealer = _Dealer(tasks, jobs)
    if scheduler:
        return _on_cluster(dealer, job, scheduler)
    if multiprocessing.current_process().daemon:  # such as a worker of multiprocessing.Pool, which may start no process
        jobs = 1
    return _on_this_machine(dealer, job, local, scratch, most_workers=jobs - 1)


def _on_cluster(dealer: _Dealer, job: Job, scheduler: str) -> Batches:
    """Ctrl-C cannot reach the cluster's searches, so it abandons them."""
    from auditor.run.cluster import Cluster

    with closing(Cluster(scheduler, pickle.dumps(job))) as cluster:
        for _ in range(cluster.lanes):
            dealer.add(ThreadLane(cluster.run))
        while dealer.has_work() and not INTERRUPTED.is_set():
            yield from dealer.turn()
            cluster.require_workers()


def _on_this_machine(dealer: _Dealer, job: Job, local: Worker, scratch: Path, most_workers: int) -> Batches:
    """This process begins at once. Workers join it if tasks still wait after `WORKERS_AFTER`."""
    pickled_job = pickle.dumps(job) if most_workers else b""  # now, before `local` starts to fill the job's caches
    workers: list[ProcessLane] = []
    workers_due = time.monotonic() + WORKERS_AFTER
    dealer.add(ThreadLane(local.run))
    with ExitStack() as stack:
        while dealer.has_work():
            if INTERRUPTED.is_set():
                for worker in workers:
                    worker.interrupt()
            elif time.monotonic() > workers_due:
                while len(workers) < min(most_workers, len(dealer.waiting)):
                    from auditor.run.process import ProcessLane  # a short run does not even import loky

                    worker = stack.enter_context(closing(ProcessLane(pickled_job, scratch)))
                    try:
                        dealer.add(worker)
                    except OSError:  # a container may have no /dev/shm, or allow few processes; go on with what runs
                        most_workers = len(workers)
                    else:
                        workers.append(worker)
            yield from dealer.turn()


def _has_failed(future: Future[Any]) -> bool:
    return future.exception() is not None


class _Running(NamedTuple):
    lane: Lane
    batch: list[Task]


class _Idle(NamedTuple):
    lane: Lane
    most_tasks: int  # in its next batch


class _Dealer:
    """Keeps every lane busy, and reads only so far ahead in `tasks` that memory stays flat."""

    def __init__(self, tasks: Iterator[Task], jobs: int) -> None:
        self._tasks = tasks
        self._jobs = jobs
        self.waiting = deque(islice(tasks, max(jobs, _LARGEST_BATCH)))
        self._running: dict[Future[Any], _Running] = {}
        self._idle: deque[_Idle] = deque()

    def add(self, lane: Lane) -> None:
        """A lane's first batch is empty, so that no task waits for a worker that is still starting."""
        self._submit(lane, [])

    def has_work(self) -> bool:
        if self.waiting and not INTERRUPTED.is_set():
            return True
        return self._busy_lanes() > 0

    def turn(self) -> Iterator[list[Done]]:
        """The results that come within a moment. Their lanes have new batches before the caller sees them."""
        finished, _ = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED)
        for future in sorted(finished, key=_has_failed):  # a failure may end the run, so it is heard last
            results = self._collect(future)
            self._deal()
            if results:
                yield results

    def _collect(self, future: Future[Any]) -> list[Done]:
        lane, batch = self._running.pop(future)
        results = lane.results(future)
        if results is None:
            if not INTERRUPTED.is_set():
                self._submit(lane, batch)
            return []
        not_begun = batch[len(results) :]
        self.waiting.extendleft(reversed(not_begun))
        most_tasks = min(2 * len(results), _LARGEST_BATCH)
        self._idle.append(_Idle(lane, max(most_tasks, 1)))
        return results

    def _deal(self) -> None:
        while self._idle and self.waiting and not INTERRUPTED.is_set():
            lane, most_tasks = self._idle.popleft()
            shares = _SHARES_PER_LANE * max(self._jobs, self._busy_lanes() + 1)
            size = min(most_tasks, math.ceil(len(self.waiting) / shares))
            self._submit(lane, [self.waiting.popleft() for _ in range(size)])
            self._read_ahead(shares * _LARGEST_BATCH)

    def _read_ahead(self, count: int) -> None:
        missing = max(count - len(self.waiting), 0)
        self.waiting.extend(islice(self._tasks, missing))

    def _submit(self, lane: Lane, batch: list[Task]) -> None:
        self._running[lane.submit(batch)] = _Running(lane, batch)

    def _busy_lanes(self) -> int:
        return sum(1 for running in self._running.values() if running.batch)
