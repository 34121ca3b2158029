"""Gets the JSON document of a fitted CatBoost model or of a .cbm file, by having CatBoost write it."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.importers.decoding import read_json

MOST_SECONDS = 300  # for CatBoost to convert a .cbm file
_NO_TEXT = "text and embedding features are not supported"
_HAS_TEXT = 3  # an exit status of the conversion
_CONVERSION = f"""
import sys, catboost
model = catboost.CatBoost().load_model("model.cbm")
if model.get_text_feature_indices() or model.get_embedding_feature_indices():
    sys.exit({_HAS_TEXT})
model.save_model("model.json", format="json")
"""


def document_of(content: Any) -> Any:
    if isinstance(content, dict):
        return content
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(content, bytes):
            _convert(content, folder)
        else:
            _export(content, folder)
        return read_json((folder / "model.json").read_bytes())


def _export(fitted: Any, folder: Path) -> None:
    if not fitted.is_fitted():
        raise InputError("it is not fitted; call `fit` first")
    if fitted.get_text_feature_indices() or fitted.get_embedding_feature_indices():
        raise InputError(_NO_TEXT)
    fitted.save_model(str(folder / "model.json"), format="json")


def _convert(data: bytes, folder: Path) -> None:
    """CatBoost believes the sizes and indices in a .cbm file, and can crash on a damaged one. So it gets a process."""
    if importlib.util.find_spec("catboost") is None:
        raise InputError(
            "only CatBoost reads a .cbm file, and it is not installed; run `pip install catboost`, or export the model "
            "where it is, with X as its training rows: "
            "`catboost.CatBoost().load_model(PATH).save_model('model.json', format='json', pool=X)`"
        )
    (folder / "model.cbm").write_bytes(data)
    command = [sys.executable, "-c", _CONVERSION]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        raise _unreadable(f"it gave no answer in {MOST_SECONDS} seconds") from None
    if done.returncode == _HAS_TEXT:
        raise InputError(_NO_TEXT)
    if done.returncode < 0:
        raise _unreadable("it crashed")
    if done.returncode:
        raise _unreadable(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])


def _unreadable(cause: str) -> InputError:
    return InputError(
        f"the installed CatBoost cannot read this .cbm file ({cause:.200}). If it is cut off or damaged, copy or save "
        "it again; if it is from a later release, upgrade CatBoost"
    )
