"""From the models' features and the user's `features` settings to variables and their cells."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError, at, unknown
from auditor.model import formula
from auditor.model.columns import fold
from auditor.model.feature import LARGEST, Feature, Label, below
from auditor.model.formula import Formula
from auditor.model.linking import Rules, StatedRule, resolved
from auditor.model.model import Model
from auditor.model.names import find_label, find_name
from auditor.model.rules import comparison_text
from auditor.model.variable import Labels, Numbers, Variable

Settings = Mapping[str, Mapping[str, Any]]
_NUMERIC = {"min", "max", "integer", "formula", "undefined"}  # the keys that apply to one kind of feature only
_CATEGORICAL = {"categories", "other"}
_KINDS: dict[str, tuple[Any, str]] = {
    "min": (int | float, "a number"),
    "max": (int | float, "a number"),
    "integer": (bool, "true or false"),
    "missing": (bool, "true or false"),
    "other": (bool, "true or false"),
    "categories": (list | tuple, "a list of labels"),
    "one_hot": (str | list | tuple | Mapping, "a pattern such as region_*, a list of columns, or column: label pairs"),
    "code": (str | int, "text"),
    "text": (str, "text"),
    "formula": (str, "text such as Amount / Price"),
    "undefined": (str | int | float, "a number, or the word missing"),
}


class _Source(NamedTuple):
    """What one variable is made from: a column of the model, or a one-hot group of them."""

    feature: Feature
    one_hot: dict[str, Label]  # as in Variable


def merged_features(models: Sequence[Model]) -> tuple[Feature, ...]:
    """The features of all the models, by name; each takes the inputs that every model accepts."""
    merged: dict[str, Feature] = {}
    for model in models:
        for feature in model.features:
            earlier = merged.get(feature.name)
            merged[feature.name] = feature if earlier is None else _merge(earlier, feature)
    return tuple(merged.values())


def _merge(earlier: Feature, later: Feature) -> Feature:
    name = later.name
    if earlier.type != later.type:
        raise InputError(
            f"the models are incompatible: {name!r} is {earlier.type} in one and {later.type} in the other"
        )
    labels = [*earlier.categories, *(label for label in later.categories if label not in earlier.categories)]
    if len(set(map(str, labels))) < len(labels):
        raise InputError(f"the models are incompatible: one labels {name!r} with text and one with integers")
    return replace(
        earlier,
        missing=later.missing and earlier.missing,
        precision="float32" if "float32" in (later.precision, earlier.precision) else "float64",
        missing_range=later.missing_range or earlier.missing_range,
        range=_shared_range(earlier, later),
        whole=earlier.whole or later.whole,
        categories=tuple(labels),
        other=later.other and earlier.other,
    )


def _shared_range(earlier: Feature, later: Feature) -> tuple[float, float] | None:
    if not (earlier.range and later.range):
        return earlier.range or later.range
    low, high = max(earlier.range[0], later.range[0]), min(earlier.range[1], later.range[1])
    if low > high:
        raise InputError(f"the models are incompatible: they accept no number in common for {later.name!r}")
    return low, high


def check_settings(settings: Settings) -> None:
    """Refuse what is wrong in them whatever the model is."""
    if not isinstance(settings, Mapping) or not all(isinstance(name, str) for name in settings):
        raise InputError("`features` must map names to their settings, such as {'age': {'min': 0}}")
    for name, setting in settings.items():
        with at(f"feature {name!r}"):
            _check_setting(setting)
            if name == "*" and "formula" in setting:
                raise InputError("a formula belongs to one feature")
            if name == "*" and "text" in setting:
                raise InputError("a `text` belongs to one feature")


def unused_columns(features: Sequence[Feature], settings: Settings, rules: Rules) -> tuple[Feature, ...]:
    """The features that no model has: those that `settings` lists, and that a formula or a rule names."""
    texts = [setting["formula"] for setting in settings.values() if "formula" in setting]
    if not texts and not rules:
        return ()
    mentions = fold(" ".join(map(_words_of, [*texts, *rules])))
    known = {fold(feature.name) for feature in features}
    names = [name for name, setting in settings.items() if name != "*" and "one_hot" not in setting]
    return tuple(Feature(name) for name in names if fold(name) not in known and fold(name) in mentions)


def _words_of(given: Any) -> str:
    """All the text of a formula or a rule, however it is nested."""
    if isinstance(given, Mapping):
        return _words_of([*given, *given.values()])
    if isinstance(given, list | tuple):
        return " ".join(map(_words_of, given))
    return str(given).replace("``", "`")


def variables(models: Sequence[Model], features: Sequence[Feature], settings: Settings) -> tuple[Variable, ...]:
    """A variable for each feature or one-hot group. "*" has defaults for all that are not computed."""
    sources = _sources(features, settings)
    names = [source.feature.name for source in sources]
    own = {names[find_name("feature", name, names)]: setting for name, setting in settings.items() if name != "*"}
    result = []
    for name, source in zip(names, sources):
        with at(f"feature {name!r}"):
            result.append(_variable(source, own.get(name, {}), settings.get("*", {}), models))
    for v, name in enumerate(names):
        if "formula" in own.get(name, {}):
            with at(f"feature {name!r}"):
                result[v] = replace(result[v], formula=_formula(result[v], own[name], result))
    _drop_needless_missing(result, stated={name for name in own if "missing" in own[name]})
    return tuple(result)


def _drop_needless_missing(variables: list[Variable], stated: set[str]) -> None:
    """Take *missing* from each computed variable that can never be so, or its literals would say "or missing"."""
    while True:
        can_be_missing = {variable.name for variable in variables if variable.domain.missing}
        needless = [
            v
            for v, variable in enumerate(variables)
            if variable.formula
            and variable.domain.missing
            and variable.name not in stated
            and variable.formula.undefined != "missing"
            and can_be_missing.isdisjoint(formula.variables_in(variable.formula.expression))
        ]
        if not needless:
            return
        for v in needless:
            variables[v] = replace(variables[v], domain=replace(variables[v].domain, missing=False))


def _formula(variable: Variable, setting: Mapping[str, Any], variables: Sequence[Variable]) -> Formula:
    expression = resolved(formula.parse(setting["formula"]), variables)
    if "undefined" not in setting:
        return Formula(expression)
    stated = setting["undefined"]
    result = None if stated == "missing" else float(stated)
    if variable.find(result) is None:
        raise InputError(f"`undefined` is {stated}, which is outside its domain ({variable.extent()})")
    return Formula(expression, "missing" if result is None else result)


def _variable(
    source: _Source, own: Mapping[str, Any], defaults: Mapping[str, Any], models: Sequence[Model]
) -> Variable:
    feature = source.feature
    foreign_keys = _CATEGORICAL if feature.numeric else _NUMERIC
    if wrong := foreign_keys & set(own):
        raise InputError(f"{min(wrong)!r} does not apply to a {feature.type} feature")
    if own.get("missing") and not feature.missing:
        raise InputError("the model accepts no missing value here, so `missing` cannot be true")
    setting = own if "formula" in own else {**defaults, **own}
    missing = feature.missing and setting.get("missing", True)
    cut_into_cells = _numeric if feature.numeric else _categorical
    variable = cut_into_cells(feature, setting, missing, models)
    if not variable.present:
        raise InputError("no value is left in its domain")
    code = setting.get("code")
    return replace(variable, one_hot=source.one_hot, code=None if code is None else str(code), text=own.get("text"))


def settings_of(domain: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """The `features` settings that give a domain, as certificates state it."""
    settings = {}
    for entry in domain:
        if "name" not in entry:  # a rule
            continue
        setting = {key: value for key, value in entry.items() if key not in ("name", "range")}
        if "formula" in entry:
            setting["formula"] = formula.to_text(formula.from_json(entry["formula"]))
        if entry.get("undefined", 0) is None:
            setting["undefined"] = "missing"
        ends = zip(("min", "max"), entry.get("range", ()))
        settings[entry["name"]] = setting | {key: end for key, end in ends if end is not None}
    return settings


def rules_of(domain: Sequence[Mapping[str, Any]]) -> Rules:
    """The `rules` that give a domain, as certificates state it."""
    return [
        comparison_text(formula.from_json(entry["rule"])) if "rule" in entry else StatedRule(entry["if"], entry["then"])
        for entry in domain
        if "name" not in entry
    ]


def _check_setting(setting: Any) -> None:
    if not isinstance(setting, Mapping):
        raise InputError("its settings must be a mapping, such as {min: 0}")
    for key, value in setting.items():
        if key not in _KINDS:
            raise unknown("key", key, _KINDS)
        kind, words = _KINDS[key]
        is_number = key in ("min", "max") or (key == "undefined" and value != "missing")
        if not isinstance(value, kind) or (is_number and not _is_finite(value)):
            raise InputError(f"{key!r} must be {words}")
    if "undefined" in setting and "formula" not in setting:
        raise InputError("`undefined` belongs to `formula`")


def _is_finite(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= LARGEST["float64"]


def _sources(features: Sequence[Feature], settings: Settings) -> list[_Source]:
    """The features, with each one-hot group in the place of its first column."""
    by_name = {feature.name: feature for feature in features}
    group_of: dict[str, _Source] = {}
    for name, setting in settings.items():
        if "one_hot" not in setting:
            continue
        with at(f"feature {name!r}"):
            columns = _columns(name, setting["one_hot"], list(by_name))
            if name in by_name or name == "*":
                raise InputError("a one-hot group needs a name that none of the model's columns has")
            as_one = Feature(name, "categorical", missing=False, categories=tuple(columns.values()), other=True)
            for column in columns:
                if by_name[column].type == "categorical" or column in group_of:
                    raise InputError(f"{column!r} is categorical or in another group, so it cannot join this one")
                least, most = by_name[column].accepted
                if least > 0 or most < 1:
                    raise InputError(f"the model does not accept both 0 and 1 in {column!r}, so it cannot join a group")
                group_of[column] = _Source(as_one, columns)
    sources: dict[str, _Source] = {}
    for feature in features:
        source = group_of.get(feature.name, _Source(feature, {}))
        sources.setdefault(source.feature.name, source)
    return list(sources.values())


def _columns(name: str, given: Any, known: list[str]) -> dict[str, Label]:
    """The label of each column of a one-hot group, which is given as a pattern, as pairs, or as a list."""
    columns: dict[str, Label]
    if isinstance(given, str):
        head, star, tail = given.partition("*")
        if not star:
            raise InputError(f"the pattern {given!r} needs a * where the label stands, as in {name}_*")
        fits = [c for c in known if c.startswith(head) and c[len(head) :].endswith(tail)]
        columns = {c: c[len(head) : len(c) - len(tail)] for c in fits}
    elif isinstance(given, Mapping):
        columns = {known[find_name("column", c, known)]: str(label) for c, label in given.items()}
    else:
        listed = [known[find_name("column", c, known)] for c in given]
        columns = {column: _label_of(column, name) for column in listed}
    if not columns:
        raise InputError(f"{given!r} matches none of the model's columns")
    if len(set(columns.values())) < len(columns):
        raise InputError("two of its columns have the same label")
    return columns


def _label_of(column: str, group: str) -> str:
    """What follows the group's name and one separator, as `north` in `region_north`; or else the whole name."""
    label = column[len(group) + 1 :]
    return label if column.startswith(group) and label else column


def _categorical(feature: Feature, setting: Mapping[str, Any], missing: bool, models: Sequence[Model]) -> Variable:
    """A cell for each label that the user keeps and that every model accepts."""
    labels = feature.categories
    for model in models:
        for own in model.features:
            if own.name == feature.name and not own.other:
                accepted = set(own.categories)
                labels = tuple(label for label in labels if label in accepted)
    if "categories" in setting:
        kept = {find_label(feature.name, label, labels) for label in setting["categories"]}
        labels = tuple(labels[i] for i in sorted(kept))
    other = feature.other and setting.get("other", "categories" not in setting)
    return Variable(feature, Labels(labels, other, missing))


def _numeric(feature: Feature, setting: Mapping[str, Any], missing: bool, models: Sequence[Model]) -> Variable:
    """A cell from just above each threshold up to the next, where the domain has a value there."""
    least, most = float(setting.get("min", -math.inf)), float(setting.get("max", math.inf))
    if feature.range:  # it goes into the domain, so that every claim shows it
        first, last = (end if abs(end) < LARGEST["float64"] else end * math.inf for end in feature.range)
        least, most = max(least, first), min(most, last)
    domain = Numbers(least, most, missing)
    cuts = _thresholds(feature.name, models)
    largest = LARGEST[feature.precision]
    low = np.maximum(np.append(-np.inf, np.nextafter(cuts[:-1], np.inf)), max(domain.low, -largest))
    high = np.minimum(cuts, min(domain.high, largest))
    integer = feature.whole or setting.get("integer", False)
    if integer:
        low, high = np.ceil(low), np.floor(high)
    inhabited = low <= high
    return Variable(feature, domain, integer, low=low[inhabited].tolist(), high=high[inhabited].tolist())


def _thresholds(name: str, models: Sequence[Model]) -> NDArray[np.float64]:
    """Each t, in order, at which some model may tell x ≤ t from x > t; and the largest number, to end the last cell."""
    thresholds = [np.array([LARGEST["float64"]])]
    for model in models:
        for index, feature in enumerate(model.features):
            if feature.name == name:
                thresholds.append(model.nodes.number[model.splits[index]])
                if feature.missing_range:
                    low, high = feature.missing_range
                    thresholds.append(np.array([below(low), high]))
    return np.unique(np.concatenate(thresholds))
