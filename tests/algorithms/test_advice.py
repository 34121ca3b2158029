import itertools
import json
import math

import pytest

from auditor import Auditor, run_case, verify
from tests.support.advice import RULE, Applicant
from tests.support.subsets import accepted

PROBLEMS = [(seed, linked) for linked in (False, True) for seed in range(12)]


def auditor_of(p, **options):
    if p.has_rule:
        options["rules"] = [RULE]
    return Auditor(p.document, p.features, **options)


def inputs_in(p, ranges):
    """Every input that the ranges speak of."""
    values = [
        [x for x in p.values[name] if ranges.term.admits(name, x)] if name in ranges.term.parts else [p.row[name]]
        for name in p.values
    ]
    return [dict(zip(p.values, each)) for each in itertools.product(*values)]


def assert_ranges_hold_and_are_widest(p, plan):
    covered = inputs_in(p, plan.ranges)
    assert plan.ranges.term.features == list(plan.changes) and p.row | plan.changes in covered
    assert all(p.predict(x) >= p.target for x in covered if p.keeps_rule(x))
    assert all(p.may_take(name, x[name]) for x in covered for name in plan.changes)
    for name, new in plan.changes.items():
        taken = {x[name] for x in covered}
        if new is None:
            assert taken == {None}
            continue
        beside = p.values[name][:-1] if name == "job" else {min(taken) - 1, max(taken) + 1}
        for value in set(beside).intersection(p.values[name]) - taken - {p.row[name]}:
            assert not all(p.works(x | {name: value}) for x in covered), (name, value)


@pytest.mark.parametrize(("seed", "linked"), PROBLEMS)
def test_plans_and_their_ranges_are_those_of_brute_force(seed, linked, tmp_path):
    p = Applicant(seed, linked)
    for nearest in (False, True):
        found = auditor_of(p).contrast(p.completed(p.row), plans=3, **p.question(nearest))
        left = p.working()
        assert found.impossible == (not left) and found.reason is None
        for plan in found.plans:
            assert plan.least == p.least(left, nearest)
            for certificate in plan.certificates:
                accepted(certificate, tmp_path)
            if left:
                changed = p.row | plan.changes
                assert plan.smallest and p.cost(changed, nearest) == plan.cost and changed in left
                assert plan.witness == p.completed(changed) and plan.prediction == p.predict(changed)
                assert not plan.changes.keys() & set(plan.held)
                assert_ranges_hold_and_are_widest(p, plan)
                left = [x for x in left if not p.changed(x) >= plan.changes.keys()]
        assert len(found.plans) == 3 or not left


@pytest.mark.parametrize(("seed", "linked"), PROBLEMS[::2])
def test_the_fewest_features_take_known_values_near_the_row(seed, linked):
    p = Applicant(seed, linked)
    found = auditor_of(p).contrast(p.completed(p.row), **p.question(nearest=False))
    if found.impossible:
        return
    changed = p.row | found.changes
    cheapest = [x for x in p.working() if p.cost(x, False) == found.cost]
    assert (None in found.changes.values()) == all(any(x[name] is None for name in p.changed(x)) for x in cheapest)
    numbers = [name for name, new in found.changes.items() if name != "job" and None not in (new, p.row[name])]
    for name in numbers[-1:]:  # each is brought back in turn, so only the last is sure to be nearest
        old, new = p.row[name], changed[name]
        nearer = [x for x in range(8) if min(old, new) < x < max(old, new) and x in p.values[name]]
        assert not any(p.works(changed | {name: x}) for x in nearer)


@pytest.mark.parametrize(("seed", "linked"), PROBLEMS[1::4])
def test_a_small_budget_leaves_true_bounds(seed, linked, tmp_path):
    p = Applicant(seed, linked)
    least = p.least(p.working(), nearest=True)
    for nodes in (0, 250, 900):
        found = auditor_of(p, nodes=nodes).contrast(p.completed(p.row), plans=2, **p.question(nearest=True))
        assert found.least <= least <= (math.inf if found.cost is None else found.cost)
        for plan in found.plans:
            assert plan.changes is None or p.works(p.row | plan.changes)
            for certificate in plan.certificates:
                accepted(certificate, tmp_path)


@pytest.mark.parametrize(("seed", "linked"), PROBLEMS[2::6])
def test_a_run_is_verified(seed, linked, tmp_path):
    p = Applicant(seed, linked)
    rows = [p.completed(x) for x in (p.row, *(x for x, _ in p.rng.sample(p.table, 4)))]
    lines = [",".join("" if value is None else str(value) for value in x.values()) for x in rows]
    (tmp_path / "rows.csv").write_text("\n".join([",".join(rows[0]), *lines]) + "\n")
    (tmp_path / "model.json").write_text(json.dumps(p.document))
    leave = {key: value for key, value in p.question(False).items() if key != "to"} | {"within": 9.5, "plans": 2}
    checks = [
        {"name": "reach", "contrast": p.question(seed % 4 == 0) | {"plans": 3}},
        {"name": "leave", "contrast": leave},
        {"name": "starved", "contrast": p.question(True) | {"plans": 3}, "nodes": 500},
    ]
    case = {"version": 1, "model": "model.json", "data": "rows.csv", "features": p.features, "checks": checks}
    (tmp_path / "case.yaml").write_text(json.dumps(case | ({"rules": [RULE]} if p.has_rule else {})))
    report = run_case(tmp_path / "case.yaml", tmp_path / "evidence", jobs=1)
    assert [check["status"] for check in report.summary["checks"][:2]] == ["proven", "proven"]
    verified = verify(tmp_path / "evidence", case=tmp_path / "case.yaml")
    assert verified.status == report.status, verified.messages[-1]
