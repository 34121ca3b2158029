"""A case that Python gives as a dict. It is read as the same keys and values would be in a file."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from auditor.case.document import MOST_DEPTH, MOST_VALUES, Document, Keys
from auditor.case.supplied import Supplied
from auditor.errors import InputError

CaseSource = str | PathLike[str] | Mapping[str, Any]
_NAME = "the case"
_QUOTED = '"'


def read_case(case: CaseSource, sources: Supplied) -> tuple[Path, Document]:
    """The file that the case's paths are relative to, and its document. A dict stands in the current folder."""
    if isinstance(case, Mapping):
        return Path("case.yaml"), MappingDocument(case, sources)
    if not isinstance(case, str | PathLike):
        raise InputError(f"a case is a path or a dict, not a {type(case).__name__}; give a model as `model=`")
    path = Path(case)
    if path.is_dir():
        path /= "case.yaml"
    return path, Document.read(path, sources)


class MappingDocument(Document):
    """The dict becomes the nodes that YAML would give, each on a line of its own. Errors name the keys of a line."""

    _whole_name = "it"

    def __init__(self, content: Mapping[str, Any], sources: Supplied) -> None:
        self._given = {"version": 1, **content}
        self._keys_by_line: list[Keys] = []
        super().__init__("", _NAME, sources=sources)

    def _compose(self, text: bytes | str) -> Any:
        return self._node(self._given, ())

    def _place(self, line: int) -> str:
        return _place_of(self._keys_by_line[line - 1])

    def _is_placed(self, error: InputError) -> bool:
        return str(error).startswith((f"{_NAME}:", f"{_NAME}, at "))

    def _node(self, value: Any, keys: Keys) -> Any:
        if len(keys) > MOST_DEPTH or len(self._keys_by_line) > MOST_VALUES:
            raise InputError(f"{_NAME}: it is past {MOST_VALUES:,} values or {MOST_DEPTH} levels")
        mark = self._mark(keys)
        if isinstance(value, Mapping):
            pairs = [(self._key((*keys, str(key))), self._node(item, (*keys, str(key)))) for key, item in value.items()]
            return yaml.MappingNode("", pairs, mark)
        if isinstance(value, list | tuple | range) or getattr(value, "ndim", None) == 1:
            items = [self._node(item, (*keys, position)) for position, item in enumerate(value)]
            return yaml.SequenceNode("", items, mark)
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str | PathLike):
            return yaml.ScalarNode("", fspath(value), mark, style=_QUOTED)
        if value is None:
            return yaml.ScalarNode("", "", mark)
        if isinstance(value, bool):
            return yaml.ScalarNode("", str(value).lower(), mark)
        if isinstance(value, int | float | date):
            return yaml.ScalarNode("", str(value), mark)
        raise InputError(
            f"{_place_of(keys)}: a case holds text, numbers, lists and dicts, and no {type(value).__name__}; give "
            "objects beside the case, as `model=`, `previous=` and `data=`, and name a file for any other"
        )

    def _key(self, keys: Keys) -> Any:
        return yaml.ScalarNode("", keys[-1], self._mark(keys), style=_QUOTED)

    def _mark(self, keys: Keys) -> Any:
        self._keys_by_line.append(keys)
        return yaml.Mark(_NAME, 0, len(self._keys_by_line) - 1, 0, None, 0)


def _place_of(keys: Keys) -> str:
    """As in "the case, at checks[0].explain"."""
    way = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return f"{_NAME}, at {way.removeprefix('.')}" if keys else _NAME
