"""One Z3 solver that holds an encoding and is asked again and again under assumptions."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from fractions import Fraction
from itertools import chain
from typing import Any

import z3

from auditor.model.score import Box, Score, inside
from auditor.model.variable import cells_in
from auditor.solvers.budget import Budget
from auditor.solvers.formula.encoding import Encoding, any_of, applied, number
from auditor.solvers.oracle import Answer, Limits

_TICKS = 100  # of Z3's resource counter, which is repeatable, make one node of a budget
_MOST_NODES = (1 << 32) // _TICKS - 1  # Z3's limit has 32 bits
_POLL = 0.02  # seconds between looks at the clock and at Ctrl-C


class Solver:
    """For boxes inside `frame`. It has a Z3 context of its own, so nothing outside it can change what it finds."""

    def __init__(self, scores: Sequence[Score], frame: Box) -> None:
        self._scores, self._encoding, self._ticks = scores, Encoding(scores[0].layout, frame), 0
        self._context = z3.Context()
        self._z3 = z3.SimpleSolver(ctx=self._context)
        self._z3.set("ctrl_c", False)  # the signal is the budget's to handle
        self._unread = self._encoding.smtlib(scores)  # a large model takes long to read, so a budget can stop that too
        self._switches: dict[str, Any] = {}

    def cheaper_than(self, costs: Sequence[Sequence[Fraction]], least: Fraction) -> None:
        """From now on, admit only points whose cells cost less than `least` in all."""
        lines = []
        for v, cells in enumerate(self._encoding.box):
            lines += [f"(declare-const c{v} Real)", f"(assert (>= c{v} {number(min(costs[v]))}))"]
            for cell in cells_in(cells):
                elsewhere = any_of(self._encoding.avoiding(v, cell, cell))
                lines.append(f"(assert (or {elsewhere} (>= c{v} {number(costs[v][cell])})))")
        total = applied("+", ["0", *(f"c{v}" for v in range(len(costs)))])
        self._unread = chain(self._unread, ["\n".join([*lines, f"(assert (< {total} {number(least)}))"])])

    def decide(self, box: Box, limits: Limits, budget: Budget) -> Answer:
        while not budget.spent and (text := next(self._unread, None)):
            self._z3.from_string(text)
        if budget.spent:
            return Answer(False)
        encoding = self._encoding
        facts = [
            any_of(c) for v, cells in enumerate(box) if cells != encoding.box[v] for c in encoding.within(v, cells)
        ]
        facts += [f"(>= s{which} {number(limit + 1)})" for which, limit in limits.items()]
        assumptions, result = list(map(self._switch, facts)), z3.unknown
        while result == z3.unknown and (nodes := budget.batch(_MOST_NODES)):
            result = self._check(assumptions, nodes, budget)
        if result != z3.sat:
            return Answer(result == z3.unsat)
        model = self._z3.model()
        point = encoding.point(lambda b: z3.is_true(model.eval(z3.Bool(f"b{b}", self._context))))
        if not inside(point, box) or any(self._scores[which](point) <= limit for which, limit in limits.items()):
            raise RuntimeError("Z3's witness does not hold; please report this model")
        return Answer(True, point)

    def _switch(self, fact: str) -> Any:
        """A Boolean that, when assumed, makes `fact` hold."""
        if fact not in self._switches:
            name = f"a{len(self._switches)}"
            self._z3.from_string(f"(declare-const {name} Bool) (assert (=> {name} {fact}))")
            self._switches[fact] = z3.Bool(name, self._context)
        return self._switches[fact]

    def _check(self, assumptions: list[Any], nodes: int, budget: Budget) -> Any:
        """Z3 works in a second thread, because Python handles signals only while the main one runs Python."""
        self._z3.set("rlimit", nodes * _TICKS)
        with ThreadPoolExecutor(1) as pool:
            check, stop = pool.submit(self._z3.check, *assumptions), False
            try:
                while not stop and not wait([check], _POLL).done:
                    stop = budget.spent
            finally:
                while not check.done():
                    self._z3.interrupt()
                    wait([check], _POLL)
        before, self._ticks = self._ticks, int(self._z3.statistics().get_key_value("rlimit count"))
        used = (self._ticks - before) % (1 << 32) // _TICKS + 1
        budget.charge(nodes if check.result() == z3.unknown and not stop else min(used, nodes))
        return check.result()
