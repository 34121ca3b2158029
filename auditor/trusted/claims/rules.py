"""Every kind of claim, with its rule, its keys and its sentence."""

from collections.abc import Callable
from typing import Any, NamedTuple

from auditor.trusted.claims.changes import check_contrast
from auditor.trusted.claims.covers import check_complete, check_needs, check_tightest
from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.claims.pairs import check_changed_decision, check_difference, check_same_decision
from auditor.trusted.claims.terms import check_bound, check_counterexample, check_explanation, check_range
from auditor.trusted.reading import Invalid, fields, typed
from auditor.trusted.sentences import (
    say_bound,
    say_changed_decision,
    say_complete,
    say_contrast,
    say_counterexample,
    say_difference,
    say_explanation,
    say_needs,
    say_range_found,
    say_same_decision,
    say_tightest,
)
from auditor.trusted.space import Space


class Rule(NamedTuple):
    check: Callable[..., Established]
    say: Callable[[Space, Any], str]  # it is given what `check` returned
    keys: str  # all that a claim has besides `kind`, with spaces between. `check` gets each as a keyword argument
    most_models: int = 1


RULES = {
    "bound": Rule(check_bound, say_bound, "term goal"),
    "counterexample": Rule(check_counterexample, say_counterexample, "term goal"),
    "range": Rule(check_range, say_range_found, "term output ceilings attained"),
    "explanation": Rule(check_explanation, say_explanation, "row term goal ceilings attained minimal widest"),
    "needs": Rule(check_needs, say_needs, "row goal weights least"),
    "tightest": Rule(check_tightest, say_tightest, "row output sides features spread"),
    "complete": Rule(check_complete, say_complete, "row goal shape terms"),
    "contrast": Rule(check_contrast, say_contrast, "row goal aim fixed metric weights least"),
    "difference": Rule(
        check_difference, say_difference, "term vary rising outputs directions ceilings at_most", most_models=2
    ),
    "same_decision": Rule(check_same_decision, say_same_decision, "term vary outputs cutoffs", most_models=2),
    "changed_decision": Rule(check_changed_decision, say_changed_decision, "term vary goals", most_models=2),
}


def establish(space: Space, claim: Any, evidence: Evidence) -> tuple[Established, str]:
    """What the rule for the claim's kind establishes from the evidence, and the sentence that says so."""
    rule = RULES.get(typed(claim["kind"], str))
    if rule is None or len(space.models) > rule.most_models:
        raise Invalid("the kind of claim is unknown")
    keys = rule.keys.split()
    fields(claim, "kind", *keys)
    established = rule.check(space, evidence, **{key: claim[key] for key in keys})
    evidence.require_used_up()
    return established, rule.say(space, established)
