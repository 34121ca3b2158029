"""Words for `monotone`."""

from __future__ import annotations

from auditor.questions.kinds.monotone import Monotone
from auditor.report.wording.pairs import PairWording

_WRONG_WAY = {"increasing": ("lower", "drop"), "decreasing": ("raise", "rise")}  # as a verb and as a noun


class MonotoneWording(PairWording[Monotone]):
    caption = "move the wrong way"

    def __init__(self, question: Monotone) -> None:
        super().__init__(question)
        self.verb, self.noun = _WRONG_WAY[question.spec.direction]

    @property
    def action(self) -> str:
        (feature,) = self.question.vary
        return f"raising {feature}{self.following}"


WORDING = MonotoneWording
