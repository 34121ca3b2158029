"""A second opinion on an accepted certificate, from Z3 and the product's own cells, which the checker does not share.

It covers all that a claim says about the model and its domain: each question that a proof answered, the trends on which
a chain rests, each witness and its scores, the grid and the allowance. How these add up to the claim is the checker's
word alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal

from auditor.evidence.renumbering import View
from auditor.model.model import Model
from auditor.model.variable import Numbers
from auditor.solvers.budget import Budget
from auditor.solvers.formula.demands import Strays
from auditor.solvers.formula.inputs import Finding, find_input
from auditor.solvers.formula.region import Region
from auditor.solvers.formula.solver import Solver
from auditor.trusted.certificates import Checked
from auditor.trusted.replay import Question

Opinion = Literal["confirmed", "contradicted", "undecided", "beyond"]

# What each finding says of a claim. Of several findings, the first in this order counts.
_OPINIONS: dict[Finding, Opinion] = {
    "found": "contradicted",
    "beyond": "beyond",
    "undecided": "undecided",
    "none": "confirmed",
}


def recheck(claim: Checked, models: Sequence[Model], budget: Budget) -> Opinion:
    """Z3's opinion. `models` are the certificate's, in its order.

    It is undecided if the budget ran out, and beyond if the claim turns on arithmetic that linear facts do not settle.
    """
    view = View(claim, models)
    if not view.has_same_arithmetic() or not view.has_same_cells():
        return "contradicted"
    for witness in claim.inputs:
        if budget.spent:
            return "undecided"
        if not view.has_same_scores(witness):
            return "contradicted"
    searches = list(_of_trends(view, claim))
    searches += [partial(_answer, view, question) for question in claim.questions]
    findings = (search(budget.share(1 / (len(searches) - done))) for done, search in enumerate(searches))
    return _OPINIONS[_gravest(findings)]


def _gravest(findings: Iterator[Finding]) -> Finding:
    """The finding that counts. It looks no further once an input is found."""
    gravest: Finding = "none"
    for finding in findings:
        gravest = min(gravest, finding, key=list(_OPINIONS).index)
        if gravest == "found":
            break
    return gravest


def _answer(view: View, question: Question, budget: Budget) -> Finding:
    """Look for what the question's proof rules out."""
    region = view.region(question)
    scores = [view.total(terms, region) for terms in question.sums]
    if not question.link_steps:  # it is about every point of the box, whether an input lies there or not
        answer = Solver(scores, region.box).decide(region.box, dict(enumerate(question.limits)), budget)
        if answer.witness:
            return "found"
        return "none" if answer.decided else "undecided"
    demand = view.cheaper(question.exemption) if question.exemption else None
    # Each row is asked about by itself, since the values that it holds are then constants.
    parts = map(region.within, view.near_terms) if question.near else [region]
    return _gravest(find_input(part, scores, question.limits, budget, demand) for part in parts)


def _of_trends(view: View, claim: Checked) -> Iterator[Callable[[Budget], Finding]]:
    """For each follower in a chain, a search for a rising pair in which it moves as none of the questions moves it."""
    if not _is_chain(claim):
        return
    space = view.space
    moves = set()  # of a variable, and whether it rises
    for question in claim.questions:
        if not question.link_steps:
            region = view.region(question)
            ((v, twin),) = region.twins.items()
            moves.add((v, region.box[v] < region.box[twin]))
    varied = space.names.index(claim.claim["vary"][0])
    followers = space.links.followers([varied]) if space.links else []
    inputs = Region.of(space, space.term_from_json(claim.claim["term"])).narrowed(varied, Numbers())
    pairs = inputs.rising([varied, *followers])
    for v in followers:
        yield partial(find_input, pairs, [], [], demand=Strays(v, (v, True) in moves, (v, False) in moves))


def _is_chain(claim: Checked) -> bool:
    """Whether it has a ceiling of 0 on rising pairs, and no question about those pairs themselves shows it."""
    has_zero = claim.claim.get("rising", False) and "0" in claim.claim["ceilings"]
    return has_zero and not any(question.link_steps and question.limits == [0] for question in claim.questions)
