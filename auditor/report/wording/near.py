"""Words for `near`."""

from __future__ import annotations

from collections import Counter

from auditor.model.moves import Moves
from auditor.model.term import Term
from auditor.questions.near import Neighbourhood
from auditor.questions.results import Input
from auditor.report import words
from auditor.report.wording.moves import moving

_FEWEST_TO_JOIN = 3  # numbers with the same move; fewer are named


def covered(near: Neighbourhood) -> str:
    """As in "the inputs that are reached from one of 12 real rows by moving income by up to 5%"."""
    count = near.digest.size
    moves = _in_brief(near)
    if not moves:
        return "one real row, as it is" if count == 1 else f"{count:,} real rows, as they are"
    rows = "one real row" if count == 1 else f"one of {count:,} real rows"
    return f"the inputs that are reached from {rows} by {moving(moves)}"


def _in_brief(near: Neighbourhood) -> Moves:
    """The moves other than 0. If every number has one, as under "*", the commonest is given once, after the rest."""
    moves = {name: move for name, move in near.moves.items() if move is None or move.amount > 0}
    numbers = [variable.name for variable in near.space.variables if variable.low and not variable.formula]
    if not numbers or any(name not in moves for name in numbers):
        return moves
    ((usual, count),) = Counter(moves[name] for name in numbers).most_common(1)
    if count < _FEWEST_TO_JOIN:
        return moves
    exceptions = {name: move for name, move in moves.items() if name not in numbers or move != usual}
    label = "every number" if count == len(numbers) else "every other number"
    return exceptions | {label: usual}


def with_cover(sentence: str, near: Neighbourhood | None) -> str:
    """A verdict, and then which inputs it is about."""
    return f"{sentence} The check covers only {covered(near)}." if near else sentence


def confinement(term: Term, near: Neighbourhood | None) -> str:
    """To follow "every input" or "some input". It is the input that meets the term, and the row need not."""
    clauses = [f" where {term}"] if term.parts else []
    if near:
        clauses.append(" near a real row")
    return ",".join(clauses)


def label_of_inputs(term: Term, near: Neighbourhood | None) -> str:
    """A few words for a question's inputs, beside their range."""
    label = words.conjunction(term.literals)
    if near is None:
        return label
    return f"{label}, near a real row" if term.parts else "any input near a real row"


def near_row(number: int | None) -> str:
    """To follow a witness."""
    return "" if number is None else f" (near row {number})"


def some_values(shown: Input, witness: Input) -> str:
    """Those that are `shown` of a witness."""
    rest = len(witness) - len(shown)
    return words.values(shown) + (f" and {words.count(rest, 'more value')}" if rest else "")


def for_input(values: str, number: int | None, row_id: str | None) -> str:
    """A witness that is no real row, and the row that it is near."""
    near = "" if number is None else f" (near row {number}{f', id {row_id}' if row_id else ''})"
    return f"for {values}{near}"
