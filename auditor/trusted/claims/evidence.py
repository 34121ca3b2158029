"""A certificate's evidence, of which a rule must use up every part."""

from functools import lru_cache
from typing import Any

from auditor.trusted.costs import Exemption
from auditor.trusted.goals import Goal
from auditor.trusted.leaves import LeafTable, Pairing
from auditor.trusted.near import Near
from auditor.trusted.reading import PROVEN, Invalid, need, typed
from auditor.trusted.regions import Region
from auditor.trusted.replay import SPLIT_STEP, Question, bound_step, replay, steps_in
from auditor.trusted.space import Box, Input, Space, Sum
from auditor.trusted.whole_tables import WholeTables

ONE_INPUT = Pairing()
TABLES_KEPT = 6


class UnreadTable(LeafTable):
    """It stands, with no leaves, for a sum whose table would be built in vain. It closes no region."""

    def bound(self, mask: int) -> int:
        raise Invalid("a proof reads a sum that it was not expected to")


def sums_left_unread(proof: Any, count: int) -> set[int]:
    """Of several sums, those that no step bounds. None, unless all the steps are splits and bounds."""
    if count < 2:
        return set()
    closing = {step for step in steps_in(proof) if not SPLIT_STEP.fullmatch(step)}
    if not closing <= {bound_step(i) for i in range(count)}:
        return set()
    return {i for i in range(count) if bound_step(i) not in closing}


class Established:
    """What a rule returns."""

    @property
    def status(self) -> int:
        return PROVEN

    @property
    def shown_input(self) -> Input | None:
        """The witness that the sentence shows, or the first of a pair."""
        return None


class Evidence:
    def __init__(
        self, space: Space, parts: dict[str, Any], near: Near | None = None, whole: WholeTables | None = None
    ) -> None:
        self.space = space
        self.whole = whole  # tables that outlast this certificate
        self.near = near  # if there is one, proofs and witnesses are about the inputs near its rows alone
        self.unread = dict(parts)
        self.proofs: list[Any] | None = None  # those not yet replayed, the next one last
        self.steps = 0
        # What the evidence says about the model, for a second opinion:
        self.questions: list[Question] = []
        self.inputs_read: list[Input] = []
        self.table = lru_cache(TABLES_KEPT)(self._table)  # questions inside one box share its tables

    def _table(self, total: Sum, box: tuple[int, ...], pairing: Pairing) -> LeafTable:
        return LeafTable(self.space, total, list(box), pairing)

    def take(self, key: str) -> list[Any]:
        """The list under this key, which is then used up. An absent key gives an empty list."""
        return list(typed(self.unread.pop(key, []), list))

    def remaining_proofs(self) -> list[Any]:
        if self.proofs is None:
            self.proofs = self.take("proofs")[::-1]
        return self.proofs

    def prove(
        self,
        sums: list[Sum],
        limits: list[int],
        region: Region,
        pairing: Pairing = ONE_INPUT,
        exemption: Exemption | None = None,
        around: Box | None = None,
        link_steps: bool = True,
    ) -> None:
        """Establish, by the next proof, that for each input in the region some sum is within its limit.

        `around` is a larger box on which to build the tables of leaves, so that several proofs can share them.
        """
        need(self.remaining_proofs(), "a proof is missing")
        question = Question(sums, limits, region, pairing, exemption, self.near, link_steps)
        self.steps += self.replay(self.remaining_proofs().pop(), question, around or region.box)
        self.questions.append(question)

    def replay(self, proof: Any, question: Question, around: Box) -> int:
        return replay(proof, self.space, question, self.tables(proof, question, around))

    def tables(self, proof: Any, question: Question, around: Box) -> list[LeafTable]:
        """A table for each sum that the proof may read, on this box or on a larger one."""
        pairing = question.pairing
        if self.whole and pairing is ONE_INPUT and len(question.sums) == 1:
            whole = self.whole.serving(question.sums[0], proof)
            if whole:
                return [whole]
        box = tuple(around)
        unread = sums_left_unread(proof, len(question.sums))
        return [
            UnreadTable(self.space, (), around, pairing) if i in unread else self.table(total, box, pairing)
            for i, total in enumerate(question.sums)
        ]

    def inputs(self, key: str, row: Input | None = None) -> list[Input]:
        """Inputs in the domain. Each entry lists what differs from the one before it, and the first from the row."""
        entries = self.take(key)
        self.space.require_room_for(len(entries), "witnesses")
        found = []
        x = row or {}
        for changes in entries:
            x = x | typed(changes, dict)
            self.space.point(x)
            need(self.near is None or self.near.first_reaching(x) is not None, "a witness is near none of the rows")
            found.append(x)
        self.inputs_read += found
        return found

    def row(self, row: Any) -> list[int]:
        """The cells of the claim's row, which must lie in the domain."""
        self.inputs_read.append(row)
        return self.space.point(row)

    def require_used_up(self) -> None:
        need(not self.remaining_proofs() and not self.unread, "there is more evidence than the claim needs")


def all_break(space: Space, goal: Goal, witnesses: list[Input]) -> bool:
    """Establish that each witness breaks the goal. Returns whether they all do so surely, in the library too."""
    doubtful = [x for x in witnesses if not goal.surely_broken_by(space, x)]
    need(all(goal.broken_by(space, x) for x in doubtful), "a witness does not break the limits")
    return not doubtful
