"""A lane runs one batch of tasks at a time, and reports through a `concurrent.futures.Future`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from auditor.run.tasks import Done, Task


class Lane(Protocol):
    def submit(self, batch: list[Task]) -> Future[Any]:
        """Begin on the batch, and return at once."""

    def results(self, finished: Future[Any]) -> list[Done] | None:
        """The results of the batch's first tasks, or None if the lane was getting ready and needs the batch again."""


class ThreadLane:
    """Calls `run` in the background.

    Python waits for the threads of a `ThreadPoolExecutor` before it exits, so with one a second Ctrl-C or an error
    would hang until the running search ended. Nobody waits for a daemon thread.
    """

    def __init__(self, run: Callable[[list[Task]], list[Done]]) -> None:
        self._run = run

    def submit(self, batch: list[Task]) -> Future[list[Done]]:
        future: Future[list[Done]] = Future()

        def fulfil() -> None:
            try:
                future.set_result(self._run(batch))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=fulfil, daemon=True).start()
        return future

    def results(self, finished: Future[list[Done]]) -> list[Done]:
        return finished.result()
