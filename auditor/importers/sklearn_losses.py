"""What the loss of scikit-learn's boosting decides: the link, and the scores that the trees are added to."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import logit

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.sklearn_fields import check_attributes
from auditor.importers.sklearn_records import kind
from auditor.importers.sklearn_releases import least_prior
from auditor.model.link import Link

# A loss holds its link. That of GradientBoosting did not before 1.4, nor that of histogram boosting before 1.1.
_LINKS = {
    Link(): "IdentityLink LeastSquares LeastSquaresError LeastAbsoluteDeviation LeastAbsoluteError HuberLossFunction "
    "QuantileLossFunction",
    Link("exp"): "LogLink Poisson",
    Link("sigmoid"): "LogitLink BinomialDeviance BinaryCrossEntropy",
    Link("sigmoid", 2.0): "HalfLogitLink ExponentialLoss",
    Link("softmax"): "MultinomialLogit MultinomialDeviance CategoricalCrossEntropy",
}


def _loss(estimator: Any) -> Any:
    return estimator._loss if hasattr(estimator, "_loss") else estimator.loss_


def link_of_loss(estimator: Any) -> Link:
    loss = _loss(estimator)
    name = kind(getattr(loss, "link", loss))
    for link, names in _LINKS.items():
        if name in names.split():
            return link
    raise InputError(f"the link {name} is not supported")


def first_scores(boosting: Any) -> Array:
    """The scores that GradientBoosting starts from, by the library's own operations."""
    start = boosting.init_
    if isinstance(start, str):  # which would be "zero"
        return np.zeros(boosting.estimators_.shape[1])
    if kind(start) not in ("DummyRegressor", "DummyClassifier") or start.strategy in ("stratified", "uniform"):
        raise InputError(f"init={kind(start)} is not supported: the trees must start from a constant")
    check_attributes(start)
    if kind(start) == "DummyRegressor":
        return np.ravel(start.constant_).astype(np.float64)
    least = least_prior(boosting)
    priors = np.clip(_probabilities(start), least, 1 - least)
    link = link_of_loss(boosting)
    holds_link = hasattr(_loss(boosting), "link")
    if link.name == "softmax":
        geometric_mean = np.exp(np.mean(np.log(priors)))
        return np.asarray(np.log(priors / geometric_mean if holds_link else priors))
    second = priors[1:]
    log_odds = logit(second) if holds_link else np.log(second / (1 - second))
    return np.asarray(log_odds / link.scale)


def _probabilities(dummy: Any) -> Array:
    priors = np.asarray(dummy.class_prior_, np.float64)
    if dummy.strategy == "prior":
        return priors
    if dummy.strategy == "most_frequent":
        return np.asarray(np.arange(len(priors)) == priors.argmax(), np.float64)
    return np.asarray(dummy.classes_ == dummy.constant, np.float64)
