"""Stacking, where the last step is linear in responses that are each a sum of trees."""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.sklearn_committees import ONE_BY_ONE
from auditor.importers.sklearn_matrix import Matrix
from auditor.importers.sklearn_reading import Reader, Reading, Term, require_classifier, require_regressor, weighted_sum
from auditor.importers.sklearn_records import check_known, kind
from auditor.importers.sklearn_releases import is_binary_softmax, is_one_against_rest
from auditor.model.link import Link

_REGRESSIONS = ("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV")
_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV")
# Of these, a prediction reads `coef_` and `intercept_`, and in old releases `multi_class` and `solver`.
_LINEAR_ATTRIBUTES = (
    "C C_ Cs Cs_ _normalize _residues alpha alpha_ alpha_per_target alphas alphas_ best_score_ class_weight classes_ "
    "coef_ coefs_paths_ copy_X cv cv_results_ cv_values_ dual dual_gap_ eps fit_intercept gcv_mode intercept_ "
    "intercept_scaling l1_ratio l1_ratio_ l1_ratios l1_ratios_ max_iter mse_path_ multi_class n_alphas n_iter_ n_jobs "
    "normalize penalty positive precompute random_state rank_ refit scores_ scoring selection singular_ solver "
    "solver_ store_cv_results store_cv_values tol use_legacy_attributes verbose warm_start "
    "_C_ _Cs_ _alphas _store_cv_results"
)


def read_stacking(wrapper: Any, matrix: Matrix, read: Reader) -> Reading:
    last = wrapper.final_estimator_
    classes = getattr(wrapper, "classes_", None)
    supported = _REGRESSIONS if classes is None else _LOGISTIC
    if kind(last) not in supported:
        raise InputError(
            f"its last step is a {kind(last)}, and only with these is it known to be a sum of trees: "
            f"{', '.join(supported)}; {ONE_BY_ONE}"
        )
    if wrapper.passthrough:
        raise InputError(f"with `passthrough` it adds a multiple of each column, which no tree does; {ONE_BY_ONE}")
    check_known(last, _LINEAR_ATTRIBUTES)
    weights = np.atleast_2d(np.asarray(last.coef_, np.float64)).T  # a row for each column of the members' responses
    terms = []
    for index, (estimator, method) in enumerate(zip(wrapper.estimators_, wrapper.stack_method_, strict=True)):
        with at(f"member {index}"):
            member = read(estimator, matrix)
            _respond(member, method, is_classifier=classes is not None)
        terms.append(Term(member, weights[: member.outputs]))
        weights = weights[member.outputs :]
    if len(weights) or any(len(term.weights) != term.member.outputs for term in terms):
        raise InputError("its last step does not have a weight for each of its members' responses; fit it again")
    terms[0] = terms[0]._replace(constant=np.asarray(last.intercept_, np.float64))
    reading = weighted_sum(terms)
    if classes is not None:
        reading.ensemble.link = _logistic_link(last)
        reading.ensemble.classes = classes.tolist()
        reading.decision_scale = 1.0
    return reading


def _respond(member: Reading, method: str, is_classifier: bool) -> None:
    """Make the member's score what this method of it gives. With two classes, that is the second's probability."""
    (require_classifier if is_classifier else require_regressor)(member)
    if method == "decision_function":
        member.predict_decision_function()
    elif is_classifier and method != "predict_proba":
        raise InputError(f"the class that it picks is no sum of trees; {ONE_BY_ONE}")
    elif member.ensemble.link != Link():
        raise InputError(
            "its prediction is a curved function of a sum of trees, such as a boosted model's probability, so the "
            f"stack is no monotone function of one sum; {ONE_BY_ONE}"
        )


def _logistic_link(logistic: Any) -> Link:
    if len(logistic.classes_) == 2:
        return Link("sigmoid", 2.0 if is_binary_softmax(logistic) else 1.0)
    if is_one_against_rest(logistic):
        raise InputError(
            "its last step divides each class's probability by their total, which is no monotone function of a sum "
            f"of trees; {ONE_BY_ONE}"
        )
    return Link("softmax")
