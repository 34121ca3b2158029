"""A question gives what one of its parts leaves of the budget to those that are open, and works only on the clock."""

import random

import pytest

from auditor import Auditor, checker
from auditor.algorithms.context import Context
from auditor.algorithms.turns import equal_turns, turns
from auditor.solvers.budget import Budget
from auditor.solvers.oracle import Grown
from auditor.solvers.search import Search
from tests.support.ensembles import inputs, random_document
from tests.support.pairs import checked
from tests.support.paths import LOAN

NODES = 1_000_000


def finished(schedule, needs):
    """The tasks that get all the nodes they need in one turn, and the nodes that are used in all."""
    budget, done = Budget(nodes=NODES), set()
    for task, share in schedule(range(len(needs)), lambda task: task not in done, budget):
        if share.nodes >= needs[task]:
            done.add(task)
        share.charge(min(share.nodes, needs[task]))
    return done, budget.used


@pytest.mark.parametrize("schedule", [turns, equal_turns])
@pytest.mark.parametrize("needs", [(850_000, 10), (10, 850_000), (10, 850_000, 10), (400_000, 400_000)])
def test_the_hard_tasks_get_what_the_easy_ones_leave(schedule, needs):
    assert finished(schedule, needs)[0] == set(range(len(needs)))


@pytest.mark.parametrize("schedule", [turns, equal_turns])
def test_the_budget_is_used_up_while_a_task_is_open(schedule):
    assert finished(schedule, (2 * NODES, 10, 2 * NODES)) == ({1}, pytest.approx(NODES))


def test_two_hopeless_tasks_get_about_half_each():
    budget, spent = Budget(nodes=NODES), {"a": 0, "b": 0}
    for task, share in equal_turns("ab", lambda task: True, budget):
        spent[task] += share.nodes
        share.charge(share.nodes)
    assert spent == pytest.approx({"a": NODES / 2, "b": NODES / 2}, rel=0.11)


def test_a_task_that_gives_up_with_budget_to_spare_has_no_second_turn():
    assert [task for task, _ in equal_turns("ab", lambda task: True, Budget())] == ["a", "b"]


@pytest.mark.parametrize("hard", [0, 1])
def test_an_easy_verdict_leaves_the_budget_to_the_hard_end_of_the_range(hard, monkeypatch):
    maximise = Search.maximise

    def costly(oracle, which, box, budget, start=None):
        peak = maximise(oracle, which, box, Budget(), start)
        needed = 0.85 * NODES if which == hard else 10
        budget.charge(min(budget.nodes, needed))
        return peak if budget.nodes >= needed else peak._replace(ceiling=peak.ceiling + 1)

    monkeypatch.setattr(Search, "maximise", costly)
    found = Auditor(LOAN, timeout=None, nodes=NODES).bound(at_most=10_000)
    assert (found.status, found.range.exact) == ("proven", True)


def test_an_explanation_may_take_the_whole_budget(monkeypatch):
    given = []
    grow = Search.grow
    auditor = Auditor(LOAN, timeout=None, nodes=NODES)
    auditor.evaluate()  # the first oracle of a process grows a box of its own, to compile
    monkeypatch.setattr(Search, "grow", lambda *arguments: given.append(arguments[2].nodes) or grow(*arguments))
    auditor.explain({"income": 2200, "status": "employed", "married": True}, within=250)
    assert given == [NODES]


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("seed", range(6))
def test_when_g_gets_nowhere_the_start_keeps_its_proof(seed, monkeypatch, tmp_path):
    """Otherwise writing the certificate would search again, with no limit."""
    document = random_document(seed, trees=8)
    rows = random.Random(seed).choices(inputs(document), k=40)
    auditor = Auditor(document)
    auditor.evaluate()
    proof = Context.proof
    monkeypatch.setattr(Search, "grow", lambda oracle, task, budget: Grown(task.box, (), {}))
    monkeypatch.setattr(Context, "proof", lambda *a: proof(*a) if a[-1] else pytest.fail("a proof was searched again"))

    book = auditor.rulebook(rows, at_most=auditor.evaluate().upper - 1)
    assert book.certificates
    for certificate in (*book.certificates, auditor.explain(rows[0], reasons=1).certificate):
        assert checked(certificate, tmp_path).status == checker.PROVEN
