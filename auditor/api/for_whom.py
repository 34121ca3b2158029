"""Who is affected: the frames of the real rows that a result has counted. They are measured, and not proven."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from auditor.api import frames
from auditor.errors import InputError
from auditor.questions.breakdown import Breakdown, GroupCount
from auditor.questions.kinds.bound import BoundResult
from auditor.questions.pairs import PairResult
from auditor.report import notebook
from auditor.report.lines import Line
from auditor.report.plots import bars
from auditor.report.wording.breakdown import ALL_ROWS, MEASURED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

R = TypeVar("R", BoundResult, PairResult)


class Grouped:
    """For a result that has a `breakdown`, if it was given rows."""

    breakdown: Breakdown | None
    _counted = "affected"  # the name of the column of the rows that count

    def by_group(self) -> pd.DataFrame:
        """A line for each group of `by`, and a last one for all the rows."""
        found = self._required()
        counts = [*found.groups, found.whole]
        index = pd.Index([count.group or ALL_ROWS for count in counts], name=found.by)
        return frames.frame([self._group_line(count, found.whole) for count in counts], index)

    def _required(self) -> Breakdown:
        if self.breakdown is None:
            raise InputError("no rows were counted; ask again with `rows`, and with `by` for groups")
        return self.breakdown

    def _group_line(self, count: GroupCount, whole: GroupCount) -> Line:
        line: Line = {"rows": count.rows, self._counted: count.affected}
        line["share"] = count.affected / count.rows if count.rows else None
        line |= {way: count.directions.get(way, 0) for way in whole.directions}
        for prefix, rates in (("", count.rates), ("previous ", count.previous_rates)):
            for label, share in rates.shares.items() if rates else ():
                line[f"{prefix}rate {label}"] = share
                if rates and rates.ratios:
                    line[f"{prefix}ratio {label}"] = rates.ratios[label]
        return line

    @property
    def _has_groups(self) -> bool:
        return bool(self.breakdown and self.breakdown.groups)

    def _groups_html(self) -> str:
        if not self._has_groups:
            return ""
        return notebook.result("measured", f"The real rows by group ({MEASURED}):", notebook.frame(self.by_group()))

    def _plot_groups(self, ax: Axes | None, title: str) -> Axes:
        return bars.groups(ax, self._required(), title, self._counted)


class ForWhom(Grouped):
    """For a claim about all inputs."""

    _rows_index: pd.Index[Any] | None = None  # that of the rows that were given

    def affected_rows(self) -> pd.DataFrame:
        """A line for each real row that breaks the claim, the worst first, on the index of the rows."""
        listed = self._required().listed or {"row": [], "direction": []}
        assert self._rows_index is not None
        return pd.DataFrame(listed).set_axis(self._rows_index[listed["row"]])


def without_groups(result: R) -> R:
    """For words that go above the frame of the groups."""
    found = result.breakdown
    return replace(result, breakdown=found and replace(found, groups=[]))
