"""Puts a range, or a largest effect, to a peer. It is given our scores over cells, and only its search is timed."""

import peers

from auditor import load_model
from auditor.model.pair import Pair
from auditor.model.space import Space
from board.records import Answer

AGREEMENT = 1e-6  # how far a peer's value may be from the true one, as a share of the leaf span


class Solver:
    def __init__(self, name):
        self._maximise = peers.BY_NAME[name]
        self._path = None

    def ask(self, question, cap):
        """Its Answer, or None if it cannot state the question."""
        if self._path != question.model.path:
            self._path = question.model.path
            self._space = Space(load_model(self._path), question.model.features)
        ask = self._range if question.kind == "range" else self._effect
        return ask(cap, **question.options)

    def _around(self, steps, output):
        value = self._space.grid.real(round(steps))
        tolerance = AGREEMENT * self._space.model.span(output)
        return [value - tolerance, value + tolerance]

    def _range(self, cap, output, term=None):
        """The maximum may take the whole cap, since without it the range is open anyway."""
        score = self._space.score(output)
        box = self._space.box(self._space.where(term))
        top = self._maximise(score, box, cap)
        if top is None:
            return None
        if top.value is None:
            return Answer(top.seconds, finished=False)
        bottom = self._maximise(-score, box, max(cap - top.seconds, 0))
        least = None if bottom.value is None else self._around(-bottom.value, output)
        values = [least, self._around(top.value, output)]
        return Answer(top.seconds + bottom.seconds, least is not None, values, {"maximum seconds": top.seconds})

    def _effect(self, cap, output, vary):
        pair = Pair(self._space, [self._space.index(vary)])
        (difference,) = pair.differences((output, output), [pair.layout.full]).on
        found = self._maximise(difference.score, difference.box, cap)
        if found is None:
            return None
        if found.value is None:
            return Answer(found.seconds, finished=False)
        return Answer(found.seconds, True, [self._around(found.value, output)])
