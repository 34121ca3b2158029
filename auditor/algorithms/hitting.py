"""Hitting sets: is there a set of features, lighter than a bound, that meets every core?

PySAT proposes sets under a cardinality constraint. A "no" counts only with a cover, the tree that the checker replays,
so the search that writes covers (solvers/search/cover.py) has the last word. It also finds the sets when the weights
differ.

`Cover`, `packed` and `_search_cover` carry the truth. `_propose` and `_filled` are heuristics: a set that they give is
only a candidate, which the caller still has to test.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from pysat.solvers import Minicard

from auditor.algorithms.bitsets import has, set_of
from auditor.errors import InputError
from auditor.model.variable import cells_in
from auditor.solvers.budget import Budget

# Work other than the oracle's is charged to the budget in its nodes too.
STEP_NODES = 20  # for a small step in Python
_NODES_PER_CONFLICT = 3  # for a conflict in PySAT
_CORES_PER_NODE = 40  # the cover's search may look at so many cores for one node

_BATCH_NODES = 20_000  # of the cover's search, between looks at the clock
_MOST_CONFLICTS = 300  # after so many, the cover's search takes over from PySAT
_WEIGHT_LIMIT = 1 << 62  # the cover's search adds weights in 64 bits
MOST_WORDS = 1 << 22  # a longer cover, some 30 MB of certificate, is not kept

# A step of a cover is its tag, its length, and then that many words. The tags are those of solvers/search/cover.py,
# which is imported only when it runs, since it loads numba.
_BRANCH = 0  # a core, and its free variables in the order of the children
_PACK = 1  # pairs of a core and its share
_HEADER = 2


class Cover(NamedTuple):
    """Every hitting set weighs at least `least`. Its steps name a core by its place in `HittingSets.cores`."""

    least: int
    steps: Sequence[Sequence[int]] | None  # the proof's words, in pieces; None if it was too long to keep

    @classmethod
    def packing(cls, shares: Sequence[tuple[int, int]] = ()) -> Cover:
        """The cover of one step, from cores with shares of weight that overload no variable."""
        words = [word for core_and_share in shares for word in core_and_share]
        return cls(sum(share for _, share in shares), [_step(_PACK, words)])

    @classmethod
    def empty_core(cls, least: int) -> Cover:
        """The cover for when the first core is empty. Nothing meets it, so a branch on it has no children."""
        first_core = 0
        return cls(least, [_step(_BRANCH, [first_core])])

    def written(self, per_unit: int = 1) -> tuple[list[int], list[list[Any]]]:
        """The cores that it uses, and its steps as a certificate has them, with those cores numbered from 0.

        The user's weight of 1 is `per_unit` here.
        """
        numbers: dict[int, int] = {}

        def number_of(core: int) -> int:
            return numbers.setdefault(core, len(numbers))

        steps: list[list[Any]] = []
        for tag, words in self._each_step():
            if tag == _PACK:
                shares = [[number_of(core), share] for core, share in zip(words[::2], words[1::2])]
                steps.append(["pack", per_unit, shares])
            else:
                core, *variables = words
                steps.append(["branch", number_of(core), variables])
        return list(numbers), steps

    def _each_step(self) -> Iterator[tuple[int, list[int]]]:
        """Each step's tag and words."""
        assert self.steps is not None
        words = np.concatenate(self.steps).tolist()
        at = 0
        while at < len(words):
            tag, length = words[at : at + _HEADER]
            at += _HEADER
            yield tag, words[at : at + length]
            at += length


def _step(tag: int, words: list[int]) -> list[int]:
    return [tag, len(words), *words]


def compile_cover() -> None:
    """Run the cover's search on a trivial case, so that numba compiles it."""
    HittingSets(weights=[1], cores=[0]).below(0, Budget())


class HittingSets:
    """A growing list of cores, over variables with whole weights."""

    def __init__(self, weights: Sequence[int], cores: Sequence[int] = ()) -> None:
        if sum(weights) >= _WEIGHT_LIMIT:
            raise InputError("the weights have too many digits between them to be added exactly; round them")
        self.weights = weights
        self.cores: list[int] = []
        self._known: set[int] = set()
        self._members: list[int] = []  # the variables of each core, one core after another
        self._first = [0]  # per core, and the end: where its members start
        self._merit = [0.0] * len(weights)  # per variable: how many cores it meets; a smaller core counts for more
        self._equal_weights = len(set(weights) - {0}) == 1  # so that a bound on the weight is a bound on a count
        self._sat: Any = None
        self._sat_bound = 0  # the bound that `_sat` was made for
        self._sat_cores = 0  # how many of the cores it has been given
        for core in cores:
            self.add(core)

    def add(self, core: int) -> bool:
        """Add a core. Returns whether it is new."""
        if core in self._known:
            return False
        self._known.add(core)
        for v in cells_in(core):
            self._members.append(v)
            self._merit[v] += 1 / core.bit_count() ** 2
        self._first.append(len(self._members))
        self.cores.append(core)
        return True

    def weight(self, chosen: int) -> int:
        return sum(self.weights[v] for v in cells_in(chosen))

    def packed(self) -> Cover:
        """The cover that disjoint cores give without any search: each needs a variable of its own."""
        smallest_first = sorted(range(len(self.cores)), key=lambda place: self.cores[place].bit_count())
        used = 0
        shares = []
        for place in smallest_first:
            core = self.cores[place]
            if core and not (core & used):
                used |= core
                shares.append((place, min(self.weights[v] for v in cells_in(core))))
        return Cover.packing(shares)

    def below(self, bound: int, budget: Budget) -> int | Cover | None:
        """A hitting set lighter than `bound`; or a cover, which proves that there is none; or None if unfinished."""
        has_empty_core = 0 in self._known
        found: list[int] | Cover | None = None
        if self._equal_weights and bound > 0 and not has_empty_core:
            found = self._propose(bound, budget)
        if found is None:
            found = self._search_cover(bound, budget)
        if isinstance(found, list):
            return self._filled(found, bound)
        return found

    def _filled(self, variables: list[int], bound: int) -> int:
        """The set with as many more variables as fit below the bound, since a larger set is likelier to explain."""
        chosen = set_of(variables)
        room = bound - sum(self.weights[v] for v in variables)
        for v in sorted(range(len(self.weights)), key=self._merit.__getitem__, reverse=True):
            if self.weights[v] < room and not has(chosen, v):
                chosen |= 1 << v
                room -= self.weights[v]
        return chosen

    def _propose(self, bound: int, budget: Budget) -> list[int] | None:
        """The variables of a light hitting set, if PySAT finds one quickly. Its literal for variable v is v + 1."""
        if self._sat_bound != bound:
            self._restart_sat(bound)
        for core in range(self._sat_cores, len(self.cores)):
            members = self._members[self._first[core] : self._first[core + 1]]
            self._sat.add_clause([v + 1 for v in members])
        self._sat_cores = len(self.cores)

        conflicts_before = self._sat.accum_stats()["conflicts"]
        self._sat.conf_budget(_MOST_CONFLICTS)
        found = self._sat.solve_limited(expect_interrupt=True)  # leaves Ctrl-C to us
        conflicts = self._sat.accum_stats()["conflicts"] - conflicts_before
        budget.charge(STEP_NODES + _NODES_PER_CONFLICT * conflicts)
        if not found:
            return None
        return [literal - 1 for literal in self._sat.get_model() if literal > 0]

    def _restart_sat(self, bound: int) -> None:
        """Make a solver that knows only how many variables fit below the bound. Those without weight are free."""
        counted = [v + 1 for v, weight in enumerate(self.weights) if weight]
        most = (bound - 1) // max(self.weights)
        self._sat = Minicard()
        self._sat.add_atmost(counted, min(most, len(counted)))
        self._sat_bound = bound
        self._sat_cores = 0

    def _search_cover(self, bound: int, budget: Budget) -> list[int] | Cover | None:
        """The variables of a light hitting set; or a cover; or None if the budget ran out."""
        from auditor.solvers.search import cover

        state = cover.new_covering(self.weights, self._first, self._members, bound)
        pieces = []
        words = 0
        while nodes := budget.batch(_BATCH_NODES):
            status = cover.advance(state, nodes * _CORES_PER_NODE)
            budget.charge(1 + int(state.reg[cover.WORK]) // _CORES_PER_NODE)
            written = int(state.reg[cover.WRITTEN])
            words += written
            if words <= MOST_WORDS:
                pieces.append(state.steps[:written].copy())
            if status == cover.FOUND:
                return cover.chosen(state)
            if status == cover.COVERED:
                return Cover(bound, pieces if words <= MOST_WORDS else None)
        return None
