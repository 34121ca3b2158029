"""What a judge returns. A kind of check that has more to tell extends one of these."""

from collections import Counter
from dataclasses import dataclass, field

from auditor.trusted.bundle.records import Record
from auditor.trusted.certificates import Checked


@dataclass(frozen=True)
class Finding:
    status: int  # PROVEN, REFUTED or UNDECIDED, before any waiver
    measured: bool = field(default=False, kw_only=True)  # no limit was tested: PROVEN means that a figure is exact


@dataclass(frozen=True)
class ModelFinding(Finding):
    """Of a check about all inputs."""

    claim: Checked | None  # on which the status rests


@dataclass(frozen=True)
class RowsFinding(Finding):
    """Of a check in which each row has a status of its own. The check's status is the worst of those."""

    rows: Counter[int]  # how many have each status


def was_never_answered(stated: Record) -> bool:
    """Whether the run gives an `error` in place of an answer, for a row or for a check about all inputs.

    That happens after Ctrl-C, and for a row outside the domain. Nothing is then established, so it is undecided.
    """
    stated.pass_over("error")
    return "error" in stated
