"""--data and --case: does the validator's own table give the coverage that the evidence reports?"""

from __future__ import annotations

from collections.abc import Iterator

from auditor.model.term import Term
from auditor.questions.question import RowQuestion
from auditor.questions.results import Unanswered
from auditor.tables.rows import Rows
from auditor.trusted.reading import need, say
from auditor.verifying.wording import Restated, Terms


def recount(restated: Restated, terms: Terms, table: Rows, name: str) -> Iterator[str]:
    """A message for each check whose coverage the table gives. The terms are those of the checked certificates."""

    def term_of(certificate: str) -> Term:
        return table.space.term_from_json(terms[certificate].term)

    for position, section in enumerate(restated.sections):
        question = section.question
        if section.redacted or not question.is_recounted:
            continue
        if isinstance(question, RowQuestion):
            results = [question.read(row) for row in restated.rows(position)]
        else:
            results = [section.found]
        answered = [found for found in results if not isinstance(found, Unanswered)]
        right = all(question.counts_rightly(found, table, term_of) for found in answered)
        need(right, f"the check {say(section.name)} reports another coverage than {name} gives")
        if answered:
            yield f"{name} gives the very coverage that the check {say(section.name)} reports"
