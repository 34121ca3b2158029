"""Threads, limits, progress and Ctrl-C. Kernels run in workers, so that the calling thread is free to stop them."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Progress = Callable[[str, float], object]
Job = TypeVar("Job")
Result = TypeVar("Result")

_PROGRESS_SECONDS = 0.1
# How `spread` sizes its slices, which changes only speed: at least this many for each thread, and shorter still in a
# long run, down to the given length or up to the given number.
_SLICES_PER_THREAD = 16
_SHORT_SLICE = 256
_MANY_SLICES = 1000


class Exhausted(Exception):
    """A limit was reached. The argument names it."""


@dataclass(frozen=True)
class Budget:
    halt: NDArray[np.uint8]  # the flag that kernels watch; see Data
    threads: int = 1
    deadline: float = math.inf  # by time.monotonic
    memory: float = math.inf  # bytes
    progress: Progress | None = None

    def afford(self, size: float) -> None:
        """Call before the search comes to hold `size` bytes in all."""
        if size > self.memory:
            raise Exhausted("memory_limit")

    def map(self, stage: str, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        """Results in the order of `jobs`. If anything is raised, every worker has stopped by then."""
        pool = ThreadPoolExecutor(self.threads)
        try:
            futures = [pool.submit(work, job) for job in jobs]
            pending = set(futures)
            while pending:
                seconds_left = self.deadline - time.monotonic()
                if seconds_left <= 0:
                    raise Exhausted("time_limit")
                pending = wait(pending, min(seconds_left, _PROGRESS_SECONDS)).not_done
                if self.progress:
                    self.progress(stage, 1 - len(pending) / len(futures))
            return [future.result() for future in futures]
        finally:
            self.halt[0] = 1
            pool.shutdown(cancel_futures=True)
            self.halt[0] = 0

    def run(self, stage: str, work: Callable[[], None]) -> None:
        """Run one job in a worker, where a limit or Ctrl-C can stop it."""
        self.map(stage, lambda _: work(), [None])

    def spread(self, stage: str, work: Callable[[int, int], None], size: int) -> None:
        """Run `work(start, stop)` on slices of range(size): enough of them to keep every thread busy to the end."""
        for_threads = math.ceil(size / (_SLICES_PER_THREAD * self.threads))
        for_progress = max(_SHORT_SLICE, size // _MANY_SLICES)
        step = max(1, min(for_threads, for_progress))
        self.map(stage, lambda start: work(start, min(start + step, size)), range(0, size, step))
