"""The moves of `robust` and `near`."""

from auditor.model.moves import Move, Moves, around

__all__ = ["Move", "Moves", "around"]
