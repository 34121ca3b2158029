"""What a table suggests about the domain."""

from __future__ import annotations

import math
from typing import Any

from auditor.case.mining.forms import Floats
from auditor.case.mining.formulas import QUICK, Mined, mine_formulas
from auditor.case.quoting import as_yaml, fits_an_expression, in_expression
from auditor.errors import printable
from auditor.model.space import Space
from auditor.model.variable import Variable

_USUAL_FILLERS = (0, 1, -1)  # an undefined result that says nothing about any row


def unstated_formulas(space: Space, X: Floats) -> list[str]:
    """A warning for each column of a model that is a function of others on every encoded row, but has no formula.

    No warning quotes a row's values.
    """
    variables = [v for v in space.variables if v.feature.numeric and fits_an_expression(v.name)]
    position = {feature.name: i for i, feature in enumerate(space.features)}
    columns = [X[:, position[v.name]] for v in variables]
    used = {feature.name for model in space.models for feature in model.features}
    return [
        _warning(mined, variables)
        for mined in mine_formulas(columns, QUICK, _stated(space, variables))
        if not mined.wrong and variables[mined.target].name in used
    ]


def _stated(space: Space, variables: list[Variable]) -> dict[int, list[int]]:
    """For each of the variables that has a formula, those that it depends on; all by position among the variables."""
    links = getattr(space, "links", None)
    if not links:
        return {}
    position = {space.names.index(v.name): i for i, v in enumerate(variables)}
    stated: dict[int, list[int]] = {position[index]: [] for index in links.computed if index in position}
    for index in position.keys() & links.linked:
        for follower in position.keys() & links.followers([index]):
            stated[position[follower]].append(position[index])
    return stated


def _warning(mined: Mined, variables: list[Variable]) -> str:
    name = variables[mined.target].name
    formula = mined.text([in_expression(v.name) for v in variables])
    setting: dict[str, Any] = {"formula": formula}
    further = ""
    if mined.undefined is not None and math.isnan(mined.undefined):
        setting["undefined"] = "missing"
    elif mined.undefined in _USUAL_FILLERS:
        setting["undefined"] = mined.undefined
    elif mined.undefined is not None:
        further = ", with the table's number for an undefined result as `undefined`"
    elif not _is_always_defined(mined, variables):
        further = ", with an `undefined` result, or with a `min` for what it reads that keeps it defined"
    return printable(
        f"{name} is {formula} on every row but has no formula, so claims let it vary on its own; "
        f"add '{as_yaml(name)}: {as_yaml(setting)}' to `features`{further}"
    )


def _is_always_defined(mined: Mined, variables: list[Variable]) -> bool:
    form = mined.form
    least = [variables[operand].low[0] for operand in mined.operands]
    if form.always_risky:
        return False
    return all(least[i] > 0 for i in form.positive) and all(least[i] >= 0 for i in form.not_negative)
