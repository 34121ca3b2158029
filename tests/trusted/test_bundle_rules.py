"""The small rules of the bundle checker, against values worked out by hand."""

from dataclasses import replace

import pytest

from auditor.trusted.bundle.case import is_unrestricted, require_comparable
from auditor.trusted.bundle.guarantees import quantile_levels
from auditor.trusted.bundle.questions import paired_output
from auditor.trusted.bundle.records import identical, nearly
from auditor.trusted.bundle.same_row import GAP_WORDS, Reading, may_be_one_cell, require_same_row
from auditor.trusted.model import read_model
from auditor.trusted.reading import Invalid
from auditor.trusted.space import read_space
from tests.support.bundles import judged
from tests.support.cases import SUITE, read, reseal
from tests.support.edits import edit
from tests.support.handwritten import B, C, X, entry, model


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


def space_of(*documents, **changes):
    """On all that the first model accepts, but for these changes to the domain of its first feature."""
    first, *rest = map(entry, documents[0]["features"])
    return read_space(list(map(read_model, documents)), [first | changes, *rest])


@pytest.mark.parametrize(
    ("feature", "changes"),
    [
        (X, {"missing": False}),
        (X, {"range": [0, None]}),
        (C, {"other": False}),
        (C, {"categories": ["a"]}),
        (B, {"name": "g", "categories": ["p"], "other": True, "one_hot": {"b": "p"}}),
    ],
)
def test_a_quantile_models_domain_is_all_that_it_accepts(feature, changes):
    document = model([0], features=[feature])
    assert is_unrestricted(space_of(document)) and not is_unrestricted(space_of(document, **changes))


def test_two_models_are_compared_only_if_equal_scores_mean_the_same(tmp_path):
    own = model([0], link="sigmoid", classes=["no", "yes"])
    require_comparable(space_of(own, own | {"classes": [0, 1]}))
    for other, fault in [
        (model([0], link="exp", classes=["no", "yes"]), "links differ"),
        (model([0], link="sigmoid", scale=2), "links differ"),
        (own | {"classes": ["yes", "maybe"]}, "different places"),
    ]:
        with pytest.raises(Invalid, match=fault):
            require_comparable(space_of(own, other))

    folder = SUITE["lay_out"](
        {"base": "risk", "edits": [["set", "previous.json", ["link", "scale"], 2]]}, tmp_path / "e"
    )
    digest = read(folder / "manifest.json")["files"]["previous.json"]
    for about in ("previous", "pair"):
        edit("case.json", "spaces", about, "models", -1, to=digest)(folder)
    reseal(folder)
    assert "links differ" in judged(folder)[1]


def outputs(*names):
    return read_model(model([0], outputs=len(names)) | {"outputs": [{"name": name, "base": 0} for name in names]})


def test_outputs_are_paired_by_name_or_else_by_place():
    assert paired_output(outputs("a", "b"), outputs("b", "a"), 0) == 1
    assert paired_output(outputs("a", "b"), outputs("c", "d"), 1) == 1
    for previous in (outputs("c"), outputs("b", "c")):
        with pytest.raises(Invalid, match="no such output"):
            paired_output(outputs("a", "b"), previous, 0)


def test_a_model_of_quantiles_has_two_levels_or_more_and_no_link():
    right = outputs("q0.9", "q0.1")
    assert quantile_levels(right.outputs, right.link) == [0.1, 0.9]
    linked = replace(outputs("q0.1", "q0.9"), link=read_model(model([0], link="exp")).link)
    for wrong in (outputs("q0.5"), outputs("q0.5", "q0.50", "q0.9"), linked):
        with pytest.raises(Invalid, match="no model of quantiles"):
            quantile_levels(wrong.outputs, wrong.link)


def test_columns_are_matched_without_regard_to_their_spelling():
    own = {"Loan Size": Reading(1.0, None), "age": Reading(5.0, None)}
    require_same_row(7, own, {"loan_size": Reading(1.0, None), "other": Reading(2.0, None)}, [])
    with pytest.raises(Invalid, match='row 7 has two values for "Loan Size"'):
        require_same_row(7, own, {"loan_size": Reading(2.0, None)}, [])


def test_the_cases_own_word_for_a_gap_may_be_another_models_label():
    own, other = {"soil": label("unknown", "unknown")}, {"soil": label(None, "clay")}
    require_same_row(0, own, other, ["Unknown"])
    with pytest.raises(Invalid, match="two values"):
        require_same_row(0, own, other, [])


def test_a_link_in_the_folder_is_refused(tmp_path):
    folder = SUITE["lay_out"]({"base": "whole", "edits": []}, tmp_path / "evidence")
    (folder / "junit.xml").rename(tmp_path / "junit.xml")
    (folder / "junit.xml").symlink_to(tmp_path / "junit.xml")
    assert judged(folder) == (4, "INVALID: junit.xml is a link")
