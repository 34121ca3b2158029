"""Whether stored literals spell out their term, in today's wording or in that of an earlier release."""

from __future__ import annotations

from collections.abc import Sequence

from auditor.model.term import Term
from auditor.questions.results import Input


def spell_out(literals: Sequence[str] | None, term: Term, row: Input | None = None) -> bool:
    """Whether they are the term's exact literals, or else those that are rounded for the `row` that it explains.

    The order of rounded literals is only a guide to the reader, and is not checked.
    """
    if literals in (term.exact_literals, term.former_literals):
        return True
    if row is None or not isinstance(literals, list):
        return False
    return sorted(literals) == sorted(term.rounded(row).literals)
