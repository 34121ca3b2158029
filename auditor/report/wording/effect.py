"""Words for `effect`."""

from __future__ import annotations

import math
from dataclasses import replace

from auditor.model.feature import LARGEST_EXPONENT
from auditor.questions.kinds.effect import Band, Effect, EffectResult, Moved
from auditor.questions.results import Unanswered
from auditor.report import words
from auditor.report.wording.base import ModelWording
from auditor.report.wording.near import confinement, near_row, with_cover
from auditor.report.wording.pairs import following

_DIGITS = 4


class EffectWording(ModelWording[Effect, EffectResult]):
    """A change in score is a factor on the prediction under exp, and on the odds under the sigmoid."""

    template = "effect"

    def __init__(self, question: Effect) -> None:
        super().__init__(question)
        model = question.space.model
        self.is_factor = model.link.name in ("exp", "sigmoid")
        self.noun = "factor" if self.is_factor else "change"
        self.subject = words.subject(model, question.output, raw=model.link.name != "exp")
        if model.link.name == "sigmoid":
            self.subject = self.subject.replace("the score", "the odds", 1)
        self.start = f"{question.feature} = {words.value(question.start)}"

    @property
    def measure(self) -> str:
        """What the figures are, as the title of an axis."""
        return f"{'factor on' if self.is_factor else 'change in'} {self.subject}"

    def shown(self, change: float) -> float:
        """A change in score, as that measure."""
        if not self.is_factor:
            return change
        exponent = change * self.question.space.model.link.scale
        return math.exp(exponent) if exponent < LARGEST_EXPONENT else math.inf

    def ends(self, band: Band) -> str:
        """Rounded outward, unless they are one value."""
        assert band.lower is not None and band.upper is not None
        if band.lower == band.upper:
            return self.figure(band.lower)
        lower, upper = self.shown(band.lower), self.shown(band.upper)
        return f"{self._signed(words.downward(lower, _DIGITS))} to {self._signed(words.upward(upper, _DIGITS))}"

    def figure(self, change: float) -> str:
        return self._signed(words.number(self.shown(change), _DIGITS))

    def _signed(self, text: str) -> str:
        if self.is_factor:
            return f"×{text}"
        return text if text.startswith("-") or text == "0" else f"+{text}"

    def predictions(self, band: Band) -> str:
        """The real rows' mean prediction at the start, and in the band; or nothing."""
        rows = band.real_rows
        if rows is None or rows.before is None or rows.after is None:
            return ""
        return f"{words.number(rows.before, _DIGITS)} → {words.number(rows.after, _DIGITS)}"

    def extremes(self, found: EffectResult) -> dict[str, Moved]:
        """The witnesses of the least and of the greatest change in any band, under their captions."""
        moves = sorted((moved for band in found.bands for moved in band.witnesses), key=lambda moved: moved.change)
        return {
            f"The {word} {self.noun} found: {self.figure(moved.change)}{near_row(moved.near_row)}": moved
            for word, moved in zip(("least", "greatest"), moves[:1] + moves[-1:])
            if moved.change
        }

    def _known(self, how: str) -> str:
        question = self.question
        action = f"changing only {question.feature}{following(question.followers)} from {words.value(question.start)}"
        return f"The effect of {action} on {self.subject}{confinement(question.term, question.near)} is known {how}."

    def proven(self, found: EffectResult) -> str:
        return self._known(f"exactly{words.rounding(found.allowance)}")

    def undecided(self, reason: str | None) -> str:
        return self._known(f"only in part: {words.because(reason)}")

    def sentence(self, found: EffectResult | Unanswered) -> str:
        return with_cover(super().sentence(found) + self._overall(found), self.question.near)

    def _overall(self, found: EffectResult | Unanswered) -> str:
        """The sentence on all the bands together."""
        bands = [] if isinstance(found, Unanswered) else found.bands
        ends = [end for band in bands for end in (band.lower, band.upper) if end is not None]
        if not ends:
            return ""
        whole = self.ends(replace(bands[0], lower=min(ends), upper=max(ends)))
        return f" Over {words.count(len(bands), 'band')}, the {self.noun} stays within {whole}."

    def lines(self, found: EffectResult) -> list[str]:
        heading = f"the least and the greatest {self.measure}, proven for each band"
        if any(band.real_rows for band in found.bands):
            heading += ", and the real rows' own, measured"
        return [f"{heading}:", *map(self._line, found.bands)]

    def _line(self, band: Band) -> str:
        if band.lower is None:
            return f"where {band.literal}, the check covers no such change"
        line = f"where {band.literal}: {self.ends(band)}{'' if band.exact else ', which may not be tight'}"
        if band.real_rows:
            line += f"; real rows {self.figure(band.real_rows.mean)} on average"
        if self.question.space.model.link.name != "identity" and self.predictions(band):
            line += f" (prediction {self.predictions(band)})"
        return line


WORDING = EffectWording
