"""What `verify` finds when it sets a new execution beside the recorded one."""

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
        """Whether they differ."""
        then, now = recorded.to_pylist(), fresh.to_pylist()
        found = list(_differences(stage, table, then, now))
        self.compared[stage.name] = self.compared.get(stage.name, 0) + len(now)
        self.differences += found
        return bool(found)


def _differences(
    stage: Stage, table: str, recorded: list[dict[str, Any]], fresh: list[dict[str, Any]]
) -> Iterator[str]:
    from studylock.warehouse.tables import TABLES

    key = TABLES[table].key
    then, now = (
        {" ".join(str(row[k]) for k in key if row[k] is not None): row for row in rows}
        for rows in (recorded, fresh)
    )
    if len(then) < len(recorded):
        yield f"{stage.name}: {table} holds a row twice"
    for name in sorted(then.keys() | now.keys()):
        where = f"{stage.name}: {table} {name}"
        if name not in then or name not in now:
            yield f"{where} is only in the {'evidence' if name in then else 'new execution'}"
        elif columns := [c for c in now[name] if not _same(then[name][c], now[name][c])]:
            column = columns[0]
            yield f"{where}: {column} was {then[name][column]!r:.80}, now {now[name][column]!r:.80}"


def _same(old: Any, new: Any) -> bool:
    if old == new or not all(isinstance(each, float | list) for each in (old, new)):
        return bool(old == new)
    a, b = np.array(old, float), np.array(new, float)
    return a.shape == b.shape and np.allclose(a, b, TOLERANCE, TOLERANCE, equal_nan=True)
