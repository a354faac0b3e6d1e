"""Evidence on its way into the warehouse: hashed, checked, and given derived columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import inf

import pyarrow as pa
import pyarrow.compute as pc

from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.content import UNREADABLE, ContentHash, ahead, read_batches
from studylock.warehouse.contracts import Broken, Part, checked
from studylock.warehouse.manifest import Content, Manifest, Stage
from studylock.warehouse.tables import TABLES
from studylock.warehouse.vectors import judge

Held = Mapping[Stage, Mapping[str, pa.Table]]
"""Stages whose tables are in memory, and not in evidence/."""
DERIVED = {
    "units": "in_benchmark BOOLEAN",
    "decisions": """in_benchmark BOOLEAN, truth_code INTEGER, choice_code INTEGER,
        argmax_code INTEGER, probabilities_valid BOOLEAN, vector_problem TEXT,
        explained_by_rounding BOOLEAN, top_probability DOUBLE, true_probability DOUBLE,
        sum_of_squares DOUBLE, top_log_odds DOUBLE, stored_merit DOUBLE""",
}


class Loading:
    """Reads evidence in parts, and notes what was really in each file, by stage and table."""

    def __init__(self, folder: Folder, protocol: Protocol, held: Held) -> None:
        self._folder, self._protocol, self._held = folder, protocol, held
        self._benchmarks: dict[str, list[pa.Array]] = defaultdict(list)
        self.contents: dict[tuple[str, str], Content] = {}
        self.problems: dict[tuple[str, str], str] = {}
        self.violations: list[dict[str, str]] = []

    def parts(self, stages: Sequence[Stage], manifest: Manifest) -> Iterator[Part]:
        """Benchmarks come first, since units and decisions are marked by them."""
        recorded = list(filter(manifest.record_of, stages))
        read = (
            Part(stage, table, rows)
            for table in sorted(TABLES, key=lambda name: name != "selections")
            for stage in recorded
            if table in stage.tables
            for rows in self._read(stage, table)
        )
        return ahead(self._with_derived(checked(read, self._protocol)))

    def as_current(self, condition: Condition, rows: pa.Table) -> pa.Table:
        """Earlier decisions, judged by the current terms."""
        chosen = self._in_benchmark(condition.dataset, rows)
        return self._derive(condition, rows.append_column("in_benchmark", chosen))

    def _with_derived(self, parts: Iterable[tuple[Part, Broken]]) -> Iterator[Part]:
        for (stage, name, rows), broken in parts:
            self.violations += (
                {"stage": stage.name, "table": name, "rule": rule, "key": key}
                for rule, key in broken
            )
            if name == "selections":
                chosen = rows.filter(pc.equal(rows["rule"], "v2"))
                self._benchmarks[stage.dataset] += chosen["unit"].chunks
            if not len(rows):
                continue
            if name in DERIVED:
                rows = rows.append_column("in_benchmark", self._in_benchmark(stage.dataset, rows))
            if name == "decisions" and stage.condition:
                rows = self._derive(stage.condition, rows)
            yield Part(stage, name, rows)

    def _read(self, stage: Stage, name: str) -> Iterator[pa.Table]:
        if stage in self._held:
            batches: Iterable[pa.Table] = [self._held[stage][name]]
        else:
            batches = read_batches(stage.file(self._folder, f"{name}.parquet"), TABLES[name])
        content = ContentHash(TABLES[name])
        try:
            yield from content.through(batches)
        except FileNotFoundError:
            self.problems[stage.name, name] = "no file"
        except UNREADABLE as error:
            self.problems[stage.name, name] = f"an unreadable file ({error!s:.100})"
        else:
            self.contents[stage.name, name] = Content(rows=content.rows, hash=content.hexdigest())

    def _in_benchmark(self, dataset: str, rows: pa.Table) -> pa.ChunkedArray:
        """With no rule, the benchmark is every held-out unit. A decision's unit is held out."""
        held_out = (
            rows["held_out"] if "held_out" in rows.column_names else pa.repeat(True, len(rows))
        )
        if dataset not in self._protocol.benchmarks:
            return held_out
        chosen = pa.chunked_array(self._benchmarks[dataset], pa.string())
        return pc.and_(held_out, pc.is_in(rows["unit"], chosen))

    def _derive(self, condition: Condition, rows: pa.Table) -> pa.Table:
        dataset = self._protocol.datasets[condition.dataset]
        model = self._protocol.models[condition.model]
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        if dataset.choices:
            columns |= judge(rows, dataset.choices, model.vectors, model.probabilities.tolerance)
        if callable(merit := dataset.definition.merit):
            pairs = zip(rows["truth"].to_pylist(), rows["prediction"].to_pylist(), strict=True)
            columns["stored_merit"] = pa.array(
                [_tried(merit, *pair) for pair in pairs], pa.float64()
            )
        if model.billing:
            tokens = rows["input_tokens"].to_numpy(), rows["output_tokens"].fill_null(0).to_numpy()
            columns["cost_usd"] = pa.array(model.billing.cost(*tokens), from_pandas=True)
        return pa.table(columns)


def with_labels(rows: pa.Table, labels: list[str], wanted: list[str]) -> pa.Table:
    """Decisions that were made with `labels`, with their vectors in the order of `wanted`."""
    for column, absent in (("probabilities", 0.0), ("logits", -inf)) if labels != wanted else ():
        by_label = (
            old and dict(zip(labels, old, strict=False)) for old in rows[column].to_pylist()
        )
        vectors = [old and [old.get(label, absent) for label in wanted] for old in by_label]
        index, field = rows.column_names.index(column), rows.field(column)
        rows = rows.set_column(index, field, pa.array(vectors, field.type))
    return rows


def _tried(merit: Callable[[str, str], float], truth: str, prediction: str | None) -> float | None:
    """A damaged row is taken in all the same, so that its contract can name it."""
    try:
        return None if prediction is None else merit(truth, prediction)
    except (ValueError, TypeError, AttributeError, LookupError):
        return None
