"""Deals batches of tasks to lanes: this process, worker processes, or the threads of a Dask cluster."""

from __future__ import annotations

import os
import pickle
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from auditor.run.process import Process
from auditor.run.tasks import Done, Job, Task, Worker
from auditor.solvers.budget import INTERRUPTED

WORKERS_AFTER = 0.5  # seconds; a case that is done by then never pays for workers
_LARGEST_BATCH = 512
Runner = Callable[[list[Task]], list[Done]]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Lane:
    """A thread that gets ready, which it reports as an empty batch, and then runs each batch that it is given."""

    def __init__(self, start: Callable[[], Runner], reports: queue.SimpleQueue[Any]) -> None:
        self.inbox: queue.SimpleQueue[list[Task] | None] = queue.SimpleQueue()
        self.size = 1
        threading.Thread(target=self._serve, args=(start, reports), daemon=True).start()

    def _serve(self, start: Callable[[], Runner], reports: queue.SimpleQueue[Any]) -> None:
        try:
            run = start()
            reports.put((self, [], []))
            while batch := self.inbox.get():
                reports.put((self, batch, run(batch)))
        except BaseException as error:
            reports.put(error)


def completed(
    job: Job, local: Worker, tasks: Iterator[Task], scratch: Path, jobs: int, scheduler: str | None
) -> Generator[list[Done], None, None]:
    """Results in the order in which they finish. After Ctrl-C, the tasks that have not begun get none."""
    reports: queue.SimpleQueue[Any] = queue.SimpleQueue()
    waiting, idle, busy = deque(islice(tasks, max(jobs, _LARGEST_BATCH))), list[_Lane](), 0
    packed = pickle.dumps(job) if scheduler or jobs > 1 else b""  # now, while no lane is filling its caches
    processes, due = list[Process](), time.monotonic() + WORKERS_AFTER
    with ExitStack() as stack:

        def open_lane(start: Callable[[], Runner]) -> None:
            stack.callback(_Lane(start, reports).inbox.put, None)

        if scheduler:
            from auditor.run.cluster import Cluster

            cluster = stack.enter_context(closing(Cluster(scheduler, packed)))
            for _ in range(cluster.lanes):
                open_lane(lambda: cluster.run)
        else:
            open_lane(lambda: local.run)
        while busy or (waiting and not INTERRUPTED.is_set()):
            if INTERRUPTED.is_set():
                if scheduler:
                    return
                for process in processes:
                    process.interrupt()
            elif not scheduler and time.monotonic() > due:
                while len(processes) < min(jobs - 1, len(waiting)):
                    processes.append(stack.enter_context(closing(Process(packed, scratch))))
                    open_lane(partial(Process.start, processes[-1]))
            done = []
            try:
                report = reports.get(timeout=0.05)
            except queue.Empty:
                report = None
            if isinstance(report, BaseException):
                raise report
            if report:
                lane, batch, done = report
                waiting.extendleft(reversed(batch[len(done) :]))
                lane.size, busy = min(2 * len(done), _LARGEST_BATCH) or 1, busy - bool(batch)
                idle.append(lane)
            while idle and waiting and not INTERRUPTED.is_set():
                lane, busy = idle.pop(0), busy + 1
                shares = 4 * max(jobs, busy)  # batches shrink towards the end, so that the lanes finish together
                lane.inbox.put([waiting.popleft() for _ in range(min(lane.size, -(-len(waiting) // shares)))])
                waiting.extend(islice(tasks, max(shares * _LARGEST_BATCH - len(waiting), 0)))
            if done:
                yield done
