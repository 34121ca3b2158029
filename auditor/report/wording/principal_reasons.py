"""Words for `principal_reasons`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from fractions import Fraction

from auditor.model.numbers import written
from auditor.questions.kinds.principal_reasons import PrincipalReasons, Reason, ReasonsResult, ReasonsSummary
from auditor.questions.results import RowResult, Unanswered
from auditor.questions.sent_reasons import Fault
from auditor.report import words
from auditor.report.wording.base import MARKS, Mark, Picture, RowWording, Urgency

_FAULTS = {
    "never": "a forbidden reason",
    "no_gain": "a reason that does not count against them",
    "left_out": "a larger reason left out",
    "order": "reasons in the wrong order",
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

    @property
    def _aim(self) -> str:
        """As in "to make the prediction at most 0.3"."""
        subject, state = words.outcome_in_parts(self.question.space.model, self.question.goal)
        return f"to make {subject} {state}"

    def sentence(self, summary: ReasonsSummary) -> str:
        question, tally = self.question, summary.tally
        if not tally.rows:
            return f"For {words.decided_rows(summary.reached, tally.unproven)}, {self.outcome}, so no reasons are owed."
        sentences = []
        never = " or ".join(question.never)
        if forbidden := summary.fault_counts.get("never"):
            have = "has" if forbidden == 1 else "have"
            rows = words.some_rows(forbidden, tally.rows)
            sentences.append(words.stated(f"{rows} {have} a forbidden reason: {never}"))
        if tally.statuses["undecided"] == tally.rows:
            sentences.append(f"It is not known for any row which features would help most {self._aim}.")
        elif question.columns:
            sentences += self._on_those_sent(summary)
        else:
            rows = words.decided_rows(tally.rows, tally.unproven)
            if question.count == 1:
                reasons = "the principal reason: the feature"
            else:
                reasons = f"up to {question.count} principal reasons: the features"
            sentences.append(f"For {rows}, the search found {reasons} that would help most {self._aim}.")
        if never and not forbidden and not tally.unproven:
            sentences.append(f"No row has {never} as a reason.")
        return " ".join([*sentences, *self._on_the_undecided(tally.unproven)])

    def _on_the_undecided(self, unproven: Counter[str]) -> list[str]:
        sentences = words.undecided_rows(Counter({cause: rows for cause, rows in unproven.items() if cause != "input"}))
        if rows := unproven["input"]:
            or_else = ", or a reason that was sent is unknown" if self.question.columns else ""
            sentences.append(f"{words.rows_are(rows)} undecided: the values lie outside the domain{or_else}.")
        return sentences

    def _on_those_sent(self, summary: ReasonsSummary) -> list[str]:
        question, tally = self.question, summary.tally
        faults = summary.fault_counts.keys()
        counts_the_wrong = summary.status == "refuted" and faults != {"never"}
        rows = tally.statuses["refuted" if counts_the_wrong else "proven"]
        sent = f"{words.some_rows(rows, tally.rows)} {'were' if rows > 1 else 'was'} sent"
        if tally.statuses["undecided"]:
            sent = f"{words.some_rows(rows, tally.rows)} {'are' if rows > 1 else 'is'} known to have been sent"
        if counts_the_wrong:
            finding = f"{sent} the wrong reasons"
            if "order" in faults:
                finding += ", or reasons in the wrong order"
            if "never" in faults:
                finding += f", or {'have' if rows > 1 else 'has'} a forbidden one"
        else:
            finding = f"{sent} the right reasons in the right order"
            if "never" in faults:
                finding += ", with none forbidden"
        if question.mostly and question.mostly < 1:
            finding += f"; the check asks that {words.number(100 * question.mostly)}% be right"
        sentences = [words.stated(finding), f"The right reasons are the features that would help most {self._aim}."]
        if question.tolerance:
            sentences.append(f"Gains in score that differ by at most {written(question.tolerance)} count as equal.")
        return sentences

    def marker(self, summary: ReasonsSummary) -> Callable[[RowResult[ReasonsResult]], Mark]:
        """If enough rows are right, `mostly` lets through the others that can have no forbidden reason."""
        question, tally = self.question, summary.tally
        has_enough = tally.statuses["proven"] >= Fraction(str(question.mostly or 1)) * tally.rows

        def mark(row: RowResult[ReasonsResult]) -> Mark:
            own = MARKS[question.status_of_row(row)]
            may_be_forbidden = bool(question.never) if isinstance(row.found, Unanswered) else row.found.is_forbidden
            if has_enough and own.urgency != Urgency.PASSES and not may_be_forbidden:
                return Mark(Urgency.LET_THROUGH, own.word, "let through by mostly")
            return own

        return mark

    def details(self, summary: ReasonsSummary) -> list[str]:
        tally = summary.tally
        lines = [f"rows with {fault}: {rows:,} of {tally.rows:,}" for fault, rows in self.faults(summary).items()]
        if counts := list(self.named(summary.reason_counts).items())[:_MOST_GIVEN]:
            lines.append("most common reasons: " + "; ".join(f"{name} ({rows:,})" for name, rows in counts))
        if answered := tally.rows - tally.statuses["undecided"]:
            can = words.some_rows(summary.reversible, answered)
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
            return f"{self.name_of(fault.feature)} was sent, but does not count against this row"
        own = f"{self.name_of(fault.feature)}{self.gain(fault.gain)}"
        if fault.other is None:
            return f"{own} was left out, though there was room"
        other = f"{self.name_of(fault.other)}{self.gain(fault.other_gain)}"
        return f"{own} was left out in favour of {other}" if fault.fault == "left_out" else f"{own} came after {other}"

    def picture(self, found: ReasonsResult) -> Picture:
        return Picture.of(found.standing, changed_to=found.change.witness_prediction)


WORDING = PrincipalReasonsWording
