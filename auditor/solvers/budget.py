"""How much work a question may take. Running out is an answer of its own."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = threading.Event()  # once set, every budget in the process is spent


@contextmanager
def interruptible() -> Iterator[None]:
    """Make the first Ctrl-C end the searches, so that they return what they have proven. A second one raises."""

    def stop(*_: object) -> None:
        INTERRUPTED.set()
        signal.signal(signal.SIGINT, before)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        INTERRUPTED.clear()


class Budget:
    """A limit on a question's seconds and on its nodes, which are the search's unit of work.

    Nodes are repeatable. Seconds are not, so `timed_out` records that the clock, or Ctrl-C, shaped a result.
    """

    def __init__(self, timeout: float | None = None, nodes: float | None = None, parent: Budget | None = None) -> None:
        self.deadline = math.inf if timeout is None else time.monotonic() + timeout
        self.nodes = math.inf if nodes is None else nodes
        self.used = 0
        self.timed_out = False
        self.watcher: Callable[[int, int], None] | None = None
        self._parent = parent

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    @property
    def spent(self) -> bool:
        if self.used >= self.nodes:
            return True
        if time.monotonic() < self.deadline and not INTERRUPTED.is_set():
            return False
        budget: Budget | None = self
        while budget:
            budget.timed_out = True
            budget = budget._parent
        return True

    def batch(self, most: int) -> int:
        """How many nodes the next batch may take; 0 when the budget is spent."""
        if self.spent:
            return 0
        return math.ceil(min(self.nodes - self.used, most))

    def charge(self, nodes: int) -> None:
        self.used += nodes
        if self._parent:
            self._parent.charge(nodes)

    def tell(self, value: int, ceiling: int) -> None:
        """Pass a search's best value and proven ceiling, in grid steps, to the nearest watcher, if there is one."""
        if self.watcher:
            self.watcher(value, ceiling)
        elif self._parent:
            self._parent.tell(value, ceiling)

    def share(self, part: float = 1.0, nodes: float = math.inf) -> Budget:
        """A part of what is left, and at most `nodes`. What it uses is charged here too."""
        return Budget(self.seconds_left * part, min((self.nodes - self.used) * part, nodes), self)

    @property
    def reason(self) -> str:
        """Why an answer is undecided, given that this budget ran out."""
        if INTERRUPTED.is_set():
            return "interrupted"
        return "timeout" if self.timed_out else "nodes"


class Unlimited(Budget):
    """For writing the proof of what is already decided, which even the first Ctrl-C must not cut short."""

    @property
    def spent(self) -> bool:
        return False
