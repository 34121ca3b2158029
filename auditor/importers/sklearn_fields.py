"""The attributes of scikit-learn's estimators whose meaning is known, from release 1.0 to 1.10.

Each is either read by the importer or has no part in a prediction. Before adding a name, see what `predict` does
with it.
"""

from __future__ import annotations

from typing import Any

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.fields import refuse_unknown
from auditor.importers.sklearn_records import Record, check_known, kind

_ATTRIBUTES = {
    "DecisionTree": "_categorical_counts _categorical_encoder _preprocessor categorical_features ccp_alpha "
    "class_weight classes_ criterion is_categorical_ max_depth max_features max_features_ max_leaf_nodes "
    "min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf monotonic_cst n_classes_ "
    "n_outputs_ random_state splitter tree_",
    "RandomForest": "_categorical_counts _categorical_encoder _n_samples _n_samples_bootstrap _preprocessor "
    "_estimator _sample_weight base_estimator base_estimator_ bootstrap categorical_features ccp_alpha class_weight "
    "classes_ criterion estimator "
    "estimator_ estimator_params estimators_ is_categorical_ max_depth max_features max_leaf_nodes max_samples "
    "min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf monotonic_cst n_classes_ "
    "n_estimators n_jobs n_outputs_ oob_decision_function_ oob_prediction_ oob_score oob_score_ random_state verbose "
    "warm_start",
    "GradientBoosting": "_loss _n_classes _rng alpha ccp_alpha classes_ criterion estimator estimator_ "
    "estimator_params estimators_ init init_ learning_rate loss max_depth max_features max_features_ max_leaf_nodes "
    "min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf n_classes_ n_estimators "
    "n_estimators_ n_iter_no_change n_trees_per_iteration_ oob_improvement_ oob_score_ oob_scores_ random_state "
    "loss_ subsample tol train_score_ validation_fraction verbose warm_start",
    "HistGradientBoosting": "_baseline_prediction _bin_mapper _feature_subsample_rng _fitted_with_sw _in_fit "
    "_is_categorical_remapped _label_encoder _loss _n_features _predictors _preprocessor _random_seed _scorer "
    "_use_validation_data categorical_features class_weight classes_ do_early_stopping_ early_stopping "
    "interaction_cst is_categorical_ l2_regularization learning_rate loss max_bins max_depth max_features max_iter "
    "max_leaf_nodes min_samples_leaf monotonic_cst n_iter_no_change n_trees_per_iteration_ quantile random_state "
    "scoring tol train_score_ validation_fraction validation_score_ verbose warm_start",
    "Dummy": "_strategy class_prior_ classes_ constant constant_ n_classes_ n_outputs_ quantile random_state "
    "sparse_output_ strategy",
    "Pipeline": "memory steps transform_input verbose",
    "FrozenEstimator": "estimator",
    "CalibratedClassifierCV": "base_estimator calibrated_classifiers_ classes_ cv ensemble estimator method n_jobs",
    "_Calibrated": "base_estimator calibrators classes estimator method",
    "_SigmoidCalibration": "a_ b_",
    "_TemperatureScaling": "beta_",
    "IsotonicRegression": "X_max_ X_min_ X_thresholds_ f_ increasing increasing_ out_of_bounds y_max y_min "
    "y_thresholds_",
    "FixedThreshold": "estimator estimator_ pos_label response_method threshold",
    "TunedThresholdClassifierCV": "_curve_scorer best_score_ best_threshold_ cv cv_results_ estimator estimator_ "
    "n_jobs random_state refit response_method scoring store_cv_results thresholds",
    "TransformedTarget": "_training_dim check_inverse func inverse_func regressor regressor_ transformer transformer_",
    "Bagging": "_estimator _max_features _max_samples _n_samples _sample_weight _seeds base_estimator base_estimator_ "
    "bootstrap bootstrap_features classes_ estimator estimator_ estimator_params estimators_ estimators_features_ "
    "max_features max_samples n_classes_ n_estimators n_jobs oob_decision_function_ oob_prediction_ oob_score "
    "oob_score_ random_state verbose warm_start",
    "Voting": "classes_ estimators estimators_ flatten_transform le_ n_jobs named_estimators_ verbose voting weights",
    "MultiOutput": "classes_ estimator estimators_ n_jobs",
    "OneVsRest": "classes_ estimator estimators_ label_binarizer_ n_jobs verbose",
    "AdaBoost": "_estimator algorithm base_estimator base_estimator_ classes_ estimator estimator_ estimator_errors_ "
    "estimator_params estimator_weights_ estimators_ learning_rate loss n_classes_ n_estimators random_state",
    "Stacking": "_label_encoder _le _n_feature_outs classes_ cv estimators estimators_ final_estimator "
    "final_estimator_ n_jobs named_estimators_ passthrough stack_method stack_method_ verbose",
    "Search": "_checked_cv_orig _n_samples_orig aggressive_elimination all_cv_results_ best_estimator_ best_index_ "
    "best_params_ best_score_ cv cv_results_ error_score estimator factor max_resources max_resources_ min_resources "
    "min_resources_ multimetric_ n_candidates n_candidates_ n_iter n_iterations_ n_jobs n_possible_iterations_ "
    "n_remaining_candidates_ n_required_iterations_ n_resources_ n_splits_ param_distributions param_grid "
    "pre_dispatch random_state refit refit_time_ resource return_train_score scorer_ scoring verbose",
    "TreePredictor": "binned_left_cat_bitsets nodes raw_left_cat_bitsets",
}
_SAME_AS = {
    "ExtraTree": "DecisionTree",
    "ExtraTrees": "RandomForest",
    "GridSearchCV": "Search",
    "RandomizedSearchCV": "Search",
    "HalvingGridSearchCV": "Search",
    "HalvingRandomSearchCV": "Search",
}
_NODE_FIELDS = (
    "feature impurity left_cat_bitset left_child missing_go_to_left n_node_samples right_child split_kind threshold "
    "weighted_n_node_samples"
)
_HISTOGRAM_NODE_FIELDS = (
    "bin_threshold bitset_idx count depth feature_idx gain is_categorical is_leaf left missing_go_to_left "
    "num_threshold right value"
)


def family(estimator: Any) -> str:
    """The name that a regressor and its classifier share."""
    return kind(estimator).removesuffix("Regressor").removesuffix("Classifier")


def check_attributes(estimator: Any) -> None:
    known = _ATTRIBUTES.get(_SAME_AS.get(family(estimator), family(estimator)))
    if known is None:
        raise InputError(f"{kind(estimator)} is not supported here")
    check_known(estimator, known)


def tree_arrays(estimator: Any) -> tuple[Array, Array]:
    """The record of each node of a decision tree, and a row of values for each."""
    check_attributes(estimator)
    tree = estimator.tree_
    state = vars(tree) if isinstance(tree, Record) else tree.__getstate__()  # the compiled class has no attributes
    refuse_unknown(state, "max_depth node_count nodes values", "it")
    nodes, values = state["nodes"], state["values"]
    refuse_unknown(nodes.dtype.names or (), _NODE_FIELDS, "each node", "field")
    if not state["node_count"] == len(nodes) == len(values):
        raise InputError("it has another number of nodes than it says")
    return nodes, values.reshape(len(nodes), -1)


def histogram_nodes(predictor: Any) -> Array:
    """The record of each node of one of HistGradientBoosting's trees."""
    check_attributes(predictor)
    nodes: Array = predictor.nodes
    refuse_unknown(nodes.dtype.names or (), _HISTOGRAM_NODE_FIELDS, "each node", "field")
    return nodes
