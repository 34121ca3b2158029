"""Which of a case's rows a check is about, as data and in words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.case.document import listed
from auditor.case.predicted import Predicted
from auditor.errors import InputError, at
from auditor.model.parse import parse_literal
from auditor.model.space import Space
from auditor.model.term import Term
from auditor.report import words
from auditor.tables.rows import Ints, Rows, sampled


@dataclass(frozen=True)
class Selection:
    """The rows that pass each of the first four, or a sample of those."""

    numbers: Sequence[int] | None = None
    where: Sequence[Term] = ()
    ids: Sequence[str | None] | None = None  # each None once it is redacted
    predicted: Predicted | None = None
    sample: int | None = None
    seed: int = 0

    @classmethod
    def read(cls, choice: Any, space: Space, within: Term | None = None) -> Selection:
        """From a check's `rows`, and the term that its question confines them to."""
        where = [within] if within and within.parts else []
        if isinstance(choice, list):
            return cls(sorted(set(choice)), where)
        for text in listed(choice.get("where")):
            where += [Term({v: values}) for v, values in parse_literal(text, space.variables)]
        ids = None if choice.get("ids") is None else listed(choice["ids"])
        with at("`predicted`"):
            predicted = Predicted.read(choice["predicted"], space) if "predicted" in choice else None
        return cls(None, where, ids, predicted, choice.get("sample"), choice.get("seed", 0))

    @classmethod
    def from_json(cls, stated: Mapping[str, Any], space: Space) -> Selection:
        where = [space.term_from_json(term) for term in stated["where"]]
        predicted = Predicted.from_json(stated["predicted"], space) if "predicted" in stated else None
        return cls(stated["numbers"], where, stated["ids"], predicted, stated["sample"], stated["seed"])

    def pick(self, rows: Rows) -> Ints:
        """The numbers of the rows that it selects. Lying outside the domain never takes a row out."""
        kept = np.ones(len(rows), bool)
        for term in self.where:
            kept &= rows.satisfying(term)
        if self.numbers is not None:
            if absent := set(self.numbers).difference(rows.numbers.tolist()):
                raise InputError(f"row {min(absent)} is not among the case's {len(rows):,} rows; rows count from 0")
            kept &= np.isin(rows.numbers, self.numbers)
        if self.ids is not None:
            if rows.ids is None:
                raise InputError("`ids` needs `data` to name its `id` column")
            ids = [rows.ids[number] for number in rows.numbers.tolist()]
            wanted = set(self.ids)
            if unseen := wanted.difference(ids):
                raise InputError(f"none of the case's rows has the id {min(map(str, unseen))!r}")
            kept &= [each in wanted for each in ids]
        if self.predicted:
            kept &= self.predicted.keeps(rows)
        picked = sampled(rows.numbers[kept], self.sample, self.seed)
        if not len(picked):
            raise InputError("the check selects no rows, so it would prove nothing")
        return picked

    def to_json(self) -> dict[str, Any]:
        where = [term.to_json() for term in self.where]
        stated = {"numbers": self.numbers, "where": where, "ids": self.ids, "sample": self.sample, "seed": self.seed}
        if self.predicted:  # otherwise it is left out, as in evidence from before it existed
            return stated | {"predicted": self.predicted.goal.to_json()}
        return stated

    def in_words(self, chosen: int, rows: int) -> str:
        """For a check that has `chosen` of the case's `rows`."""
        steps = []
        if self.numbers is not None:
            steps.append(f"those numbered {words.stretches(self.numbers)}")
        if self.where:
            steps.append(f"those where {words.conjunction([text for term in self.where for text in term.literals])}")
        if self.ids is not None:
            named = f"the ids {', '.join(map(str, self.ids))}"
            steps.append(f"those with {words.count(len(self.ids), 'redacted id') if None in self.ids else named}")
        if self.predicted:
            steps.append(f"those for which {self.predicted.in_words} (and any too close to call or outside the domain)")
        if self.sample is not None:
            steps.append(f"a sample of at most {self.sample:,} (seed {self.seed})")
        if not steps:
            return f"all of the case's {words.count(rows, 'row')}"
        return f"{chosen:,} of the case's {words.count(rows, 'row')}: {', then '.join(steps)}"
