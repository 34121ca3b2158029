"""The formulas and rules of a domain, which say that some combinations of values are no input."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from auditor.trusted.cells import Numeric, Portion, Variable
from auditor.trusted.expressions import Enclosure, Expression, enclose, hull, parts_of, read_expression
from auditor.trusted.reading import Invalid, fields, listed, need, real, say, typed

MOST_PARTS = 1 << 16  # of all formulas and rules: operations, names, constants and literals
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

Portions = dict[str, Portion]  # by the name of a variable


def names_read(*expressions: Expression) -> list[str]:
    return [part for expression in expressions for part in parts_of(expression) if isinstance(part, str)]


@dataclass(frozen=True)
class Formula:
    expression: Expression
    fallback: Enclosure | None  # the value where the expression is undefined. With None, that is outside the domain

    def results(self, portions: Portions) -> Enclosure:
        found = enclose(self.expression, portions)
        if found.undefined and self.fallback is not None:
            return hull(found._replace(undefined=False), self.fallback)
        return found


@dataclass(frozen=True)
class Comparison:
    """A rule which holds if its sides are in the relation, or if either is missing or undefined."""

    relation: str
    left: Expression
    right: Expression

    def is_always_broken(self, portions: Portions) -> bool:
        a = enclose(self.left, portions)
        b = enclose(self.right, portions)
        if a.missing or a.undefined or b.missing or b.undefined:
            return False
        return True not in self.outcomes(a, b)

    def always_holds(self, portions: Portions) -> bool:
        a = enclose(self.left, portions)
        b = enclose(self.right, portions)
        return not (a.overflow or b.overflow) and False not in self.outcomes(a, b)

    def outcomes(self, a: Enclosure, b: Enclosure) -> set[bool]:
        """What the relation may give on a number of each. That depends only on the sign of their difference."""
        if not (a.has_numbers and b.has_numbers):
            return set()
        possible = {-1: a.low < b.high, 0: a.low <= b.high and b.low <= a.high, 1: a.high > b.low}
        return {RELATIONS[self.relation](sign, 0) for sign in possible if possible[sign]}


@dataclass(frozen=True)
class Condition:
    """What a term says about one variable."""

    variable: Variable
    admitted: Portion

    def always_holds(self, portions: Portions) -> bool:
        return self.variable.is_within(portions[self.variable.name], self.admitted)

    def never_holds(self, portions: Portions) -> bool:
        return not self.variable.common(portions[self.variable.name], self.admitted).cells


@dataclass(frozen=True)
class Implication:
    """A rule which holds unless an input meets all of the premises, and misses a conclusion."""

    premises: list[Condition]
    conclusions: list[Condition]

    def is_always_broken(self, portions: Portions) -> bool:
        applies = all(each.always_holds(portions) for each in self.premises)
        return applies and any(each.never_holds(portions) for each in self.conclusions)

    def always_holds(self, portions: Portions) -> bool:
        never_applies = any(each.never_holds(portions) for each in self.premises)
        return never_applies or all(each.always_holds(portions) for each in self.conclusions)


@dataclass(frozen=True)
class Constraints:
    """It is empty for a domain with no formula and no rule."""

    linked: dict[str, Variable]  # each variable that is computed, or that a formula or a rule reads
    formulas: dict[str, Formula]  # of the computed variables, each after those that it reads
    rules: list[Comparison | Implication]

    def followers(self, names: Iterable[str]) -> set[str]:
        """The computed variables that depend on any of these, directly or not."""
        moving = set(names)
        found = set()
        for name, formula in self.formulas.items():
            if moving.intersection(names_read(formula.expression)):
                moving.add(name)
                found.add(name)
        return found

    def narrowed(self, portions: Portions) -> Portions:
        """The portions, with that of each computed variable cut to what its formula may give."""
        portions = dict(portions)
        for name, formula in self.formulas.items():
            variable = self.linked[name]
            portions[name] = variable.common(portions[name], portion_given(variable, formula.results(portions)))
        return portions

    def rule_out(self, narrowed: Portions) -> bool:
        """Whether it shows that no input has its values in these portions, which `narrowed` has returned."""
        if not all(narrowed[name].cells for name in self.formulas):
            return True
        return any(rule.is_always_broken(narrowed) for rule in self.rules)

    def require_met(self, x: dict[str, Any]) -> Portions:
        """Establish that the input has the values of its formulas, and breaks no rule. Each value must be in a cell.

        Returns what each linked variable may really be. That is one value, unless a logarithm leads to it.
        """
        portions = {name: variable.only(x[name]) for name, variable in self.linked.items()}
        for name, formula in self.formulas.items():
            variable = self.linked[name]
            results = formula.results(portions)
            need(not results.undefined and not results.overflow, f"the formula of {say(name)} has no value on an input")
            given = portion_given(variable, results)
            need(variable.is_within(portions[name], given), f"{say(name)} is not what its formula gives")
            need(is_in_one_cell(variable, results), f"rounding decides the cell of {say(name)}")
            portions[name] = given
        for number, rule in enumerate(self.rules, 1):
            need(rule.always_holds(portions), f"an input breaks rule {number} of the domain")
        return portions


def portion_given(variable: Variable, results: Enclosure) -> Portion:
    """The values of a computed variable's domain that are among the results of its formula."""
    return variable.cut(variable.full if results.missing else variable.numbers, results.low, results.high)


def is_in_one_cell(variable: Variable, results: Enclosure) -> bool:
    """Whether the results are only *missing*, or only numbers of one cell."""
    if not results.has_numbers:
        return True
    if results.missing or variable.find(results.low) != variable.find(results.high):
        return False
    assert isinstance(variable, Numeric)
    return results.low == results.high or (not variable.integer and variable.find(results.low) is not None)


def is_rule(entry: Any) -> bool:
    """Whether an entry of a domain is a rule, and not a variable."""
    return "name" not in typed(entry, dict)


def read_constraints(domain: list[Any], variables: dict[str, Variable]) -> Constraints:
    """The formulas of a domain's variables, and the rules that come after the last of those."""
    formulas = {entry["name"]: read_formula(entry) for entry in domain[: len(variables)] if "formula" in entry}
    rules = [read_rule(entry, variables) for entry in domain[len(variables) :]]

    expressions = [formula.expression for formula in formulas.values()]
    conditions = []
    for rule in rules:
        if isinstance(rule, Comparison):
            expressions += [rule.left, rule.right]
        else:
            conditions += rule.premises + rule.conclusions
    parts = len(rules) + len(conditions) + sum(1 for each in expressions for _ in parts_of(each))
    need(parts <= MOST_PARTS, "the formulas and rules are too long")

    operands = names_read(*expressions)
    for name in operands:
        need(isinstance(variables.get(name), Numeric), f"an expression reads {say(name)}, which is no numeric variable")
    names = {*formulas, *operands, *(condition.variable.name for condition in conditions)}
    linked = {name: variable for name, variable in variables.items() if name in names}
    return Constraints(linked, in_order_of_use(formulas), rules)


def read_formula(entry: Any) -> Formula:
    expression = read_expression(entry["formula"])
    if "undefined" not in entry:
        return Formula(expression, None)
    if entry["undefined"] is None:
        return Formula(expression, Enclosure(missing=True))
    value = real(entry["undefined"])
    return Formula(expression, Enclosure(value, value))


def read_rule(entry: Any, variables: dict[str, Variable]) -> Comparison | Implication:
    if "rule" in typed(entry, dict):
        (stated,) = fields(entry, "rule")
        relation, left, right = listed(stated, 3)
        need(typed(relation, str) in RELATIONS, f"the comparison {relation!r:.60} is unknown")
        return Comparison(relation, read_expression(left), read_expression(right))
    premises, conclusions = fields(entry, "if", "then")
    return Implication(read_conditions(premises, variables), read_conditions(conclusions, variables))


def read_conditions(term: Any, variables: dict[str, Variable]) -> list[Condition]:
    need(typed(term, dict).keys() <= variables.keys(), "a rule names something that is no variable")
    return [Condition(variables[name], variables[name].portion_of(part)) for name, part in term.items()]


def in_order_of_use(formulas: dict[str, Formula]) -> dict[str, Formula]:
    """Each formula after those of the variables that it reads."""
    operands = {name: names_read(formula.expression) for name, formula in formulas.items()}
    try:
        return {name: formulas[name] for name in TopologicalSorter(operands).static_order() if name in formulas}
    except CycleError:
        raise Invalid("the formulas form a cycle") from None
