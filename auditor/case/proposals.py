"""What a table suggests about the domain: the settings and rules of `audit init`, and formulas that a case lacks."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor.case.mining.dummies import dummy_groups
from auditor.case.mining.forms import Floats
from auditor.case.mining.formulas import QUICK, THOROUGH, Mined, mine_formulas, sources
from auditor.case.mining.rules import MinedRule, held_out_rows, mine_rules
from auditor.case.quoting import as_yaml
from auditor.errors import InputError, printable
from auditor.model.link_columns import breaking
from auditor.model.model import Model
from auditor.model.notes import first_few
from auditor.model.space import Space
from auditor.model.variable import Variable

Setting = dict[str, Any]

_USUAL_FILLERS = (0, 1, -1)  # an undefined result that says nothing about any row


@dataclass
class Proposal:
    """Settings by the name of their feature. No row of the table lies outside any."""

    needed: dict[str, Setting] = field(default_factory=dict)  # groups read from one column; formulas, and their needs
    guessed: set[str] = field(default_factory=set)  # the formulas among them whose `undefined` result no row shows
    nearly: dict[str, tuple[Setting, Mined]] = field(default_factory=dict)  # formulas that some rows fail
    dummies: dict[str, Setting] = field(default_factory=dict)  # groups whose columns the table has one by one
    everywhere: Setting = field(default_factory=dict)  # for "*"
    extents: dict[str, Setting] = field(default_factory=dict)  # the values that the table has
    ranges_held_out: float = 0  # the share of held-out rows that lie outside the ranges of the other rows
    rules: list[MinedRule] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)  # the variables that can be varied, whatever is switched on


def propose(model: Model, columns: Mapping[str, Floats], groups: Mapping[str, Setting]) -> Proposal:
    """The domain that these encoded columns suggest, given the settings of the groups that were read from one."""
    proposal = Proposal(needed=dict(groups))
    grouped = {column for group in groups.values() for column in group["one_hot"]}
    single = {f.name: columns[f.name] for f in model.features if f.type != "categorical" and f.name not in grouped}
    for name, members in dummy_groups(single, taken=[*columns, *groups]).items():
        proposal.dummies[name] = {"one_hot": _pattern(name, members, model) or members}
        grouped |= members.keys()

    labelled = {feature.name for feature in model.features if not feature.numeric}
    _add_formulas(proposal, model, {name: x for name, x in columns.items() if name not in grouped | labelled})

    settings = proposal.needed | proposal.dummies
    space = Space(model, settings)
    given = {v: _column_of(v, columns) for v in space.variables if not v.formula}
    proposal.inputs = sorted((v.name for v in given), key=lambda name: name in proposal.dummies)
    proposal.everywhere = _everywhere(given)
    _add_extents(proposal, given)
    rules = mine_rules({v: x for v, x in given.items() if v.name not in proposal.nearly})
    proposal.rules = _usable_rules(rules, space, settings, columns)
    return proposal


def _pattern(name: str, members: Mapping[str, str], model: Model) -> str | None:
    """Such as region_*, if that gives just these columns and labels."""
    head = f"{name}_"
    matched = {f.name: f.name.removeprefix(head) for f in model.features if f.name.startswith(head)}
    return f"{head}*" if matched == members and "*" not in name else None


def _column_of(variable: Variable, columns: Mapping[str, Floats]) -> Floats:
    """Its numbers, or the indices of its labels."""
    if not variable.one_hot:
        return np.ascontiguousarray(columns[variable.name])
    labels = np.full(len(next(iter(columns.values()))), float(len(variable.one_hot)))
    for index, name in enumerate(variable.one_hot):
        labels[columns[name] == 1] = index
    return labels


def _add_formulas(proposal: Proposal, model: Model, columns: Mapping[str, Floats]) -> None:
    """Those of the model's columns, and of the other columns that they read."""
    names = list(columns)
    features = {feature.name: feature for feature in model.features}
    found = mine_formulas(list(columns.values()), THOROUGH)
    holding = [mined for mined in found if not mined.wrong]
    used = [i for i, name in enumerate(names) if name in features]
    wanted = sources(used, {mined.target: mined.operands for mined in holding})
    computed = {mined.target for mined in holding}

    formulas: dict[str, Setting] = {}
    operands: dict[str, Setting] = {}
    for mined in holding:
        if mined.target not in wanted:
            continue
        name = names[mined.target]
        formulas[name] = _setting(mined, names)
        least = _least_operands(mined, list(columns.values()), computed) if mined.undefined is None else {}
        if least is None:
            formulas[name]["undefined"] = "missing" if name not in features or features[name].missing else 0
            proposal.guessed.add(name)
        for operand in set(mined.operands).difference(computed, used):
            operands.setdefault(names[operand], {})
        for operand, limit in (least or {}).items():
            setting = operands.setdefault(names[operand], {})
            setting["min"] = max(limit, setting.get("min", limit))
    settings = proposal.needed | formulas | {name: operands[name] for name in names if name in operands}
    if formulas and _is_accepted(model, settings):
        proposal.needed = settings

    for mined in found:
        if mined.wrong and mined.target in used:
            proposal.nearly[names[mined.target]] = _setting(mined, names), mined


def _setting(mined: Mined, names: Sequence[str]) -> Setting:
    """The formula, with its undefined result if the rows show one."""
    setting: Setting = {"formula": mined.text(names)}
    if mined.undefined is not None:
        setting["undefined"] = "missing" if math.isnan(mined.undefined) else mined.undefined
    return setting


def _least_operands(mined: Mined, columns: Sequence[Floats], computed: set[int]) -> dict[int, float] | None:
    """A round `min` for some operands, which every row meets and which keeps the formula defined. None if none does."""
    form = mined.form
    if form.always_risky:
        return None
    limits = {}
    for place in form.positive + form.not_negative:
        operand = mined.operands[place]
        least = float(np.nanmin(columns[operand]))
        if operand in computed or least < 0 or (least == 0 and place in form.positive):
            return None
        limits[operand] = _power_of_ten_up_to(min(least, 1)) if place in form.positive else 0
    return limits


def _power_of_ten_up_to(x: float) -> float:
    return min(float(f"1e{math.floor(math.log10(x))}"), x) or x


def _is_accepted(model: Model, settings: Mapping[str, Setting]) -> bool:
    """A table can suggest what a model cannot take, such as a missing result where it accepts no missing value."""
    try:
        Space(model, settings)
    except InputError:
        return False
    return True


def _everywhere(columns: Mapping[Variable, Floats]) -> Setting:
    """What holds of all these variables."""
    setting: Setting = {}
    if not any(np.isnan(x).any() for x in columns.values()):
        setting["missing"] = False
    has_unseen = [_has_unseen(v, x) for v, x in columns.items() if v.feature.other]
    if has_unseen and not any(has_unseen):
        setting["other"] = False
    return setting


def _has_unseen(variable: Variable, labels: Floats) -> bool:
    return bool((labels == len(variable.feature.categories)).any())


def _add_extents(proposal: Proposal, columns: Mapping[Variable, Floats]) -> None:
    """What holds of each variable, beyond what holds of them all."""
    is_held_out = held_out_rows(len(next(iter(columns.values()))))
    outside = np.zeros(is_held_out.sum(), bool)
    for variable, x in columns.items():
        setting: Setting = {}
        present = x[~np.isnan(x)]
        if variable.feature.numeric and len(present):
            setting = {"min": float(present.min()), "max": float(present.max())}
            if (present == np.round(present)).all():
                setting["integer"] = True
            others, held = x[~is_held_out], x[is_held_out]
            outside |= (held < np.fmin.reduce(others)) | (held > np.fmax.reduce(others))
        if len(present) == len(x) and variable.domain.missing:
            setting["missing"] = False
        if variable.feature.other and not _has_unseen(variable, x):
            setting["other"] = False
        if setting := {key: value for key, value in setting.items() if key not in proposal.everywhere}:
            proposal.extents[variable.name] = setting
    proposal.ranges_held_out = float(outside.mean()) if len(outside) else 0


def _usable_rules(
    rules: Sequence[MinedRule], space: Space, settings: Mapping[str, Setting], columns: Mapping[str, Floats]
) -> list[MinedRule]:
    """Those that no row breaks when they are read back as a case reads them, which an odd name could upset."""
    if not rules:
        return []
    try:
        ruled = Space(space.model, settings, rules=[rule.setting for rule in rules])
    except InputError:
        if len(rules) == 1:
            return []
        return [usable for rule in rules for usable in _usable_rules([rule], space, settings, columns)]
    X = np.array([columns[feature.name] for feature in ruled.features]).T
    return [rule for rule, broken in zip(rules, breaking(ruled, X)) if not broken.any()]


def unstated_formulas(space: Space, X: Floats) -> list[str]:
    """A warning for each column of a model that is a function of others on every encoded row, but has no formula.

    No warning quotes a row's values.
    """
    variables = [variable for variable in space.variables if variable.feature.numeric]
    position = {variable.name: i for i, variable in enumerate(variables)}
    stated = {
        position[space.names[definition.v]]: [position[space.names[v]] for v in definition.reads]
        for definition in (space.links.definitions if space.links else ())
    }
    found = mine_formulas([X[:, space.columns[name]] for name in position], QUICK, stated)
    return [
        _warning(mined, variables)
        for mined in found
        if not mined.wrong and variables[mined.target].feature not in space.unused
    ]


def unstated_groups(space: Space, X: Floats) -> list[str]:
    """A warning for each set of columns that is one-hot on every encoded row, but is not declared as a group."""
    single = [each.name for each in space.variables if each.low and not each.formula]
    warnings = []
    for name, members in dummy_groups({each: X[:, space.columns[each]] for each in single}, space.names).items():
        setting = {"one_hot": _pattern(name, members, space.model) or members}
        warnings.append(
            f"{first_few(list(members))} look like one-hot columns but are no group, so each is a reason on its own, "
            f"with gains from inputs that cannot exist; add '{as_yaml(name)}: {as_yaml(setting)}' to `features`"
        )
    return list(map(printable, warnings))


def _warning(mined: Mined, variables: Sequence[Variable]) -> str:
    name = variables[mined.target].name
    setting = _setting(mined, [variable.name for variable in variables])
    further = ""
    if setting.get("undefined", "missing") not in ("missing", *_USUAL_FILLERS):
        del setting["undefined"]
        further = ", with the table's number for an undefined result as `undefined`"
    elif mined.undefined is None and not _is_always_defined(mined, variables):
        further = ", with an `undefined` result, or with a `min` for what it reads that keeps it defined"
    return printable(
        f"{name} is {setting['formula']} on every row but has no formula, so claims let it vary on its own; "
        f"add '{as_yaml(name)}: {as_yaml(setting)}' to `features`{further}"
    )


def _is_always_defined(mined: Mined, variables: Sequence[Variable]) -> bool:
    form = mined.form
    least = [variables[operand].low[0] for operand in mined.operands]
    if form.always_risky:
        return False
    return all(least[i] > 0 for i in form.positive) and all(least[i] >= 0 for i in form.not_negative)
