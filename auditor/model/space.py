"""A model, or two, on a domain: the bridge between the user's values and the oracles' cells."""

from __future__ import annotations

import copy
import json
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError, some_of, unknown
from auditor.model import domain
from auditor.model.feature import Feature, Label, Value
from auditor.model.grid import Grid
from auditor.model.linked_rows import encode_linked
from auditor.model.linking import Rules, links_of, listed_rules
from auditor.model.links import RealPoint
from auditor.model.model import Model, by_feature
from auditor.model.names import find_name
from auditor.model.parse import parse_literal
from auditor.model.score import Box, Layout, Point, Score
from auditor.model.term import Term
from auditor.model.variable import Numbers, Values, Variable, values_from_json

if TYPE_CHECKING:
    from auditor.model.moves import Near

Row = tuple[Value, ...]  # per variable, a value in the user's units
Where = Term | str | Iterable[str] | None


class Space:
    """The variables and their cells, and the ways between rows and points, and between terms and boxes."""

    def __init__(
        self,
        model: Model,
        features: domain.Settings | None = None,
        previous: Model | None = None,
        *,
        rules: Rules | None = (),
    ) -> None:
        settings = features or {}
        rules = listed_rules(rules)
        domain.check_settings(settings)
        self.model = model
        self.models = (model, previous) if previous else (model,)
        used = domain.merged_features(self.models)
        self.unused = domain.unused_columns(used, settings, rules)  # which only formulas and rules read
        self.features = used + self.unused  # the columns of an encoded row
        self.variables = domain.variables(self.models, self.features, settings)
        self.names = [v.name for v in self.variables]
        self.groups = {v.name: v.one_hot for v in self.variables if v.one_hot}
        self.grids = [Grid(m, *self.models) for m in self.models]
        self.grid = self.grids[0]
        self.layout = Layout(
            size=tuple(v.size for v in self.variables),
            run=tuple(len(v.low) for v in self.variables),
            ordered=tuple(0 if v.feature.missing_range else len(v.low) for v in self.variables),
        )
        self._scores: dict[tuple[int, int], Score] = {}
        self._unshared_scores: dict[int, Score] = {}
        self._latest: tuple[Row, Point] = (), ()
        self.columns = {f.name: i for i, f in enumerate(self.features)}
        self._owner = {name: i for i, v in enumerate(self.variables) for name in v.one_hot or [v.name]}
        self.near: Near | None = None
        self.links = links_of(self.variables, rules, self.where)
        for feature in self.unused:
            if not self.links or not self.links.is_read(self._owner[feature.name]):
                raise unknown("feature", feature.name, self.names[: -len(self.unused)])

    def __getstate__(self) -> dict[str, Any]:
        """Without the scores, which are large and soon made again."""
        return {**vars(self), "_scores": {}, "_unshared_scores": {}}

    def narrowed_to(self, near: Near) -> Space:
        """The same space, in which claims range only over the inputs near some rows."""
        narrowed = copy.copy(self)
        narrowed._scores = self._scores
        narrowed.near = near
        return narrowed

    @property
    def is_tied(self) -> bool:
        """Whether the values of one variable limit those of another, so that a box may hold points with no input."""
        return self.links is not None or self.near is not None

    @property
    def blurred(self) -> bool:
        return any(grid.blurred for grid in self.grids)

    @property
    def has_chain(self) -> bool:
        """Whether a model's link is one. Only then can the links of two differ."""
        return any(model.link.stages for model in self.models)

    def index(self, name: str) -> int:
        """The variable that the user means."""
        if name in self._owner and name not in self.names:
            raise InputError(f"{name!r} is a column of the one-hot group {self.names[self._owner[name]]!r}; name that")
        try:
            return find_name("feature", name, self.names)
        except InputError:
            columns = [known for known in self.names if known.startswith(f"{name}_")]
            if len(columns) < 2:
                raise
            raise InputError(
                f"unknown feature {name!r}; name one of {some_of(columns)} or, if they are one-hot columns, make them "
                f"one feature with the setting '{name}: {{one_hot: {name}_*}}'"
            ) from None

    def input_index(self, name: str) -> int:
        """The variable that the user means to change, which must not be computed."""
        v = self.index(name)
        if self.links and self.variables[v].formula:
            sources = " or ".join(self.names[source] for source in self.links.sources([v]))
            raise InputError(f"{self.names[v]} is computed as {self.variables[v].formula}, and follows; name {sources}")
        return v

    def column_of(self, v: int) -> int:
        """Where an encoded row has a variable that is no one-hot group."""
        return self.columns[self.names[v]]

    def row(self, given: Any) -> Row:
        """From a dict, a Series, or an array in the order of the model's features. Computed ones may be absent."""
        return self.decode(encode_linked(self, given, one_row=True)[0])

    def decode(self, encoded: NDArray[np.float64]) -> Row:
        """From a number per column of the model, in which a category is its index and *missing* is NaN."""
        numbers = encoded.tolist()
        return tuple(self._value(v, numbers) for v in self.variables)

    def decode_one(self, encoded: NDArray[np.float64], v: Variable) -> Value:
        """One variable's part of `decode`."""
        return self._value(v, encoded.tolist())

    def _value(self, v: Variable, numbers: list[float]) -> Value:
        if v.one_hot:
            return self._hot_label(v, numbers)
        number = numbers[self.columns[v.name]]
        if math.isnan(number):
            return None
        if v.low:
            return number
        labels = v.feature.categories
        return labels[int(number)] if number < len(labels) else _unseen(v)

    def _hot_label(self, v: Variable, numbers: list[float]) -> Label:
        hot = [column for column in v.one_hot if numbers[self.columns[column]] != 0]
        if not hot:
            return _unseen(v)
        if len(hot) > 1 or numbers[self.columns[hot[0]]] != 1:
            raise InputError(f"the one-hot columns of {v.name} must all be 0, but for at most one 1")
        return v.one_hot[hot[0]]

    def encode(self, row: Row) -> NDArray[np.float64]:
        """The inverse of `decode`: what `predict` and the source library are given."""
        encoded = np.empty(len(self.features))
        for v, value in enumerate(row):
            for column, number in self.encoded_columns(v, value).items():
                encoded[column] = number
        return encoded

    def encoded_columns(self, v: int, value: Value) -> dict[int, float]:
        """What an encoded row has in the columns of one variable, by their places."""
        variable = self.variables[v]
        if variable.one_hot:
            return {self.columns[column]: value == label for column, label in variable.one_hot.items()}
        if value is None:
            return {self.column_of(v): math.nan}
        if variable.low:
            return {self.column_of(v): float(value)}
        return {self.column_of(v): (*variable.feature.categories, value).index(value)}  # an unseen label comes last

    def named(self, row: Row) -> dict[str, Value]:
        return dict(zip(self.names, row))

    def point(self, row: Row) -> Point:
        """The row's cells. A row outside the domain is an error."""
        latest_row, point = self._latest  # a row is placed many times while it is explained
        if row is not latest_row:
            point = tuple(map(Variable.cell, self.variables, row))
            if self.links:
                self.links.require(row)
                point = RealPoint.of(point, row)
            self._latest = row, point
        return point

    def witness(self, point: Point, term: Term | None = None, near: Row | None = None) -> Row:
        """A real input at `point`: within `term` where it can be, and with the values of `near` where they fit.

        Where variables are tied, only a RealPoint has one, which is the input that it came with.
        """
        if isinstance(point, RealPoint):
            return point.values
        if self.is_tied:
            raise RuntimeError("a witness has no input; please report this model")
        parts: Mapping[str, Values] = term.parts if term else {}
        if near is None:
            return tuple(v.example(cell, parts.get(v.name)) for v, cell in zip(self.variables, point))
        values = list(near)
        for place, near_cell in enumerate(self.point(near)):
            if point[place] != near_cell or (term and not term.admits(self.names[place], near[place])):
                v = self.variables[place]
                values[place] = v.example(point[place], parts.get(v.name))
        return tuple(values)

    def term(self, box: Box) -> Term:
        """The term of all the inputs in the box."""
        return Term({v: v.values(cells) for v, cells in zip(self.variables, box) if cells != v.full}, self.names)

    def where(self, given: Where) -> Term:
        """A term from literals such as `income > 2000`, simplified. One that no input satisfies is an error."""
        return self._conjunction(self._literals(given))

    def both(self, first: Term, second: Term) -> Term:
        return self._conjunction(self._literals(first) + self._literals(second))

    def _conjunction(self, literals: Iterable[tuple[Variable, Values]]) -> Term:
        parts: dict[Variable, Values] = {}
        for v, values in literals:
            anything = Numbers(missing=v.domain.missing) if v.low else v.domain
            parts[v] = values & parts.get(v, anything)
            if not v.cells(parts[v]):
                raise InputError(
                    f"the term is inconsistent: no value of {v.name} ({v.extent(brief=True)}) satisfies it"
                )
        return Term({v: parts[v] for v in self.variables if v in parts}, self.names)

    def _literals(self, given: Where) -> list[tuple[Variable, Values]]:
        if given is None:
            return []
        if isinstance(given, Term):
            return [(self.variables[self.index(name)], values) for name, values in given.parts.items()]
        if isinstance(given, Mapping) or not isinstance(given, Iterable):
            raise InputError(f"give a term or literals such as 'income > 2000', not a {type(given).__name__}")
        texts = [given] if isinstance(given, str) else given
        return [literal for text in texts for literal in parse_literal(text, self.variables)]

    def term_from_json(self, parts: Mapping[str, Any]) -> Term:
        """The inverse of `Term.to_json`."""
        variables = (self.variables[self.names.index(name)] for name in parts)
        return Term({v: values_from_json(parts[v.name]) for v in variables}, self.names)

    def box(self, term: Term) -> Box:
        """The cells that meet `term`. Every score is constant on a cell, so nothing is lost."""
        return tuple(v.cells(term.parts[v.name]) if v.name in term.parts else v.full for v in self.variables)

    @property
    def domain_json(self) -> list[dict[str, Any]]:
        """The variables, and then the rules."""
        rules = self.links.rules if self.links else ()
        return [v.to_json() for v in self.variables] + [rule.to_json() for rule in rules]

    @cached_property
    def domain_text(self) -> str:
        return json.dumps(self.domain_json, separators=(",", ":"))

    def score(self, output: int, which: int = 0) -> Score:
        """One output of the model (or, with `which` = 1, of the previous model) over cells."""
        if (output, which) not in self._scores:
            self._scores[output, which] = self._new_score(output, which, self.models[which].nodes.adding_to(output))
        return self._scores[output, which]

    def unshared_score(self, output: int) -> Score:
        """An output of the model, without the trees that all outputs share."""
        if not self.model.has_shared_trees:
            return self.score(output)
        if output not in self._unshared_scores:
            self._unshared_scores[output] = self._new_score(output, 0, self.model.nodes.output == output)
        return self._unshared_scores[output]

    def _new_score(self, output: int, which: int, is_own_tree: NDArray[np.bool_]) -> Score:
        model, grid = self.models[which], self.grids[which]
        nodes = model.nodes
        tree_sizes = np.diff(nodes.start)
        own = np.flatnonzero(np.repeat(is_own_tree, tree_sizes))  # the nodes of those trees
        feature_index, test, missing = nodes.feature[own], nodes.number[own], nodes.missing[own]

        # Every node starts as a leaf, and the splits are then filled in, a feature at a time.
        variable = np.full(len(own), -1)
        number = grid.leaves[own]
        loose = np.zeros(len(own), np.int64)
        sets = {0: 0, 1: 1}  # each set of loose cells, and its index; with ordered cells, *missing* is the only one
        for feature, splits in zip(model.features, by_feature(feature_index, len(model.features))):
            owner = self._owner[feature.name]
            v = self.variables[owner]
            variable[splits] = owner
            if self.layout.ordered[owner]:
                number[splits] = np.searchsorted(v.high, test[splits], "right")
                loose[splits] = missing[splits] & v.domain.missing
            else:
                tests = list(zip(test[splits].tolist(), missing[splits].tolist()))
                yes = {each: _yes_cells(model, feature, v, *each) for each in dict.fromkeys(tests)}
                loose[splits] = [sets.setdefault(yes[each], len(sets)) for each in tests]

        return Score(
            layout=self.layout,
            base=grid.base[output],
            start=np.append(0, np.cumsum(tree_sizes[is_own_tree])),
            variable=variable,
            number=number,
            loose=loose,
            no=np.where(variable < 0, 0, nodes.no[own] - own + np.arange(len(own))),  # as far on as it was
            sets=list(sets),
            label=2 * np.flatnonzero(is_own_tree) + which,
        )


def _unseen(v: Variable) -> Label:
    """A label that the model does not know: that of the cell for them, or else one that lies outside the domain."""
    return v.labels[-1] if v.labels[-1] not in v.feature.categories else f"(not a {v.name})"


def _yes_cells(model: Model, feature: Feature, v: Variable, test: float, missing: bool) -> int:
    """The cells of `v` that take yes at a split on its column `feature`."""
    samples = _value_per_cell(feature, v)
    if feature.numeric:
        low, high = feature.missing_range or (math.inf, -math.inf)
        answers = [missing if low <= x <= high else x <= test for x in samples]
    else:
        listed = {feature.categories[category] for category in model.nodes.sets[int(test)]}
        answers = [x in listed for x in samples]
    answers.append(missing and v.domain.missing)
    return sum(yes << cell for cell, yes in enumerate(answers))


def _value_per_cell(feature: Feature, v: Variable) -> Iterable[Any]:
    """A value that the column `feature` has in each cell of `v` but *missing*."""
    if v.one_hot:
        return [label == v.one_hot[feature.name] for label in v.labels]
    return v.labels if v.labels else v.high
