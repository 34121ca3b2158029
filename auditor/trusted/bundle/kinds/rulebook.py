"""The `rulebook` check: each of its rules guarantees one of the goals. The evidence cannot show what they cover."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from auditor.trusted.bundle.findings import Finding, was_never_answered
from auditor.trusted.bundle.kinds.explain import confirm_features
from auditor.trusted.bundle.opened import Bundle
from auditor.trusted.bundle.questions import CheckQuestion, Spaces
from auditor.trusted.bundle.records import Record, identical
from auditor.trusted.goals import is_among_classes, read_goal
from auditor.trusted.model import Model
from auditor.trusted.phrases import say_count, say_goal
from auditor.trusted.reading import PROVEN, UNDECIDED, need, real, typed

RULEBOOK_COUNTS = ("coverage", "coverable", "held_out_rows", "other_rows")  # which only the table can confirm


@dataclass(frozen=True)
class RulebookQuestion(CheckQuestion):
    goals: list[Any]
    most_rules: int


@dataclass(frozen=True)
class RulebookFinding(Finding):
    rules: Counter[int]  # how many there are for each goal, by its position


def read_rulebook(asked: Record, spaces: Spaces) -> RulebookQuestion:
    goals = typed(asked.take("goals"), list)
    for goal in goals:
        read_goal(spaces["model"], goal)
    most_rules = typed(asked.take("rules"), int)
    need(goals and most_rules > 0, "a rulebook asks for no rules")
    need(0 < real(asked.take("held_out")) < 1, "a rulebook holds out no rows, or all")
    need(typed(asked.take("seed"), int) >= 0, "a rulebook has a negative seed")
    return RulebookQuestion(goals, most_rules)


def judge_rulebook(bundle: Bundle, question: RulebookQuestion, stated: Record) -> RulebookFinding:
    stated.confirm(certificate=None)
    if was_never_answered(stated):
        stated.confirm(rules=None, **dict.fromkeys(RULEBOOK_COUNTS))
        return RulebookFinding(UNDECIDED, Counter())
    stated.pass_over(*RULEBOOK_COUNTS, "breakdown")
    rules = stated.parts("rules")
    need(len(rules) <= question.most_rules, f"{stated.what} has more rules than it asks for")
    goals: Counter[int] = Counter()
    boxes = set()
    for rule in rules:
        position, term = confirm_proven_rule(bundle, question, rule)
        goals[position] += 1
        boxes.add(tuple(bundle.space.box(term)))
    need(len(boxes) == len(rules), f"{stated.what} has a rule twice")
    return RulebookFinding(PROVEN if rules else UNDECIDED, goals, measured=True)


def confirm_proven_rule(bundle: Bundle, question: RulebookQuestion, stated: Record) -> tuple[int, Any]:
    """The position of the rule's goal among those that were asked, and the term that is proven to guarantee it."""
    goal = stated.take("goal")
    positions = [position for position, asked in enumerate(question.goals) if identical(asked, goal)]
    need(positions, f"{stated.what} has a rule for a goal that it does not ask")
    found = bundle.claim(stated.take("certificate"), ("bound",), goal=goal)
    stated.confirm(decision=class_of_goal(bundle.space.model(0), goal), reason=None)
    confirm_features(stated, found.claim["term"])
    stated.pass_over("literals", "coverage", "adds")
    return positions[0], found.claim["term"]


def class_of_goal(model: Model, goal: Any) -> Any:
    """The class that the goal stands for. None unless it is the model's own decision."""
    if "class" not in goal:
        return None
    is_own_decision = is_among_classes(goal) or (model.is_binary and goal["cutoff"] == model.cutoff)
    return model.classes[goal["class"]] if is_own_decision else None


def say_of_rulebook(spaces: Spaces, question: RulebookQuestion, finding: RulebookFinding) -> str:
    if not finding.rules:
        return "there is no certificate of any rule"
    model = spaces["model"].model(0)
    claims = [
        f"under {say_count(count, 'rule')}, {say_goal(model, question.goals[position])}"
        for position, count in sorted(finding.rules.items())
    ]
    return f"{'; '.join(claims)} (only the table can show how many rows they cover)"
