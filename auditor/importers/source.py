"""What a source is, judged by its content, and the options that come with it."""

from __future__ import annotations

import hashlib
import importlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.decoding import MOST_BYTES, read_json, read_ubjson
from auditor.model.feature import LARGEST, Label
from auditor.model.model import Model

_LIBRARIES = {
    "treeproof": "treeproof",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "onnx": "ONNX",
    "sklearn": "scikit-learn",
    "treelite": "treelite",
}
_SUPPORTED = (
    "XGBoost JSON or UBJSON, LightGBM text, ONNX, skops, CatBoost JSON, a treelite checkpoint or a treeproof model"
)
_PICKLE = (
    "this looks like a pickle or joblib file, which can run any code when opened and is never loaded. Export it where "
    "you trust it: `import joblib, skops.io; skops.io.dump(joblib.load(PATH), 'model.skops')`, or for XGBoost "
    "`joblib.load(PATH).save_model('model.json')`, or for LightGBM `joblib.load(PATH).booster_.save_model('model.txt')`"
)
_REFUSED = (
    (rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|ZF0x|c(copy_reg|sklearn|xgboost|lightgbm)", _PICKLE),
    (
        rb"\x1f\x8b|BZh|\xfd7zXZ|\x5d\0\0|\x04\x22\x4d\x18",
        f"the file is compressed; unpack it. If it is from joblib, {_PICKLE}",
    ),
    (rb"CBM1", "CatBoost's binary format is not read; export it: `model.save_model('model.json', format='json')`"),
    (rb"binf", "XGBoost's old binary format is not read; export it: `booster.save_model('model.json')`"),
    (rb"version https://git-lfs", "this is a Git LFS pointer, not the model; run `git lfs pull`"),
    (rb"\s*\Z", "the file is empty"),
)


@dataclass(frozen=True)
class Options:
    """What a file does not say. See `load_model`."""

    all_trees: bool = False
    missing: float | None = None
    categories: dict[str, list[Label]] = field(default_factory=dict)

    @classmethod
    def checked(cls, all_trees: Any = False, missing: Any = None, categories: Any = None) -> Options:
        if not isinstance(all_trees, bool):
            raise InputError("`all_trees` must be true or false")
        if missing is not None:
            if isinstance(missing, bool) or not isinstance(missing, int | float | np.number):
                raise InputError("`missing` must be one number")
            if abs(float(missing)) > LARGEST["float32"]:
                raise InputError("`missing` must be a finite float32 number")
            missing = None if np.isnan(missing) else float(missing)
        given = categories or {}
        if not isinstance(given, Mapping) or any(isinstance(v, str) or not np.iterable(v) for v in given.values()):
            raise InputError("`categories` must give a list of labels for each column that it names")
        return cls(all_trees, missing, {str(name): [as_label(c) for c in given[name]] for name in given})

    def to_json(self) -> dict[str, Any]:
        chosen = {"all_trees": self.all_trees or None, "missing": self.missing, "categories": self.categories or None}
        return {key: value for key, value in chosen.items() if value is not None}


def as_label(value: Any) -> Label:
    """A library's category as the model format holds it: an integer if it is one, and otherwise text."""
    value = value.item() if isinstance(value, np.generic) else value
    whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    return int(value) if whole else str(value)


@dataclass(frozen=True)
class Source:
    kind: str  # the name of its importer
    content: Any  # a parsed document, a file's bytes or a fitted object
    place: str
    sha256: str | None = None

    @property
    def library(self) -> str:
        return _LIBRARIES[self.kind]

    def importer(self) -> ModuleType:
        """The module that reads this kind of source. It has:

        OPTIONS: the names of the options that apply.
        read(content, options): the Ensemble.
        predictor(content, options, model): a function that asks the source library.
        untested(content): a sentence if the source is from a newer release than the importer was tested on, or None.
        obstacle(content, quick), where there can be one: why the library must not be asked, or None.
        """
        return importlib.import_module(f"auditor.importers.{self.kind}")


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Name the source in errors. Importers index into what they are given, so a part that is absent ends up here."""
    with at(source.place), np.errstate(all="ignore"):
        try:
            yield
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"the {source.library} model is damaged: it lacks {error}; save it again") from None
        except (ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"the {source.library} model is damaged ({error!s:.120}); save it again") from None


def identify(source: Any) -> Source:
    if isinstance(source, str | os.PathLike):
        with at(source):
            data = _read(Path(source))
            return Source(*_recognise(data), str(source), hashlib.sha256(data).hexdigest())
    if isinstance(source, Model):
        return Source("treeproof", source, "the model")
    if isinstance(source, dict):
        return Source(_document_kind(source), source, "the model")
    name = type(source).__name__
    if hasattr(source, "to_model"):
        return Source("treeproof", source.to_model(), name)
    packages = [(base.__module__ or "").partition(".")[0] for base in type(source).__mro__]
    kind = next((p for p in packages if p in _LIBRARIES), "onnx" if name == "ModelProto" else None)
    if kind is None:
        raise InputError(f"a {name} is not a model; give a fitted tree ensemble, or the path of {_SUPPORTED}")
    return Source(kind, source, name)


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError("this is not a file; name the model file itself")
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(f"the file has {size:,} bytes, and the limit is {MOST_BYTES:,}")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model: {error.strerror}") from None


def _recognise(data: bytes) -> tuple[str, Any]:
    if re.match(rb"\{[LlIUi#$]", data):
        document = read_ubjson(data)
        return _document_kind(document), document
    if re.match(rb"(\xef\xbb\xbf)?\s*[{\[]|\xff\xfe|\xfe\xff", data):
        document = read_json(data)
        return _document_kind(document), document
    for kind, start in (
        ("lightgbm", rb"(\xef\xbb\xbf)?\s*tree\s"),
        ("sklearn", rb"PK\x03\x04"),
        ("onnx", rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]"),
        ("treelite", rb"[\x03-\x09]\0\0\0.\0\0\0.\0\0\0"),
    ):
        if re.match(start, data, re.DOTALL):
            return kind, data
    cause = next((cause for start, cause in _REFUSED if re.match(start, data)), None)
    raise InputError(cause or f"the file is not a model that treeproof reads; give {_SUPPORTED}")


def _document_kind(document: Any) -> str:
    keys = set(document) if isinstance(document, dict) else set()
    if "learner" in keys:
        return "xgboost"
    if keys & {"oblivious_trees", "features_info"}:
        return "catboost"
    if "tree_info" in keys:
        raise InputError("LightGBM cannot load its own `dump_model` JSON; export it: `booster.save_model('model.txt')`")
    if keys & {"format", "features", "trees"}:
        return "treeproof"
    raise InputError(f"the JSON is not a model; use the library's `save_model`, not a dump, and give {_SUPPORTED}")
