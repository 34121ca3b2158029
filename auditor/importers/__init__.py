"""From a file or a fitted object to a Model. docs/sources.md says what is supported and what is refused."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from auditor.errors import InputError, at, checks_keywords
from auditor.importers.options import Options
from auditor.importers.quantile_base import has_foreign_base, joined
from auditor.importers.source import Source, identify, reading
from auditor.importers.wrapping import WRAPPING_OPTIONS, checked_wrapping, wrap
from auditor.model.feature import Label
from auditor.model.model import Model

__all__ = ["load_model"]


@checks_keywords()
def load_model(
    source: Any,
    *,
    all_trees: bool = False,
    missing: float | None = None,
    categories: Mapping[str, Sequence[Label]] | None = None,
    base: float | Sequence[float] | None = None,
    objective: str | None = None,
    offset: Mapping[str, Any] | None = None,
    target: str | Mapping[str, float] | None = None,
    calibration: Mapping[str, Any] | None = None,
    points: Mapping[str, float] | None = None,
    cutoff: float | None = None,
) -> Model:
    """Import a path, a fitted object, a document in the model format, or anything with `to_model()`.

    all_trees: keep the trees grown after early stopping's best iteration.
    missing: the number that XGBoost was told to treat as missing, which its files do not record.
    categories: per column, the labels in the order of their codes, where the file's are absent or ambiguous.
    base, objective: XGBoost's `base_score` and `objective`, which its dumps do not record.
    offset, target, calibration, points, cutoff: what the deployment does around the model, as docs/wrappers.md says.
    """
    found = identify(source)
    with reading(found):
        options = Options.checked(all_trees, missing, categories, base, objective)
        wrapping = checked_wrapping(dict(zip(WRAPPING_OPTIONS, (offset, target, calibration, points, cutoff))))
        if has_foreign_base(source):
            if unused := {*options.to_json(), *wrapping} - {"categories"}:
                raise InputError(f"the option `{min(unused)}` does not apply to quantile trees")
            with at("its base"):
                return joined(source, load_model(source.base_, categories=categories))
        if found.kind == "treeproof":
            return _already_imported(found.content, options.to_json() | wrapping)
        return _imported(found, options, wrapping)


def _already_imported(content: Any, options: Mapping[str, Any]) -> Model:
    """The model of a document in our own format. Options may only repeat those that it was imported with."""
    model = content if isinstance(content, Model) else Model(content)
    recorded = model.source.get("options", {})
    if any(recorded.get(name) != value for name, value in options.items()):
        raise InputError("the model is already imported; give import options with its source file")
    return model


def _imported(source: Source, options: Options, wrapping: Mapping[str, Any]) -> Model:
    importer = source.importer()
    if unused := set(options.to_json()) - set(importer.OPTIONS):
        raise InputError(f"the option `{min(unused)}` does not apply to a {source.library} model")
    ensemble = importer.read(source.content, options)
    wrap(ensemble, wrapping)
    origin = {
        "library": source.library,
        "sha256": source.sha256,
        "options": {**(ensemble.options or options).to_json(), **wrapping},
        "notes": ensemble.notes,
    }
    return Model(ensemble.document({key: value for key, value in origin.items() if value}))
