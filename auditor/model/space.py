"""A model, or two, on a domain: the bridge between the user's values and the oracles' cells."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError, some_of
from auditor.model import domain
from auditor.model.feature import Feature, Label, Value
from auditor.model.grid import Grid
from auditor.model.model import Model
from auditor.model.names import find_name
from auditor.model.parse import parse_literal
from auditor.model.rows import encode_row
from auditor.model.score import Box, Layout, Point, Score
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable, values_from_json

Row = tuple[Value, ...]  # per variable, a value in the user's units
Where = Term | str | Iterable[str] | None


class Space:
    def __init__(self, model: Model, features: domain.Settings | None = None, previous: Model | None = None) -> None:
        self.model = model
        self.models = (model, previous) if previous else (model,)
        self.features = domain.joint_features(self.models)  # the columns of an encoded row
        self.variables = domain.variables(self.models, self.features, features or {})
        self.names = [v.name for v in self.variables]
        self.groups = {v.name: v.one_hot for v in self.variables if v.one_hot}
        self.grids = [Grid(m, *self.models) for m in self.models]
        self.grid = self.grids[0]
        self.layout = Layout(
            tuple(v.size for v in self.variables),
            tuple(len(v.low) for v in self.variables),
            tuple(0 if v.feature.missing_range else len(v.low) for v in self.variables),
        )
        self._latest: tuple[Row, Point] = (), ()
        self._column = {f.name: i for i, f in enumerate(self.features)}
        self._owner = {name: i for i, v in enumerate(self.variables) for name in v.one_hot or [v.name]}

    @property
    def blurred(self) -> bool:
        return any(grid.blurred for grid in self.grids)

    def index(self, name: str) -> int:
        """The variable that the user means."""
        if name in self._owner and name not in self.names:
            raise InputError(f"{name!r} is a column of the one-hot group {self.names[self._owner[name]]!r}; name that")
        try:
            return find_name("feature", name, self.names)
        except InputError:
            if len(columns := [n for n in self.names if n.startswith(f"{name}_")]) < 2:
                raise
            raise InputError(
                f"unknown feature {name!r}; name one of {some_of(columns)} or, if they are one-hot columns, make them "
                f"one feature with the setting '{name}: {{one_hot: {name}_*}}'"
            ) from None

    def row(self, given: Any) -> Row:
        """From a dict, a Series, or an array in the order of the model's features."""
        return self.decode(encode_row(self.features, given, self.groups))

    def decode(self, encoded: NDArray[np.float64]) -> Row:
        x = encoded.tolist()
        return tuple(self._value(v, x) for v in self.variables)

    def _value(self, v: Variable, x: list[float]) -> Value:
        if v.one_hot:
            hot = [(label, x[self._column[c]]) for c, label in v.one_hot.items() if x[self._column[c]] != 0]
            if len(hot) > 1 or (hot and hot[0][1] != 1):
                raise InputError(f"the one-hot columns of {v.name} must all be 0, but for at most one 1")
            return hot[0][0] if hot else _unseen(v)
        number = x[self._column[v.name]]
        if math.isnan(number):
            return None
        labels = v.feature.categories
        return number if v.low else labels[int(number)] if number < len(labels) else _unseen(v)

    def encode(self, row: Row) -> NDArray[np.float64]:
        """The inverse of `decode`: what `predict` and the source library are given."""
        x = np.empty(len(self.features))
        for v, value in zip(self.variables, row):
            for column, label in v.one_hot.items():
                x[self._column[column]] = value == label
            if not v.one_hot:
                labels = (*v.feature.categories, value)
                x[self._column[v.name]] = math.nan if value is None else value if v.low else labels.index(value)
        return x

    def named(self, row: Row) -> dict[str, Value]:
        return dict(zip(self.names, row))

    def point(self, row: Row) -> Point:
        """The row's cells. A row outside the domain is an error."""
        known = self._latest  # a row is placed many times while it is explained
        if row is not known[0]:
            known = self._latest = row, tuple(map(Variable.cell, self.variables, row))
        return known[1]

    def witness(self, point: Point, term: Term | None = None, near: Row | None = None) -> Row:
        """A real input at `point`: within `term` where it can be, and with the values of `near` where they fit."""
        parts: Mapping[str, Values] = term.parts if term else {}
        if near is None:
            return tuple(v.example(cell, parts.get(v.name)) for v, cell in zip(self.variables, point))
        return tuple(
            value if cell == own and (not term or term.admits(v.name, value)) else v.example(cell, parts.get(v.name))
            for v, cell, own, value in zip(self.variables, point, self.point(near), near)
        )

    def term(self, box: Box) -> Term:
        return Term({v: v.values(cells) for v, cells in zip(self.variables, box) if cells != v.full}, self.names)

    def where(self, given: Where) -> Term:
        """A term from literals such as `income > 2000`, simplified. One that no input satisfies is an error."""
        if isinstance(given, Term):
            pairs = [(self.variables[self.index(name)], values) for name, values in given.parts.items()]
        elif isinstance(given, Mapping) or not isinstance(given, Iterable | None):
            raise InputError(f"give a term or literals such as 'income > 2000', not a {type(given).__name__}")
        else:
            texts = [given] if isinstance(given, str) else given or ()
            pairs = [pair for text in texts for pair in parse_literal(text, self.variables)]
        parts: dict[Variable, Values] = {}
        for v, values in pairs:
            parts[v] = values & parts.get(v, Numbers(missing=v.domain.missing) if v.low else v.domain)
            if not v.cells(parts[v]):
                raise InputError(
                    f"the term is inconsistent: no value of {v.name} ({v.extent(brief=True)}) satisfies it"
                )
        return Term({v: parts[v] for v in self.variables if v in parts}, self.names)

    def term_from_json(self, parts: Mapping[str, Any]) -> Term:
        """The inverse of `Term.to_json`."""
        variables = (self.variables[self.names.index(name)] for name in parts)
        return Term({v: values_from_json(parts[v.name]) for v in variables}, self.names)

    def box(self, term: Term) -> Box:
        """The cells that meet `term`. Every score is constant on a cell, so nothing is lost."""
        return tuple(v.cells(term.parts[v.name]) if v.name in term.parts else v.full for v in self.variables)

    @property
    def domain_json(self) -> list[dict[str, Any]]:
        return [v.to_json() for v in self.variables]

    @cached_property
    def domain_text(self) -> str:
        return json.dumps(self.domain_json, separators=(",", ":"))

    def score(self, output: int, which: int = 0) -> Score:
        """One output of the model (or, with `which` = 1, of the previous model) over cells."""
        model, grid = self.models[which], self.grids[which]
        nodes, lengths = model.nodes, np.diff(model.nodes.start)
        mine = np.flatnonzero(np.repeat(nodes.output == output, lengths))
        feature, test, missing = nodes.feature[mine], nodes.number[mine], nodes.missing[mine]
        variable, number, loose = np.full(len(mine), -1), grid.leaves[mine], np.zeros(len(mine), np.int64)
        sets = {0: 0, 1: 1}
        for index, f in enumerate(model.features):
            here, i = np.flatnonzero(feature == index), self._owner[f.name]
            variable[here] = i
            if self.layout.ordered[i]:
                number[here] = np.searchsorted(self.variables[i].high, test[here], "right")
                loose[here] = missing[here] & self.variables[i].domain.missing
                continue
            tests = list(zip(test[here].tolist(), missing[here].tolist()))
            yes = {t: _yes_cells(model, f, self.variables[i], *t) for t in dict.fromkeys(tests)}
            loose[here] = [sets.setdefault(yes[t], len(sets)) for t in tests]
        start = np.append(0, np.cumsum(lengths[nodes.output == output]))
        no = np.where(variable < 0, 0, nodes.no[mine] - mine + np.arange(len(mine)))
        label = 2 * np.flatnonzero(nodes.output == output) + which
        return Score(self.layout, grid.base[output], start, variable, number, loose, no, list(sets), label)


def _unseen(v: Variable) -> Label:
    return v.labels[-1] if v.labels[-1] not in v.feature.categories else f"(not a {v.name})"


def _yes_cells(model: Model, f: Feature, v: Variable, test: float, missing: bool) -> int:
    """The cells of `v` that take yes at a split on its column `f`."""
    given: Iterable[Any] = [label == v.one_hot[f.name] for label in v.labels] if v.one_hot else v.labels or v.high
    if f.numeric:
        low, high = f.missing_range or (math.inf, -math.inf)
        answers = [missing if low <= x <= high else x <= test for x in given]
    else:
        listed = {f.categories[c] for c in model.nodes.sets[int(test)]}
        answers = [x in listed for x in given]
    return sum(yes << cell for cell, yes in enumerate([*answers, missing and v.domain.missing]))
