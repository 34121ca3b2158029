"""Tables as people save them give the clean table's rows, or a message that names the cause."""

import csv
import zipfile
from contextlib import suppress
from math import nan

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from auditor.errors import InputError
from auditor.model import sizes
from auditor.model.feature import Feature
from auditor.tables import delimited, raw, reader
from auditor.tables import text as text_files
from auditor.tables.table import read_frame, read_table
from tests.support.paths import SHARED, needs_shared

FEATURES = [
    Feature("net income"),
    Feature("status", "categorical", categories=("café", "NA")),
    Feature("married", "boolean", categories=(False, True)),
]
CLEAN = "id,net income,status,married\n007,1500.5,café,true\n8,,NA,false\n9,-2,café,true\n"
SEMICOLONS = CLEAN.replace(",", ";")
X = [[1500.5, 0, 1], [nan, 1, 0], [-2, 0, 1]]
ROWS = [["id", "net income", "status", "married"], [7, 1500.5, "café", True], [8, None, "NA", False]]
ROWS.append([9, -2, "café", True])
XY = [Feature("x"), Feature("y")]


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace("1500.5", "1.500,5"),
    "thousands spaces": SEMICOLONS.replace("1500.5", "1\xa0500,5"),
    "thousands commas": CLEAN.replace("1500.5", '"1,500.5"'),
    "minus sign": CLEAN.replace("-", "−"),
    "title": "Applicants, 2024\n\n" + CLEAN,
    "padded title": "Applicants;;;\nRows;3;;\n;;;\n" + SEMICOLONS.replace(".", ","),
    "sep line": "sep=;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("\n", "\n\n , ,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separators after rows": CLEAN.replace("e\n", "e,\n"),
    "spaces before quotes": CLEAN.replace(",café", ',  "café"'),
    "NA for a number": CLEAN.replace("8,,", "8,NA,"),
    "a row of totals": CLEAN + "Total,1498.5,,\n",
    "a row of averages": SEMICOLONS.replace(".", ",") + ";;;\nAverage;749,3;;\n",
    "xlsx with totals": {"Data": [*ROWS, ["Grand Total", 1498.5]]},
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "spaces": CLEAN.replace(",", " , "),
    "case": CLEAN.replace("true", "TRUE").replace("-2,café", "-2,CAFÉ"),
    "separate accent": CLEAN.replace("é", "e\u0301"),
    "xlsx": {"Data": ROWS, "Notes": [["none"]]},
    "xlsx with a title": {"Data": [["Applicants"], [], *([None, *row] for row in ROWS), [None, " "]]},
    "Parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0], index=[5, 1, 3]),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_table_as_people_save_it(kind, save):
    path = save(SAVED[kind])
    assert_array_equal(read_table(path, FEATURES).X, X)
    expected = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"status": "category"})
    pd.testing.assert_frame_equal(read_frame(path), expected)


def test_other_columns_and_lines(save):
    table = read_table(save("Title\n" + CLEAN.replace("8,", '\n"8\n",')), FEATURES, extra=["ID"], numbers=["id"])
    assert table.extra == {"ID": ["007", "8", "9"]}
    assert table.numbers["id"].tolist() == [7, 8, 9]
    assert table.names == tuple(ROWS[0])
    assert [table.place(row) for row in range(len(table))] == ["row 0 (line 3)", "row 1 (line 5)", "row 2 (line 7)"]


def test_a_dataframe_keeps_its_rows_and_lends_its_index():
    frame = pd.DataFrame({"y": [nan, 1], "x": np.float32([-999.9, 2])}, pd.Index([10, 11], name="id"))
    table = read_table(frame, XY, extra=["id"], missing=[-999.9])
    assert_array_equal(table.X, [[nan, nan], [2, 1]])
    assert table.extra == {"id": ["10", "11"]}


def test_one_hot_columns(save):
    table = read_table(save("Report\nRegion\nnorth\nSOUTH\neast\n"), [Feature("region_north"), Feature("region_south")])
    assert table.X.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert table.groups == {"Region": {"region_north": "north", "region_south": "south"}}


@pytest.mark.parametrize(("separator", "mark", "tail"), [(",", ".", ""), (";", ",", ""), (";", ",", "\xa0")])
def test_every_float_comes_back_to_the_last_bit(separator, mark, tail, save):
    x = np.random.default_rng(0).integers(2**64, size=(1500, 2), dtype=np.uint64).view(np.float64)
    x = x[np.isfinite(x).all(axis=1)]
    text = "".join(f"{a!r}{tail}{separator}{b!r}\n".replace(".", mark) for a, b in x.tolist())
    assert read_table(save(f"x{separator}y\n{text}"), XY).X.tobytes() == x.tobytes()


@pytest.mark.parametrize(
    ("text", "options", "row"),
    [
        ("x,y\n1.234,1", {}, [1.234, 1]),
        ('x,y\n"1,234",0.5', {}, [1234, 0.5]),
        ("x;y\n1,234;0,5", {}, [1.234, 0.5]),
        ("x;y\n1.234;0,5", {}, [1234, 0.5]),
        ("x;y\n1,234;1\n1,234,567;1", {}, [1234, 1]),
        ("x;y\n1,234;1", {"decimal": ","}, [1.234, 1]),
        ("x;y\n1,234;1", {"decimal": "."}, [1234, 1]),
        ("x;y\n-200,0;n/a\n1;2", {"missing": [-200, "N/A"]}, [nan, nan]),
        ("x;y\n-200,0\xa0;-\n1;2", {"missing": [-200, "-"]}, [nan, nan]),
        ("x\ty\n1\t2".encode("utf-16"), {"encoding": "utf-16"}, [1, 2]),
        ({"Notes": [["hello"]], "Data": [["x", "y"], [1.234, "2,5"]]}, {"sheet": "data"}, [1.234, 2.5]),
    ],
)
def test_notations_and_options(text, options, row, save):
    assert_array_equal(read_table(save(text), XY, **options).X[0], row)


def test_a_label_that_the_model_knows_is_no_sentinel(save):
    path = save(CLEAN.replace("8,,", "8,NA,").replace("-2,café", "-2,?"))
    assert_array_equal(read_table(path, FEATURES, missing=["NA", "?"]).X, [X[0], X[1], [-2, nan, 1]])


def test_zero_stays_false_where_it_stands_for_no_number(save):
    path = save("net income,status,married\n0,café,0\n")
    assert_array_equal(read_table(path, FEATURES, missing=[0]).X, [[nan, 0, 0]])


def test_integer_labels_with_a_decimal_comma(save):
    assert read_table(save("x;y\n3,0;1\n"), [Feature("x", "categorical", categories=(5, 3))]).X.tolist() == [[1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\n1,2\n\n3,?\n", r"row 1 \(line 4\), column 'y': '\?' is not a number"),
        ("x,y\n1,2\n3,inf\n", "'inf' is not a number"),
        ("x,y\n1,2\n3,1e999\n", "infinite"),
        ('x,y\n"1,234",1\n', "could be 1234 or 1.234; set `decimal`"),
        ("x;y\n1.234;1\n", "set `decimal`"),
        ("x;y\n1,5;1\n2.5;1\n", "line 3.*'2.5' does not fit the decimal comma"),
        ("x,y\n1,2\n1,234,5\n", "line 3 has 3 cell"),
        ("x,y\n1,2\n1,234,\n", "line 3 has 3 cell"),
        ("x,y\n1,2\n3", "line 3 has 1 cell"),
        ('x,y,note\n1,2,"a\n3,4,b\n', "line 2: a quote is not closed"),
        ("id,x,y\na,1,2\nTotal,1,2\n", "line 3 is a row of totals"),
        ("1,2\n3,4\n", "where the header should be"),
        ("x,y,x\n1,2,3\n", "'x'.*rename"),
        ("x,y\n", "no rows"),
        ("", "no table"),
        ("x,y,、\n1,2,3\n".encode("shift_jis"), "set `encoding`"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (b"PK\3\4 cut", "cannot be read as an xlsx"),
        (b"PAR1 cut", "cannot be read as Parquet"),
        ({"Notes": [["hello"], ["there"]], "Data": [["x", "y"], [1, 2]]}, "sheet 'Notes'.*`sheet` can pick 'Data'"),
        ({"Data": [["x", "y"], [1, "=A2*2"]]}, "formula in B2 has no result"),
    ],
)
def test_the_message_names_the_cause(content, cause, save):
    path = save(content)
    for read in (lambda: read_table(path, XY), lambda: read_frame(path)):
        with pytest.raises(InputError, match=f"rows: .*{cause}"):
            read()


def test_an_absent_file(tmp_path):
    with pytest.raises(InputError, match="cannot read the file"):
        read_table(tmp_path / "absent.csv", XY)


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content) if "worksheets/" in name else content)
    return path


def test_a_formula_gives_its_saved_result(save):
    path = save({"Data": [["x", "y"], [3, 4], [1, "=A3*2"]]})
    assert read_table(rewrite(path, lambda xml: xml.replace(b"</f>", b"</f><v>2</v>")), XY).X[1].tolist() == [1, 2]


def test_limits(save, monkeypatch):
    with pytest.raises(InputError, match="unpacks to more"):
        read_frame(rewrite(save({"Data": ROWS}), lambda xml: xml + b" " * 2**24))
    with pytest.raises(InputError, match="past the limit of 1,048,576 rows"):
        read_frame(rewrite(save({"Data": ROWS}), lambda xml: xml.replace(b'<row r="4"', b'<row r="99999999999"')))
    with pytest.raises(InputError, match="line 2 is past the limit"):
        read_frame(save("x\n" + "," * 2**21))
    with pytest.raises(InputError, match="line 61 has 1 cell"):
        read_frame(save("x,y\n" + "1,2\n" * 59 + "1\n" + "," * 2**21))
    with pytest.raises(InputError, match="line 9002 is past the limit"):
        read_frame(save("x,y\r\n" + "1,2\r\n" * 9000 + "," * 2**20 + "\n"))
    assert len(read_frame(save("x,note\n" + "1,a\n" * 60 + "1," + "é" * 2**17))) == 61
    with pytest.raises(InputError, match=r"line 62: .*a cell is too long"):
        read_frame(save("x,note\n" + "1,a\n" * 60 + "1," + "a" * (2**17 + 1)))
    monkeypatch.setattr(sizes, "MOST_ROWS", 2)
    for kind in ("clean", "xlsx", "Parquet"):
        with pytest.raises(InputError, match="limit of 2 rows"):
            read_table(save(SAVED[kind]), FEATURES)
    monkeypatch.setattr(raw, "MOST_BYTES", 10)
    with pytest.raises(InputError, match="MiB"):
        read_frame(save(CLEAN))


@pytest.mark.parametrize("kind", ["padded title", "thousands commas", "xlsx", "Parquet"])
def test_a_damaged_file_is_read_or_refused_and_never_crashes(kind, save):
    original, rng, refused = save(SAVED[kind]).read_bytes(), np.random.default_rng(0), 0
    for _ in range(100):
        damaged = bytearray(original)
        for place in rng.integers(len(damaged), size=3):
            damaged[place] = rng.choice(list(b'\0\n",;.e-9\xff'))
        refused += 1
        with suppress(InputError):
            read_table(save(bytes(damaged)), FEATURES)
            refused -= 1
        with suppress(InputError):
            read_frame(save(bytes(damaged)))
    assert refused


def test_reading_in_bulk_agrees_with_reading_cell_by_cell(tmp_path, monkeypatch):
    cells = ["1", "-2.5", "", "1.234", "3,5", "1,234", '"7"', " 8", "9 ", "1e3", "+.5", "5.", "1e", "-0", "1e-400"]
    cells += ["nan", "0x1", '"a;b"', '"', '""', ' "4"', '"4" ', 'a"b', '"1\n2"', "1\0", ",", "\n", "\r", "Total"]
    cells += ["NA", "Max", " ", " a", ' "a; ""b"""']
    rng, path, read = np.random.default_rng(0), tmp_path / "rows.csv", 0

    def outcome():
        try:
            table = read_table(path, XY, extra=["x", "note"])
        except InputError as error:
            return str(error)
        return np.nan_to_num(table.X, nan=99).tobytes(), table.extra, table.lines.tolist(), table.notes

    for _ in range(1500):
        pool = ["1", "", *(cells[i] for i in rng.integers(len(cells), size=2))]
        rows = [";".join(pool[i] for i in rng.integers(4, size=3)) for _ in range(3)]
        head = ["", "\ufeff", "Title\n\n", '"Two\nlines"\n'][rng.integers(4)]
        path.write_bytes((head + ["\n", "\r\n", "\r"][rng.integers(3)].join(["x;y;note", *rows])).encode())
        in_bulk = outcome()
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "_BLOCK", int(rng.integers(1, 12)))
            patch.setattr(raw, "CELLS_PER_PIECE", 1)
            patch.setattr(text_files, "CELLS_PER_PIECE", 2)
            patch.setattr(reader, "_floats", lambda column: None)
            assert in_bulk == outcome(), path.read_bytes()
        read += not isinstance(in_bulk, str)
    assert read > 300


def test_inferred_types(save):
    path = save("zip,rooms,flag,day,size\n01,1,True,31.01.2024,1\n02,2+,,01.02.2024,?\n02,3+,false,02.02.2024,2.5\n")
    frame = read_frame(path, ["?"], text=["zip"])
    assert frame.dtypes.astype(str).tolist() == ["category", "category", "boolean", "category", "float64"]
    assert frame.zip.tolist() == ["01", "02", "02"]


@needs_shared
@pytest.mark.parametrize("name", ["adult", "california", "air-quality-spreadsheet"])
def test_public_tables_read_as_pandas_reads_them_when_told_how(name):
    path, spreadsheet = SHARED / "data" / f"{name}.csv", name.startswith("air")
    options = {"sep": ";", "decimal": ",", "usecols": range(15)} if spreadsheet else {}
    missing = [-200] * spreadsheet
    expected = pd.read_csv(path, na_values=missing, **options).dropna(how="all")
    labelled = [c for c in expected if expected[c].dtype.kind not in "if"]
    expected = expected.astype(dict.fromkeys(labelled, "category"))
    pd.testing.assert_frame_equal(read_frame(path, missing), expected, check_dtype=False, check_exact=True)
    features = [
        Feature(c, "categorical", categories=tuple(expected[c].cat.categories)) if c in labelled else Feature(c)
        for c in expected
    ]
    codes = expected.assign(**{c: expected[c].cat.codes.replace(-1, nan) for c in labelled})
    assert_array_equal(read_table(path, features, missing=missing).X, codes.to_numpy(float))


@needs_shared
def test_the_trap_rows_read_as_float_reads_them():
    paths = sorted(SHARED.glob("traps/*/rows.csv"))
    assert paths
    for path in paths:
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        names = [name for name in header if name != "soil"]
        expected = [[float(row[header.index(name)] or nan) for name in names] for row in rows]
        assert read_table(path, [Feature(name) for name in names]).X.tobytes() == np.array(expected).tobytes()
