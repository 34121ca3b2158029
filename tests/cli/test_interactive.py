from auditor import Auditor, checker
from auditor.cli.interactive import interact
from auditor.questions.guarantee import Guarantee
from auditor.solvers.budget import Budget
from tests.support.paths import LOAN
from tests.support.subsets import APPLICANT


def replies(*commands, within=250):
    context, written, waiting = Auditor(LOAN)._context, [], list(commands)

    def read(_):
        if not waiting:
            raise EOFError
        return waiting.pop(0)

    interact(context, context.space.row(APPLICANT), Guarantee(within=within), Budget, read=read, write=written.append)
    return written


def test_striking_shows_the_new_range_and_saves_it(tmp_path):
    first, struck, _, back = replies("strike 1", f"save {tmp_path}/a b.json", "undo", within=500)
    assert "income > 2000" in first and "It = [1650, 2500]: an explanation" in first
    assert "any input" in struck and "It = [-100, 2500]: not proven" in struck
    assert checker.Checker().check(tmp_path / "a b.json").claim["kind"] == "range"
    assert first.startswith(back)


def test_another_goes_through_all_explanations():
    first, second, third = replies("another", "another")
    assert {"married is true" in first, "married is true" in second} == {True, False}
    assert third == "there is no other"


def test_a_pin_outlasts_a_wider_interval(tmp_path):
    commands = "pin Married", "interval 1500 2500", "strike married", "another", "unpin 2", "strike 2"
    _, _, wider, refusal, other, _, struck, _ = replies(*commands, f"save {tmp_path}/why.json", within=0)
    assert "married is true  (pinned)" in wider and "status" not in wider and "unpin" in refusal
    assert other == "there is no other" and "It = [1650, 2500]: an explanation" in struck
    assert list(checker.Checker().check(tmp_path / "why.json").claim["term"]) == ["income"]


def test_bad_input_changes_nothing(tmp_path):
    (tmp_path / "file").touch()
    bad = ["strik 1", "strike", "strike 9", "pin age", "within", "within x", "within -1", "within nan", "within 1,5"]
    bad += [
        "interval 0 1",
        "interval 3 1",
        "decision",
        "undo",
        "save",
        "save .",
        f"save {tmp_path}/file/x.json",
        "pin ²",
    ]
    first, *errors, again = replies(*bad, "", "within 250", "quit", "help")
    assert len(errors) == len(bad) and "did you mean 'strike'" in errors[0]
    assert all("\n" not in error for error in errors) and first.startswith(again)
