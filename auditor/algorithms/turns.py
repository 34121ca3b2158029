"""How several tasks share a budget. All of it is a heuristic: it changes only what is finished in time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from auditor.solvers.budget import Budget

GLANCE_NODES = 5_000
_FIRST_LOOK = 0.2  # of an equal share
_MOST_SHARERS = 8  # most tasks need little, so a share is not made smaller for those further ahead
_MEMORY_TO_PREPARE = 0.25  # of the limit
_ROWS_SHARE = 0.4  # of the time that is left
_LEAST_SECONDS_FOR_ROWS = 0.3
Task = TypeVar("Task")


def turns(tasks: Sequence[Task], is_open: Callable[[Task], bool], budget: Budget) -> Iterator[tuple[Task, Budget]]:
    """The tasks that are still open, each with the budget for its turn, in several rounds.

    The first is a glance at each, so that a hard task cannot hide an easy witness. Then they share what is left.
    """
    for task in tasks:
        if is_open(task) and not budget.spent:
            yield task, budget.share(1 / min(len(tasks), _MOST_SHARERS), GLANCE_NODES)
    yield from _rounds(tasks, is_open, budget, _MOST_SHARERS)


def equal_turns(
    tasks: Sequence[Task], is_open: Callable[[Task], bool], budget: Budget
) -> Iterator[tuple[Task, Budget]]:
    """Each task with a share, under any budget; and then those that are still open, with equal shares of what is left.

    A task may start afresh at each turn. So the first shares are small, and a hard task soon has all that is left. By
    the last task it is known how many are hard, so that one gets its equal share at once, and later only what is left.
    """
    hard: list[Task] = []
    for done, task in enumerate(tasks[:-1]):
        share = budget.share(_FIRST_LOOK / (len(tasks) - done))
        yield task, share
        if is_open(task) and share.spent:
            hard.append(task)
    for last in tasks[-1:]:
        share = budget.share(1 / (len(hard) + 1))
        yield last, share
        wants_more = share.spent
        yield from _rounds(hard, is_open, budget, len(tasks))
        if wants_more:
            yield from _rounds([last], is_open, budget, 1)


def _rounds(
    tasks: Sequence[Task], is_open: Callable[[Task], bool], budget: Budget, most_sharers: int
) -> Iterator[tuple[Task, Budget]]:
    """Turns until the budget is spent, or more of it would help no task.

    One that stays open with some of its share unspent has no more turns. The last of a round has all that is left, so
    each round spends the budget or is one task shorter than the one before.
    """
    waiting = list(filter(is_open, tasks))
    while waiting and not budget.spent:
        again = []
        for done, task in enumerate(waiting):
            if is_open(task) and not budget.spent:
                share = budget.share(1 / sum(map(is_open, waiting[done : done + most_sharers])))
                yield task, share
                if is_open(task) and share.spent:
                    again.append(task)
        waiting = list(filter(is_open, again))


def clock_for_rows(budget: Budget) -> Budget:
    """The time for trying real rows, which counts no nodes. A small table is tried whole under any budget."""
    return Budget(max(budget.seconds_left * _ROWS_SHARE, _LEAST_SECONDS_FOR_ROWS), parent=budget)


def lateness(budget: Budget) -> Callable[[int], bool]:
    """A test for cutting preparations short, given the bytes that they hold.

    They may take half of the time that is left at this call, and a part of the memory.
    """
    clock = Budget(budget.seconds_left / 2, parent=budget)
    return lambda size: clock.is_late or not budget.affords(size=size / _MEMORY_TO_PREPARE)
