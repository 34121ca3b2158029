"""XGBoost, LightGBM and CatBoost in a skops archive. Each saves its model there in a format of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from auditor.errors import InputError
from auditor.importers import catboost, lightgbm, xgboost
from auditor.importers.decoding import read_json, read_ubjson
from auditor.importers.ensemble import Ensemble
from auditor.importers.fields import refuse_unknown
from auditor.importers.options import Options, checked_missing
from auditor.importers.sklearn_records import Record, kind, release_of
from auditor.importers.sklearn_releases import LOG_ODDS_FROM

_KINDS = (
    r"xgboost\.sklearn\.XGB(RF)?(Regressor|Classifier|Ranker|Model)",
    r"lightgbm\.sklearn\.LGBM(Regressor|Classifier|Ranker|Model)",
    r"catboost\.core\.CatBoost(Regressor|Classifier|Ranker)?",
)
_NOT_FITTED = "it is not fitted; call `fit` first"


def read_saved(record: Record, options: Options) -> Ensemble:
    """What the library's importer makes of the fitted object that this is the record of."""
    for pattern, read in zip(_KINDS, (_read_xgboost, _read_lightgbm, _read_catboost)):
        if re.fullmatch(pattern, kind(record)):
            return read(record, options)
    raise InputError(f"a {kind(record)} is not read from a skops archive; save it with its own `save_model`")


def _read_xgboost(wrapper: Record, options: Options) -> Ensemble:
    if not hasattr(wrapper, "_Booster"):
        raise InputError(_NOT_FITTED)
    buffer = wrapper._Booster.handle
    if not buffer.startswith(b"{"):
        raise InputError("XGBoost saved its old binary format here; export `get_booster().save_model('model.json')`")
    saved = read_json(buffer) if buffer.startswith(b'{"') else read_ubjson(buffer)
    refuse_unknown(saved, "Config Model", "the Booster")  # the first holds the settings of its training
    document = saved["Model"]
    # As `save_model` would write it, since a classifier has a cut-off of its own.
    role = "classifier" if kind(wrapper).endswith("Classifier") else "regressor"
    document["learner"].setdefault("attributes", {})["scikit_learn"] = f'{{"_estimator_type": "{role}"}}'
    if options.missing is None:
        options = replace(options, missing=checked_missing(wrapper.missing))
    ensemble = xgboost.read(document, options)
    ensemble.notes = [note for note in ensemble.notes if "does not save its `missing=`" not in note]  # the wrapper does
    if hasattr(wrapper, "_le"):  # in 1.x, the classes may have names
        _name_classes(ensemble, wrapper._le.classes_.tolist())
    return ensemble


def _read_lightgbm(wrapper: Record, options: Options) -> Ensemble:
    booster = wrapper._Booster
    if booster is None:
        raise InputError(_NOT_FITTED)
    if wrapper._other_params.get("pred_early_stop"):
        raise InputError("with pred_early_stop, `predict` skips trees for some rows; turn it off")
    text = booster._handle if hasattr(booster, "_handle") else booster.handle  # its name before 4.0
    ensemble = lightgbm.read(text.encode(), options)
    rounds = len(ensemble.trees) // len(ensemble.base)
    if 0 < booster.best_iteration < rounds and not options.all_trees:
        raise InputError("it holds trees past its best iteration; export `booster_.save_model('model.txt')`")
    if kind(wrapper).endswith("Classifier"):
        if ensemble.link.name not in ("sigmoid", "softmax"):
            raise InputError("its objective gives no classes; export `booster_.save_model('model.txt')`")
        _name_classes(ensemble, wrapper._classes.tolist())
    return ensemble


def _read_catboost(wrapper: Record, options: Options) -> Ensemble:
    if "__model" not in vars(wrapper):
        raise InputError(_NOT_FITTED)
    return catboost.read(vars(wrapper)["__model"], options)


def _name_classes(ensemble: Ensemble, names: list[Any]) -> None:
    if len(names) != max(2, len(ensemble.base)):
        raise InputError(f"the wrapper names {len(names)} classes, but the trees have {len(ensemble.base)} score(s)")
    ensemble.classes = names


def has_decision_function(estimator: Any) -> bool:
    """Whether a LightGBM classifier has that method, which a calibration may then prefer to probabilities.

    It came in 4.7. A record does not name its release, but that is also the first to store this attribute.
    """
    if isinstance(estimator, Record):
        return kind(estimator).endswith("Classifier") and hasattr(estimator, "_fitted_with_feature_names")
    return hasattr(estimator, "decision_function")


def calibrates_old_lightgbm(records: Sequence[Record]) -> bool:
    """Whether the archive holds a calibration that prefers scores, and a fitted LightGBM classifier from before 4.7."""
    fitted = [each for each in records if kind(each) == "lightgbm.sklearn.LGBMClassifier" and each._Booster is not None]
    is_calibrated = any(kind(each) == "CalibratedClassifierCV" and release_of(each) < LOG_ODDS_FROM for each in records)
    return is_calibrated and not all(map(has_decision_function, fitted))
