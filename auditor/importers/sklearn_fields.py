"""The attributes of scikit-learn's estimators whose meaning is known, up to release 1.10.

Each is either read by the importer or has no part in a prediction. Before adding a name, see what `predict` or
`transform` does with it.
"""

from __future__ import annotations

from typing import Any

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.fields import refuse_unknown
from auditor.importers.sklearn_records import check_known
from auditor.importers.sklearn_records import kind as kind

_ATTRIBUTES = {
    "DecisionTree": "_categorical_counts _categorical_encoder _preprocessor categorical_features ccp_alpha "
    "class_weight classes_ criterion is_categorical_ max_depth max_features max_features_ max_leaf_nodes "
    "min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf monotonic_cst n_classes_ "
    "n_outputs_ random_state splitter tree_",
    "RandomForest": "_categorical_counts _categorical_encoder _n_samples _n_samples_bootstrap _preprocessor "
    "_sample_weight base_estimator bootstrap categorical_features ccp_alpha class_weight classes_ criterion estimator "
    "estimator_ estimator_params estimators_ is_categorical_ max_depth max_features max_leaf_nodes max_samples "
    "min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf monotonic_cst n_classes_ "
    "n_estimators n_jobs n_outputs_ oob_decision_function_ oob_prediction_ oob_score oob_score_ random_state verbose "
    "warm_start",
    "GradientBoosting": "_loss _n_classes _rng alpha ccp_alpha classes_ criterion estimator estimator_ "
    "estimator_params estimators_ init init_ learning_rate loss max_depth max_features max_features_ max_leaf_nodes "
    "min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf n_classes_ n_estimators "
    "n_estimators_ n_iter_no_change n_trees_per_iteration_ oob_improvement_ oob_score_ oob_scores_ random_state "
    "subsample tol train_score_ validation_fraction verbose warm_start",
    "HistGradientBoosting": "_baseline_prediction _bin_mapper _feature_subsample_rng _fitted_with_sw _in_fit "
    "_is_categorical_remapped _label_encoder _loss _n_features _predictors _preprocessor _random_seed _scorer "
    "_use_validation_data categorical_features class_weight classes_ do_early_stopping_ early_stopping "
    "interaction_cst is_categorical_ l2_regularization learning_rate loss max_bins max_depth max_features max_iter "
    "max_leaf_nodes min_samples_leaf monotonic_cst n_iter_no_change n_trees_per_iteration_ quantile random_state "
    "scoring tol train_score_ validation_fraction validation_score_ verbose warm_start",
    "Dummy": "_strategy class_prior_ classes_ constant constant_ n_classes_ n_outputs_ quantile random_state "
    "sparse_output_ strategy",
    "Pipeline": "memory steps transform_input verbose",
    "ColumnTransformer": "_columns _n_features _name_to_fitted_passthrough _remainder _transformer_to_input_indices "
    "_transformers_feature_names_out force_int_remainder_cols n_jobs output_indices_ remainder sparse_output_ "
    "sparse_threshold transformer_weights transformers transformers_ verbose verbose_feature_names_out",
    "OneHotEncoder": "_default_to_infrequent_mappings _drop_idx_after_grouping _infrequent_enabled "
    "_infrequent_indices _n_features_outs categories categories_ drop drop_idx_ dtype feature_name_combiner "
    "handle_unknown max_categories min_frequency sparse sparse_output",
    "OrdinalEncoder": "_default_to_infrequent_mappings _infrequent_enabled _infrequent_indices _missing_indices "
    "categories categories_ dtype encoded_missing_value handle_unknown max_categories min_frequency unknown_value",
    "SimpleImputer": "_fill_dtype _fit_dtype add_indicator copy fill_value indicator_ keep_empty_features "
    "missing_values statistics_ strategy",
    "MissingIndicator": "_n_features _precomputed error_on_new features features_ missing_values sparse",
    "StandardScaler": "copy mean_ n_samples_seen_ scale_ var_ with_mean with_std",
    "MinMaxScaler": "clip copy data_max_ data_min_ data_range_ feature_range min_ n_samples_seen_ scale_",
    "MaxAbsScaler": "clip copy max_abs_ n_samples_seen_ scale_",
    "RobustScaler": "center_ copy quantile_range scale_ unit_variance with_centering with_scaling",
    "VarianceThreshold": "threshold variances_",
    "SelectKBest": "k pvalues_ score_func scores_",
    "FunctionTransformer": "accept_sparse check_inverse feature_names_out func inv_kw_args inverse_func kw_args "
    "validate",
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


def tree_nodes(estimator: Any) -> Array:
    """The record of each node of a decision tree."""
    check_attributes(estimator)
    state = estimator.tree_.__getstate__()
    refuse_unknown(state, "max_depth node_count nodes values", "it")
    nodes: Array = state["nodes"]
    refuse_unknown(nodes.dtype.names or (), _NODE_FIELDS, "each node", "field")
    return nodes


def histogram_nodes(predictor: Any) -> Array:
    """The record of each node of one of HistGradientBoosting's trees."""
    check_attributes(predictor)
    nodes: Array = predictor.nodes
    refuse_unknown(nodes.dtype.names or (), _HISTOGRAM_NODE_FIELDS, "each node", "field")
    return nodes
