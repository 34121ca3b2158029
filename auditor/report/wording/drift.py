"""Words for `drift`."""

from __future__ import annotations

from auditor.questions.kinds.drift import Drift
from auditor.report.wording.pairs import PairWording


class DriftWording(PairWording[Drift]):
    caption = "difference between the models"
    titles = ("This model", "Previous model")

    @property
    def action(self) -> str:
        previous = self.question.space.models[-1]
        renamed = previous.source.get("options", {}).get("rename")
        if not renamed:
            return "replacing the previous model"
        old, new = next(iter(renamed.items()))
        more = ", and so on" if len(renamed) > 1 else ""
        return f"replacing the previous model (its {old} read as {new}{more})"


WORDING = DriftWording
