"""Lets several processes check one large certificate. It is valid if, and only if, every share accepts it.

Each share applies the claim's rule in full, and so meets the same questions in the same order. They divide only the
replay. A short proof goes whole to one share. A long one is dealt out in blocks of steps, and a share leaves out each
subtree that has no step of its own. So it replays its own steps, and the splits that lead to them.

This file carries the truth. Every step is some share's own. To find the subtrees without replaying them, a share must
know how many parts each step makes, and the share that owns a step confirms that.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from auditor.trusted.certificates import Checker
from auditor.trusted.claims.evidence import Evidence
from auditor.trusted.near import Near
from auditor.trusted.reading import need, typed
from auditor.trusted.replay import Question, replay
from auditor.trusted.space import Box, Space
from auditor.trusted.whole_tables import WholeTables

LONG_PROOF = 50_000  # characters
BLOCK = 100  # steps
_CLOSING = ".+!x"  # how the steps begin that close a region
_LEFT_OUT = ""  # stands for a whole subtree; no step is empty


class Share(NamedTuple):
    number: int  # from 0
    among: int

    def owns(self, turn: int) -> bool:
        return turn % self.among == self.number

    def steps_to_replay(self, steps: Iterator[str], stack: list[Any]) -> Iterator[str]:
        """Its own steps, and those above them. For each subtree that it leaves out, it takes a region off the stack."""
        passed: list[str] = []  # the steps of others since the last that was replayed, with whole subtrees left out
        for position, step in enumerate(steps):
            parts = _parts_made_by(step)
            if parts is None or self.owns(position // BLOCK):
                if passed:
                    yield from _catch_up(passed, stack)
                others = len(stack) - 1
                yield step
                need(parts is None or len(stack) == others + parts, "a step makes more or fewer parts than expected")
            elif parts:
                passed.append(step)
            else:
                while len(passed) >= 2 and passed[-1] == _LEFT_OUT and passed[-2] != _LEFT_OUT:
                    del passed[-2:]  # a split and its first part, of which this completes the second
                passed.append(_LEFT_OUT)
        yield from _catch_up(passed, stack)


WHOLE = Share(0, among=1)


def _parts_made_by(step: str) -> int | None:
    """None if only replaying the step can tell, which every share then does."""
    if step[0] in _CLOSING:
        return 0
    return 2 if ":" in step else None


def _catch_up(passed: list[str], stack: list[Any]) -> Iterator[str]:
    for step in passed:
        if step == _LEFT_OUT:
            need(stack, "the proof goes on after its end")
            stack.pop()
        else:
            yield step
    passed.clear()


class _SharedEvidence(Evidence):
    def __init__(self, space: Space, parts: dict[str, Any], near: Near | None, whole: WholeTables, share: Share):
        super().__init__(space, parts, near, whole)
        self._share = share

    def replay(self, proof: Any, question: Question, around: Box) -> int:
        if sum(map(len, typed(proof, list))) >= LONG_PROOF:
            tables = self.tables(proof, question, around)
            return replay(proof, self.space, question, tables, self._share.steps_to_replay)
        if self._share.owns(len(self.questions)):
            return super().replay(proof, question, around)
        return 0


class ShareChecker(Checker):
    """Its word on a certificate counts only together with that of the other shares. `steps` counts its own alone."""

    share = WHOLE

    def evidence(self, space: Space, parts: dict[str, Any], near: Near | None) -> Evidence:
        if self.share == WHOLE:
            return super().evidence(space, parts, near)
        return _SharedEvidence(space, parts, near, self.whole_tables(space), self.share)
