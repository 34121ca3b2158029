"""The `crossing` check: of some outputs in a given order, none is above the next. It rests on one certificate."""

from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.findings import ModelFinding, was_never_answered
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces, not_negative, read_term
from auditor.trusted.bundle.records import Record
from auditor.trusted.claims.crossing import Crossing, Neighbours
from auditor.trusted.phrases import say_term
from auditor.trusted.reading import STATUS_WORDS, UNDECIDED, distinct, item, listed, need, real
from auditor.trusted.space import Space


@dataclass(frozen=True)
class CrossingQuestion(CheckQuestion):
    term: Any
    outputs: list[int]  # in the order in which they should rise
    tolerance: float


def read_crossing(asked: Record, spaces: Spaces) -> CrossingQuestion:
    space = spaces["model"]
    outputs = distinct(asked.take("outputs"), int)
    need(len(outputs) > 1, "a crossing is of two outputs or more")
    for output in outputs:
        item(space.model(0).outputs, output)
    return CrossingQuestion(read_term(space, asked.take("term")), outputs, not_negative(real(asked.take("tolerance"))))


def judge_crossing(bundle: Bundle, question: CrossingQuestion, stated: Record) -> ModelFinding:
    stated.pass_over("real_rows")
    if stated.take("certificate") is None:
        need(was_never_answered(stated), f"{stated.what} has no certificate")
        stated.confirm(lower=None, upper=None, exact=False, allowance=None, pairs=None, witness=None, region=None)
        return ModelFinding(UNDECIDED, None)
    asked = {"term": question.term, "outputs": question.outputs, "tolerance": question.tolerance}
    found = bundle.claim(stated["certificate"], ("crossing",), **asked)
    crossing: Crossing = found.established
    space, largest = found.space, crossing.largest

    confirm_size_of_crossing(stated, space, largest.attained, crossing.ceiling)
    stated.confirm(exact=largest.attained == crossing.ceiling)
    stated.confirm_numbers(allowance=space.in_score_units(crossing.allowance))
    for pair, each in zip(listed(stated.parts("pairs"), len(crossing.neighbours)), crossing.neighbours):
        pair.confirm(outputs=names_of_neighbours(space, each), status=STATUS_WORDS[each.status])
        confirm_size_of_crossing(pair, space, each.attained, each.ceiling)

    if largest.witness is None:
        stated.confirm(witness=None)
    else:
        witness = stated.part("witness", "the witness in report.json")
        witness.confirm(outputs=names_of_neighbours(space, largest), input=largest.witness)
        scores = [space.score(output, largest.witness) for output in largest.outputs]
        witness.confirm_numbers(predictions=list(map(space.in_score_units, scores)))
    if crossing.region is None:
        stated.confirm(region=None)
    else:
        region = stated.part("region", "the region in report.json")
        region.confirm(term=crossing.region)
        region.pass_over("literals")
    return ModelFinding(found.status, found)


def confirm_size_of_crossing(stated: Record, space: Space, attained: int, ceiling: int | None) -> None:
    upper = None if ceiling is None else space.in_score_units(ceiling)
    stated.confirm_numbers(lower=space.in_score_units(attained), upper=upper)


def names_of_neighbours(space: Space, two: Neighbours) -> list[str]:
    return [space.model(0).outputs[output].name for output in two.outputs]


def say_of_crossing(spaces: Spaces, question: CrossingQuestion, finding: ModelFinding) -> str:
    if finding.claim:
        return finding.claim.sentence
    return f"there is no certificate of whether outputs cross, for {say_term(question.term)}"
