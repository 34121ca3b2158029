"""Does every input that a term covers meet a goal?"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import Range
from auditor.algorithms.outcome import outcome
from auditor.algorithms.sample import NEVER, Encoded, RowCount, Sample
from auditor.evidence.certificate import Certificate, chain
from auditor.model.feature import Value
from auditor.model.goal import Goal
from auditor.model.score import Point
from auditor.model.space import Row
from auditor.model.term import Term
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Answer, Peak

_EXTREMES_SHARE = 0.5  # of the budget; the verdict has the rest


@dataclass(frozen=True)
class BoundAnswer:
    status: str  # proven, refuted or undecided
    certificate: Certificate | None = None
    witness: dict[str, Value] | None = None
    prediction: float | None = None  # at the witness
    reason: str | None = None  # for undecided: rounding, timeout, nodes or interrupted
    range: Range | None = field(default=None, repr=False)  # the extremes and their witnesses, if asked for
    rows: RowCount | None = None
    row: int | None = None  # the real row that is the witness


def bound(
    context: Context,
    term: Term,
    goal: Goal,
    budget: Budget,
    *,
    rows: Encoded | None = None,
    extremes: bool = False,
    near: Row | None = None,
) -> BoundAnswer:
    """Real `rows` are tried first. `extremes` adds the range. `near` is the row whose moves make the term."""
    space, oracle, box = context.space, context.directions(goal), context.space.box(term)
    claim, limits = {"term": term.to_json(), "goal": goal.to_json()}, [(i, x) for i, x in enumerate(goal.limits) if x]
    count, found, reach = None, None, None
    if rows is not None:
        sample = Sample(space, term, rows)
        excess = [sample.values(oracle.scores[i]) - max(NEVER, min(limit.sure, -NEVER)) for i, limit in limits]
        count, found = sample.best(np.max(excess, axis=0), 0)
    peaks: tuple[Peak, ...] = ()
    if extremes and not goal.rivals:
        share = budget.share(_EXTREMES_SHARE)
        peaks = (oracle.maximise(0, box, share.share(0.5)), oracle.maximise(1, box, share))
        reach = Range(term, None if all(p.exact for p in peaks) else share.reason, context, goal.output, peaks)

    def ask(i: int, limit: int, share: Budget, prove: bool = False) -> Answer:
        if peaks and peaks[i].value > limit:
            return Answer(True, peaks[i].witness)
        if peaks and peaks[i].ceiling <= limit:
            return Answer(True, None, peaks[i].proof)
        return oracle.decide(box, {i: limit}, share, prove)

    def refuted(point: Point, x: Row, index: int | None = None) -> BoundAnswer:
        certificate = Certificate(space, {"kind": "counterexample", **claim}, (), {"witnesses": chain(space, [x])})
        prediction = outcome(context, goal, point).prediction
        return BoundAnswer("refuted", certificate, space.named(x), prediction, range=reach, rows=count, row=index)

    if found:
        return refuted(found.point, found.row, found.place)
    proofs, reason = [], None
    for position, (i, limit) in enumerate(limits):
        share = budget.share(1 / (len(limits) - position))
        answer = ask(i, limit.safe, share, prove=True)
        if answer.safe:
            proofs.append(answer.proof)
            continue
        if answer.witness and oracle.values(answer.witness)[i] <= limit.sure:
            answer = ask(i, limit.sure, share)
        if answer.witness:
            return refuted(answer.witness, space.witness(answer.witness, term, near))
        reason = "rounding" if answer.decided else budget.reason
    if reason:
        return BoundAnswer("undecided", reason=reason, range=reach, rows=count)
    written = [context.proof(oracle, box, {i: limit.safe}, proof) for (i, limit), proof in zip(limits, proofs)]
    return BoundAnswer("proven", Certificate(space, {"kind": "bound", **claim}, written), range=reach, rows=count)
