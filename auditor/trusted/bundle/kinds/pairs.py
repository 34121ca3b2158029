"""The checks about all pairs of inputs, each of which rests on one certificate.

`sensitivity` changes some features, `monotone` raises one, and `drift` puts the same input to the previous model. Each
asks either how far the score can move, or whether the decision can change.
"""

import math
from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.findings import ModelFinding, was_never_answered
from auditor.trusted.bundle.near import (
    confirm_count_of_rows,
    confirm_near_row,
    read_asked_near,
    require_rows_of_the_case,
    say_asked_near,
)
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, not_negative, paired_output, read_names, read_term
from auditor.trusted.bundle.records import Record, identical
from auditor.trusted.certificates import Checked
from auditor.trusted.claims.pairs import SIGNS_OF_DIRECTIONS, Pair
from auditor.trusted.phrases import say_action, say_term
from auditor.trusted.reading import UNDECIDED, listed, need, real, typed
from auditor.trusted.space import Input, Space

FORBIDDEN_MOVES = {"increasing": "down", "decreasing": "up"}  # of the score, as a monotone check's feature rises


@dataclass(frozen=True)
class PairQuestion(CheckQuestion):
    about: str  # the space: `model`, or `pair` for two models
    term: Any
    vary: list[str]
    rising: bool  # the second input has the larger value of the one varied feature
    directions: list[str]  # in which the move is limited
    decision: bool
    outputs: list[int] | None  # one for each side; None for the decision among several classes
    cutoffs: list[float] | None
    at_most: float | None
    near: Any


def read_sensitivity(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(direction=None)
    need(asked["vary"], "a sensitivity varies no feature")
    return read_pair_question(asked, spaces, "model", ["up"])  # a move down is a move up of the swapped pair


def read_monotone(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(decision=False)
    need(asked["at_most"] is not None and len(asked["vary"]) == 1, "a monotone check has one feature and a limit")
    return read_pair_question(asked, spaces, "model", [FORBIDDEN_MOVES[asked.take("direction")]], rising=True)


def read_drift(asked: Record, spaces: Spaces) -> PairQuestion:
    asked.confirm(direction=None, vary=[])
    return read_pair_question(asked, spaces, "pair", ["up", "down"])


def read_pair_question(
    asked: Record, spaces: Spaces, about: str, directions: list[str], rising: bool = False
) -> PairQuestion:
    space = spaces[about]
    first, second = space.model(0), space.model(1)
    decision = typed(asked.take("decision"), bool)
    outputs = asked.take("outputs")
    cutoffs = asked.take("cutoffs")
    at_most = not_negative(asked.take("at_most"))
    if outputs is None:
        need(decision and cutoffs is None and first.is_multiclass, "a comparison names no output")
    else:
        asked.confirm(outputs=[outputs[0], paired_output(first, second, outputs[0])])
        need(decision == (cutoffs is not None), "cut-offs belong to a decision")
    if decision:
        need(at_most is None, "a decision takes no limit")
    if cutoffs is not None:
        own, other = map(real, listed(cutoffs, 2))
        need(own == other or (own, other) == (first.cutoff, second.cutoff), "the two sides have unlike cut-offs")
    term = read_term(space, asked.take("term"))
    vary = read_names(space, asked.take("vary"))
    space.require_not_computed(vary)
    near = read_asked_near(asked, space, vary)
    return PairQuestion(about, term, vary, rising, directions, decision, outputs, cutoffs, at_most, near)


def judge_pairs(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("literals", "real_rows")
    space = bundle.case.spaces[question.about]
    confirm_count_of_rows(bundle, question.near, stated)
    has_certificate = stated.take("certificate") is not None
    has_run = has_certificate or not was_never_answered(stated)
    has_range = has_run and not question.decision
    stated.confirm_numbers(allowance=pair_allowance(space, question) if has_run else None)
    if has_range:
        stated.confirm(limit=question.at_most, units="output" if space.model(0).link.name == "identity" else "score")
    else:
        stated.confirm(limit=None, units=None, lower=None, upper=None, exact=False)

    if not has_certificate:
        stated.confirm(lower=0 if has_range else None, upper=None, exact=False, witness=None, example=None)
        return ModelFinding(UNDECIDED, None)
    if not question.decision:
        return judge_difference(bundle, question, stated)
    if stated["witness"] is None:
        return judge_same_decision(bundle, question, stated)
    return judge_changed_decision(bundle, question, stated)


def pair_allowance(space: Space, question: PairQuestion) -> float:
    """How far the library's rounding can move the difference between the two sides, in score units."""
    steps = 0
    for side in (0, 1):
        outputs = [question.outputs[side]] if question.outputs else range(len(space.model(side).outputs))
        steps += max(space.delta(side, output) for output in outputs)
    return space.in_score_units(steps)


def claim_of_pairs(bundle: Bundle, question: PairQuestion, stated: Record, kind: str, **asked: Any) -> Checked:
    """The check's certificate, which must be about the question's pairs, and have the further fields of `asked`."""
    pairs = {"near": question.near, "term": question.term, "vary": question.vary}
    found = bundle.claim(stated["certificate"], (kind,), question.about, **pairs, **asked)
    require_rows_of_the_case(bundle, found, question.about)
    return found


def judge_difference(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    found = claim_of_pairs(
        bundle,
        question,
        stated,
        "difference",
        rising=question.rising,
        outputs=question.outputs,
        directions=question.directions,
        at_most=question.at_most,
    )
    space = found.space
    ceiling = found.established.ceiling
    largest = max([0, *(move for move, _ in found.established.moves)])
    stated.confirm_numbers(
        lower=space.in_score_units(largest), upper=None if ceiling is None else space.in_score_units(ceiling)
    )
    exact = largest == ceiling
    stated.confirm(exact=exact)

    assert question.outputs
    pairs = [pair for _, pair in found.established.moves]
    if not question.rising:
        pairs += [(y, x) for x, y in pairs]
    witness = confirm_pair(stated, "witness", found, pairs, question.outputs)
    confirm_pair(stated, "example", found, pairs, question.outputs)
    attained = move_between(space, question, witness) if witness else 0
    need(attained == largest, "report.json has a wrong witness: it does not attain the largest change found")

    if question.at_most is None:
        return ModelFinding(found.status if exact else UNDECIDED, found, measured=True)
    return ModelFinding(found.status, found)


def move_between(space: Space, question: PairQuestion, pair: Pair) -> int:
    """How far the score moves between the two inputs, in steps: the forbidden way if they rise, or else either way."""
    assert question.outputs
    first, second = (space.score(question.outputs[side], pair[side], side) for side in (0, 1))
    if question.rising:
        return SIGNS_OF_DIRECTIONS[question.directions[0]] * (second - first)
    return abs(second - first)


def judge_same_decision(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    asked = {"outputs": question.outputs, "cutoffs": question.cutoffs}
    found = claim_of_pairs(bundle, question, stated, "same_decision", **asked)
    stated.confirm(witness=None, example=None)
    return ModelFinding(found.status, found)


def judge_changed_decision(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    name = stated["certificate"]
    found = claim_of_pairs(bundle, question, stated, "changed_decision")
    goals = found.claim["goals"]
    outputs = [goal["output"] for goal in goals]
    cutoffs: list[Any] = question.cutoffs or [None, None]
    need([goal["cutoff"] for goal in goals] == cutoffs, f"{name} has the wrong `cutoff`")
    need(question.outputs in (None, outputs), f"{name} has the wrong `output`")
    decisions = [decision_label(found.space, goal) for goal in goals]
    for key in ("witness", "example"):
        confirm_pair(stated, key, found, [found.established.pair], outputs, decisions)
    return ModelFinding(found.status, found)


def decision_label(space: Space, goal: Any) -> Any:
    """What the report calls a decision: the model's class if it has one, or else the side of the cut-off."""
    model = space.model(0)
    if goal["cutoff"] is None or model.is_binary:
        return model.classes[goal["class"]]
    return f"{'above' if goal['class'] else 'below'} {goal['cutoff']:.9g}"


def confirm_pair(
    check: Record, key: str, found: Checked, pairs: list[Pair], outputs: list[int], decisions: list[Any] | None = None
) -> Pair | None:
    """The two inputs that the report shows under the key, if any. They must be one of the certificate's pairs."""
    stated = check.optional_part(key, "a witness in report.json")
    if stated is None:
        return None
    x, y = listed(stated.take("inputs"), 2)
    need(any(identical(list(pair), [x, y]) for pair in pairs), "report.json has a wrong witness")
    predictions = [full_prediction(found.space, 0, outputs[0], x), full_prediction(found.space, 1, outputs[1], y)]
    stated.confirm_numbers(predictions=predictions)
    stated.confirm(decisions=decisions)
    confirm_near_row(stated, found, x)
    stated.pass_over("row")
    return x, y


def full_prediction(space: Space, side: int, output: int, x: Input) -> float:
    """One side's prediction for the input. Under softmax that is the probability, which depends on every score."""
    model = space.model(side)
    if model.link.name != "softmax":
        return model.link.shown(space.in_score_units(space.score(output, x, side)))
    scale = float(model.link.scale)
    scores = [scale * space.in_score_units(space.score(each, x, side)) for each in range(len(model.outputs))]
    weights = [math.exp(score - max(scores)) for score in scores]
    return weights[output] / math.fsum(weights)


def say_of_pairs(spaces: Spaces, question: PairQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    space = spaces[question.about]
    action = say_action(space, question.vary, question.rising)
    among = say_asked_near(space, question.near)
    return f"{among}there is no certificate of the effect of {action}, for {say_term(question.term)}"
