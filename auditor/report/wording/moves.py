"""Words for moves."""

from __future__ import annotations

from auditor.model.moves import Move, Moves
from auditor.model.numbers import written
from auditor.report import words

_MOST_MOVES = 8  # that a sentence names


def moving(moves: Moves) -> str:
    """As in "moving income by up to 5% and job freely"."""
    parts = [f"{name} {_how_far(move)}" for name, move in moves.items()]
    if len(parts) > _MOST_MOVES:
        parts[_MOST_MOVES:] = [words.count(len(parts) - _MOST_MOVES, "more feature")]
    return f"moving {' and '.join(parts)}"


def _how_far(move: Move | None) -> str:
    if move is None:
        return "freely"
    return f"by up to {written(move.amount)}{'%' if move.relative else ''}"
