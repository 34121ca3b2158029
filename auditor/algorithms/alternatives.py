"""All the minimal, or all the widest, explanations of a row.

Every explanation excludes each witness by one of a few cuts. Branching on them from the whole domain ends in boxes that
explain the row; G grows each that no listed term holds. The tree is the proof that the list is complete.

`_Enumeration.run`, `_cuts` and `_excluding` carry that truth, and the checker replays the tree. Which witness a box
branches on is a heuristic: it decides only the size of the tree, and the order of the list.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from auditor.algorithms import generate
from auditor.algorithms.bitsets import has, is_subset, lies_within, without
from auditor.algorithms.context import Context
from auditor.algorithms.cores import moved, pulled, shrinker
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.hitting import STEP_NODES
from auditor.algorithms.outcome import safe_limits
from auditor.evidence.certificate import Certificate, chain
from auditor.model.goal import Goal
from auditor.model.score import Box, Point, box_of, inside, with_cells
from auditor.model.space import Row
from auditor.model.variable import Variable, run_of
from auditor.solvers.budget import Budget, Unlimited
from auditor.solvers.oracle import Answer
from auditor.solvers.refining.shrink import TiedShrinker

Cut = tuple[int, int]  # a variable, and the cells that it keeps
_REMEMBERED = 64  # the latest witnesses, tried before the oracle is asked


class _Branch(NamedTuple):
    """The explanations that lie within `box`, and within none of the cuts of earlier branches."""

    box: Box
    barred: list[Cut]


class _Enumeration:
    """The depth-first walk that lists the explanations, and writes its tree as it goes."""

    def __init__(self, context: Context, row: Row, goal: Goal, frame: Box, widen: bool) -> None:
        self.context = context
        self.row = row
        self.goal = goal
        self.frame = frame
        self.widen = widen
        self.listed: list[Explanation] = []
        self.steps: list[int | Point] = []  # in preorder: the place of a listed term, or a witness to branch on
        self._point = context.space.point(row)
        self._oracle = context.directions(goal)
        self._limits = safe_limits(goal)
        self._cuts_of: dict[Point, list[Cut]] = {}  # per witness, the latest last: the cuts that exclude it

    def run(self, count: int, budget: Budget) -> str | None:
        """List up to `count` explanations. Returns why the list is not known to be complete, if it is not."""
        if reason := self._list_one(box_of(self._point), count, budget):
            return reason
        stack = [_Branch(self.frame, [])]
        while stack:
            budget.charge(STEP_NODES)
            branch = stack.pop()
            holder = self._holder(branch.box)
            if holder is not None:
                self.steps.append(holder)
                continue
            if budget.spent:
                return budget.reason
            answer = self._find_witness(branch, budget)
            if not answer.decided:
                return budget.reason
            if answer.witness is not None:
                self.steps.append(answer.witness)
                stack += reversed(self._children(branch, answer.witness))
                continue
            if reason := self._list_one(branch.box, count, budget):
                return reason
            stack.append(branch)  # the new term holds it, which the next step records
        return None

    def _list_one(self, start: Box, count: int, budget: Budget) -> str | None:
        """Grow a safe box, and list the result. Returns why the walk must stop, if it must."""
        if len(self.listed) == count:
            return "count"
        why = generate.explain(
            self.context, self.row, self.goal, budget, widen=self.widen, start=start, frame=self.frame, proven=True
        )
        fully_grown = why.widest if self.widen else why.minimal
        finished = fully_grown or (why.reason == "pinned" and not budget.spent)
        if finished or not self.listed:  # an unfinished explanation is better than none
            self.listed.append(why)
        return None if finished else budget.reason

    def _holder(self, box: Box) -> int | None:
        """The place of the first listed term that holds the box."""
        return next((place for place, why in enumerate(self.listed) if lies_within(box, why.box)), None)

    def _find_witness(self, branch: _Branch, budget: Budget) -> Answer:
        """Whether the branch's box has a witness: the recent one that gives the fewest children, or else a new one."""
        recent = list(self._cuts_of)[-_REMEMBERED:]
        known = [witness for witness in recent if inside(witness, branch.box)]
        if known:
            return Answer(decided=True, witness=min(known, key=lambda witness: len(self._cuts(branch, witness))))
        for direction, limit in self._limits.items():
            answer = self._oracle.decide(branch.box, {direction: limit}, budget)
            if answer.witness:
                witness = self._near_row(answer.witness, direction)
                self._remember(witness)
                return Answer(decided=True, witness=witness)
            if not answer.decided:
                return answer
        return Answer(decided=True)

    def _near_row(self, witness: Point, direction: int) -> Point:
        """A witness nearer to the row, which has fewer cuts, and tighter ones."""
        limit = self._limits[direction]

        def passes(point: Point) -> bool:
            return self._oracle.values(point)[direction] > limit

        shrinks = shrinker(self.context, self._oracle)
        (witness,) = shrinks.shrink(self._point, {direction: witness}, limit)
        if self.widen:
            move = partial(shrinks.moved, self._point) if isinstance(shrinks, TiedShrinker) else moved
            witness = pulled(self.context.space.layout, self._point, witness, passes, range(len(witness)), move)
        return witness

    def _remember(self, witness: Point) -> None:
        variables = self.context.space.variables
        cuts = []
        for v, (own, cell) in enumerate(zip(self._point, witness)):
            if own != cell:
                cuts += [(v, kept) for kept in _excluding(variables[v], own, cell, self.widen)]
        self._cuts_of.pop(witness, None)  # so that it counts as the latest
        self._cuts_of[witness] = cuts

    def _cuts(self, branch: _Branch, witness: Point) -> list[Cut]:
        """The ways to exclude the witness from the branch's box, but for those that an earlier branch has covered."""
        cuts = []
        for v, loosest in self._cuts_of[witness]:
            kept = branch.box[v] & loosest
            if not any(v == other and is_subset(kept, cells) for other, cells in branch.barred):
                cuts.append((v, kept))
        return cuts

    def _children(self, branch: _Branch, witness: Point) -> list[_Branch]:
        """A branch for each cut, in which the cuts before it are barred."""
        cuts = self._cuts(branch, witness)
        return [_Branch(with_cells(branch.box, *cut), branch.barred + cuts[:place]) for place, cut in enumerate(cuts)]

    def needed(self, v: int) -> bool:
        """Whether this variable alone can take the row past a limit, so that every explanation names it."""
        line = with_cells(box_of(self._point), v, self.context.space.layout.full[v])
        return any(
            self._oracle.decide(line, {direction: limit}, Unlimited()).witness
            for direction, limit in self._limits.items()
        )


def _excluding(variable: Variable, own: int, cell: int, widen: bool) -> list[int]:
    """The loosest literals that admit the row's cell and not the witness's. Without `widen`, of the row's own only."""
    if not widen:
        return [literal for literal in variable.literals(1 << own) if not has(literal, cell)]
    numbers = len(variable.low)
    if cell >= numbers:
        return [without(variable.full, cell)]
    if own >= numbers:  # `is missing` has no neighbour
        return [1 << own]
    from_witness_outwards = run_of(0, cell) if cell < own else run_of(cell, numbers - 1)
    return [variable.full & ~from_witness_outwards]


@dataclass(frozen=True, eq=False)
class Alternatives:
    """Different explanations of one row, each with its own certificate. There is always at least one."""

    explanations: list[Explanation]
    reason: str | None  # why the list is not complete: count (there are more), or the budget's reason
    _walk: _Enumeration = field(repr=False)

    def __iter__(self) -> Iterator[Explanation]:
        return iter(self.explanations)

    def __len__(self) -> int:
        return len(self.explanations)

    @property
    def complete(self) -> bool:
        return self.reason is None

    @cached_property
    def in_all(self) -> list[str]:
        """The features that every explanation names, listed or not."""
        space = self._walk.context.space
        return [name for name in self.explanations[0].term.features if self._walk.needed(space.index(name))]

    @property
    def in_none(self) -> list[str] | None:
        """The features that no explanation of this shape names; None unless the list is complete."""
        if not self.complete:
            return None
        named = {name for why in self.explanations for name in why.term.features}
        return [name for name in self._walk.context.space.names if name not in named]

    @cached_property
    def certificate(self) -> Certificate | None:
        """That every explanation lies within a listed one; None unless the list is complete."""
        walk = self._walk
        space = walk.context.space
        if not self.complete or walk.frame != space.layout.full:
            return None
        numbers: dict[Point, int] = {}  # of the witnesses, in the order of their first use
        steps = []
        for step in walk.steps:
            if isinstance(step, int):
                steps.append(["listed", step])
            else:
                steps.append(["branch", numbers.setdefault(step, len(numbers))])
        witnesses = [space.witness(point, near=walk.row) for point in numbers]
        claim = {
            "kind": "complete",
            "row": space.named(walk.row),
            "goal": walk.goal.to_json(),
            "shape": "widest" if walk.widen else "literals",
            "terms": [why.term.to_json() for why in self],
        }
        return Certificate(space, claim, (), {"witnesses": chain(space, witnesses, walk.row), "cover": steps})


def alternatives(
    context: Context,
    row: Row,
    goal: Goal,
    budget: Budget,
    count: int = 10,
    frame: Box | None = None,
    *,
    widen: bool = True,
) -> Alternatives:
    """Up to `count` widest explanations or, without `widen`, minimal subsets of the row's own literals.

    With a `frame` it lists those inside it, and completeness has no certificate.
    """
    walk = _Enumeration(context, row, goal, frame or context.space.layout.full, widen)
    reason = walk.run(count, budget)
    return Alternatives(walk.listed, reason, walk)
