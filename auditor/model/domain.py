"""From the models' features and the user's `features` settings to variables and their cells."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import InputError, at, unknown
from auditor.model.feature import LARGEST, Feature, Label, below
from auditor.model.model import Model
from auditor.model.names import find_label, find_name
from auditor.model.variable import Labels, Numbers, Variable

Settings = Mapping[str, Mapping[str, Any]]
_NUMERIC, _CATEGORICAL = {"min", "max", "integer"}, {"categories", "other"}
_KINDS: dict[str, tuple[Any, str]] = {
    "min": (int | float, "a number"),
    "max": (int | float, "a number"),
    "integer": (bool, "true or false"),
    "missing": (bool, "true or false"),
    "other": (bool, "true or false"),
    "categories": (list | tuple, "a list of labels"),
    "one_hot": (str | list | tuple | Mapping, "a pattern such as region_*, a list of columns, or column: label pairs"),
    "code": (str | int, "text"),
}


def joint_features(models: Sequence[Model]) -> tuple[Feature, ...]:
    """The features of all the models, by name; each takes the inputs that every model accepts."""
    joint: dict[str, Feature] = {}
    for f in (f for model in models for f in model.features):
        g = joint.setdefault(f.name, f)
        if g.type != f.type:
            raise InputError(f"the models are incompatible: {f.name!r} is {g.type} in one and {f.type} in the other")
        if g is not f:
            labels = [*g.categories, *(c for c in f.categories if c not in g.categories)]
            if len(set(map(str, labels))) < len(labels):
                raise InputError(f"the models are incompatible: one labels {f.name!r} with text and one with integers")
            joint[f.name] = replace(
                g,
                missing=f.missing and g.missing,
                precision="float32" if "float32" in (f.precision, g.precision) else "float64",
                missing_range=f.missing_range or g.missing_range,
                categories=tuple(labels),
                other=f.other and g.other,
            )
    return tuple(joint.values())


def variables(models: Sequence[Model], features: Sequence[Feature], settings: Settings) -> tuple[Variable, ...]:
    if not isinstance(settings, Mapping) or not all(isinstance(name, str) for name in settings):
        raise InputError("`features` must map names to their settings, such as {'age': {'min': 0}}")
    for name, setting in settings.items():
        with at(f"feature {name!r}"):
            _check_setting(setting)
    grouped = _grouped(features, settings)
    names = [f.name for f, _ in grouped]
    own = {names[find_name("feature", name, names)]: s for name, s in settings.items() if name != "*"}
    result = []
    for f, one_hot in grouped:
        with at(f"feature {f.name!r}"):
            foreign = _CATEGORICAL if f.numeric else _NUMERIC
            if wrong := foreign & set(own.get(f.name, {})):
                raise InputError(f"{min(wrong)!r} does not apply to a {f.type} feature")
            if own.get(f.name, {}).get("missing") and not f.missing:
                raise InputError("the model accepts no missing value here, so `missing` cannot be true")
            setting = {**settings.get("*", {}), **own.get(f.name, {})}
            missing = f.missing and setting.get("missing", True)
            variable = (_numeric if f.numeric else _categorical)(f, setting, missing, models)
            if not variable.present:
                raise InputError("no value is left in its domain")
            code = setting.get("code")
            result.append(replace(variable, one_hot=one_hot, code=None if code is None else str(code)))
    return tuple(result)


def settings_of(domain: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """The `features` settings that give a domain, as certificates state it."""
    settings = {}
    for entry in domain:
        setting = {key: value for key, value in entry.items() if key not in ("name", "range")}
        ends = zip(("min", "max"), entry.get("range", ()))
        settings[entry["name"]] = setting | {key: end for key, end in ends if end is not None}
    return settings


def _check_setting(setting: Any) -> None:
    if not isinstance(setting, Mapping):
        raise InputError("its settings must be a mapping, such as {min: 0}")
    for key, value in setting.items():
        if key not in _KINDS:
            raise unknown("key", key, _KINDS)
        kind, words = _KINDS[key]
        if not isinstance(value, kind) or (key in ("min", "max") and not abs(value) <= LARGEST["float64"]):
            raise InputError(f"{key!r} must be {words}")


def _grouped(features: Sequence[Feature], settings: Settings) -> list[tuple[Feature, dict[str, Label]]]:
    """The features, with each one-hot group in the place of its first column."""
    by_name = {f.name: f for f in features}
    group_of: dict[str, tuple[Feature, dict[str, Label]]] = {}
    for name, setting in settings.items():
        if "one_hot" in setting:
            with at(f"feature {name!r}"):
                columns = _columns(name, setting["one_hot"], list(by_name))
                if name in by_name or name == "*":
                    raise InputError("a one-hot group needs a name that none of the model's columns has")
                group = Feature(name, "categorical", False, categories=tuple(columns.values()), other=True), columns
                for column in columns:
                    if by_name[column].type == "categorical" or group_of.setdefault(column, group) is not group:
                        raise InputError(f"{column!r} is categorical or in another group, so it cannot join this one")
    return list({(g := group_of.get(f.name, (f, {})))[0].name: g for f in features}.values())


def _columns(name: str, given: Any, known: list[str]) -> dict[str, Label]:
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
        columns = {c: c[len(name) + 1 :] if c.startswith(name) and len(c) > len(name) + 1 else c for c in listed}
    if not columns:
        raise InputError(f"{given!r} matches none of the model's columns")
    if len(set(columns.values())) < len(columns):
        raise InputError("two of its columns have the same label")
    return columns


def _categorical(f: Feature, setting: Mapping[str, Any], missing: bool, models: Sequence[Model]) -> Variable:
    labels = f.categories
    for g in (g for model in models for g in model.features if g.name == f.name and not g.other):
        labels = tuple(filter(set(g.categories).__contains__, labels))
    if "categories" in setting:
        labels = tuple(labels[i] for i in sorted({find_label(f.name, c, labels) for c in setting["categories"]}))
    return Variable(f, Labels(labels, f.other and setting.get("other", "categories" not in setting), missing))


def _numeric(f: Feature, setting: Mapping[str, Any], missing: bool, models: Sequence[Model]) -> Variable:
    domain = Numbers(float(setting.get("min", -math.inf)), float(setting.get("max", math.inf)), missing)
    thresholds = [np.array([LARGEST["float64"]])]
    for model in models:
        for index, g in enumerate(model.features):
            if g.name == f.name:
                thresholds.append(model.nodes.number[model.nodes.feature == index])
                if g.missing_range:
                    thresholds.append(np.array([below(g.missing_range[0]), g.missing_range[1]]))
    cuts = np.unique(np.concatenate(thresholds))
    low = np.maximum(np.append(-np.inf, np.nextafter(cuts[:-1], np.inf)), max(domain.low, -LARGEST[f.precision]))
    high = np.minimum(cuts, min(domain.high, LARGEST[f.precision]))
    if integer := setting.get("integer", False):
        low, high = np.ceil(low), np.floor(high)
    return Variable(f, domain, integer, low=low[low <= high].tolist(), high=high[low <= high].tolist())
