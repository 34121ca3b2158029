"""Where rounding could hide an effect the checker proves nothing, and elsewhere its sentence says how much it can."""

import pytest

from auditor import checker
from tests.support.handwritten import ENDS, STEP, X, check, difference, entry, model, refused, steps, why

ONE_TREE = [["x", 0, True], 0, 1]
DECISION = {"kind": "same_decision", "term": {}, "vary": ["x"], "outputs": [0, 0], "cutoffs": [1e9, 1e9]}


def dwarfed(leaf, huge=2.0**65):
    """The grid has steps of 1024."""
    return model([["x", -1, True], huge, 0], [["x", 0, True], 0, leaf])


@pytest.mark.parametrize(
    ("leaf", "huge", "blurred"),
    [
        (500, 2.0**65, True),
        (1024, 2.0**65, False),
        (2.0**40 + 1, 2.0**65, False),
        (2.0**29 + 1, 2.0**65, True),
        (1e-12, 2.0**20, False),
        (1e-8, 2.0**35, True),
    ],
)
def test_a_grid_is_blurred_if_it_moves_a_leaf_by_a_billionth_of_it_or_of_one(leaf, huge, blurred):
    m = checker.read_model(dwarfed(leaf, huge))
    assert m.is_blurred(m.grid()) == blurred


def test_on_a_blurred_grid_only_room_for_the_allowance_proves_a_limit(tmp_path):
    m, domain = dwarfed(500), [entry(X) | {"range": [0, None], "missing": False}]
    for limit, status in [
        (None, checker.UNDECIDED),
        (0, checker.UNDECIDED),
        (2047, checker.UNDECIDED),
        (2048, checker.PROVEN),
    ]:
        found = check(tmp_path, m, difference(m, 0, at_most=limit), domain, proofs=[["."]])
        assert (found.status, "can hide an effect" in found.sentence) == (status, status != checker.PROVEN)
    found = check(tmp_path, m, DECISION, domain, proofs=[["."]] * 2)
    assert (found.status, "can hide an effect" in found.sentence) == (checker.UNDECIDED, True)
    refused("passes a limit", tmp_path, m, why(m, {}, 0, 0, (0, 0), row=0, minimal=False), domain, **ENDS)


def test_one_model_can_blur_the_other(tmp_path):
    huge, small = model([["x", -1, True], 2.0**65, 0]), model([500])
    claim = difference(huge, 0, vary=[], at_most=0)
    assert check(tmp_path, [huge, small], claim, proofs=[["."]]).status == checker.UNDECIDED


def test_a_limit_finer_than_one_rounding_is_proven_only_if_nothing_moves(tmp_path):
    tiny, one_rounding = 2.0**-30, (1 + 2.0**-30) * 2.0**-24
    a, b = model([1], precision="exact"), model([1 + tiny], precision="float32")
    for limit, status in [
        (tiny, checker.UNDECIDED),
        (0.99 * one_rounding, checker.UNDECIDED),
        (one_rounding, checker.PROVEN),
    ]:
        assert check(tmp_path, [a, b], difference(b, tiny, vary=[], at_most=limit), proofs=[["."]]).status == status
    same = check(tmp_path, [b, b], difference(b, 0, vary=[], at_most=0), proofs=[["."]])
    assert same.status == checker.PROVEN and same.sentence.endswith("the limit of 0 is kept, apart from that rounding")
    one_step = difference(b, 0, vary=[], at_most=tiny) | {"ceilings": ["1"]}
    assert check(tmp_path, [b, b], one_step, proofs=[["."]]).status == checker.UNDECIDED


@pytest.mark.parametrize(
    ("limit", "ending"),
    [
        (1, "is kept, apart from that rounding"),
        (1.49, "is kept, apart from that rounding"),
        (1.5, "is kept"),
        (0.5, "is neither proven nor refuted"),
        (0.49, "is broken"),
    ],
)
def test_the_sentence_says_whether_a_limit_has_room(limit, ending, tmp_path):
    m, witnesses = model(ONE_TREE, slack=0.25), [{"x": 0}, {"x": 0}, {"x": 0}, {"x": 1}]
    sentence = check(tmp_path, m, difference(m, 1, at_most=limit), proofs=[["."]], witnesses=witnesses).sentence
    assert (
        sentence.endswith(ending) and "by 1, from (x = 0) to (x = 1), apart from rounding (at most 0.5 in" in sentence
    )


def test_a_decision_says_how_near_the_edge_rounding_decides(tmp_path):
    a, b = model(ONE_TREE, slack=1), model(ONE_TREE, slack=3)
    for models in ([a, b], [b, a]):
        found = check(tmp_path, models, DECISION | {"vary": []}, proofs=[["."]] * 2)
        assert found.sentence.endswith("apart from rounding (where a score is within 6 of the cut-off)")
    classes = {"outputs": 2, "classes": ["a", "b"]}
    a, b = model([9], [0], slack=1, **classes), model([9], [0], slack=2, **classes)
    claim = DECISION | {"vary": [], "outputs": None, "cutoffs": None}
    for models in ([a, b], [b, a]):
        assert "within 8 of a tie" in check(tmp_path, models, claim, proofs=[[".1"], ["."]]).sentence
    refused("classes differ", tmp_path, [a, b], claim | {"outputs": [0, 0]}, proofs=[[".1"], ["."]])
    assert "rounding" not in check(tmp_path, model(ONE_TREE), DECISION, proofs=[["."]] * 2).sentence


def test_a_range_and_a_spread_say_their_rounding(tmp_path):
    m = model(STEP, slack=1)
    claim = {"kind": "range", "term": {}, "output": 0, **dict.fromkeys(("ceilings", "attained"), steps(m, 0, 8))}
    found = check(tmp_path, m, claim, proofs=[["."]] * 2, extremes=[{"x": 0}, {"x": 1}])
    assert found.sentence.endswith("exactly [0, 8], apart from rounding (at most 1 in score)")
    claim = {"kind": "tightest", "row": {"x": 0}, "output": 0, "features": 0, "spread": steps(m, 8)[0]}
    for sides, core, allowance in (("both", [0, 1], 2), ("upper", [1], 1)):
        evidence = {"witnesses": [{}, {"x": 1}], "cores": [core], "cover": [["pack", 1, [[0, 1]]]]}
        assert f"(at most {allowance} in score)" in check(tmp_path, m, claim | {"sides": sides}, **evidence).sentence


def test_a_point_to_leave_is_the_rows_own_score_and_one_to_reach_is_not(tmp_path):
    m = model(STEP, slack=1)
    claim = {"kind": "contrast", "row": {"x": 0}, "goal": {"output": 0, "interval": [0, 0], "units": "output"}}
    claim |= {"fixed": ["x"], "metric": "features", "weights": {}, "least": None}
    assert check(tmp_path, m, claim | {"aim": "leave"}, proofs=[["."]] * 2)
    claim |= {"aim": "reach", "fixed": [], "least": "0"}
    refused("misses the aim", tmp_path, m, claim, proofs=[["!"]], witnesses=[{}])
