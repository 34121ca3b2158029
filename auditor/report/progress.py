"""Signs of life: a bar in a notebook or on a terminal, and now and then a line in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

_LOG_SECONDS = 15
_REDRAW_SECONDS = 0.2  # in a notebook

Advance = Callable[[int], None]


def is_watched() -> bool:
    """Whether output goes to a notebook or a terminal, and not to a log."""
    return _in_a_notebook() or _on_a_terminal()


def _in_a_notebook() -> bool:
    """A kernel has imported IPython already, so it is never imported here."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _on_a_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


class Progress:
    def __init__(self, shown: bool = True) -> None:
        self._shown = shown

    def note(self, text: str) -> None:
        if self._shown:
            print(text, file=sys.stderr, flush=True)

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Say so, once, if numba starts on any kernel that is not in its cache."""
        from qdl.compiling import at_first_compile, how_often

        with at_first_compile(lambda: self.note(f"Compiling the search for this machine. {how_often()}")):
            yield

    def bar(self, total: int, done: int = 0) -> AbstractContextManager[Advance]:
        """Gives the function to call with each number of tasks that have finished."""
        if done:
            self.note(f"Resuming: {done:,} of {total:,} tasks were finished by an earlier run.")
        if self._shown and _in_a_notebook():
            return _notebook_bar(total, done)
        if self._shown and _on_a_terminal():
            return _terminal_bar(total, done)

        def log(finished: int) -> None:
            self.note(f"{finished:,} of {total:,} tasks finished")

        return nullcontext(_now_and_then(log, done, _LOG_SECONDS))


def _now_and_then(show: Callable[[int], None], done: int, seconds: float) -> Advance:
    """The function that counts tasks, and shows their number at most once in so many seconds."""
    due = time.monotonic() + seconds

    def advance(count: int) -> None:
        nonlocal done, due
        done += count
        if time.monotonic() > due:
            show(done)
            due = time.monotonic() + seconds

    return advance


@contextmanager
def _terminal_bar(total: int, done: int) -> Iterator[Advance]:
    from rich import console, progress

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress("Proving", *columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda count: bar.advance(task, count)


@contextmanager
def _notebook_bar(total: int, done: int) -> Iterator[Advance]:
    """An output that is redrawn in place, and emptied at the end. rich would need ipywidgets for that."""
    began = time.monotonic()

    def drawn(finished: int) -> dict[str, str]:
        count = f"{finished:,}/{total:,}"
        if finished > done:
            seconds_left = (time.monotonic() - began) / (finished - done) * (total - finished)
            count += f", {timedelta(seconds=round(seconds_left))} left"
        html = f'Proving <progress value="{finished}" max="{total}" style="width:20em"></progress> {count}'
        return {"text/html": html, "text/plain": f"Proving {count}"}

    output = sys.modules["IPython.display"].display(drawn(done), raw=True, display_id=True)
    try:
        yield _now_and_then(lambda finished: output.update(drawn(finished), raw=True), done, _REDRAW_SECONDS)
    finally:
        output.update({"text/html": "", "text/plain": ""}, raw=True)
