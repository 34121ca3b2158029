"""The attributes of scikit-learn's transformers whose meaning is known, from release 1.0 to 1.10.

Each is either read by the importer or has no part in the output. Before adding a name, see what `transform` does with
it.
"""

from __future__ import annotations

from typing import Any

from auditor.errors import InputError
from auditor.importers.sklearn_records import check_known, kind

_GROUPING = "_default_to_infrequent_mappings _infrequent_enabled _infrequent_indices"
_SCORES = "pvalues_ score_func scores_"
_ELIMINATION = "estimator estimator_ importance_getter n_features_ ranking_ step support_ verbose"
_ATTRIBUTES = {
    "Pipeline": "memory steps transform_input verbose",
    "ColumnTransformer": "_columns _n_features _name_to_fitted_passthrough _remainder _transformer_to_input_indices "
    "_transformers_feature_names_out force_int_remainder_cols n_jobs output_indices_ remainder sparse_output_ "
    "sparse_threshold transformer_weights transformers transformers_ verbose verbose_feature_names_out",
    "FeatureUnion": "_transformers_feature_names_out n_jobs transformer_list transformer_weights verbose "
    "verbose_feature_names_out",
    "FrozenEstimator": "estimator",
    "OneHotEncoder": f"{_GROUPING} _drop_idx_after_grouping _n_features_outs categories categories_ drop drop_idx_ "
    "dtype feature_name_combiner handle_unknown max_categories min_frequency sparse sparse_output",
    "OrdinalEncoder": f"{_GROUPING} _missing_indices categories categories_ dtype encoded_missing_value "
    "handle_unknown max_categories min_frequency unknown_value",
    "TargetEncoder": "_infrequent_enabled categories categories_ classes_ cv encodings_ random_state shuffle smooth "
    "target_mean_ target_type target_type_",
    "SimpleImputer": "_fill_dtype _fit_dtype add_indicator copy fill_value indicator_ keep_empty_features "
    "missing_values statistics_ strategy verbose",
    "MissingIndicator": "_n_features _precomputed error_on_new features features_ missing_values sparse",
    "StandardScaler": "copy mean_ n_samples_seen_ scale_ var_ with_mean with_std",
    "MinMaxScaler": "clip copy data_max_ data_min_ data_range_ feature_range min_ n_samples_seen_ scale_",
    "MaxAbsScaler": "clip copy max_abs_ n_samples_seen_ scale_",
    "RobustScaler": "center_ copy quantile_range scale_ unit_variance with_centering with_scaling",
    "KBinsDiscretizer": "_encoder bin_edges_ dtype encode n_bins n_bins_ quantile_method random_state strategy "
    "subsample",
    "Binarizer": "copy threshold",
    "PowerTransformer": "_scaler copy lambdas_ method standardize",
    "QuantileTransformer": "copy ignore_implicit_zeros n_quantiles n_quantiles_ output_distribution quantiles_ "
    "random_state references_ subsample",
    "FunctionTransformer": "accept_sparse check_inverse feature_names_out func inv_kw_args inverse_func kw_args "
    "validate",
    "VarianceThreshold": "threshold variances_",
    "SelectKBest": f"{_SCORES} k",
    "SelectPercentile": f"{_SCORES} percentile",
    "SelectFpr": f"{_SCORES} alpha",
    "SelectFdr": f"{_SCORES} alpha",
    "SelectFwe": f"{_SCORES} alpha",
    "GenericUnivariateSelect": f"{_SCORES} mode param",
    "SelectFromModel": "estimator estimator_ importance_getter max_features max_features_ norm_order prefit threshold",
    "RFE": f"{_ELIMINATION} n_features_to_select",
    "RFECV": f"{_ELIMINATION} cv cv_results_ min_features_to_select n_jobs scoring",
    "SequentialFeatureSelector": "cv direction estimator n_features_to_select n_features_to_select_ n_jobs scoring "
    "support_ tol",
}


def check_step(step: Any) -> None:
    if kind(step) not in _ATTRIBUTES:
        raise InputError(f"{kind(step)} is not supported here")
    check_known(step, _ATTRIBUTES[kind(step)])
