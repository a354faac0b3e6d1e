"""Fetching samples from the warehouse: by condition, scope and subject, fused, or paired."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from studylock.pipeline.scoring.sample import Array, Sample
from studylock.pipeline.scoring.targets import Target, sources
from studylock.specs.hashing import natural_key
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.content import BATCH_ROWS
from studylock.warehouse.database import Warehouse
from studylock.warehouse.lists import as_matrix
from studylock.warehouse.quoting import matching

# Each array's SQL, and what stands for NULL in it.
COLUMNS: dict[str, tuple[str, Any]] = {
    "in_benchmark": ("in_benchmark", False),
    "truth": ("truth_code", np.int32(-1)),
    "choice": ("choice_code", np.int32(-1)),
    "valid": ("probabilities_valid", False),
    "argmax": ("argmax_code", np.int32(-1)),
    "confidence": ("top_probability", np.nan),
    "true_probability": ("true_probability", np.nan),
    "sum_of_squares": ("sum_of_squares", np.nan),
    "explained_by_rounding": ("explained_by_rounding", False),
    "latency_s": ("latency_s", np.nan),
    "cost_usd": ("cost_usd", np.nan),
}


class Samples:
    def __init__(self, protocol: Protocol, warehouse: Warehouse, rehearsal: bool) -> None:
        self._protocol, self._warehouse, self._rehearsal = protocol, warehouse, rehearsal
        self.whole = cache(self._fetch)
        self._scoped = cache(self._scope)
        self._links = cache(self._link)
        self._complete_cases = cache(self._both_valid)

    def of(self, target: Target) -> Sample:
        if target.weight is None:
            sample = self._scoped(target.condition, target.scope)
        else:
            sample = self._mix(target.condition, target.weight)
        if target.subject is None:
            return sample
        known = sample.subjects or []
        return sample.take(
            sample.cluster == (known.index(target.subject) if target.subject in known else -1)
        )

    def simplest(self, target: Target) -> Target:
        """A scope with just the benchmark's units need not be scored again."""
        if target.scope == "benchmark" or target.weight is not None:
            return target
        ours, benchmark = (self._scoped(target.condition, s) for s in (target.scope, "benchmark"))
        return replace(target, scope="benchmark") if ours is benchmark else target

    def align(self, targets: tuple[Target, Target], samples: tuple[Sample, Sample]) -> list[Sample]:
        """Both samples on the units that they share, in the same order."""
        first, second = (sources(self._protocol, each.condition)[0] for each in targets)
        return self._align(first, second, *samples)

    def _align(self, first: Condition, second: Condition, a: Sample, b: Sample) -> list[Sample]:
        ours, theirs = (a.row, a.row) if first == second else self._links(first, second)
        shared = np.isin(ours, a.row) & np.isin(theirs, b.row)
        return [
            a.take(np.searchsorted(a.row, ours[shared])),
            b.take(np.searchsorted(b.row, theirs[shared])),
        ]

    def _where(self, condition: Condition) -> str:
        real = "" if self._rehearsal else " AND provenance <> 'simulated'"
        return (
            f"evidence.decisions WHERE {matching(**condition._asdict())} AND truth_code >= 0{real}"
        )

    def _fetch(self, condition: Condition) -> Sample:
        db, source = self._warehouse.db, self._where(condition)
        tallies = ", ".join(f"count({sql})" for sql, _ in COLUMNS.values())
        [(size, *filled)] = db.execute(f"SELECT count(*), {tallies} FROM {source}").fetchall()

        # A column of nothing but NULL takes no memory.
        arrays = {name: np.broadcast_to(blank, size) for name, (_, blank) in COLUMNS.items()}
        wanted = {name: COLUMNS[name] for name, count in zip(COLUMNS, filled, strict=True) if count}
        fetched = {name: np.empty_like(arrays[name]) for name in wanted}
        fetched |= {"row": np.empty(size, np.int64)}
        select = "".join(
            f", coalesce({sql}, '{blank}') AS {name}" for name, (sql, blank) in wanted.items()
        )
        start, named_rows = 0, []
        # A plain scan keeps the table's order.
        for batch in db.sql(f"SELECT rowid AS row, subject{select} FROM {source}").to_arrow_reader(
            BATCH_ROWS
        ):
            columns = {name: batch[name] for name in ("row", *wanted)}
            named_rows.append(batch["subject"].dictionary_encode())
            for name, column in columns.items():
                fetched[name][start : start + len(batch)] = column.to_numpy(zero_copy_only=False)
            start += len(batch)
        subjects, fetched["cluster"] = _clusters(named_rows, size)
        labels = self._protocol.datasets[condition.dataset].labels
        vectors = partial(self._vectors, source, fetched["row"], len(labels))
        return Sample(labels, subjects, vectors, **arrays | fetched)

    def _vectors(self, source: str, every: Array, labels: int, rows: Array) -> Array:
        matrix, start = np.empty((len(every), labels)), 0
        result = self._warehouse.db.sql(f"SELECT probabilities FROM {source}")
        for batch in result.to_arrow_reader(BATCH_ROWS):
            matrix[start : start + len(batch)] = as_matrix(pa.table(batch)["probabilities"], labels)
            start += len(batch)
        return matrix if rows is every else matrix[np.searchsorted(every, rows)]

    def _scope(self, condition: Condition, scope: str) -> Sample:
        sample = self.whole(condition)
        if scope == "benchmark":
            return sample.take(sample.in_benchmark)
        if scope == "complete_cases":
            sample = self._scoped(condition, "benchmark")
            return sample.take(sample.valid)
        ruled = condition.dataset in self._protocol.benchmarks
        covered = not ruled or self._protocol.models[condition.model].decides == "held_out"
        return sample.take(np.full(len(sample), covered))

    def _link(self, first: Condition, second: Condition) -> tuple[Array, Array]:
        found = self._warehouse.db.execute(
            f"""SELECT ours, theirs FROM (SELECT rowid AS ours, unit FROM {self._where(first)})
            JOIN (SELECT rowid AS theirs, unit FROM {self._where(second)}) USING (unit)
            ORDER BY ALL"""
        ).fetchnumpy()
        return np.asarray(found["ours"]), np.asarray(found["theirs"])

    def _both_valid(self, condition: Condition) -> tuple[Sample, Sample, Array, Array]:
        first, second = self._protocol.fused[condition]
        valid = (self._scoped(each, "complete_cases") for each in (first, second))
        base, other = self._align(first, second, *valid)
        return base, other, base.vectors, other.vectors

    def _mix(self, condition: Condition, weight: float) -> Sample:
        base, _, ours, theirs = self._complete_cases(condition)
        mixed = (1 - weight) * ours + weight * theirs
        choice, unknown = mixed.argmax(1), np.broadcast_to(np.nan, len(base))
        return replace(
            base,
            load_vectors=lambda rows: mixed[np.searchsorted(base.row, rows)],
            choice=choice,
            argmax=choice,
            confidence=mixed.max(1),
            true_probability=mixed[np.arange(len(base)), base.truth],
            sum_of_squares=(mixed**2).sum(1),
            latency_s=unknown,
            cost_usd=unknown,
        )


def _clusters(batches: list[pa.Array], size: int) -> tuple[list[str] | None, Array]:
    """The subjects in natural order, and each row's position among them."""
    coded = pa.chunked_array(batches).combine_chunks() if batches else None
    if coded is None or not len(coded.dictionary):
        return None, np.broadcast_to(np.int32(0), size)
    names = coded.dictionary.to_pylist()
    order = sorted(range(len(names)), key=lambda index: natural_key(names[index]))
    ranks = np.argsort(order).astype(np.int32)
    return [names[index] for index in order], ranks[coded.indices.fill_null(0).to_numpy()]
