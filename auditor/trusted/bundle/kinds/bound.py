"""The `bound` check: every input that satisfies a term has its prediction within limits. Without limits, the range."""

from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.figures import prediction_at
from auditor.trusted.bundle.findings import ModelFinding
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, read_names, read_term
from auditor.trusted.bundle.ranges import confirm_range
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


def read_bound(asked: Record, spaces: Spaces) -> BoundQuestion:
    space = spaces["model"]
    goal = asked.take("goal")
    output = asked.take("output")
    profile = asked.take("profile")
    item(space.model(0).outputs, output)
    if goal is not None:
        read_goal(space, goal)
        need("interval" in goal and goal["output"] == output, "a bound's goal is no interval of its output")
    if profile is not None:
        read_names(space, [profile])
    return BoundQuestion(read_term(space, asked.take("term")), goal, output, profile)


def judge_bound(bundle: Bundle, question: BoundQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("literals", "real_rows", "witness_row")
    whole_range = None
    if part := stated.optional_part("range", "a range in report.json"):
        whole_range = confirm_range(bundle, part, question.term, question.output)
    steps = confirm_profile(bundle, question, stated)

    if question.goal is None:
        stated.confirm(certificate=None, witness=None, prediction=None)
        exact = are_ranges_exact(question, whole_range, steps) and not bundle.space.blurred
        return ModelFinding(PROVEN if exact else UNDECIDED, whole_range, measured=True)
    if stated.take("certificate") is None:
        stated.confirm(witness=None, prediction=None)
        return ModelFinding(UNDECIDED, None)

    found = bundle.claim(stated["certificate"], ("bound", "counterexample"), term=question.term, goal=question.goal)
    witness = found.established.witness if found.status == REFUTED else None
    stated.confirm(witness=witness)
    stated.confirm_numbers(prediction=witness and prediction_at(bundle.space, question.goal, witness))
    return ModelFinding(found.status, found)


def are_ranges_exact(question: BoundQuestion, whole_range: Checked | None, steps: list[Checked]) -> bool:
    """Whether every range that was asked for is there, and is exact."""
    if whole_range is None:
        return False
    if question.profile is not None and not steps:
        return False
    return all(found.established.extremes.exact for found in (whole_range, *steps))


def confirm_profile(bundle: Bundle, question: BoundQuestion, stated: Record) -> list[Checked]:
    """The range of each step of the profile, if there is one. The steps must cover all that the term allows."""
    if question.profile is None or stated["profile"] is None:
        stated.confirm(profile=None)
        return []
    profile = stated.part("profile", "a profile in report.json")
    profile.confirm(feature=question.profile)
    space = bundle.space
    position = space.index[question.profile]
    steps = []
    covered_cells = 0
    for step in profile.parts("steps"):
        term = question.term | {question.profile: step.take("values")}
        steps.append(confirm_range(bundle, step, term, question.output))
        step.pass_over("literal")
        covered_cells |= space.box(term)[position]
    need(covered_cells == space.box(question.term)[position], "a profile leaves out a stretch of its feature")
    return steps


def say_of_bound(spaces: Spaces, question: BoundQuestion, finding: ModelFinding) -> str:
    space = spaces["model"]
    if finding.claim and finding.measured and space.blurred:
        return finding.claim.sentence + BLURRED
    if finding.claim:
        return finding.claim.sentence
    if question.goal:
        claim = say_goal(space.model(0), question.goal)
        return f"there is no certificate of whether, for {say_term(question.term)}, {claim}"
    name = say_output(space.model(0), question.output)
    return f"there is no certificate of the range of {name}, for {say_term(question.term)}"
