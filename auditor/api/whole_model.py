"""The Python interface to the questions about all inputs. docs/whole-model.md is its manual."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from auditor.algorithms import compare
from auditor.algorithms.comparison import Comparison
from auditor.algorithms.context import Context
from auditor.algorithms.guarantee import Guarantee
from auditor.algorithms.profile import Profile, profile
from auditor.algorithms.robust import Moves, Robustness, robust
from auditor.algorithms.sample import Encoded
from auditor.importers import load_model
from auditor.model.domain import Settings
from auditor.model.model import Model
from auditor.model.rows import encode_rows
from auditor.model.space import Space, Where
from auditor.model.two_models import shared_space
from auditor.solvers.budget import Budget


class WholeModel:
    """Part of `Auditor`. In each method `where` confines the claim, and `rows` are real rows to try first."""

    model: Model
    _features: Settings | None
    _context: Context

    def _budget(self) -> Budget:
        raise NotImplementedError

    def _ready(self) -> Budget:
        self._context.both_ways(0)  # compile before the clock starts
        return self._budget()

    def sensitivity(
        self,
        vary: str | Sequence[str],
        *,
        at_most: float | None = None,
        decision: bool = False,
        cutoff: float | None = None,
        where: Where = None,
        rows: Any = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
    ) -> Comparison:
        """Changing only these features moves the prediction by `at_most`, or keeps the `decision`.

        With neither, just find the largest change. With `exact=False`, stop at the verdict.
        """
        space = self._context.space
        term, encoded = space.where(where), None if rows is None else encode(space, rows)
        return compare.sensitivity(
            self._context, vary, term, self._ready(),
            at_most=at_most, decision=decision, cutoff=cutoff, output=output, raw=raw, rows=encoded, exact=exact,
        )  # fmt: skip

    def monotone(
        self,
        feature: str,
        direction: str = "increasing",
        *,
        tolerance: float = 0,
        where: Where = None,
        rows: Any = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
    ) -> Comparison:
        """Raising the feature never lowers the prediction (or, if `decreasing`, raises it) by more than `tolerance`."""
        space = self._context.space
        term, encoded = space.where(where), None if rows is None else encode(space, rows)
        return compare.monotone(
            self._context, feature, term, self._ready(),
            direction=direction, tolerance=tolerance, output=output, raw=raw, rows=encoded, exact=exact,
        )  # fmt: skip

    def drift(
        self,
        previous: Any,
        *,
        at_most: float | None = None,
        decision: bool = False,
        cutoff: float | None = None,
        where: Where = None,
        rows: Any = None,
        output: int | str | None = None,
        raw: bool = False,
        exact: bool = True,
        rename: Mapping[str, str] | None = None,
    ) -> Comparison:
        """This model and `previous` differ by `at_most`, or make the same `decision`.

        Features match by name or, where one model has no names, by place. `rename` maps its names to this model's.
        """
        space = shared_space(self.model, load_model(previous), self._features, rename)
        term, encoded = space.where(where), None if rows is None else encode(space, rows)
        return compare.drift(
            Context(space, self._context.solver), term, self._ready(),
            at_most=at_most, decision=decision, cutoff=cutoff, output=output, raw=raw, rows=encoded, exact=exact,
        )  # fmt: skip

    def robust(self, rows: Any, moves: Moves, *, where: Where = None, **guarantee: Any) -> Robustness:
        """For one row or each of a table's, moves such as {"income": 100, "age": "5%"} keep the guarantee.

        The guarantee is as for `explain`, and the timeout is per row.
        """
        space = self._context.space
        asked = Guarantee.of(guarantee)
        return robust(self._context, encode(space, rows), moves, space.where(where), asked, self._budget)

    def profile(
        self, feature: str, *, where: Where = None, steps: int = 20, output: int | str | None = None
    ) -> Profile:
        """The guaranteed range of the prediction on each category of a feature, or on `steps` stretches of it."""
        index = self.model.output(output)
        self._context.both_ways(index)
        return profile(self._context, feature, self._context.space.where(where), index, self._budget(), steps)


def encode(space: Space, rows: Any) -> Encoded:
    """From a table with named columns, a 2-D array or a list of rows; or from one row."""
    return encode_rows(space.features, rows, space.groups, keep_unseen=True)
