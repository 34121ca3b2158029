"""The checks about all pairs of inputs, each of which rests on one certificate.

`sensitivity` changes some features, `monotone` raises one, and `drift` puts the same input to the previous model. Each
asks either how far the score or the prediction can move, or whether the decision can change.
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from auditor.trusted.bundle.breakdown import pass_over_breakdown
from auditor.trusted.bundle.figures import full_prediction, is_near_figure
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
from auditor.trusted.claims.curved import agree
from auditor.trusted.claims.pairs import SIGNS_OF_DIRECTIONS, Pair
from auditor.trusted.phrases import say_action, say_term
from auditor.trusted.reading import UNDECIDED, listed, need, real, typed
from auditor.trusted.space import Space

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
    units: str | None  # output or percent, if the move is that of the prediction under a link
    jump: list[float] | None  # two cut-offs, in place of `cutoffs`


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
    units = typed(asked.take("units"), str) if "units" in asked else None
    jump = [real(y) for y in listed(asked.take("jump"), 2)] if "jump" in asked else None
    need(units is None or (units in ("output", "percent") and not (decision or rising)), "the units are malformed")
    need(jump is None or (jump[0] < jump[1] and cutoffs is None), "a pair of cut-offs is malformed")
    need(decision or units or first.link.is_same(second.link), "scores under two links are compared")
    has_cutoffs = cutoffs is not None or jump is not None
    if outputs is None:
        need(decision and not has_cutoffs and first.is_multiclass, "a comparison names no output")
    else:
        asked.confirm(outputs=[outputs[0], paired_output(first, second, outputs[0])])
        need(decision == has_cutoffs, "cut-offs belong to a decision")
    if decision:
        need(at_most is None, "a decision takes no limit")
    if cutoffs is not None:
        own, other = map(real, listed(cutoffs, 2))
        need(own == other or (own, other) == (first.cutoff, second.cutoff), "the two sides have unlike cut-offs")
    term = read_term(space, asked.take("term"))
    vary = read_names(space, asked.take("vary"))
    space.require_not_computed(vary)
    near = read_asked_near(asked, space, vary)
    return PairQuestion(about, term, vary, rising, directions, decision, outputs, cutoffs, at_most, near, units, jump)


def judge_pairs(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("literals")
    pass_over_breakdown(bundle, stated)
    space = bundle.case.spaces[question.about]
    confirm_count_of_rows(bundle, question.near, stated)
    has_certificate = stated.take("certificate") is not None
    has_run = has_certificate or not was_never_answered(stated)
    has_range = has_run and not question.decision
    stated.confirm_numbers(allowance=pair_allowance(space, question) if has_run else None)
    if has_range:
        of_scores = "output" if space.model(0).link.name == "identity" else "score"
        stated.confirm(limit=question.at_most, units=question.units or of_scores)
    else:
        stated.confirm(limit=None, units=None, lower=None, upper=None, exact=False)

    if not has_certificate:
        stated.confirm(lower=0 if has_range else None, upper=None, exact=False, witness=None, example=None)
        return ModelFinding(UNDECIDED, None)
    if question.units:
        return judge_shift(bundle, question, stated)
    if question.jump:
        return judge_jump(bundle, question, stated)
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


def judge_shift(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    found = claim_of_pairs(
        bundle, question, stated, "shift", outputs=question.outputs, units=question.units, at_most=question.at_most
    )
    shift = found.established
    for key, height in (("lower", shift.reached), ("upper", shift.ceiling)):
        need(is_near_figure(stated.take(key), height.of_sums), f"{stated.what} has a wrong number in `{key}`")
    exact = agree(shift.ceiling, shift.reached)
    stated.confirm(exact=exact)

    assert question.outputs
    moves = [*shift.moves, *((move, (y, x)) for move, (x, y) in shift.moves)]
    pairs = [pair for _, pair in moves]
    witness = confirm_pair(stated, "witness", found, pairs, question.outputs)
    confirm_pair(stated, "example", found, pairs, question.outputs)
    attained = max((move.of_sums for move, pair in moves if pair == witness), default=Decimal(0))
    need(is_near_figure(stated["lower"], attained), "report.json has a wrong witness: it does not attain `lower`")

    if question.at_most is None:
        is_measured = exact and not found.space.blurred
        return ModelFinding(found.status if is_measured else UNDECIDED, found, measured=True)
    return ModelFinding(found.status, found)


def judge_jump(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    assert question.outputs and question.jump
    found = claim_of_pairs(bundle, question, stated, "jump", outputs=question.outputs, cutoffs=question.jump)
    jump = found.established
    if jump.pair is None:
        stated.confirm(witness=None, example=None)
        return ModelFinding(found.status, found)
    low, high = question.jump
    decisions = [f"at least {high:.9g}" if side == jump.high_side else f"at most {low:.9g}" for side in (0, 1)]
    need(stated["witness"] is not None, "report.json does not show the witness")
    for key in ("witness", "example"):
        confirm_pair(stated, key, found, [jump.pair], question.outputs, decisions)
    return ModelFinding(found.status, found)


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
    if "scores" in stated:
        scores = [found.space.score(outputs[side], each, side) for side, each in enumerate((x, y))]
        stated.confirm_numbers(scores=list(map(found.space.in_score_units, scores)))
    confirm_near_row(stated, found, x)
    stated.pass_over("row", "row_id")
    return x, y


def say_of_pairs(spaces: Spaces, question: PairQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    space = spaces[question.about]
    action = say_action(space, question.vary, question.rising)
    among = say_asked_near(space, question.near)
    return f"{among}there is no certificate of the effect of {action}, for {say_term(question.term)}"
