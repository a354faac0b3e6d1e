"""The DuckDB warehouse. It is built afresh from evidence/, and never read back into an audit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from studylock.specs import limits
from studylock.specs.folder import Folder
from studylock.specs.models import HostedModel
from studylock.specs.protocol import Protocol
from studylock.warehouse.content import ContentHash, read_batches
from studylock.warehouse.contracts import table_violations
from studylock.warehouse.manifest import Content, Manifest, Stage
from studylock.warehouse.tables import TABLES
from studylock.warehouse.vectors import judge

DERIVED = """in_benchmark BOOLEAN, truth_code INTEGER, choice_code INTEGER, argmax_code INTEGER,
    probabilities_valid BOOLEAN, vector_problem TEXT, explained_by_rounding BOOLEAN,
    top_probability DOUBLE, true_probability DOUBLE, sum_of_squares DOUBLE"""
UNREADABLE = (OSError, ValueError, pa.ArrowException)
Row = dict[str, Any]


@dataclass(frozen=True)
class Loaded:
    """What was really in a table's file."""

    content: Content | None
    problem: str | None = None


class Warehouse:
    def __init__(self, folder: Folder, protocol: Protocol, scratch: Path) -> None:
        self._folder, self._protocol = folder, protocol
        self.path = scratch / "warehouse.duckdb"
        self.db = duckdb.connect(
            self.path,
            config={"memory_limit": limits.SQL_MEMORY, "max_temp_directory_size": limits.SQL_SPILL},
        )
        self.loaded: dict[tuple[str, str], Loaded] = {}
        self._benchmarks: dict[str, pa.Array] = {}

    def load(self, stages: Sequence[Stage], manifest: Manifest) -> "Warehouse":
        """Take in whatever can be read, sound or not. The gates say what is wrong with it."""
        self.db.execute("SET enable_progress_bar = false; BEGIN; CREATE SCHEMA evidence")
        for name, table in TABLES.items():
            keys = ("dataset", "model", "representation")[: 3 if table.per_condition else 1]
            types = self.db.from_arrow(table.schema.empty_table()).types
            columns = [f"{key} TEXT" for key in keys]
            columns += [
                f'"{c}" {type_}' for c, type_ in zip(table.schema.names, types, strict=True)
            ]
            columns += [DERIVED] * (name == "decisions")
            self.db.execute(f"CREATE TABLE evidence.{name} ({', '.join(columns)})")
        self._script("tables.sql")
        self.publish("conditions", self._conditions())
        for stage in stages:
            for name in stage.tables if manifest.record_of(stage) else ():
                self.loaded[stage.name, name] = self._load(stage, name)
        self._create_id_type()
        self._script("views.sql")
        self.db.execute("COMMIT; SET enable_external_access = false")
        return self

    def close(self) -> None:
        self.db.close()

    def rows(self, query: str) -> list[Row]:
        result = self.db.execute(query)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def value(self, query: str) -> Any:
        return self.db.execute(query).fetchall()[0][0]

    def arrow(self, query: str) -> pa.Table:
        return self.db.sql(query).to_arrow_table()

    def publish(self, table: str, rows: Iterable[Row]) -> None:
        if listed := list(rows):
            schema = self.arrow(f"FROM {table} LIMIT 0").schema
            self._insert(table, pa.Table.from_pylist(listed, schema))

    def _insert(
        self, table: str, rows: pa.Table, select: str = "*", parameters: Any = None
    ) -> None:
        self.db.register("incoming", rows)
        self.db.execute(f"INSERT INTO {table} BY NAME SELECT {select} FROM incoming", parameters)
        self.db.unregister("incoming")

    def _script(self, name: str) -> None:
        self.db.execute(files("studylock.warehouse").joinpath(name).read_text(encoding="utf-8"))

    def _conditions(self) -> list[Row]:
        protocol = self._protocol
        return [
            {
                **condition._asdict(),
                "kind": protocol.models[condition.model].kind,
                "labels": protocol.datasets[condition.dataset].labels,
                "vectors": protocol.models[condition.model].vectors,
                "defines_units": condition == protocol.defining_log(condition.dataset),
            }
            for condition in protocol.conditions
        ]

    def _load(self, stage: Stage, name: str) -> Loaded:
        labels, content = self._protocol.datasets[stage.dataset].labels, ContentHash()
        keys = stage.condition._asdict() if stage.condition else {"dataset": stage.dataset}
        select = ", ".join(["*", *(f"${key} AS {key}" for key in keys)])
        batches = read_batches(stage.file(self._folder, f"{name}.parquet"), TABLES[name])
        while True:
            try:
                rows = next(batches, None)
            except UNREADABLE as error:
                gone = isinstance(error, FileNotFoundError)
                return Loaded(None, "no file" if gone else f"an unreadable file ({error!s:.100})")
            if rows is None:
                return Loaded(Content(rows=content.rows, hash=content.hexdigest()))
            content.add(rows)
            broken = table_violations(name, rows, labels)
            self.publish(
                "violations",
                ({"stage": stage.name, "table": name, "rule": r, "key": key} for r, key in broken),
            )
            if name == "selections":
                self._benchmarks[stage.dataset] = rows.filter(pc.field("rule") == "v2")["unit"]
            if len(rows):
                rows = self._derive(stage, rows) if name == "decisions" else rows
                self._insert(f"evidence.{name}", rows, select, keys)

    def _derive(self, stage: Stage, rows: pa.Table) -> pa.Table:
        assert stage.condition
        model, dataset = (
            self._protocol.models[stage.condition.model],
            self._protocol.datasets[stage.dataset],
        )
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        columns |= judge(rows, dataset.labels, model.vectors, model.probabilities.tolerance)
        if getattr(dataset, "benchmark", None):
            chosen = self._benchmarks.get(stage.dataset, pa.array([], pa.string()))
            columns["in_benchmark"] = pc.is_in(rows["unit"], chosen)
        else:
            columns["in_benchmark"] = pa.repeat(True, len(rows))
        if isinstance(model, HostedModel):
            tokens = rows["input_tokens"].to_numpy(), rows["output_tokens"].fill_null(0).to_numpy()
            columns["cost_usd"] = pa.array(model.prices.cost(*tokens), from_pandas=True)
        return pa.table(columns)

    def _create_id_type(self) -> None:
        """An ENUM is the one DuckDB type that is text and yet sorts 2 before 10."""
        ids = " UNION ".join(
            f"SELECT {column} AS id FROM evidence.{table}"
            for table in ("units", "decisions")
            for column in ("unit", "subject")
        )
        sizes = [each.content.rows for each in self.loaded.values() if each.content]
        if 0 < max(sizes, default=0) <= limits.NATURALLY_SORTED_UNITS:
            ordered = f"SELECT id FROM ({ids}) WHERE id IS NOT NULL ORDER BY natural_key(id), id"
            self.db.execute(f"CREATE TYPE id AS ENUM ({ordered})")
        else:
            self.db.execute("CREATE TYPE id AS TEXT")
