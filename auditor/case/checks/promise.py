"""The guarantee of a check per row, and what checks per row share in their summaries."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, fields, replace

from auditor.algorithms.compare import paired_outputs
from auditor.algorithms.context import Context
from auditor.algorithms.guarantee import KINDS, Guarantee
from auditor.algorithms.phrases import rounding
from auditor.algorithms.quantiles import BETWEEN, Quantiles
from auditor.case.case import Case
from auditor.case.checks.base import Bench, Json
from auditor.errors import InputError, at
from auditor.model.goal import Goal
from auditor.model.space import Row
from auditor.report import words

KEYS = [field.name for field in fields(Guarantee)]
SHOWN = 3  # rows of each sort in the details


class Promise:
    """`asked` is the guarantee as data, and `words` is the same in a clause."""

    def __init__(self, given: Json, case: Case) -> None:
        model, keys = case.spaces["model"].model, {key: given[key] for key in KEYS if key in given}
        self.quantiles: Quantiles | None = None
        self.reads: list[str] = []
        if "quantiles" in given:
            if keys.keys() - {"output"}:
                raise InputError(f"`quantiles` is a guarantee, so it takes no `raw` and none of {KINDS}")
            setting = given["quantiles"] if isinstance(given["quantiles"], dict) else {"model": given["quantiles"]}
            self._about = case.add_model(setting["model"])
            self.reads.append(self._about)
            with at(setting["model"]):
                self.quantiles = Quantiles(case.models[self._about], setting.get("between", BETWEEN))
            keys["at_least"] = 0  # each row has its own interval
        self.guarantee = Guarantee(**keys)
        free = self.guarantee.cutoff is None and self.guarantee.output is None
        rivals = self.guarantee.decision and free and len(model.classes) == len(model.outputs)
        self.output = None if rivals else model.output(self.guarantee.output)
        self.allowance = case.spaces["model"].grid.allowance(self.output or 0)
        self.asked = asdict(self.guarantee) | {"output": self.output, "quantiles": None}
        self.words = words.promise(self.guarantee, model, self.output)
        if self.quantiles:
            self.asked |= {"at_least": None, "quantiles": {"model": self._about, "between": self.quantiles.between}}
            low, high = (f"{level * 100:g}" for level in self.quantiles.between)
            self.words = f"{words.subject(model, self.output or 0)} stays in the row's {low}–{high}% quantile interval"
            self.words += " (interpolated between the nearest quantiles)" * self.quantiles.interpolated

    def about_points(self, rows: int) -> str:
        """A sentence on the rows whose interval is one point. Only their exact sums are proven to stay at it."""
        if not rows or not self.allowance:
            return ""
        return f" For {words.count(rows, 'row')} the interval is one point, which holds{rounding(2 * self.allowance)}."

    def compare(self, case: Case) -> None:
        """Get ready to put the same guarantee to the previous model."""
        self.reads.append("previous")
        self.asked["previous_output"] = (
            None if self.output is None else paired_outputs(case.spaces["pair"], self.output)[1]
        )

    def prepare(self, bench: Bench, about: str = "model") -> None:
        context = bench.contexts[about]
        context.directions(self._about_model(about).goal(context, (0,) * len(context.space.variables)))

    def _about_model(self, about: str) -> Guarantee:
        return self.guarantee if about == "model" else replace(self.guarantee, output=self.asked["previous_output"])

    def for_row(self, row: int, bench: Bench, about: str = "model") -> Guarantee:
        if not self.quantiles:
            return self._about_model(about)
        with at("for the quantile model"):
            interval = self.quantiles.interval(bench.rows[self._about][row])
        return replace(self._about_model(about), at_least=None, interval=interval)

    def question(self, row: int, bench: Bench, about: str = "model") -> tuple[Context, Row, Goal]:
        context, values, guarantee = bench.contexts[about], bench.rows[about][row], self.for_row(row, bench, about)
        goal = guarantee.goal(context, context.space.point(values))
        context.directions(goal)  # compile before the clock starts
        return context, values, goal


def is_point(row: Json) -> bool:
    """Whether the row was asked about an interval of one point."""
    low, high = row["interval"] or (None, None)
    return low is not None and low == high and row["reason"] != "outside"


def share(unproven: Counter[str], total: int) -> str:
    proven = total - unproven.total()
    return f"{proven:,} of {words.count(total, 'row')}" if unproven else words.each(total, "row")


def causes(unproven: Counter[str]) -> str:
    return "".join(f" For {words.count(n, 'row')}, {words.REASONS[why]}." for why, n in unproven.most_common())
