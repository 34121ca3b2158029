import pytest

from auditor import Auditor, InputError
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT, SEEDS, Problem, accepted, rejected, rounded


def best_of(p, count):
    ends = [(low, high) for held, low, high in p.subsets() if len(held) <= count]
    return {"both": min(b - a for a, b in ends), "lower": max(a for a, _ in ends), "upper": min(b for _, b in ends)}


@pytest.mark.parametrize(("solver", "seed"), SEEDS)
def test_reasons_are_those_of_brute_force(solver, seed, tmp_path):
    p = Problem(seed, solver, wide=seed % 2)
    count = p.rng.randint(1, 4 if seed % 2 else 2)
    for sides, best in best_of(p, count).items():
        why = p.auditor.explain(p.row, reasons=count, sides=sides)
        low, high = why.bounds
        assert why.tightest and why.best == (best, best) and len(why.features) <= count
        assert {"both": high - low, "lower": low, "upper": high}[sides] == best
        accepted(why.certificate, tmp_path)
        assert accepted(why.bound_certificate, tmp_path)["features"] == count


@pytest.mark.parametrize("seed", range(8))
def test_any_budget_gives_certified_bounds(seed, tmp_path):
    p = Problem(seed, wide=True)
    for sides, best in best_of(p, 3).items():
        for nodes in (0, 50, 9000, 40000):
            why = Auditor(p.document, nodes=nodes).explain(p.row, reasons=3, sides=sides)
            assert why.best[0] <= best <= why.best[1] and len(why.features) <= 3
            assert why.tightest == (why.best[0] == why.best[1]) and (why.tightest or why.reason == "nodes")
            accepted(why.certificate, tmp_path)
            accepted(why.bound_certificate, tmp_path)


def test_the_guarantee_allows_for_rounding(tmp_path):
    why = Auditor(rounded({"a": 0.1, "b": 500, "c": 0.3})).explain(dict.fromkeys("abc", False), reasons=2)
    assert why.features == ["b", "c"] and why.interval[0] < 0 and 0.1 < why.interval[1] < 0.101
    accepted(why.certificate, tmp_path)


def test_false_claims_of_tightness_are_rejected(tmp_path):
    why = Auditor(LOAN).explain(APPLICANT, reasons=1)
    assert (why.features, why.bounds) == (["income"], (1650, 2250))
    rejected(
        why.bound_certificate,
        tmp_path,
        ("claim", "spread", lambda spread: str(int(spread) + 1)),
        ("claim", "features", lambda count: count + 1),
        ("claim", "sides", lambda _: "upper"),
        ("evidence", "cores", lambda cores: [[0, 0]] * len(cores)),
        ("evidence", "cover", lambda steps: steps[:-1]),
    )


@pytest.mark.parametrize(
    "options", [{"reasons": 0}, {"reasons": 1.5}, {"sides": "up"}, {"within": 1}, {"minimum": True}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        Auditor(LOAN).explain(APPLICANT, **{"reasons": 2, **options})
