"""Words for `sensitivity`."""

from __future__ import annotations

from auditor.questions.kinds.sensitivity import Sensitivity
from auditor.report.wording.pairs import PairWording


class SensitivityWording(PairWording[Sensitivity]):
    @property
    def action(self) -> str:
        return f"changing only {' and '.join(self.question.vary)}{self.following}"


WORDING = SensitivityWording
