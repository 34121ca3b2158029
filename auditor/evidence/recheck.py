"""A second opinion on an accepted certificate, from Z3 and the product's own cells, which the checker does not share.

It covers all that a claim says about the model: each question that a proof answered, the scores of each witness, the
grid and the allowance. How these add up to the claim is the checker's word alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, Literal, TypeVar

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
T = TypeVar("T")
_NO_CELL = -1
_LEAF = -1  # what `Score.variable` holds for a leaf


def recheck(claim: Checked, models: Sequence[Model], budget: Budget) -> Opinion:
    """Z3's opinion, which is undecided if the budget ran out. `models` are the certificate's, in its order."""
    view = _View(claim, models)
    if not view.has_same_arithmetic() or not view.has_same_cells():
        return "contradicted"
    for witness in claim.inputs:
        if budget.spent:
            return "undecided"
        if not view.has_same_scores(witness):
            return "contradicted"
    opinion: Opinion = "confirmed"
    for position, question in enumerate(claim.questions):
        box = view.box(question.box)
        solver = Solver([view.total(terms) for terms in question.sums], box)
        if question.exemption:
            solver.cheaper_than(view.per_cell(question.exemption.costs), question.exemption.least)
        questions_left = len(claim.questions) - position
        answer = solver.decide(box, dict(enumerate(question.limits)), budget.share(1 / questions_left))
        if answer.witness:
            return "contradicted"
        if not answer.decided:
            opinion = "undecided"
    return opinion


class _View:
    """A claim in the product's numbering of variables and cells. `theirs` is anything in the checker's numbering.

    In a claim about two inputs, a variable in which they may differ has a twin, which the second input reads in its
    place. In both numberings the twins come after all the variables, and in the same order.
    """

    def __init__(self, claim: Checked, models: Sequence[Model]) -> None:
        theirs = claim.space
        space = Space(models[0], settings_of(theirs.domain), *models[1:])
        self._theirs = theirs
        self._space = space
        self._scores: dict[tuple[int, int], Score] = {}

        # For each of their variables: our number for it, and our number for each of its cells.
        self._our_variable: list[int] = []
        self._our_cells: list[list[int]] = []
        for variable in theirs.variables:
            ours = space.names.index(variable.name)
            self._our_variable.append(ours)
            self._our_cells.append([_cell(space.variables[ours], value) for value in variable.values])

        # For each of our variables, the one that the second input reads. Indexing by _LEAF finds the last entry.
        self._second_reads = np.array([*range(len(theirs.variables)), _LEAF])
        self._layout = space.layout
        if claim.questions:
            for their_variable in claim.questions[0].pairing.twins:
                self._add_twin(their_variable)

    def _add_twin(self, their_variable: int) -> None:
        original = self._our_variable[their_variable]
        twin = len(self._our_variable)
        self._our_variable.append(twin)
        self._our_cells.append(self._our_cells[their_variable])
        self._second_reads[original] = twin
        self._layout = Layout(*((*per_variable, per_variable[original]) for per_variable in self._layout))

    def _score(self, side: int, output: int) -> Score:
        """Side 0 is the first model. Side 1 is the last, which may be the same one."""
        if (side, output) not in self._scores:
            last = len(self._space.models) - 1
            self._scores[side, output] = self._space.score(output, min(side, last))
        return self._scores[side, output]

    def has_same_arithmetic(self) -> bool:
        """Whether the checker has our grid, and our allowance for each output."""
        if self._space.grid.k != self._theirs.k:
            return False
        for side, grid in enumerate(self._space.grids):
            for output, delta in enumerate(grid.deltas):
                if self._theirs.delta(side, output) != delta:
                    return False
        return True

    def has_same_cells(self) -> bool:
        """Whether the checker's cells are ours, one for one."""
        for variable, cells in zip(self._our_variable, self._our_cells):
            if sorted(cells) != list(range(self._layout.size[variable])):
                return False
        return True

    def has_same_scores(self, witness: Input) -> bool:
        """Whether the input is in our domain, and the checker gives it our score for each output of each model."""
        point = [_cell(variable, witness[variable.name]) for variable in self._space.variables]
        if _NO_CELL in point:
            return False
        for side, model in enumerate(self._space.models):
            for output in range(len(model.outputs)):
                score = self._score(side, output)
                if score(point) != self._theirs.score(output, witness, side):
                    return False
        return True

    def box(self, theirs: Sequence[int]) -> Box:
        cell_sets = [_renumbered(cells, ours) for cells, ours in zip(theirs, self._our_cells)]
        return tuple(_placed(cell_sets, self._our_variable))

    def per_cell(self, theirs: Sequence[Sequence[Any]]) -> list[list[Any]]:
        """Values that are listed by variable and then by cell, in our order."""
        by_our_cells = [_placed(values, ours) for values, ours in zip(theirs, self._our_cells)]
        return _placed(by_our_cells, self._our_variable)

    def total(self, terms: Sum) -> Score:
        """A signed sum of scores, as one score over the variables and their twins."""
        parts = []
        for sign, side, output in terms:
            score = self._score(side, output)
            reads = self._second_reads[score.variable] if side else score.variable
            score = replace(score, layout=self._layout, variable=reads)
            parts.append(score if sign > 0 else -score)
        return reduce(add, parts)


def _renumbered(cells: int, numbers: Sequence[int]) -> int:
    """The set of cells that has `numbers[cell]` for each cell of `cells`."""
    return sum(1 << numbers[cell] for cell in cells_in(cells))


def _placed(items: Sequence[T], places: Sequence[int]) -> list[T]:
    """The list that has `items[i]` at `places[i]`."""
    return [item for _, item in sorted(zip(places, items))]


def _cell(variable: Variable, value: Any) -> int:
    """The cell of a raw value, or _NO_CELL."""
    if value is not None:
        if variable.low:  # it has numeric cells
            value = float(value)
        elif value not in variable.feature.categories:
            value = variable.labels[-1]  # which stands for any other category
    try:
        return variable.cell(value)
    except InputError:
        return _NO_CELL
