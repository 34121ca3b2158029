"""The small rules of the bundle checker, against values worked out by hand."""

import pytest

from auditor.trusted.bundle.records import identical, nearly
from auditor.trusted.bundle.same_row import GAP_WORDS, Reading, may_be_one_cell


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (1, 1.0, True),
        (1, True, False),
        (0, None, False),
        ([1], [1, 1], False),
        ({"a": 0}, {"a": False}, False),
        ({}, [], False),
        ([], {}, False),
        ([], "", False),
        ({"a": 1}, {"a": 1, "b": 1}, False),
    ],
)
def test_equality_of_json(a, b, same):
    assert identical(a, b) == same


@pytest.mark.parametrize(
    ("a", "b", "size", "close"),
    [
        (1, 1 + 1e-14, 0, True),
        (1, 1 + 1e-12, 0, False),
        (0, 1e-14, 0, False),
        (0, 1e-14, 1, True),
        (1, True, 0, False),
        (None, 0, 0, False),
        (0, None, 0, False),
        ([1], [1, 1], 0, False),
        ([], {}, 0, False),
    ],
)
def test_equality_but_for_the_last_bits(a, b, size, close):
    assert (nearly(a, b, size) if size else nearly(a, b)) == close


def label(value, *known):
    return Reading(value, frozenset(known))


@pytest.mark.parametrize(
    ("a", "b", "possible"),
    [
        (Reading(True, None), Reading(1.0, None), True),
        (Reading(None, None), Reading(1.0, None), False),
        (Reading(2.0, None), label(3, 2, 3), False),
        (Reading(2.0, None), label(4, 1, 3), True),  # 4 stands for the labels that the model does not know
        (Reading(2.0, None), label("2", "2"), True),
        (Reading(None, None), label(3, 3), True),  # a case may take 3 for a gap among numbers
        (label("Silt", "Silt"), label("silt", "silt"), True),
        (label("N/A", "N/A"), label(None, "clay"), True),
        (label(None, "clay"), label("(other)", "clay"), True),  # NA, to a model that accepts no gap
        (label("clay", "clay"), label(None, "sand"), False),
        (label("clay", "clay"), label("(other)", "sand"), True),
        (label("clay", "clay"), label("(other)", "clay"), False),
        (label("clay", "clay"), label("sand", "sand"), False),
        (label(3, 1, 2), label(2, 1), True),  # each has its own stand-in
    ],
)
def test_what_two_models_may_make_of_one_cell(a, b, possible):
    assert may_be_one_cell(a, b, GAP_WORDS) == may_be_one_cell(b, a, GAP_WORDS) == possible
