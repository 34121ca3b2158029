"""An XGBoost model that is given as a file or a document, and not as a fitted object."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Saved:
    document: dict[str, Any]
    binary: bytes | None = None  # the file, if it is in the old binary format
    as_booster: bool = False  # it is known to be deployed as a Booster, whose `predict` ignores early stopping


def as_saved(content: Any) -> Saved | None:
    """None for a fitted object."""
    if isinstance(content, dict):
        return Saved(content)
    return content if isinstance(content, Saved) else None
