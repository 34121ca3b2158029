"""Where early releases of LightGBM predict otherwise than later ones do from the same file.

A file does not name its release, but its layout shows the period:

    2.0.7 to 2.0.11   no `version`
    2.0.12 to 2.1.2   version=v2, and no "end of trees"
    2.2               version=v2
"""

from __future__ import annotations

import numpy as np

from auditor.errors import InputError
from auditor.importers.lightgbm_text import Parts

# Any number this small is zero to LightGBM.
_ZERO = float(np.float32(1e-35))
_EARLY_ZERO = float(np.float32(1e-15))
_IDENTITY = "regression regression_l1 huber fair quantile quantile_l2 mape lambdarank"
_PRINTED_ERROR = 1e-4  # relative, and well beyond that of the six digits of internal_value


def largest_zero(parts: Parts) -> float:
    return _ZERO if "version" in parts.heading else _EARLY_ZERO


def squares_huber(parts: Parts) -> bool:
    """Whether the objective is huber and its prediction the signed square. Later releases ignore its `sqrt`."""
    return parts.heading.get("objective") == "huber sqrt" and not parts.marks_end


def averages_predictions(parts: Parts) -> bool:
    """Whether it is a forest whose objective has a link, but whose leaves are predictions already, as up to 2.2.2."""
    heading = parts.heading
    has_link = heading.get("objective", "regression") not in _IDENTITY.split()
    if "average_output" not in heading or not has_link or heading.get("version") in ("v3", "v4"):
        return False
    if not parts.marks_end:
        return True
    squares = "sqrt" in heading["objective"].split()
    trained_by_2_2 = "\nparameters:" in parts.tail  # and not merely saved again by it
    if trained_by_2_2 and any(_holds_scores(block, squares) for block in parts.blocks):
        return False
    raise InputError(
        "LightGBM applies a forest's link only from 2.2.3, and this file may be from either side of that. If you "
        "deploy with 2.2.2 or earlier, delete its line `objective=`; otherwise load and save it with a current release"
    )


def _holds_scores(block: dict[str, str], squares: bool) -> bool:
    """Whether a forest's tree cannot be from 2.2.2 or earlier, when each node held the mean of its rows' targets.

    Under any link but the square those targets are never negative. Nor is a mean below the least of its positive parts.
    """
    least = np.array(block["leaf_value"].split(), np.float64).min()
    if least < 0:
        return not squares
    below_root = np.array(block.get("internal_value", "").split()[1:], np.float64)
    return bool((below_root < least * (1 - _PRINTED_ERROR)).any())


def later_reading(parts: Parts) -> str | None:
    """A clause on what later releases do otherwise with the file, or None if they predict the same."""
    if averages_predictions(parts):
        return "from 2.2.3, LightGBM applies a link to this forest's predictions"
    if squares_huber(parts):
        return "from 2.1.2, LightGBM no longer squares this model's score"
    if largest_zero(parts) != _ZERO:
        return "from 2.0.12, LightGBM no longer takes every number within 1e-15 of zero for zero"
    return None
