"""Words for `crossing`."""

from __future__ import annotations

from collections import Counter

from auditor.model.numbers import written
from auditor.questions.kinds.crossing import (
    CrossedRow,
    CrossedRows,
    Crossing,
    CrossingResult,
    CrossingWitness,
    TwoQuantiles,
)
from auditor.report import words
from auditor.report.mattering import in_brief
from auditor.report.wording.base import ModelWording
from auditor.report.wording.near import confinement, some_values

_MOST_SHOWN = 8  # pairs, on the page


class CrossingWording(ModelWording[Crossing, CrossingResult]):
    template = "crossing"

    @property
    def _names(self) -> list[str]:
        return [self.question.space.model.outputs[output] for output in self.question.outputs]

    @property
    def _is_one_pair(self) -> bool:
        return len(self.question.outputs) == 2

    @property
    def _noun(self) -> str:
        return "quantile" if self.question.space.model.levels else "output"

    @property
    def _by(self) -> str:
        return f" by more than {written(self.question.tolerance)}" if self.question.tolerance else ""

    @property
    def _where(self) -> str:
        return confinement(self.question.term, None)

    def _above(self, how: str) -> str:
        """As in "the prediction for q0.1 is never above that for q0.9", where `how` is "never "."""
        lower, upper = self._names
        return f"the prediction for {lower} is {how}above that for {upper}{self._by}"

    def proven(self, found: CrossingResult) -> str:
        claim = f"none of the {len(self._names):,} {self._noun}s is ever above the next{self._by}"
        if self._is_one_pair:
            claim = self._above("never ")
        has_room = found.upper is not None and found.upper + found.allowance < self.question.tolerance
        return words.stated(f"{claim}{self._where}{'' if has_room else words.rounding(found.allowance)}")

    def refuted(self, found: CrossingResult) -> str:
        if self._is_one_pair:
            return f"For some input{self._where}, {self._above('')}."
        statuses = Counter(pair.status for pair in found.pairs)
        crossing, left_open = statuses["refuted"], statuses["undecided"]
        some = f"{crossing:,} of the {len(found.pairs):,}"
        if crossing == len(found.pairs):
            some = "Both" if crossing == 2 else f"All {crossing:,}"
        pairs = f"{some} pairs of neighbouring {self._noun}s"
        sentence = f"{pairs} {'crosses' if crossing == 1 else 'cross'}{self._by} for some input{self._where}."
        return f"{sentence} For {left_open:,} more it is not known." if left_open else sentence

    def undecided(self, reason: str | None) -> str:
        claim = f"any of the {len(self._names):,} {self._noun}s is ever above the next{self._by}"
        return words.unknown(f"{self._above('ever ') if self._is_one_pair else claim}{self._where}", reason)

    def lines(self, found: CrossingResult) -> list[str]:
        is_said_already = found.upper == 0 and not self.question.tolerance
        is_unknown = found.upper is None and not found.lower
        lines = [] if is_said_already or is_unknown else [self._largest(found)]
        if remedy := self.remedy(found):
            lines.append(remedy)
        if found.witness:
            lines.append(self.at_witness(found, found.witness))
        if found.region:
            lines.append(self.throughout(found))
        if found.real_rows:
            lines += self.on_real_rows(found.real_rows)
        return lines

    def remedy(self, found: CrossingResult) -> str | None:
        """For a crossing that only rounding leaves open."""
        if found.reason != "rounding" or found.upper is None:
            return None
        return f"a tolerance of {words.upward(found.upper + 2 * found.allowance)} would settle it"

    def counter_example(self, found: CrossingResult) -> str:
        assert found.witness
        return self.at_witness(found, found.witness)

    def _largest(self, found: CrossingResult) -> str:
        size = f"in {words.interval((found.lower, found.upper))}"
        if found.exact:
            size = f"exactly {words.number(found.lower)}"
        elif found.upper is None:
            size = f"at least {words.downward(found.lower)}"
        why = f"; {words.because(found.reason)}" if found.reason and found.status != "undecided" else ""
        return f"the largest crossing is {size}{why}"

    def output_of(self, witness: CrossingWitness) -> int:
        """The lower one."""
        return self.question.space.model.outputs.index(witness.outputs[0])

    def at_witness(self, found: CrossingResult, witness: CrossingWitness) -> str:
        first = list(found.region.term if found.region else self.question.term.parts)
        shown = in_brief(self.question.space, [witness.input], self.output_of(witness), first)
        return f"for {some_values(shown, witness.input)}, {_both_values(witness)}"

    def throughout(self, found: CrossingResult) -> str:
        assert found.region and found.witness
        literals = found.region.literals
        lower, upper = found.witness.outputs
        place = f"wherever {words.conjunction(literals)}" if literals else "for every input"
        return f"{place}, {lower} is above {upper}{self._by}"

    def on_real_rows(self, rows: CrossedRows) -> list[str]:
        counted = words.affected(rows, f"have a crossing{self._by.replace(' by ', ' of ')}")
        if rows.in_region is not None:
            counted += f"; in that region: {rows.in_region:,}"
        if rows.worst is None:
            return [counted]
        row = words.row_named(rows.worst.row, rows.worst.row_id)
        return [counted, f"the worst of them is {row}, where {_both_values(rows.worst)}"]

    def worst_pairs(self, found: CrossingResult) -> list[TwoQuantiles]:
        """The few with the largest crossings, of those that may have any."""
        crossing = [pair for pair in found.pairs if pair.upper != 0]
        return sorted(crossing, key=lambda pair: -pair.lower)[:_MOST_SHOWN]


def _both_values(crossed: CrossingWitness | CrossedRow) -> str:
    """With all their digits, if the usual few do not tell them apart."""
    values = list(map(words.number, crossed.predictions))
    if values[0] == values[1]:
        values = list(map(written, crossed.predictions))
    return " and ".join(f"{name} is {value}" for name, value in zip(crossed.outputs, values))


WORDING = CrossingWording
