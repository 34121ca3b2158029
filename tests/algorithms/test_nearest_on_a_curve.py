"""Formulas on numbers that are not whole: the nearest change, whose cost is known in closed form, and explanations."""

import itertools
import json
import math
import operator
import random
import re
import sys
from fractions import Fraction

import pytest

from auditor import Auditor, run_case
from auditor.algorithms.real_costs import tolerance
from auditor.questions.rounded import downward
from auditor.trusted.reading import INVALID
from tests.support.bundles import judged
from tests.support.cases import audit, checked_run, reseal
from tests.support.edits import edit
from tests.support.ensembles import evaluate
from tests.support.ratio_case import model
from tests.support.tied import confirmed

PROVEN = 0
ROW = {"a": 1, "b": 1.5}
LIMITS = {"min": 0.5, "max": 10, "missing": False}
WHOLE = {"min": 1, "max": 1e5, "integer": True, "missing": False}
NEAREST = 2 * math.sqrt(7) - 2.5  # from ROW to a * b > 7, at a = b = √7


def step_at(cut):
    return model(["a", "b", "r"], [{"nodes": [["r", cut], 0, 10]}])


@pytest.mark.parametrize(
    ("formula", "cut", "weights", "optimum"),
    [
        ("a * b", 7.3, (2, 0.9), 2 * math.sqrt(2 * 0.9 * 7.3) - 2 - 0.9 * 1.5),  # where 2a = 0.9b
        ("a / b", 1.1, (1, 1), 1.5 - 1 / 1.1),  # only b moves
    ],
)
def test_the_optimum_lies_between_the_bound_and_the_cost(formula, cut, weights, optimum, tmp_path):
    auditor = Auditor(step_at(cut), {"*": LIMITS, "r": {"formula": formula}})
    found = auditor.contrast(ROW, to={"at_least": 5}, nearest=True, weights=dict(zip("ab", weights)))
    assert found.smallest and found.reason is None
    assert found.least - 1e-12 <= optimum <= found.cost + 1e-12  # the closed form is rounded too
    assert found.cost <= 1.001 * found.least
    a, b = found.witness["a"], found.witness["b"]
    results = {"a * b": a * b, "a / b": a / b}
    assert found.witness["r"] == results[formula] > cut
    assert found.cost == pytest.approx(weights[0] * abs(a - 1) + weights[1] * abs(b - 1.5))
    assert confirmed(found.certificate, tmp_path) == PROVEN


def curve_case(folder, row=ROW, cut=7, limits=LIMITS):
    (folder / "step.json").write_text(json.dumps(step_at(cut)))
    (folder / "rows.csv").write_text(f"a,b\n{row['a']},{row['b']}\n")
    case = {
        "version": 1,
        "model": "step.json",
        "data": {"file": "rows.csv"},
        "features": {"*": limits, "r": {"formula": "a * b"}},
        "checks": [{"name": "near", "contrast": {"to": {"at_least": 5}, "nearest": True, "weights": {"a": 1, "b": 1}}}],
    }
    (folder / "case.yaml").write_text(json.dumps(case))
    return folder / "case.yaml"


def test_the_command_gives_the_cost_and_the_bound(capsys, tmp_path):
    curve_case(tmp_path)
    asked = ("--row", 0, "--to", "at_least: 5", "--nearest", "--feature", "r: {formula: a * b}", "--no-missing")
    status, out, _ = audit(capsys, "contrast", tmp_path / "step.json", tmp_path / "rows.csv", *asked)
    cost, least = map(float, re.search(r"Cost +([\d.]+); no change below ([\d.]+) does it\n", out).groups())
    assert status == PROVEN and least <= NEAREST <= cost + 1e-6
    assert "no cheaper change" not in out


def test_a_report_states_the_tolerance_and_is_verified(capsys, tmp_path):
    report = checked_run(curve_case(tmp_path))
    (row,) = report.rows(0)
    assert report.exit_status == PROVEN and row["smallest"]
    assert row["least"] < NEAREST < row["cost"] <= 1.001 * row["least"]
    assert ", to within 0.1% of its cost" in report.checks[0]["sentence"]
    page = (report.folder / "report.html").read_text("utf-8")
    assert "no change costs less<" not in page
    for text in (page, report.checks[0]["details"][0]):
        shown = re.search(r"(?:costs less than|costs at least|no change below) ([\d.]+)", text)[1]
        assert row["least"] - 1e-6 < float(shown) <= row["least"]
    status, out, _ = audit(capsys, "verify", report.folder)
    assert status == PROVEN and "to within 0.1% of its cost" in out


@pytest.mark.parametrize(("bound", "shown"), [(2.78895996, "2.788959"), (0.3, "0.3"), (2.0, "2"), (0.0, "0")])
def test_a_bound_is_shown_rounded_down(bound, shown):
    """Rounded up, it would rule out changes that the proof does not."""
    assert downward(bound) == shown


@pytest.mark.parametrize(
    ("case", "share"),
    [
        ({}, Fraction(1, 20)),
        ({"row": {"a": 1, "b": 2}, "cut": 6e8, "limits": WHOLE}, Fraction(1, 1000)),
    ],
    ids=["a wider gap", "whole operands"],
)
def test_a_report_cannot_take_more_tolerance_than_is_due(case, share, tmp_path, monkeypatch):
    """The forger is a run that stops too early, so all of its certificates are valid and only `smallest` is wrong."""
    with monkeypatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.startswith("auditor.") and vars(module).get("tolerance") is tolerance:
                patch.setattr(module, "tolerance", lambda *_: share)
        report = run_case(curve_case(tmp_path, **case), jobs=1)
    (row,) = report.rows(0)
    assert row["smallest"] and row["least"] < row["cost"]
    assert (row["cost"] <= 1.001 * row["least"]) == (share == Fraction(1, 1000))
    status, said = judged(report.folder)
    assert status == INVALID and "the wrong `smallest`" in said

    edit("report.json", "checks", 0, "rows", 0, "least", to=row["cost"])(report.folder)
    reseal(report.folder)
    assert judged(report.folder)[0] == INVALID


def test_a_two_sided_literal_on_an_operand_needs_both_sides(tmp_path):
    """Each side of each literal, when it is dropped, lets in an input whose prediction differs."""
    inputs = [{"a": float(a), "b": float(b), "r": a / b} for a, b in itertools.product(range(10), range(1, 6))]
    whole = {"integer": True, "missing": False}
    features = {"a": {"min": 0, "max": 9} | whole, "b": {"min": 1, "max": 5} | whole, "r": {"formula": "a / b"}}
    cuts = {"a": [1, 2, 4, 6, 7], "b": [1, 2, 3], "r": [0.4, 1, 1.6, 2.5]}
    rng = random.Random(0)
    two_sided = 0
    for _ in range(12):
        splits = [(name, cut) for name in cuts for cut in rng.sample(cuts[name], 3)]
        document = model("abr", [{"nodes": [[name, cut], 0, rng.randint(-4, 4)]} for name, cut in splits])
        table = [(x, evaluate(document, x)) for x in inputs]
        row, prediction = rng.choice(table)
        breaking = [x for x, y in table if abs(y - prediction) > 2]
        for widen in (True, False):
            why = Auditor(document, features).explain(row, within=2, widen=widen)
            sides = [(name, operator.ge, part.low) for name, part in why.term.parts.items() if part.low > -math.inf]
            sides += [(name, operator.le, part.high) for name, part in why.term.parts.items() if part.high < math.inf]
            failed = [[side for side in sides if not side[1](x[side[0]], side[2])] for x in breaking]
            assert all(failed)
            assert all([side] in failed for side in sides), why.literals
            assert confirmed(why.certificate, tmp_path) == PROVEN
            two_sided += any(sum(name == operand for name, _, _ in sides) == 2 for operand in "ab")
    assert two_sided >= 4
