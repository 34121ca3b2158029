"""Tables of leaves on the whole domain, for the many short proofs of a check per row.

For a short proof, building a table on its own box takes longer than replaying it. A table on any larger box gives
the same bounds. So which table is used changes only the speed.
"""

import re
from collections import Counter
from typing import Any

from auditor.trusted.leaves import WORD, LeafTable, Pairing
from auditor.trusted.space import Space, Sum

SHORT_AND_PLAIN = re.compile(r"[0-9:,. -]{0,4000}")  # splits and bounds alone; tolls go by the table's own leaves
USES_BEFORE_BUILDING = 8
MOST_WORDS = 1 << 20  # in a mask for each cell


class WholeTables:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.box = [variable.full for variable in space.variables]
        self.tables: dict[Sum, LeafTable] = {}
        self.uses: Counter[Sum] = Counter()
        words = sum(1 + len(tree.leaves) // WORD for model in space.models for tree in model.trees)
        cells = sum(full.bit_length() for full in self.box)
        self.fit_in_memory = words * max(cells, WORD) <= MOST_WORDS

    def serving(self, total: Sum, proof: Any) -> LeafTable | None:
        """The table of a single score, if it suits the proof, and has been wanted often enough to pay."""
        is_one_chunk = type(proof) is list and len(proof) == 1 and type(proof[0]) is str
        if not (self.fit_in_memory and len(total) == 1 and is_one_chunk and SHORT_AND_PLAIN.fullmatch(proof[0])):
            return None
        self.uses[total] += 1
        if self.uses[total] > USES_BEFORE_BUILDING and total not in self.tables:
            self.tables[total] = LeafTable(self.space, total, self.box, Pairing())
        return self.tables.get(total)
