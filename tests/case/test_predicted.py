"""`rows: {predicted: ...}` selects by the model's outcome, drops no row in doubt, and is verified."""

import json
import shutil

import numpy as np
import pytest

from auditor import InputError, verify
from auditor.case.case import Case
from auditor.case.check import read_checks
from auditor.case.predicted import Predicted
from auditor.case.selection import Selection
from auditor.model.model import Model
from auditor.model.predict import scores_on_grid
from auditor.model.space import Space
from auditor.tables.rows import Rows
from tests.support import ensembles
from tests.support.bundles import SOURCES, judged
from tests.support.cases import HEAD, audit, checked_run, loan_case, read, reseal
from tests.support.edits import edit

# The loan model gives its eight rows 2000, 150, 1000, 2500, 1650, 750, 2500 and 2250.
ROBUST = "robust: {moves: {income: 0.001}, within: 1}"
HIGH = "{predicted: {at_least: 2500}}"
RISKS = "debt,late\n50,false\n300,true\n900,false\n900,true\n"  # 0.091, 0.550, 0.622 and 0.832


def case_text(*rows, head=HEAD):
    return head + "checks:\n" + "".join(f"  - {{name: c{i}, {ROBUST}, rows: {each}}}\n" for i, each in enumerate(rows))


def selected(case):
    (check,) = read_checks(Case(case), {})
    return check.rows.tolist()


def risk_case(folder, predicted):
    shutil.copy(SOURCES / "risk.json", folder)
    (folder / "risk.csv").write_text(RISKS)
    text = case_text(f"{{predicted: {predicted}}}", head="version: 1\nmodel: risk.json\ndata: risk.csv\n")
    (folder / "case.yaml").write_text(text.replace("income", "debt"))
    return folder / "case.yaml"


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [
        ("{predicted: {at_least: 2000}}", [0, 3, 6, 7]),
        ("{predicted: {at_most: 999}}", [1, 5]),
        ("{predicted: {interval: [1000, 2000]}}", [0, 2, 4]),
        ("{predicted: {at_least: 2000}, where: married}", [0, 7]),
        ("{predicted: {at_least: 2000}, ids: [A-102, A-104]}", [3]),
        ("{predicted: {at_least: 2500}, sample: 2}", [3, 6]),
    ],
)
def test_it_combines_with_the_other_filters(tmp_path, rows, numbers):
    assert selected(loan_case(tmp_path, case_text(rows))) == numbers


@pytest.mark.parametrize(
    ("predicted", "numbers", "words"),
    [
        ("{class: defaults}", [1, 2, 3], "the class is defaults"),
        ("{class: pays, cutoff: 0.6}", [0, 1], "the prediction is below 0.6"),
        ("{at_least: 1, raw: true}", [3], "the score is at least 1"),
        ("{at_least: 0.5498340}", [1, 2, 3], "the prediction is at least 0.549834"),  # too close to call, either way
        ("{at_most: 0.5498339}", [0, 1], "the prediction is at most 0.5498339"),
        ("{at_least: 0.5499}", [2, 3], "the prediction is at least 0.5499"),
    ],
)
def test_classes_scores_and_rounding(tmp_path, predicted, numbers, words):
    case = risk_case(tmp_path, predicted)
    folder = checked_run(case).folder
    (check,) = read(folder / "report.json")["checks"]
    assert [row["row"] for row in check["rows"]] == numbers
    assert f"those for which {words} (" in check["selected"]
    assert verify(folder, data=tmp_path / "risk.csv").exit_status == verify(folder, case=case).exit_status == 0


def test_a_row_outside_the_domain_is_kept_and_undecided(tmp_path):
    case = loan_case(
        tmp_path, case_text("{predicted: {at_least: 2500}}", head=HEAD + "features: {income: {min: 800}}\n")
    )
    report = checked_run(case)
    rows = read(report.folder / "report.json")["checks"][0]["rows"]
    assert {row["row"]: row["status"] for row in rows} == {3: "proven", 5: "undecided", 6: "proven"}
    assert verify(report.folder, data=tmp_path / "applicants.csv").exit_status == 3


@pytest.mark.parametrize(
    ("predicted", "cause"),
    [
        ("{cutoff: 0.5}", "which side"),
        ("{}", "must give one of"),
        ("{class: maybe}", "maybe"),
        ("{above: 1}", "above"),
        ("{at_least: 0.99}", "selects no rows"),
    ],
)
def test_bad_input(tmp_path, predicted, cause):
    with pytest.raises(InputError, match=cause):
        selected(risk_case(tmp_path, predicted))


@pytest.mark.filterwarnings("ignore:.*as unseen")
@pytest.mark.parametrize("seed", range(10))
def test_scores_and_winners_match_brute_force(seed):
    document = ensembles.random_document(seed, outputs=3) | {"classes": ["a", "b", "c"], "link": {"name": "softmax"}}
    space = Space(Model(document))
    inputs = ensembles.inputs(document)
    X = np.array([space.encode(space.row(x)) for x in inputs])
    expected = [[ensembles.evaluate(document, x, output) for output in range(3)] for x in inputs]
    assert [list(map(space.grid.real, row)) for row in scores_on_grid(space.grid, X).tolist()] == expected
    stored = Selection(predicted=Predicted.read({"class": "b"}, space)).to_json()
    kept = Selection.from_json(stored, space).predicted.keeps(Rows(space, X, np.arange(len(X))))
    assert kept.tolist() == [scores[1] == max(scores) for scores in expected]


def test_the_flag(tmp_path, capsys):
    loan_case(tmp_path)
    robust = ("robust", tmp_path / "loan.json", tmp_path / "applicants.csv", "--move", "income: 0.001", "--within", 1)
    status, out, _ = audit(capsys, *robust, "--predicted", "at_least: 2500", "--json")
    assert (status, [row["row"] for row in json.loads(out)["rows"]]) == (0, [3, 6])
    status, _, err = audit(capsys, *robust, "--predicted", "at_least: 2500", "--row", 0)
    assert (status, "give one of them" in err) == (2, True)


def forged(tmp_path, rows, goal, head=HEAD):
    """The evidence of checks with these `rows`, in which the first claims to have selected by `goal`."""
    folder = checked_run(loan_case(tmp_path, case_text(*rows, head=head))).folder
    edit("report.json", "build", to="0" * 16)(folder)
    for name in ("case.json", "report.json"):
        document = read(folder / name)
        document["checks"][0]["selection"]["predicted"] = goal
        (folder / name).write_text(json.dumps(document))
    reseal(folder)
    return folder


def at_least(limit):
    return {"output": 0, "interval": [limit, None], "units": "output"}


@pytest.mark.parametrize(
    ("rows", "goal"),
    [
        (["{predicted: {at_least: 2000}}"], at_least(2500)),  # it has rows that do not pass
        ([HIGH, "[0]"], at_least(2000)),  # another check shows a row that it lacks
        ([HIGH], None),
        ([HIGH], at_least(2500) | {"output": 1}),
        ([HIGH], at_least(2500) | {"approved": True}),
    ],
)
def test_forgeries_that_the_shown_rows_give_away(tmp_path, rows, goal):
    assert judged(forged(tmp_path, rows, goal))[0] == 4


def test_a_row_outside_the_domain_may_not_be_dropped(tmp_path):
    rows = ["{predicted: {at_least: 2500}, ids: [A-104, A-107]}", "[5]"]
    folder = forged(tmp_path, rows, at_least(2500), HEAD + "features: {income: {min: 800}}\n")
    for name in ("case.json", "report.json"):
        edit(name, "checks", 0, "selection", "ids", to=None)(folder)
    reseal(folder)
    assert "does not have the rows that it selects" in judged(folder)[1]


def test_forgeries_that_only_the_table_or_the_case_gives_away(tmp_path):
    folder = forged(tmp_path, [HIGH], at_least(2000))
    status, lines = judged(folder)
    assert (status, "only the table can show that none is left out" in lines) == (0, True)
    assert "leaves out row 0" in verify(folder, data=tmp_path / "applicants.csv").messages[-1]
    assert "chooses its rows in another way" in verify(folder, case=tmp_path).messages[-1]


def test_a_selection_without_it_is_stored_as_before():
    assert "predicted" not in Selection().to_json()
