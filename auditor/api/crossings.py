"""What `Auditor.crossing` returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from auditor.api.verdicts import Answer
from auditor.model.term import Term
from auditor.questions.kinds import crossing
from auditor.questions.kinds.crossing import CrossedRows, CrossingResult, CrossingWitness, TwoQuantiles
from auditor.report import notebook, words
from auditor.report.lines import Line
from auditor.report.plots.ranges import crossings
from auditor.report.wording.crossing import CrossingWording

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Crossing(Answer[CrossingResult]):
    """The largest crossing of any of the `pairs` lies in [lower, upper]."""

    lower: float
    upper: float | None
    exact: bool
    allowance: float
    pairs: list[TwoQuantiles]
    witness: CrossingWitness | None
    _question: crossing.Crossing

    @property
    def region(self) -> Term | None:
        """Throughout it, the witness's two outputs cross."""
        return self._question.region_of(self._found)

    @property
    def rows(self) -> CrossedRows | None:
        return self._found.real_rows

    def _lines(self) -> list[Line]:
        def line(pair: TwoQuantiles) -> Line:
            output, following = pair.outputs
            return {
                "output": output,
                "next": following,
                "verdict": pair.status,
                "lower": pair.lower,
                "upper": pair.upper,
            }

        return list(map(line, self.pairs))

    def _repr_html_(self) -> str:
        wording = CrossingWording(self._question)
        details = " ".join(map(words.stated, wording.details(self._found)))
        return notebook.result(self.status, wording.sentence(self._found), notebook.result(None, details))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The largest crossing of each pair, beside the tolerance."""
        title = CrossingWording(self._question).sentence(self._found)
        return crossings(ax, self.pairs, self._question.tolerance, title)
