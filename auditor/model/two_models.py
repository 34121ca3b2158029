"""The space of a model and its previous version, whose features must first be matched."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from auditor.errors import InputError, at
from auditor.model.columns import fold
from auditor.model.domain import Settings, check_settings
from auditor.model.link import Link
from auditor.model.linking import Rules
from auditor.model.model import Model
from auditor.model.names import find_name
from auditor.model.recoding import forms_for, limits_for, recoded
from auditor.model.space import Space

_ENDS = (("min", max), ("max", min))  # each end of a range, and what picks the tighter of two


def shared_space(
    model: Model,
    previous: Model,
    features: Settings | None = None,
    rename: Mapping[str, str] | None = None,
    rules: Rules | None = (),
) -> Space:
    """The space of both models. A feature may be in one of them only.

    `rename` gives features of the previous model their names in this one. A column that the two take in different
    forms is given this model's form in the other.
    """
    if not model.link.compares_with(previous.link):
        raise InputError(
            f"the models' links differ ({_in_words(model.link)} and {_in_words(previous.link)}), so their scores "
            "cannot be compared"
        )
    classes = [str(label) for label in model.classes]
    previous_classes = [str(label) for label in previous.classes]
    if any(label in previous_classes and previous_classes.index(label) != i for i, label in enumerate(classes)):
        raise InputError(f"the models list their classes in different places: {model.classes} and {previous.classes}")
    matched = _matched([f.name for f in model.features], [f.name for f in previous.features], rename or {})
    changed = {old: new for old, new in matched.items() if old != new}
    if changed:
        previous = renamed(previous, changed)
    if forms := forms_for(model, previous):
        features = _narrowed(features or {}, limits_for(previous, forms))
        previous = recoded(previous, forms)
    return Space(model, features, previous, rules=rules)


def _narrowed(settings: Settings, limits: Settings) -> Settings:
    """The user's settings, within these further limits."""
    check_settings(settings)
    narrowed = dict(settings)
    for name, limit in limits.items():
        key = name if name in settings else next((each for each in settings if fold(each) == fold(name)), name)
        own = settings.get(key, {})
        stated = own if "formula" in own else {**settings.get("*", {}), **own}
        tighter = {end: pick(limit[end], stated[end]) for end, pick in _ENDS if end in limit and end in stated}
        narrowed[key] = {**own, **limit, **tighter}
    return narrowed


def _in_words(link: Link) -> str:
    return link.name if link.scale == 1 else f"{link.name} with scale {link.scale:g}"


def _matched(new: Sequence[str], old: Sequence[str], rename: Mapping[str, str]) -> dict[str, str]:
    """The new name of each old feature that has one.

    They match as the user says; else by name, whatever the case and spaces; else by place, if a model has no names.
    """
    with at("rename"):
        if not isinstance(rename, Mapping):
            raise InputError("give a mapping from the previous model's names to this model's")
        names = {
            old[find_name("feature of the previous model:", a, old)]: new[find_name("feature", b, new)]
            for a, b in rename.items()
        }
    names = {name: name for name in set(old) & set(new)} | names
    free = {fold(name): name for name in new if name not in names.values()}
    names |= {name: free[fold(name)] for name in old if name not in names and fold(name) in free}
    if len(set(names.values())) < len(names):
        raise InputError("two features of the previous model would get the same name; tell them apart with `rename`")
    if not names and len(old) == len(new) and (_numbered(old) or _numbered(new)):
        return dict(zip(old, new))
    if not names:
        raise InputError(
            f"the models are incompatible: they share no feature ({len(new)} such as {new[0]!r}, and {len(old)} such "
            f"as {old[0]!r}); match them with `rename`"
        )
    return names


def _numbered(names: Sequence[str]) -> bool:
    """Whether these are the names that importers give to columns without any: f0, f1, ..."""
    prefix = re.sub(r"0$", "", names[0])
    return all(name == f"{prefix}{i}" for i, name in enumerate(names))


def renamed(model: Model, names: Mapping[str, str]) -> Model:
    """The same model with other names. Its `source` records them, so that it can be compared with its file."""
    document = json.loads(model.canonical)
    for feature in document["features"]:
        feature["name"] = names.get(feature["name"], feature["name"])
    for tree in document["trees"]:
        for node in tree["nodes"]:
            if isinstance(node, list):  # a split, which starts with its feature
                node[0] = names.get(node[0], node[0])
    document["source"].setdefault("options", {})["rename"] = dict(sorted(names.items()))
    return Model(document)
