"""Rewrites a previous model to take a column in the form that the audited model takes it: as labels, or as numbers.

An export has no labels. It takes their codes, and shows that a column holds codes only by how its trees test it. An
integer label stands for itself, and a text label for its place in the list. All of this carries the truth.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import InputError, some_of
from auditor.model.feature import LARGEST, Feature, Label
from auditor.model.model import Model

# The form that a column is given: a list of labels, or one of these.
CODES = "codes"  # categories, whose labels are the codes
NUMBERS = "numbers"
Form = str | list[Label]

_EXPORTS = ("ONNX", "treelite")
_MOST_COPIES = 1_000_000  # nodes that turning sets of labels into comparisons may add
_EXACT = 2**53  # below it, a float64 tells every integer from the next
_SWAP = "give the two models in the other order"


def forms_for(model: Model, previous: Model) -> dict[str, Form]:
    """The form that each column of the previous model needs, where it has another. Their names match already."""
    own = {feature.name: feature for feature in model.features}
    forms: dict[str, Form] = {}
    for theirs in previous.features:
        ours = own.get(theirs.name)
        if ours is None or "boolean" in (ours.type, theirs.type):
            continue
        if ours.numeric == theirs.numeric and _has_text(ours) == _has_text(theirs):
            continue
        if _has_text(ours) and not _may_take_codes(previous, theirs, ours):
            continue
        if _has_text(theirs) and not _may_take_codes(model, ours, theirs):
            continue
        if ours.numeric:
            forms[ours.name] = NUMBERS
        elif _has_text(theirs):
            forms[ours.name] = CODES
        else:
            forms[ours.name] = list(ours.categories)
    return forms


def _has_text(feature: Feature) -> bool:
    return any(isinstance(label, str) for label in feature.categories)


def _is_tested(model: Model, feature: Feature) -> bool:
    return bool((model.nodes.feature == model.features.index(feature)).any())


def _may_take_codes(model: Model, feature: Feature, labelled: Feature) -> bool:
    """Whether a model's column may be read as the codes of another's text. Only an export is known to have lost it."""
    if feature.numeric and not _is_tested(model, feature):
        return True
    if model.source.get("library") not in _EXPORTS:
        return False
    if strays := [str(code) for code in feature.categories if code not in range(len(labelled.categories))]:
        raise InputError(
            f"the models are incompatible: the export tests {feature.name!r} for {some_of(strays)}, but the other "
            f"model's labels have the codes 0 to {len(labelled.categories) - 1}; list the export's labels, in the "
            "order of their codes, with its import option `categories`"
        )
    return True


def _numbers_of(labels: Sequence[Label]) -> dict[Label, int]:
    """The number that stands for each label."""
    if any(isinstance(label, str) for label in labels):
        return {label: code for code, label in enumerate(labels)}
    return {label: int(label) for label in labels}


def limits_for(previous: Model, forms: Mapping[str, Form]) -> dict[str, dict[str, Any]]:
    """The `features` settings that confine each column of NUMBERS to those that mean something to the model.

    Libraries differ in what they make of a fraction in a column of categories, so none may be in the domain.
    """
    limits: dict[str, dict[str, Any]] = {}
    for feature in previous.features:
        if forms.get(feature.name) != NUMBERS or not _is_tested(previous, feature):
            continue
        limits[feature.name] = {"integer": True}
        if _is_closed(feature):
            numbers = _numbers_of(feature.categories).values()
            limits[feature.name] |= {"min": min(numbers), "max": max(numbers)}
    return limits


def _is_closed(feature: Feature) -> bool:
    """Whether no number but those of the listed labels stands for a value of the feature."""
    return _has_text(feature) or not feature.other


def recoded(model: Model, forms: Mapping[str, Form]) -> Model:
    """The same model with these forms. Its `source` records them, so that it can be compared with its file."""
    document = json.loads(model.canonical)
    index_of = {feature.name: index for index, feature in enumerate(model.features)}
    for name, form in sorted(forms.items()):
        feature = model.features[index_of[name]]
        if isinstance(form, list):
            changed = _to_labels(feature, form, _is_tested(model, feature), document["trees"])
        elif form == CODES and _has_text(feature):
            changed = _relabelled(feature, _numbers_of(feature.categories), document["trees"])
        elif form == NUMBERS and not feature.numeric:
            changed = _to_numbers(feature, document["trees"])
        else:
            raise InputError(f"{name!r} cannot be read as {form!r:.40}")
        document["features"][index_of[name]] = changed.to_json()
    document["source"].setdefault("options", {})["recode"] = dict(sorted(forms.items()))
    return Model(document)


def _splits_on(feature: Feature, trees: list[dict[str, Any]]) -> list[list[Any]]:
    return [node for tree in trees for node in tree["nodes"] if isinstance(node, list) and node[0] == feature.name]


def _relabelled(feature: Feature, new: Mapping[Any, Label], trees: list[dict[str, Any]]) -> Feature:
    for split in _splits_on(feature, trees):
        split[1] = [new[label] for label in split[1]]
    return replace(feature, categories=tuple(new[label] for label in feature.categories))


def _to_labels(feature: Feature, labels: list[Label], is_tested: bool, trees: list[dict[str, Any]]) -> Feature:
    """From codes or numbers. Comparisons tell unseen labels apart, so a model that has any accepts none."""
    numbers = _numbers_of(labels)
    if not feature.numeric:
        known = _relabelled(feature, {number: label for label, number in numbers.items()}, trees)
        return replace(known, categories=tuple(labels)) if feature.other else known
    low, high = feature.accepted
    accepted = {label: float(number) for label, number in numbers.items() if low <= number <= high}
    first_blank, last_blank = feature.missing_range or (np.inf, -np.inf)
    for split in _splits_on(feature, trees):
        _, threshold, missing_takes_yes = split
        split[1] = [
            label
            for label, number in accepted.items()
            if (missing_takes_yes if first_blank <= number <= last_blank else number <= threshold)
        ]
    takes_unseen = not is_tested and feature.range is None
    return Feature(feature.name, "categorical", feature.missing, categories=tuple(accepted), other=takes_unseen)


def _to_numbers(feature: Feature, trees: list[dict[str, Any]]) -> Feature:
    """From labels. The trees are right only on the numbers that `limits_for` leaves."""
    as_numbers = Feature(feature.name, missing=feature.missing)
    if not _splits_on(feature, trees):
        return as_numbers
    numbers = _numbers_of(feature.categories)
    low, high = min(numbers.values()), max(numbers.values())
    has_gaps = _is_closed(feature) and high - low >= len(numbers)
    if has_gaps or max(-low, high) >= _EXACT:
        raise InputError(f"the previous model's labels of {feature.name!r} are not a range of numbers; {_SWAP}")
    ends = (low, high) if _is_closed(feature) else (-np.inf, np.inf)
    room = _MOST_COPIES
    for tree in trees:
        size = len(tree["nodes"])
        tree["nodes"] = _with_comparisons(tree["nodes"], feature.name, numbers, ends, size + room)
        room -= len(tree["nodes"]) - size
    return as_numbers


def _with_comparisons(
    nodes: list[Any], name: str, numbers: Mapping[Label, int], ends: tuple[float, float], most: int
) -> list[Any]:
    """A tree in which each test of this feature is a chain of comparisons, with a copy of a branch for each."""
    subtrees: list[list[Any]] = []
    held = 0  # nodes in all of them
    for node in reversed(nodes):
        if not isinstance(node, list):
            subtrees.append([node])
            held += 1
            continue
        yes, no = subtrees.pop(), subtrees.pop()
        if node[0] == name:
            pieces = _chain(node, {numbers[label] for label in node[1]}, ends, yes, no)
        else:
            pieces = [[node], yes, no]
        held += sum(map(len, pieces)) - len(yes) - len(no)
        if held > most:
            raise InputError(f"as comparisons, the previous model's tests of {name!r} are too many; {_SWAP}")
        subtrees.append([each for piece in pieces for each in piece])
    return subtrees[0]


def _chain(split: list[Any], listed: set[int], ends: tuple[float, float], yes: list[Any], no: list[Any]) -> list[Any]:
    """The pieces, in preorder, of a subtree that sends the listed integers to `yes`, and all others to `no`."""
    name, _, missing_takes_yes = split
    low, high = ends
    near = listed | {number - 1 for number in listed}
    last_of_runs = sorted(x for x in near if low <= x < high and (x in listed) != (x + 1 in listed))
    pieces: list[Any] = []
    for last in last_of_runs:
        takes_yes = last in listed
        pieces += [[name, float(last), takes_yes == missing_takes_yes]], yes if takes_yes else no
    rest = yes if high in listed else no
    if last_of_runs:  # the runs alternate, so a missing value has met its branch, or meets it now
        return [*pieces, rest]
    return [[[name, LARGEST["float64"], False]], rest, yes if missing_takes_yes else no]


def as_before(X: NDArray[np.float64], model: Model, before: Model) -> NDArray[np.float64]:
    """Rows that are encoded for a model that may have been recoded, as the model `before` that takes them."""
    forms = model.source.get("options", {}).get("recode", {})
    if not forms:
        return X
    X = X.copy()
    for index, (new, old) in enumerate(zip(model.features, before.features, strict=True)):
        if replace(old, name=new.name) == new or forms[new.name] == CODES:  # which keep their order
            continue
        present = ~np.isnan(X[:, index])
        values = X[present, index]
        if not new.numeric:
            numbers = _numbers_of(forms[new.name])
            unseen = max(numbers.values()) + 1
            by_place = np.array([*(numbers[label] for label in new.categories), unseen])
            values = by_place.take(values.astype(np.intp), mode="clip")
        if not old.numeric:
            places = {number: place for place, number in enumerate(_numbers_of(old.categories).values())}
            values = np.array([places.get(value, len(places)) for value in values.tolist()])
        X[present, index] = values
    return X


def in_words(name: str, form: Form, briefly: bool = False) -> str:
    """How the previous model's column was read, as a phrase about that model."""
    if form == NUMBERS:
        return f"its categories of {name} read as whole numbers"
    if form == CODES:
        return f"its labels of {name} read as their codes"
    labels = [str(label) for label in form]
    listed = some_of(labels) if briefly else ", ".join(labels)
    if any(isinstance(label, str) for label in form):
        return f"its {name} read as the codes of {listed}"
    return f"its {name} read as the categories {listed}"
