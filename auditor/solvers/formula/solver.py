"""One Z3 solver that holds an encoding and is asked again and again under assumptions.

A no is Z3's word. A witness is evaluated on the trees before it counts.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from typing import Any

import z3

from auditor.model.score import Box, Layout, Score, inside
from auditor.model.variable import cells_in
from auditor.solvers.budget import Budget
from auditor.solvers.formula.encoding import Encoding, any_of, applied, number
from auditor.solvers.oracle import Answer, Limits

_TICKS = 100  # of Z3's resource counter, which is repeatable, make one node of a budget
_COUNTER_RANGE = 1 << 32  # that counter, and the limit on it, have 32 bits
_MOST_NODES = _COUNTER_RANGE // _TICKS - 1
_POLL = 0.02  # seconds between looks at the clock and at Ctrl-C
_SPARE_BYTES = 64 << 20
_AT_MAX_MEMORY = "max. memory exceeded"


@contextmanager
def _memory_errors() -> Iterator[None]:
    """Z3 has one exception for every failure."""
    try:
        yield
    except z3.Z3Exception as error:
        _require_memory(str(error))
        raise


def _require_memory(why_z3_stopped: str) -> None:
    if "memory" in why_z3_stopped or "bad_alloc" in why_z3_stopped:
        raise MemoryError("Z3 ran out of memory")


def _require_room() -> None:
    """Z3 ends the whole process if it is denied memory while it makes a context or reads a formula.

    So ask first for about as much as its tables could grow by. The pages are never touched, and cost nothing.
    """
    try:
        mmap.mmap(-1, _SPARE_BYTES + z3.Z3_get_estimated_alloc_size() // 2).close()
    except OSError:
        raise MemoryError("there is too little memory left for Z3") from None


def _most_mebibytes(budget: Budget) -> int:
    """What Z3 may hold in all. It counts its own memory, and stops sooner than the budget's next look would."""
    most = z3.Z3_get_estimated_alloc_size() + max(budget.monitor.bytes_left, 0)
    return int(min(most / (1 << 20) + 1, _COUNTER_RANGE - 1))


class Solver:
    """For boxes inside `frame`. It has a Z3 context of its own, so nothing outside it can change what it finds."""

    def __init__(self, scores: Sequence[Score], frame: Box, layout: Layout | None = None) -> None:
        """The layout is that of the scores, and need be given only if there are none."""
        self._scores = scores
        self.encoding = Encoding(layout or scores[0].layout, frame)
        self._ticks = 0
        _require_room()
        self._context = z3.Context()
        self._z3 = z3.SimpleSolver(ctx=self._context)
        self._z3.set("ctrl_c", False)  # the signal is the budget's to handle
        self._unread = self.encoding.smtlib(scores)  # a large model takes long to read, so a budget can stop that too
        self._switches: dict[str, Any] = {}
        self._model: Any = None

    def state(self, text: str) -> None:
        """Add declarations and assertions in SMT-LIB, which may read the encoding's Booleans."""
        if text:
            self._unread = chain(self._unread, [text])

    def value(self, name: str) -> Fraction:
        """The value that a real has with the latest witness."""
        value = self._model.eval(z3.Real(name, self._context), model_completion=True)
        return Fraction(value.as_fraction())

    def cheaper_than(self, costs: Sequence[Sequence[Fraction]], least: Fraction) -> None:
        """From now on, admit only points whose cells cost less than `least` in all.

        What variable v costs is the real c{v}, which further assertions may raise.
        """
        lines = []
        for v, cells in enumerate(self.encoding.box):
            lines += [f"(declare-const c{v} Real)", f"(assert (>= c{v} {number(min(costs[v]))}))"]
            for cell in cells_in(cells):
                elsewhere = any_of(self.encoding.avoiding(v, cell, cell))
                lines.append(f"(assert (or {elsewhere} (>= c{v} {number(costs[v][cell])})))")
        total = applied("+", ["0", *(f"c{v}" for v in range(len(costs)))])
        self.state("\n".join([*lines, f"(assert (< {total} {number(least)}))"]))

    @_memory_errors()
    def decide(self, box: Box, limits: Limits, budget: Budget) -> Answer:
        while not budget.spent and (text := next(self._unread, None)):
            _require_room()
            self._z3.from_string(text)
        if budget.spent:
            return Answer(False)
        assumptions = [self._switch(demand) for demand in self._demands(box, limits)]
        result = z3.unknown
        while result == z3.unknown and (nodes := budget.batch(_MOST_NODES)):
            result = self._check(assumptions, nodes, budget)
        if result != z3.sat:
            return Answer(result == z3.unsat)
        model = self._model = self._z3.model()
        point = self.encoding.point(lambda b: z3.is_true(model.eval(z3.Bool(f"b{b}", self._context))))
        if not inside(point, box) or any(self._scores[which](point) <= limit for which, limit in limits.items()):
            raise RuntimeError("Z3's witness does not hold; please report this model")
        return Answer(True, point)

    def _demands(self, box: Box, limits: Limits) -> Iterator[str]:
        """Formulas that say that the point is in the box, and that each score passes its limit."""
        for v, cells in enumerate(box):
            if cells != self.encoding.box[v]:
                yield from map(any_of, self.encoding.within(v, cells))
        for which, limit in limits.items():
            yield f"(>= s{which} {number(limit + 1)})"

    def _switch(self, demand: str) -> Any:
        """A Boolean that, when assumed, makes the formula hold."""
        if demand not in self._switches:
            name = f"a{len(self._switches)}"
            self._z3.from_string(f"(declare-const {name} Bool) (assert (=> {name} {demand}))")
            self._switches[demand] = z3.Bool(name, self._context)
        return self._switches[demand]

    def _check(self, assumptions: list[Any], nodes: int, budget: Budget) -> Any:
        """Z3's answer within `nodes`, whose use is charged to the budget.

        Z3 works in a second thread, because Python handles signals only while the main one runs Python.
        """
        self._z3.set("rlimit", nodes * _TICKS)
        most_memory = _most_mebibytes(budget)
        self._z3.set("max_memory", most_memory)
        stopped = False
        with ThreadPoolExecutor(1) as pool:
            check = pool.submit(self._z3.check, *assumptions)
            try:
                while not stopped and not wait([check], _POLL).done:
                    stopped = budget.spent
            finally:
                while not check.done():
                    self._z3.interrupt()
                    wait([check], _POLL)
        if check.result() == z3.unknown:
            why = self._z3.reason_unknown()
            # Z3 says the same if the system denies it memory, but then it has stayed below our limit.
            if why == _AT_MAX_MEMORY and self._z3.statistics().get_key_value("max memory") >= most_memory - 1:
                budget.monitor.is_full = stopped = True
            else:
                _require_memory(why)
        ticks = int(self._z3.statistics().get_key_value("rlimit count"))
        used = ((ticks - self._ticks) % _COUNTER_RANGE) // _TICKS + 1
        self._ticks = ticks
        ran_out = check.result() == z3.unknown and not stopped
        budget.charge(nodes if ran_out else min(used, nodes))
        return check.result()
