"""The features of a CatBoost model, their labels, and every split that they allow."""

from __future__ import annotations

from typing import Any, NamedTuple

from auditor.errors import InputError, some_of
from auditor.importers.catboost_conditions import UNSEEN_HASH, Split, Values
from auditor.importers.catboost_fields import Written, unsigned, written_borders
from auditor.importers.catboost_files import Saved
from auditor.importers.catboost_statistics import Statistics, StatisticSplit
from auditor.importers.cityhash import label_hash
from auditor.importers.columns import LE, NE, Column, float32, lookup
from auditor.importers.ensemble import Ensemble, feature_names, given_labels
from auditor.importers.options import Options
from auditor.model.feature import Feature, Label

Offered = list[tuple[Written, Split | StatisticSplit]]  # in the order of split_index
_Hashed = list[tuple[Label, int]]  # labels, each with its hash


class Inputs(NamedTuple):
    offered: Offered
    hashes: dict[int, Values]  # per categorical column, those of its labels and of an unseen one, in rising order
    sharing_labels: list[str]  # the features that were given the labels of all columns


def add_inputs(ensemble: Ensemble, saved: Saved, options: Options) -> Inputs:
    """Give the ensemble its features and columns."""
    info = saved.document["features_info"]
    numeric = info.get("float_features") or []
    categorical = info.get("categorical_features") or []
    names = _feature_names(numeric, categorical)
    for i, name in enumerate(names):
        ensemble.add_input(Feature(name, precision="float32"), Column(i, (float32,)))
    plain = [split for entry in numeric for split in _border_splits(entry)]
    plain += [split for entry in categorical for split in _one_hot_splits(entry)]

    tested = {entry["flat_feature_index"]: set(map(unsigned, entry.get("values") or ())) for entry in categorical}
    given = given_labels(options, names)
    if not_categorical := set(given) - set(tested):
        raise InputError(f"`categories` names {names[min(not_categorical)]!r}, which is a numeric feature")
    stored = _hashed(sorted({entry["value"] for entry in info.get("cat_features_hash") or ()}))
    labels = {i: _hashed(given.get(i, [])) or stored for i in tested}
    as_digits = {i: _truths_as_digits(given.get(i, [])) for i in tested}
    named = {i: {hashed for _, hashed in labels[i] + as_digits[i]} for i in tested}
    statistics = Statistics(saved, dict(plain), named)
    if unnamed := [names[i] for i in tested if i in statistics.unnamed or tested[i] - named[i]]:
        raise _only_hashes(unnamed, saved)

    inputs = Inputs([*plain, *statistics.splits()], {}, [])
    counted = statistics.found if _counts_every_label(saved) else {}
    counted_anywhere = set().union(*counted.values())
    for i, own in labels.items():
        used = tested[i] | statistics.found.get(i, set())
        if own is not stored:
            if used - {hashed for _, hashed in own}:
                own = as_digits[i]
        elif i in counted:
            own = [(label, hashed) for label, hashed in stored if hashed in used]
        elif stored:
            # The file lists only the labels that this column's splits test. It may have held any other, even one of
            # another column: a label too many widens a claim, but one too few would hide real rows. The likelier
            # ones go first, so that examples show them.
            own = sorted(stored, key=lambda each: each[1] in counted_anywhere and each[1] not in used)
            inputs.sharing_labels.append(names[i])
        if used - {hashed for _, hashed in own}:  # it tests truths both as words and as digits
            raise _only_hashes([names[i]], saved)
        own = own or [("0", UNSEEN_HASH)]  # no split tests this feature, so any label will do
        categories, hashes = zip(*own)
        ensemble.features[i] = Feature(names[i], "categorical", missing=False, categories=categories, other=True)
        ensemble.columns[i] = Column(i, (lookup(hashes, UNSEEN_HASH),))
        inputs.hashes[i] = tuple(sorted({UNSEEN_HASH, *hashes}))
    return inputs


def categorical_features(saved: Saved) -> list[str]:
    info = saved.document["features_info"]
    categorical = info.get("categorical_features") or []
    names = _feature_names(info.get("float_features") or [], categorical)
    return [names[entry["flat_feature_index"]] for entry in categorical]


def _hashed(labels: list[Label]) -> _Hashed:
    return [(label, label_hash(str(label))) for label in labels]


def _truths_as_digits(labels: list[Label]) -> _Hashed:
    """0 and 1 in place of False and True, if those are the only labels. CatBoost reads a Boolean column in that way."""
    digits: dict[Label, Label] = {"False": 0, "True": 1}
    return _hashed([digits[label] for label in labels]) if set(labels) <= set(digits) else []


def _only_hashes(names: list[str], saved: Saved) -> InputError:
    remedy = (
        "give the command X as a table, with `--labels-from`, which `audit init` writes into a case; or list them "
        "under `categories`, as in `categories={name: X[name].unique() for name in cat_features}`"
    )
    if not saved.json_may_lose_tables:
        remedy += ", or export the model with them: `model.save_model('model.json', format='json', pool=X)`"
    return InputError(
        f"the model holds only hashes of some labels of {some_of([repr(name) for name in names])}. With X as all the "
        f"rows that it was fitted and evaluated on, after any imputing, {remedy}"
    )


def _counts_every_label(saved: Saved) -> bool:
    """Whether each table is known to count every training row.

    `ctr_leaf_count_limit` drops rare combinations, and a model that was merged with others holds their settings too.
    """
    info = saved.document["model_info"]
    if "params" not in info or any(key.endswith(":params") for key in info):
        return False
    limit = info["params"].get("cat_feature_params", {}).get("ctr_leaf_count_limit", 0)
    return all(len(table.keys) < limit for table in saved.tables)


def _feature_names(numeric: list[dict[str, Any]], categorical: list[dict[str, Any]]) -> list[str]:
    """The names in column order. A feature has a flat index among all, and an index among those of its kind."""
    entries = sorted(numeric + categorical, key=lambda entry: entry["flat_feature_index"])
    if not (
        _counts_up(entries, "flat_feature_index")
        and _counts_up(numeric, "feature_index")
        and _counts_up(categorical, "feature_index")
    ):
        raise InputError("the features are not numbered in order")
    names = [entry.get("feature_id") or "" for entry in entries]
    only_numbered = names == [str(i) for i in range(len(names))]
    return feature_names(names if all(names) and not only_numbered else None, len(entries))


def _counts_up(entries: list[dict[str, Any]], key: str) -> bool:
    return all(entry[key] == i for i, entry in enumerate(entries))


def _border_splits(entry: dict[str, Any]) -> list[tuple[Written, Split]]:
    """The splits of a numeric feature. Each is true above its border."""
    nan_is_true = entry["has_nans"] is True and entry["nan_value_treatment"] == "AsTrue"
    borders = written_borders("FloatFeature", entry["feature_index"], entry.get("borders"))
    return [(each, Split(entry["flat_feature_index"], LE, each.operand, not nan_is_true)) for each in borders]


def _one_hot_splits(entry: dict[str, Any]) -> list[tuple[Written, Split]]:
    """The plain splits of a categorical feature. Each is true for one label."""
    return [
        (Written("OneHotFeature", entry["feature_index"], hashed), Split(entry["flat_feature_index"], NE, hashed, True))
        for hashed in map(unsigned, entry.get("values") or ())
    ]
