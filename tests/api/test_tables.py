"""Questions about rows take a table, and give a frame. In the loan model, the four rows get the OFFERS."""

import copy
import io
import pickle
import signal
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from auditor import Auditor, InputError, UndecidedError, verify
from auditor.questions.kinds.explain import Explain
from tests.support.paths import CASES, LOAN

TABLE = pd.DataFrame(
    {
        "income": [2200, 500, 3500, 1500],
        "status": ["self-employed", "unemployed", "employed", "employed"],
        "married": [True, False, False, False],
    },
    pd.Index(["d", "a", "c", "b"], name="applicant"),
)
OFFERS = [2000, -100, 2500, 1000]
TO = {"at_least": 2250}
QUESTIONS = {
    "explain": lambda auditor, rows: auditor.explain(rows, within=250),
    "alternatives": lambda auditor, rows: auditor.alternatives(rows, within=250),
    "contrast": lambda auditor, rows: auditor.contrast(rows, to=TO),
    "robust": lambda auditor, rows: auditor.robust(rows, {"income": 300}, within=100),
    "principal_reasons": lambda auditor, rows: auditor.principal_reasons(rows, to=TO, reference=TABLE),
}
each_question = pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)


@each_question
def test_the_result_joins_back_and_its_certificates_hold(ask, tmp_path):
    found = ask(Auditor(LOAN), TABLE)
    joined = TABLE.sort_index().join(found)
    assert type(joined) is pd.DataFrame
    assert joined["prediction"].to_dict() == dict(zip(TABLE.index, OFFERS))
    answer = found.rows[joined.loc["a", "row"]]
    assert answer.status == joined.loc["a", "verdict"] == "proven"
    assert set(answer.to_frame().index) == {"a"}
    assert verify(answer.certificates[0].save(tmp_path / "a.json")).status == "proven"
    assert [row["row"] for row in found.to_json()["rows"]] == [0, 1, 2, 3]


@each_question
def test_pandas_works_on_it(ask):
    found = ask(Auditor(LOAN), TABLE)
    high = found[found.prediction > 1800].sort_values("prediction")
    assert type(high) is pd.DataFrame and list(high.index) == ["d", "c"]
    assert found.groupby("verdict").size().sum() == 4 and len(pd.concat([found, found])) == 8
    file = io.BytesIO()
    found.to_parquet(file)
    assert pd.read_parquet(file)["prediction"].tolist() == OFFERS


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.Table.from_pandas, pd.DataFrame.to_numpy, lambda table: table.to_dict("records")],
    ids=["polars", "pyarrow", "array", "dicts"],
)
def test_another_table_is_numbered_from_0(convert):
    found = Auditor(LOAN).explain(convert(TABLE), within=250)
    assert found["prediction"].to_dict() == dict(enumerate(OFFERS))
    assert found.loc[0, "because"] == "2000 < income ≤ 3000 and status is not unemployed"
    assert found.loc[0, ["lower", "upper", "coverage"]].tolist() == [2000, 2250, 0.25]


def test_an_index_may_repeat_and_have_levels():
    index = pd.MultiIndex.from_tuples([("x", 1), ("x", 1), ("y", 1), ("y", 2)])
    found = Auditor(LOAN).explain(TABLE.set_axis(index), within=250)
    assert found.index.equals(index) and "y, 2" in found._repr_html_()


def test_a_frame_of_one_row_is_that_row_as_in_earlier_releases():
    why = Auditor(LOAN).explain(TABLE.head(1), within=250)
    assert why.bounds == (2000, 2250) and why.to_frame()["lower"].to_dict() == {"d": 2000}
    assert Auditor(LOAN).contrast([2200, "self-employed", True], to=TO).cost == 1


def test_direct_reasons_are_terms():
    found = Auditor(LOAN).direct_reason(TABLE)
    reach = Auditor(LOAN).evaluate(found.loc["c", "term"])
    assert (reach.lower, reach.upper) == (2500, 2500)


def test_each_row_has_its_own_interval_from_a_model_of_quantiles():
    folder = CASES / "quantiles"
    table = pd.read_csv(folder / "deliveries.csv").head(3)
    auditor = Auditor(folder / "minutes.json")
    found = auditor.explain(table, quantiles=folder / "qdl.json")
    alone = auditor.explain(table.iloc[2], quantiles=folder / "qdl.json")
    assert tuple(found.loc[2, ["at_least", "at_most"]]) == alone.interval


@pytest.mark.parametrize("name", ["explain", "alternatives", "contrast", "principal_reasons"])
def test_a_row_outside_the_domain_is_undecided_and_the_rest_go_on(name):
    with pytest.warns(UserWarning, match="left 1 row undecided.* row 1: .*income"):
        found = QUESTIONS[name](Auditor(LOAN, {"income": {"min": 1000}}), TABLE)
    assert found["verdict"].tolist() == ["proven", "undecided", "proven", "proven"]
    assert found.status == "undecided" and found.rows[1].certificates == []
    assert found.loc["a", "reason"] == "input" and "income" in found.loc["a", "error"]
    assert found.to_json()["rows"][1]["status"] == "undecided"


def test_a_row_on_the_cutoff_is_undecided_in_a_table_and_an_error_alone():
    found = Auditor(LOAN).explain(TABLE, decision=True, cutoff=2000)
    assert found["verdict"].tolist() == ["undecided", "proven", "proven", "proven"]
    with pytest.raises(UndecidedError):
        Auditor(LOAN).explain(TABLE.iloc[0], decision=True, cutoff=2000)


def test_a_call_that_fits_no_row_fails():
    with pytest.raises(InputError, match=r"row 0: the interval \[9000, inf\] excludes"):
        Auditor(LOAN).explain(TABLE, at_least=9000)
    with pytest.raises(InputError, match="the table has no rows"):
        Auditor(LOAN).explain(TABLE.head(0), within=1)


def test_rows_that_fail_where_are_skipped():
    found = Auditor(LOAN).robust(TABLE, {"income": 10}, within=100, where="income > 2000")
    assert found["verdict"].tolist() == ["proven", "skipped", "proven", "skipped"]
    assert found and found.status == "proven" and list(found.rows) == [0, 2]


def test_a_forbidden_reason_leaves_the_line_without_reasons():
    line = Auditor(LOAN).principal_reasons(TABLE, to=TO, never=["income"]).loc["b"]
    assert line["verdict"] == "refuted" and pd.isna(line["reason_1"]) and "income is a reason" in line["faults"]


@pytest.mark.parametrize("twin_of", [copy.copy, copy.deepcopy, lambda found: pickle.loads(pickle.dumps(found))])
def test_a_copy_keeps_the_answers(twin_of):
    twin = twin_of(QUESTIONS["robust"](Auditor(LOAN), TABLE))
    assert twin.status == "refuted" and twin.affected == [0] and twin["prediction"].tolist() == OFFERS


def test_ctrl_c_keeps_what_is_proven(monkeypatch):
    auditor, find, calls = Auditor(LOAN), Explain.find, []

    def find_and_interrupt(*arguments):
        calls.append(find(*arguments))
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        return calls[-1]

    monkeypatch.setattr(Explain, "find", find_and_interrupt)
    with pytest.warns(UserWarning, match="interrupted, with 2 rows left undecided"):
        found = auditor.explain(TABLE, within=250)
    assert found["verdict"].tolist() == ["proven", "proven", "undecided", "undecided"]
    assert found.status == "undecided" and found.loc["b", "reason"] == "interrupted"
    assert auditor.explain(TABLE, within=250).status == "proven"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "shown"), [(Terminal, True, True), (Terminal, False, False), (io.StringIO, True, False)]
)
def test_the_bar_is_only_for_someone_who_watches(monkeypatch, stream, progress, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream())
    Auditor(LOAN, progress=progress).explain(TABLE, within=250)
    written = sys.stderr.getvalue()
    assert "4/4" in written if shown else written == ""


def test_in_a_kernel_the_bar_is_an_output_that_is_emptied_at_the_end(monkeypatch):
    drawn = []

    def display(bundle, **_):
        drawn.append(bundle["text/html"])
        return SimpleNamespace(update=display)

    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    Auditor(LOAN).explain(TABLE, within=250)
    assert '<progress value="0" max="4"' in drawn[0] and drawn[-1] == ""


def test_a_display_rounds_a_range_outward_and_cuts_no_condition_short():
    trees = [{"nodes": [["x" * 80, 0.5], 1 / 3, 2 / 3]}]
    document = {"format": "treeproof-model", "version": 1, "outputs": [{"name": "y"}], "trees": trees}
    auditor = Auditor(document | {"features": [{"name": "x" * 80, "type": "numeric", "missing": False}]})
    shown = auditor.explain(np.arange(30.0)[:, None], within=0.1)._repr_html_()
    assert ">0.6666666<" in shown and ">0.3333334<" in shown
    assert f"{'x' * 80} ≤ 0.5<" in shown and "30 rows ×" in shown
