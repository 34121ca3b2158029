"""Signs of life: a bar and closing bounds in a notebook or on a terminal, and now and then a line in a log."""

from __future__ import annotations

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from auditor.report.closing import in_words
from auditor.solvers.monitor import Closing, Display

_LOG_SECONDS = 15
_REDRAW_SECONDS = 0.2  # in a notebook

Advance = Callable[[int], None]
Write = Callable[[str], None]  # puts a text in the place of the last one
Bar = tuple[Advance, Write]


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
        self._beside_bar: Write | None = None

    def note(self, text: str) -> None:
        if self._shown:
            print(text, file=sys.stderr, flush=True)

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Say so, once, if numba starts on any kernel that is not in its cache."""
        from qdl.compiling import at_first_compile, how_often

        with at_first_compile(lambda: self.note(f"Compiling the search for this machine. {how_often()}")):
            yield

    @contextmanager
    def bar(self, total: int, done: int = 0) -> Iterator[Advance]:
        """Gives the function to call with each number of tasks that have finished."""

        def log(finished: int) -> None:
            self.note(f"{finished:,} of {total:,} tasks finished")

        if done:
            self.note(f"Resuming: {done:,} of {total:,} tasks were finished by an earlier run.")
        if not (self._shown and is_watched()):
            yield _now_and_then(log, done, _LOG_SECONDS)
            return
        with (_notebook_bar if _in_a_notebook() else _terminal_bar)(total, done) as (advance, write):
            self._beside_bar = write
            try:
                yield advance
            finally:
                self._beside_bar = None

    @contextmanager
    def closing(self, name: str | None = None) -> Iterator[Display | None]:
        """Gives the display for one question's bounds, or None if nobody would see them.

        They stand beside the bar, if there is one, or else on a line that appears with the first and goes at the end.
        """
        if not (self._shown and is_watched()):
            yield None
            return
        write: Write | None = None

        def display(closing: Closing) -> None:
            nonlocal write
            if write is None:
                write = self._beside_bar or stack.enter_context(
                    _notebook_line() if _in_a_notebook() else _terminal_line()
                )
                stack.callback(write, "")
            write(f"{name}: {in_words(closing)}" if name else in_words(closing))

        with ExitStack() as stack:
            yield display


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
def _terminal_bar(total: int, done: int) -> Iterator[Bar]:
    from rich import console, progress

    beside = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), beside)
    with progress.Progress("Proving", *columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda count: bar.advance(task, count), lambda text: bar.update(task, description=text)


@contextmanager
def _terminal_line() -> Iterator[Write]:
    from rich import console, live, text

    with live.Live(console=console.Console(stderr=True), auto_refresh=False, transient=True) as line:
        yield lambda words: line.update(text.Text(words), refresh=True)


@contextmanager
def _notebook_bar(total: int, done: int) -> Iterator[Bar]:
    began = time.monotonic()
    finished = done
    beside = ""

    def drawn() -> dict[str, str]:
        count = f"{finished:,}/{total:,}"
        if finished > done:
            seconds_left = (time.monotonic() - began) / (finished - done) * (total - finished)
            count += f", {timedelta(seconds=round(seconds_left))} left"
        if beside:
            count += f"; {beside}"
        bar = f'<progress value="{finished}" max="{total}" style="width:20em"></progress>'
        return {"text/html": f"Proving {bar} {html.escape(count)}", "text/plain": f"Proving {count}"}

    def count_to(number: int) -> None:
        nonlocal finished
        finished = number
        redraw(drawn())

    def write(text: str) -> None:
        nonlocal beside
        beside = text
        redraw(drawn())

    with _notebook_output(drawn()) as redraw:
        yield _now_and_then(count_to, done, _REDRAW_SECONDS), write


@contextmanager
def _notebook_line() -> Iterator[Write]:
    with _notebook_output({"text/plain": ""}) as redraw:
        yield lambda text: redraw({"text/plain": text})


@contextmanager
def _notebook_output(first: dict[str, str]) -> Iterator[Callable[[dict[str, str]], None]]:
    """An output that is redrawn in place, and emptied at the end. rich would need ipywidgets for that."""
    output = sys.modules["IPython.display"].display(first, raw=True, display_id=True)
    try:
        yield lambda content: output.update(content, raw=True)
    finally:
        output.update({"text/html": "", "text/plain": ""}, raw=True)
