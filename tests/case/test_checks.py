"""Each kind of check in a case, on the loan model. Expected values come from the plain function below."""

import itertools
import json
import pickle
import random
import statistics

import numpy as np
import pandas as pd
import pytest
import xgboost

from auditor import InputError, run_case, verify
from auditor.questions.gate import Gate
from auditor.run import run
from auditor.run.tasks import Worker
from tests.support.cases import HEAD, checked_run, contents, loan_case, read
from tests.support.loan import BOTH, CELLS, INPUTS, NAMES, TABLE, case, loan, old


def explaining(model, row, width):
    """Every set of features that keeps the prediction within ± width."""
    sets = (held for n in range(4) for held in itertools.combinations(range(3), n))
    return [
        held
        for held in sets
        if all(abs(model(*x) - model(*row)) <= width for x in INPUTS if all(x[i] == row[i] for i in held))
    ]


def fewest(model, row, width):
    return len(explaining(model, row, width)[0])


def test_gates_agree_with_brute_force(tmp_path):
    rng, checks, expected = random.Random(0), [], []
    for _ in range(80):
        rows, width, k = (
            sorted(rng.sample(range(24), rng.randint(1, 6))),
            rng.choice((0, 250, 600, 1500)),
            rng.randint(0, 3),
        )
        sizes = sorted(fewest(loan, INPUTS[r], width) for r in rows)
        growth = [fewest(loan, INPUTS[r], width) - fewest(old, INPUTS[r], width) for r in rows]
        avoids = all(any(k % 3 not in held for held in explaining(loan, INPUTS[r], width)) for r in rows)
        gate, holds = rng.choice(
            [
                (f"max_features: {k}", sizes[-1] <= k),
                (f"max_features: {k}, mostly: 0.6", 5 * sum(n <= k for n in sizes) >= 3 * len(rows)),
                (f"median: {k + 0.5}", statistics.median(sizes) <= k + 0.5),
                (f"median: {k}", statistics.median(sizes) <= k),
                (f"percentile: {{75: {k}}}", 4 * sum(n <= k for n in sizes) >= 3 * len(rows)),
                (f"never_needs: {NAMES[k % 3]}", avoids),
                (f"max_growth: {k % 2}", max(growth) <= k % 2),
            ]
        )
        checks.append(f"explain: {{within: {width}}}, rows: {rows}, gate: {{{gate}}}")
        expected.append("proven" if holds else "refuted")
    report = checked_run(case(tmp_path, *checks))
    assert [check["status"] for check in report.checks] == expected
    assert {"proven", "refuted"} == set(expected)
    for position, check in enumerate(report.checks):
        for row in report.rows(position):
            assert row["fewest"][0] <= fewest(loan, INPUTS[row["row"]], check["asked"]["within"]) <= row["fewest"][1]


def case_with_a_tied_median(tmp_path, limit):
    """Where `on` is true five flags count, so a row needs 1 feature or 4: the median of two such rows is 2.5."""
    flags = [f"f{i}" for i in range(5)]
    path = case(tmp_path, f"explain: {{within: 2}}, gate: {{median: {limit}}}", head=HEAD)
    features = [{"name": name, "type": "boolean", "missing": False} for name in ("on", *flags)]
    trees = [{"nodes": [["on", [True]], [name, [True]], 1, 0, 0]} for name in flags]
    (tmp_path / "loan.json").write_text(
        json.dumps(read(tmp_path / "loan.json") | {"features": features, "trees": trees})
    )
    (tmp_path / "applicants.csv").write_text(f"applicant,on,{','.join(flags)}\na,0,1,1,1,1,1\nb,1,1,1,1,1,1\n")
    return path


def test_a_run_resumes_within_the_second_round_of_a_median(tmp_path, monkeypatch):
    path, answer, exact = case_with_a_tied_median(tmp_path, 2.5), Worker._run, []

    def failing_once(worker, task):
        exact.append(worker.checks[0].question._needs_exact_sizes)
        if len(exact) == 4:
            raise MemoryError
        return answer(worker, task)

    monkeypatch.setattr(Gate, "hangs_on_the_middle", lambda gate, rows: True)  # so small a model settles in one round
    whole = contents(run_case(path, tmp_path / "whole", jobs=1).folder)
    monkeypatch.setattr(Worker, "_run", failing_once)
    with pytest.raises(MemoryError):
        run_case(path, jobs=1)
    assert contents(run_case(path, jobs=1).folder) == whole
    assert exact == [False, False, True, True, True]


@pytest.mark.parametrize(("limit", "status"), [(2.5, "proven"), (2, "refuted")])
def test_the_middle_two_rows_decide_a_median(tmp_path, limit, status):
    report = checked_run(case_with_a_tied_median(tmp_path, limit))
    assert report.status == status
    assert all(row["fewest"][0] <= n <= row["fewest"][1] for row, n in zip(report.rows(0), (1, 4), strict=True))


def test_a_row_that_is_not_explained_still_counts(tmp_path):
    gates = ("max_features: 3", "max_features: 3, mostly: 0.96", "max_features: 3, mostly: 0.97", "max_growth: 3")
    checks = [f"explain: {{within: 250}}, gate: {{{gate}}}" for gate in (*gates, "max_features: 0")]
    report = checked_run(case(tmp_path, *checks, rows=TABLE + "B,,employed,1\n"))
    assert [check["status"] for check in report.checks] == ["undecided", "proven", "undecided", "undecided", "refuted"]
    assert report.checks[0]["gate"][0]["open"] == [24]


def test_minimum_reasons_and_alternatives(tmp_path):
    checks = [
        "explain: {within: 600, minimum: true, weights: {income: 0.1, status: 3}}",
        "explain: {reasons: 2}",
        "explain: {within: 250, alternatives: 5}, rows: [17]",
        "explain: {within: 250, alternatives: 1, widen: false}, rows: [17]",
    ]
    report = checked_run(case(tmp_path, *checks))
    assert report.status == "proven"
    for x, light, tight in zip(INPUTS, report.rows(0), report.rows(1), strict=True):
        least = min(sum((0.1, 3, 1)[i] for i in held) for held in explaining(loan, x, 600))
        assert light["fewest"] == pytest.approx([least, least])
        ranges = ([loan(*y) for y in INPUTS if (y[i], y[j]) == (x[i], x[j])] for i, j in ((0, 1), (0, 2), (1, 2)))
        assert tight["best"] == [min(max(r) - min(r) for r in ranges)] * 2
    every, first = (next(report.rows(position))["alternatives"] for position in (2, 3))
    assert sorted(why["literals"] for why in every["explanations"]) == [
        ["2000 < income ≤ 3000", "status is not unemployed"],
        ["income > 2000", "status is self-employed", "married is true"],
    ]
    assert (every["complete"], every["in_all"], first["reason"]) == (True, ["income", "status"], "count")


def test_contrast_and_robust(tmp_path):
    checks = [
        "contrast: {within: 800, fixed: income}",
        "contrast: {to: {at_least: 2300}, weights: {income: 2}}",
        "contrast: {to: {cutoff: 1100}, nearest: true, fixed: [status, married]}",
        "robust: {moves: {income: 600, married: any}, within: 750, where: income > 1000}",
        "robust: {moves: {'*': 25%}, decision: true, cutoff: 1900}",
    ]
    report = checked_run(case(tmp_path, *checks))
    assert [check["status"] for check in report.checks] == ["proven"] * 3 + ["refuted"] * 2
    for x, leave, reach in zip(INPUTS, report.rows(0), report.rows(1), strict=True):
        moves = [((y[0] != x[0], y[1] != x[1], y[2] != x[2]), loan(*y)) for y in INPUTS]
        assert leave["cost"] == min((sum(m) for m, p in moves if not m[0] and abs(p - loan(*x)) > 800), default=None)
        assert reach["cost"] == min(m[0] + sum(m) for m, p in moves if p >= 2300)
    assert next(report.rows(2))["changes"] == {"income": pytest.approx(2000)}
    assert [row["row"] for row in report.rows(3)] == list(range(6, 24))
    for row in report.rows(3):
        income, status, _ = x = INPUTS[row["row"]]
        reached = (loan(max(income + d, 1001), status, m) for d in (-600, 0, 600) for m in (False, True))
        assert (row["status"] == "proven") == all(abs(p - loan(*x)) <= 750 for p in reached)


@pytest.mark.parametrize("solver", ["search", "z3"])
def test_checks_on_all_inputs(tmp_path, solver):
    checks = {
        "sensitivity: {vary: status}": "proven",
        "sensitivity: {vary: married, at_most: 249}": "refuted",
        "sensitivity: {vary: married, decision: true, cutoff: 1600}": "proven",
        "sensitivity: {vary: [married, status], decision: true, cutoff: 1100}": "refuted",
        "monotone: {feature: income}": "proven",
        "monotone: {feature: income, direction: Decreasing, exact: false}": "refuted",
        "monotone: {feature: married, tolerance: 250, where: income > 2000}": "proven",
        "drift: {at_most: 749}": "refuted",
        "drift: {decision: true, cutoff: 2600}": "proven",
        "bound: {profile: income, where: married is true}": "proven",
    }
    found = checked_run(case(tmp_path, *checks), solver=solver).checks
    assert [check["status"] for check in found] == list(checks.values())
    assert (found[0]["upper"], found[1]["upper"], found[7]["upper"]) == (850, 250, 750)
    assert found[1]["real_rows"]["affected"] == sum(x[1] == "self-employed" for x in INPUTS)
    assert found[7]["real_rows"]["affected"] == sum(loan(*x) - old(*x) > 749 for x in INPUTS)
    along = [[loan(income, status, True) for status in CELLS[1]] for income in CELLS[0]]
    assert [(s["lower"], s["upper"]) for s in found[9]["profile"]["steps"]] == [(min(p), max(p)) for p in along]


EVERY = (
    "explain: {within: 250, alternatives: 3}, gate: {median: 2, never_needs: married, max_growth: 1}",
    "explain: {within: 250, minimum: true}",
    "explain: {reasons: 1, sides: upper}",
    "contrast: {within: 250, nearest: true, fixed: [status, married]}",
    "robust: {moves: {income: 700}, within: 250}",
    "bound: {at_most: 2000, profile: status}",
    "sensitivity: {vary: married, at_most: 100}",
    "sensitivity: {vary: status, decision: true, cutoff: 1100}",
    "monotone: {feature: income}",
    "drift: {}",
)


@pytest.mark.parametrize("nodes", [0, 1, 300, 3000])
@pytest.mark.parametrize("data", [True, False])
def test_whatever_a_small_budget_leaves_is_valid(tmp_path, nodes, data):
    head = BOTH if data else BOTH.partition("data")[0]
    path = case(tmp_path, *EVERY[0 if data else 5 :], head=head)
    starved, full = checked_run(path, nodes=nodes), checked_run(path, tmp_path / "full")
    assert all(a["status"] in ("undecided", b["status"]) for a, b in zip(starved.checks, full.checks))


def test_a_witness_from_a_sample_keeps_its_number_in_the_table(tmp_path):
    head = BOTH.replace("id: applicant", "sample: 9")
    bound, pair = checked_run(case(tmp_path, "bound: {at_most: 1000}", "drift: {at_most: 0}", head=head)).checks
    assert tuple(bound["witness"].values()) == INPUTS[bound["witness_row"]]
    assert tuple(pair["example"]["inputs"][0].values()) == INPUTS[pair["example"]["row"]]


def test_a_full_case_with_every_common_key(tmp_path):
    text = """\
version: 1
name: Loan amounts
model: loan.json
data: applicants.csv
features:
  "*": {missing: false}
  income: {min: 0, max: 50000, integer: true, code: R01}
  region: {one_hot: "region_*"}
defaults: {timeout: 60}
checks:
  - name: Every offer has a short reason
    explain: {within: 250}
    gate: {max_features: 3, mostly: 0.95}
  - name: Low incomes get small loans
    bound: {where: ["income <= 1000"], at_most: 1000}
  - name: More income never hurts
    monotone: {feature: income, direction: increasing}
  - name: Marriage hardly matters
    sensitivity: {vary: [married], at_most: 200}
    waiver: {reason: under review, expires: 2027-06-30}
"""
    path, model = loan_case(tmp_path, text), read(tmp_path / "loan.json")
    model["features"] += [{"name": f"region_{name}", "type": "numeric"} for name in ("north", "south")]
    (tmp_path / "loan.json").write_text(json.dumps(model))
    (tmp_path / "applicants.csv").write_text("income,status,married,region\n2200,self-employed,yes,north\n")
    assert [check["outcome"] for check in checked_run(path).checks] == ["proven"] * 3 + ["refuted"]


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("explain: {within: 1}, gate: {never_needs: [mareid]}", "did you mean 'married'"),
        ("explain: {within: 1}, gate: {max_features: -1}", "at least 0"),
        ("explain: {within: 1}, gate: {max_features: 2, mostly: 95}", "such as 0.95"),
        ("explain: {within: 1}, gate: {percentile: {top: 2}}", "such as {90: 5}"),
        ("explain: {within: 1}, gate: {never_needs: []}", "a gate needs one of"),
        ("explain: {within: 1}, gate: {max_growth: 0}", "model.previous"),
        ("explain: {within: 1}, gate: {median: 2}, rows: {where: income > 9000}", "selects no rows"),
        ("bound: {at_most: 1}, gate: {median: 2}", "belongs to `explain`"),
        ("explain: {within: 1, weights: {income: 2}}", "belongs to `minimum`"),
        ("explain: {within: 1, reasons: 2}", "do not go together"),
        ("explain: {quantiles: loan.json}", "named like q0.1"),
        ("contrast: {within: 1, to: {at_least: 5}}", "not both"),
        ("contrast: {to: {class: yes}}", "no classes"),
        ("robust: {moves: {status: 1}, within: 1}", "no distance"),
        ("robust: {moves: {income: 0}, within: 1}", "any model would pass"),
        ("robust: {moves: {income: 1}, within: 1, where: income > 9000}", "selects no rows"),
        ("monotone: {feature: status}", "no order"),
        ("monotone: {feature: income, direction: up}", "unknown direction"),
        ("monotone: {feature: income, where: [income > 5, income < 4]}", "inconsistent"),
        ("sensitivity: {vary: married, where: married is true}", "no two values"),
        ("sensitivity: {vary: []}", "must name a feature"),
        ("sensitivity: {vary: married, decision: true}", "needs a `cutoff`"),
        ("drift: {at_most: 1}", "model.previous"),
        ("bound: {where: income > 5}", "give a lower limit"),
    ],
)
def test_bad_questions_are_errors_with_their_line(tmp_path, check, cause):
    with pytest.raises(InputError, match=r"^[^,]*case.yaml, line 5: ") as error:
        run_case(case(tmp_path, check, head=HEAD))
    assert cause in str(error.value) and not (tmp_path / "evidence").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"link": {"name": "exp"}}, "links differ"),
        ({"features": [{"name": "x", "type": "numeric"}]}, "share no feature"),
    ],
)
def test_incompatible_models(tmp_path, change, cause):
    path = case(tmp_path, "drift: {at_most: 1}")
    (tmp_path / "old.json").write_text(json.dumps(read(tmp_path / "old.json") | change | {"trees": [{"nodes": [0]}]}))
    with pytest.raises(InputError, match=cause):
        run_case(path)


@pytest.mark.parametrize("classes", [2, 3])
def test_every_kind_verifies_on_a_classifier_with_missing_values_and_categories(tmp_path, classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300).round(2), "zone": pd.Categorical(rng.choice(list("abc"), 300))})
    frame["side"] = rng.choice(["left", "right"], 300)
    y = ((frame.x > 0) * 1 + (frame.zone == "a") + (frame.side == "left") * (frame.x > 1)) % classes
    frame.loc[::4, "x"], frame.loc[1::7, "zone"] = np.nan, np.nan
    X = pd.get_dummies(frame, columns=["side"], dtype=float)
    for name, trees in (("new", 6), ("before", 3)):
        fitted = xgboost.XGBClassifier(n_estimators=trees, max_depth=3, n_jobs=1, enable_categorical=True).fit(X, y)
        fitted.save_model(tmp_path / f"{name}.json")
    frame[:12].astype({"zone": object}).replace({"c": "unseen"}).to_csv(tmp_path / "rows.csv")
    checks = [
        "explain: {decision: true, alternatives: 3}, gate: {max_growth: 0, never_needs: side, median: 1.5}",
        "explain: {reasons: 1, output: 0}",
        "explain: {radius: 10, output: 0, minimum: true}, gate: {max_growth: 1}",
        "contrast: {decision: true, nearest: true}",
        "contrast: {to: {class: 1}, fixed: zone}",
        "robust: {moves: {x: 0.3, side: any}, decision: true}",
        "robust: {moves: {zone: any}, within: 1, raw: true, output: 0, where: x > -1}",
        "bound: {at_most: 0.5, raw: true, output: 0, profile: zone}",
        "bound: {output: 0, profile: x, steps: 3, where: x <= 1}",
        "sensitivity: {vary: side, decision: true}",
        "sensitivity: {vary: side, decision: true, where: x < 0}",
        "sensitivity: {vary: [zone, side], at_most: 0.5, raw: true, output: 0}",
        "monotone: {feature: x, raw: true, output: 0}",
        "drift: {decision: true}",
        "drift: {output: 0}",
    ]
    head = "version: 1\nmodel: {file: new.json, previous: before.json}\ndata: rows.csv\n"
    head += "features: {side: {one_hot: side_*}}\n"
    report = checked_run(case(tmp_path, *checks, head=head))
    assert "undecided" not in [check["status"] for check in report.checks[7:]]
    for position in range(7):  # XGBoost rejects a label that it has not seen
        assert all(
            row["reason"] == ("input" if frame.zone[row["row"]] == "c" else None) for row in report.rows(position)
        )


def test_checks_survive_the_journey_to_a_worker(tmp_path, monkeypatch):
    path = case(tmp_path, *EVERY)
    here = contents(run_case(path, jobs=1).folder)
    monkeypatch.setattr(run, "Worker", lambda job, *rest: Worker(pickle.loads(pickle.dumps(job)), *rest))
    assert contents(run_case(path, jobs=1).folder) == here


SECRET = "zq-1,2217.25,self-employed,1\nzq-2,913.75,unemployed,0\nzq-3,-7351.5,employed,0\n"
REDACTED = BOTH + "redact_rows: true\nfeatures: {income: {min: 0}}\n"


def test_redaction_keeps_row_values_out_of_every_file(tmp_path):
    hidden = checked_run(case(tmp_path, *EVERY, head=REDACTED, rows=SECRET))
    shown = checked_run(case(tmp_path, *EVERY, head=REDACTED.replace("true", "false"), rows=SECRET), tmp_path / "shown")
    for secret in (b"zq-", b"2217.25", b"913.75", b"7351.5", b"217.25", b"86.25"):  # the last two are distances
        assert any(secret in content for content in contents(shown.folder).values())
        assert not [name for name, content in contents(hidden.folder).items() if secret in content]
    assert [(c["status"], c.get("real_rows")) for c in hidden.checks] == [
        (c["status"], c.get("real_rows")) for c in shown.checks
    ]
    assert not any(row.get("literals") for position in range(5) for row in hidden.rows(position))
    assert "“c0”" in hidden.summary["redaction"] and "“c5”" not in hidden.summary["redaction"]


def test_a_redacted_check_never_verifies_as_proven(tmp_path):
    report = run_case(case(tmp_path, "explain: {within: 250}", "monotone: {feature: income}", head=REDACTED))
    found = verify(report.folder)
    assert (report.status, found.status) == ("proven", "undecided")
    assert "1 of 2 checks are redacted and cannot be verified" in found.messages[-1]
    assert verify(run_case(case(tmp_path, "monotone: {feature: income}", head=REDACTED)).folder).status == "proven"
