"""The tree of regions that a refinement walks: the top of a proof, whose tips are the plain oracle's proofs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from auditor.model.links import Links
from auditor.model.regions import NEAR_EACH_ROW, NO_INPUT, Confined, Division, Region
from auditor.model.scope import Scope
from auditor.model.score import Point, inside
from auditor.model.shaving import shaved
from auditor.model.space import Row
from auditor.solvers.proof import Proof

NODES_PER_CASE = 100  # what working on one is charged


@dataclass(eq=False, slots=True)
class Case:
    region: Region
    like: Row | None  # whose values a witness keeps, where it can
    point: Point | None = None  # the plain oracle's latest witness, here or in the case that this is a part of
    at: Confined | None = None  # the region once it is confined; None before that, and if it has no input
    ceiling: int | None = None  # when maximising: what `proof` proves
    proof: Proof | None = None  # the plain oracle's, on the confined box
    step: str = ""  # that divides it
    parts: list[Case] = field(default_factory=list)

    def confined(self, links: Links) -> Confined | None:
        """None if it has no input. A point that lies outside what is left is forgotten."""
        self.at = self.at or shaved(links, self.region)
        if self.at and self.point and not inside(self.point, self.at.region.box):
            self.point = None
        return self.at

    def divide(self, division: Division) -> list[Case]:
        self.step = division.step
        self.parts = [Case(part, self.like, self.point) for part in division.parts]
        return self.parts

    def divide_by_rows(self, scope: Scope) -> list[Case]:
        assert self.at
        self.step = NEAR_EACH_ROW
        self.parts = [Case(part, row) for part, row in scope.parts_near_rows(self.at.region)]
        return self.parts


def proof_of(root: Case, tip: Callable[[Case], Proof | None]) -> Proof:
    """`tip` gives the proof that closes a case, or None for one that is to be proven by its parts."""
    proof = Proof()
    stack = [root]
    while stack:
        case = stack.pop()
        if case.at is None:
            proof.add(NO_INPUT.encode())
            continue
        proof.add(case.at.steps.encode())
        if closing := tip(case):
            proof.extend(closing)
        else:
            proof.add(case.step.encode())
            stack += reversed(case.parts)
    return proof
