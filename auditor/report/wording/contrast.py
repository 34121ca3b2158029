"""Words for `contrast`."""

from __future__ import annotations

from auditor.model.numbers import written
from auditor.questions.kinds.contrast import Contrast, ContrastResult, ContrastSummary
from auditor.questions.results import RowResult, Unanswered
from auditor.questions.target import Target
from auditor.report import words
from auditor.report.wording.base import Picture, RowWording
from auditor.report.wording.guarantees import about_points, effect, guaranteed, picture_of


class ContrastWording(RowWording[Contrast, ContrastResult, ContrastSummary]):
    template = "contrast"

    @property
    def aim(self) -> str:
        """What a change must do, to follow "the smallest change that"."""
        aim, model = self.question.aim, self.question.space.model
        if not isinstance(aim, Target):
            return f"breaks the guarantee that {guaranteed(aim)}"
        subject = words.subject(model, aim.goal.output, aim.goal.raw)
        if aim.goal.decision is None:
            return f"makes {subject} {words.limits(aim.goal.interval)}"
        if aim.is_crossing:
            return f"takes {subject} across {written(aim.goal.cutoff or 0)}"
        return f"gives class {model.classes[aim.goal.decision]}"

    def sentence(self, summary: ContrastSummary) -> str:
        question, tally = self.question, summary.tally
        change = "the nearest change" if question.nearest else "the smallest change"
        if question.fixed:
            change += f", with {' and '.join(question.fixed)} held,"
        sentences = [f"For {words.decided_rows(tally.rows, tally.unproven)}, {change} that {self.aim} is known."]
        if summary.impossible:
            sentences.append(f"For {words.count(summary.impossible, 'row')}, no change does it.")
        if not isinstance(question.aim, Target):
            sentences += about_points(question.aim, summary.points)
        return " ".join(sentences + words.undecided_rows(tally.unproven))

    def details(self, summary: ContrastSummary) -> list[str]:
        first = summary.tally.first
        return [self.line(row) for row in first["undecided"] or first["proven"]]

    def line(self, row: RowResult[ContrastResult]) -> str:
        found = row.found
        if isinstance(found, Unanswered) or found.impossible or found.change.features:
            return super().line(row)
        if found.change.features is None:
            return f"{words.named(row)} is undecided: {words.because(found.reason)}{_on_the_cost(found)}"
        return f"{words.named(row)} does so as it is{_on_the_cost(found)}"

    def finding(self, found: ContrastResult) -> str:
        if found.impossible:
            return "no change does it"
        return effect(found.change, found.standing) + _on_the_cost(found)

    def picture(self, found: ContrastResult) -> Picture:
        return picture_of(found.change, found.standing)


def _on_the_cost(found: ContrastResult) -> str:
    notes = []
    if found.cost:
        notes.append(f"cost {words.number(found.cost)}")
    if found.least is not None and not found.smallest:
        notes.append(f"no change below {words.number(found.least)} does it")
    return f" ({'; '.join(notes)})" if notes else ""


WORDING = ContrastWording
