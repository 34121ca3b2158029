"""The kinds of check.

To add a kind: subclass `Check`, list it in KINDS, describe its keys in schema/case.json, and give trusted/bundle a
reader for its question, a judge that recomputes its verdict, and words for both.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from auditor.case.case import Case
from auditor.case.checks.base import Check
from auditor.case.checks.bound import Bound
from auditor.case.checks.changes import Contrast, Robust
from auditor.case.checks.explain import Explain
from auditor.case.checks.pairs import Drift, Monotone, Sensitivity
from auditor.errors import InputError

KINDS: dict[str, type[Check]] = {
    kind.kind: kind for kind in (Explain, Contrast, Robust, Bound, Sensitivity, Monotone, Drift)
}


def read_checks(case: Case, budget: Mapping[str, Any]) -> list[Check]:
    """A `budget` from the command line overrides the case's."""
    checks: dict[str, Check] = {}
    for index, entry in enumerate(case.document.content["checks"]):
        with case.document.at("checks", index):
            kinds = [key for key in entry if key in KINDS]
            if len(kinds) != 1:
                raise InputError(f"a check has exactly one of the keys {', '.join(KINDS)}")
            if entry["name"] in checks:
                raise InputError(f"two checks are named {entry['name']!r}; give each its own name")
        checks[entry["name"]] = KINDS[kinds[0]](case, index, budget)
    return list(checks.values())
