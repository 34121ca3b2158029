"""The import options for what a deployment does around the library's model, which no model file records.

In order: an offset is added to the score; a transformed target is undone, or the probability is calibrated; and the
odds become points. The cut-off is in the units of the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor import schema
from auditor.errors import InputError, at
from auditor.importers.afterwards import Rescaling, append, score_range
from auditor.importers.columns import Array
from auditor.importers.ensemble import Answer, Ensemble, Predictor
from auditor.importers.offsets import Offset, add_offset
from auditor.importers.options import Options
from auditor.importers.source import Source
from auditor.model.link import Link
from auditor.model.model import Model
from auditor.model.stages import EXPM1, Affine, Clip, Named, Stage, Table, through

WRAPPING_OPTIONS = ("offset", "target", "calibration", "points", "cutoff")
_UNDOING: dict[str, list[Stage]] = {
    "log": [Named("exp")],
    "log1p": [*EXPM1],
    "log2": [Affine(math.log(2), 0), Named("exp")],
    "log10": [Affine(math.log(10), 0), Named("exp")],
}
_POINTS_NOTE = "Points are taken not to be rounded: a whole 600 starts at 599.5."


@dataclass
class Wrapped:
    """What was done to an ensemble, so that the same can be done to its library's answers."""

    columns: int  # that the library reads
    offset: Offset | None = None
    rescaling: Rescaling = field(default_factory=Rescaling)
    stages: list[Stage] | None = None  # from the library's predictions to ours, unless those are not used

    def predictor(self, library: Predictor) -> Predictor:
        def predict(rows: Array) -> Answer:
            scores, predictions, _ = library(rows[:, : self.columns])
            if self.offset:
                scores = scores + self.offset.of(rows)[:, np.newaxis]
            if predictions is None or self.stages is None:
                return Answer(self.rescaling(scores), None)
            return Answer(self.rescaling(scores), through(self.stages, predictions))

        return predict


def checked_wrapping(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, as JSON has them. The case's schema defines them."""
    options = {key: _plain(value) for key, value in given.items() if value is not None}
    schema.validate("case", options, part="wrapping")
    return options


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not abs(value) < 1e100:
            raise InputError(f"an import option holds {value!s:.20}; give finite numbers, below 1e100")
        return float(value)
    return value


def wrap(ensemble: Ensemble, options: Mapping[str, Any]) -> Wrapped:
    """Make the ensemble predict what the deployment does."""
    wrapped = Wrapped(len(ensemble.features), stages=[])
    if "offset" in options:
        with at("offset"):
            wrapped.offset = add_offset(ensemble, options["offset"], ends_in_exp=options.get("target") == "log")
        wrapped.stages = None
    for name, change in (("target", _undo_target), ("calibration", _calibrate), ("points", _give_points)):
        if name in options:
            with at(name):
                change(ensemble, options[name], wrapped)
    if "cutoff" in options:
        with at("cutoff"):
            _require_two_classes(ensemble)
        ensemble.cutoff = options["cutoff"]
    if "cutoff" in options or "points" in options:
        _require_both_classes(ensemble)
    return wrapped


def _require_both_classes(ensemble: Ensemble) -> None:
    """A cut-off in the wrong units would make every claim about decisions true."""
    low, high = ensemble.link(score_range(ensemble))
    if not low <= ensemble.cutoff < high:
        raise InputError(
            f"the cut-off is {ensemble.cutoff:g}, but every prediction is from {low:g} to {high:g}, so all would get "
            "one class; give `cutoff` in those units"
        )


def wrapped_predictor(source: Source, model: Model, of_library: Callable[[Source, Model], Predictor]) -> Predictor:
    """Ask the library about its own model, and do to its answers what the model's options say."""
    options = dict(model.source.get("options", {}))
    wrapping = {key: options.pop(key) for key in WRAPPING_OPTIONS if key in options}
    if not wrapping:
        return of_library(source, model)
    with np.errstate(all="ignore"):
        ensemble = source.importer().read(source.content, Options.checked(**options))
        bare = Model(ensemble.document(model.source | {"options": options}))
        wrapped = wrap(ensemble, wrapping)
    return wrapped.predictor(of_library(source, bare))


def _follow(ensemble: Ensemble, stages: list[Stage], wrapped: Wrapped, from_score: bool = False) -> None:
    """Apply the stages to the prediction so far, or else to the score, in place of the link."""
    if from_score:
        ensemble.link = Link()
        wrapped.stages = None
    wrapped.rescaling = wrapped.rescaling.then(append(ensemble, stages))
    if wrapped.stages is not None:
        wrapped.stages += stages


def _require_two_classes(ensemble: Ensemble) -> None:
    if len(ensemble.base) != 1 or not len(ensemble.classes):
        raise InputError("it is for a classifier of two classes, and this model is not one")


def _undo_target(ensemble: Ensemble, target: Any, wrapped: Wrapped) -> None:
    if len(ensemble.classes):
        raise InputError("it is for a regressor, and this model is a classifier")
    stages: list[Stage] = _UNDOING[target] if isinstance(target, str) else [Affine(target["scale"], target["mean"])]
    _follow(ensemble, stages, wrapped)


def _calibrate(ensemble: Ensemble, given: Mapping[str, Any], wrapped: Wrapped) -> None:
    _require_two_classes(ensemble)
    stages: list[Stage]
    if given.keys() == {"of", "slope", "intercept"}:
        stages = [Affine(given["slope"], given["intercept"]), Named("sigmoid")]
    elif given.keys() == {"of", "x", "y"}:
        stages = [Table(given["x"], given["y"])]
    else:
        raise InputError("give `slope` and `intercept` for a sigmoid, or else the points `x` and `y` of a table")
    _follow(ensemble, stages, wrapped, from_score=given["of"] == "score")
    ensemble.cutoff = 0.5


def _give_points(ensemble: Ensemble, scale: Mapping[str, Any], wrapped: Wrapped) -> None:
    """More points mean better odds of the first class. So that class is now the one above the cut-off."""
    _require_two_classes(ensemble)
    factor = scale["double"] / math.log(2)
    at_even_odds = scale["at"] - factor * math.log(scale["odds"])
    limits: list[Stage] = []
    if "min" in scale or "max" in scale:
        limits = [Clip(scale.get("min", -1e100), scale.get("max", 1e100))]
    of_probability: list[Stage] = [Named("logit"), Affine(-factor, at_even_odds)]
    if not 0 < ensemble.cutoff < 1:
        raise InputError("it needs a model that predicts a probability, and this one gives scores; add `calibration`")
    ensemble.cutoff = float(through(of_probability, np.array(ensemble.cutoff)))
    ensemble.classes = list(ensemble.classes)[::-1]
    ensemble.notes.append(_POINTS_NOTE)
    if scale["of"] == "score":
        if ensemble.link.name != "sigmoid":
            raise InputError("this model's score is not its log-odds; say `of: probability`")
        stages = [Affine(-factor * ensemble.link.scale, at_even_odds), *limits]
        _follow(ensemble, stages, wrapped, from_score=True)
    else:
        _follow(ensemble, [*of_probability, *limits], wrapped)
