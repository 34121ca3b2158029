"""Words for `explain`."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Callable

from auditor.questions.explained import ExplainResult, ExplainRow, ExplainSummary, RuleResult
from auditor.questions.gate import Gate
from auditor.questions.kinds.explain import BroadSummary, Explain
from auditor.questions.records import Json
from auditor.questions.results import Unanswered
from auditor.report import words
from auditor.report.wording.base import MARKS, Failure, Mark, Picture, RowWording
from auditor.report.wording.gate import certified_figure, culprit, culprit_lines, marks_of, rule_finding, rule_sentence
from auditor.report.wording.guarantees import about_calibration, about_points, guaranteed, kept

_BEST = {"both": "the narrowest range", "lower": "the highest floor", "upper": "the lowest ceiling"}


class ExplainWording(RowWording[Explain, ExplainResult, ExplainSummary]):
    template = "explain"

    def sentence(self, summary: ExplainSummary) -> str:
        if summary.gate:
            sentences = self._on_the_gate(summary)
            sentences += words.undecided_rows(summary.tally.unproven, "not fully explained")
        else:
            sentences = self._on_the_explanations(summary)
            sentences += words.undecided_rows(summary.tally.unproven)
        sentences += about_points(self.question.goals, summary.points)
        sentences += about_calibration(self.question.goals)
        if summary.narrowed and not summary.gate:  # a gate rests on witnesses that clear the rounding
            rows = words.count(summary.narrowed, "row")
            sentences.append(f"For {rows}, a condition may be needed only to allow for rounding.")
        if self.question.is_linked and self.question.ranks_explanations:
            sentences.append(words.stated(words.THRESHOLDS_ONLY))
        return " ".join(sentences)

    def _on_the_gate(self, summary: ExplainSummary) -> list[str]:
        """A sentence for each rule that has the check's own verdict. The first says what the features are for."""
        gate, rows = self._gate, summary.tally.rows
        first, *others = (rule for rule in summary.gate or () if rule.status == summary.status)
        findings = [rule_finding(gate, first, rows, f"to keep {kept(self.question.goals)}")]
        findings += [rule_finding(gate, rule, rows) for rule in others]
        return [words.stated(finding) for finding in findings]

    def _on_the_explanations(self, summary: ExplainSummary) -> list[str]:
        tally = summary.tally
        if tally.statuses["proven"]:
            sentences = [f"For {words.decided_rows(tally.rows, tally.unproven)}, {self._claim()}."]
        else:
            sentences = [f"It is not proven for any row that {self._claim()}."]
        if summary.sizes:
            sentences.append(f"Explanations use {_sizes(summary.size_counts)}.")
        if isinstance(summary, BroadSummary):
            median = f"{summary.median_coverage * 100:.3g}%"
            sentences.append(f"The median one covers {median} of the table that it was chosen for.")
        return sentences

    def _claim(self) -> str:
        question = self.question
        if question.spec.reasons:
            rivals = f"any {words.count(question.spec.reasons, 'feature')} can give"
            allowance = question.goals.allowance * (2 if question.sides == "both" else 1)
            best = _BEST[question.sides] + (" of scores" if question.goals.model.link.stages else "")
            return f"the explanation gives {best} that {rivals}{words.rounding(allowance)}"
        if question.weights:
            explanation = "an explanation of the least weight"
        elif question.spec.minimum:
            explanation = "an explanation with the fewest features"
        else:
            explanation = "a minimal explanation"
        return f"{explanation} guarantees that {guaranteed(question.goals)}"

    @property
    def _gate(self) -> Gate:
        assert self.question.gate
        return self.question.gate

    def details(self, summary: ExplainSummary) -> list[str]:
        rules = summary.gate or []
        lines = []
        for rule in rules:
            if len(rules) > 1:  # the check's sentence says all of a single rule
                lines.append(self.rule(rule, summary))
            lines += culprit_lines(self._gate, rule)
        first = summary.tally.first
        shown = first["proven"] if summary.status == "proven" and not first["undecided"] else first["undecided"]
        return lines + [self.line(row) for row in shown]

    def failure(self, row: ExplainRow, summary: ExplainSummary) -> Failure:
        for rule in summary.gate or ():
            if rule.status == summary.status and (row.number in rule.blamed or row.number in rule.over):
                return culprit(self._gate, rule, row)
        return super().failure(row, summary)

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
        return rule_sentence(self._gate, rule, summary.tally.rows)

    def certified(self, rule: RuleResult) -> str:
        return words.stated(certified_figure(rule))

    def stored(self, summary: ExplainSummary) -> Json:
        stored = super().stored(summary)
        for rule, entry in zip(summary.gate or (), stored["gate"] or ()):
            entry["sentence"] = self.rule(rule, summary)
        return stored

    def marker(self, summary: ExplainSummary) -> Callable[[ExplainRow], Mark]:
        against_rules = marks_of(summary.gate or ())

        def mark(row: ExplainRow) -> Mark:
            if isinstance(row.found, Unanswered):
                word = "outside its interval" if row.found.reason == "outside" else "not explained"
                return against_rules.get(row.number, MARKS["undecided"])._replace(word=word)
            if summary.gate:
                return against_rules.get(row.number, MARKS["proven"])
            return MARKS[self.question.status_of(row.found)]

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
