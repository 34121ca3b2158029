"""The `effect` check: for each band of one feature, the least and the greatest change in score from a start."""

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
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, read_names, read_term
from auditor.trusted.bundle.ranges import require_cover
from auditor.trusted.bundle.records import Record
from auditor.trusted.certificates import Checked
from auditor.trusted.claims.effect import EffectBand
from auditor.trusted.phrases import say_action, say_term
from auditor.trusted.reading import UNDECIDED, item, listed


@dataclass(frozen=True)
class EffectQuestion(CheckQuestion):
    term: Any
    feature: str
    start: Any
    output: int
    near: Any


def read_effect(asked: Record, spaces: Spaces) -> EffectQuestion:
    space = spaces["model"]
    (feature,) = read_names(space, [asked.take("feature")])
    space.require_not_computed([feature])
    space.variable(feature).cell(asked.take("start"))
    item(space.model(0).outputs, asked.take("output"))
    near = read_asked_near(asked, space, [feature])
    return EffectQuestion(read_term(space, asked.take("term")), feature, asked["start"], asked["output"], near)


def judge_effect(bundle: Bundle, question: EffectQuestion, stated: Record) -> ModelFinding:
    confirm_count_of_rows(bundle, question.near, stated)
    if stated.take("certificate") is None and was_never_answered(stated):
        stated.confirm(units=None, allowance=None, bands=None)
        return ModelFinding(UNDECIDED, None)
    space = bundle.space
    asked = {"term": question.term, "feature": question.feature, "start": question.start, "output": question.output}
    found = bundle.claim(stated["certificate"], ("effect",), near=question.near, **asked)
    require_rows_of_the_case(bundle, found)
    bands = found.established.bands
    require_cover(space, question.term, question.feature, [band.values for band in bands])
    stated.confirm(units="output" if space.model(0).link.name == "identity" else "score")
    stated.confirm_numbers(allowance=space.in_score_units(found.established.allowance))
    for band, entry in zip(bands, listed(stated.parts("bands", "a band in report.json"), len(bands))):
        confirm_band(found, band, entry)
    is_exact = all(band.exact for band in bands)
    return ModelFinding(found.status if is_exact else UNDECIDED, found, measured=True)


def confirm_band(found: Checked, band: EffectBand, stated: Record) -> None:
    in_score = found.space.in_score_units
    lower, upper = map(in_score, band.ends) if band.ends else (None, None)
    stated.pass_over("literal", "real_rows")
    stated.confirm(values=band.values, exact=band.exact)
    stated.confirm_numbers(lower=lower, upper=upper)
    extremes = [band.reached[0], band.reached[-1]] if band.reached else []
    for (change, pair), witness in zip(extremes, listed(stated.parts("witnesses"), len(extremes))):
        witness.confirm(inputs=list(pair))
        witness.confirm_numbers(change=in_score(change))
        confirm_near_row(witness, found, pair[0])


def say_of_effect(spaces: Spaces, question: EffectQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    space = spaces["model"]
    action = say_action(space, [question.feature])
    among = say_asked_near(space, question.near)
    return f"{among}there is no certificate of the effect of {action}, for {say_term(question.term)}"
