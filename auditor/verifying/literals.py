"""Whether stored literals spell out their term, in today's wording or in that of an earlier release."""

from __future__ import annotations

from collections.abc import Sequence

from auditor.model.term import Term
from auditor.questions.results import Input


def spell_out(literals: Sequence[str] | None, term: Term, row: Input | None, features: Sequence[str] | None) -> bool:
    """Whether they are the term's exact literals, or else those that are rounded for any `row` that it explains.

    Only a result that lists its `features` has rounded ones, which come in that order.
    """
    if features in (None, term.features) and literals in (term.exact_literals, term.former_literals):
        return True
    return features is not None and literals == term.rounded(row, features).literals
