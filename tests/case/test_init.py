"""`audit init` writes a case that runs as it is, and so does each line that it suggests."""

import json
import re

import pytest

from tests.support.cases import audit, read
from tests.support.paths import CASES


def test_the_starter_runs_from_another_folder_with_its_suggestions(capsys, tmp_path):
    case = tmp_path / "new/case.yaml"
    arguments = ("init", CASES / "loan/loan.json", CASES / "loan/applicants.csv", "-o", case)
    assert audit(capsys, *arguments)[0] == audit(capsys, "run", case)[0] == 0
    assert "already exists" in audit(capsys, *arguments)[2]
    case.write_text(re.sub(r'(?m)^  # ("\*"|income|- name|  bound|  sensitivity)', r"  \1", case.read_text()))
    case.write_text(case.read_text().replace("# gate", "gate"))
    assert audit(capsys, "run", case)[0] == 1  # the first feature, income, matters a great deal
    report = read(tmp_path / "new/evidence/report.json")
    assert (len(report["checks"]), report["domain"][0]["range"]) == (3, [700, 4100])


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
