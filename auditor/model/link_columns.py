"""Formulas and rules on many encoded rows at once. `Links` says the same of one row."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError
from auditor.model.formula import COMPARISONS, OPERATIONS, Expression
from auditor.model.rules import Comparison, Condition, Rule
from auditor.model.variable import Numbers

if TYPE_CHECKING:
    from auditor.model.space import Space

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_ON_COLUMNS = OPERATIONS | {"min": np.minimum, "max": np.maximum, "round": np.rint, "sqrt": np.sqrt}
_LOGARITHMS = {"log": 0.0, "log1p": -1.0}  # each with the number that its operand must exceed


def followed(space: Space, X: Floats) -> Floats:
    """A copy of the rows with each computed column as its formula gives it. It is infinite where that has no value."""
    X = X.copy()
    for definition in space.links.definitions if space.links else ():
        result = _column(definition.expression, space, X)
        if definition.undefined != "missing":
            result[np.isnan(result)] = math.inf if definition.undefined is None else definition.undefined
        result[_any_missing(list(definition.reads), space, X)] = math.nan
        X[:, space.column_of(definition.v)] = result
    return X


def breaking(space: Space, X: Floats) -> Flags:
    """For each rule and each row, whether the row breaks the rule."""
    rules = space.links.rules if space.links else ()
    return np.array([_breaks(rule, space, X) for rule in rules], np.bool_).reshape(len(rules), len(X))


def consistent(space: Space, X: Floats) -> Flags:
    """For each row, whether it keeps the formulas and the rules, whichever library takes the logarithms."""
    kept = consistent_here(space, X)
    if space.links and space.links.has_logarithms:
        kept[kept] = [not _is_doubtful(space, x) for x in X[kept]]
    return kept


def consistent_here(space: Space, X: Floats) -> Flags:
    """For each row, whether its computed values are exactly their formulas', and it breaks no rule."""
    kept = np.ones(len(X), np.bool_)
    if not space.links:
        return kept
    columns = [space.column_of(v) for v in space.links.computed]
    stated, results = X[:, columns], followed(space, X)[:, columns]
    kept &= (((stated == results) & np.isfinite(results)) | (np.isnan(stated) & np.isnan(results))).all(axis=1)
    kept &= ~breaking(space, X).any(axis=0)
    return kept


def _is_doubtful(space: Space, x: Floats) -> bool:
    """Whether the rounding of a logarithm decides a threshold or a rule for a row that is otherwise in the domain."""
    assert space.links
    try:
        return space.links.doubt(space.decode(x)) is not None
    except InputError:
        return False


def _column(expression: Expression, space: Space, X: Floats) -> Floats:
    """As `value_of` gives it: NaN where it is undefined (or an operand is missing), and infinite after an overflow."""
    if isinstance(expression, int):
        return X[:, space.column_of(expression)].copy()
    if not isinstance(expression, tuple):
        return np.full(len(X), expression)
    operation = expression[0]
    operands = [_column(operand, space, X) for operand in expression[1:]]
    if operation in _LOGARITHMS:
        result = np.full(len(X), math.nan)
        defined = operands[0] > _LOGARITHMS[operation]
        result[defined] = list(map(OPERATIONS[operation], operands[0][defined]))  # numpy's own differs in the last bit
    else:
        with np.errstate(all="ignore"):
            result = np.array(_ON_COLUMNS[operation](*operands)) + 0.0
    if operation == "/":
        result[operands[1] == 0] = math.nan
    result[np.isinf(operands).any(axis=0)] = math.inf
    return result


def _any_missing(variables: list[int], space: Space, X: Floats) -> Flags:
    return np.asarray(np.isnan(X[:, [space.column_of(v) for v in variables]]).any(axis=1))


def _breaks(rule: Rule, space: Space, X: Floats) -> Flags:
    if isinstance(rule, Comparison):
        sides = [_column(side, space, X) for side in (rule.left, rule.right)]
        fails = ~np.isnan(sides).any(axis=0) & ~COMPARISONS[rule.sign](*sides)
        return np.asarray((fails | np.isinf(sides).any(axis=0)) & ~_any_missing(rule.reads, space, X))
    applies = np.all([_meets(each, space, X) for each in rule.premises], axis=0)
    return np.asarray(applies & ~np.all([_meets(each, space, X) for each in rule.conclusions], axis=0))


def _meets(condition: Condition, space: Space, X: Floats) -> Flags:
    variable, values = condition.variable, condition.values
    categories = variable.feature.categories
    if variable.one_hot:
        hot = X[:, [space.columns[name] for name in variable.one_hot]] != 0
        x = np.where(hot.any(axis=1), hot.argmax(axis=1), float(len(categories)))
    else:
        x = X[:, space.column_of(condition.v)]
    if isinstance(values, Numbers):
        found = (values.low <= x) & (x <= values.high)
    else:
        found = np.isin(x, [categories.index(label) for label in values.labels])
        found |= (x == len(categories)) & values.other
    return np.asarray(found | (np.isnan(x) & values.missing))
