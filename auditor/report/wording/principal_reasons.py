"""Words for `principal_reasons`."""

from __future__ import annotations

from collections import Counter

from auditor.model.numbers import written
from auditor.questions.kinds.principal_reasons import PrincipalReasons, Reason, ReasonsResult, ReasonsSummary
from auditor.questions.results import RowResult, Unanswered
from auditor.questions.sent_reasons import Fault
from auditor.report import words
from auditor.report.wording.base import Picture, RowWording

_FAULTS = {
    "never": "a forbidden reason",
    "no_gain": "a reason that costs nothing",
    "left_out": "a larger reason left out",
    "order": "the wrong order",
}
_REVERSIBLE = {
    True: "together they can reverse the outcome",
    False: "even together they cannot reverse the outcome",
    None: "it is not known whether together they can reverse the outcome",
}
_MOST_GIVEN = 4  # in the details


class PrincipalReasonsWording(RowWording[PrincipalReasons, ReasonsResult, ReasonsSummary]):
    template = "principal_reasons"

    @property
    def outcome(self) -> str:
        """As in "the prediction is at most 0.3"."""
        return words.outcome(self.question.space.model, self.question.goal)

    def sentence(self, summary: ReasonsSummary) -> str:
        question, tally = self.question, summary.tally
        if not tally.rows:
            return f"For {words.decided_rows(summary.reached, tally.unproven)}, {self.outcome}, so no reasons are owed."
        sentences = []
        never = " or ".join(question.never)
        if forbidden := summary.fault_counts.get("never"):
            sentences.append(f"For {forbidden:,} of {words.count(tally.rows, 'row')}, {never} is a forbidden reason.")
        if question.columns:
            sentences.append(self._on_those_sent(summary))
        else:
            known = (
                "the principal reason is" if question.count == 1 else f"up to {question.count} principal reasons are"
            )
            sentences.append(f"For {words.decided_rows(tally.rows, tally.unproven)}, {known} known.")
        sentences.append(f"Reasons are ranked by how far each moves the score towards this outcome: {self.outcome}.")
        if never and not forbidden and not tally.unproven:
            sentences.append(f"None of them is {never}.")
        return " ".join([*sentences, *self._on_the_undecided(tally.unproven)])

    def _on_the_undecided(self, unproven: Counter[str]) -> list[str]:
        sentences = words.undecided_rows(Counter({cause: rows for cause, rows in unproven.items() if cause != "input"}))
        if unproven["input"]:
            or_else = ", or a reason that was sent is unknown" if self.question.columns else ""
            sentences.append(
                f"For {words.count(unproven['input'], 'row')}, the values lie outside the domain{or_else}."
            )
        return sentences

    def _on_those_sent(self, summary: ReasonsSummary) -> str:
        question, tally = self.question, summary.tally
        right = "the principal ones in their order"
        if question.tolerance:
            right += f", to within {written(question.tolerance)} in score"
        allowed = f"; {words.number(100 * question.mostly)}% must be" if question.mostly else ""
        if summary.status == "refuted" and summary.fault_counts.keys() != {"never"}:
            rows = f"{tally.statuses['refuted']:,} of {words.count(tally.rows, 'row')}"
            or_else = ", or a reason is forbidden" if "never" in summary.fault_counts else ""
            return f"For {rows}, the reasons that were sent are not {right}{or_else}{allowed}."
        rows = f"{tally.statuses['proven']:,} of {words.count(tally.rows, 'row')}"
        return f"For {rows}, the reasons that were sent are {right}{allowed}."

    def details(self, summary: ReasonsSummary) -> list[str]:
        tally = summary.tally
        lines = [f"rows with {fault}: {rows:,} of {tally.rows:,}" for fault, rows in self.faults(summary).items()]
        if counts := list(self.named(summary.reason_counts).items())[:_MOST_GIVEN]:
            lines.append("principal most often: " + "; ".join(f"{name} ({rows:,})" for name, rows in counts))
        if answered := tally.rows - tally.statuses["undecided"]:
            can = f"{summary.reversible:,} of {words.count(answered, 'row')}"
            lines.append(f"the principal reasons together can reverse the outcome for {can}")
        if summary.without_reasons:
            lines.append(f"rows that no feature helps on its own, and so have no reason: {summary.without_reasons:,}")
        if uncoded := self._without_codes(summary):
            lines.append(f"these reasons have no `code`: {', '.join(uncoded)}")
        if summary.reached and tally.rows:
            lines.append(f"rows that have the outcome, and need no reasons: {summary.reached:,}")
        unproven = [*tally.first["refuted"], *tally.first["undecided"]]
        return lines + [self.line(row) for row in unproven or tally.first["proven"]]

    def _without_codes(self, summary: ReasonsSummary) -> list[str]:
        """The features that are reasons and have no code, if the user gives codes at all."""
        codes = {variable.name: variable.code for variable in self.question.space.variables}
        return [name for name in summary.reason_counts if codes[name] is None] if any(codes.values()) else []

    def named(self, counts: dict[str, int]) -> dict[str, int]:
        """Counts by the first feature of each reason, under the whole reason's name."""
        return {self.name_of(feature): rows for feature, rows in counts.items()}

    def name_of(self, feature: str) -> str:
        """As in "R07 amount + price": the code, and all the features that have it."""
        variables = self.question.space.variables
        code = variables[self.question.space.names.index(feature)].code
        if code is None:
            return feature
        return f"{code} {' + '.join(variable.name for variable in variables if variable.code == code)}"

    def faults(self, summary: ReasonsSummary) -> dict[str, int]:
        return {_FAULTS[fault]: rows for fault, rows in summary.fault_counts.items()}

    @staticmethod
    def gain(score: float | None) -> str:
        """To follow a reason's name, unless it is redacted. The CSV and report.json have all the digits."""
        return "" if score is None else f" (gain {written(float(f'{score:.4g}'))})"

    def line(self, row: RowResult[ReasonsResult]) -> str:
        if isinstance(row.found, Unanswered) and row.found.reason != "input":
            return f"{words.named(row)} is undecided: {words.because(row.found.reason)}"
        return super().line(row)

    def finding(self, found: ReasonsResult) -> str:
        if found.reached:
            return f"{self.outcome}, so no reasons are owed"
        if found.faults:
            return "; ".join(map(self.fault, found.faults))
        if not found.reasons:
            return "no feature helps on its own"
        ranked = ", ".join(f"{self.reason(each)}{self.gain(each.gain)}" for each in found.reasons)
        return f"{ranked}; {self.reversible(found)}"

    def reason(self, reason: Reason) -> str:
        return self.name_of(reason.features[0])

    def reversible(self, found: ReasonsResult) -> str:
        return _REVERSIBLE[found.reversible]

    def fault(self, fault: Fault) -> str:
        if fault.fault == "never":
            return f"{fault.feature} is a reason{self.gain(fault.gain)}, and is forbidden"
        if fault.fault == "no_gain":
            return f"{self.name_of(fault.feature)} was sent, and costs nothing"
        own = f"{self.name_of(fault.feature)}{self.gain(fault.gain)}"
        if fault.other is None:
            return f"{own} was left out, though there was room"
        other = f"{self.name_of(fault.other)}{self.gain(fault.other_gain)}"
        return f"{own} was left out for {other}" if fault.fault == "left_out" else f"{own} came after {other}"

    def picture(self, found: ReasonsResult) -> Picture:
        return Picture.of(found.standing, changed_to=found.change.witness_prediction)


WORDING = PrincipalReasonsWording
