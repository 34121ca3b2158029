"""An accepted claim in the product's own variables, cells and scores, which the checker does not share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from auditor.errors import InputError
from auditor.model.domain import rules_of, settings_of
from auditor.model.feature import Value
from auditor.model.model import Model
from auditor.model.moves import Move, around
from auditor.model.score import Point, Score
from auditor.model.space import Row, Space
from auditor.model.term import Term
from auditor.model.variable import Numbers, Variable, cells_in
from auditor.solvers.formula.demands import Cheaper
from auditor.solvers.formula.region import Region
from auditor.trusted.certificates import Checked
from auditor.trusted.costs import Exemption
from auditor.trusted.replay import Question
from auditor.trusted.space import Input, Sum
from auditor.trusted.trends import RISES

T = TypeVar("T")
_LEAF = -1  # what `Score.variable` holds for a leaf
_NO_CELL = -1


class View:
    """`theirs` is anything in the checker's numbering.

    In a claim about two inputs, a variable in which they may differ has a twin, which the second input reads in its
    place. In both numberings the twins come after all the variables, and in the same order.
    """

    def __init__(self, claim: Checked, models: Sequence[Model]) -> None:
        theirs = claim.space
        self.space = space = Space(models[0], settings_of(theirs.domain), *models[1:], rules=rules_of(theirs.domain))
        self._theirs = theirs
        self._scores: dict[tuple[int, int], Score] = {}

        # For each of their variables: our number for it, and our number for each of its cells.
        self._our_variable: list[int] = []
        self._our_cells: list[list[int]] = []
        for variable in theirs.variables:
            ours = space.names.index(variable.name)
            self._our_variable.append(ours)
            self._our_cells.append([_cell(space.variables[ours], value) for value in variable.values])

        self.near_terms: list[Term] = []  # with `near`, the inputs around each of its rows
        if claim.near:
            stated = claim.near.moves.items()
            moves = {name: Move(move.amount, move.relative) if move else None for name, move in stated}
            anywhere = space.where(None)
            self.near_terms = [around(space, self.row(row), moves, anywhere) for row in claim.near.rows.values()]

    def _score(self, side: int, output: int) -> Score:
        """Side 0 is the first model. Side 1 is the last, which may be the same one."""
        if (side, output) not in self._scores:
            last = len(self.space.models) - 1
            self._scores[side, output] = self.space.score(output, min(side, last))
        return self._scores[side, output]

    def has_same_arithmetic(self) -> bool:
        """Whether the checker has our grid, and our allowance for each output."""
        if self.space.grid.k != self._theirs.k:
            return False
        for side, grid in enumerate(self.space.grids):
            for output, delta in enumerate(grid.deltas):
                if self._theirs.delta(side, output) != delta:
                    return False
        return True

    def has_same_cells(self) -> bool:
        """Whether the checker's cells are ours, one for one."""
        for variable, cells in zip(self._our_variable, self._our_cells):
            if sorted(cells) != list(range(self.space.layout.size[variable])):
                return False
        return True

    def has_same_scores(self, witness: Input) -> bool:
        """Whether the claim ranges over the input, and the checker gives it our score for each output of each model."""
        row = self.row(witness)
        point = self._point(row)
        is_near = any(all(map(term.admits, self.space.names, row)) for term in self.near_terms)
        if point is None or (self.near_terms and not is_near):
            return False
        for side, model in enumerate(self.space.models):
            for output in range(len(model.outputs)):
                score = self._score(side, output)
                if score(point) != self._theirs.score(output, witness, side):
                    return False
        return True

    def _point(self, row: Row) -> Point | None:
        """The cells of an input, or None if it is outside our domain.

        Its logarithms may be another library's, so where there are any, ours need only give the same cells.
        """
        links = self.space.links
        try:
            if not links or not links.has_logarithms:
                return self.space.point(row)
            ours = links.completed(row)
            stated, found = (tuple(map(Variable.cell, self.space.variables, each)) for each in (row, ours))
        except InputError:
            return None
        return found if found == stated and all(rule.holds(ours) for rule in links.rules) else None

    def row(self, theirs: Input) -> Row:
        return tuple(_value(variable, theirs[variable.name]) for variable in self.space.variables)

    def region(self, question: Question) -> Region:
        their_twins = question.pairing.twins
        numbers = [*self._our_variable, *their_twins.values()]
        our_cells = [*self._our_cells, *(self._our_cells[v] for v in their_twins)]
        cell_sets = [_renumbered(cells, ours) for cells, ours in zip(question.box, our_cells)]
        orders = []
        for v, trend in question.region.order.items():
            original, twin = numbers[v], their_twins[v]
            orders.append((original, twin) if trend == RISES else (twin, original))
        twins = {numbers[v]: twin for v, twin in their_twins.items()}
        region = Region(self.space, tuple(_placed(cell_sets, numbers)), twins=twins, orders=tuple(orders))
        for v, (low, high) in question.region.ranges.items():
            region = region.narrowed(numbers[v], Numbers(float(low), float(high), missing=True))
        return region

    def cheaper(self, theirs: Exemption) -> Cheaper:
        """The demand that an input is not exempt."""
        weights = _placed(theirs.weights, self._our_variable)
        return Cheaper(self.row(theirs.row), weights, theirs.metric == "distance", theirs.least)

    def total(self, terms: Sum, region: Region) -> Score:
        """A signed sum of scores, as one score over the region's variables and their twins."""
        second_reads = np.array([*region.sides[-1], _LEAF])  # indexing by _LEAF finds the last entry
        parts = []
        for sign, side, output in terms:
            score = self._score(side, output)
            reads = second_reads[score.variable] if side else score.variable
            score = replace(score, layout=region.layout, variable=reads)
            parts.append(score if sign > 0 else -score)
        return reduce(add, parts)


def _renumbered(cells: int, numbers: Sequence[int]) -> int:
    """The set of cells that has `numbers[cell]` for each cell of `cells`."""
    return sum(1 << numbers[cell] for cell in cells_in(cells))


def _placed(items: Sequence[T], places: Sequence[int]) -> list[T]:
    """The list that has `items[i]` at `places[i]`."""
    return [item for _, item in sorted(zip(places, items))]


def _value(variable: Variable, raw: Any) -> Value:
    """A value of a certificate, as our rows have it."""
    if raw is None:
        return None
    if variable.low:  # it has numeric cells
        return float(raw)
    known: Value = raw
    return known if raw in variable.feature.categories else variable.labels[-1]  # which stands for any other category


def _cell(variable: Variable, raw: Any) -> int:
    cell = variable.find(_value(variable, raw))
    return _NO_CELL if cell is None else cell
