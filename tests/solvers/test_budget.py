"""A budget's clock, memory and display. The time and the process's memory are made up, so nothing here waits."""

import io
import itertools
import json
import math
import sys
from types import SimpleNamespace

import psutil
import pytest

from auditor import Auditor, InputError, load_model
from auditor.algorithms.closing import watching_end
from auditor.algorithms.context import UP
from auditor.algorithms.means import Means
from auditor.model.space import Space
from auditor.report.closing import in_words
from auditor.solvers import budget as budget_module
from auditor.solvers import cost, monitor
from auditor.solvers.budget import Budget, Overtime
from auditor.solvers.formula import Formula
from auditor.solvers.monitor import MEGABYTE, Closing
from auditor.solvers.oracle import Answer
from auditor.solvers.search import Search
from auditor.solvers.seconded import Seconded
from tests.api.test_tables import Terminal
from tests.solvers.test_oracles import small
from tests.solvers.test_rough import OPPOSED
from tests.support.cases import audit, checked_run, read
from tests.support.paths import LOAN, ROOT


@pytest.fixture
def machine(monkeypatch):
    """Set its `seconds` and its `megabytes`. Each look at the clock takes a `tick`."""
    machine = SimpleNamespace(seconds=0.0, tick=0.0, megabytes=500)

    def now():
        machine.seconds += machine.tick
        return machine.seconds

    monkeypatch.setattr(budget_module, "time", SimpleNamespace(monotonic=now))
    monkeypatch.setattr(monitor, "resident_bytes", lambda: machine.megabytes * MEGABYTE)
    return machine


@pytest.fixture
def large_indexes(monkeypatch):
    """That of OPPOSED, which has 6 nodes, takes 120 MB for both directions."""
    monkeypatch.setattr(cost, "_BYTES_PER_NODE", 10 * MEGABYTE)


def test_memory_counts_from_the_start_and_stops_every_share(machine):
    budget = Budget(60, memory=100)
    share = budget.share(0.5)
    machine.seconds, machine.megabytes = 1, 599
    assert not share.spent
    machine.seconds, machine.megabytes = 2, 601
    assert share.spent and budget.spent
    assert (budget.reason, budget.timed_out) == ("memory", False)


def test_a_step_that_cannot_be_stopped_is_taken_only_if_the_whole_question_has_room(machine):
    budget = Budget(10, memory=100)
    assert budget.share(0.01).affords(seconds=5, size=99 * MEGABYTE)
    assert not budget.share(0.5).affords(seconds=11)
    assert budget.reason == "timeout"
    assert not budget.affords(size=101 * MEGABYTE)
    assert budget.reason == "memory"


def test_overtime_ends_soon_after_the_question_and_charges_it_nothing(machine):
    budget = Budget(10, nodes=5)
    overtime = Overtime(budget.share(0.1))
    overtime.charge(1000)
    machine.seconds = 10.1
    assert not overtime.spent and budget.used == 0
    machine.seconds = 11
    assert overtime.spent


def test_the_tasks_share_the_time_of_the_index(monkeypatch):
    monkeypatch.setattr("auditor.algorithms.means.cost_of", lambda *_: cost.Cost(seconds=4.3, size=0))
    model = Auditor(LOAN).model
    assert Means(1, None, None).after_preparing(model, indexes=1, tasks=1).lacks == "time"
    assert Means(1, None, None).after_preparing(model, indexes=1, tasks=40) == Means(1, None, None)
    shared = Means(1, None, None).after_preparing(model, indexes=1, tasks=10)
    assert shared.lacks is None and 10 * shared.timeout + 4.3 <= 10 * 1.2 + 1


def test_what_z3_decides_is_left_open_if_the_search_does_not_prove_it_in_time():
    truth = small(3)
    box = truth.layout.full
    highest = max(values[0] for values in truth.table.values())
    search = Search(truth.scores)
    oracle = Seconded(Formula(truth.scores), search)
    assert oracle.decide(box, {0: highest}, Budget(), prove=True).proof

    search.decide = lambda *_, **__: Answer(decided=False)
    assert not oracle.decide(box, {0: highest}, Budget(), prove=True).decided
    peak = oracle.maximise(0, box, Budget())
    assert peak.proof and peak.value == highest <= peak.ceiling


@pytest.mark.parametrize(
    ("limit", "status", "reason"), [(20, "proven", None), (9, "refuted", None), (15, "undecided", "memory")]
)
def test_with_no_room_for_the_index_easy_claims_are_still_decided(limit, status, reason, large_indexes):
    found = Auditor(OPPOSED, memory=100).bound(at_most=limit)
    assert (found.status, found.reason) == (status, reason)


def test_a_question_stops_once_it_has_taken_its_memory(machine, monkeypatch):
    gained = itertools.count(step=200 * MEGABYTE)
    monkeypatch.setattr(monitor, "resident_bytes", lambda: next(gained))
    machine.tick = 1
    found = Auditor(OPPOSED, solver="z3", memory=100).bound(at_most=15)
    assert (found.status, found.reason) == ("undecided", "memory")


def test_the_memory_flag(large_indexes, tmp_path, capsys):
    model = tmp_path / "opposed.json"
    model.write_text(json.dumps(OPPOSED))
    assert audit(capsys, "bounds", model, "--at-most", 15)[0] == 0
    status, out, _ = audit(capsys, "bounds", model, "--at-most", 15, "--memory", 100)
    assert status == 3 and "the memory limit was reached" in out
    status, _, err = audit(capsys, "bounds", model, "--memory", 0)
    assert status == 2 and "--memory" in err


def test_memory_in_a_case_reaches_the_report_and_verifies(large_indexes, tmp_path):
    (tmp_path / "opposed.json").write_text(json.dumps(OPPOSED))
    case = tmp_path / "case.yaml"
    case.write_text(
        "version: 1\nmodel: opposed.json\ndefaults: {memory: 100}\nchecks:\n"
        "  - {name: small, bound: {at_most: 15}}\n"
        "  - {name: large, bound: {at_most: 15}, memory: 1000}\n"
    )
    folder = checked_run(case).folder
    checks = read(folder / "report.json")["checks"]
    assert [(check["status"], check["reason"]) for check in checks] == [("undecided", "memory"), ("proven", None)]
    assert [check["budget"]["memory"] for check in read(folder / "case.json")["checks"]] == [100, 1000]
    assert "A memory limit shaped some results" in (folder / "report.html").read_text("utf-8")
    assert checked_run(case, memory=1000).exit_status == 0


@pytest.mark.parametrize("memory", [0, -5, math.nan, "much"])
def test_a_memory_limit_must_be_a_positive_number(memory):
    with pytest.raises(InputError, match="memory"):
        Auditor(LOAN, memory=memory)


def test_the_display_waits_a_second_and_repeats_nothing(machine):
    shown = []
    budget = Budget(60, display=shown.append)
    share = budget.share(0.5)
    share.where = "x > 1"
    search = share.watched(lambda value, ceiling: share.show(Closing("highest", value, ceiling, "output")))
    for machine.seconds, bounds in ((0.5, (1, 9)), (1.5, (2, 8)), (2.5, (2, 8)), (3.5, (3, 4))):
        search.share(0.5).tell(*bounds)
        assert not search.spent
    assert shown == [Closing("highest", 2, 8, "output", "x > 1"), Closing("highest", 3, 4, "output", "x > 1")]


@pytest.mark.parametrize(("ends", "units"), [((1, 2), "output"), ((20, 40), "score"), ((20, 20), "output")])
def test_a_range_is_shown_in_scores_where_a_sigmoid_hides_its_gap(ends, units):
    space = Space(load_model(ROOT / "conformance/sources/risk.json"))
    budget = Budget(display=lambda closing: None)
    watching_end(space, UP, budget).tell(*(end << space.grid.k for end in ends))
    assert budget.monitor.latest.units == units


@pytest.mark.parametrize(
    ("closing", "words"),
    [
        (Closing("change", 1.9234, 2.3111, "output"), "largest change: between 1.92 and 2.31"),
        (Closing("lowest", 12341.0, 12344.0, "score"), "lowest score: between 12,341 and 12,344"),
        (Closing("change", 5.0, math.inf, "percent"), "largest change: at least 5%"),
        (Closing("least change", -0.0, 0.0, "output", "age > 30"), "least change where age > 30: 0"),
    ],
)
def test_bounds_are_shown_with_the_digits_that_tell_them_apart(closing, words):
    assert in_words(closing) == words


@pytest.mark.parametrize(("progress", "is_terminal"), [(True, True), (True, False), (False, True)])
def test_a_long_question_shows_its_bounds_only_on_a_terminal(progress, is_terminal, machine, monkeypatch):
    """Z3 halves the gap between a prediction of 10 and a ceiling of 20."""
    machine.tick = 0.5
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Terminal() if is_terminal else io.StringIO())
    assert Auditor(OPPOSED, solver="z3", timeout=None, progress=progress).evaluate().exact
    written = sys.stderr.getvalue()
    assert "highest prediction: between 10 and 15" in written if progress and is_terminal else written == ""


def test_the_resident_memory_is_that_which_psutil_reads():
    assert monitor.resident_bytes() == pytest.approx(psutil.Process().memory_info().rss, rel=0.05)
