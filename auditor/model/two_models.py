"""The space of a model and its previous version, whose features must first be matched."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from auditor.errors import InputError, at
from auditor.model.columns import fold
from auditor.model.domain import Settings
from auditor.model.model import Model
from auditor.model.names import find_name
from auditor.model.space import Space


def shared_space(
    model: Model, previous: Model, features: Settings | None = None, rename: Mapping[str, str] | None = None
) -> Space:
    """`rename` gives features of the previous model their names in this one. A feature may be in one model only."""
    if model.link != previous.link:
        links = (m.link.name + f" with scale {m.link.scale:g}" * (m.link.scale != 1) for m in (model, previous))
        raise InputError("the models' links differ ({} and {}), so their scores cannot be compared".format(*links))
    classes = [list(map(str, m.classes)) for m in (model, previous)]
    if any(label in classes[1] and classes[1].index(label) != i for i, label in enumerate(classes[0])):
        raise InputError(f"the models list their classes in different places: {model.classes} and {previous.classes}")
    new, old = ([f.name for f in m.features] for m in (model, previous))
    names = {a: b for a, b in _matched(new, old, rename or {}).items() if a != b}
    return Space(model, features, renamed(previous, names) if names else previous)


def _matched(new: Sequence[str], old: Sequence[str], rename: Mapping[str, str]) -> dict[str, str]:
    """As the user says; else by name, without regard to case and spaces; else by place, if a model has no names."""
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
    for split in (node for tree in document["trees"] for node in tree["nodes"] if isinstance(node, list)):
        split[0] = names.get(split[0], split[0])
    document["source"].setdefault("options", {})["rename"] = dict(sorted(names.items()))
    return Model(document)
