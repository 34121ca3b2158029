"""Opens a CatBoost model in any of its forms. A fitted model or a .cbm file is turned into JSON by CatBoost."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from auditor.errors import InputError
from auditor.importers.catboost_binary import tables_in_binary
from auditor.importers.catboost_tables import FREQUENCIES, MEANS, Table, tables_in_json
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
_SEVERAL_TARGETS = ("MultiRMSE", "MultiRMSEWithMissingValues", "MultiLogloss", "MultiCrossEntropy")


class Saved(NamedTuple):
    document: dict[str, Any]
    tables: list[Table]  # one for each entry of `ctrs`

    @property
    def loss(self) -> Any:
        """A sum of models has no settings of its own, but names its loss."""
        info = self.document["model_info"]
        if "params" in info:
            return info["params"]["loss_function"]["type"]
        if "loss_function" not in info:
            raise InputError("it names no loss, so its link is unknown; sum only models that have the same loss")
        return read_json(info["loss_function"].encode())["type"]

    @property
    def has_fractional_sums(self) -> bool:
        """Whether a table of means holds a sum that is not whole. CatBoost saves those in JSON, but misreads them."""
        return any((table.counts % 1).any() for table in self.tables if table.kind in MEANS)

    @property
    def json_may_lose_tables(self) -> bool:
        """Whether two statistics that share a table in JSON may each have had their own. See catboost_binary.py."""
        entries = self.document["features_info"].get("ctrs") or ()
        names = [entry["identifier"] for entry in entries if entry["ctr_type"] not in FREQUENCIES]
        if len(set(names)) == len(names):
            return False
        info = self.document["model_info"]
        trainings = [info[key] for key in info if key.rpartition(":")[2] == "params"]
        return self.loss in _SEVERAL_TARGETS or any(map(_divides_the_target_in_two_ways, trainings))


def _divides_the_target_in_two_ways(training: dict[str, Any]) -> bool:
    """Whether one list of statistics has two of a type, which cut the target into different classes."""
    settings = training.get("cat_feature_params", {})
    lists = [settings.get("simple_ctrs", ()), settings.get("combinations_ctrs", ())]
    for listed in [*lists, *settings.get("per_feature_ctrs", {}).values()]:
        ways = {(each["ctr_type"], str(each.get("target_binarization"))) for each in listed}
        if len({kind for kind, _ in ways}) < len(ways):
            return True
    return False


def opened(content: Any) -> Saved:
    """`content` is a JSON document, the bytes of a .cbm file, or a fitted model."""
    if isinstance(content, dict):
        return Saved(content, tables_in_json(content))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(content, bytes):
            _convert(content, folder)
        else:
            _export(content, folder)
        document = read_json((folder / "model.json").read_bytes())
        has_statistics = document["features_info"].get("ctrs")
        return Saved(document, tables_in_binary((folder / "model.cbm").read_bytes()) if has_statistics else [])


def _export(fitted: Any, folder: Path) -> None:
    from catboost import CatBoostError

    if not fitted.is_fitted():
        raise InputError("it is not fitted; call `fit` first")
    if fitted.get_text_feature_indices() or fitted.get_embedding_feature_indices():
        raise InputError(_NO_TEXT)
    try:
        fitted.save_model(str(folder / "model.json"), format="json")
        fitted.save_model(str(folder / "model.cbm"))
    except CatBoostError as error:
        raise InputError(f"CatBoost cannot save this model, so it cannot be read: {error!s:.200}") from None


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
    same_packages = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    try:
        done = subprocess.run(command, cwd=folder, env=same_packages, capture_output=True, timeout=MOST_SECONDS)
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
