"""Finds the formulas that fit a sample of rows, without trying each one.

On one row, the *anchor*, the inner values of a form are sorted. For each target column and each last operand, the outer
step is solved for the inner value that it needs, and that is looked up. So n columns cost n² log n steps, and not the
n⁴ of trying three operands for every target. The few that match are tried on further rows, and then on the sample.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.case.mining.forms import Floats, Form, Inner

Ints = NDArray[np.intp]

UNROUNDED = 10  # stands for any number of decimals from here on
LOOSE = 1e-5  # the relative error of a fit, which covers a table saved with six significant digits
LEAST_SHARE = 0.95  # of a target's telling rows, that a formula must fit
_LEAST_BITS = 60  # of information in a target, so that no formula fits it by chance
_MOST_ALIKE = 0.75  # the share of a target's telling rows that have one value; past it, the column is all but a dummy
_FLOAT_NOISE = 1e-14
_SCREENING_ROWS = 8
_MOST_FITS = 6  # of one form to one target


class Fit(NamedTuple):
    target: int
    form: Form
    operands: tuple[int, ...]


class Sample:
    """Distinct rows of numeric columns, with those that have the fewest zeros and gaps first: they tell the most."""

    def __init__(self, X: Floats) -> None:
        X = np.array(list({row.tobytes(): row for row in X}.values()))
        blanks = (np.isnan(X) | (X == 0)).sum(axis=1)
        self.X = X = X[np.argsort(blanks, kind="stable")]
        self.decimals = _decimals(X)
        self.is_operand = np.zeros(X.shape[1], bool)
        self.is_target = np.zeros(X.shape[1], bool)
        self.telling = ~np.isnan(X) & (X != 0)  # per cell: it is neither blank nor its column's usual value
        self._half_unit = np.where(self.decimals < UNROUNDED, 0.5 * 10.0**-self.decimals, 0)
        self._most_error = np.zeros(X.shape[1])  # that saving the table may have added
        for column in range(X.shape[1]):
            self._study(column)

    def _study(self, column: int) -> None:
        x = self.X[:, column]
        values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
        if len(values) < 3 or np.isinf(values).any():  # constants and dummies fit far too much
            return
        self.is_operand[column] = True
        bits = -(counts * np.log2(counts / counts.sum())).sum()
        is_usual = counts > counts.sum() / 2
        self.telling[:, column] &= ~np.isin(x, values[is_usual])
        telling_counts = counts[~is_usual & (values != 0)]
        self.is_target[column] = bits >= _LEAST_BITS and telling_counts.max() <= _MOST_ALIKE * telling_counts.sum()
        # Dates and coordinates are alike in their first digits, so an error must also be small beside the spread.
        self._most_error[column] = (values[-1] - values[0]) / 1000 if self.decimals[column] else 0

    def slack(self, targets: Ints, actual: Floats) -> Floats:
        """How far a formula's result may be from the actual numbers of these columns, and still fit them."""
        size = np.abs(actual)
        from_saving: Floats = np.minimum(LOOSE * size, self._most_error[targets])
        return self._half_unit[targets] + from_saving + _FLOAT_NOISE * size


def _decimals(X: Floats) -> Ints:
    """Per column, the fewest decimals that write all its numbers, which may have been stored as float32."""
    decimals = np.full(X.shape[1], UNROUNDED)
    for count in reversed(range(UNROUNDED)):
        rounded = np.round(X, count)
        is_written = (rounded == X) | (rounded.astype(np.float32) == X) | np.isnan(X)
        decimals[is_written.all(axis=0)] = count
    return decimals


def fits(sample: Sample, forms: Sequence[Form], attempts: int, most_matches: int) -> list[Fit]:
    """The formulas that fit nearly all of the sample, to within the rounding of their targets.

    A formula that fits every row is found in the first attempt. Each further one screens on other rows, for those
    with exceptions. A target is skipped for a form if it takes more than its share of `most_matches` on its anchor.
    """
    found: dict[Fit, None] = {}
    for attempt in range(attempts):
        screen = _Screen(sample, attempt, attempts, most_matches)
        if not screen.anchored:
            continue
        for form in forms:
            passed = screen.passing(form)
            if passed.size:
                found.update(dict.fromkeys(_fitting_the_sample(sample, form, passed, most_matches)))
    return list(found)


class _Screen:
    """A few telling rows for each target. Candidates are the columns of an array: a target, and then its operands."""

    def __init__(self, sample: Sample, attempt: int, attempts: int, most_matches: int) -> None:
        self.sample = sample
        self.operands = np.flatnonzero(sample.is_operand)
        self.rows = np.zeros((sample.X.shape[1], _SCREENING_ROWS), np.intp)
        self.anchored: dict[int, list[int]] = {}  # the targets of each anchor
        for target in np.flatnonzero(sample.is_target).tolist():
            telling = np.flatnonzero(sample.telling[:, target])
            self.rows[target] = telling.take(attempt + attempts * np.arange(_SCREENING_ROWS), mode="wrap")
            self.anchored.setdefault(int(self.rows[target, 0]), []).append(target)
        self.most_per_target = most_matches // max(int(sample.is_target.sum()), 1)
        self._sorted: dict[tuple[int, Inner], tuple[Floats, Ints]] = {}

    def passing(self, form: Form) -> Ints:
        """The candidates of this form that fit their targets' rows."""
        matches = [self._matches(form, anchor, np.array(targets)) for anchor, targets in self.anchored.items()]
        candidates = np.concatenate(matches, axis=1)
        for position in range(1, _SCREENING_ROWS):
            if not candidates.size:
                break
            actual, *operands = self.sample.X[self.rows[candidates[0], position], candidates]
            candidates = candidates[:, _fits(self.sample, form, candidates[0], actual, operands)]
        return candidates[:, _is_well_formed(form, candidates)]

    def _matches(self, form: Form, anchor: int, targets: Ints) -> Ints:
        """The candidates that fit the anchor."""
        row = self.sample.X[anchor]
        inner_values, inner_operands = self._inner_values(form.inner, anchor)
        actual = row[targets, None]
        slack = self.sample.slack(targets[:, None], actual)
        ends = [actual - slack, actual + slack]  # a row per target and, once solved, a column per last operand
        if form.outer:
            ends = [form.outer.solve(end, row[self.operands]) for end in ends]
        first = inner_values.searchsorted(np.minimum(*ends), "left")
        counts = inner_values.searchsorted(np.maximum(*ends), "right") - first
        counts[counts.sum(axis=1) > self.most_per_target] = 0

        target, last = np.nonzero(counts)
        first, counts = first[target, last], counts[target, last]
        places = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
        parts = [np.repeat(targets[target], counts), *inner_operands[:, places]]
        if form.outer:
            parts.append(np.repeat(self.operands[last], counts))
        return np.array(parts)

    def _inner_values(self, inner: Inner, anchor: int) -> tuple[Floats, Ints]:
        """The finite values of an inner step on the anchor, in order, and the operands that give each."""
        if (anchor, inner) not in self._sorted:
            choices = np.indices([len(self.operands)] * inner.operands).reshape(inner.operands, -1)
            operands = self.operands[choices]
            values = inner.compute(*self.sample.X[anchor, operands])
            finite = np.flatnonzero(np.isfinite(values))
            order = finite[np.argsort(values[finite], kind="stable")]
            self._sorted[anchor, inner] = values[order], operands[:, order]
        return self._sorted[anchor, inner]


def _fits(sample: Sample, form: Form, targets: Ints, actual: Floats, operands: Sequence[Floats]) -> NDArray[np.bool_]:
    """Whether each actual number is the form's result. An undefined result fits any, since a table may fill it in."""
    result = form.compute(operands)
    is_close = np.abs(result - actual) <= sample.slack(targets, actual)
    return is_close | (np.isnan(result) & ~np.isnan(operands).any(axis=0))


def _is_well_formed(form: Form, candidates: Ints) -> NDArray[np.bool_]:
    """Per candidate, whether it leaves out its own target, and is not a needless way to write another."""
    targets, operands = candidates[0], candidates[1:]
    kept: NDArray[np.bool_] = (operands != targets).all(axis=0)
    if form.symmetric:
        kept &= operands[0] <= operands[1]
    if not form.repeats:
        kept &= np.diff(np.sort(operands, axis=0), axis=0).all(axis=0)
    return kept


def _fitting_the_sample(sample: Sample, form: Form, candidates: Ints, most_cells: int) -> Iterator[Fit]:
    """For each target, the few candidates that fit most of its telling rows."""
    for target in np.unique(candidates[0]).tolist():
        X = sample.X[sample.telling[:, target]]
        own = candidates[1:, candidates[0] == target][:, : most_cells // len(X)]
        operands = [X[:, columns] for columns in own]
        shares = _fits(sample, form, np.array([target]), X[:, [target]], operands).mean(axis=0)
        is_mostly_defined = np.isnan(form.compute(operands)).mean(axis=0) < 0.5
        shares[~is_mostly_defined] = 0
        for best in np.argsort(-shares, kind="stable")[:_MOST_FITS]:
            if shares[best] >= LEAST_SHARE:
                yield Fit(target, form, tuple(own[:, best].tolist()))
