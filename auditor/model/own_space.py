"""The space of one model, made from the settings and rules of a space that it shares with another."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from auditor.errors import InputError
from auditor.model.columns import fold
from auditor.model.domain import Settings, rules_of, settings_of
from auditor.model.linking import Rules
from auditor.model.model import Model
from auditor.model.space import Space


def own_space(model: Model, shared: Space, settings: Settings, rules: Rules) -> Space:
    """One of the two models of `shared`, with the formulas and the rules that it can state.

    A numeric column that only the other model has is an unused column here, if one of those reads it. A rule on a
    category that this model lacks is left out, which can only widen the domain.
    """
    kept = dict(enumerate(rules))
    while True:
        read = [v for place in kept if shared.links for v in shared.links.rules[place].reads]
        try:
            return Space(model, _own_settings(model, shared, settings, read), rules=list(kept.values()))
        except InputError as error:
            place = rule_at_fault(error)
            if place is None:
                raise
            del kept[list(kept)[place]]


def space_beside(model: Model, audited: Space) -> Space:
    """A space in which to read rows for a further model, so that it gets the same computed values as the audited one.

    Only what those formulas read is narrowed, which keeps them defined.
    """
    links = audited.links
    columns = {fold(feature.name) for feature in model.features}
    computed = [v for v in links.computed if fold(audited.names[v]) in columns] if links else []
    if not links or not computed:
        return Space(model)
    needed = _with_operands(audited, computed)
    domain = audited.domain_json
    stated = settings_of(domain)
    settings = {audited.names[v]: stated[audited.names[v]] for v in sorted(needed)}
    for setting in settings.values():
        del setting["missing"]  # this model may accept none
    rules = [given for given, rule in zip(rules_of(domain), links.rules) if needed.issuperset(rule.reads)]
    return Space(model, settings, rules=[rule for rule in rules if isinstance(rule, str)])


def rule_at_fault(error: InputError) -> int | None:
    """The place of the rule that a `Space` has refused, from 0; None if the error is about something else."""
    named = re.match(r"rule (\d+): ", str(error))
    return int(named[1]) - 1 if named else None


def _own_settings(model: Model, shared: Space, settings: Settings, read_by_rules: Iterable[int]) -> Settings:
    """The settings for two models, without the features and one-hot columns that this one neither has nor needs."""
    columns = {feature.name for feature in model.features}
    own_variables = [v for v, name in enumerate(shared.names) if name in columns]
    needed = _with_operands(shared, [*own_variables, *read_by_rules])
    unused = [shared.names[v] for v in sorted(needed) if shared.variables[v].low and v not in own_variables]
    own: dict[str, Mapping[str, Any]] = {name: {} for name in unused}
    for name, setting in settings.items():
        variable = None if name == "*" else shared.variables[shared.index(name)]
        if variable is None or variable.name in columns:
            own[name] = setting
        elif variable.name in unused:
            own[variable.name] = setting
        elif members := {column: label for column, label in variable.one_hot.items() if column in columns}:
            own[name] = {**setting, "one_hot": members}
    return own


def _with_operands(space: Space, variables: Iterable[int]) -> set[int]:
    """These variables, and all that their formulas read, directly or not."""
    found = set(variables)
    for definition in reversed(space.links.definitions if space.links else ()):
        if definition.v in found:
            found.update(definition.reads)
    return found
