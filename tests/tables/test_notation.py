"""Money, brackets and Y/N give the clean table's rows, and what has two readings gets a remedy that works."""

from math import nan

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from auditor.errors import InputError
from auditor.model.feature import Feature
from auditor.tables.table import read_frame, read_table

X = [Feature("x")]


def column(*cells, separator="\t"):
    return f"id{separator}x\n" + "".join(f'r{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$2,200.50", "$900", "-$5", "$-6", "($7.25)", " $ (8) ", "", "9"], [2200.5, 900, -5, -6, -7.25, -8, nan, 9]),
        (["2.200,50 €", "1.000\xa0€", "−5€", "(6 €)", "(7) €", "8,- €"], [2200.5, 1000, -5, -6, -7, 8]),
        (["(2200)", "900", "5-", "–6", "+7"], [-2200, 900, -5, -6, 7]),
        (["CHF 2'200.50", "CHF 1’000.–", "CHF-5"], [2200.5, 1000, -5]),
        (["2 200,50 zł", "1\u202f000 zł"], [2200.5, 1000]),
        (["kr. 2.200,50", "kr. 900"], [2200.5, 900]),
        (["R$ 2.200,50", "-R$ 3"], [2200.5, -3]),
        (["2200.5 USD", "USD 3"], [2200.5, 3]),
        (["₹12,34,567", "₹2,200"], [1234567, 2200]),
        (["$2,200", "$900", "-$1,000"], [2200, 900, -1000]),
        (["２，２００．５", "－３"], [2200.5, -3]),
        (["£.50", "£1e3"], [0.5, 1000]),
    ],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_amounts(cells, numbers, separator, save):
    path = save(column(*cells, separator=separator))
    assert_array_equal(read_table(path, X).X[:, 0], numbers)
    assert_array_equal(read_frame(path)["x"], numbers)


def test_amounts_as_text_in_a_workbook_and_in_parquet(save):
    for content in ({"Data": [["x"], ["$2,200.50"], ["(3)"]]}, pd.DataFrame({"x": ["$2,200.50", "(3)"]})):
        table = read_table(save(content), X)
        assert table.X[:, 0].tolist() == [2200.5, -3]
        assert table.notes == ("column 'x': took 1 cell in brackets as negative: '(3)' (row 1)",)
        assert not table.altered.any()


@pytest.mark.parametrize("cell", ["(-5)", "--5", "-5-", "(5", "5)", "5+", "$5€", "$", "5 KGS", "ABC123", "$5k", "1$2"])
def test_what_only_looks_like_an_amount(cell, save):
    with pytest.raises(InputError, match=r"line 3.*is not a number"):
        read_table(save(column("1", cell)), X)


@pytest.mark.parametrize(
    ("cells", "cause", "remedy", "numbers"),
    [
        (["900", "2.200"], "'2.200' could be 2.200 or 2200; set `decimal`", {"decimal": ","}, [900, 2200]),
        (["900", "2.200"], "set `decimal`", {"decimal": "."}, [900, 2.2]),
        (["900 €", "2.200 €"], "'2.200 €' could be 2.200 or 2200", {"decimal": ","}, [900, 2200]),
        (["900 €", "1,799 €"], "could be 1799 or 1.799", {"decimal": ","}, [900, 1.799]),
        (["$5", " $ -  "], "could be zero or no value", {"missing": ["$ -"]}, [5, nan]),
        (["3", "15%"], "'15%' could be 15 or 0.15; write the column without %", None, None),
        (["3", "-2,5 %"], "could be -2.5 or -0.025", None, None),
        (["$5", "6 €", "$7"], r"'6 €' names another currency than '\$5'", None, None),
        (["$5", "A$6"], "another currency", None, None),
    ],
)
def test_what_has_two_readings(cells, cause, remedy, numbers, save):
    path = save(column(*cells))
    for read in (lambda: read_table(path, X), lambda: read_frame(path)):
        with pytest.raises(InputError, match=rf"row 1 \(line 3\), column 'x': .*{cause}"):
            read()
    if remedy:
        assert_array_equal(read_table(path, X, **remedy).X[:, 0], numbers)


def test_decimal_is_not_advised_where_no_mark_fits_every_column(save):
    with pytest.raises(InputError, match="other columns have both marks; use one notation"):
        read_table(save("x;y;z\n1.234;0,5;0.5\n"), [*X, Feature("y"), Feature("z")])


def test_a_point_that_nothing_contradicts_stays_a_decimal_point(save):
    assert read_table(save(column("900", "2.200", separator=",")), X).X[:, 0].tolist() == [900, 2.2]
    assert read_table(save(column("900", "2.200", "0.5")), X).X[:, 0].tolist() == [900, 2.2, 0.5]
    assert read_table(save("x\ty\n900\t0.5\n2.200\t1\n"), [*X, Feature("y")]).X[:, 0].tolist() == [900, 2.2]
    table = read_table(save(column("900.000", "2.200")), X)
    assert table.X[:, 0].tolist() == [900, 2.2]
    assert "could group thousands" in table.notes[0]


def test_labels_and_ids_that_look_like_amounts_stay_as_they_are(save):
    price = Feature("x", "categorical", categories=("$5", "€5", "(5)", "5%"))
    table = read_table(save(column("5%", "(5)", "€5", "$5")), [price], extra=["x"])
    assert table.X[:, 0].tolist() == [3, 2, 1, 0]
    assert table.extra["x"] == ["5%", "(5)", "€5", "$5"]


@pytest.mark.parametrize(
    ("second", "shown"), [("#,##0 [$€-407]", "$, €"), ('"CHF" 0', "$, CHF"), ("[Red][$$-409]0", ""), ("[$-407]0", "")]
)
def test_a_worksheet_that_shows_several_currencies(second, shown, tmp_path):
    book = openpyxl.Workbook()
    for row in (["x"], [5], [6]):
        book.active.append(row)
    book.active["A2"].number_format = '"$"#,##0.00'
    book.active["A3"].number_format = second
    book.save(tmp_path / "rows.xlsx")
    notes = read_table(tmp_path / "rows.xlsx", X).notes
    assert [f"several currencies as one: {shown};" in note for note in notes] == ([True] if shown else [])


def test_a_row_of_totals_with_currencies(save):
    assert read_table(save("id,x\na,$1.50\nb,$2\nTotal,$3.50\n"), X).X[:, 0].tolist() == [1.5, 2]
    assert read_table(save("id,x,fee\na,1,$0.33\nb,2,$0.34\nTotal,3,$0.68\n"), X).X[:, 0].tolist() == [1, 2]


@pytest.mark.parametrize(
    "feature",
    [
        Feature("x"),
        Feature("x", "boolean", categories=(False, True)),
        Feature("x", "categorical", categories=(0, 1)),
        Feature("x", "categorical", categories=("No", "Yes", "Unknown")),
        Feature("x", "categorical", categories=("N", "Y")),
        Feature("x_True"),
    ],
)
def test_y_and_n(feature, save):
    table = read_table(save(column("Y", "N", "y", " n", "YES", "no")), [feature])
    assert table.X[:, 0].tolist() == [1, 0] * 3


@pytest.mark.parametrize(
    ("labels", "cell"), [(("N", "S", "E", "W"), "no"), (("NO", "SE"), "N"), (("X", "Y", "Z"), "yes")]
)
def test_other_letters_are_no_answers(labels, cell, save):
    feature = Feature("x", "categorical", categories=labels, other=True)
    assert read_table(save(column(cell)), [feature]).X.tolist() == [[len(labels)]]
