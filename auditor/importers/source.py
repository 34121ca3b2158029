"""What a source is, judged by its content, and which importer reads it."""

from __future__ import annotations

import hashlib
import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from auditor.errors import InputError, at
from auditor.importers.decoding import MOST_BYTES, read_json, read_ubjson
from auditor.importers.mlflow import packaged
from auditor.importers.quantile_base import has_foreign_base
from auditor.importers.xgboost_binary import START as _XGBOOST_BINARY
from auditor.importers.xgboost_binary import read_binary
from auditor.importers.xgboost_saved import Saved, as_saved
from auditor.model.model import Model

_LIBRARIES = {
    "treeproof": "treeproof",
    "xgboost": "XGBoost",
    "xgboost_dump": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "onnx": "ONNX",
    "sklearn": "scikit-learn",
    "treelite": "treelite",
}
_SUPPORTED = (
    "an XGBoost, LightGBM or CatBoost model, ONNX, skops, a treelite checkpoint, an MLflow folder or a treeproof model"
)
_PICKLE = (
    "this looks like a pickle or joblib file, which can run any code when opened and is never loaded. Export it where "
    "you trust it, with the releases that fitted it, and give the new file. For a pipeline, or any estimator in "
    "scikit-learn's style: `import joblib, skops.io; m = joblib.load(PATH); "
    "skops.io.dump(getattr(m, 'best_estimator_', m), 'model.skops')`. For a Booster of XGBoost or LightGBM, or a "
    "CatBoost model: `import joblib; joblib.load(PATH).save_model('model.json')`"
)
# How a file starts, as regular expressions.
_UBJSON = rb"\{[LlIUi#$]"  # after the brace comes the type of a key's length, not a quotation mark
_JSON = rb"(\xef\xbb\xbf)?\s*[{\[]|\xff\xfe|\xfe\xff"  # UTF-8 with or without a byte order mark, or UTF-16
_OTHER_FORMATS = {
    "lightgbm": rb"(\xef\xbb\xbf)?\s*tree\s",
    "xgboost_dump": rb"(\xef\xbb\xbf)?\s*(booster\[0\]|0:\[|0:leaf=)",
    "catboost": rb"CBM1",
    "sklearn": rb"PK\x03\x04",  # a skops archive is a zip file
    "onnx": rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]",  # protobuf: ir_version, then another field's tag
    "treelite": rb"[\x03-\x09]\0\0\0.\0\0\0.\0\0\0",  # its release, as three 32-bit numbers
}
# Pickle protocols 2 to 5, joblib's two zlib formats, and pickle's text protocol.
_PICKLED = rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|ZF0x|c(copy_reg|sklearn|xgboost|lightgbm)"
_COMPRESSED = rb"\x1f\x8b|BZh|\xfd7zXZ|\x5d\0\0|\x04\x22\x4d\x18"  # gzip, bzip2, xz, lzma and lz4
_REFUSED = {
    _PICKLED: _PICKLE,
    _COMPRESSED: f"the file is compressed; unpack it. If it is from joblib, {_PICKLE}",
    rb"version https://git-lfs": "this is a Git LFS pointer, not the model; run `git lfs pull`",
    rb"\s*\Z": "the file is empty",
}


@dataclass(frozen=True)
class Source:
    kind: str  # the name of its importer
    content: Any  # a parsed document, a file's bytes or a fitted object
    place: str  # what errors call it
    sha256: str | None = None

    @property
    def library(self) -> str:
        return _LIBRARIES[self.kind]

    def importer(self) -> ModuleType:
        """The module that reads this kind of source. It has:

        OPTIONS: the names of the options that apply.
        read(content, options): the Ensemble.
        predictor(content, options, model): a function that asks the source library, unless there is always an obstacle.
        untested(content): a sentence if the source is from a newer release than the importer was tested on, or None.
        release(content), where a file names it: the release that saved it, as text, or None.
        obstacle(content, quick), where there can be one: why the library must not be asked, or None.

        It is imported only now, because some importers load a large library.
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
    """The Source for a path, a document or a fitted object."""
    if isinstance(source, str | os.PathLike):
        return _file_source(source)
    if isinstance(source, Model):
        return Source("treeproof", source, "the model")
    if isinstance(source, dict):
        return Source(_document_kind(source), source, "the model")
    name = type(source).__name__
    if has_foreign_base(source):
        return Source("treeproof", source, name)  # `load_model` joins its two parts
    if hasattr(source, "to_model"):
        return Source("treeproof", source.to_model(), name)
    return Source(_object_kind(source), source, name)


def model_file(path: Path) -> Path:
    """The file whose SHA-256 stands for the model at this path: the path itself, or the file in an MLflow folder."""
    with _opening(path):
        return packaged(path).file


def _file_source(path: str | os.PathLike[str]) -> Source:
    with _opening(path):
        package = packaged(Path(path))
    place = str(path if package.file == Path(path) else package.file)
    with _opening(place):
        data = _read(package.file)
        kind, content = _recognise(data)
    if kind == "xgboost" and package.as_booster and (saved := as_saved(content)):
        content = replace(saved, as_booster=True)
    return Source(kind, content, place, hashlib.sha256(data).hexdigest())


@contextmanager
def _opening(place: object) -> Iterator[None]:
    with at(place):
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot read the model: {error.strerror}") from None


def _object_kind(fitted: Any) -> str:
    """The importer for the library that defines the object's class, or the nearest of its base classes."""
    for base in type(fitted).__mro__:
        package = (base.__module__ or "").partition(".")[0]
        if package in _LIBRARIES:
            return package
    name = type(fitted).__name__
    if name == "ModelProto":
        return "onnx"
    raise InputError(f"a {name} is not a model; give a fitted tree ensemble, or the path of {_SUPPORTED}")


def _read(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise InputError("this is not a file, or a folder with MLflow's `MLmodel`; name the model file itself")
    size = path.stat().st_size
    if size > MOST_BYTES:
        raise InputError(f"the file has {size:,} bytes, and the limit is {MOST_BYTES:,}")
    return path.read_bytes()


def _recognise(data: bytes) -> tuple[str, Any]:
    """The importer for a file, and what it is given: the parsed document if there is one, or else the bytes."""
    if re.match(_XGBOOST_BINARY, data, re.DOTALL):  # first, as it can start with any byte
        return "xgboost", Saved(read_binary(data), binary=data)
    if re.match(_UBJSON, data):
        document = read_ubjson(data)
        return _document_kind(document), document
    if re.match(_JSON, data):
        if b", ..., " in data and re.match(rb'\[\s*{\s*"nodeid"', data):
            raise InputError("the dump leaves out some of each leaf's values; use `booster.save_model('model.json')`")
        document = read_json(data)
        return _document_kind(document), document
    for kind, start in _OTHER_FORMATS.items():
        if re.match(start, data, re.DOTALL):
            return kind, data
    for start, cause in _REFUSED.items():
        if re.match(start, data):
            raise InputError(cause)
    raise InputError(f"the file is not a model that treeproof reads; give {_SUPPORTED}")


def _document_kind(document: Any) -> str:
    if isinstance(document, list) and document and isinstance(document[0], dict) and "nodeid" in document[0]:
        return "xgboost_dump"
    keys = set(document) if isinstance(document, dict) else set()
    if "learner" in keys:
        return "xgboost"
    if keys & {"oblivious_trees", "features_info"}:
        return "catboost"
    if "tree_info" in keys:
        raise InputError("LightGBM cannot load its own `dump_model` JSON; export it: `booster.save_model('model.txt')`")
    if keys & {"format", "features", "trees"}:
        return "treeproof"
    raise InputError(f"the JSON is not a model; use the library's `save_model`, and give {_SUPPORTED}")
