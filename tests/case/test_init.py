"""`audit init` writes a case that runs as it is, and so does each line that it suggests."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from tests.support.cases import audit, checked_run, read
from tests.support.paths import CASES
from tests.support.tables_to_mine import model_json


def test_the_starter_runs_from_another_folder_with_its_suggestions(capsys, tmp_path):
    case = tmp_path / "new/case.yaml"
    arguments = ("init", CASES / "loan/loan.json", CASES / "loan/applicants.csv", "-o", case)
    assert audit(capsys, *arguments)[0] == audit(capsys, "run", case)[0] == 0
    assert "already exists" in audit(capsys, *arguments)[2]
    case.write_text(
        re.sub(r'(?m)^  # ("\*"|income|- name|  bound|  sensitivity|  by|  effect)', r"  \1", case.read_text())
    )
    case.write_text(case.read_text().replace("# gate", "gate"))
    assert audit(capsys, "run", case)[0] == 1  # the first feature, income, matters a great deal
    report = read(tmp_path / "new/evidence/report.json")
    assert (len(report["checks"]), report["domain"][0]["range"]) == (4, [700, 4100])


@pytest.mark.parametrize("zone", ["zone", "null", '区: #"😀'])
@pytest.mark.parametrize("classes", [None, ["no", "yes"]])
def test_one_hot_columns_odd_names_and_table_options(capsys, tmp_path, zone, classes):
    features = [{"name": name, "type": "numeric"} for name in ("x", f"{zone}_no", f"{zone}_01")]
    trees = [{"nodes": [["x", 1.25], -3, 1]}, {"nodes": [[f"{zone}_no", 0.5], 0, 9]}]
    model = {
        "format": "treeproof-model",
        "version": 1,
        "features": features,
        "outputs": [{"name": "y"}],
        "trees": trees,
    }
    (tmp_path / "1: m.json").write_text(json.dumps(model | ({"classes": classes} if classes else {})))
    header = zone.replace('"', '""')
    (tmp_path / "t.csv").write_text(f'x;"{header}"\n1,5;no\n?;01\n', "utf-16")
    options = ("--missing", "?", "--encoding", "utf-16", "--decimal", ",", "-o", tmp_path / "case.yaml")
    assert audit(capsys, "init", tmp_path / "1: m.json", tmp_path / "t.csv", *options)[0] == 0
    assert audit(capsys, "run", tmp_path)[0] == 0
    rows = read(tmp_path / "evidence/report.json")["checks"][0]["rows"]
    assert [row["values"] for row in rows] == [{"x": 1.5, zone: "no"}, {"x": None, zone: "01"}]


def all_switched_on(case):
    """The text with each commented setting, rule and check switched on."""
    head, rest = case.read_text("utf-8").split("\nfeatures:")
    return head + "\nfeatures:" + re.sub(r"(?m)^  # ", "  ", rest)


NAMES = {
    "plain": ["Amount", "Price", "Income", "Job", "LTV", "Burden"],
    "odd": ["loan: {a}", "min", '`"#\\', "a is b, or", "null", "1e3 ≤ é\u2028"],
}


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
def test_the_proposed_domain_runs_as_it_is_and_with_every_comment(capsys, tmp_path, names):
    amount, price, income, job, ltv, burden = names
    rng = np.random.default_rng(0)
    table = pd.DataFrame({price: rng.integers(500, 3000, 900), job: rng.choice(["none", 'a, "b"', "missing"], 900)})
    table[amount] = np.floor(table[price] * rng.uniform(0.3, 1, 900))
    table[income] = rng.integers(50, 400, 900) * (table[job] != "none")
    table.loc[::50, amount] = np.nan
    table[ltv], table[burden] = table[amount] / table[price], table[amount] / table[income].replace(0, np.nan)
    table = table.join(pd.get_dummies(rng.choice(["north", "south"], 900), prefix="zone", dtype=int))
    table.assign(remark="text", spoilt=["oops", *range(899)]).to_csv(tmp_path / "t.csv", index=False)
    model = model_json([name for name in table if name != price], {job: ["none", 'a, "b"', "missing"]})
    (tmp_path / "m.json").write_text(json.dumps(model))
    case = tmp_path / "case.yaml"
    assert audit(capsys, "init", tmp_path / "m.json", tmp_path / "t.csv", "-o", case)[0] == 0

    for text, least_rules in ((case.read_text("utf-8"), 0), (all_switched_on(case), 2)):
        case.write_text(text.replace("{sample: 20}", "{sample: 3}"), "utf-8")
        report = checked_run(case)
        domain = report.summary["domain"]
        computed = {entry["name"]: entry["formula"] for entry in domain if "formula" in entry}
        assert computed == {ltv: ["/", amount, price], burden: ["/", amount, income]}
        assert sum("name" not in entry for entry in domain) >= least_rules
        assert (report.summary["data"]["outside"], report.checks[0]["status"]) == (0, "proven")
    assert {"rule": ["<=", amount, price]} in domain and "zone" in [entry.get("name") for entry in domain]
