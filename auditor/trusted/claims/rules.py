"""Every kind of claim, with its keys and its rule."""

from collections.abc import Callable
from typing import Any, NamedTuple

from auditor.trusted.claims.changes import check_contrast
from auditor.trusted.claims.covers import check_complete, check_needs, check_tightest
from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.claims.pairs import check_changed_decision, check_difference, check_same_decision
from auditor.trusted.claims.terms import check_bound, check_counterexample, check_explanation, check_range
from auditor.trusted.reading import fields, need, typed
from auditor.trusted.space import Space


class Rule(NamedTuple):
    check: Callable[..., Established]
    keys: str  # all that a claim has besides `kind`
    most_models: int = 1


RULES = {
    "bound": Rule(check_bound, "term goal"),
    "counterexample": Rule(check_counterexample, "term goal"),
    "range": Rule(check_range, "term output ceilings attained"),
    "explanation": Rule(check_explanation, "row term goal ceilings attained minimal widest"),
    "needs": Rule(check_needs, "row goal weights least"),
    "tightest": Rule(check_tightest, "row output sides features spread"),
    "complete": Rule(check_complete, "row goal shape terms"),
    "contrast": Rule(check_contrast, "row goal aim fixed metric weights least"),
    "difference": Rule(check_difference, "term vary rising outputs directions ceilings at_most", most_models=2),
    "same_decision": Rule(check_same_decision, "term vary outputs cutoffs", most_models=2),
    "changed_decision": Rule(check_changed_decision, "term vary goals", most_models=2),
}


def establish(space: Space, claim: Any, evidence: Evidence) -> Established:
    rule = RULES.get(typed(claim["kind"], str))
    need(rule and len(space.models) <= rule.most_models, "the kind of claim is unknown")
    assert rule
    keys = rule.keys.split()
    fields(claim, "kind", *keys)
    established = rule.check(space, evidence, **{key: claim[key] for key in keys})
    evidence.require_used_up()
    return established
