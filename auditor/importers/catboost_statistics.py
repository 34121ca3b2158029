"""CatBoost's target statistics (CTRs), as conditions on labels and plain splits. All of it carries the truth."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from auditor.errors import InputError
from auditor.importers.catboost_conditions import EITHER, Condition, Domains, Split, Values, Variable, condition
from auditor.importers.catboost_fields import Written, known, written_border, written_borders, written_label
from auditor.importers.catboost_files import Saved
from auditor.importers.catboost_tables import Combinations, Table, find_combinations, statistic
from auditor.importers.columns import Array
from auditor.importers.decoding import read_json
from auditor.importers.fields import refuse_unknown

_ELEMENTS = ("cat_feature_value", "float_feature", "cat_feature_exact_value")  # in the order in which a key takes them


class Counted(NamedTuple):
    """A table, with the combinations that its keys stand for."""

    table: Table
    variables: tuple[Variable, ...]
    combinations: Combinations  # labels are their hashes, without a sign


@dataclass(frozen=True, eq=False)
class StatisticSplit:
    """True where a target statistic is above a border."""

    counted: Counted
    statistic: Array  # for each row of the table's counts
    border: float

    def condition(self, hashes: Mapping[int, Values]) -> Condition | bool:
        """`hashes` has those of each categorical column's labels, and of an unseen one."""
        _, variables, combinations = self.counted
        answers = self.statistic > np.float32(self.border)
        usual = bool(answers[-1])
        exceptions = combinations.values[answers[combinations.row] != usual]
        domains: Domains = {each: EITHER if isinstance(each, Split) else hashes[each] for each in variables}
        return condition(domains, list(map(tuple, exceptions.tolist())), usual)


class Statistics:
    """A model's target statistics, and the labels that their tables count.

    plain: the plain splits. hashes: for each categorical column in order, those of the labels that it may have held.
    """

    def __init__(self, saved: Saved, plain: dict[Written, Split], hashes: dict[int, set[int]]) -> None:
        self._plain = plain
        self._columns = dict(enumerate(hashes))
        self._hashes = hashes
        self._counted: dict[Table, Counted] = {}
        self.found: dict[int, set[int]] = defaultdict(set)  # per column, the hashes that the tables count
        self.unnamed: set[int] = set()  # the columns that have a label whose hash is not among `hashes`

        self._entries = list(zip(saved.document["features_info"].get("ctrs") or (), saved.tables, strict=True))
        variables = {table: self._variables(entry) for entry, table in self._entries}
        # Small tables show cheaply which labels a column has, which shortens the search in the large ones.
        for table in sorted(variables, key=lambda table: len(variables[table])):
            self._add(table, variables[table])

    def splits(self) -> list[tuple[Written, StatisticSplit]]:
        """Every split that the statistics allow, in the order of split_index. No column may be `unnamed`."""
        offered = []
        for entry, table in self._entries:
            values = statistic(table, entry)
            for written in written_borders("OnlineCtr", entry["target_border_idx"], entry["borders"]):
                offered.append((written, StatisticSplit(self._counted[table], values, written.operand)))
        return offered

    def _variables(self, entry: dict[str, Any]) -> tuple[Variable, ...]:
        """What a statistic combines. CatBoost finds its table by `elements`, so `identifier` must say the same."""
        known(entry, "target statistic")
        variables = self._combined(entry["elements"])
        named = known(read_json(entry["identifier"].encode()), "identifier")
        if (self._combined(named["identifier"]), named["type"]) != (variables, entry["ctr_type"]):
            raise InputError("a target statistic is not the one that its identifier names")
        return variables

    def _combined(self, elements: list[dict[str, Any]]) -> tuple[Variable, ...]:
        for element in elements:
            known(element, "element")
            refuse_unknown([element["combination_element"]], " ".join(_ELEMENTS), "a target statistic", "element")
        in_order = sorted(elements, key=lambda element: _ELEMENTS.index(element["combination_element"]))
        variables = [self._variable(element) for element in in_order]
        distinct = tuple(each for each in dict.fromkeys(variables) if each is not None)
        if not variables or len(distinct) < len(variables):
            raise InputError("a target statistic must combine features and splits of the model, each only once")
        return distinct

    def _variable(self, element: dict[str, Any]) -> Variable | None:
        kind = element["combination_element"]
        if kind == "cat_feature_value":
            return self._columns.get(element["cat_feature_index"])
        return self._plain.get(written_border(element) if kind == "float_feature" else written_label(element))

    def _add(self, table: Table, variables: tuple[Variable, ...]) -> None:
        """Find a combination for every key. A key without one would be a known label that passed for unseen."""
        columns = [each for each in variables if not isinstance(each, Split)]
        if self.unnamed.intersection(columns):
            return
        likely = {column: self.found.get(column) or self._hashes[column] for column in columns}
        combinations = _combinations(table, variables, likely) or _combinations(table, variables, self._hashes)
        if combinations is None:
            self.unnamed.update([column for column in columns if column not in self.found] or columns)
            return
        self._counted[table] = Counted(table, variables, combinations)
        for variable, values in zip(variables, combinations.values.T):
            if not isinstance(variable, Split):
                self.found[variable].update(values.tolist())


def _combinations(table: Table, variables: tuple[Variable, ...], hashes: dict[int, set[int]]) -> Combinations | None:
    """The table's combinations of labels with these hashes, or None if they leave a key unexplained."""
    choices = [EITHER if isinstance(each, Split) else sorted(hashes[each]) for each in variables]
    if not all(choices):
        return None
    row, values = find_combinations(table.keys, [np.array(each, np.uint32) for each in choices])
    return Combinations(row, values) if len(np.unique(row)) == len(table.keys) else None
