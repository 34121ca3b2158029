"""Hitting sets: is there a set of features, lighter than a bound, that meets every core?

PySAT proposes sets under a cardinality constraint. A "no" counts only with a cover, the tree that the checker replays:
it branches on a core's features, and ends where a packing of cores (a solution of the dual LP) reaches the bound.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from pysat.solvers import Minicard

from auditor.model.variable import cells_in, lowest
from auditor.solvers.budget import Budget

STEP_NODES = 20  # what a conflict or a step of a cover is charged, in nodes of the search
_CONFLICTS = 300  # after so many, the cover's own search takes over
_LP_AFTER, _LP_DEPTH, _LP_STEPS = 2000, 4, 60  # an LP costs about 60 steps, so it is for deep nodes of large covers
_SCALE = 1 << 16


class Cover(NamedTuple):
    """Proof that every hitting set weighs at least `least`. docs/certificates.md has the steps."""

    least: int
    steps: Sequence[tuple[Any, ...]] = (("pack", 1, ()),)

    def written(self, per_unit: int = 1) -> tuple[list[int], list[list[Any]]]:
        """The cores that it uses, and its steps with these numbered from 0. A weight of 1 is `per_unit` here."""
        used: dict[int, int] = {}
        steps = [
            [tag, used.setdefault(a, len(used)), list(b)]
            if tag == "branch"
            else [tag, a * per_unit, [[used.setdefault(core, len(used)), share] for core, share in b]]
            for tag, a, b in self.steps
        ]
        return list(used), steps


class HittingSets:
    def __init__(self, weights: Sequence[int], cores: Sequence[int] = ()) -> None:
        self.weights, self.cores = weights, list[int]()
        self._members: list[list[int]] = []
        self._columns = [0] * len(weights)  # per variable: a bit for each core that has it
        self._known: set[int] = set()
        self._counting = len(set(weights) - {0}) == 1
        self._sat: Any = None
        self._sat_bound = self._sat_cores = 0
        for core in cores:
            self.add(core)

    def add(self, core: int) -> bool:
        """Whether it is new."""
        if core in self._known:
            return False
        self._known.add(core)
        self._members.append(list(cells_in(core)))
        for v in self._members[-1]:
            self._columns[v] |= 1 << len(self.cores)
        self.cores.append(core)
        return True

    def weight(self, chosen: int) -> int:
        return sum(map(self.weights.__getitem__, cells_in(chosen)))

    def packed(self) -> Cover:
        """The bound that disjoint cores give without any search."""
        order = sorted(range(len(self.cores)), key=lambda core: len(self._members[core]))
        shares = self._pack([1 << core for core in order if self.cores[core]], (1 << len(self.weights)) - 1)
        return Cover(sum(share for _, share in shares), [("pack", 1, shares)])

    def below(self, bound: int, budget: Budget) -> int | Cover | None:
        """A hitting set lighter than `bound`, filled up until nothing fits; or a cover; or None if unfinished."""
        found = self._propose(bound, budget) if self._counting and bound > 0 and 0 not in self._known else None
        result = self._cover(bound, budget) if found is None else found
        if not isinstance(result, int):
            return result
        room, sizes = bound - self.weight(result), [column.bit_count() for column in self._columns]
        for v in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
            if self.weights[v] < room and not result >> v & 1:
                result, room = result | 1 << v, room - self.weights[v]
        return result

    def _propose(self, bound: int, budget: Budget) -> int | None:
        if self._sat_bound != bound:
            self._sat, self._sat_bound, self._sat_cores = Minicard(), bound, 0
            counted = [v + 1 for v, weight in enumerate(self.weights) if weight]
            self._sat.add_atmost(counted, min((bound - 1) // max(self.weights), len(counted)))
        for members in self._members[self._sat_cores :]:
            self._sat.add_clause([v + 1 for v in members])
        self._sat_cores, before = len(self.cores), self._sat.accum_stats()["conflicts"]
        self._sat.conf_budget(_CONFLICTS)
        found = self._sat.solve_limited(expect_interrupt=True)  # leaves Ctrl-C to us
        budget.charge(STEP_NODES * (1 + self._sat.accum_stats()["conflicts"] - before))
        return sum(1 << literal - 1 for literal in self._sat.get_model() if literal > 0) if found else None

    def _cover(self, bound: int, budget: Budget) -> int | Cover | None:
        """A node has chosen some variables, which leave `room` and some cores unmet, and may choose among `free`."""
        steps: list[tuple[Any, ...]] = []
        stack = [(0, bound, (1 << len(self.cores)) - 1, (1 << len(self.weights)) - 1)]
        while stack:
            chosen, room, unmet, free = stack.pop()
            if room <= 0:
                steps.append(("pack", 1, ()))
                continue
            if not unmet:
                return chosen
            if budget.spent:
                return None
            budget.charge(STEP_NODES)
            empty, *sizes = self._by_size(unmet, free)
            if empty:
                steps.append(("branch", lowest(empty), ()))
                continue
            scale, shares = 1, self._pack(sizes, free)
            reached = sum(share for _, share in shares)
            if reached < room <= 2 * reached and len(steps) > _LP_AFTER and len(shares) >= _LP_DEPTH and not sizes[0]:
                budget.charge(STEP_NODES * _LP_STEPS)
                scale, shares = _SCALE, self._fractional(unmet, free)
            if sum(share for _, share in shares) > (room - 1) * scale:
                steps.append(("pack", scale, shares))
            elif sizes[0]:  # cores with one variable left, all at once
                for core in cells_in(sizes[0]):
                    if unmet >> core & 1:
                        v = lowest(self.cores[core] & free)
                        steps.append(("branch", core, (v,)))
                        chosen, room, unmet = chosen | 1 << v, room - self.weights[v], unmet & ~self._columns[v]
                        free ^= 1 << v
                stack.append((chosen, room, unmet, free))
            else:
                core = lowest(next(filter(None, sizes)))
                order = sorted(cells_in(self.cores[core] & free), key=lambda v: -(self._columns[v] & unmet).bit_count())
                steps.append(("branch", core, order))
                stack += list(self._children(order, chosen, room, unmet, free))[::-1]
        return Cover(bound, steps)

    def _children(
        self, order: list[int], chosen: int, room: int, unmet: int, free: int
    ) -> Iterator[tuple[int, int, int, int]]:
        for v in order:
            free ^= 1 << v
            yield chosen | 1 << v, room - self.weights[v], unmet & ~self._columns[v], free

    def _by_size(self, unmet: int, free: int) -> list[int]:
        """The unmet cores with 0, 1, 2 ... free variables, up to the largest; counted in binary, all cores at once."""
        digits: list[int] = []
        for v in cells_in(free):
            carry, place = self._columns[v] & unmet, 0
            while carry:
                if place == len(digits):
                    digits.append(0)
                digits[place], carry, place = digits[place] ^ carry, digits[place] & carry, place + 1
        groups = [unmet]
        for digit in digits:
            groups = [group & ~digit for group in groups] + [group & digit for group in groups]
        return groups

    def _pack(self, groups: Sequence[int], free: int) -> list[tuple[int, int]]:
        """Greedily give each core the weight that all its free variables have left."""
        left, shares, blocked = list(self.weights), [], 0
        for group in groups:
            while group := group & ~blocked:
                members = [v for v in self._members[lowest(group)] if free >> v & 1]
                shares.append((lowest(group), min(map(left.__getitem__, members))))
                for v in members:
                    left[v] -= shares[-1][1]
                    if not left[v]:
                        blocked |= self._columns[v]
        return shares

    def _fractional(self, unmet: int, free: int) -> list[tuple[int, int]]:
        """The best packing by HiGHS, in multiples of 1 / _SCALE. Whatever it returns is made feasible in integers."""
        from scipy.optimize import linprog

        cores = sorted(cells_in(unmet), key=lambda core: (self.cores[core] & free).bit_count())[:400]
        members = [[v for v in self._members[core] if free >> v & 1] for core in cores]
        table, largest = np.zeros((len(self.weights), len(cores))), max(self.weights)
        for j, variables in enumerate(members):
            table[variables, j] = 1
        found = linprog(-np.ones(len(cores)), table, [w / largest for w in self.weights], options={"presolve": False}).x
        left, shares = [w * _SCALE for w in self.weights], []
        for core, variables, x in zip(cores, members, [] if found is None else found.tolist()):
            if (share := min(int(x * _SCALE) * largest, *(left[v] for v in variables))) > 0:
                shares.append((core, share))
                for v in variables:
                    left[v] -= share
        return shares
