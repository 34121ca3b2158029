"""Prove that raising a feature never lowers the prediction.

For example: audit monotone model.json debt --direction decreasing
"""

from __future__ import annotations

from dataclasses import dataclass

from auditor.errors import InputError
from auditor.questions.pairs import PairQuestion, PairSpec
from auditor.questions.question import Models
from auditor.questions.records import Json
from auditor.questions.spec import REQUIRED, option
from auditor.questions.values import Choice, Name, Number


@dataclass(frozen=True, kw_only=True)
class MonotoneSpec(PairSpec):
    feature: str = option(Name(), "The feature to raise.", "FEATURE", default=REQUIRED, positional=True)
    direction: str = option(Choice(("increasing", "decreasing")), "By default increasing.", default="increasing")
    tolerance: float = option(Number(least=0), "Allow a move of up to D the wrong way.", "D", default=0)


class Monotone(PairQuestion):
    spec_class = MonotoneSpec
    rising = True

    def __init__(self, spec: MonotoneSpec, models: Models) -> None:
        self.spec = spec
        space = models.spaces["model"]
        variable = space.variables[space.index(spec.feature)]
        if variable.feature.type == "categorical":
            raise InputError(f"{variable.name} has categories, which have no order; ask for its `sensitivity` instead")
        self.signs = (-1,) if spec.direction == "increasing" else (1,)
        self.pair_up(spec, models, [variable.name])
        self.limit_change(spec, "tolerance", spec.tolerance)

    def asked(self) -> Json:
        return super().asked() | {"direction": self.spec.direction}


QUESTION = Monotone
