"""From the user's formulas and rules to the `Links` of a space.

Whatever would make claims empty or unclear is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, cast

from auditor.errors import InputError, at, unknown
from auditor.model import formula
from auditor.model.existence import Existence, find_input, may_be_undefined
from auditor.model.formula import Expression
from auditor.model.links import Definition, Links
from auditor.model.names import find_name
from auditor.model.regions import Region
from auditor.model.rules import Comparison, Implication, Rule
from auditor.model.term import Term
from auditor.model.variable import Variable, run_of, values_from_json

MOST_RULES = 1000
_UNDEFINED = "a divisor can be zero, or the operand of a root or logarithm out of range"
_SIDES = ("if", "then")


class StatedRule(NamedTuple):
    """An implication as a certificate's domain has it. Unlike its words, that is exact."""

    premise: Mapping[str, Any]
    conclusion: Mapping[str, Any]


Rules = Sequence[str | Mapping[str, Any] | StatedRule]
Where = Callable[[Any], Term]  # reads literals


def listed_rules(rules: Any) -> Rules:
    """The rules that the user gave, who may give one alone, or None."""
    if rules is None:
        return []
    if isinstance(rules, str | Mapping):
        return [rules]
    if not isinstance(rules, list | tuple) or len(rules) > MOST_RULES:
        raise InputError(f"`rules` must be a list of at most {MOST_RULES:,} rules, such as ['Amount <= Price']")
    return rules


def resolved(expression: Expression, variables: Sequence[Variable]) -> Expression:
    """The expression, with each name spelled as its variable's, which must be numeric."""
    names = [variable.name for variable in variables]

    def spelling(name: str) -> str:
        try:
            variable = variables[find_name("feature", name, names)]
        except InputError as error:
            advice = f"If it is a column that the model does not use, list it under `features`, as {name}: {{}}"
            raise InputError(f"{str(error).rstrip('.')}{'' if str(error).endswith('?') else '.'} {advice}") from None
        if not variable.low:
            raise InputError(f"{variable.name} has categories, not numbers; only `if` and `then` can speak of those")
        return variable.name

    return formula.replaced(expression, spelling)


def links_of(variables: tuple[Variable, ...], rules: Rules, where: Where) -> Links | None:
    """None if there is no formula and no rule."""
    definitions = _definitions(variables)
    if not definitions and not rules:
        return None
    read = []
    for number, given in enumerate(rules, 1):
        with at(f"rule {number}"):
            read.append(_rule(given, variables, where))
    links = Links(variables, definitions, tuple(read))
    _require_defined(links)
    _require_some_input(links)
    return links


def _definitions(variables: Sequence[Variable]) -> tuple[Definition, ...]:
    """The formulas by numbers, each after those that it reads."""
    names = [variable.name for variable in variables]
    found = {
        v: Definition.of(v, formula.replaced(variable.formula.expression, names.index), variable.formula.undefined)
        for v, variable in enumerate(variables)
        if variable.formula
    }
    try:
        order = list(TopologicalSorter({v: each.reads for v, each in found.items()}).static_order())
    except CycleError as error:
        cycle = [names[v] for v in reversed(error.args[1])]
        raise InputError(
            f"feature {cycle[0]!r}: the formulas form a cycle ({' needs '.join(cycle)}); remove one of them"
        ) from None
    return tuple(found[v] for v in order if v in found)


def _rule(given: Any, variables: Sequence[Variable], where: Where) -> Rule:
    names = [variable.name for variable in variables]
    if isinstance(given, str):
        stated = resolved(formula.parse_comparison(given), variables)
        if not formula.variables_in(stated):
            raise InputError("it names no feature")
        sign, left, right = cast(tuple[Any, ...], formula.replaced(stated, names.index))
        return Comparison(sign, left, right, stated)
    if isinstance(given, StatedRule):
        sides = [
            {variables[names.index(name)]: values_from_json(part) for name, part in side.items()} for side in given
        ]
        return Implication.of(Term(sides[0], names), Term(sides[1], names), variables)
    if not isinstance(given, Mapping):
        raise InputError("write it as `Amount <= Price`, or as {if: job is student, then: age < 40}")
    for key in given:
        if key not in _SIDES:
            raise unknown("key", key, _SIDES)
    premise, conclusion = (where(given.get(key)) for key in _SIDES)
    if not premise.parts or not conclusion.parts:
        raise InputError("it needs literals under both `if` and `then`")
    return Implication.of(premise, conclusion, variables)


def _require_defined(links: Links) -> None:
    """Without a stated result, claims would pass over the inputs on which a formula is undefined, in silence."""
    for place, definition in enumerate(links.definitions):
        earlier = Links(links.variables, links.definitions[:place], links.rules)
        if definition.undefined is None and may_be_undefined(earlier, definition.expression):
            variable = links.variables[definition.v]
            raise InputError(
                f"feature {variable.name!r}: in {variable.formula}, {_UNDEFINED}; say what your code then gives, with "
                "`undefined: missing` or `undefined: 0`, or rule it out with a `min` on the feature"
            )
    for place, rule in enumerate(links.rules):
        others = Links(links.variables, links.definitions, links.rules[:place] + links.rules[place + 1 :])
        if isinstance(rule, Comparison) and may_be_undefined(others, ("-", rule.left, rule.right)):
            raise InputError(
                f"rule {place + 1}: in `{rule}`, {_UNDEFINED}; multiply it out, or rule that out with a `min`"
            )


def _require_some_input(links: Links) -> None:
    """On an empty domain every claim would be true. So would nearly all if only missing values met a comparison."""
    if _find_with_numbers(links, links.rules).witness:
        return
    for count in range(len(links.rules) + 1):
        first = links.rules[:count]
        found = _find_with_numbers(Links(links.variables, links.definitions, first), first[-1:])
        if found.witness:
            continue
        verdict = "no input satisfies" if found.proof else "no input can be found that satisfies"
        if count == 0:
            raise InputError(f"{verdict} the formulas within the limits of `features`; widen those")
        others = " together with the rules before it" if count > 1 else ""
        raise InputError(f"rule {count}: {verdict} `{first[-1]}`{others}; correct or remove it")


def _find_with_numbers(links: Links, rules: Sequence[Rule]) -> Existence:
    """An input in which no variable that these rules compare is missing."""
    compared = {v for rule in rules if isinstance(rule, Comparison) for v in rule.reads}
    box = [run_of(0, each.present - 1) if v in compared else each.full for v, each in enumerate(links.variables)]
    return find_input(links, Region(tuple(box), {}, {}))
