"""Fetching samples from the warehouse: by condition, scope, run and slice, or fused."""

from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from studylock.pipeline.metrics import costs
from studylock.pipeline.metrics.answers import with_choices
from studylock.pipeline.metrics.probabilities import with_vectors
from studylock.pipeline.scores.slices import Slices
from studylock.pipeline.scores.targets import Slice, Target
from studylock.pipeline.stats.sample import NONE, Array, Sample, aligned, rows_by_code
from studylock.specs.hashing import natural_key
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.tasks import Task
from studylock.warehouse.content import BATCH_ROWS
from studylock.warehouse.database import Warehouse
from studylock.warehouse.lists import as_matrix, log_odds
from studylock.warehouse.quoting import listed, literal, matching

CURRENT, EARLIER = "evidence.decisions", "evidence.earlier_decisions"
CACHED_PROBABILITIES = 60_000_000  # a larger matrix is fetched each time
Columns = dict[str, tuple[str, Any]]
"""Each array's SQL, and what stands for NULL in it."""


class Samples:
    def __init__(
        self, protocol: Protocol, warehouse: Warehouse, rehearsal: bool, version: int | None = None
    ) -> None:
        """With a `version`, the samples are each condition's earlier decisions of that number."""
        self._version, self._table = version, EARLIER if version else CURRENT
        self._earlier = lru_cache(4)(self._of_version)
        self._protocol, self._warehouse, self._rehearsal = protocol, warehouse, rehearsal
        self.slices = Slices(warehouse)
        self.whole = cache(self._fetch)
        self._scoped = cache(self._scope)
        self._sliced = lru_cache(4)(self._slice)
        self._unit_numbers = cache(self._number_units)
        self._complete_cases = lru_cache(4)(self._both_valid)
        self._cached_matrix = lru_cache(2)(self._matrix)
        self.labels = cache(self._labels)
        self._memo: dict[Any, Any] = {}

    def of(self, target: Target) -> Sample:
        if target.version:
            return self._earlier(int(target.version)).of(replace(target, version=None))
        if target.weight is None:
            sample = self._within(target.condition, target.scope, target.where)
        else:
            sample = self._mix(target.condition, target.weight, target.where)
        if target.run:
            runs = dict(zip(sample.runs, sample.each_run, strict=True))
            sample = runs.get(target.run, sample.without_rows())
        if target.fold:
            folds = self._protocol.folds(target.condition)
            sample = sample.take(sample.fold == (folds[target.fold] if folds else int(target.fold)))
        if target.subject is None:
            return sample
        if target.subject not in (subjects := sample.subjects or []):
            return sample.without_rows()
        return sample.take(sample.cluster == subjects.index(target.subject))

    def parts(self, target: Target, sample: Sample) -> dict[str, Sample]:
        """What a target is the mean `among`. It is empty if a part has no rows in the sample.

        Each run's fold is a part of its own, as in a repeated k-fold. Any other has all runs.
        """
        every, among = self.of(target), str(target.among)
        if among == "folds":
            folds = self._protocol.folds(target.condition) or {}
            numbers, codes = np.unique(every.fold, return_inverse=True)
            spelt = {number: name for name, number in folds.items()}
            names = [spelt.get(number, str(number)) for number in numbers.tolist()]
        elif among == "subjects":
            names, codes = every.subjects or [], every.cluster
        else:
            source = self._earlier(int(target.version)) if target.version else self
            condition = self._protocol.fused.get(target.condition, [target.condition])[0]
            names, codes = self.slices.codes(condition.dataset, source._source(condition), among)
            codes = codes[np.searchsorted(source.whole(condition).row, every.row)]
        if not names:
            return {}
        kept = rows_by_code(codes[np.searchsorted(every.row, sample.row)], len(names))
        parts = {names[code]: sample.take(kept[code]) for code in np.unique(codes)}
        if among == "folds" and len(parts) < len(self._protocol.folds(target.condition) or ()):
            return {}
        if among == "folds" and len(sample.each_run) > 1:
            parts = {f"{run.runs[0]}/{name}": run for name in parts for run in parts[name].each_run}
        return parts if all(len(run) for part in parts.values() for run in part.each_run) else {}

    def _labels(self, dataset: str) -> list[str]:
        """The frozen labels or, where a dataset lists none, those in any model's evidence."""
        listed, task = self._protocol.datasets[dataset].labels, self._protocol.task(dataset)
        if listed or not task.labels_in:
            return listed
        query = " UNION ".join(
            f"SELECT unnest([truth, prediction]) FROM {table} WHERE {matching(dataset=dataset)}"
            for table in (CURRENT, EARLIER)
        )
        texts = self._warehouse.arrow(query)[0].drop_null().to_pylist()
        return sorted({label for text in texts for label in task.labels_in(text)}, key=natural_key)

    def _of_version(self, version: int) -> "Samples":
        earlier = Samples(self._protocol, self._warehouse, self._rehearsal, version)
        earlier._unit_numbers, earlier._memo = self._unit_numbers, self._memo
        earlier.labels = self.labels
        return earlier

    def simplest(self, target: Target) -> Target:
        """A scope with just the benchmark's units need not be scored again."""
        if target.scope == "benchmark" or target.weight is not None or target.version:
            return target
        scoped = partial(self._scoped, target.condition)
        is_benchmark = scoped(target.scope) is scoped("benchmark")
        return replace(target, scope="benchmark") if is_benchmark else target

    def _source(self, condition: Condition) -> str:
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
        query = f"SELECT DISTINCT run FROM {self._source(condition)} AND run NOTNULL"
        stored = [run for (run,) in self._warehouse.db.execute(query).fetchall()]
        return planned if set(stored) == set(planned) else sorted(stored, key=natural_key)

    def _fetch(self, condition: Condition) -> Sample:
        source, runs = self._source(condition), self._runs(condition)
        labels = self.labels(condition.dataset)
        run = f"list_position([{', '.join(map(literal, runs))}]::TEXT[], run) - 1"
        wanted = _columns(self._protocol.task(condition.dataset)) | {"run": (run, np.int32(0))}
        vectors = self._protocol.models[condition.model].vectors
        if vectors == "none":
            wanted.pop("valid", None)
        if condition.dataset in self._protocol.weighted:
            wanted["sample_weight"] = "sample_weight", 0.0
        columns, subjects = self._arrays(source, wanted)
        loaders = {"units": lambda rows: self._unit_numbers(condition.dataset, self._table)[rows]}
        if vectors == "full":
            for name, stored in ("vectors", "probabilities"), ("log_odds", "logits"):
                loaders[name] = partial(self._vectors, stored, source, columns["row"], len(labels))
        elif vectors == "top" and len(labels) == 2:
            loaders["vectors"] = partial(_both_probabilities, columns)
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

    def _within(self, condition: Condition, scope: str, where: Slice) -> Sample:
        return self._sliced(condition, scope, where) if where else self._scoped(condition, scope)

    def _slice(self, condition: Condition, scope: str, where: Slice) -> Sample:
        rows = self.slices.rows(condition.dataset, self._source(condition), where)
        return self._narrowed(self.whole(condition).take(rows), condition, scope)

    def _scope(self, condition: Condition, scope: str) -> Sample:
        narrower = scope == "complete_cases"
        sample = self._scoped(condition, "benchmark") if narrower else self.whole(condition)
        return self._narrowed(sample, condition, scope)

    def _narrowed(self, sample: Sample, condition: Condition, scope: str) -> Sample:
        if scope == "benchmark":
            return sample.take(sample.in_benchmark)
        if scope == "complete_cases":
            if not sample.has("valid"):
                return sample.without_rows()
            return sample.take(sample.in_benchmark & sample.valid)
        is_sampled = condition.dataset in self._protocol.benchmarks
        if is_sampled and self._protocol.models[condition.model].decides != "held_out":
            return sample.without_rows()
        return sample

    def _both_valid(self, condition: Condition, where: Slice) -> tuple[Sample, Array, Array]:
        parts = self._protocol.fused[condition]
        base, other = aligned(*(self._within(part, "complete_cases", where) for part in parts))
        return base, base.vectors, other.vectors

    def _mix(self, condition: Condition, weight: float, where: Slice) -> Sample:
        base, base_vectors, other_vectors = self._complete_cases(condition, where)
        mixed = with_vectors(base, (1 - weight) * base_vectors + weight * other_vectors)
        unknown = dict.fromkeys(costs.COLUMNS, np.broadcast_to(np.nan, len(base)))
        return with_choices(mixed, mixed.argmax).with_columns(**unknown)


def _both_probabilities(columns: dict[str, Array], rows: Array) -> Array:
    """With two labels, a choice and its confidence are a whole vector."""
    places = np.searchsorted(columns["row"], rows)
    chosen = columns["confidence"][places]
    pair = np.column_stack([chosen, (1 - chosen).round(15)])
    return np.where(columns["choice"][places, None] == 0, pair, pair[:, ::-1])


def _columns(task: Task) -> Columns:
    columns: Columns = {
        "in_benchmark": ("in_benchmark", False),
        "fold": ("fold::INTEGER", np.int32(NONE)),
        "answered": ("choice_code >= 0 OR prediction NOTNULL", False),
    }
    numbers, codes = dict.fromkeys(costs.COLUMNS, "number"), dict.fromkeys(task.stand_ins, "label")
    for name, kind in {**numbers, **codes, **task.fields}.items():
        columns[name] = {
            "label": (f"{name}_code", np.int32(NONE)),
            "number": (f"try_cast({name} AS DOUBLE)", np.nan),
        }.get(str(kind), (name, np.array("", object)))
    if "choice" in columns:
        columns["correct"] = ("choice_code = truth_code", False)
    return {**columns, **task.columns}


def _clusters(batches: list[pa.Array], size: int) -> tuple[list[str] | None, Array]:
    """The subjects in natural order, and each row's position among them."""
    coded = pa.chunked_array(batches).combine_chunks() if batches else None
    if coded is None or not len(coded.dictionary):
        return None, np.broadcast_to(np.int32(0), size)
    names = coded.dictionary.to_pylist()
    order = sorted(range(len(names)), key=lambda index: natural_key(names[index]))
    ranks = np.argsort(order).astype(np.int32)
    return [names[index] for index in order], ranks[coded.indices.fill_null(0).to_numpy()]
