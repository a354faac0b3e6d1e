"""A stage's table on its way into the warehouse: hashed, checked, and given derived columns."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from studylock.specs.models import HostedModel
from studylock.specs.protocol import Protocol
from studylock.warehouse.content import UNREADABLE, ContentHash, read_batches
from studylock.warehouse.contracts import table_violations
from studylock.warehouse.manifest import Content, Stage
from studylock.warehouse.tables import TABLES
from studylock.warehouse.vectors import judge

DERIVED = """in_benchmark BOOLEAN, truth_code INTEGER, choice_code INTEGER, argmax_code INTEGER,
    probabilities_valid BOOLEAN, vector_problem TEXT, explained_by_rounding BOOLEAN,
    top_probability DOUBLE, true_probability DOUBLE, sum_of_squares DOUBLE"""


class Loading:
    """Yields batches. Afterwards, it says what was really in the file."""

    def __init__(
        self, protocol: Protocol, stage: Stage, name: str, path: Path, benchmark: pa.Array | None
    ) -> None:
        self._protocol, self._stage, self._name = protocol, stage, name
        self._batches, self._benchmark = read_batches(path, TABLES[name]), benchmark
        self._hash = ContentHash()
        self.content: Content | None = None
        self.problem: str | None = None
        self.violations: list[tuple[str, str]] = []

    def __iter__(self) -> Iterator[pa.Table]:
        with ThreadPoolExecutor(1) as pool:  # the next batch is made ready while this one goes in
            coming = pool.submit(self._next)
            while (rows := coming.result()) is not None:
                coming = pool.submit(self._next)
                if len(rows):
                    yield rows

    def _next(self) -> pa.Table | None:
        try:
            rows = next(self._batches)
        except StopIteration:
            self.content = Content(rows=self._hash.rows, hash=self._hash.hexdigest())
            return None
        except UNREADABLE as error:
            gone = isinstance(error, FileNotFoundError)
            self.problem = "no file" if gone else f"an unreadable file ({error!s:.100})"
            return None
        self._hash.add(rows)
        labels = self._protocol.datasets[self._stage.dataset].labels
        self.violations += table_violations(self._name, rows, labels)
        return self._derive(rows, labels) if self._name == "decisions" and len(rows) else rows

    def _derive(self, rows: pa.Table, labels: list[str]) -> pa.Table:
        assert self._stage.condition
        model = self._protocol.models[self._stage.condition.model]
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        columns |= judge(rows, labels, model.vectors, model.probabilities.tolerance)
        if self._benchmark is None:
            columns["in_benchmark"] = pa.repeat(True, len(rows))
        else:
            columns["in_benchmark"] = pc.is_in(rows["unit"], self._benchmark)
        if isinstance(model, HostedModel):
            tokens = rows["input_tokens"].to_numpy(), rows["output_tokens"].fill_null(0).to_numpy()
            columns["cost_usd"] = pa.array(model.prices.cost(*tokens), from_pandas=True)
        return pa.table(columns)
