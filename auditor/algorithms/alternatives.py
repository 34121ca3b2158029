"""All the minimal, or all the widest, explanations of a row.

Every explanation excludes each witness by one of a few cuts. Branching on them from the whole domain ends in boxes that
explain the row; G grows each that no listed term holds. The tree is the proof that the list is complete.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from auditor.algorithms import generate
from auditor.algorithms.context import Context
from auditor.algorithms.cores import pulled, shrinker
from auditor.algorithms.explanation import Explanation
from auditor.algorithms.hitting import STEP_NODES
from auditor.evidence.certificate import Certificate, chain
from auditor.model.goal import Goal
from auditor.model.score import Box, Point, box_of, inside, with_cells
from auditor.model.space import Row
from auditor.model.variable import Variable, run_of
from auditor.solvers.budget import Budget, Unlimited

Cut = tuple[int, int]  # a variable, and the cells that it keeps
_REMEMBERED = 64  # the latest witnesses, tried before the oracle is asked


class _Walk:
    def __init__(self, context: Context, row: Row, goal: Goal, frame: Box, widen: bool) -> None:
        self.context, self.row, self.goal, self.frame, self.widen = context, row, goal, frame, widen
        self.point, self.oracle = context.space.point(row), context.directions(goal)
        self.limits = {i: limit.safe for i, limit in enumerate(goal.limits) if limit}
        self.found: list[Explanation] = []
        self.witnesses: dict[Point, list[Cut]] = {}
        self.steps: list[int | Point] = []  # a listed term, or a witness to branch on

    def run(self, count: int, budget: Budget) -> str | None:
        """Why the list is not known to be complete, if it is not."""
        stack: list[tuple[Box, list[Cut]]] = [(self.frame, [])]  # and the cuts it is not inside
        start: Box | None = box_of(self.point)
        while stack:
            if start:
                if len(self.found) == count:
                    return "count"
                why = generate.explain(
                    self.context,
                    self.row,
                    self.goal,
                    budget,
                    widen=self.widen,
                    start=start,
                    frame=self.frame,
                    proven=True,
                )
                finished = why.widest if self.widen else why.minimal
                finished, start = finished or (why.reason == "pinned" and not budget.spent), None
                self.found += [why] * (finished or not self.found)
                if not finished:
                    return budget.reason
            budget.charge(STEP_NODES)
            box, barred = stack[-1]
            holder = next((n for n, why in enumerate(self.found) if _within(box, why.box)), None)
            if holder is not None:
                self.steps.append(holder)
                stack.pop()
                continue
            decided, witness = (False, None) if budget.spent else self._witness(box, barred, budget)
            if not decided:
                return budget.reason
            if witness is None:
                start = box
                continue
            cuts = self._cuts(witness, box, barred)
            self.steps.append(witness)
            stack[-1:] = [(with_cells(box, *cut), barred + cuts[:n]) for n, cut in enumerate(cuts)][::-1]
        return None

    def _witness(self, box: Box, barred: list[Cut], budget: Budget) -> tuple[bool, Point | None]:
        if known := [w for w in list(self.witnesses)[-_REMEMBERED:] if inside(w, box)]:
            return True, min(known, key=lambda w: len(self._cuts(w, box, barred)))
        for i, limit in self.limits.items():
            answer = self.oracle.decide(box, {i: limit}, budget)
            if answer.witness:
                return True, self._remember(answer.witness, i)
            if not answer.decided:
                return False, None
        return True, None

    def _remember(self, witness: Point, i: int) -> Point:
        space, point, limit = self.context.space, self.point, self.limits[i]
        (witness,) = shrinker(self.context, self.oracle).shrink(point, {i: witness}, limit)
        if self.widen:
            witness = pulled(
                space.layout, point, witness, lambda p: self.oracle.values(p)[i] > limit, range(len(point))
            )
        self.witnesses.pop(witness, None)
        self.witnesses[witness] = [
            (v, kept)
            for v, (own, cell) in enumerate(zip(point, witness))
            if own != cell
            for kept in _excluding(space.variables[v], own, cell, self.widen)
        ]
        return witness

    def _cuts(self, witness: Point, box: Box, barred: list[Cut]) -> list[Cut]:
        cuts = ((v, box[v] & kept) for v, kept in self.witnesses[witness])
        return [(v, kept) for v, kept in cuts if all(v != u or kept & ~other for u, other in barred)]

    def needed(self, v: int) -> bool:
        """Whether this variable alone can take the row past a limit."""
        line = with_cells(box_of(self.point), v, self.context.space.layout.full[v])
        return any(self.oracle.decide(line, {i: limit}, Unlimited()).witness for i, limit in self.limits.items())


def _within(box: Box, other: Box) -> bool:
    return not any(a & ~b for a, b in zip(box, other))


def _excluding(v: Variable, own: int, cell: int, widen: bool) -> list[int]:
    """The loosest literals that admit the row's cell and not the witness's."""
    if not widen:
        return [literal for literal in v.literals(1 << own) if not literal >> cell & 1]
    if cell >= len(v.low):
        return [v.full & ~(1 << cell)]
    if own >= len(v.low):  # `is missing` has no neighbour
        return [1 << own]
    return [v.full & ~(run_of(0, cell) if cell < own else run_of(cell, len(v.low) - 1))]


@dataclass(frozen=True, eq=False)
class Alternatives:
    """Different explanations of one row, each with its own certificate. There is always at least one."""

    explanations: list[Explanation]
    reason: str | None  # why the list is not complete: count (there are more), timeout, nodes or interrupted
    _walk: _Walk = field(repr=False)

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
        return [name for name in self.explanations[0].features if self._walk.needed(space.index(name))]

    @property
    def in_none(self) -> list[str] | None:
        """The features that no explanation of this shape names; None unless the list is complete."""
        named = {name for why in self.explanations for name in why.features}
        return [name for name in self._walk.context.space.names if name not in named] if self.complete else None

    @cached_property
    def certificate(self) -> Certificate | None:
        """That every explanation lies within a listed one; None unless the list is complete."""
        if not self.complete or self._walk.frame != self._walk.context.space.layout.full:
            return None
        walk, space, used = self._walk, self._walk.context.space, dict[Point, int]()
        steps = [["listed", s] if isinstance(s, int) else ["branch", used.setdefault(s, len(used))] for s in walk.steps]
        claim = {"kind": "complete", "row": space.named(walk.row), "goal": walk.goal.to_json()}
        listed = {"shape": "widest" if walk.widen else "literals", "terms": [why.term.to_json() for why in self]}
        witnesses = chain(space, [space.witness(point, near=walk.row) for point in used], walk.row)
        return Certificate(space, claim | listed, (), {"witnesses": witnesses, "cover": steps})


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
    walk = _Walk(context, row, goal, frame or context.space.layout.full, widen)
    reason = walk.run(count, budget)
    return Alternatives(walk.found, reason, walk)
