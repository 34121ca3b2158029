"""What XGBoost's scikit-learn wrappers save about themselves, as JSON in the attribute `scikit_learn`.

From release 2.0 that is only their kind. In 1.x it is every setting, and loading the file restores them. Two of those
change a prediction: `missing`, and the label encoder that turns a class's number into its name.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from auditor.errors import InputError, at
from auditor.importers.decoding import read_json
from auditor.importers.fields import refuse_unknown
from auditor.importers.options import checked_missing


@dataclass(frozen=True)
class Wrapper:
    classifier: bool = False
    missing: float | None = None  # None where only NaN is missing, or the file does not say
    classes: tuple[Any, ...] = ()  # empty where the classes go by their numbers
    tree_limit: int | None = None  # the trees of each output that early stopping keeps, up to release 1.3


def saved_wrapper(learner: dict[str, Any]) -> Wrapper:
    text = learner.get("attributes", {}).get("scikit_learn")
    if text is None:
        return Wrapper()
    with at("the attribute scikit_learn"):
        saved = read_json(text.encode())
        from_release_1 = "n_estimators" in saved
        if not from_release_1:
            refuse_unknown(saved.keys(), "_estimator_type", "it")
        return Wrapper(
            classifier=saved.get("_estimator_type") == "classifier" or "classes_" in saved,
            missing=checked_missing(saved.get("missing")),
            classes=_classes(saved),
            tree_limit=saved.get("best_ntree_limit"),
        )


def _classes(saved: dict[str, Any]) -> tuple[Any, ...]:
    listed = saved.get("classes_", [])
    if "_le" not in saved:
        if listed != list(range(len(listed))):
            raise InputError("it has named classes but no label encoder, so `predict` would not give those names")
        return ()
    encoded = saved["_le"]["classes_"]
    if not isinstance(encoded, list) or listed not in ([], encoded):
        raise InputError("its classes differ from those of its label encoder; save the model again")
    return tuple(encoded)
