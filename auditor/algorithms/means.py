"""What each task of a question may spend, once the model's index is paid for.

That index is built once, before any task's clock runs, and cannot be stopped halfway. So its cost is estimated, and
shared out among the tasks. If they cannot afford it, they get the rough oracle. All of this is a heuristic.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from auditor.algorithms.context import Context
from auditor.model.model import Model
from auditor.solvers.budget import Budget
from auditor.solvers.cost import cost_of
from auditor.solvers.monitor import Display

_FREE_SECONDS = 0.3  # for an index, which are not taken from the tasks


@dataclass(frozen=True)
class Means:
    timeout: float | None
    nodes: float | None
    memory: float | None  # in MB
    lacks: str | None = None  # time or memory, if the index cannot be afforded

    def after_indexing(self, model: Model, indexes: int, tasks: int) -> Means:
        """What is left for each of so many tasks, which together need so many indexes of the model, both ways."""
        share = 2 * indexes / (1 if model.classes else len(model.outputs))  # a decision reads every output
        seconds, size = cost_of(share * len(model.nodes.feature), share * len(model.nodes.output))
        seconds = max(seconds - _FREE_SECONDS, 0)
        together = Budget(None if self.timeout is None else self.timeout * tasks, memory=self.memory)
        if not together.affords(seconds, size):
            return replace(self, lacks="memory" if together.lacked_memory else "time")
        return self if self.timeout is None else replace(self, timeout=max(self.timeout - seconds / tasks, 0))

    def context(self, full: Context) -> Context:
        return full.rough if self.lacks else full

    def budget(self, display: Display | None = None) -> Budget:
        """Its clock starts now, so compile first."""
        budget = Budget(self.timeout, self.nodes, memory=self.memory, display=display)
        budget.timed_out = self.lacks == "time"
        budget.monitor.fell_short = self.lacks == "memory"
        return budget
