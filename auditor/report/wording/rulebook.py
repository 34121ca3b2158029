"""Words for `rulebook`."""

from __future__ import annotations

from auditor.model.numbers import written
from auditor.questions.kinds.rulebook import ProvenRule, Rulebook, RulebookResult
from auditor.report import words
from auditor.report.wording.base import ModelWording
from auditor.report.wording.breakdown import Table, breakdown_lines, breakdown_tables


class RulebookWording(ModelWording[Rulebook, RulebookResult]):
    template = "rulebook"

    @property
    def _subject(self) -> str:
        goal = self.question.goals[0]
        return words.subject(self.question.space.model, goal.output, goal.raw)

    @property
    def _purpose(self) -> str:
        """What a rule does, to follow "proven to"."""
        goal = self.question.goals[0]
        if goal.decision is None:
            return f"keep {self._subject} {words.limits(goal.interval)}"
        if self.question.spec.cutoff is None:
            return "decide the class"
        return f"keep {self._subject} on one side of {written(self.question.spec.cutoff)}"

    def proven(self, found: RulebookResult) -> str:
        is_one = len(found.rules) == 1
        rules = "One rule is" if is_one else f"{len(found.rules):,} rules are each"
        they_cover = "It covers" if is_one else "Together they cover"
        rows = words.count(found.held_out_rows, "held-out row")
        sentences = [
            f"{rules} proven to {self._purpose}.",
            f"{they_cover} {words.percent(found.coverage)} of {rows} (counted, not proven).",
        ]
        if found.coverable == 0:
            sentences.append("No rule could cover any of those rows.")
        elif found.coverable < 1:
            sentences.append(f"No rules could cover more than {words.percent(found.coverable)} of those rows.")
        if found.reason:
            sentences.append(f"More or broader rules may have been missed: {words.because(found.reason)}.")
        return " ".join(sentences)

    def undecided(self, reason: str | None) -> str:
        none_found = f"No rule was found to {self._purpose}"
        if reason != "input":
            return f"{none_found}: {words.because(reason)}."
        if self.question.fewest_rows > 1:
            return f"{none_found} and to cover {self.question.fewest_rows} rows, as it must when rows are redacted."
        return f"{none_found}: of the rows to build rules from, none is in the domain and meets the guarantee."

    def outcome(self, rule: ProvenRule) -> str:
        """What holds wherever the rule's literals do."""
        if rule.decision is not None:
            return f"class {words.value(rule.decision)}"
        if "interval" in rule.goal:
            return f"{self._subject} is {words.limits(rule.goal['interval'])}"
        return f"{self._subject} is {'above' if rule.goal['class'] else 'below'} {written(rule.goal['cutoff'])}"

    def line(self, rule: ProvenRule) -> str:
        counted = f"covers {words.percent(rule.coverage)}, adds {words.percent(rule.adds)}"
        return f"{words.conjunction(rule.literals or ())} → {self.outcome(rule)} ({counted})"

    def lines(self, found: RulebookResult) -> list[str]:
        rules = [f"rule {number}: {self.line(rule)}" for number, rule in enumerate(found.rules, 1)]
        return rules + breakdown_lines(found.breakdown)

    def tables(self, found: RulebookResult) -> list[Table]:
        return breakdown_tables(found.breakdown, "Covered, of those held out")


WORDING = RulebookWording
