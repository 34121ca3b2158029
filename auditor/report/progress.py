"""Signs of life on the standard error stream: a bar on a terminal, and now and then a line in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_SECONDS = 15


class Progress:
    def __init__(self, shown: bool = True) -> None:
        self._shown = shown

    def note(self, text: str) -> None:
        if self._shown:
            print(text, file=sys.stderr, flush=True)

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Say so, once, if numba starts on any kernel that is not in its cache."""
        from numba.core import event

        note = self.note

        class Notice(event.Listener):  # type: ignore[misc]
            given = False

            def on_start(self, _: object) -> None:
                if not self.given:
                    self.given = True
                    note("Compiling the search for this machine. This happens once and takes up to a minute.")

            def on_end(self, _: object) -> None:
                pass

        with event.install_listener("numba:compile", Notice()):
            yield

    @contextmanager
    def bar(self, total: int, done: int) -> Iterator[Callable[[int], None]]:
        """Gives the function to call with each number of tasks that have finished."""
        if done:
            self.note(f"Resuming: {done:,} of {total:,} tasks were finished by an earlier run.")
        if self._shown and sys.stderr.isatty():
            from rich import console, progress

            columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
            with progress.Progress("Proving", *columns, console=console.Console(stderr=True), transient=True) as bar:
                task = bar.add_task("", total=total, completed=done)
                yield lambda count: bar.advance(task, count)
            return
        due = time.monotonic() + _LOG_SECONDS

        def advance(count: int) -> None:
            nonlocal done, due
            done += count
            if time.monotonic() > due:
                self.note(f"{done:,} of {total:,} tasks finished")
                due = time.monotonic() + _LOG_SECONDS

        yield advance
