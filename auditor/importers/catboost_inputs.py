"""The features of a CatBoost model, their labels, and every split that they allow."""

from __future__ import annotations

from typing import Any, NamedTuple

from auditor.errors import InputError, some_of
from auditor.importers.catboost_conditions import UNSEEN_HASH, Split, Values
from auditor.importers.catboost_fields import Written, unsigned, written_borders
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


def add_inputs(ensemble: Ensemble, document: dict[str, Any], options: Options) -> Inputs:
    """Give the ensemble its features and columns."""
    info = document["features_info"]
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
    named = {i: {hashed for _, hashed in labels[i]} for i in labels}
    statistics = Statistics(document, dict(plain), list(tested), named)
    if unnamed := [names[i] for i in labels if i in statistics.unnamed or tested[i] - named[i]]:
        raise _only_hashes(unnamed)

    inputs = Inputs([*plain, *statistics.splits()], {}, [])
    counted = statistics.found if _counts_every_label(document) else {}
    counted_anywhere = set().union(*counted.values())
    for i, own in labels.items():
        if own is stored and i in counted:
            own = [(label, hashed) for label, hashed in stored if hashed in counted[i] or hashed in tested[i]]
        elif own is stored and stored:
            # The file lists only the labels that this column's splits test. It may have held any other, even one of
            # another column: a label too many widens a claim, but one too few would hide real rows. The likelier
            # ones go first, so that examples show them.
            own = sorted(stored, key=lambda each: each[1] in counted_anywhere and each[1] not in tested[i])
            inputs.sharing_labels.append(names[i])
        own = own or [("0", UNSEEN_HASH)]  # no split tests this feature, so any label will do
        categories, hashes = zip(*own)
        ensemble.features[i] = Feature(names[i], "categorical", missing=False, categories=categories, other=True)
        ensemble.columns[i] = Column(i, (lookup(hashes, UNSEEN_HASH),))
        inputs.hashes[i] = tuple(sorted({UNSEEN_HASH, *hashes}))
    return inputs


def _hashed(labels: list[Label]) -> _Hashed:
    return [(label, label_hash(str(label))) for label in labels]


def _only_hashes(names: list[str]) -> InputError:
    return InputError(
        f"the model holds only hashes of some labels of {some_of([repr(name) for name in names])}. With X as all the "
        "rows that it was fitted and evaluated on, export it by `model.save_model('model.json', format='json', "
        "pool=X)`, or list the labels under `categories`, as in `categories={name: X[name].unique() for name in "
        "cat_features}`"
    )


def _counts_every_label(document: dict[str, Any]) -> bool:
    """Whether training is known to have kept every row of its tables. `ctr_leaf_count_limit` drops the rare ones."""
    settings = document["model_info"]["params"].get("cat_feature_params", {})
    limit = settings.get("ctr_leaf_count_limit", 0)
    tables = (document.get("ctr_data") or {}).values()
    return all(len(table["hash_map"]) // table["hash_stride"] < limit for table in tables)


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
