"""Words for `explain`."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Callable

from auditor.questions.explained import ExplainResult, ExplainRow, ExplainSummary, RuleResult
from auditor.questions.kinds.explain import BroadSummary, Explain
from auditor.questions.records import Json
from auditor.questions.results import Unanswered
from auditor.report import words
from auditor.report.wording.base import MARKS, Mark, Picture, RowWording, Urgency
from auditor.report.wording.gate import rule_lines, rule_sentence
from auditor.report.wording.guarantees import about_points, guaranteed

_BEST = {"both": "the narrowest range", "lower": "the highest floor", "upper": "the lowest ceiling"}
_THE_GATE = {"proven": "passes", "refuted": "fails", "undecided": "is undecided"}


class ExplainWording(RowWording[Explain, ExplainResult, ExplainSummary]):
    template = "explain"

    def sentence(self, summary: ExplainSummary) -> str:
        tally, goals = summary.tally, self.question.goals
        if summary.gate:
            gate = f"Over {words.count(tally.rows, 'row')}, the gate {_THE_GATE[summary.status]}"
            sentences = [f"{gate}, for explanations of why {guaranteed(goals)}."]
        else:
            sentences = [f"For {words.decided_rows(tally.rows, tally.unproven)}, {self._claim()}."]
            if summary.sizes:
                sentences.append(f"Explanations use {_sizes(summary.size_counts)}.")
            if isinstance(summary, BroadSummary):
                median = f"{summary.median_coverage * 100:.3g}%"
                sentences.append(f"Measured on the table that they were chosen for, the median one covers {median}.")
        sentences += words.undecided_rows(tally.unproven) + about_points(goals, summary.points)
        if summary.narrowed and not summary.gate:  # a gate rests on witnesses that clear the rounding
            rows = words.count(summary.narrowed, "row")
            sentences.append(f"For {rows}, a condition may be needed only to allow for rounding.")
        if self.question.is_linked and self.question.ranks_explanations:
            sentences.append(words.stated(words.THRESHOLDS_ONLY))
        return " ".join(sentences)

    def _claim(self) -> str:
        question = self.question
        if question.spec.reasons:
            rivals = f"any {words.count(question.spec.reasons, 'feature')} can give"
            allowance = question.goals.allowance * (2 if question.sides == "both" else 1)
            return f"the explanation gives {_BEST[question.sides]} that {rivals}{words.rounding(allowance)}"
        if question.weights:
            explanation = "an explanation of the least weight"
        elif question.spec.minimum:
            explanation = "an explanation with the fewest features"
        else:
            explanation = "a minimal explanation"
        return f"{explanation} guarantees that {guaranteed(question.goals)}"

    def details(self, summary: ExplainSummary) -> list[str]:
        lines = []
        for rule in summary.gate or ():
            assert self.question.gate
            lines += rule_lines(self.question.gate, rule, summary.tally.rows)
        first = summary.tally.first
        shown = first["proven"] if summary.status == "proven" and not first["undecided"] else first["undecided"]
        return lines + [self.line(row) for row in shown]

    def line(self, row: ExplainRow) -> str:
        if isinstance(row.found, Unanswered):
            return f"{words.named(row)} is not explained: {row.found.message}"
        return super().line(row)

    def finding(self, found: ExplainResult) -> str:
        term = ", ".join(found.features) if found.literals is None else words.conjunction(found.literals)
        decision = found.standing.decision
        result = words.interval(found.bounds) if decision is None else f"class {decision}"
        notes = [f"covers {found.coverage * 100:.3g}% of rows"]
        if found.codes:
            notes.append(f"codes {', '.join(found.codes)}")
        if not found.minimal:
            notes.append("not proven minimal")
        return f"{term or 'any input'} → {result} ({'; '.join(notes)})"

    def rule(self, rule: RuleResult, summary: ExplainSummary) -> str:
        assert self.question.gate
        return rule_sentence(self.question.gate, rule, summary.tally.rows)

    def stored(self, summary: ExplainSummary) -> Json:
        stored = super().stored(summary)
        for rule, entry in zip(summary.gate or (), stored["gate"] or ()):
            entry["sentence"] = self.rule(rule, summary)
        return stored

    def marker(self, summary: ExplainSummary) -> Callable[[ExplainRow], Mark]:
        """A rule that holds may allow some rows over its limit, and does not mark them."""
        rules = summary.gate or []
        over = {number for rule in rules if rule.status != "proven" for number in rule.over}
        unsettled = {number for rule in rules for number in rule.open}

        def mark(row: ExplainRow) -> Mark:
            if row.number in over:
                return Mark(Urgency.FAILS, "over the limit")
            if isinstance(row.found, Unanswered):
                return Mark(Urgency.OPEN, "outside its interval" if row.found.reason == "outside" else "not explained")
            if row.number in unsettled:
                return Mark(Urgency.OPEN, "not settled")
            return MARKS["proven" if rules else self.question.status_of(row.found)]

        return mark

    def picture(self, found: ExplainResult) -> Picture:
        size = len(found.features)
        return Picture.of(
            found.standing, bounds=found.bounds, exact=found.exact, size=size, imprecision=found.imprecision
        )


def _sizes(counts: Counter[int]) -> str:
    if len(counts) == 1:
        return words.count(min(counts), "feature")
    median = statistics.median_high(counts.elements())
    return f"{min(counts)} to {words.count(max(counts), 'feature')} (median {median})"


WORDING = ExplainWording
