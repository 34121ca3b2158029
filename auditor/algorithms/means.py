"""What each task of a question may spend, once the work that they all need is paid for.

That is to turn the model into scores, to index those, and to write the model beside the certificates. It is done once,
outside any task's clock, and cannot be stopped halfway. So its cost is estimated, and shared out among the tasks. If
they cannot afford the index, they get the rough oracle. All of this is a heuristic.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from auditor.algorithms.context import Context
from auditor.model.model import SHARED, Model
from auditor.solvers.budget import Budget
from auditor.solvers.cost import cost_of
from auditor.solvers.monitor import Display

_SECONDS_PER_NODE = 5.5e-7  # for the scores and the model's text
# A question may end a second and 20% after its timeout. Half of that is spent before anything is taken from the tasks.
_FREE_SECONDS = 0.5
_FREE_SHARE = 0.1


@dataclass(frozen=True)
class Means:
    timeout: float | None
    nodes: float | None
    memory: float | None  # in MB
    cores: int = 1  # that one search may use
    lacks: str | None = None  # time or memory, if the index cannot be afforded

    def after_preparing(self, model: Model, indexes: int, tasks: int) -> Means:
        """What is left for each of so many tasks, which together need so many indexes of the model, both ways."""
        share = 1 if model.classes else 1 / len(model.outputs)  # a decision reads every output
        copies = 2 * indexes * np.where(model.nodes.output == SHARED, 1, share)  # of each tree
        index = cost_of(float(copies @ np.diff(model.nodes.start)), float(copies.sum()))
        seconds = math.inf if self.timeout is None else self.timeout * tasks
        free = _FREE_SECONDS + _FREE_SHARE * seconds
        owed = _SECONDS_PER_NODE * len(model.nodes.feature)

        together = Budget(seconds + free - owed, memory=self.memory)
        lacks = None
        if not indexes or together.affords(*index):
            owed += index.seconds
        else:
            lacks = "memory" if together.lacked_memory else "time"
        timeout = None if self.timeout is None else max(self.timeout - max(owed - free, 0) / tasks, 0)
        return replace(self, timeout=timeout, lacks=lacks)

    def context(self, full: Context) -> Context:
        return full.rough if self.lacks else full

    def budget(self, display: Display | None = None) -> Budget:
        """Its clock starts now, so compile first."""
        budget = Budget(self.timeout, self.nodes, memory=self.memory, display=display)
        budget.cores = self.cores
        budget.timed_out = self.lacks == "time"
        budget.monitor.fell_short = self.lacks == "memory"
        return budget
