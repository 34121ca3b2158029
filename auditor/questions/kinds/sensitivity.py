"""Bound the effect of changing only these features.

For example: audit sensitivity model.json sex married --at-most 200 --rows rows.csv
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from auditor.errors import InputError
from auditor.questions.features import resolved_names
from auditor.questions.pairs import LimitSpec, PairQuestion
from auditor.questions.question import Models
from auditor.questions.spec import REQUIRED, option
from auditor.questions.values import Names


@dataclass(frozen=True, kw_only=True)
class SensitivitySpec(LimitSpec):
    vary: Sequence[str] = option(
        Names(ordered=True), "The features to change.", "FEATURE...", default=REQUIRED, positional=True
    )

    def validate(self) -> None:
        if not self.vary:
            raise InputError("`vary` must name a feature, or list several")
        super().validate()


class Sensitivity(PairQuestion):
    spec_class = SensitivitySpec
    signs = (1,)  # either input can be the first, so one sign covers both

    def __init__(self, spec: SensitivitySpec, models: Models) -> None:
        self.spec = spec
        self.pair_up(spec, models, resolved_names(models.spaces["model"], spec.vary))
        self.read_limit(spec)


QUESTION = Sensitivity
