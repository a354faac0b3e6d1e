"""The warehouse as a source of decisions."""

from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from studylock.pipeline.scores.slices import slice_sql
from studylock.pipeline.scores.source import Columns, Source, both_probabilities, sample_columns
from studylock.pipeline.scores.targets import Slice
from studylock.pipeline.stats.sample import Array, Sample
from studylock.specs.hashing import natural_key
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.content import BATCH_ROWS
from studylock.warehouse.database import Warehouse
from studylock.warehouse.lists import as_matrix
from studylock.warehouse.quoting import listed, literal, matching
from studylock.warehouse.vector_rules import log_odds

CURRENT, EARLIER = "evidence.decisions", "evidence.earlier_decisions"
HELD_DECISIONS = 1_000_000  # of earlier versions
CACHED_PROBABILITIES = 60_000_000  # a larger matrix is fetched each time


class Stored(Source):
    def __init__(
        self, protocol: Protocol, warehouse: Warehouse, rehearsal: bool, version: int | None = None
    ) -> None:
        """With a `version`, it has each condition's earlier decisions of that number."""
        self._version, self._table = version, EARLIER if version else CURRENT
        self._protocol, self._warehouse, self._rehearsal = protocol, warehouse, rehearsal
        self._unit_numbers = cache(self._number_units)
        self._cached_matrix = lru_cache(2)(self._matrix)
        self._labels, self._earlier_runs = cache(self._find_labels), cache(self._find_earlier_runs)
        self._memo: dict[Any, Any] = {}
        rows = sum(content.rows for content in warehouse.loaded.contents.values())
        self.versions_held = max(self.versions_held, HELD_DECISIONS // (rows + 1))

    def earlier(self, version: int) -> "Stored":
        earlier = Stored(self._protocol, self._warehouse, self._rehearsal, version)
        earlier._unit_numbers, earlier._memo = self._unit_numbers, self._memo
        earlier._labels, earlier._earlier_runs = self._labels, self._earlier_runs
        return earlier

    def labels(self, dataset: str) -> list[str]:
        return self._labels(dataset)

    def values(self, dataset: str, attribute: str) -> list[str]:
        query = f"SELECT DISTINCT value FROM {_attribute(dataset, attribute)} WHERE value NOTNULL"
        return [value for (value,) in self._warehouse.db.execute(query).fetchall()]

    def attribute(self, condition: Condition, name: str) -> tuple[list[str], Array]:
        values = self._warehouse.arrow(
            f"""SELECT coalesce(value, '')
            FROM (SELECT rowid AS row, unit FROM {self._rows(condition)})
            LEFT JOIN {_attribute(condition.dataset, name)} USING (unit) ORDER BY row"""
        )[0]
        coded = values.combine_chunks().dictionary_encode()
        return coded.dictionary.to_pylist(), coded.indices.to_numpy()

    def fact(self, dataset: str, where: Slice, aggregate: str) -> tuple[float, int]:
        tests = " AND ".join([matching(dataset=dataset), *slice_sql(where)])
        table = "units" if where else "evidence.population"
        query = f"SELECT {aggregate}, count(*) FROM {table} WHERE {tests}"
        [(value, size)] = self._warehouse.db.execute(query).fetchall()
        return value, size

    def _find_labels(self, dataset: str) -> list[str]:
        listed, task = self._protocol.datasets[dataset].labels, self._protocol.task(dataset)
        if listed or not task.labels_in:
            return listed
        query = " UNION ".join(
            f"SELECT unnest([truth, prediction]) FROM {table} WHERE {matching(dataset=dataset)}"
            for table in (CURRENT, EARLIER)
        )
        texts = self._warehouse.arrow(query)[0].drop_null().to_pylist()
        return sorted({label for text in texts for label in task.labels_in(text)}, key=natural_key)

    def _rows(self, condition: Condition) -> str:
        """What follows FROM, for a condition's decisions."""
        tests = [matching(**condition._asdict())]
        if self._protocol.datasets[condition.dataset].choices:
            tests.append("truth_code >= 0")
        if not self._rehearsal:
            tests.append("provenance <> 'simulated'")
        if self._version:
            tests.append(f"version = {self._version}")
        elif runs := self._protocol.runs(condition):
            tests.append(f"run IN {listed(runs)}")
        return f"{self._table} WHERE {' AND '.join(tests)}"

    def _runs(self, condition: Condition) -> list[str]:
        """An earlier version may have had other runs than today's."""
        planned = self._protocol.runs(condition)
        if not self._version:
            return planned
        stored = self._earlier_runs(condition).get(self._version, [])
        return planned if set(stored) == set(planned) else sorted(stored, key=natural_key)

    def _find_earlier_runs(self, condition: Condition) -> dict[int, list[str]]:
        query = f"""SELECT version, list(DISTINCT run) FROM {EARLIER}
            WHERE {matching(**condition._asdict())} AND run NOTNULL GROUP BY 1"""
        return dict(self._warehouse.db.execute(query).fetchall())

    def decisions(self, condition: Condition) -> Sample:
        source, runs = self._rows(condition), self._runs(condition)
        labels = self.labels(condition.dataset)
        run = f"list_position([{', '.join(map(literal, runs))}]::TEXT[], run) - 1"
        wanted = sample_columns(self._protocol.task(condition.dataset)) | {
            "run": (run, np.int32(0))
        }
        vectors = self._protocol.models[condition.model].vectors
        if vectors == "none":
            wanted.pop("valid", None)
        if condition.dataset in self._protocol.weighted:
            wanted["sample_weight"] = "sample_weight", 0.0
        with self._warehouse.sparing_memory():
            columns, subjects = self._arrays(source, wanted)
        loaders = {"units": lambda rows: self._unit_numbers(condition.dataset, self._table)[rows]}
        if vectors == "full":
            for name, stored in ("vectors", "probabilities"), ("log_odds", "logits"):
                loaders[name] = partial(self._vectors, stored, source, columns["row"], len(labels))
        elif vectors == "top" and len(labels) == 2:
            loaders["vectors"] = partial(both_probabilities, columns)
        return Sample(columns, loaders, labels, subjects, runs, memo=self._memo)

    def _arrays(self, source: str, wanted: Columns) -> tuple[dict[str, Array], list[str] | None]:
        """The columns, with `row` and `cluster`, and the subjects' names."""
        db = self._warehouse.db
        tallies = ", ".join(f"count({sql})" for sql, _ in wanted.values())
        [(size, *counts)] = db.execute(f"SELECT count(*), {tallies} FROM {source}").fetchall()
        # A column of nothing but NULL takes no memory.
        blanks = {name: np.broadcast_to(blank, size) for name, (_, blank) in wanted.items()}
        filled = {name: wanted[name] for name, count in zip(wanted, counts, strict=True) if count}
        arrays = {name: np.empty_like(blanks[name]) for name in filled}
        arrays["row"] = np.empty(size, np.int64)
        select = "".join(
            f", coalesce({sql}, '{blank}') AS {name}" for name, (sql, blank) in filled.items()
        )
        start, coded_subjects = 0, []
        # A plain scan keeps the table's order, which is that of the units.
        result = db.sql(f"SELECT rowid AS row, subject{select} FROM {source}")
        for batch in result.to_arrow_reader(BATCH_ROWS):
            coded_subjects.append(batch["subject"].dictionary_encode())
            for name, array in arrays.items():
                array[start : start + len(batch)] = batch[name].to_numpy(zero_copy_only=False)
            start += len(batch)
        subjects, arrays["cluster"] = _clusters(coded_subjects, size)
        return blanks | arrays, subjects

    def _vectors(self, column: str, source: str, every: Array, labels: int, rows: Array) -> Array:
        fetch = self._cached_matrix if len(every) * labels <= CACHED_PROBABILITIES else self._matrix
        matrix = fetch(column, source, len(every), labels)
        return matrix if rows is every else matrix[np.searchsorted(every, rows)]

    def _matrix(self, column: str, source: str, size: int, labels: int) -> Array:
        matrix, start = np.empty((size, labels)), 0
        result = self._warehouse.db.sql(f"SELECT {column} FROM {source}")
        for batch in result.to_arrow_reader(BATCH_ROWS):
            part = as_matrix(pa.table(batch)[column], labels)
            matrix[start : start + len(batch)] = log_odds(part) if column == "logits" else part
            start += len(batch)
        return matrix

    def _number_units(self, dataset: str, table: str) -> Array:
        """By rowid, the place of its unit among the dataset's. A new truth makes a new unit."""
        truth = "truth_code" if self._protocol.datasets[dataset].choices else "truth"
        both = " UNION ALL ".join(
            f"SELECT rowid AS row, {name == table} AS wanted, unit, {truth} FROM {name} "
            f"WHERE {matching(dataset=dataset)}"
            for name in (CURRENT, EARLIER)
        )
        rows, places = self._warehouse.arrow(
            f"""SELECT row, (dense_rank() OVER (ORDER BY unit, {truth}) - 1)::INTEGER AS place
            FROM ({both}) QUALIFY wanted"""
        ).columns
        numbers = np.zeros(rows.to_numpy().max(initial=0) + 1, np.int32)
        numbers[rows.to_numpy()] = places.to_numpy()
        return numbers


def _attribute(dataset: str, name: str) -> str:
    tests = matching(dataset=dataset, attribute=name)
    return f"(SELECT unit, value FROM evidence.unit_attributes WHERE {tests})"


def _clusters(batches: list[pa.Array], size: int) -> tuple[list[str] | None, Array]:
    """The subjects in natural order, and each row's position among them."""
    coded = pa.chunked_array(batches).combine_chunks() if batches else None
    if coded is None or not len(coded.dictionary):
        return None, np.broadcast_to(np.int32(0), size)
    names = coded.dictionary.to_pylist()
    order = sorted(range(len(names)), key=lambda index: natural_key(names[index]))
    ranks = np.argsort(order).astype(np.int32)
    return [names[index] for index in order], ranks[coded.indices.fill_null(0).to_numpy()]
