"""An MLflow model folder: its file `MLmodel` says which other file is the model."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auditor.errors import InputError, at, some_of

DESCRIPTION = "MLmodel"
MOST_BYTES = 2**20
# Each flavour's key for its file. MLflow keeps scikit-learn's name for it even where it is a skops archive.
_FILE_KEYS = {"xgboost": "data", "lightgbm": "data", "catboost": "data", "onnx": "data", "sklearn": "pickled_model"}
_BOOSTER = "xgboost.core.Booster"  # what MLflow loads if `model_class` is absent


@dataclass(frozen=True)
class Packaged:
    file: Path
    as_booster: bool = False  # MLflow predicts with XGBoost's Booster, and not with a scikit-learn wrapper


def packaged(path: Path) -> Packaged:
    """The model's file, where `path` is an MLflow folder or its description. Any other path is that file itself."""
    description = path / DESCRIPTION if path.is_dir() else path
    if description.name != DESCRIPTION or not description.is_file():
        return Packaged(path)
    folder = description.parent
    flavours = _flavours(description)
    name = next((name for name in _FILE_KEYS if name in flavours), None)
    if name is None:
        raise InputError(
            f"MLflow's flavours here are {some_of(list(flavours))}; treeproof reads {some_of(list(_FILE_KEYS))}. "
            "If the folder holds a tree ensemble, name its file, and proofs will cover that alone"
        )
    settings = flavours[name]
    relative = settings.get(_FILE_KEYS[name]) if isinstance(settings, dict) else None
    if not isinstance(relative, str) or not relative.isprintable():
        raise InputError(f"{DESCRIPTION} does not name the {name} model's file under `{_FILE_KEYS[name]}`")
    file = folder / relative
    with at(f"{DESCRIPTION} names {relative!r:.100}"):
        if not file.is_file() or not file.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                "that is not a file inside the folder; copy the whole folder, with files in place of links"
            )
    return Packaged(file, as_booster=name == "xgboost" and settings.get("model_class", _BOOSTER) == _BOOSTER)


def _flavours(description: Path) -> dict[str, Any]:
    import yaml

    size = description.stat().st_size
    if size > MOST_BYTES:
        raise InputError(f"{DESCRIPTION} has {size:,} bytes, and the limit is {MOST_BYTES:,}")
    try:
        content = yaml.load(description.read_bytes(), yaml.BaseLoader)  # which builds only text, lists and mappings
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{DESCRIPTION} is not valid YAML: {' '.join(str(error).split()):.200}") from None
    flavours = content.get("flavors") if isinstance(content, dict) else None
    if not isinstance(flavours, dict) or not flavours:
        raise InputError(f"{DESCRIPTION} lists no `flavors`, so MLflow did not write it; name the model file itself")
    return flavours
