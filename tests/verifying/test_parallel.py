"""With workers, `verify` says just what it says alone, whatever the evidence is and whatever becomes of them."""

import json
import random
import shutil

import pytest

from auditor import Auditor, InputError, verify
from auditor.trusted import whole_tables
from auditor.trusted.certificates import Checker
from auditor.trusted.reading import INVALID, PROVEN, Invalid
from auditor.verifying import parallel, shares
from auditor.verifying.shares import Share, ShareChecker
from auditor.verifying.worker import Accepted
from tests.support.cases import SUITE, audit
from tests.support.paths import CASES, ROOT

BASES = ROOT / "conformance" / "bases"
SERVE = parallel._SERVE
IN_SMALL_BLOCKS = "from auditor.verifying import shares; shares.LONG_PROOF = 0; shares.BLOCK = 3\n"


@pytest.fixture
def checked_here(monkeypatch):
    """Workers start at once, and share out the smallest certificate. Lists what this process checks by itself."""
    monkeypatch.setattr(parallel, "WORKERS_AFTER", 0)
    monkeypatch.setattr(parallel, "LEAST_SHARE", 1)
    monkeypatch.setattr(parallel, "_SERVE", IN_SMALL_BLOCKS + SERVE)
    paths = []
    check = Checker.check
    monkeypatch.setattr(Checker, "check", lambda self, path: paths.append(path) or check(self, path))
    return paths


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """A certificate with two proofs of some hundred steps."""
    auditor = Auditor(CASES / "diabetes/diabetes.json")
    found = auditor.evaluate()
    return found.certificate.save(tmp_path_factory.mktemp("honest") / "range.json")


def with_steps(honest, folder, change):
    """A copy of the certificate in which `change` has edited the steps of the last proof."""
    path = shutil.copytree(honest.parent, folder, dirs_exist_ok=True) / honest.name
    document = json.loads(path.read_bytes())
    steps = " ".join(document["evidence"]["proofs"][-1]).split()
    change(steps)
    document["evidence"]["proofs"][-1] = [" ".join(steps)]
    path.write_text(json.dumps(document))
    return path


def accepts(checker, path):
    try:
        return bool(checker.check(path))
    except Invalid:
        return False


def opinions(checker, path, among):
    found = []
    for number in range(among):
        checker.share = Share(number, among)
        found.append(accepts(checker, path))
    return found


def close_too_early(steps):
    """Put a bound in place of the last split that has two bounds for its parts. The proof stays well formed."""
    at = max(i for i, step in enumerate(steps) if ":" in step and steps[i + 1 : i + 3] == [".", "."])
    steps[at : at + 3] = ["."]


@pytest.mark.parametrize("base", ["explain", "near", "whole", "changes"])
def test_workers_check_every_certificate_of_a_run_to_the_same_effect(base, checked_here):
    shared = verify(BASES / base, jobs=2, verbose=True)
    assert checked_here == []
    assert shared == verify(BASES / base, jobs=1, verbose=True)
    assert shared.exit_status != INVALID


def test_every_kind_of_claim_survives_the_way_back_from_a_worker():
    here, there = Checker(), Checker()
    files = [file for file in sorted(BASES.glob("claims/*.json")) if not parallel.NO_CERTIFICATE.fullmatch(file.name)]
    assert len(files) > 10
    for file in files:
        found = here.check(file)
        received = Accepted.of(there.check(file)).received_by(here, file)
        assert received.space is found.space
        assert (received.established, received.sentence) == (found.established, found.sentence)


def test_a_forged_certificate_among_many_is_refused_in_the_same_words(honest, tmp_path, checked_here):
    forged = with_steps(honest, tmp_path, close_too_early)
    for name in "abyz":
        shutil.copy(honest, tmp_path / f"{name}.json")
    shared = verify(tmp_path, jobs=2)
    assert checked_here == [forged]
    assert shared.exit_status == INVALID
    assert shared == verify(tmp_path, jobs=1)


def test_one_certificate_is_shared_out_and_one_false_step_spoils_it(honest, tmp_path, checked_here, capsys):
    assert audit(capsys, "verify", honest, "--jobs", 3)[0] == PROVEN
    assert checked_here == []
    forged = with_steps(honest, tmp_path, close_too_early)
    shared = verify(forged, jobs=3)
    assert shared.exit_status == INVALID
    assert shared == verify(forged, jobs=1)


def test_a_false_step_is_seen_by_the_share_that_owns_it_alone(honest, tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "LONG_PROOF", 0)
    monkeypatch.setattr(shares, "BLOCK", 3)
    forged = with_steps(honest, tmp_path, close_too_early)
    assert sorted(opinions(ShareChecker(), forged, among=3)) == [False, True, True]


def test_the_shares_together_accept_just_the_proofs_that_the_checker_does(honest, tmp_path, monkeypatch):
    rng = random.Random(0)

    def mutate(steps):
        at = rng.randrange(len(steps))
        steps[at : at + rng.randrange(4)] = rng.choices([*steps, "x", "@", "0<=0"], k=rng.randrange(3))

    whole, in_shares = Checker(), ShareChecker()
    outcomes = set()
    for _ in range(25):
        monkeypatch.setattr(shares, "LONG_PROOF", rng.choice([0, 0, 0, 10**9]))
        monkeypatch.setattr(shares, "BLOCK", rng.choice([1, 2, 7, 40]))
        path = with_steps(honest, tmp_path, mutate)
        outcomes.add(expected := accepts(whole, path))
        assert all(opinions(in_shares, path, among=rng.choice([2, 3]))) == expected
    assert outcomes == {False, True}


def test_shares_and_whole_tables_judge_the_published_claims_as_the_suite_does(tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "LONG_PROOF", 0)
    monkeypatch.setattr(shares, "BLOCK", 1)
    monkeypatch.setattr(whole_tables, "USES_BEFORE_BUILDING", 0)
    cases = [case for case in SUITE["cases"]() if case["base"].startswith("claims/")]
    chosen = [case for case in cases if not case["edits"] or "proof" in json.dumps(case["edits"])]
    assert len(chosen) > 30
    for number, case in enumerate(chosen):
        path = SUITE["lay_out"](case, tmp_path / str(number))
        assert all(opinions(ShareChecker(), path, among=2)) == (case["status"] != INVALID), case["name"]


def test_a_share_refuses_a_step_that_makes_other_parts_than_the_shares_expect(honest, monkeypatch):
    monkeypatch.setattr(shares, "LONG_PROOF", 0)
    monkeypatch.setattr(shares, "BLOCK", 10**9)
    monkeypatch.setattr(shares, "_parts_made_by", lambda step: 0)
    assert opinions(ShareChecker(), honest, among=2)[0] is False


@pytest.mark.parametrize(
    "death",
    [
        "raise SystemExit(0)",
        "import os, sys; sys.stdin.buffer.read(1); os.kill(os.getpid(), 9)",
        "import pickle, sys; sys.stdout.buffer.write(pickle.dumps([True])[:-1])",
        # Only the share that would find the fault dies, and the other accepts.
        IN_SMALL_BLOCKS + "import os; from auditor.verifying import worker\n"
        "answer = worker._answer; worker._answer = lambda *given: answer(*given) or os._exit(0); worker.serve()",
    ],
    ids=["at once", "killed", "halfway through an answer", "at the fault"],
)
def test_the_death_of_a_worker_is_no_success_and_no_failure(death, honest, tmp_path, checked_here, monkeypatch):
    monkeypatch.setattr(parallel, "_SERVE", death)
    forged = with_steps(honest, tmp_path, close_too_early)
    assert verify(forged, jobs=2).exit_status == INVALID
    assert checked_here == [forged]
    assert verify(honest, jobs=2).exit_status == PROVEN


@pytest.mark.parametrize("dealt", [0, 1])
def test_a_share_that_was_never_dealt_out_is_not_taken_for_accepted(dealt, honest, checked_here, monkeypatch):
    submit = parallel._Workers.submit

    def submit_too_few(self, task):
        if task.share.number == dealt:
            raise RuntimeError("can't start new thread")
        return submit(self, task)

    monkeypatch.setattr(parallel._Workers, "submit", submit_too_few)
    assert verify(honest, jobs=2).exit_status == PROVEN
    assert checked_here == [honest]


def test_small_evidence_starts_no_worker(honest, monkeypatch):
    monkeypatch.setattr(parallel.time, "monotonic", lambda: 0)
    monkeypatch.setattr(parallel, "_Workers", None)
    assert verify(honest, jobs=8).exit_status == PROVEN


def test_no_jobs_at_all_is_bad_input(honest):
    with pytest.raises(InputError, match="jobs"):
        verify(honest, jobs=0)
