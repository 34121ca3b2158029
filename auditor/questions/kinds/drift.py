"""Bound how far MODEL differs from PREVIOUS.

For example: audit drift new.json old.json --at-most 100

PREVIOUS may be an export of MODEL. The import options are for MODEL. If PREVIOUS needs them too, convert it
first with `audit import`.
"""

from __future__ import annotations

from auditor.errors import InputError
from auditor.questions.pairs import LimitSpec, PairQuestion
from auditor.questions.question import Models


class Drift(PairQuestion):
    """A pair is one input, given to the model and then to the previous model."""

    spec_class = LimitSpec
    about = "pair"
    signs = (1, -1)

    def __init__(self, spec: LimitSpec, models: Models) -> None:
        if "pair" not in models.spaces:
            raise InputError("`drift` compares with a previous model; give `model.previous`")
        self.spec = spec
        self.pair_up(spec, models, vary=[])
        self.read_limit(spec)


QUESTION = Drift
