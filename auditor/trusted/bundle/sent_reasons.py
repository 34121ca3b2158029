"""What is wrong with the reasons that a row was sent, beside the gains that its certificate establishes."""

from fractions import Fraction
from itertools import combinations
from typing import Any

from auditor.trusted.bundle.subject import Codes
from auditor.trusted.claims.principal import Principal
from auditor.trusted.space import Space

Fault = dict[str, Any]  # as the report has it


def groups_spoken_of(space: Space, codes: Codes, found: Principal, name: str) -> set[int]:
    """The places of the groups that a reason speaks of.

    It speaks of its variable, of those that share its code, and of all that any of these is computed from.
    """
    alike = {name} | {other for other in codes if codes[other] == codes.get(name)}
    return {place for place, group in enumerate(found.groups) if alike.intersection(group + space.followers(group))}


def fault_of(
    space: Space, fault: str, name: str, gain: int, other: str | None = None, other_gain: int | None = None
) -> Fault:
    shown_other = None if other_gain is None else space.in_score_units(other_gain)
    shown = space.in_score_units(gain)
    return {"fault": fault, "feature": name, "gain": shown, "other": other, "other_gain": shown_other}


def forbidden_reasons(space: Space, codes: Codes, found: Principal, sent: list[str], never: list[str]) -> list[Fault]:
    """The variables of `never` that are among the principal reasons, or among those that were sent."""
    places = set(found.reasons)
    for name in sent:
        places |= groups_spoken_of(space, codes, found, name)
    faults = []
    for place in sorted(places):
        faults += [fault_of(space, "never", name, found.gains[place]) for name in found.groups[place] if name in never]
    return faults


def faults_of_sent(
    space: Space, codes: Codes, found: Principal, sent: list[str], count: int, tolerance: float
) -> list[Fault]:
    """Each reason that gains nothing; then the largest that is left out; then the first two in the wrong order.

    A reason gains what the best of the groups that it speaks of does. One that is repeated has its first place, and
    takes up no more room. Nor can the reasons take up more room than the groups that they speak of.
    """
    slack: Fraction = space.in_steps(tolerance)
    gain_of = {}
    different = set()
    unsent = list(range(len(found.groups)))
    for name in sent:
        places = groups_spoken_of(space, codes, found, name)
        gain_of[name] = max((found.gains[place] for place in places), default=0)
        different.add(frozenset(places))
        unsent = [place for place in unsent if place not in places]
    room_taken = min(len(different), len(found.groups) - len(unsent))
    faults = [fault_of(space, "no_gain", name, 0) for name, gain in gain_of.items() if gain == 0]

    if unsent:
        largest = max(unsent, key=lambda place: found.gains[place])
        name, gain = found.groups[largest][0], found.gains[largest]
        if room_taken < count:
            if gain > slack:
                faults.append(fault_of(space, "left_out", name, gain))
        else:
            least = min(gain_of, key=lambda each: gain_of[each])
            if gain > gain_of[least] + slack:
                faults.append(fault_of(space, "left_out", name, gain, least, gain_of[least]))

    for earlier, later in combinations(gain_of, 2):
        if gain_of[later] > gain_of[earlier] + slack:
            faults.append(fault_of(space, "order", later, gain_of[later], earlier, gain_of[earlier]))
            break
    return faults
