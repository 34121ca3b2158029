"""Checks about all inputs. Each rests on one certificate, and a bound may have ranges beside it."""

import math
from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import BoundQuestion, PairQuestion
from auditor.trusted.bundle.records import Record, identical
from auditor.trusted.bundle.rows import prediction_at, shown_score, shown_units
from auditor.trusted.certificates import Checked
from auditor.trusted.claims.pairs import SIGNS_OF_DIRECTIONS, Pair
from auditor.trusted.reading import PROVEN, REFUTED, UNDECIDED, listed, need
from auditor.trusted.space import Input, Space


@dataclass(frozen=True)
class ModelFinding:
    status: int
    claim: Checked | None  # on which the status rests
    measured: bool = False  # no limit was tested: the status says only whether the figure is exact


def judge_bound(bundle: Bundle, question: BoundQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("reason", "literals", "real_rows", "witness_row", "error")
    part = stated.optional_part("range", "a range in report.json")
    whole = confirm_range(bundle, part, question.term, question.output) if part else None
    steps = confirm_profile(bundle, question, stated)

    if question.goal is None:
        stated.confirm(certificate=None, witness=None, prediction=None)
        complete = whole is not None and bool(steps or question.profile is None)
        exact = whole is not None and all(found.established.extremes.exact for found in (whole, *steps))
        return ModelFinding(PROVEN if complete and exact and not bundle.space.blurred else UNDECIDED, whole, True)
    if stated.take("certificate") is None:
        stated.confirm(witness=None, prediction=None)
        return ModelFinding(UNDECIDED, None)

    found = bundle.claim(stated["certificate"], ("bound", "counterexample"), term=question.term, goal=question.goal)
    witness = found.established.witness if found.status == REFUTED else None
    stated.confirm(witness=witness)
    stated.confirm_numbers(prediction=witness and prediction_at(bundle.space, question.goal, witness))
    return ModelFinding(found.status, found)


def confirm_range(bundle: Bundle, stated: Record, term: Any, output: int) -> Checked:
    found = bundle.claim(stated.take("certificate"), ("range",), term=term, output=output)
    space, extremes = bundle.space, found.established.extremes
    (down, up), (least, most) = extremes.ceilings, extremes.attained
    stated.confirm_numbers(
        lower=shown_score(space, -down),
        upper=shown_score(space, up),
        attained=[shown_score(space, -least), shown_score(space, most)],
        allowance=space.in_score_units(space.delta(0, output)),
    )
    stated.confirm(exact=extremes.exact, witnesses=extremes.inputs, units=shown_units(space))
    stated.pass_over("reason", "literals")
    return found


def confirm_profile(bundle: Bundle, question: BoundQuestion, stated: Record) -> list[Checked]:
    """The steps together cover all that the term allows of their feature."""
    if question.profile is None or stated["profile"] is None:
        stated.confirm(profile=None)
        return []
    profile = stated.part("profile", "a profile in report.json")
    profile.confirm(feature=question.profile)
    space, v = bundle.space, bundle.space.index[question.profile]
    steps, covered = [], 0
    for step in profile.parts("steps"):
        term = question.term | {question.profile: step.take("values")}
        steps.append(confirm_range(bundle, step, term, question.output))
        step.pass_over("literal")
        covered |= space.box(term)[v]
    need(covered == space.box(question.term)[v], "a profile leaves out a stretch of its feature")
    return steps


def judge_pairs(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("reason", "literals", "real_rows", "error")
    space = bundle.case.spaces[question.about]
    has_run = stated.take("certificate") is not None or "error" not in stated  # or else it was never started
    stated.confirm_numbers(allowance=pair_allowance(space, question) if has_run else None)
    if question.decision or not has_run:
        stated.confirm(limit=None, units=None, lower=None, upper=None, exact=False)
    else:
        stated.confirm(limit=question.at_most, units="output" if space.model(0).link.name == "identity" else "score")

    if stated["certificate"] is None:
        has_range = has_run and not question.decision
        stated.confirm(lower=0 if has_range else None, upper=None, exact=False, witness=None, example=None)
        return ModelFinding(UNDECIDED, None)
    if question.decision:
        return judge_decisions(bundle, question, stated)
    return judge_difference(bundle, question, stated)


def pair_allowance(space: Space, question: PairQuestion) -> float:
    steps = 0
    for side in (0, 1):
        outputs = [question.outputs[side]] if question.outputs else range(len(space.model(side).outputs))
        steps += max(space.delta(side, output) for output in outputs)
    return space.in_score_units(steps)


def judge_difference(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    keys = ("term", "vary", "rising", "outputs", "directions", "at_most")
    asked = {key: getattr(question, key) for key in keys}
    found = bundle.claim(stated["certificate"], ("difference",), question.about, **asked)
    space, ceiling = found.space, found.established.ceiling
    largest = max([0, *(move for move, _ in found.established.moves)])
    stated.confirm_numbers(
        lower=space.in_score_units(largest), upper=None if ceiling is None else space.in_score_units(ceiling)
    )
    stated.confirm(exact=largest == ceiling)

    assert question.outputs
    pairs = [pair for _, pair in found.established.moves]
    if not question.rising:
        pairs += [(y, x) for x, y in pairs]
    witness = confirm_pair(stated, "witness", space, pairs, question.outputs, None)
    confirm_pair(stated, "example", space, pairs, question.outputs, None)
    attained = move_between(space, question, witness) if witness else 0
    need(attained == largest, "report.json has a wrong witness: it does not attain the largest change found")

    if question.at_most is None:
        return ModelFinding(found.status if largest == ceiling else UNDECIDED, found, measured=True)
    return ModelFinding(found.status, found)


def move_between(space: Space, question: PairQuestion, pair: Pair) -> int:
    assert question.outputs
    first, second = (space.score(question.outputs[side], pair[side], side) for side in (0, 1))
    if question.rising:
        return SIGNS_OF_DIRECTIONS[question.directions[0]] * (second - first)
    return abs(second - first)


def judge_decisions(bundle: Bundle, question: PairQuestion, stated: Record) -> ModelFinding:
    name, asked = stated["certificate"], {"term": question.term, "vary": question.vary}
    if stated["witness"] is None:
        asked |= {"outputs": question.outputs, "cutoffs": question.cutoffs}
        found = bundle.claim(name, ("same_decision",), question.about, **asked)
        stated.confirm(witness=None, example=None)
        return ModelFinding(found.status, found)

    found = bundle.claim(name, ("changed_decision",), question.about, **asked)
    goals = found.claim["goals"]
    outputs = [goal["output"] for goal in goals]
    cutoffs: list[Any] = question.cutoffs or [None, None]
    need([goal["cutoff"] for goal in goals] == cutoffs, f"{name} has the wrong `cutoff`")
    need(question.outputs in (None, outputs), f"{name} has the wrong `output`")
    decisions = [decision_label(found.space, goal) for goal in goals]
    for key in ("witness", "example"):
        confirm_pair(stated, key, found.space, [found.established.pair], outputs, decisions)
    return ModelFinding(found.status, found)


def decision_label(space: Space, goal: Any) -> Any:
    model = space.model(0)
    if goal["cutoff"] is None or (model.classes and len(model.outputs) == 1):
        return model.classes[goal["class"]]
    return f"{'above' if goal['class'] else 'below'} {goal['cutoff']:.9g}"


def confirm_pair(
    check: Record, key: str, space: Space, pairs: list[Pair], outputs: list[int], decisions: list[Any] | None
) -> Pair | None:
    """Two inputs that the report shows, which must be a pair of the certificate's."""
    stated = check.optional_part(key, "a witness in report.json")
    if stated is None:
        return None
    x, y = listed(stated.take("inputs"), 2)
    need(any(identical(list(pair), [x, y]) for pair in pairs), "report.json has a wrong witness")
    predictions = [full_prediction(space, side, outputs[side], z) for side, z in enumerate((x, y))]
    stated.confirm_numbers(predictions=predictions)
    stated.confirm(decisions=decisions)
    stated.pass_over("row")
    return x, y


def full_prediction(space: Space, side: int, output: int, x: Input) -> float:
    """Under softmax too, where it depends on every score."""
    model = space.model(side)
    if model.link.name != "softmax":
        return model.link.shown(space.in_score_units(space.score(output, x, side)))
    scale = float(model.link.scale)
    scores = [scale * space.in_score_units(space.score(o, x, side)) for o in range(len(model.outputs))]
    weights = [math.exp(score - max(scores)) for score in scores]
    return weights[output] / math.fsum(weights)
