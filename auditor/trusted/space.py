"""One or two models on a domain: which inputs exist, and what each one scores."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from auditor.trusted.cells import Variable, read_variable, span, thresholds_of
from auditor.trusted.constraints import Constraints, is_rule, read_constraints
from auditor.trusted.model import Model, Split, on_grid
from auditor.trusted.reading import need, say, typed

MOST_VALUES = 1 << 24  # in all the inputs of one list
VALUES_PER_INPUT = 16  # what an input costs in memory besides its values
SCORES_KEPT = 256

Box = list[int]  # for each variable, a set of its cells
Input = dict[str, Any]  # for each variable, a value


class Score(NamedTuple):
    """Plus or minus one output's score. Side 0 is the first model; side 1 is the last, on a pair's second input."""

    sign: int
    side: int
    output: int


Sum = tuple[Score, ...]


def with_cells(box: Box, v: int, cells: int) -> Box:
    """A copy of the box in which variable v has these cells."""
    changed = box.copy()
    changed[v] = cells
    return changed


def negated(total: Sum) -> Sum:
    return tuple(Score(-sign, side, output) for sign, side, output in total)


@dataclass(frozen=True, eq=False)
class Space:
    models: list[Model]
    domain: list[Any]  # as it was written: the variables, and then the rules
    variables: list[Variable]
    index: dict[str, int]  # of each variable, by its name
    owner: dict[str, int]  # the variable of each column
    constraints: Constraints
    k: int  # a step of the grid is 2^-k
    known_yes_cells: dict[tuple[int, Split], int] = field(default_factory=dict)
    known_deltas: dict[tuple[int, int], int] = field(default_factory=dict)

    def model(self, side: int) -> Model:
        """The model of side 0 or 1. If there is only one, it is on both sides."""
        return self.models[-1 if side else 0]

    def variable(self, name: str) -> Variable:
        return self.variables[self.index[name]]

    def delta(self, side: int, output: int) -> int:
        """The allowance, in steps."""
        if (side, output) not in self.known_deltas:
            self.known_deltas[side, output] = self.model(side).allowance(output, self.k)
        return self.known_deltas[side, output]

    @cached_property
    def blurred(self) -> bool:
        return any(model.is_blurred(self.k) for model in self.models)

    @property
    def has_chain(self) -> bool:
        return any(model.link.name == "chain" for model in self.models)

    @cached_property
    def steps_per_unit(self) -> Fraction:
        return Fraction(2) ** self.k

    def in_steps(self, score: Fraction | float) -> Fraction:
        return Fraction(score) * self.steps_per_unit

    def in_score_units(self, steps: int) -> float:
        return math.ldexp(steps, -self.k)

    def point(self, x: Input) -> list[int]:
        """The cells of an input, which must lie in the domain: its formulas and rules count too."""
        need(typed(x, dict).keys() == self.index.keys(), "an input must give each feature a value, and nothing else")
        point = [variable.cell(x[variable.name]) for variable in self.variables]
        if self.has_constraints:
            self.constraints.require_met(x)
        return point

    @cached_property
    def has_constraints(self) -> bool:
        return bool(self.constraints.formulas or self.constraints.rules)

    def followers(self, names: Iterable[str]) -> list[str]:
        """The computed variables that depend on any of these, in the order of the domain."""
        return sorted(self.constraints.followers(names), key=self.index.__getitem__)

    def require_not_computed(self, names: Iterable[str]) -> None:
        for name in names:
            need(name not in self.constraints.formulas, f"{say(name)} is computed, so it can only follow its inputs")

    def require_room_for(self, inputs: int, what: str) -> None:
        need(inputs * (len(self.index) + VALUES_PER_INPUT) <= MOST_VALUES, f"there are too many {what}")

    def box(self, term: Any) -> Box:
        """The least box that holds every input which satisfies the term."""
        box = [variable.full for variable in self.variables]
        for name, part in typed(term, dict).items():
            box[self.index[name]] = self.variable(name).cells(part)
        need(all(box), "no input satisfies the term")
        return box

    def satisfies(self, x: Input, term: Any) -> bool:
        return all(self.variable(name).admits(part, x[name]) for name, part in term.items())

    def surely_satisfies(self, x: Input, term: Any) -> bool:
        """Whether an input of the domain satisfies the term, whatever the last bits of its logarithms are."""
        if not self.satisfies(x, term):
            return False
        computed = [self.variable(name) for name in term if name in self.constraints.formulas]
        portions = self.constraints.require_met(x) if computed else {}
        return all(each.is_within(portions[each.name], each.portion_of(term[each.name])) for each in computed)

    def columns(self, side: int, x: Input) -> dict[str, Any]:
        """An input as one model is given it."""
        owners = {column: self.variables[self.owner[column]] for column in self.model(side).features}
        return {column: variable.feeds(column, x[variable.name]) for column, variable in owners.items()}

    def value(self, total: Sum, *inputs: Input) -> int:
        """The sum on an input for each side, by walking the trees. It uses no cells, so it does not rest on them."""
        value = 0
        for sign, side, output in total:
            features = self.model(side).features
            seen = tuple(features[name].seen(x) for name, x in self.columns(side, inputs[side]).items())
            value += sign * self.walked(side, output, seen)
        return value

    @cached_property
    def walked(self) -> Callable[[int, int, tuple[Any, ...]], int]:
        """`_walked`, which remembers its last few results: most inputs are asked about in several directions."""
        return lru_cache(SCORES_KEPT)(self._walked)

    def _walked(self, side: int, output: int, seen: tuple[Any, ...]) -> int:
        """One output's score, given each of the model's features as the splits see it."""
        own = self.model(side).outputs[output]
        shared = self.walked_shared(side, seen) if own.shared else 0
        return on_grid(own.base, self.k) + shared + self.sum_of_leaves(side, own.own, seen)

    @cached_property
    def walked_shared(self) -> Callable[[int, tuple[Any, ...]], int]:
        """What the shared trees add to every output. It is remembered, so that they are walked once for all."""

        def walk(side: int, seen: tuple[Any, ...]) -> int:
            return self.sum_of_leaves(side, self.model(side).outputs[0].shared, seen)

        return lru_cache(SCORES_KEPT)(walk)

    def sum_of_leaves(self, side: int, trees: list[int], seen: tuple[Any, ...]) -> int:
        model = self.model(side)
        by_column = dict(zip(model.features, seen))
        return sum(on_grid(model.trees[t].leaf(by_column), self.k) for t in trees)

    def score(self, output: int, x: Input, side: int = 0) -> int:
        return self.value((Score(1, side, output),), x, x)

    def yes_cells(self, side: int, split: Split) -> int:
        """The cells, of the variable that the split reads, which go to its yes child."""
        cells = self.known_yes_cells.get((side, split))
        if cells is not None:
            return cells
        feature = self.model(side).features[split.column]
        variable = self.variables[self.owner[split.column]]
        if variable.low and not feature.missing_range:  # a short cut for the usual case: the same as below
            cells = span(0, bisect_right(variable.examples, split.test))
            if split.missing_goes_yes:
                cells |= 1 << len(variable.examples)
        else:
            seen = (feature.seen(variable.feeds(split.column, value)) for value in variable.values)
            cells = sum(1 << cell for cell, value in enumerate(seen) if split.goes_yes(value))
        self.known_yes_cells[side, split] = cells
        return cells


def read_space(models: list[Model], domain: Any) -> Space:
    """The models on the domain. Each of their columns must belong to one variable. Two share the coarser grid."""
    thresholds = thresholds_of(models)
    variables = [read_variable(entry, models, thresholds) for entry in typed(domain, list) if not is_rule(entry)]
    index = {variable.name: i for i, variable in enumerate(variables)}
    owner = {column: i for i, variable in enumerate(variables) for column in variable.columns}
    names_differ = len(index) == len(variables)
    columns_differ = len(owner) == sum(len(variable.columns) for variable in variables)
    need(names_differ and columns_differ and owner.keys() >= thresholds.keys(), "a feature is not listed once")
    need(not any(map(is_rule, domain[: len(variables)])), "a rule comes before a variable")
    constraints = read_constraints(domain, dict(zip(index, variables)))

    unused = [column for column in owner if column not in thresholds]
    for name in unused:
        need(name in constraints.linked, f"no model has {say(name)}, and no formula or rule reads it")
        need(index[name] >= len(variables) - len(unused), f"{say(name)} comes before a variable of a model")
    return Space(models, domain, variables, index, owner, constraints, min(model.grid() for model in models))
