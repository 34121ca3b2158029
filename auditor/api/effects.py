"""What `effect` returns. docs/effects.md says what the attributes mean."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

from auditor.api.by_literal import ByLiteral
from auditor.api.found import verdict_of
from auditor.api.verdicts import Answer
from auditor.model.feature import Value
from auditor.questions.kinds import effect
from auditor.questions.records import Json
from auditor.report import lines, notebook
from auditor.report.lines import Line
from auditor.report.plots.effect import effect_plot
from auditor.report.wording.effect import EffectWording

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class Band(effect.Band):
    factors: tuple[float, float] | None  # `lower` and `upper` as factors: on the prediction under exp, or on the odds


class Effect(Answer[effect.EffectResult]):
    """From `start` to any value of a band, with all else held, the score changes by that band's `lower` to `upper`."""

    units: str
    allowance: float
    _question: effect.Effect

    @property
    def feature(self) -> str:
        return self._question.feature

    @property
    def start(self) -> Value:
        return self._question.start

    @property
    def _wording(self) -> EffectWording:
        return EffectWording(self._question)

    @cached_property
    def steps(self) -> ByLiteral[Band]:
        """The bands, under their literals, as a profile has its steps."""
        wording = self._wording
        steps: ByLiteral[Band] = ByLiteral()
        for band in self._found.bands:
            factors = None
            if wording.is_factor and band.lower is not None and band.upper is not None:
                factors = wording.shown(band.lower), wording.shown(band.upper)
            own = {each.name: getattr(band, each.name) for each in fields(band)}
            steps.add(band.literal, self._question.bands[band.literal], self.feature, Band(**own, factors=factors))
        return steps

    def to_json(self) -> Json:
        return {"feature": self.feature, "start": self.start} | super().to_json()

    def _lines(self) -> list[Line]:
        return [self._band_line(band) for band in self.steps.values()]

    def _band_line(self, band: Band) -> Line:
        line = lines.of_step(band.literal, band.values) | {"lower": band.lower, "upper": band.upper}
        if band.factors:
            line |= lines.of_ends(band.factors, "lower_factor", "upper_factor")
        line["exact"] = band.exact
        if rows := band.real_rows:
            line |= {"rows": rows.own, "at": rows.at, "rows_mean": rows.mean}
            line |= {"rows_least": rows.least, "rows_greatest": rows.greatest, "rows_prediction": rows.after}
        return line

    def _heading(self) -> tuple[str | None, str]:
        return verdict_of(self._question, self.status), self._wording.sentence(self._found)

    def _repr_html_(self) -> str:
        key = f"lower and upper are proven changes in {'score' if self.units == 'score' else 'the prediction'}."
        if any(band.real_rows for band in self._found.bands):
            key += " The columns on rows are measured."
        return notebook.result(
            *self._heading(), notebook.frame(self.to_frame(), with_index=False), notebook.result(None, key)
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The proven band around the real rows' own curve: a partial dependence plot with a guarantee."""
        return effect_plot(ax, self._wording, self._found)
