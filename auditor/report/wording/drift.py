"""Words for `drift`."""

from __future__ import annotations

from auditor.model.recoding import in_words
from auditor.questions.kinds.drift import Drift
from auditor.report.wording.pairs import PairWording

_MOST_READINGS = 3


class DriftWording(PairWording[Drift]):
    caption = "difference between the models"
    titles = ("This model", "Previous model")

    @property
    def action(self) -> str:
        options = self.question.space.models[-1].source.get("options", {})
        readings = []
        if renamed := options.get("rename"):
            old, new = next(iter(renamed.items()))
            more = ", and so on" if len(renamed) > 1 else ""
            readings.append(f"its {old} read as {new}{more}")
        recoded = list(options.get("recode", {}).items())
        readings += [in_words(name, form, briefly=True) for name, form in recoded[:_MOST_READINGS]]
        if len(recoded) > _MOST_READINGS:
            readings.append("and so on")
        if not readings:
            return "replacing the previous model"
        return f"replacing the previous model ({'; '.join(readings)})"


WORDING = DriftWording
