"""The words that sensitivity, monotonicity and drift share."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, TypeVar

from auditor.algorithms.sample import RowCount
from auditor.model.feature import LARGEST_EXPONENT
from auditor.model.link import Link
from auditor.model.numbers import written
from auditor.questions.pairs import PairExample, PairQuestion, PairResult
from auditor.questions.records import Json
from auditor.questions.results import Unanswered
from auditor.report import words
from auditor.report.mattering import in_brief
from auditor.report.wording.base import ModelWording
from auditor.report.wording.breakdown import Table, breakdown_lines, breakdown_tables
from auditor.report.wording.near import confinement, for_input, label_of_inputs, some_values, with_cover

Q = TypeVar("Q", bound=PairQuestion)


class PairWording(ModelWording[Q, PairResult]):
    """A sentence is the action, the verb and the effect: "raising income" never "lowers" "the prediction"."""

    template = "pairs"
    verb = "change"
    noun = "change"  # as in "the largest change"
    caption: ClassVar[str] = "change"  # the same, on the page
    titles: ClassVar[tuple[str, str]] = ("Before", "After")  # of the two inputs of a pair

    @property
    @abstractmethod
    def action(self) -> str: ...

    @property
    def _effect(self) -> str:
        question, model = self.question, self.question.space.model
        if question.outputs and question.jump:
            low, high = map(written, question.jump)
            return f"{words.subject(model, question.outputs[0])} from at most {low} to at least {high}, or back"
        if question.outputs and question.units:
            subject = words.subject(model, question.outputs[0])
            return subject if question.limit is None else f"{subject} by more than {written(question.limit)}{self.unit}"
        if question.outputs is None or (question.decision and question.given_cutoff is None):
            return "the class"
        output, _ = question.outputs
        if question.given_cutoff is not None:
            return f"whether {words.subject(model, output)} is above {written(question.given_cutoff)}"
        subject = words.subject(model, output, raw=question.limit != 0 or not model.link.follows_the_score)
        return f"{subject} by more than {written(question.limit)}" if question.limit else subject

    @property
    def unit(self) -> str:
        """To follow the size of a change."""
        return "%" if self.question.units == "percent" else ""

    @property
    def _where(self) -> str:
        return confinement(self.question.term, self.question.near)

    @property
    def following(self) -> str:
        """To follow the names of the varied features."""
        return following(self.question.followers)

    @property
    def inputs(self) -> str:
        """Those that the question is about, as a label."""
        return label_of_inputs(self.question.term, self.question.near)

    def _measured(self, how: str) -> str:
        return f"The largest effect of {self.action} on {self._effect}{self._where} is known {how}."

    def proven(self, found: PairResult) -> str:
        if not self.question.tests_a_limit:
            return self._measured(f"exactly{self._caveat(found)}")
        return words.stated(f"{self.action} never {self.verb}s {self._effect}{self._where}{self._caveat(found)}")

    def refuted(self, found: PairResult) -> str:
        return f"For some input{self._where}, {self.action} {self.verb}s {self._effect}."

    def undecided(self, reason: str | None) -> str:
        if not self.question.tests_a_limit:
            return self._measured(f"only in part: {words.because(reason)}")
        return words.unknown(f"{self.action} can {self.verb} {self._effect}{self._where}", reason)

    def sentence(self, found: PairResult | Unanswered) -> str:
        return with_cover(super().sentence(found), self.question.near)

    def _caveat(self, found: PairResult) -> str:
        """A proof is about the exact sums. It needs no caveat if it leaves room for the library's rounding."""
        if self.question.jump or (self.question.units and self.question.tests_a_limit):
            return ""  # these are proven for the library itself
        if self.question.decision:
            edge = "the cut-off" if self.question.cutoffs else "a tie"
            return f", apart from inputs whose score is within rounding error of {edge}" if found.allowance else ""
        if found.limit is not None and found.upper is not None and found.upper + found.allowance < found.limit:
            return ""
        return words.rounding(found.allowance)

    def lines(self, found: PairResult) -> list[str]:
        lines = []
        is_said_already = found.upper == 0 and self.question.limit == 0
        if found.lower is not None and not is_said_already:
            lines.append(self._largest(found, found.lower))
        if counted := self.real_rows(found):
            lines.append(words.affected(counted, "are affected" if self.question.limit is None else "break it"))
        lines += breakdown_lines(found.breakdown)
        for pair in (found.example, found.witness):
            if pair and (line := self.pair_line(pair)) not in lines:
                lines.append(line)
        return lines

    def counter_example(self, found: PairResult) -> str:
        """A real row, if one breaks the claim."""
        pair = found.example or found.witness
        return self.pair_line(pair) if pair else ""

    def tables(self, found: PairResult) -> list[Table]:
        return breakdown_tables(found.breakdown, "Affected" if self.question.limit is None else "Break it")

    @property
    def output(self) -> int | None:
        """The one whose score alone matters, if there is such."""
        question = self.question
        reads_all = question.units and question.space.model.link.name == "softmax"
        return question.outputs[0] if question.outputs and not reads_all else None

    def pair_line(self, pair: PairExample) -> str:
        """Two inputs, or one input for two models."""
        question = self.question
        first, second = pair.inputs
        results = [words.number(prediction) for prediction in pair.predictions]
        if pair.decisions:
            results = [f"{decision} ({result})" for decision, result in zip(pair.decisions, results)]
        if pair.scores:
            results = [f"a score of {words.number(score)} ({result})" for score, result in zip(pair.scores, results)]
        changed = words.differing(first, second)
        if pair.row is None:
            shown = in_brief(question.space, pair.inputs, self.output, first=[*changed, *question.term.parts])
            place = for_input(some_values(shown, first), pair.near_row, pair.row_id)
        else:
            place = f"in {words.row_named(pair.row, pair.row_id)}"
        if not changed:
            return f"{place}, the model gives {results[0]} and the previous model {results[1]}"
        if pair.row is not None:
            place += f", with {words.values({name: first[name] for name in changed})}"
        changes = words.values({name: second[name] for name in changed if name not in question.followers})
        if followed := {name: second[name] for name in changed if name in question.followers}:
            changes += f" (and so {words.values(followed)})"
        return f"{place}, the model gives {results[0]}; with {changes}, it gives {results[1]}"

    def real_rows(self, found: PairResult) -> RowCount | None:
        """Once the claim is proven no row breaks it, even if only some changes were tried on the rows."""
        if found.real_rows and found.status == "proven" and self.question.tests_a_limit:
            return replace(found.real_rows, complete=True)
        return found.real_rows

    def _largest(self, found: PairResult, lower: float) -> str:
        subject = f"the largest {self.noun} in score" if found.units == "score" else f"the largest {self.noun}"
        if found.upper is None:
            return f"{subject} is at least {words.number(lower)}{self.unit}"
        size = f"exactly {words.number(found.upper)}" if found.exact else f"in {words.interval((lower, found.upper))}"
        text = f"{subject} is {size}{self.unit}"
        if found.units == "score":
            text += _in_the_prediction(found.upper, self.question.space.model.link)
        if found.reason and found.status != "undecided":
            text += f"; {words.because(found.reason)}"
        return text

    def stored(self, found: PairResult | Unanswered) -> Json:
        return super().stored(found) | {"literals": self.question.term.literals}


def _in_the_prediction(change: float, link: Link) -> str:
    """What a change in score can do to the prediction, rounded up."""
    if change and link.name == "exp" and change * link.scale < LARGEST_EXPONENT:
        factor = math.ceil(math.exp(change * link.scale) * 1e4) / 1e4
        return f", a factor of at most {factor:.7g} in the prediction"
    if change and link.name == "sigmoid":  # a step gains most where it straddles 0
        gain = math.ceil(math.tanh(change * link.scale / 4) * 1e6) / 1e6
        return f", which is at most {gain:g} in probability"
    return ""


def following(followers: Sequence[str]) -> str:
    """To follow the names of the varied features."""
    if not followers:
        return ""
    return f" (which {' and '.join(followers)} {'follows' if len(followers) == 1 else 'follow'})"
