"""Does every input that a term covers meet a goal?"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from auditor.algorithms.comparison import say, sentences, some_input
from auditor.algorithms.context import Context
from auditor.algorithms.evaluate import Range
from auditor.algorithms.guarantee import outcome
from auditor.algorithms.phrases import REASONS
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
class Verdict:
    status: str  # proven, refuted or undecided
    certificate: Certificate | None = None
    witness: dict[str, Value] | None = None
    prediction: float | None = None  # at the witness
    reason: str | None = None  # for undecided: rounding, timeout, nodes or interrupted
    sentence: str = ""
    range: Range | None = field(default=None, repr=False)  # the extremes and their witnesses, if asked for
    rows: RowCount | None = None
    row: int | None = None  # the real row that is the witness

    @property
    def certificates(self) -> list[Certificate]:
        return [c for c in (self.certificate, self.range and self.range.certificate) if c]

    def to_json(self) -> dict[str, Any]:
        plain = {key: getattr(self, key) for key in ("status", "sentence", "reason", "witness", "prediction", "row")}
        return plain | {"range": self.range and self.range.to_json(), "rows": self.rows and asdict(self.rows)}


def bound(
    context: Context,
    term: Term,
    goal: Goal,
    budget: Budget,
    *,
    rows: Encoded | None = None,
    extremes: bool = False,
    near: Row | None = None,
) -> Verdict:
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
    scope = "every input that the moves reach" if near else term
    statement, notes = f"for {scope}, {_words(context, goal)}", sentences(reach and range_words(reach), count)

    def ask(i: int, limit: int, share: Budget, prove: bool = False) -> Answer:
        if peaks and peaks[i].value > limit:
            return Answer(True, peaks[i].witness)
        if peaks and peaks[i].ceiling <= limit:
            return Answer(True, None, peaks[i].proof)
        return oracle.decide(box, {i: limit}, share, prove)

    def refuted(point: Point, x: Row, index: int | None = None) -> Verdict:
        certificate = Certificate(space, {"kind": "counterexample", **claim}, (), {"witnesses": chain(space, [x])})
        prediction, _, units, _ = outcome(context, goal, point)
        moved = {name: new for name, new, old in zip(space.names, x, near or x) if new != old} or space.named(x)
        place = f"with {say(moved)}" if index is None else f"in row {index}"
        what = {"output": "prediction", "score": "score", "margin": "lead over the best rival"}[units]
        some = "some input that the moves reach" if near else some_input(term)
        failure = f"For {some}, it is false that {_words(context, goal)}"
        sentence = sentences(f"{failure}: {place} the {what} is {prediction:.9g}.", notes)
        return Verdict("refuted", certificate, space.named(x), prediction, None, sentence, reach, count, index)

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
        sentence = sentences(f"It is undecided whether, {statement}, since {REASONS[reason]}.", notes)
        return Verdict("undecided", reason=reason, sentence=sentence, range=reach, rows=count)
    written = [context.proof(oracle, box, {i: limit.safe}, proof) for (i, limit), proof in zip(limits, proofs)]
    certificate, sentence = Certificate(space, {"kind": "bound", **claim}, written), f"F{statement[1:]}."
    return Verdict("proven", certificate, sentence=sentences(sentence, notes), range=reach, rows=count)


def range_words(found: Range) -> str:
    if found.exact:
        return f"Its range is exactly [{found.lower:.9g}, {found.upper:.9g}]."
    low, high = found.attained
    return f"Its range lies within [{found.lower:.9g}, {found.upper:.9g}], and reaches {low:.9g} and {high:.9g}."


def _words(context: Context, goal: Goal) -> str:
    model, (low, high) = context.space.model, goal.interval
    if goal.rivals:
        return f"the class is {model.classes[goal.output]}"
    what = model.outputs[goal.output] if len(model.outputs) > 1 else "the prediction"
    if goal.decision is not None:
        return f"{what} is {'above' if goal.decision else 'below'} {goal.cutoff:.9g}"
    if goal.raw and model.link.name == "softmax":
        what = f"the score of {what}"
    elif goal.raw:
        low, high = (None if x is None else model.link.of(x) for x in goal.interval)
    ends = [f"{word} {x:.9g}" for word, x in (("at least", low), ("at most", high)) if x is not None]
    return f"{what} is {' and '.join(ends)}"
