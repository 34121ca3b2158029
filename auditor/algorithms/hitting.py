"""Hitting sets: is there a set of features, lighter than a bound, that meets every core?

PySAT proposes sets under a cardinality constraint. A "no" counts only with a cover, the tree that the checker replays,
so the search that writes covers has the last word. It also finds the sets when the weights differ.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pysat.solvers import Minicard

from auditor.errors import InputError
from auditor.model.variable import cells_in
from auditor.solvers.budget import Budget

STEP_NODES = 20  # what a small step in Python is charged in nodes of the search
_CORES_PER_NODE = 40  # and how many cores the cover's search may look at for one
_CONFLICTS = 300  # after so many, the cover's search takes over
MOST_WORDS = 1 << 22  # a longer cover, some 30 MB of certificate, is not kept


class Cover(NamedTuple):
    """Every hitting set weighs at least `least`. `steps` is the proof, in pieces; None if it was too long to keep."""

    least: int
    steps: Sequence[Sequence[int]] | None

    @classmethod
    def packing(cls, shares: Sequence[tuple[int, int]] = ()) -> Cover:
        return cls(sum(share for _, share in shares), [[1, 2 * len(shares), *(n for pair in shares for n in pair)]])

    @classmethod
    def empty_core(cls, least: int) -> Cover:
        """Nothing meets core 0."""
        return cls(least, [[0, 1, 0]])

    def written(self, per_unit: int = 1) -> tuple[list[int], list[list[Any]]]:
        """The cores that it uses, and its steps with these numbered from 0. A weight of 1 is `per_unit` here."""
        assert self.steps is not None
        words, at, steps, used = np.concatenate(self.steps).tolist(), 0, [], dict[int, int]()
        while at < len(words):
            packs, body = words[at], words[at + 2 : at + 2 + words[at + 1]]
            cores = [used.setdefault(core, len(used)) for core in (body[::2] if packs else body[:1])]
            shares = [list(pair) for pair in zip(cores, body[1::2])]
            steps.append(["pack", per_unit, shares] if packs else ["branch", cores[0], body[1:]])
            at += 2 + len(body)
        return list(used), steps


def compile_cover() -> None:
    HittingSets([1], [0]).below(0, Budget())


class HittingSets:
    def __init__(self, weights: Sequence[int], cores: Sequence[int] = ()) -> None:
        if sum(weights) >= 1 << 62:
            raise InputError("the weights have too many digits between them to be added exactly; round them")
        self.weights, self.cores = weights, list[int]()
        self._first, self._members = [0], list[int]()
        self._wanted = [0.0] * len(weights)  # per variable: how much the cores lean on it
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
        for v in cells_in(core):
            self._members.append(v)
            self._wanted[v] += 1 / core.bit_count() ** 2
        self._first.append(len(self._members))
        self.cores.append(core)
        return True

    def weight(self, chosen: int) -> int:
        return sum(map(self.weights.__getitem__, cells_in(chosen)))

    def packed(self) -> Cover:
        """The bound that disjoint cores give without any search."""
        used, shares = 0, []
        for index, core in sorted(enumerate(self.cores), key=lambda pair: pair[1].bit_count()):
            if core and not core & used:
                used |= core
                shares.append((index, min(self.weights[v] for v in cells_in(core))))
        return Cover.packing(shares)

    def below(self, bound: int, budget: Budget) -> int | Cover | None:
        """A hitting set lighter than `bound`, filled up until nothing fits; or a cover; or None if unfinished."""
        found = self._propose(bound, budget) if self._counting and bound > 0 and 0 not in self._known else None
        result = self._cover(bound, budget) if found is None else found
        if not isinstance(result, list):
            return result
        room, chosen = bound - sum(map(self.weights.__getitem__, result)), sum(1 << v for v in result)
        for v in sorted(range(len(self.weights)), key=self._wanted.__getitem__, reverse=True):
            if self.weights[v] < room and not chosen >> v & 1:
                chosen, room = chosen | 1 << v, room - self.weights[v]
        return chosen

    def _propose(self, bound: int, budget: Budget) -> list[int] | None:
        if self._sat_bound != bound:
            self._sat, self._sat_bound, self._sat_cores = Minicard(), bound, 0
            counted = [v + 1 for v, weight in enumerate(self.weights) if weight]
            self._sat.add_atmost(counted, min((bound - 1) // max(self.weights), len(counted)))
        for core in range(self._sat_cores, len(self.cores)):
            self._sat.add_clause([v + 1 for v in self._members[self._first[core] : self._first[core + 1]]])
        self._sat_cores, before = len(self.cores), self._sat.accum_stats()["conflicts"]
        self._sat.conf_budget(_CONFLICTS)
        found = self._sat.solve_limited(expect_interrupt=True)  # leaves Ctrl-C to us
        budget.charge(STEP_NODES + 3 * (self._sat.accum_stats()["conflicts"] - before))
        return [literal - 1 for literal in self._sat.get_model() if literal > 0] if found else None

    def _cover(self, bound: int, budget: Budget) -> list[int] | Cover | None:
        from auditor.solvers.search import cover

        state, steps, words = cover.new_covering(self.weights, self._first, self._members, bound), [], 0
        while nodes := budget.batch(20_000):
            status = cover.advance(state, nodes * _CORES_PER_NODE)
            budget.charge(1 + int(state.reg[cover.WORK]) // _CORES_PER_NODE)
            words += int(state.reg[cover.WRITTEN])
            if words <= MOST_WORDS:
                steps.append(state.steps[: state.reg[cover.WRITTEN]].copy())
            if status == cover.FOUND:
                return cover.chosen(state)
            if status == cover.COVERED:
                return Cover(bound, steps if words <= MOST_WORDS else None)
        return None
