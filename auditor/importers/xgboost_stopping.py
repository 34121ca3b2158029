"""How many of XGBoost's trees count after early stopping."""

from __future__ import annotations

from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.importers.trees import integers
from auditor.importers.xgboost_wrapper import saved_wrapper


def trees_up_to_best_iteration(learner: dict[str, Any], forest: dict[str, Any], outputs: int) -> int:
    """How many trees early stopping keeps; all of them if it was not used."""
    total = len(forest["trees"])
    best = learner.get("attributes", {}).get("best_iteration")
    if best is None:
        return total
    if "iteration_indptr" in forest:
        ends = integers(forest["iteration_indptr"], "iteration_indptr").tolist()
    else:
        per_iteration = outputs * _parallel_trees(learner, forest, outputs, int(best) + 1)
        ends = list(range(0, total + 1, per_iteration))
    if not 0 <= int(best) < len(ends) - 1:
        raise InputError(f"best_iteration is {best}, which is not one of the model's iterations; set `all_trees`")
    return int(ends[int(best) + 1])


def states_iterations(forest: dict[str, Any]) -> bool:
    """Whether the file says how many trees an iteration has, as from 1.6. If not, XGBoost assumes one per output."""
    return "iteration_indptr" in forest or "num_parallel_tree" in forest["gbtree_model_param"]


def _parallel_trees(learner: dict[str, Any], forest: dict[str, Any], outputs: int, iterations: int) -> int:
    """How many trees an iteration adds to each output. `iterations` is the number up to and including the best."""
    if states_iterations(forest):
        return int(forest["gbtree_model_param"]["num_parallel_tree"])
    limit = learner["attributes"].get("best_ntree_limit", saved_wrapper(learner).tree_limit)
    per_output = len(forest["trees"]) // outputs
    if outputs > 1 and per_output:  # an iteration's trees for the first output come before any for the second
        fitting = [int(np.argmax(integers(forest["tree_info"], "tree_info") != 0))]
    else:
        fitting = [count for count in range(1, per_output // max(iterations, 1) + 1) if per_output % count == 0]
    if limit is not None:
        fitting = [count for count in fitting if count * iterations == int(limit)]
    if len(fitting) != 1:
        raise InputError(
            "this file has a best iteration but, being from before XGBoost 1.6, does not show how many trees that is; "
            "set `all_trees` if you deploy them all, or else load it with a current release, and save and deploy that"
        )
    return fitting[0]
