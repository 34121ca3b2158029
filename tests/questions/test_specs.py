"""A spec does the validating, so Python, YAML and the command line refuse the same things in the same words."""

import dataclasses

import pytest

from auditor import Auditor, InputError, load_model, run_case, verify
from auditor.questions.kinds.explain import ExplainSpec
from auditor.questions.spec import REQUIRED, Spec, option
from auditor.questions.values import Literals
from tests.support.cases import HEAD, audit, loan_case
from tests.support.paths import CASES, LOAN
from tests.support.subsets import APPLICANT

ROW = (LOAN, CASES / "loan" / "applicants.csv", "--row", 0)


@pytest.mark.parametrize(
    ("kind", "keys", "flags", "cause"),
    [
        ("explain", {"within": 1, "percent": 2}, (*ROW, "--within", 1, "--percent", 2), "give exactly one guarantee"),
        (
            "explain",
            {"reasons": 1, "within": 2},
            (*ROW, "--reasons", 1, "--within", 2),
            "`reasons` and `within` do not",
        ),
        ("explain", {"within": 1, "sides": "lower"}, (*ROW, "--within", 1, "--sides", "lower"), "`sides` belongs to"),
        ("contrast", {}, ROW, "give a target to reach with `to`, or a guarantee"),
        ("bound", {"at_least": 2, "at_most": 1}, (LOAN, "--at-least", 2, "--at-most", 1), "the lower limit 2 is above"),
        ("sensitivity", {"vary": "married", "cutoff": 1}, (LOAN, "married", "--cutoff", 1), "`cutoff` belongs to"),
        ("monotone", {"feature": "status"}, (LOAN, "status"), "status has categories, which have no order"),
    ],
)
def test_one_fault_has_one_message(kind, keys, flags, cause, tmp_path, capsys):
    row = [APPLICANT] if kind in ("explain", "contrast") else []
    with pytest.raises(InputError, match=cause) as in_python:
        getattr(Auditor(LOAN), kind)(*row, **keys)
    with pytest.raises(InputError) as in_a_case:
        run_case(loan_case(tmp_path, f"{HEAD}checks:\n  - name: a\n    {kind}: {keys}\n"))
    assert str(in_a_case.value).endswith(f"line 6: {in_python.value}")
    status, _, error = audit(capsys, "bounds" if kind == "bound" else kind, *flags)
    assert (status, error) == (2, f"Error: {in_python.value}\n")


@pytest.mark.parametrize("nothing", [None, []])
def test_a_required_option_cannot_be_empty(nothing):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Grouped(Spec):
        group: list[str] = option(Literals(), "Any.", default=REQUIRED)

    with pytest.raises(InputError, match="`group` is required"):
        Grouped(group=nothing)


def test_a_spec_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        ExplainSpec(within=1).within = -1


PUBLIC_METHODS = [name for name in vars(Auditor) if not name.startswith("_")]


@pytest.mark.parametrize("name", [*PUBLIC_METHODS, Auditor, load_model, run_case, verify])
def test_a_wrong_keyword_is_an_input_error_and_still_a_type_error(name):
    function = getattr(Auditor(LOAN), name) if isinstance(name, str) else name
    with pytest.raises(InputError, match=r"has no keyword 'colour'.*; it takes \w+") as raised:
        function(LOAN, colour="red")
    assert isinstance(raised.value, TypeError)


def test_a_wrong_keyword_lists_the_right_ones():
    with pytest.raises(InputError) as raised:
        Auditor(LOAN).robust(APPLICANT, {"income": 1}, whithin=250)
    assert str(raised.value) == (
        "Auditor.robust has no keyword 'whithin' (did you mean 'within'?); it takes rows, moves, where, within, "
        "percent, interval, at_least, at_most, radius, decision, cutoff, output, raw"
    )
