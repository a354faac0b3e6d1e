"""The rows that the page can browse. Where it cannot hold them all, tallies keep counts exact."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from studylock.pipeline.metrics.sql import Filter, holds
from studylock.pipeline.scores.tracing.merits import measure_sql, rounded_sql
from studylock.pipeline.scores.tracing.rows import Relation, Selection
from studylock.pipeline.scores.tracing.tracer import DECISIONS
from studylock.specs.hashing import digest, natural_key
from studylock.specs.protocol import Protocol
from studylock.warehouse.database import Warehouse
from studylock.warehouse.ids import QUOTED, Ids
from studylock.warehouse.quoting import listed, literal

HELD_DECISIONS = 100_000
HELD_OF_OTHERS = 100_000  # shared among comparisons, and lists of units or subjects
LEAST, MOST = 500, 20_000
# Columns with too many distinct values to tally by.
PER_ROW = {"unit", "subject", "score", "confidence", "accuracy"}
PER_ROW |= {"prediction", "merit", "true_value"}
PER_ROW |= {f"{side}_{name}" for side in ("other", "earlier") for name in PER_ROW}
ANSWERS = ("true_value", "prediction", "earlier_prediction", "other_prediction")
ROW_CHARACTERS = 20  # where answers are longer, the page holds fewer rows
LABELS = {"truth", "choice", "other_choice", "earlier_choice", "argmax", "other_argmax"}
LABELS |= {"earlier_truth", "fused_choice"}
PLAIN = "WITH decisions AS NOT MATERIALIZED (FROM evidence.plain_decisions)"


class Browsing:
    def __init__(self, protocol: Protocol, warehouse: Warehouse, ids: Ids) -> None:
        self._warehouse, self._ids = warehouse, ids
        tasks = {name: protocol.task(name) for name in protocol.datasets}
        self._predicted = {name: task for name, task in tasks.items() if not task.has_choices}
        self._filters: dict[Relation, dict[Filter, None]] = defaultdict(dict)
        self._filters[DECISIONS] = dict.fromkeys(
            map(holds, ("in_benchmark", "probabilities_valid"))
        )
        self._sources = {DECISIONS: 0}

    def add(self, selections: Iterable[Selection]) -> list[Any]:
        """Note what the selections need, and return them as the page's script reads them."""
        encoded = []
        for selection in selections:
            source = selection.source
            self._filters[source] |= dict.fromkeys(chain(*selection.any_of))
            any_of = [[[test.column, test.values] for test in tests] for tests in selection.any_of]
            encoded.append([self._sources.setdefault(source, len(self._sources)), any_of])
        return encoded

    def sources(self) -> list[dict[str, Any]]:
        """Call it once every selection has been added."""
        size = self._row_size()
        share = min(max(HELD_OF_OTHERS // size // len(self._sources), LEAST), MOST // size)
        tables = {
            source: self._tables(source, HELD_DECISIONS // size if source == DECISIONS else share)
            for source in self._sources
        }
        if self._ids.hidden:
            for role in "unit", "subject":  # all at once, since a look-up reads every unit
                having = (table for table in chain(*tables.values()) if role in table.column_names)
                ids = (id_ for table in having for id_ in table[role].unique().to_pylist())
                self._ids.look_up(role, ids)
        encoded = []
        for source in tables:
            names = {_alias(column): column for column in self._columns(source)}
            rows, *tallies = (self._frame(table, names) for table in tables[source])
            encoded.append(
                {"columns": self._shown_columns(source), "rows": rows, "tallies": tallies}
            )
        return encoded

    def _row_size(self) -> int:
        """How many of a classifier's rows one row weighs."""
        if not self._predicted:
            return 1
        columns = self._columns(DECISIONS)
        lengths = (f"least(coalesce(len({columns[name]}), 0), {QUOTED})" for name in ANSWERS[:2])
        mean = self._warehouse.value(f"{PLAIN} SELECT avg({' + '.join(lengths)}) FROM decisions")
        return 1 + int((mean or 0) // ROW_CHARACTERS)

    def _shown_columns(self, source: Relation) -> list[str]:
        """A truth that is no label gets a column of its own, and a prediction gets its merit."""
        names = []
        for name in source.columns:
            names.append(name)
            if self._predicted and name == "truth":
                names.append("true_value")
            if self._predicted and name.endswith("prediction"):
                names.append(name.replace("prediction", "merit"))
        return names

    def _column(self, name: str) -> str:
        if name.endswith("merit"):
            cases = (
                f"WHEN {literal(dataset)} THEN {measure_sql(task, name)}"
                for dataset, task in self._predicted.items()
            )
            return rounded_sql(f"CASE dataset {' '.join(cases)} END")
        if name == "true_value":
            shown = [key for key in self._predicted if key not in self._ids.with_free_text("truth")]
            return f"if(dataset IN {listed(shown)}, truth, NULL)" if shown else "NULL::TEXT"
        if hidden := self._predicted if name == "truth" else self._ids.with_free_text(name):
            return f"if(dataset IN {listed(list(hidden))}, NULL, {name})"
        return f"round({name}, 4)" if "confidence" in name else name

    def _tables(self, source: Relation, most: int) -> list[pa.Table]:
        """The rows that the page holds, and then any tallies."""
        columns = self._columns(source)
        select = ", ".join(f"{sql} AS {_alias(name)}" for name, sql in columns.items())
        query = f"({PLAIN} SELECT {select} FROM {source.sql})"
        rows = self._warehouse.arrow(f"FROM {query} LIMIT {most + 1}")
        if len(rows) <= most:
            return [rows]
        kinds = [name for name in columns if name not in PER_ROW]
        return [
            *self._sample_and_tally(query, kinds, most),
            *self._by_subject(source, query, kinds),
        ]

    def _columns(self, source: Relation) -> dict[str, str]:
        """Free text stays out, and so do an attribute's values that the page does not name."""
        named: dict[str, set[str | int]] = defaultdict(set)
        for test in self._filters[source]:
            named[test.column].update(test.values)
        columns = {name: self._column(name) for name in self._shown_columns(source)}
        for name, values in named.items():
            masked = f"if({name} IN {listed(sorted(values))}, {name}, NULL)"
            columns.setdefault(name, masked if name.startswith("attributes[") else f"({name})")
        return columns

    def _sample_and_tally(self, query: str, kinds: list[str], most: int) -> list[pa.Table]:
        """Rare kinds of row are held whole, since those are the ones that a reader opens."""
        warehouse, keys = self._warehouse, ", ".join(map(_alias, kinds))
        tally = warehouse.arrow(
            f"SELECT {keys}, count(*) AS n, hash({keys}) AS kind FROM {query} GROUP BY {keys}"
        )
        quota = _rows_per_kind(tally["n"].to_numpy(), most)
        warehouse.db.register("tally", tally.select(["kind", "n"]))
        rows = warehouse.arrow(
            f"""SELECT candidate.* FROM {query} AS candidate JOIN tally ON kind = hash({keys})
            WHERE hash(candidate) % ceil(n / {quota})::UBIGINT = 0"""
        )
        return [rows, tally.drop_columns("kind")]

    def _by_subject(self, source: Relation, query: str, kinds: list[str]) -> Iterator[pa.Table]:
        """A tally for each subject that has a number on the page."""
        subjects = {test.values[0] for test in self._filters[source] if test.column == "subject"}
        if subjects:
            named = listed(sorted(subjects))
            keys = ", ".join(_alias(name) for name in kinds if name not in LABELS)
            hidden = f"role = 'subject' AND alias IN {named}"
            yield self._warehouse.arrow(
                f"""SELECT {keys}, subject, count(*) AS n FROM {query}
                WHERE subject::TEXT IN {named}
                   OR subject::TEXT IN (SELECT id FROM ids WHERE {hidden})
                GROUP BY ALL"""
            )

    def _frame(self, rows: pa.Table, names: dict[str, str]) -> dict[str, Any]:
        """Each column as its distinct values, and each row's index into them."""
        rows, columns = _in_order(rows), {}
        for name, column in zip(rows.column_names, rows.columns, strict=True):
            if name in ("unit", "subject"):
                column = self._shown(name, rows["dataset"], column.cast(pa.string()))
            if self._predicted and name in ANSWERS:
                column = self._quoted(name.replace("true_value", "truth"), rows["dataset"], column)
            coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
            values, indices = coded.dictionary.to_pylist(), coded.indices.to_numpy().tolist()
            columns[names.get(name, name)] = [values, indices]
        return {"size": len(rows), "columns": columns}

    def _quoted(
        self, name: str, datasets: pa.ChunkedArray, texts: pa.ChunkedArray
    ) -> pa.ChunkedArray:
        keys = list(zip(texts.to_pylist(), datasets.to_pylist(), strict=True))
        quoted = {key: self._ids.answer(name, *key) for key in set(keys)}
        return pa.chunked_array([[quoted[key] for key in keys]], pa.string())

    def _shown(self, role: str, datasets: pa.ChunkedArray, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        if not self._ids.hidden:
            return ids
        keys = list(zip(ids.to_pylist(), datasets.to_pylist(), strict=True))
        shown = {key: self._ids.shown(role, *key) for key in set(keys)}
        return pa.chunked_array([[shown[key] for key in keys]], pa.string())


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


def _rows_per_kind(sizes: Any, most: int) -> float:
    """How many rows each kind may have, so that all of them come to about `most`."""
    ordered = np.sort(sizes)
    left = (most - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    return float(left[np.argmax(left < ordered)])
