"""How the questions about pairs spend a budget. All of it is a heuristic: it changes only what is finished in time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from auditor.solvers.budget import Budget

GLANCE_NODES = 5_000
_ROUNDS = (GLANCE_NODES, math.inf, math.inf)  # the most nodes of a turn; the last round spends what others left over
_MOST_SHARERS = 8  # most tasks need little, so a share is not made smaller for those further ahead
_MEMORY_TO_PREPARE = 0.25  # of the limit
Task = TypeVar("Task")


def turns(tasks: Sequence[Task], is_open: Callable[[Task], bool], budget: Budget) -> Iterator[tuple[Task, Budget]]:
    """The tasks that are still open, each with the budget for its turn, in several rounds.

    The first is a glance at each, so that a hard task cannot hide an easy witness. Then they share what is left.
    """
    for most_nodes in _ROUNDS:
        waiting = [task for task in tasks if is_open(task)]
        for done, task in enumerate(waiting):
            if is_open(task) and not budget.spent:
                sharers = sum(map(is_open, waiting[done : done + _MOST_SHARERS]))
                yield task, budget.share(1 / sharers, most_nodes)


def lateness(budget: Budget) -> Callable[[int], bool]:
    """A test for cutting preparations short, given the bytes that they hold.

    They may take half of the time that is left at this call, and a part of the memory.
    """
    clock = Budget(budget.seconds_left / 2, parent=budget)
    return lambda size: clock.spent or not budget.affords(size=size / _MEMORY_TO_PREPARE)
