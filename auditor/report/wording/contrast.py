"""Words for `contrast`."""

from __future__ import annotations

import math

from auditor.algorithms.leeway import ChangeMove
from auditor.algorithms.real_costs import tolerance
from auditor.model.moves import Move
from auditor.model.numbers import written
from auditor.model.variable import Labels, Numbers
from auditor.questions.kinds.contrast import Contrast, ContrastResult, ContrastSummary, FurtherPlan, PlanResult
from auditor.questions.results import RowResult, Unanswered
from auditor.questions.target import Target
from auditor.report import words
from auditor.report.wording.base import Picture, RowWording
from auditor.report.wording.guarantees import about_calibration, about_points, breaks, effect, picture_of

_MOST_NAMED = 8  # moves, or features, in one sentence
ON_MISSING = "`moves` says what may change, and how"


class ContrastWording(RowWording[Contrast, ContrastResult, ContrastSummary]):
    template = "contrast"

    @property
    def aim(self) -> str:
        """What a change must do, to follow "the smallest change that"."""
        aim, model = self.question.aim, self.question.space.model
        if not isinstance(aim, Target):
            return breaks(aim)
        subject = words.subject(model, aim.goal.output, aim.goal.raw)
        if aim.goal.decision is None:
            return f"makes {subject} {words.limits(aim.goal.interval)}"
        if aim.is_crossing:
            return f"takes {subject} across {written(aim.goal.cutoff or 0)}"
        return f"gives class {model.classes[aim.goal.decision]}"

    @property
    def moves(self) -> list[str]:
        """A phrase for each feature that may change, such as "Amount down". There are none without `moves`."""
        question = self.question
        return [f"{name} {_how(move)}" for name, move in (question.moves or {}).items() if name not in question.fixed]

    def sentence(self, summary: ContrastSummary) -> str:
        question, tally = self.question, summary.tally
        sentences = self._on_the_changes(summary)
        if question.fixed:
            sentences.append(f"No change may touch {' or '.join(question.fixed)}.")
        if question.moves is not None:
            sentences.append(f"The only moves allowed are: {_listed(self.moves, '; ') or 'none'}.")
        if question.term.parts:
            sentences.append(f"A change must end with {question.term}.")
        if summary.binary:
            sentences.append(f"The check takes {_listed(summary.binary, ', ')} to be 0 or 1.")
        if summary.made_missing and self.warns_of_missing:
            rows = words.count(summary.made_missing, "row")
            sentences.append(f"For {rows}, the change makes a value missing; {ON_MISSING}.")
        if not isinstance(question.aim, Target):
            sentences += about_points(question.aim, summary.points)
            sentences += about_calibration(question.aim)
        return " ".join(sentences + words.undecided_rows(tally.unproven))

    def _on_the_changes(self, summary: ContrastSummary) -> list[str]:
        """For how many rows a change was found, and for how many there is none."""
        question, total = self.question, summary.tally.rows
        change = f"the {'nearest' if question.nearest else 'smallest'} change that {self.aim}"
        found = summary.tally.statuses["proven"] - summary.impossible
        if found <= 0 and summary.impossible:
            return [f"For {words.some_rows(summary.impossible, total)}, no {self.change} {self.aim}."]
        if found <= 0:
            return [f"The search for {change} did not finish for any row."]
        sentence = f"For {words.some_rows(found, total)}, the search found {change}"
        if share := tolerance(question.space, question.nearest):
            sentence += f", to within {written(float(100 * share))}% of its cost"
        sentences = [f"{sentence}."]
        if summary.impossible:
            sentences.append(f"For {words.count(summary.impossible, 'row')}, no {self.change} does it.")
        return sentences

    @property
    def change(self) -> str:
        """The noun for what is ruled out."""
        return "change" if self.question.moves is None and not self.question.term.parts else "allowed change"

    @property
    def warns_of_missing(self) -> bool:
        """Whether a change to *missing* is likely to be unwanted: it is meant as advice, and no move allows it."""
        return self.question.reaches and self.question.moves is None

    def details(self, summary: ContrastSummary) -> list[str]:
        first = summary.tally.first
        lines = []
        for row in first["undecided"] or first["proven"]:
            lines.append(self.line(row))
            further_plans = [] if isinstance(row.found, Unanswered) else row.found.further_plans or []
            for number, plan in enumerate(further_plans, 2):
                lines.append(f"{words.named(row)}, plan {number}, {self.further(plan)}")
        return lines

    def line(self, row: RowResult[ContrastResult]) -> str:
        found = row.found
        if isinstance(found, Unanswered) or found.impossible or found.change.features:
            return super().line(row)
        if found.change.features is None:
            return f"{words.named(row)} is undecided: {words.because(found.reason)}{_on_the_cost(found)}"
        return f"{words.named(row)} needs no change{_on_the_cost(found)}"

    def finding(self, found: ContrastResult) -> str:
        if found.impossible:
            return f"no {self.change} does it"
        text = effect(found.change, found.standing, self.question.space) + _on_the_cost(found)
        return f"{text}; {self.enough} {words.conjunction(found.ranges.literals)}" if found.ranges else text

    @property
    def enough(self) -> str:
        """What goes before a plan's ranges. Two of them together may take in inputs that break a rule."""
        links = self.question.space.links
        return f"with the rest unchanged{' and the rules kept' if links and links.rules else ''}, it is enough that"

    def further(self, plan: FurtherPlan) -> str:
        """A further plan in a few words."""
        held = f"which leaves {' and '.join(plan.held)} alone"
        if plan.change.changes is None:
            return f"{held}, is undecided: {words.because(plan.reason)}"
        what = words.values(plan.change.changes)
        if plan.ranges:
            what = f"{self.enough} {words.conjunction(plan.ranges.literals)}"
        return f"{held}: {what}{_on_the_cost(plan)}"

    def picture(self, found: ContrastResult) -> Picture:
        return picture_of(found.change, found.standing)


def _listed(parts: list[str], separator: str) -> str:
    if len(parts) > _MOST_NAMED:
        parts = [*parts[:_MOST_NAMED], f"and {words.count(len(parts) - _MOST_NAMED, 'more feature')}"]
    return separator.join(parts)


def _how(move: ChangeMove) -> str:
    if move is None:
        return "to anything"
    if isinstance(move, Move):
        return f"by up to {written(move.amount)}{'%' if move.relative else ''}"
    if isinstance(move, Labels):
        return f"to {' or '.join(map(words.value, move.labels))}"
    if isinstance(move, Numbers):
        if math.isfinite(move.low) and math.isfinite(move.high):
            return f"within [{written(move.low)}, {written(move.high)}]"
        return f"to {words.limits([x if math.isfinite(x) else None for x in (move.low, move.high)]) or 'any number'}"
    return move


def _on_the_cost(found: PlanResult) -> str:
    notes = []
    if found.cost:
        notes.append(f"cost {words.number(found.cost)}")
    if found.least is not None and (not found.smallest or found.least != found.cost):
        notes.append(f"any change that does it costs at least {words.downward(found.least)}")
    return f" ({'; '.join(notes)})" if notes else ""


WORDING = ContrastWording
