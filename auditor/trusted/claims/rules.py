"""Every kind of claim, with its rule, its keys and its sentence."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from auditor.trusted.claims.changes import check_contrast
from auditor.trusted.claims.covers import check_complete, check_needs, check_tightest
from auditor.trusted.claims.crossing import check_crossing
from auditor.trusted.claims.curved import check_probability, check_shift
from auditor.trusted.claims.effect import check_effect
from auditor.trusted.claims.evidence import Established, Evidence
from auditor.trusted.claims.jumps import check_jump
from auditor.trusted.claims.pairs import check_changed_decision, check_difference, check_same_decision
from auditor.trusted.claims.principal import check_principal
from auditor.trusted.claims.terms import check_bound, check_counterexample, check_empty, check_explanation, check_range
from auditor.trusted.reading import Invalid, fields, need, typed
from auditor.trusted.sentences import (
    say_bound,
    say_changed_decision,
    say_complete,
    say_contrast,
    say_counterexample,
    say_difference,
    say_empty,
    say_explanation,
    say_near,
    say_needs,
    say_principal,
    say_range_found,
    say_same_decision,
    say_tightest,
)
from auditor.trusted.sizes import say_crossing, say_effect, say_jump, say_probability, say_shift
from auditor.trusted.space import Space


class Rule(NamedTuple):
    check: Callable[..., Established]
    say: Callable[[Space, Any], str]  # it is given what `check` returned
    keys: str  # all that a claim has besides `kind`, with spaces between. `check` gets each as a keyword argument
    most_models: int = 1
    takes_near: bool = False  # whether its certificate may have `near`
    defaults: Mapping[str, Any] = {}  # the further keys that a claim may have, and what `check` gets in their absence


RULES = {
    "empty": Rule(check_empty, say_empty, "term", most_models=2, takes_near=True),
    "bound": Rule(check_bound, say_bound, "term goal", takes_near=True),
    "counterexample": Rule(check_counterexample, say_counterexample, "term goal", takes_near=True),
    "range": Rule(check_range, say_range_found, "term output ceilings attained", takes_near=True),
    "explanation": Rule(check_explanation, say_explanation, "row term goal ceilings attained minimal widest"),
    "needs": Rule(check_needs, say_needs, "row goal weights least"),
    "tightest": Rule(check_tightest, say_tightest, "row output sides features spread"),
    "complete": Rule(check_complete, say_complete, "row goal shape terms"),
    "contrast": Rule(check_contrast, say_contrast, "row goal aim fixed metric weights least", defaults={"term": {}}),
    "principal": Rule(check_principal, say_principal, "row goal reference groups gains count reversible"),
    "difference": Rule(
        check_difference,
        say_difference,
        "term vary rising outputs directions ceilings at_most",
        most_models=2,
        takes_near=True,
    ),
    "same_decision": Rule(
        check_same_decision, say_same_decision, "term vary outputs cutoffs", most_models=2, takes_near=True
    ),
    "changed_decision": Rule(
        check_changed_decision, say_changed_decision, "term vary goals", most_models=2, takes_near=True
    ),
    "effect": Rule(check_effect, say_effect, "term feature start output bands", takes_near=True),
    "jump": Rule(check_jump, say_jump, "term vary outputs cutoffs", most_models=2, takes_near=True),
    "shift": Rule(check_shift, say_shift, "term vary outputs units at_most", most_models=2, takes_near=True),
    "probability": Rule(check_probability, say_probability, "term output interval", takes_near=True),
    "crossing": Rule(check_crossing, say_crossing, "term outputs tolerance ceilings attained region"),
}


def establish(space: Space, claim: Any, evidence: Evidence) -> tuple[Established, str]:
    """What the rule for the claim's kind establishes from the evidence, and the sentence that says so."""
    rule = RULES.get(typed(claim["kind"], str))
    if rule is None or len(space.models) > rule.most_models:
        raise Invalid("the kind of claim is unknown")
    need(evidence.near is None or rule.takes_near, "this kind of claim takes no `near`")
    keys = [*rule.keys.split(), *rule.defaults]
    _, *values = fields({**rule.defaults, **claim}, "kind", *keys)
    established = rule.check(space, evidence, **dict(zip(keys, values)))
    evidence.require_used_up()
    sentence = rule.say(space, established)
    return established, say_near(evidence.near, established, sentence) if evidence.near else sentence
