"""What happens to each real row that breaks a claim about pairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from auditor.algorithms.decision_rule import ABOVE, BELOW, JumpRule, Rule
from auditor.algorithms.sample import FAR, Sample, Tried, clamped
from auditor.model.goal import Limit
from auditor.model.numbers import written
from auditor.model.pair import Pair
from auditor.model.product import FIRST, SECOND
from auditor.model.score import Ints
from auditor.questions.breakdown import Decided, Outcomes, finite_or_none, predictions_of, scores_of, values_of
from auditor.questions.records import Json

UP, DOWN = "up", "down"
SWAPPED_IN, SWAPPED_OUT = "swapped in", "swapped out"  # of the side that is above the cut-off
_BETWEEN = 2  # beside the two choices of a JumpRule


def pair_outcomes(
    tried: Tried, pair: Pair, outputs: Sequence[int] | None, rule: Rule | None, by_class: bool, in_score: bool
) -> Outcomes:
    """Before is the row and after is its second input; or, with two models, the previous model and then this one.

    `outputs` is None among several classes. Decisions are named `by_class`, or else by their cut-off.
    A change `in_score` has the direction of the score, which under softmax need not be that of the probability.
    """
    space, sample, affected = pair.space, tried.sample, tried.affected
    is_drift = len(space.models) == 2
    rows = sample.encoded[affected]
    seconds = rows if tried.seconds is None else tried.seconds
    own = scores_of(sample, space)
    other = scores_of(sample, space, 1) if is_drift else scores_of(Sample(space, sample.term, seconds), space)
    scores = {FIRST: own[:, affected], SECOND: other[:, affected] if is_drift else other}
    before, after = (SECOND, FIRST) if is_drift else (FIRST, SECOND)

    choices = {side: _choices(rule, side, scores[side]) for side in scores} if rule else {}
    shown = {}
    for side in scores:
        output = outputs[side] if outputs else choices[side]
        shown[side] = predictions_of(space, scores[side], side if is_drift else 0)[output, np.arange(len(affected))]
    columns: Json = {"before": finite_or_none(shown[before]), "after": finite_or_none(shown[after])}
    labels = np.array(_labels(rule, by_class) if rule else [], object)
    if rule:
        columns |= {
            "decision before": labels[choices[before]].tolist(),
            "decision after": labels[choices[after]].tolist(),
        }
    for name in (space.names[v] for v in pair.vary):
        columns |= {f"{name} from": values_of(space, rows, name), f"{name} to": values_of(space, seconds, name)}

    ways = [SWAPPED_IN, SWAPPED_OUT] if rule and is_drift else [UP, DOWN]
    if not rule:
        assert outputs
        rises = shown[after] > shown[before]
        if in_score or (space.model.link.follows_the_score and not space.has_chain):  # a link can round them level
            rises = scores[after][outputs[after]] > scores[before][outputs[before]]
        return Outcomes(ways, np.where(rises, *ways), columns)
    decided = Decided(labels.tolist(), labels[_choices(rule, FIRST, own)])
    previously = Decided(labels.tolist(), labels[_choices(rule, SECOND, other)]) if is_drift else None
    if outputs:
        return Outcomes(ways, np.where(choices[after] == ABOVE, *ways), columns, decided, previously)
    return Outcomes([], labels[choices[before]] + " → " + labels[choices[after]], columns, decided, previously)


def _choices(rule: Rule, side: int, scores: Ints) -> Ints:
    """Each row's choice. A score within rounding of a cut-off or a tie is taken to be on it, as a tied vote is."""
    if not rule.outputs:
        may_win = [
            np.all([scores[rival] - scores[own] <= limit.sure for rival, limit in _rivals(rule, side, own)], axis=0)
            for own in rule.choices
        ]
        return np.asarray(np.argmax(may_win, axis=0))
    score = scores[rule.outputs[side]]
    if not isinstance(rule, JumpRule):
        (cut,) = rule.surely(side, ABOVE)
        return np.asarray(score > clamped(cut, FAR), np.int64)
    (low,), (high,) = rule.on_grid(side, BELOW), rule.on_grid(side, ABOVE)
    return np.select([-score > clamped(low, FAR), score > clamped(high, FAR)], [BELOW, ABOVE], _BETWEEN)


def _rivals(rule: Rule, side: int, own: int) -> Iterator[tuple[int, Limit]]:
    """Each other class, with the limit on its lead over this one."""
    rivals = [rival for rival in rule.choices if rival != own]
    return zip(rivals, filter(None, rule.goal(side, own).limits))


def _labels(rule: Rule, by_class: bool) -> list[str]:
    """For each choice."""
    if by_class:
        return [f"class {label}" for label in rule.pair.space.model.classes]
    assert rule.cutoffs
    low, high = map(written, rule.cutoffs)
    if isinstance(rule, JumpRule):
        return [f"at most {low}", f"at least {high}", "between"]
    return [f"at most {low}", f"above {low}"]
