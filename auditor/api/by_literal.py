"""The steps of a profile, under their literals."""

from __future__ import annotations

from typing import Any, TypeVar

from auditor.model.term import Term

T = TypeVar("T")


class ByLiteral(dict[str, T]):
    """Its keys are literals as they are shown. It also answers to the exact ones, as earlier releases did."""

    def __init__(self, *entries: Any) -> None:
        super().__init__(*entries)
        self._shown: dict[object, str] = {}  # by an exact literal

    def add(self, literal: str, term: Term, feature: str, value: T) -> None:
        """`literal` shows what the term says of the feature."""
        self[literal] = value
        place = term.features.index(feature)
        for exact in (term.exact_literals[place], term.former_literals[place]):
            if exact != literal:
                self._shown[exact] = literal

    def __missing__(self, literal: str) -> T:
        if literal not in self:
            raise KeyError(literal)
        return self[self._shown[literal]]

    def __contains__(self, literal: object) -> bool:
        return super().__contains__(literal) or super().__contains__(self._shown.get(literal))

    def get(self, literal: str, default: Any = None, /) -> Any:
        return self[literal] if literal in self else default  # noqa: SIM401, since this is `get`
