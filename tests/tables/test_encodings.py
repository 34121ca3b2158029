"""A text file is read in UTF-8, UTF-16 or Windows-1252 without being told which."""

import random

import pytest

from auditor.errors import InputError
from auditor.model.feature import Feature
from auditor.tables.table import read_table

X = [Feature("x")]


def names_in(path, **options):
    return read_table(path, X, extra=["name"], **options).extra["name"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("rows_before", [0, 20_000])
def test_the_only_accent_may_come_last(encoding, rows_before, save):
    mark = "\ufeff" if "16" in encoding else ""
    text = mark + "x\tname\r\n" + "1\tplain\r\n" * rows_before + "2\t€ café"
    table = read_table(save(text.encode(encoding)), X, extra=["name"])
    assert table.extra["name"][-1] == "€ café"
    assert any("Windows-1252" in note for note in table.notes) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_text_that_looks_like_no_language_is_not_misread(encoding, save):
    letters = "aZ1é±§¿×™—“ßÿ" if encoding == "cp1252" else "aZ1éÃÂ©±§¿×™—“ßЖ中ก😀"
    rng = random.Random(0)
    for _ in range(100):
        name = "".join(rng.choices(letters, k=rng.choice([1, 2, 5, 40]))) + "é"
        assert names_in(save(f"name,x\n{name},1".encode(encoding))) == [name]


def test_a_file_cannot_declare_an_encoding(save):
    assert names_in(save("# coding: cp1252\nx,name\n1,é\n")) == ["é"]


def test_an_error_mentions_the_doubt_about_the_encoding(save):
    path, income = save("příjem,x\n1,2\n".encode("cp1250")), [Feature("příjem")]
    with pytest.raises(InputError, match=r"no column named.*as Windows-1252.*set `encoding`"):
        read_table(path, income)
    assert read_table(path, income, encoding="cp1250").X.tolist() == [[1]]


def test_the_option_overrides(save):
    path = save("x,name\n1,Łódź\n".encode("cp1250"))
    assert "set `encoding`" in read_table(path, X).notes[0]
    assert names_in(path, encoding="cp1250") == ["Łódź"]
    assert not read_table(path, X, encoding="cp1252").notes
    with pytest.raises(InputError, match="not utf-8 text; correct `encoding`, or leave it out"):
        names_in(path, encoding="utf-8")
    assert names_in(save("x,name\n1,é\n"), encoding="cp1252") == ["Ã©"]
