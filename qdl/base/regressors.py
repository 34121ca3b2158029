"""Any scikit-learn regressor as the base."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import Pipeline

from qdl.base.folds import folds_of
from qdl.density import Floats

PROBES = 1000  # more than a column can have labels


def fit_regressor(regressor: Any, X: Any, y: Floats, weights: Floats | None) -> tuple[Any, Floats]:
    """A fitted copy of the regressor, and the cross-fitted predictions."""
    keywords = {} if weights is None else {_weight_keyword(regressor): weights}
    try:
        copy = clone(regressor)
    except RuntimeError as error:
        raise ValueError(f"scikit-learn cannot copy the base ({error}); give a list there as a tuple") from None
    predictions = cross_val_predict(copy, X, y, cv=PredefinedSplit(folds_of(len(y))), params=keywords)
    return copy.fit(X, y, **keywords), np.asarray(predictions, np.float64).reshape(len(y))


def _weight_keyword(regressor: Any) -> str:
    """What its `fit` calls the weights. A pipeline passes them to its last step, and a search to what it tunes."""
    if isinstance(regressor, Pipeline):
        name, last = regressor.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    parameters = inspect.signature(regressor.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
        raise ValueError(f"the base, a {type(regressor).__name__}, takes no sample_weight; choose one that does")
    is_search = hasattr(regressor, "refit") and hasattr(regressor, "estimator")
    return _weight_keyword(regressor.estimator) if is_search else "sample_weight"


def probes(frame: pd.DataFrame) -> pd.DataFrame:
    """Invented rows with the frame's types. Each column goes through its own values at random, and has every label."""
    random = np.random.default_rng(0)
    columns = []
    for _, column in frame.items():
        distinct = column.drop_duplicates()
        places = np.resize(random.permutation(len(distinct)), PROBES)
        columns.append(distinct.iloc[random.permutation(places)].reset_index(drop=True))
    return pd.concat(columns, axis=1)
