"""Functions that follow the trees. What can be is folded into the leaves and a plain link; the rest becomes a chain."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.columns import Array
from auditor.importers.ensemble import Ensemble
from auditor.model.link import Link
from auditor.model.stages import Affine, Named, Stage, YeoJohnson, check_stage, rises, through

_PLAIN_LINKS = ("exp", "sigmoid")  # that are also stages
_LARGEST_SHIFT = 64  # of a score, that folding a factor into it may cause


class Rescaling(NamedTuple):
    """From the library's scores to the imported model's."""

    times: float = 1.0
    plus: float = 0.0

    def __call__(self, scores: Array) -> Array:
        return np.asarray(scores, np.float64) * self.times + self.plus

    def then(self, later: Rescaling) -> Rescaling:
        return Rescaling(self.times * later.times, self.plus * later.times + later.plus)


def append(ensemble: Ensemble, stages: Sequence[Stage]) -> Rescaling:
    """Make the ensemble predict what the stages make of its present prediction."""
    for stage in stages:
        check_stage(stage)
    done = Rescaling()
    waiting = [stage for stage in stages if stage != Affine(1, 0)]
    while waiting and (rescaling := _folded(ensemble, waiting[0])):
        done = done.then(rescaling)
        del waiting[0]
    if not waiting:
        return done
    link = ensemble.link
    if link.as_stages is None:
        raise InputError(f"a further function cannot follow the {link.name} link; audit the model without it")
    chain = [*link.as_stages, *waiting]
    _require_defined(chain, score_range(ensemble))
    if not rises(chain):
        done = done.then(rescale(ensemble, -1, 0))
        chain.insert(0, Affine(-1, 0))
    ensemble.link = Link.chain(*chain)
    return done


def rescale(ensemble: Ensemble, times: float, plus: float) -> Rescaling:
    """Make the score times · score + plus, and allow for the roundings that this adds."""
    for tree in ensemble.trees:
        tree.value = np.asarray(tree.value, np.float64) * times
    scaled_base = np.asarray(ensemble.base, np.float64) * times
    ensemble.base = scaled_base + plus
    ensemble.extra_operations += 4
    ensemble.slack *= abs(times)
    if plus != 0:  # it may cancel a base that the library has already added, with its share of every rounding
        ensemble.slack += ensemble.rounding * float(np.abs(scaled_base).max() + abs(plus))
    return Rescaling(times, plus)


def _folded(ensemble: Ensemble, stage: Stage) -> Rescaling | None:
    """Fold one stage into the leaves or the link. None if that cannot be done."""
    link = ensemble.link
    match stage:
        case Affine(times, plus) if link.name == "identity":
            return rescale(ensemble, times, plus)
        case Named(name) if link.name == "identity" and name in _PLAIN_LINKS:
            ensemble.link = Link(name)
            return Rescaling()
        case Affine(times, 0) if link.name == "exp" and times > 0:
            shift = math.log(times) / link.scale
            return rescale(ensemble, 1, shift) if abs(shift) < _LARGEST_SHIFT else None
    return None


def score_range(ensemble: Ensemble) -> Array:
    """Two numbers between which every output's score lies."""
    ends = np.array([ensemble.base, ensemble.base], np.float64)
    for tree in ensemble.trees:
        leaves = tree.value[tree.left < 0]
        ends[:, list(tree.outputs)] += leaves.min(axis=0), leaves.max(axis=0)
    return np.array([ends.min(), ends.max()])


def _require_defined(chain: Sequence[Stage], ends: Array) -> None:
    """Refuse a chain that some score may take to a logarithm's pole, past which a library gives NaN.

    Only a logit may give an infinite number, and then a later stage must make it finite again.
    """
    is_unbounded = False
    for stage in chain:
        before, ends = ends, through([stage], ends)
        has_pole = isinstance(stage, YeoJohnson) or stage == Named("log")
        leaves_probabilities = stage == Named("logit") and not 0 <= before.min() <= before.max() <= 1 + 1e-9
        if leaves_probabilities or (has_pole and not np.isfinite(ends).all()):
            raise InputError(
                f"a function after the trees is not defined on all of {before.min():.6g} to {before.max():.6g}, which "
                "the leaves can add up to, so the prediction may be NaN; audit the model without that function"
            )
        is_unbounded = (is_unbounded or stage == Named("logit")) and not np.isfinite(ends).all()
    if is_unbounded:
        raise InputError(
            "the model can give a probability of 0 or 1, whose log-odds are infinite; limit the result, as `min` and "
            "`max` do for `points`"
        )
