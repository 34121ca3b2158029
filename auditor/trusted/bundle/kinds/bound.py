"""The `bound` check: every input that satisfies a term has its prediction within limits. Without limits, the range."""

from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.breakdown import pass_over_breakdown
from auditor.trusted.bundle.figures import is_near_figure, prediction_at
from auditor.trusted.bundle.findings import ModelFinding
from auditor.trusted.bundle.near import (
    confirm_count_of_rows,
    confirm_near_row,
    read_asked_near,
    require_rows_of_the_case,
    say_asked_near,
)
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, read_names, read_term
from auditor.trusted.bundle.ranges import confirm_probabilities, confirm_range, confirm_scores, require_cover
from auditor.trusted.bundle.records import Record
from auditor.trusted.certificates import Checked
from auditor.trusted.goals import read_goal
from auditor.trusted.phrases import BLURRED, say_goal, say_output, say_term
from auditor.trusted.reading import PROVEN, REFUTED, UNDECIDED, item, need


@dataclass(frozen=True)
class BoundQuestion(CheckQuestion):
    term: Any
    goal: Any  # None asks only for the range
    output: int
    profile: str | None  # a variable, for each stretch of which a range is asked too
    near: Any
    of_probability: bool  # the limits and the ranges are those of a probability under softmax


def read_bound(asked: Record, spaces: Spaces) -> BoundQuestion:
    space = spaces["model"]
    goal = asked.take("goal")
    output = asked.take("output")
    profile = asked.take("profile")
    item(space.model(0).outputs, output)
    of_probability = "probability" in asked
    if of_probability:
        asked.confirm(probability=True)
        need(space.model(0).link.name == "softmax", "a probability is asked of a model with no softmax")
    if goal is not None and of_probability:
        need(goal["units"] == "output", "a probability's goal is not in its units")
        read_goal(space, goal | {"units": "score"})  # which has the same form
    elif goal is not None:
        read_goal(space, goal)
    if goal is not None:
        need("interval" in goal and goal["output"] == output, "a bound's goal is no interval of its output")
    if profile is not None:
        read_names(space, [profile])
    near = read_asked_near(asked, space, vary=[])
    return BoundQuestion(read_term(space, asked.take("term")), goal, output, profile, near, of_probability)


def judge_bound(bundle: Bundle, question: BoundQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("literals", "witness_row", "row_id")
    pass_over_breakdown(bundle, stated)
    confirm_count_of_rows(bundle, question.near, stated)
    whole_range = None
    if part := stated.optional_part("range", "a range in report.json"):
        whole_range = confirm_extremes(bundle, question, part, question.term)
    steps = confirm_profile(bundle, question, stated)

    if question.goal is None:
        stated.confirm(certificate=None, witness=None, prediction=None)
        exact = are_ranges_exact(question, whole_range, steps) and not bundle.space.blurred
        return ModelFinding(PROVEN if exact else UNDECIDED, whole_range, measured=True)
    if stated.take("certificate") is None:
        stated.confirm(witness=None, prediction=None)
        return ModelFinding(UNDECIDED, None)
    if question.of_probability:
        return judge_probability(bundle, question, stated)

    kinds = ("bound", "counterexample")
    found = bundle.claim(stated["certificate"], kinds, near=question.near, term=question.term, goal=question.goal)
    require_rows_of_the_case(bundle, found)
    witness = found.established.witness if found.status == REFUTED else None
    stated.confirm(witness=witness)
    confirm_near_row(stated, found, witness)
    stated.confirm_numbers(prediction=witness and prediction_at(bundle.space, question.goal, witness))
    if witness and "score" in stated:
        stated.confirm_numbers(score=bundle.space.in_score_units(bundle.space.score(question.output, witness)))
    return ModelFinding(found.status, found)


def judge_probability(bundle: Bundle, question: BoundQuestion, stated: Record) -> ModelFinding:
    asked = {"term": question.term, "output": question.output, "interval": question.goal["interval"]}
    found = bundle.claim(stated["certificate"], ("probability",), near=question.near, **asked)
    require_rows_of_the_case(bundle, found)
    witness = found.established.shown_input
    stated.confirm(witness=witness)
    confirm_near_row(stated, found, witness)
    if witness:
        probability = abs(found.established.reached[found.established.inputs.index(witness)].of_sums)
        need(is_near_figure(stated.take("prediction"), probability), f"{stated.what} has a wrong `prediction`")
    else:
        stated.confirm(prediction=None)
    return ModelFinding(found.status, found)


def are_ranges_exact(question: BoundQuestion, whole_range: Checked | None, steps: list[Checked]) -> bool:
    """Whether every range that was asked for is there, and is exact."""
    if whole_range is None:
        return False
    if question.profile is not None and not steps:
        return False
    return all(extremes_of(question, found).exact for found in (whole_range, *steps))


def extremes_of(question: BoundQuestion, found: Checked) -> Any:
    """What a range's certificate established. It has `exact`, and the two `inputs`."""
    return found.established if question.of_probability else found.established.extremes


def confirm_profile(bundle: Bundle, question: BoundQuestion, stated: Record) -> list[Checked]:
    """The range of each step of the profile, if there is one. With its empty steps, they must cover the term."""
    if question.profile is None or stated["profile"] is None:
        stated.confirm(profile=None)
        return []
    profile = stated.part("profile", "a profile in report.json")
    profile.confirm(feature=question.profile)
    steps = profile.parts("steps")
    empty_steps = profile.parts("empty") if "empty" in profile else []
    ranges = []
    for step in steps:
        ranges.append(confirm_extremes(bundle, question, step, term_of_step(question, step)))
    for step in empty_steps:
        bundle.claim(step.take("certificate"), ("empty",), near=question.near, term=term_of_step(question, step))
    require_cover(bundle.space, question.term, question.profile, [step["values"] for step in (*steps, *empty_steps)])
    return ranges


def term_of_step(question: BoundQuestion, step: Record) -> Any:
    step.pass_over("literal")
    return question.term | {question.profile: step.take("values")}


def confirm_extremes(bundle: Bundle, question: BoundQuestion, stated: Record, term: Any) -> Checked:
    """As `confirm_range`, with the row that each of the two witnesses is near."""
    if question.of_probability:
        found = confirm_probabilities(bundle, stated, term, question.output, question.near)
    else:
        found = confirm_range(bundle, stated, term, question.output, question.near)
        confirm_scores(bundle.space, stated, found.established.extremes)
    require_rows_of_the_case(bundle, found)
    if found.near:
        stated.confirm(near_rows=[found.near.first_reaching(x) for x in extremes_of(question, found).inputs])
    return found


def say_of_bound(spaces: Spaces, question: BoundQuestion, finding: ModelFinding) -> str:
    space = spaces["model"]
    if finding.claim and finding.measured and space.blurred:
        return finding.claim.sentence + BLURRED
    if finding.claim:
        return finding.claim.sentence
    among = say_asked_near(space, question.near)
    if question.goal:
        claim = say_goal(space.model(0), question.goal)
        return f"{among}there is no certificate of whether, for {say_term(question.term)}, {claim}"
    name = say_output(space.model(0), question.output)
    return f"{among}there is no certificate of the range of {name}, for {say_term(question.term)}"
