"""What all the shares of one question's budget have in common: its memory, and the bounds that it has reached.

The searches ask their budget between batches whether it is spent. A few times a second that leads here, to read the
process's memory and to refresh the display. So neither needs a thread.
"""

from __future__ import annotations

import math
import mmap
import os
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import psutil

MEGABYTE = 10**6
_STATM_BYTES = 64  # enough for its first two numbers: the pages that are mapped, and those that are resident
_LOOK_SECONDS = 0.05
_QUIET_SECONDS = 1.0  # a question that ends sooner shows nothing
_REDRAW_SECONDS = 0.2


class Closing(NamedTuple):
    """A figure that a question has narrowed to [low, high] so far."""

    figure: str  # lowest, highest, change, wrong way, least change or greatest change
    low: float
    high: float
    units: str  # output, score or percent
    where: str | None = None  # the literal of the band or step that it is about


Display = Callable[[Closing], None]


def resident_bytes() -> int:
    """The memory that this process holds. Every question asks, so Linux is spared the slower way through psutil."""
    try:
        statm = _statm(os.getpid())
        return int(os.pread(statm, _STATM_BYTES, 0).split()[1]) * mmap.PAGESIZE
    except OSError:
        return int(psutil.Process().memory_info().rss)


@cache
def _statm(_pid: int) -> int:
    """The descriptor of the file in which Linux gives this process's sizes. A forked child needs its own."""
    return os.open("/proc/self/statm", os.O_RDONLY)


class Monitor:
    """Only what the process gains after `now` counts, so the model and the user's own data come on top."""

    def __init__(self, now: float, megabytes: float | None, display: Display | None) -> None:
        self.most_bytes = math.inf if megabytes is None else megabytes * MEGABYTE
        self.display = display
        self.latest: Closing | None = None
        self.is_full = False  # once the limit has been passed
        self.fell_short = False  # once the limit has stopped or prevented some work
        self.dead_ends = 0  # how often an oracle has given up
        self._at_start = 0 if megabytes is None else resident_bytes()
        self._shown: Closing | None = None
        self._next_look = now + _LOOK_SECONDS
        self._next_redraw = now + _QUIET_SECONDS

    @property
    def bytes_left(self) -> float:
        if self.most_bytes == math.inf:
            return math.inf
        return self.most_bytes - (resident_bytes() - self._at_start)

    def look(self, now: float) -> None:
        """Update `is_full` and the display, unless that was done a moment ago."""
        if now < self._next_look:
            return
        self._next_look = now + _LOOK_SECONDS
        self.is_full = self.is_full or self.bytes_left < 0
        if self.display and self.latest and self.latest != self._shown and now >= self._next_redraw:
            self._next_redraw = now + _REDRAW_SECONDS
            self._shown = self.latest
            self.display(self.latest)
