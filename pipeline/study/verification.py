"""Comparing a new execution with the recorded one, for `verify`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from studylock.warehouse.manifest import Stage

if TYPE_CHECKING:
    import pyarrow as pa

# Another processor may round the last bits of a number differently. Choices must be the same.
TOLERANCE = 1e-9


@dataclass
class Verification:
    compared: dict[str, int] = field(default_factory=dict)
    """The rows compared in each stage."""
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return bool(self.compared) and not self.differences

    def compare(self, stage: Stage, table: str, recorded: "pa.Table", fresh: "pa.Table") -> bool:
        """Note the differences between two tables, and return whether there are any."""
        differences = list(_differences(stage, table, recorded, fresh))
        self.compared[stage.name] = self.compared.get(stage.name, 0) + len(fresh)
        self.differences += differences
        return bool(differences)


def _by_key(table: str, rows: "pa.Table") -> dict[str, dict[str, Any]]:
    from studylock.warehouse.tables import TABLES

    key = TABLES[table].key
    return {
        " ".join(str(row[column]) for column in key if row[column] is not None): row
        for row in rows.to_pylist()
    }


def _differences(
    stage: Stage, table: str, recorded: "pa.Table", fresh: "pa.Table"
) -> Iterator[str]:
    then, now = _by_key(table, recorded), _by_key(table, fresh)
    if len(then) < len(recorded):
        yield f"{stage.name}: {table} holds a row twice"
    for name in sorted(then.keys() | now.keys()):
        where = f"{stage.name}: {table} {name}"
        if name not in then or name not in now:
            yield f"{where} is only in the {'evidence' if name in then else 'new execution'}"
            continue
        for column, new in now[name].items():
            if not _same(old := then[name][column], new):
                yield f"{where}: {column} was {old!r:.80}, now {new!r:.80}"
                break


def _same(old: Any, new: Any) -> bool:
    if old == new or not all(isinstance(value, float | list) for value in (old, new)):
        return bool(old == new)
    a, b = np.array(old, float), np.array(new, float)
    return a.shape == b.shape and np.allclose(a, b, TOLERANCE, TOLERANCE, equal_nan=True)
