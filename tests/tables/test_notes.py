"""Reading a table counts and names whatever it respelled, dropped or took as unseen."""

import warnings
from math import nan

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from auditor import Auditor, InputError
from auditor.cli import main
from auditor.model.feature import Feature
from auditor.model.rows import encode_rows
from auditor.tables.table import read_frame, read_table
from tests.support.paths import LOAN

XY = [Feature("x"), Feature("y")]
ONE_HOT = [Feature("x"), Feature("soil_Clay"), Feature("soil_Silt")]
PEOPLE = "name,x,y\nAda,1,10\nBob,2,40\nCy,6,20\n"


def soils(*labels, missing=True):
    return [Feature("x"), Feature("soil", "categorical", missing, categories=labels, other=True)]


def test_a_clean_table_has_no_notes(save):
    table = read_table(save("id,x,soil\na,1,Clay\n\nb,,Silt\nc,3,\n\n"), soils("Clay", "Silt"))
    assert_array_equal(table.X, [[1, 0], [nan, 1], [3, nan]])
    assert table.notes == table.redacted_notes == ()
    assert table.altered.tolist() == [False] * 3


@pytest.mark.parametrize(
    ("features", "cell", "encoded", "said"),
    [
        (soils("Clay", "Silt"), "silt", [1], "respelled 2 cells: 'silt' as 'Silt'"),
        (soils("Clay", "Silt"), " Silt", [1], "respelled 2 cells: ' Silt' as 'Silt'"),
        (soils("Clay", "Silt"), "Silt.", [1], "respelled 2 cells: 'Silt.' as 'Silt'"),
        (soils("Clay", "Silt"), "Peat", [2], "took 2 cells as unseen by the model: 'Peat'"),
        (soils("Clay", "Silt"), "NA", [nan], "took 2 cells as missing, not as a label: 'NA'"),
        (soils("Clay", "Silt"), "NULL", [nan], "took 2 cells as missing, not as a label: 'NULL'"),
        (soils("Clay", missing=False), "NA", [1], "took 2 cells as unseen by the model: 'NA'"),
        (soils("Clay", "NA"), "NA", [1], "took 2 cells as a label that the model knows, not as missing: 'NA'"),
        (ONE_HOT, "SILT", [0, 1], "respelled 2 cells: 'SILT' as 'Silt'"),
        (ONE_HOT, "Peat", [0, 0], "took 2 cells as unseen, with 0 in every one-hot column: 'Peat'"),
        ([*ONE_HOT, Feature("soil_nan")], "nan", [0, 0, 1], "took 2 cells as missing, not as a label: 'nan'"),
        ([*ONE_HOT, Feature("soil_nan")], "NA", [0, 0, 1], "took 2 cells as missing, not as a label: 'NA'"),
    ],
)
def test_a_label_that_is_not_taken_as_it_is(features, cell, encoded, said, save):
    table = read_table(save(f"x,soil\n1,Clay\n2,{cell}\n3,Clay\n4,{cell}\n"), features)
    assert_array_equal(table.X[1], [2, *encoded])
    assert table.altered.tolist() == [False, True, False, True]
    (note,) = table.notes
    assert note.startswith(f"column 'soil': {said} (rows 1, 3); ")
    (redacted,) = table.redacted_notes
    assert redacted == note.replace(": " + said.partition(": ")[2], "")


def test_a_space_tells_two_labels_apart(save):
    table = read_table(save("x,soil\n1, Silt\n2,Silt\n"), soils("Silt", " Silt"))
    assert table.X[:, 1].tolist() == [1, 0]
    assert table.notes == ()


def test_a_long_list_is_cut_short_but_counted_whole(save):
    path = save("x,soil\n" + "".join(f"{i * i},s{i}\n" for i in range(1200)))
    (note,) = read_table(path, soils("Clay")).notes
    assert "took 1,200 cells" in note
    assert "'s4' and 1,195 more (rows 0, 1, 2, 3, 4 and 1,195 more)" in note


def test_na_among_numbers_is_missing_as_it_is_for_pandas(save):
    table = read_table(save("x,y\n1,NA\n2,3\n4,nan\n"), XY)
    assert_array_equal(table.X[:, 1], [nan, 3, nan])
    assert table.notes == ("column 'y': took 2 cells as missing: 'NA', 'nan' (rows 0, 2)",)
    assert not table.altered.any()


def test_what_is_listed_in_missing_needs_no_note(save):
    table = read_table(save("x,soil\nNA,Clay\n2,NA\n"), soils("Clay"), missing=["NA"])
    assert_array_equal(table.X, [[nan, 0], [2, nan]])
    assert table.notes == ()


def test_parquet_has_nulls_of_its_own_so_na_is_text(save):
    path = save(pd.DataFrame({"x": [1, 2], "soil": ["NA", None]}))
    assert read_table(path, soils("NA")).notes == ()
    assert_array_equal(read_table(path, soils("Clay")).X[:, 1], [1, nan])


@pytest.mark.parametrize(
    ("content", "rows", "said"),
    [
        ("x,y\n1,2\n,\n\n3,4\n", 2, "dropped 1 line of only empty cells, which the row numbers do not count (line 3)"),
        ({"Data": [["x", "y"], [1, 2], [None, None], [3, 4]]}, 2, "dropped 1 line of only empty cells"),
        ("id,x,y\na,1,2\nSource: census,,\n", 2, "kept 1 row with no value for any of the model's features (row 1)"),
        ("Rainfall\nx,y\n1,2\n", 1, "skipped 1 line above the header (line 1)"),
        ("X,y\n1,2\n", 1, "respelled 1 column name: 'X' as 'x'"),
        ('x,y\n"1,234",0.5\n', 1, "column 'x': took the decimal point from the other columns"),
        (PEOPLE + "Max,6,40\n", 4, "kept 1 row named like a summary: 'Max' (row 3)"),
        (PEOPLE + "Average Joe,3,23\n", 4, "kept 1 row named like a summary: 'Average Joe' (row 3)"),
        (PEOPLE + "North Total,9,70\nDi,1,1\n", 5, "kept 1 row named like a summary: 'North Total' (row 3)"),
        (PEOPLE + "Di,1,1\nEd,2,2\n,12,73\n", 6, "kept the last row, though its numbers are the sums or means"),
        (pd.DataFrame({"x": [1, 2, 3, 4, 10, 4], "y": [0, 0, 0, 0, 5, 1]}), 6, "kept the last row, though"),
    ],
)
def test_notes_on_the_layout(content, rows, said, save):
    table = read_table(save(content), XY)
    (note,) = table.notes
    assert note.startswith(said)
    assert table.altered.tolist() == [False] * rows


def test_an_empty_line_is_a_gap_in_a_table_of_one_column(save):
    (note,) = read_table(save("x\n1\n\n2\n"), XY[:1]).notes
    assert "dropped 1 line" in note and "(line 3)" in note


@pytest.mark.parametrize(
    "ending",
    [
        "Total,9,70",
        "GRAND TOTAL:,9,",
        "Total,9,23.3",
        "Average,3,23.33",
        "Mean (all),3.0,23",
        "Mittelwert,3,23.3",
        "Median,2,20",
        "count,3,3\nmean,3,23.33\nstd,2.65,15.28\nmin,1,10\nmax,6,40",
    ],
)
def test_last_rows_that_sum_up_the_others_are_dropped(ending, save):
    path = save(f"{PEOPLE}{ending}\n")
    table = read_table(path, XY, extra=["name"])
    assert table.X.tolist() == [[1, 10], [2, 40], [6, 20]]
    assert table.extra == {"name": ["Ada", "Bob", "Cy"]}
    name = ending.partition(",")[0]
    (note,) = table.notes
    assert note.startswith(f"dropped {len(ending.splitlines())} last row") and name in note
    assert name not in table.redacted_notes[0]
    told = []
    assert read_frame(path, tell=told.append).name.cat.categories.tolist() == ["Ada", "Bob", "Cy"]
    assert told == [note]


@pytest.mark.parametrize("ending", ["Average,3,99", "Total,,", "Total,10,71"])
def test_a_summary_that_does_not_add_up_is_refused(ending, save):
    with pytest.raises(InputError, match="line 5 is a row of totals or averages"):
        read_table(save(f"{PEOPLE}{ending}\n"), XY)


def test_average_can_be_a_label(save):
    features = soils("Good", "Poor", "Average")
    table = read_table(save("soil,x\nGood,1\nPoor,3\nAverage,7\n"), features)
    assert table.X.tolist() == [[1, 0], [3, 1], [7, 2]]
    assert table.notes == ()
    with pytest.raises(InputError, match="or data that looks like one"):
        read_table(save("soil,x\nGood,1\nPoor,3\nAverage,2\n"), features)
    assert len(read_frame(save("soil,x\nAverage,1\nPoor,3\nAverage,2\n"))) == 3


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (pd.DataFrame({"x": [1, 2], "soil": ["Silt", "silt"]}), r"'silt' as 'Silt' \(row 1\)"),
        ({"x": 1, "soil": "Peat"}, "unseen by the model: 'Peat'"),
        ({"x": 1, "soil": ""}, "blank text as missing"),
        ({"x": "yes", "soil": "Silt"}, "'yes' as 1"),
        ([{"x": 1, "soil": "Silt"}, {"soil": "Silt"}], r"column 'x': .* lacks this name \(row 1\)"),
    ],
)
def test_python_gets_one_warning(rows, said):
    with pytest.warns(UserWarning, match=said) as caught:
        encode_rows(soils("Silt"), rows)
    assert len(caught) == 1


def test_the_warning_points_at_the_caller_s_line():
    auditor = Auditor(LOAN)
    row = {"income": 1500, "status": "employed", "married": True}
    with warnings.catch_warnings(action="error", category=UserWarning):
        auditor.bound(at_most=10**6, rows=[row])
    with pytest.warns(UserWarning, match="'EMPLOYED' as 'employed'") as caught:
        auditor.bound(at_most=10**6, rows=[row | {"status": "EMPLOYED"}])
    assert [warning.filename for warning in caught] == [__file__]


def test_predict_and_init_print_the_notes(tmp_path, capsys):
    clean, untidy = tmp_path / "clean.csv", tmp_path / "untidy.csv"
    clean.write_text("income,status,married\n1500,employed,no\n")
    untidy.write_text("income,status,married\n,,\n1500,Employed,no\n")
    assert main(["predict", str(LOAN), str(clean)]) == 0
    expected = capsys.readouterr()
    assert expected.err == ""
    assert main(["predict", str(LOAN), str(untidy)]) == 0
    predicted = capsys.readouterr()
    assert predicted.out == expected.out
    dropped, respelled = predicted.err.splitlines()
    assert dropped.startswith("Note: dropped 1 line")
    assert respelled.startswith("Note: column 'status': respelled 1 cell: 'Employed' as 'employed' (row 0)")
    assert main(["init", str(LOAN), str(untidy), "-o", str(tmp_path / "case.yaml")]) == 0
    assert capsys.readouterr().err == predicted.err


def test_learn_prints_the_notes(tmp_path, capsys):
    labels = ["Silt", "Clay"] * 14 + ["silt", "NA"]
    frame = pd.DataFrame({"soil": labels, "remark": labels, "y": [nan, *np.arange(29.0) ** 2]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    options = [
        "--target",
        "y",
        "--ignore",
        "remark",
        "--skip-missing-target",
        "--quantiles",
        "0.5",
        "--max-depth",
        "1",
        "--min-support",
        "2",
    ]
    assert main(["learn", str(tmp_path / "rows.csv"), "-o", str(tmp_path / "learned"), *options]) == 0
    assert [line for line in capsys.readouterr().err.splitlines() if line.startswith("Note: ")] == [
        "Note: column 'soil': respelled 1 cell: 'silt' as 'Silt' (row 28)",
        "Note: column 'soil': took 1 cell as a label, not as missing: 'NA' (row 29); "
        "if it stands for no value, list it in `missing`",
        "Note: left out 1 row without the target 'y' (row 0)",
    ]
