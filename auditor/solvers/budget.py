"""How much work a question may take. Running out is an answer of its own."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from auditor.solvers.monitor import Closing, Display, Monitor

INTERRUPTED = threading.Event()  # once set, every budget in the process is spent
MEMORY = 2000  # MB for a question, unless the user says otherwise
_MOST_FOR_ONE_STEP = 0.6  # of the time that is left
_GRACE_SECONDS = 0.15  # a step this short is always taken, so that a small model has a bound under any budget
_OVERTIME_SECONDS = 0.3
_MOST_DEAD_ENDS = 100

Watcher = Callable[[int, int], None]  # takes a search's best value and its proven ceiling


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
    """A limit on a question's seconds, on its nodes, which are the search's unit of work, and on its memory in MB.

    Nodes are repeatable. Seconds are not, so `timed_out` records that the clock, or Ctrl-C, shaped a result.
    `lacked_memory` records the same of the memory, which a `parent` has in common with all its shares.
    """

    def __init__(
        self,
        timeout: float | None = None,
        nodes: float | None = None,
        parent: Budget | None = None,
        *,
        memory: float | None = None,
        display: Display | None = None,
    ) -> None:
        now = time.monotonic()
        self.deadline = math.inf if timeout is None else now + timeout
        self.nodes = math.inf if nodes is None else nodes
        self.cores: int = parent.cores if parent else 1  # that one search may use
        self.used = 0
        self.timed_out = False
        self.watcher: Watcher | None = None
        self.where: str | None = None  # the literal of the band or step that this share is for
        self._parent = parent
        self.monitor: Monitor = parent.monitor if parent else Monitor(now, memory, display)

    @property
    def whole(self) -> Budget:
        """The question's own, of which this may be a share."""
        return self._parent.whole if self._parent else self

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    @property
    def spent(self) -> bool:
        return self.used >= self.nodes or self.is_late

    @property
    def is_late(self) -> bool:
        """Whether the clock, Ctrl-C or the memory says to stop. Work that counts no nodes asks this."""
        now = time.monotonic()
        self.monitor.look(now)
        if self.monitor.is_full:
            self.note_lack_of_memory()
            return True
        if now < self.deadline and not INTERRUPTED.is_set():
            return False
        self._note_lack_of_time()
        return True

    def affords(self, seconds: float = 0, size: float = 0) -> bool:
        """Whether the whole question has room for a step that cannot be cut short, and takes `size` bytes.

        The size is held against the limit, and not against what is left of it, so that every run decides alike.
        """
        if size > self.monitor.most_bytes:
            self.note_lack_of_memory()
            return False
        if seconds > _GRACE_SECONDS + _MOST_FOR_ONE_STEP * self.whole.seconds_left:
            self._note_lack_of_time()
            return False
        return True

    def note_lack_of_memory(self) -> None:
        self.monitor.fell_short = True

    def note_dead_end(self) -> None:
        """An oracle has given up for want of memory. After many such the budget is spent, so that no caller spins."""
        self.note_lack_of_memory()
        self.monitor.dead_ends += 1
        self.monitor.is_full |= self.monitor.dead_ends >= _MOST_DEAD_ENDS

    @property
    def lacked_memory(self) -> bool:
        return self.monitor.fell_short

    def _note_lack_of_time(self) -> None:
        for budget in self._upwards():
            budget.timed_out = True

    def _upwards(self) -> Iterator[Budget]:
        """This budget, and then each that it is a share of."""
        budget: Budget | None = self
        while budget:
            yield budget
            budget = budget._parent

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For compiling a kernel that few questions need: the time that the block takes is not counted."""
        start = time.monotonic()
        yield
        seconds = time.monotonic() - start
        for budget in self._upwards():
            budget.deadline += seconds

    def batch(self, most: int) -> int:
        """How many nodes the next batch may take; 0 when the budget is spent."""
        if self.spent:
            return 0
        return math.ceil(min(self.nodes - self.used, most))

    def charge(self, nodes: int) -> None:
        self.used += nodes
        if self._parent:
            self._parent.charge(nodes)

    def share(self, part: float = 1.0, nodes: float = math.inf) -> Budget:
        """A part of what is left, and at most `nodes`. What it uses is charged here too."""
        return Budget(self.seconds_left * part, min((self.nodes - self.used) * part, nodes), self)

    def tell(self, value: int, ceiling: int) -> None:
        """Pass a search's best value and proven ceiling, in grid steps, to the nearest watcher, if there is one."""
        if self.watcher:
            self.watcher(value, ceiling)
        elif self._parent:
            self._parent.tell(value, ceiling)

    @property
    def is_displayed(self) -> bool:
        return self.monitor.display is not None

    def watched(self, watcher: Watcher) -> Budget:
        """All that is left, for one search, whose bounds go to the watcher if there is a display."""
        if not self.is_displayed:
            return self
        share = self.share()
        share.watcher = watcher
        return share

    def show(self, closing: Closing) -> None:
        """Give the display, if there is one, the figure that the question is working on."""
        where = next((budget.where for budget in self._upwards() if budget.where), None)
        self.monitor.latest = closing._replace(where=where)

    @property
    def reason(self) -> str:
        """Why an answer is undecided, given that this budget ran out."""
        if INTERRUPTED.is_set():
            return "interrupted"
        if self.lacked_memory:
            return "memory"
        return "timeout" if self.timed_out else "nodes"


class Overtime(Budget):
    """For proving what is already decided. It lasts until just after the question's deadline, whatever Ctrl-C says."""

    def __init__(self, budget: Budget) -> None:
        super().__init__(parent=budget)
        self.deadline = budget.whole.deadline + _OVERTIME_SECONDS

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline and super().is_late

    def charge(self, nodes: int) -> None:
        self.used += nodes


class Unlimited(Budget):
    """For writing the proof of what is already decided, which even the first Ctrl-C must not cut short."""

    @property
    def spent(self) -> bool:
        return False
