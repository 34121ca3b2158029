"""A variable's column, cut into a few bins. A literal that a rule may use is a set of them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from auditor.case.mining.forms import Floats
from auditor.model.numbers import shortest_between, written
from auditor.model.term import Term
from auditor.model.variable import Labels, Variable

Flags = NDArray[np.bool_]

BINS = 32  # in every set, though a column may leave some unused
MISSING = BINS - 1
_OTHER = BINS - 2  # rare labels, and those that the model does not know
_QUANTILES = np.array([0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
_LEEWAY = 0.025  # how far a cut may move from its quantile, to be a round number


class Binned:
    """Numbers are cut at round values near their quantiles, and each common label has a bin."""

    def __init__(self, variable: Variable, x: Floats, sample: NDArray[np.intp]) -> None:
        """`x` has every row's number, or the index of its label. The bins are chosen on the rows in `sample`."""
        self.variable = variable
        self.x = x
        self.is_numeric = variable.feature.numeric
        present = x[sample][~np.isnan(x[sample])]
        values, counts = np.unique(present, return_counts=True)
        self.distinct = len(values)
        self._cuts: list[float] = []  # bin i has the numbers above cut i − 1, up to cut i
        self._labels: list[int] = []  # the index of each bin's label
        if not self.is_numeric:
            commonest = values[np.argsort(-counts, kind="stable")]
            self._labels = sorted(map(int, commonest[commonest < len(variable.feature.categories)][:_OTHER]))
        elif len(values) <= len(_QUANTILES) + 1:
            self._cuts = values[:-1].tolist()
        else:
            lows, highs = np.quantile(present, [_QUANTILES - _LEEWAY, _QUANTILES + _LEEWAY], method="lower").tolist()
            self._cuts = sorted({shortest_between(low, high) for low, high in zip(lows, highs)} - {values[-1]})

    def bins_of(self, x: Floats) -> NDArray[np.uint8]:
        if self.is_numeric:
            bins = np.searchsorted(self._cuts, x)
        else:
            bin_of_label = np.full(len(self.variable.feature.categories) + 1, _OTHER)
            bin_of_label[self._labels] = range(len(self._labels))
            bins = bin_of_label[np.nan_to_num(x).astype(np.intp)]
        return np.where(np.isnan(x), MISSING, bins).astype(np.uint8)

    @cached_property
    def bins(self) -> NDArray[np.uint8]:
        """The bin of every row."""
        return self.bins_of(self.x)

    def premises(self) -> Flags:
        """The sets that may follow `if`: a label, the numbers on one side of a cut, or the missing value."""
        each = np.arange(BINS)
        sets = [each == i for i in (*range(len(self._labels)), MISSING)]
        for i in range(len(self._cuts)):
            sets += [each <= i, (i < each) & (each <= len(self._cuts))]
        return np.array(sets)

    def literal(self, bins: Flags) -> str:
        """The literal of a set whose numbers are one run."""
        name = self.variable.name
        if not self.is_numeric:
            return self._label_literal(bins)
        run = np.flatnonzero(bins[:MISSING])
        if not len(run):
            return f"{name} is missing"
        above = written(self._cuts[run[0] - 1]) if run[0] else None
        at_most = written(self._cuts[run[-1]]) if run[-1] < len(self._cuts) else None
        if above and at_most:
            text = f"{above} < {name} <= {at_most}"
        elif above or at_most:
            text = f"{name} > {above}" if above else f"{name} <= {at_most}"
        else:
            return f"{name} is not missing"
        return f"{text} or missing" if bins[MISSING] else text

    def _label_literal(self, bins: Flags) -> str:
        bin_of = {index: i for i, index in enumerate(self._labels)}
        categories = enumerate(self.variable.feature.categories)
        labels = tuple(label for index, label in categories if bins[bin_of.get(index, _OTHER)])
        # Where it is shorter to name the labels that are left out, the rule leaves the unseen ones in.
        other = bool(bins[_OTHER]) or 2 * len(labels) > len(self.variable.feature.categories)
        (text,) = Term({self.variable: Labels(labels, other, bool(bins[MISSING]))}).literals
        return text


def hull(sets: Flags) -> Flags:
    """Sets of numeric bins, along the last axis, with the gaps between their numbers filled."""
    numbers = sets[..., :MISSING]
    from_first = np.logical_or.accumulate(numbers, axis=-1)
    up_to_last = np.logical_or.accumulate(numbers[..., ::-1], axis=-1)[..., ::-1]
    return np.concatenate([from_first & up_to_last, sets[..., MISSING:]], axis=-1)
