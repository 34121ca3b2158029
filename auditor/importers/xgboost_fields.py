"""The keys of an XGBoost document whose meaning is known, from release 1.0 on.

`attributes` is the one part left open: it holds the user's own text, and XGBoost's predictor never reads it.
"""

from __future__ import annotations

from typing import Any

from auditor.importers.fields import refuse_unknown

_KEYS = {
    "document": "learner version",
    "learner": "attributes feature_names feature_types gradient_booster learner_model_param objective",
    "learner_model_param": "base_score boost_from_average num_class num_feature num_target",
    "booster": "name model gbtree weight_drop",
    "model": "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
    "gbtree_model_param": "num_parallel_tree num_trees size_leaf_vector",
    "cats": "enc feature_segments sorted_idx",
    "list of labels": "offsets type values",
    "tree": "base_weights categories categories_nodes categories_segments categories_sizes default_left id "
    "leaf_child_counts leaf_weights left_children loss_changes parents right_children split_conditions split_indices "
    "split_type sum_hessian tree_param",
    "tree_param": "num_deleted num_feature num_nodes size_leaf_vector",
}
# These steer training alone. A new one might change the link.
_OBJECTIVE_SETTINGS = {
    "aft_loss_param": "aft_loss_distribution aft_loss_distribution_scale",
    "expectile_loss_param": "expectile_alpha",
    "lambda_rank_param": "fix_list_weight num_pairsample",
    "lambdarank_param": "lambdarank_bias_norm lambdarank_normalization lambdarank_num_pair_per_sample "
    "lambdarank_pair_method lambdarank_score_normalization lambdarank_unbiased ndcg_exp_gain",
    "poisson_regression_param": "max_delta_step",
    "pseduo_huber_param": "huber_slope",  # as 1.6 spells it
    "pseudo_huber_param": "huber_slope",
    "quantile_loss_param": "quantile_alpha",
    "reg_loss_param": "scale_pos_weight",
    "softmax_multiclass_param": "num_class",
    "tweedie_regression_param": "tweedie_variance_power",
}
_POSITION_BIAS = "ti+ tj-"  # learned in unbiased ranking, and used only to train further
_FEATURE_TYPES = "c q i int float"


def known(part: dict[str, Any], what: str) -> dict[str, Any]:
    """`part`, once it is seen to have only the keys of a `what`."""
    refuse_unknown(part.keys(), _KEYS[what], f"the {what}")
    return part


def check_learner(document: dict[str, Any]) -> None:
    """Check everything around the booster."""
    learner = known(known(document, "document")["learner"], "learner")
    known(learner["learner_model_param"], "learner_model_param")
    refuse_unknown(learner.get("feature_types", ()), _FEATURE_TYPES, "a feature", "type")
    objective = learner["objective"]
    refuse_unknown(objective.keys(), " ".join(["name", _POSITION_BIAS, *_OBJECTIVE_SETTINGS]), "the objective")
    for group, settings in _OBJECTIVE_SETTINGS.items():
        refuse_unknown(objective.get(group, ()), settings, f"the objective's {group}")


def check_forest(forest: dict[str, Any]) -> None:
    """Check everything in the booster's model but its trees."""
    known(forest, "model")
    known(forest["gbtree_model_param"], "gbtree_model_param")
    for labels in known(forest.get("cats", {}), "cats").get("enc", ()):
        known(labels, "list of labels")
