"""The rows that the page can browse. Where it cannot hold them all, tallies keep counts exact."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from studylock.pipeline.metrics.sql import Filter, holds
from studylock.pipeline.scores.tracing.rows import Relation, Selection
from studylock.pipeline.scores.tracing.tracer import DECISIONS
from studylock.specs.hashing import digest, natural_key
from studylock.warehouse.database import Warehouse
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import listed

HELD_DECISIONS = 100_000
HELD_OF_OTHERS = 100_000  # shared among comparisons, and lists of units or subjects
LEAST, MOST = 500, 20_000
# Too many values for a tally by all the rest.
OF_ONE_ROW = {
    "unit",
    "subject",
    "confidence",
    "other_confidence",
    "score",
    "accuracy",
    "other_accuracy",
}
LABELS = {"truth", "choice", "other_choice", "earlier_choice", "argmax", "other_argmax"}
PLAIN = "WITH decisions AS NOT MATERIALIZED (FROM evidence.plain_decisions)"
Frame = dict[str, Any]


class Browsing:
    def __init__(self, warehouse: Warehouse, ids: Ids) -> None:
        self._warehouse, self._ids = warehouse, ids
        self._filters: dict[Relation, dict[Filter, None]] = defaultdict(dict)
        self._filters[DECISIONS] = dict.fromkeys(
            map(holds, ("in_benchmark", "probabilities_valid"))
        )
        self._sources = {DECISIONS: 0}

    def add(self, selections: Iterable[Selection]) -> list[Any]:
        """How the page is told about them."""
        found = []
        for each in selections:
            self._filters[each.source] |= dict.fromkeys(f for own in each.any_of for f in own)
            any_of = [[[f.column, f.values] for f in own] for own in each.any_of]
            found.append([self._sources.setdefault(each.source, len(self._sources)), any_of])
        return found

    def sources(self) -> list[dict[str, Any]]:
        """Call it once every selection has been added."""
        share = min(max(HELD_OF_OTHERS // len(self._sources), LEAST), MOST)
        tables = {
            s: self._tables(s, HELD_DECISIONS if s == DECISIONS else share) for s in self._sources
        }
        every = [table for own in tables.values() for table in own]
        for role in ("unit", "subject") * bool(self._ids.hidden):  # each look-up reads all units
            columns = (each[role].unique() for each in every if role in each.column_names)
            self._ids.look_up(role, (id_ for each in columns for id_ in each.to_pylist()))
        found = []
        for source, own in tables.items():
            names = {_alias(each): each for each in self._columns(source)}
            held, *counted = (self._frame(each, names) for each in own)
            found.append({"columns": source.columns, "rows": held, "tallies": counted})
        return found

    def _tables(self, source: Relation, most: int) -> list[pa.Table]:
        """The rows that the page holds, and then any tallies."""
        columns = self._columns(source)
        select = ", ".join(f"{sql} AS {_alias(name)}" for name, sql in columns.items())
        own = f"({PLAIN} SELECT {select} FROM {source.sql})"
        rows, tallies = self._warehouse.arrow(f"FROM {own} LIMIT {most + 1}"), []
        if len(rows) > most:
            kinds = [name for name in columns if name not in OF_ONE_ROW]
            rows, tally = self._in_part(own, kinds, most)
            tallies = [tally, *self._by_subject(source, own, kinds)]
        return [rows, *tallies]

    def _columns(self, source: Relation) -> dict[str, str]:
        """An attribute's values may be private, so the page is told only those that it names."""
        named: dict[str, set[str | int]] = defaultdict(set)
        for each in self._filters[source]:
            named[each.column].update(each.values)
        columns = {c: f"round({c}, 4)" if "confidence" in c else c for c in source.columns}
        for name, values in named.items():
            masked = f"if({name} IN {listed(sorted(values))}, {name}, NULL)"
            columns.setdefault(name, masked if name.startswith("attributes[") else f"({name})")
        return columns

    def _in_part(self, own: str, kinds: list[str], most: int) -> tuple[pa.Table, pa.Table]:
        """Rare kinds of row are held whole, since those are the ones that a reader opens."""
        warehouse, keys = self._warehouse, ", ".join(map(_alias, kinds))
        tally = warehouse.arrow(
            f"SELECT {keys}, count(*) AS n, hash({keys}) AS kind FROM {own} GROUP BY {keys}"
        )
        warehouse.db.register("tally", tally.select(["kind", "n"]))
        rows = warehouse.arrow(
            f"""SELECT own.* FROM {own} AS own JOIN tally ON kind = hash({keys})
            WHERE hash(own) % ceil(n / {_level(tally["n"].to_numpy(), most)})::UBIGINT = 0
           """
        )
        return rows, tally.drop_columns("kind")

    def _by_subject(self, source: Relation, own: str, kinds: list[str]) -> Iterator[pa.Table]:
        """For the subjects that have a number on the page."""
        if subjects := sorted(
            {f.values[0] for f in self._filters[source] if f.column == "subject"}
        ):
            keys = ", ".join(_alias(name) for name in kinds if name not in LABELS)
            hidden = f"role = 'subject' AND '#' || number IN {listed(subjects)}"
            yield self._warehouse.arrow(
                f"""SELECT {keys}, subject, count(*) AS n FROM {own}
                WHERE subject::TEXT IN {listed(subjects)}
                   OR subject::TEXT IN (SELECT id FROM ids WHERE {hidden})
                GROUP BY ALL"""
            )

    def _frame(self, rows: pa.Table, names: dict[str, str]) -> Frame:
        """Column by column: its values, and the place among them of each row's."""
        rows, found = _in_order(rows), {}
        for name, column in zip(rows.column_names, rows.columns, strict=True):
            if name in ("unit", "subject"):
                column = self._shown(name, rows["dataset"], column.cast(pa.string()))
            coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
            found[names.get(name, name)] = [
                coded.dictionary.to_pylist(),
                coded.indices.to_numpy().tolist(),
            ]
        return {"size": len(rows), "columns": found}

    def _shown(self, role: str, datasets: pa.ChunkedArray, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        if not self._ids.hidden:
            return ids
        both = list(zip(ids.to_pylist(), datasets.to_pylist(), strict=True))
        shown = {each: self._ids.shown(role, *each) for each in set(both)}
        return pa.chunked_array([[shown[each] for each in both]], pa.string())


def _in_order(rows: pa.Table) -> pa.Table:
    """By each column in turn, with 2 before 10."""
    keys = dict(zip(rows.column_names, rows.columns, strict=True))
    for name in keys.keys() & {"unit", "run", "subject"}:
        texts = keys[name].cast(pa.string())
        known = sorted(texts.unique().drop_null().to_pylist(), key=natural_key)
        keys[name] = pc.index_in(texts, pa.array(known, pa.string()))
    return rows.take(pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]))


def _alias(column: str) -> str:
    """An expression cannot be its own name, since SQL would fold the case of a label in it."""
    return column if column.isidentifier() else f"c{digest(column)[:12]}"


def _level(sizes: Any, most: int) -> float:
    """How many rows each kind may have, so that all of them come to about `most`."""
    ordered = np.sort(sizes)
    left = (most - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    return float(left[np.argmax(left < ordered)])
