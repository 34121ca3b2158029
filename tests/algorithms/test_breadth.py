"""`broadest` and `rulebook` against brute force, with each certificate checked."""

import random

import pytest

from auditor import Auditor
from tests.support.ensembles import covered, evaluate, inputs, random_document
from tests.support.tied import Tied, confirmed

pytestmark = pytest.mark.filterwarnings("ignore:.*as unseen by the model")
PROVEN = 0
SOLVED = [*(("search", seed) for seed in range(25)), ("z3", 1), ("z3", 2)]


def table_of(all_inputs, seed, size=40):
    """Random rows, some of them many times over."""
    rng = random.Random(seed)
    return rng.choices(rng.sample(all_inputs, min(len(all_inputs), size // 2)), k=size)


def meets(term, row):
    return all(term.admits(name, value) for name, value in row.items())


def share(rows, *terms):
    return sum(any(meets(term, row) for term in terms) for row in rows) / len(rows)


def held_out(rows, seed=0):
    """As the manual says."""
    return [rows[place] for place in random.Random(seed).sample(range(len(rows)), round(0.3 * len(rows)))]


def confirm_counts(book, rows):
    measured = held_out(rows)
    terms = [rule.term for rule in book]
    assert (book.held_out_rows, book.other_rows) == (len(measured), len(rows) - len(measured))
    assert book.coverage == share(measured, *terms)
    for position, rule in enumerate(book):
        assert rule.coverage == share(measured, rule.term)
        assert rule.adds == pytest.approx(share(measured, *terms[: position + 1]) - share(measured, *terms[:position]))


@pytest.mark.parametrize(("solver", "seed"), SOLVED)
def test_the_broadest_explanation_holds_is_widest_and_covers_no_less_than_the_usual(solver, seed, tmp_path):
    document = random_document(seed)
    auditor = Auditor(document, solver=solver)
    rows = table_of(inputs(document), seed)
    row = random.Random(seed).choice(inputs(document))  # which need not be among them
    why = auditor.explain(row, within=25, broadest=True, rows=rows)
    assert meets(why.term, row)
    scores = [evaluate(document, x) for x in covered(document, why.term)]
    assert why.bounds == (min(scores), max(scores))
    assert all(abs(score - evaluate(document, row)) <= 25 for score in scores)
    assert (why.widest, why.reason) == (True, None)
    assert why.coverage == share(rows, why.term) >= share(rows, auditor.explain(row, within=25).term)
    assert confirmed(why.certificate, tmp_path) == PROVEN


def test_a_start_with_numbers_around_a_missing_value_grows_to_a_widest_explanation():
    nodes = [["x", 1, False], 50, ["x", 2, True], 0, 50]
    document = random_document(0, features=[{"name": "x", "type": "numeric"}]) | {"trees": [{"nodes": nodes}]}
    why = Auditor(document).explain({"x": None}, within=10, start="1 < x <= 2 or missing")
    assert (why.widest, why.reason) == (True, None)


def test_it_mostly_finds_the_explanation_that_covers_most():
    """Some widest explanation covers most, and `alternatives` lists them all."""
    found = usual = best = 0
    for seed in range(40):
        document = random_document(seed, trees=6)
        auditor = Auditor(document)
        rows = [row for row in table_of(inputs(document), seed) if None not in row.values()]
        if rows:
            found += auditor.explain(rows[0], within=45, broadest=True, rows=rows).coverage
            usual += auditor.explain(rows[0], within=45, rows=rows).coverage
            best += max(share(rows, why.term) for why in auditor.alternatives(rows[0], 1000, within=45))
    assert usual < 0.98 * best < found


@pytest.mark.parametrize(("solver", "seed"), SOLVED)
def test_each_rule_holds_and_its_shares_are_those_of_the_held_out_rows(solver, seed, tmp_path):
    document = random_document(seed)
    rows = table_of(inputs(document), seed)
    book = Auditor(document, solver=solver).rulebook(rows, 3, decision=True, cutoff=0.5)
    assert (book.status, book.reason, book.coverable) == ("proven", None, 1) and 0 < len(book) <= 3
    for rule in book:
        sides = {"above" if evaluate(document, x) > 0.5 else "below" for x in covered(document, rule.term)}
        assert [rule.outcome] == [f"the prediction is {side} 0.5" for side in sides]
        assert confirmed(rule.certificate, tmp_path) == PROVEN
    confirm_counts(book, rows)


@pytest.mark.parametrize("seed", range(10))
def test_enough_rules_cover_every_row_that_chose_them_and_meets_the_guarantee(seed):
    document = random_document(seed)
    rows = table_of(inputs(document), seed)
    book = Auditor(document).rulebook(rows, 100, interval=[-30, 30])
    chose = list(rows)
    for row in held_out(rows):
        chose.remove(row)
    for row in chose:
        assert any(meets(rule.term, row) for rule in book) == (abs(evaluate(document, row)) <= 30)
    assert all(abs(evaluate(document, x)) <= 30 for rule in book for x in covered(document, rule.term))
    assert book.coverable == sum(abs(evaluate(document, row)) <= 30 for row in held_out(rows)) / book.held_out_rows


@pytest.mark.parametrize("seed", range(6))
def test_the_held_out_rows_have_no_part_in_the_choice(seed):
    document = random_document(seed, trees=6)
    auditor = Auditor(document)
    rows = table_of(inputs(document), seed)
    others = list(rows)
    for place in random.Random(5).sample(range(len(rows)), 12):
        others[place] = inputs(document)[place % 3]
    first, second = (auditor.rulebook(table, 4, decision=True, cutoff=0.5, seed=5) for table in (rows, others))
    assert [rule.term for rule in first] == [rule.term for rule in second]


@pytest.mark.parametrize("seed", range(8))
def test_among_several_classes(seed, tmp_path):
    document = random_document(seed, outputs=3) | {"link": {"name": "softmax"}, "classes": ["p", "q", "r"]}
    auditor = Auditor(document)

    def winners(x):
        scores = [evaluate(document, x, output) for output in range(3)]
        return "".join(label for label, score in zip("pqr", scores) if score == max(scores))

    rows = table_of(inputs(document), seed)
    book = auditor.rulebook(rows, 4, decision=True)
    confirm_counts(book, rows)
    row = next(row for row in rows if len(winners(row)) == 1)
    for found in (*book, auditor.explain(row, decision=True, broadest=True, rows=rows)):
        assert {winners(x) for x in covered(document, found.term)} == {found.decision}
        assert confirmed(found.certificate, tmp_path) == PROVEN


@pytest.mark.parametrize(("solver", "seed"), [*(("search", seed) for seed in range(12)), ("z3", 3)])
def test_under_formulas_and_rules(solver, seed, tmp_path):
    tied = Tied(seed, solver)
    rows = table_of(tied.inputs, seed)
    why = tied.auditor.explain(tied.row, within=25, broadest=True, rows=rows)
    assert all(abs(y - tied.prediction) <= 25 for _, y in tied.within(why.term))
    assert why.minimal and why.coverage == share(rows, why.term)
    book = tied.auditor.rulebook(rows, 3, decision=True, cutoff=5)
    confirm_counts(book, rows)
    for rule in book:
        assert {y > 5 for _, y in tied.within(rule.term)} == {"above" in rule.outcome}
    assert {confirmed(found.certificate, tmp_path) for found in (why, *book)} == {PROVEN}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("nodes", [0, 10, 100, 1000])
def test_under_any_budget_what_is_found_holds_and_is_the_same_each_time(seed, nodes, tmp_path):
    tied = Tied(seed, timeout=None, nodes=nodes)
    document = random_document(seed, trees=12)
    plain = Auditor(document, timeout=None, nodes=nodes)
    for auditor, all_inputs in ((tied.auditor, tied.inputs), (plain, inputs(document))):
        rows = table_of(all_inputs, seed)
        runs = []
        for _ in range(2):
            why = auditor.explain(rows[0], within=25, broadest=True, rows=rows)
            book = auditor.rulebook(rows, 3, decision=True, cutoff=0.5)
            runs.append([found.certificate for found in (why, *book)])
        first, second = ([b"".join(each.pieces()) for each in run] for run in runs)
        assert first == second
        assert {confirmed(certificate, tmp_path) for certificate in runs[0]} == {PROVEN}
        if nodes == 0:
            assert (why.reason, book.reason, book.status) == ("nodes", "nodes", "undecided")
