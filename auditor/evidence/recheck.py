"""A second opinion on an accepted certificate, from Z3 and the product's own cells, which the checker does not share.

It covers all that a claim says about the model: each question that a proof answered, the scores of each witness, the
grid and the allowance. How these add up to the claim is the checker's word alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import add
from typing import Any, Literal

import numpy as np

from auditor.errors import InputError
from auditor.model.domain import settings_of
from auditor.model.model import Model
from auditor.model.score import Box, Layout, Score
from auditor.model.space import Space
from auditor.model.variable import Variable, cells_in
from auditor.solvers.budget import Budget
from auditor.solvers.formula.solver import Solver
from auditor.trusted.certificates import Checked
from auditor.trusted.space import Input, Sum

Opinion = Literal["confirmed", "contradicted", "undecided"]


def recheck(claim: Checked, models: Sequence[Model], budget: Budget) -> Opinion:
    """`models` are the certificate's, in its order. Undecided means that the budget ran out."""
    view = _View(claim, models)
    if not view.has_same_arithmetic() or not view.has_same_cells():
        return "contradicted"
    for x in claim.inputs:
        if budget.spent:
            return "undecided"
        if not view.has_same_scores(x):
            return "contradicted"
    opinion: Opinion = "confirmed"
    for position, question in enumerate(claim.questions):
        box = view.box(question.box)
        solver = Solver([view.total(terms) for terms in question.sums], box)
        if question.exemption:
            solver.cheaper_than(view.per_cell(question.exemption.costs), question.exemption.least)
        share = budget.share(1 / (len(claim.questions) - position))
        answer = solver.decide(box, dict(enumerate(question.limits)), share)
        if answer.witness:
            return "contradicted"
        opinion = opinion if answer.decided else "undecided"
    return opinion


class _View:
    """A claim in the product's numbering of variables and cells. As in the checker, twins follow the variables."""

    def __init__(self, claim: Checked, models: Sequence[Model]) -> None:
        self._theirs = theirs = claim.space
        self._space = space = Space(models[0], settings_of(theirs.domain), *models[1:])
        self._score = cache(lambda side, output: space.score(output, min(side, len(models) - 1)))
        own = [space.names.index(v.name) for v in theirs.variables]
        cells = [[_cell(space.variables[i], x) for x in v.values] for i, v in zip(own, theirs.variables)]
        twins = claim.questions[0].pairing.twins if claim.questions else {}
        count, twinned = len(own), [own[v] for v in twins]
        self._variable = own + list(range(count, count + len(twinned)))
        self._cells = cells + [cells[v] for v in twins]
        self._layout = Layout(*((*field, *(field[v] for v in twinned)) for field in space.layout))
        self._second = np.array([*range(count), -1])  # what the second input reads; a leaf's -1 stays
        self._second[twinned] = self._variable[count:]

    def has_same_arithmetic(self) -> bool:
        deltas = ((side, o, d) for side, grid in enumerate(self._space.grids) for o, d in enumerate(grid.deltas))
        return self._space.grid.k == self._theirs.k and all(self._theirs.delta(side, o) == d for side, o, d in deltas)

    def has_same_cells(self) -> bool:
        return all(sorted(cells) == list(range(self._layout.size[v])) for v, cells in zip(self._variable, self._cells))

    def has_same_scores(self, x: Input) -> bool:
        point = [_cell(v, x[v.name]) for v in self._space.variables]
        return -1 not in point and all(
            self._score(side, output)(point) == self._theirs.score(output, x, side)
            for side, model in enumerate(self._space.models)
            for output in range(len(model.outputs))
        )

    def box(self, theirs: Sequence[int]) -> Box:
        moved = [sum(1 << own[c] for c in cells_in(cells)) for own, cells in zip(self._cells, theirs)]
        return tuple(_placed(self._variable, moved))

    def per_cell(self, theirs: Sequence[Sequence[Any]]) -> list[list[Any]]:
        return _placed(self._variable, list(map(_placed, self._cells, theirs)))

    def total(self, terms: Sum) -> Score:
        parts = []
        for sign, side, output in terms:
            score = self._score(side, output)
            score = replace(
                score, layout=self._layout, variable=self._second[score.variable] if side else score.variable
            )
            parts.append(score if sign > 0 else -score)
        return reduce(add, parts)


def _placed(places: Sequence[int], items: Sequence[Any]) -> list[Any]:
    return [item for _, item in sorted(zip(places, items))]


def _cell(v: Variable, value: Any) -> int:
    """The cell of a raw value, or -1 if it has none."""
    if value is not None:
        value = float(value) if v.low else value if value in v.feature.categories else v.labels[-1]
    try:
        return v.cell(value)
    except InputError:
        return -1
