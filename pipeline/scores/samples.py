"""Fetching samples from the warehouse: by condition, scope, run and slice, fused, or paired."""

from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from studylock.pipeline.scores.slices import Slices
from studylock.pipeline.scores.targets import Slice, Target
from studylock.pipeline.stats.metric import AMOUNTS
from studylock.pipeline.stats.sample import Array, Sample
from studylock.specs.hashing import natural_key
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.content import BATCH_ROWS
from studylock.warehouse.database import Warehouse
from studylock.warehouse.lists import as_matrix, log_odds
from studylock.warehouse.quoting import listed, literal, matching

TABLES = ("evidence.decisions", "evidence.earlier_decisions")
KEPT_PROBABILITIES = 60_000_000  # a larger matrix is fetched each time
# Each array's SQL, and what stands for NULL in it.
COLUMNS: dict[str, tuple[str, Any]] = {
    "in_benchmark": ("in_benchmark", False),
    "truth": ("truth_code", np.int32(-1)),
    "choice": ("choice_code", np.int32(-1)),
    "valid": ("probabilities_valid", False),
    "argmax": ("argmax_code", np.int32(-1)),
    "confidence": ("top_probability", np.nan),
    "top_log_odds": ("top_log_odds", np.nan),
    "true_probability": ("true_probability", np.nan),
    "sum_of_squares": ("sum_of_squares", np.nan),
    "explained_by_rounding": ("explained_by_rounding", False),
    **{name: (f"{name}::DOUBLE", np.nan) for name in (*AMOUNTS, "score")},
}


class Samples:
    def __init__(
        self, protocol: Protocol, warehouse: Warehouse, rehearsal: bool, version: int | None = None
    ) -> None:
        """With a `version`, they are of each condition's earlier decisions of that number."""
        self._version, self._table = version, TABLES[bool(version)]
        self._earlier = lru_cache(4)(self._of_version)
        self._protocol, self._warehouse, self._rehearsal = protocol, warehouse, rehearsal
        self.slices = Slices(warehouse)
        self.whole = cache(self._fetch)
        self._scoped = cache(self._scope)
        self._sliced = lru_cache(4)(self._slice)
        self._units = cache(self._number_units)
        self._complete_cases = lru_cache(4)(self._both_valid)
        self._kept_matrix = lru_cache(2)(self._matrix)

    def of(self, target: Target) -> Sample:
        if target.version:
            return self._earlier(int(target.version)).of(replace(target, version=None))
        if target.weight is None:
            sample = self._within(target.condition, target.scope, target.where)
        else:
            sample = self._mix(target.condition, target.weight, target.where)
        if target.run:
            runs = dict(zip(sample.runs, sample.each_run, strict=True))
            sample = runs.get(target.run, sample.take(np.zeros(len(sample), bool)))
        if target.subject is None:
            return sample
        known = sample.subjects or []
        return sample.take(
            sample.cluster == (known.index(target.subject) if target.subject in known else -1)
        )

    def _of_version(self, version: int) -> "Samples":
        earlier = Samples(self._protocol, self._warehouse, self._rehearsal, version)
        earlier._units = self._units
        return earlier

    def simplest(self, target: Target) -> Target:
        """A scope with just the benchmark's units need not be scored again."""
        if target.scope == "benchmark" or target.weight is not None or target.version:
            return target
        ours, benchmark = (self._scoped(target.condition, s) for s in (target.scope, "benchmark"))
        return replace(target, scope="benchmark") if ours is benchmark else target

    def _where(self, condition: Condition) -> str:
        tests = [matching(**condition._asdict()), "truth_code >= 0"]
        tests += ["provenance <> 'simulated'"] * (not self._rehearsal)
        if self._version:
            tests += [f"version = {self._version}"]
        elif runs := self._protocol.runs(condition):
            tests += [f"run IN {listed(runs)}"]
        return f"{self._table} WHERE {' AND '.join(tests)}"

    def _runs(self, condition: Condition) -> list[str]:
        """An earlier version may have had others."""
        planned = self._protocol.runs(condition)
        if not self._version:
            return planned
        query = f"SELECT DISTINCT run FROM {self._where(condition)} AND run NOTNULL"
        found = [run for (run,) in self._warehouse.db.execute(query).fetchall()]
        return planned if {*found} == {*planned} else sorted(found, key=natural_key)

    def _fetch(self, condition: Condition) -> Sample:
        db, source = self._warehouse.db, self._where(condition)
        runs = self._runs(condition)
        run = f"list_position([{', '.join(map(literal, runs))}]::TEXT[], run) - 1"
        columns = COLUMNS | {"run": (run, np.int32(0))}
        tallies = ", ".join(f"count({sql})" for sql, _ in columns.values())
        [(size, *filled)] = db.execute(f"SELECT count(*), {tallies} FROM {source}").fetchall()

        # A column of nothing but NULL takes no memory.
        arrays = {name: np.broadcast_to(blank, size) for name, (_, blank) in columns.items()}
        wanted = {name: columns[name] for name, count in zip(columns, filled, strict=True) if count}
        fetched = {name: np.empty_like(arrays[name]) for name in wanted}
        fetched |= {"row": np.empty(size, np.int64)}
        select = "".join(
            f", coalesce({sql}, '{blank}') AS {name}" for name, (sql, blank) in wanted.items()
        )
        start, named_rows = 0, []
        # A plain scan keeps the table's order, which is that of the units.
        for batch in db.sql(f"SELECT rowid AS row, subject{select} FROM {source}").to_arrow_reader(
            BATCH_ROWS
        ):
            named_rows.append(batch["subject"].dictionary_encode())
            for name, array in fetched.items():
                array[start : start + len(batch)] = batch[name].to_numpy(zero_copy_only=False)
            start += len(batch)
        subjects, fetched["cluster"] = _clusters(named_rows, size)
        labels = self._protocol.datasets[condition.dataset].labels
        vectors, odds = (
            partial(self._vectors, column, source, fetched["row"], len(labels))
            for column in ("probabilities", "logits")
        )
        units = partial(self._units_of, condition.dataset)
        ranking = odds if "top_log_odds" in wanted else None
        named: dict[str, Any] = arrays | fetched
        return Sample(labels, subjects, runs, vectors, ranking, units, **named)

    def _vectors(self, column: str, source: str, every: Array, labels: int, rows: Array) -> Array:
        keep = len(every) * labels <= KEPT_PROBABILITIES
        matrix = (self._kept_matrix if keep else self._matrix)(column, source, len(every), labels)
        return matrix if rows is every else matrix[np.searchsorted(every, rows)]

    def _matrix(self, column: str, source: str, size: int, labels: int) -> Array:
        matrix, start = np.empty((size, labels)), 0
        result = self._warehouse.db.sql(f"SELECT {column} FROM {source}")
        for batch in result.to_arrow_reader(BATCH_ROWS):
            part = as_matrix(pa.table(batch)[column], labels)
            matrix[start : start + len(batch)] = log_odds(part) if column == "logits" else part
            start += len(batch)
        return matrix

    def _units_of(self, dataset: str, rows: Array) -> Array:
        return np.asarray(self._units(dataset, self._table)[rows])

    def _number_units(self, dataset: str, table: str) -> Array:
        """By rowid, the place of its unit among the dataset's. A new truth makes a new unit."""
        both = " UNION ALL ".join(
            f"SELECT rowid AS row, {each == table} AS ours, unit, truth_code FROM {each} "
            f"WHERE {matching(dataset=dataset)}"
            for each in TABLES
        )
        rows, places = self._warehouse.arrow(
            f"""SELECT row, (dense_rank() OVER (ORDER BY unit, truth_code) - 1)::INTEGER AS place
            FROM ({both}) QUALIFY ours"""
        ).columns
        found = np.zeros(rows.to_numpy().max(initial=0) + 1, np.int32)
        found[rows.to_numpy()] = places.to_numpy()
        return found

    def _within(self, condition: Condition, scope: str, where: Slice) -> Sample:
        return self._sliced(condition, scope, where) if where else self._scoped(condition, scope)

    def _slice(self, condition: Condition, scope: str, where: Slice) -> Sample:
        rows = self.slices.rows(condition.dataset, self._where(condition), where)
        return self._narrowed(self.whole(condition).take(rows), condition, scope)

    def _scope(self, condition: Condition, scope: str) -> Sample:
        narrower = scope == "complete_cases"
        sample = self._scoped(condition, "benchmark") if narrower else self.whole(condition)
        return self._narrowed(sample, condition, scope)

    def _narrowed(self, sample: Sample, condition: Condition, scope: str) -> Sample:
        if scope == "benchmark":
            return sample.take(sample.in_benchmark)
        if scope == "complete_cases":
            return sample.take(sample.in_benchmark & sample.valid)
        ruled = condition.dataset in self._protocol.benchmarks
        covered = not ruled or self._protocol.models[condition.model].decides == "held_out"
        return sample.take(np.full(len(sample), covered))

    def _both_valid(self, condition: Condition, where: Slice) -> tuple[Sample, Array, Array]:
        valid = (self._within(c, "complete_cases", where) for c in self._protocol.fused[condition])
        base, other = aligned(*valid)
        return base, base.vectors, other.vectors

    def _mix(self, condition: Condition, weight: float, where: Slice) -> Sample:
        base, ours, theirs = self._complete_cases(condition, where)
        mixed = base.with_vectors((1 - weight) * ours + weight * theirs)
        unknown: dict[str, Any] = dict.fromkeys(AMOUNTS, np.broadcast_to(np.nan, len(base)))
        return replace(mixed, choice=mixed.argmax, **unknown)


def aligned(first: Sample, second: Sample) -> list[Sample]:
    """Both on the units that they share. With the same runs, or one each, row goes with row."""
    ours, theirs = (each.units.astype(np.int64) for each in (first, second))
    if len(first.runs) > 1 and {*first.runs} == {*second.runs}:
        renamed = np.array([first.runs.index(each) for each in second.runs])[second.run]
        ours, theirs = ours * len(first.runs) + first.run, theirs * len(first.runs) + renamed
        second = replace(second, runs=first.runs, run=renamed)
    return [first.take(np.isin(ours, theirs)), second.take(np.isin(theirs, ours))]


def _clusters(batches: list[pa.Array], size: int) -> tuple[list[str] | None, Array]:
    """The subjects in natural order, and each row's position among them."""
    coded = pa.chunked_array(batches).combine_chunks() if batches else None
    if coded is None or not len(coded.dictionary):
        return None, np.broadcast_to(np.int32(0), size)
    names = coded.dictionary.to_pylist()
    order = sorted(range(len(names)), key=lambda index: natural_key(names[index]))
    ranks = np.argsort(order).astype(np.int32)
    return [names[index] for index in order], ranks[coded.indices.fill_null(0).to_numpy()]
