"""Every kind of check, by the name that it has in case.json."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.findings import Finding
from auditor.trusted.bundle.kinds.bound import judge_bound, read_bound, say_of_bound
from auditor.trusted.bundle.kinds.contrast import judge_contrast, read_contrast, say_of_contrast
from auditor.trusted.bundle.kinds.crossing import judge_crossing, read_crossing, say_of_crossing
from auditor.trusted.bundle.kinds.effect import judge_effect, read_effect, say_of_effect
from auditor.trusted.bundle.kinds.explain import judge_explain, read_explain, say_of_explain
from auditor.trusted.bundle.kinds.pairs import judge_pairs, read_drift, read_monotone, read_sensitivity, say_of_pairs
from auditor.trusted.bundle.kinds.principal_reasons import (
    judge_principal_reasons,
    read_principal_reasons,
    say_of_principal_reasons,
)
from auditor.trusted.bundle.kinds.robust import judge_robust, read_robust, say_of_robust
from auditor.trusted.bundle.kinds.rulebook import judge_rulebook, read_rulebook, say_of_rulebook
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces
from auditor.trusted.bundle.records import Record


@dataclass(frozen=True)
class Kind:
    """`judge` is given the question that `read` returned. `say` is given that too, and what `judge` returned."""

    read: Callable[[Record, Spaces], CheckQuestion]
    judge: Callable[[Bundle, Any, Record], Finding]
    say: Callable[[Spaces, Any, Any], str]
    per_row: bool  # it is asked of each selected row of the table, and not once of all inputs


KINDS: dict[str, Kind] = {
    "bound": Kind(read_bound, judge_bound, say_of_bound, per_row=False),
    "sensitivity": Kind(read_sensitivity, judge_pairs, say_of_pairs, per_row=False),
    "monotone": Kind(read_monotone, judge_pairs, say_of_pairs, per_row=False),
    "drift": Kind(read_drift, judge_pairs, say_of_pairs, per_row=False),
    "crossing": Kind(read_crossing, judge_crossing, say_of_crossing, per_row=False),
    "effect": Kind(read_effect, judge_effect, say_of_effect, per_row=False),
    "explain": Kind(read_explain, judge_explain, say_of_explain, per_row=True),
    "contrast": Kind(read_contrast, judge_contrast, say_of_contrast, per_row=True),
    "principal_reasons": Kind(read_principal_reasons, judge_principal_reasons, say_of_principal_reasons, per_row=True),
    "robust": Kind(read_robust, judge_robust, say_of_robust, per_row=True),
    "rulebook": Kind(read_rulebook, judge_rulebook, say_of_rulebook, per_row=False),
}
