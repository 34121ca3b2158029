"""Does every input that a term covers meet a goal?"""

from __future__ import annotations

from dataclasses import dataclass

from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.term import Term
from auditor.queries.context import Context
from auditor.queries.guarantee import outcome
from auditor.solvers.budget import Budget


@dataclass(frozen=True)
class Verdict:
    status: str  # proven, refuted or undecided
    certificate: Certificate | None = None
    witness: dict[str, Value] | None = None
    prediction: float | None = None  # at the witness
    reason: str | None = None  # for undecided: rounding, timeout, nodes or interrupted


def bound(context: Context, term: Term, goal: Goal, budget: Budget) -> Verdict:
    space, oracle, box = context.space, context.directions(goal), context.space.box(term)
    claim, limits = {"term": term.to_json(), "goal": goal.to_json()}, [(i, x) for i, x in enumerate(goal.limits) if x]
    proofs, reason = [], None
    for position, (i, limit) in enumerate(limits):
        share = budget.share(1 / (len(limits) - position))
        answer = oracle.decide(box, {i: limit.safe}, share, prove=True)
        if answer.safe:
            proofs.append(answer.proof)
            continue
        if answer.witness and oracle.values(answer.witness)[i] <= limit.sure:
            answer = oracle.decide(box, {i: limit.sure}, share)
        if answer.witness:
            x = space.witness(answer.witness, term)
            certificate = Certificate(space, {"kind": "counterexample", **claim}, (), {"witnesses": chain(space, [x])})
            return Verdict("refuted", certificate, space.named(x), outcome(context, goal, answer.witness).prediction)
        reason = "rounding" if answer.decided else budget.reason
    if reason:
        return Verdict("undecided", reason=reason)
    written = [context.proof(oracle, box, {i: limit.safe}, proof) for (i, limit), proof in zip(limits, proofs)]
    return Verdict("proven", Certificate(space, {"kind": "bound", **claim}, written))
