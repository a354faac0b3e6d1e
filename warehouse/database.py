"""The DuckDB warehouse. It is built afresh from evidence/, and never read back into an audit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from studylock.specs import limits
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.content import gathered
from studylock.warehouse.contracts import Part
from studylock.warehouse.loading import DERIVED, Held, Loading, with_labels
from studylock.warehouse.manifest import Manifest, Stage
from studylock.warehouse.quoting import literal
from studylock.warehouse.scratch import scratch_database
from studylock.warehouse.tables import TABLES

Row = dict[str, Any]
OPENS_WITH = "v1.4.0"  # the oldest DuckDB that other tools need
LONG_ROWS = 1_000_000
_STORED_COLUMNS: dict[str, list[str]] = {}  # asking DuckDB is slow, and the answer never changes


@contextmanager
def build(
    folder: Folder,
    protocol: Protocol,
    stages: Sequence[Stage],
    manifest: Manifest,
    held: Held | None = None,
) -> Iterator["Warehouse"]:
    with scratch_database(limits.SQL_BYTES) as (db, scratch):
        warehouse = Warehouse(
            db, scratch / "warehouse.duckdb", protocol, Loading(folder, protocol, held or {})
        )
        warehouse.load(stages, manifest)
        yield warehouse


class Warehouse:
    def __init__(
        self, db: duckdb.DuckDBPyConnection, path: Path, protocol: Protocol, loading: Loading
    ) -> None:
        self.db, self.path, self._protocol = db, path, protocol
        self.loaded, self._is_long = loading, False
        self.withheld: dict[str, str] = {}
        """Why a view could not be filled. It is left out of the file, lest it read as empty."""
        # It can be built again, so it needs no write-ahead log.
        options = f"RECOVERY_MODE no_wal_writes, STORAGE_VERSION '{OPENS_WITH}'"
        db.execute(f"ATTACH {literal(str(path))} AS warehouse ({options})")
        # Unless `finish` asks for the file, it is thrown away, and writing it would be wasted.
        db.execute("USE warehouse; PRAGMA disable_checkpoint_on_shutdown")
        # These take a fifth of the time to write it, and save a tenth of its size.
        db.execute("SET disabled_compression_methods = 'alprd,rle'")

    def load(self, stages: Sequence[Stage], manifest: Manifest) -> None:
        """Take in whatever can be read, sound or not. The gates say what is wrong with it."""
        self.db.execute("CREATE SCHEMA evidence")
        for name, table in TABLES.items():
            keys = Condition._fields if table.per_condition else ("dataset",)
            columns = [*(f"{key} TEXT" for key in keys), *self._stored_columns(name)]
            if name in DERIVED:
                columns.append(DERIVED[name])
            self.db.execute(f"CREATE TABLE evidence.{name} ({', '.join(columns)})")
        self.db.execute(
            "CREATE TABLE evidence.earlier_decisions AS "
            "SELECT *, 0 AS version FROM evidence.decisions"
        )
        repeated = any(len(model.run_names) > 1 for model in self._protocol.models.values())
        self.db.execute(f"CREATE TYPE tally AS {'DOUBLE' if repeated else 'BIGINT'}")
        are_numbers = {
            self._protocol.task(name).fields.get("truth") == "number"
            for name in self._protocol.datasets
        }
        self.db.execute(f"CREATE TYPE answer AS {'DOUBLE' if all(are_numbers) else 'TEXT'}")
        self._script("tables.sql")
        self.publish("conditions", map(self._describe, self._protocol.conditions))
        records = filter(None, map(manifest.record_of, stages))
        sizes = (content.rows for record in records for content in record.tables.values())
        self._is_long = sum(sizes) > LONG_ROWS
        with self.sparing_memory():
            for name, parts in groupby(self.loaded.parts(stages, manifest), attrgetter("table")):
                self._insert_all(f"evidence.{name}", map(_of_stage, parts))
        self.publish("violations", self.loaded.violations)
        self._create_id_type()
        self._create_merit()
        self._script("views.sql")
        self.db.execute("SET enable_external_access = false")

    def add_earlier(
        self, condition: Condition, versions: Iterable[tuple[int, pa.Table, list[str]]]
    ) -> None:
        """Decisions that the current ones replaced: each version's number, rows and labels."""
        current = self._protocol.datasets[condition.dataset].labels
        numbered = (
            _with_constants(with_labels(rows, labels, current), version=number)
            for number, rows, labels in versions
        )
        for together in gathered(numbered, len):
            judged = self.loaded.as_current(condition, pa.concat_tables(together).combine_chunks())
            self._insert(
                "evidence.earlier_decisions", _with_constants(judged, **condition._asdict())
            )

    def finish(self) -> Path:
        """Close it, and return the file, which lasts until the end of `build`."""
        self.db.execute("CREATE TABLE evidence.withheld (name TEXT, reason TEXT)")
        for name, why in self.withheld.items():
            is_view = self.db.execute("FROM duckdb_views() WHERE view_name = ?", [name]).fetchall()
            self.db.execute(f"DROP {'VIEW' if is_view else 'TABLE'} {name}")
            self.db.execute("INSERT INTO evidence.withheld VALUES (?, ?)", [name, why])
        self.db.execute("PRAGMA enable_checkpoint_on_shutdown; CHECKPOINT")
        self.db.close()
        return self.path

    def rows(self, query: str) -> list[Row]:
        result = self.db.execute(query)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def value(self, query: str, *parameters: object) -> Any:
        return self.db.execute(query, parameters).fetchall()[0][0]

    def arrow(self, query: str) -> pa.Table:
        return self.db.sql(query).to_arrow_table()

    def publish(self, table: str, rows: Iterable[Row], columns: str = "") -> None:
        """Add rows. `columns` defines a table that may not be there yet."""
        if columns:
            self.db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        if listed := list(rows):
            schema = self.arrow(f"FROM {table} LIMIT 0").schema
            self._insert(table, pa.Table.from_pylist(listed, schema))

    def _insert_all(self, table: str, parts: Iterable[pa.Table]) -> None:
        for together in gathered(parts, len):
            rows = pa.concat_tables(together, promote_options="permissive")
            self._insert(table, rows.combine_chunks())

    def _insert(self, table: str, rows: pa.Table) -> None:
        """Not for use in a transaction, which would keep every batch in memory until its end."""
        self.db.register("incoming", rows)
        self.db.execute(f"INSERT INTO {table} BY NAME FROM incoming")
        self.db.unregister("incoming")

    def _stored_columns(self, name: str) -> list[str]:
        if name not in _STORED_COLUMNS:
            schema = TABLES[name].schema
            typed = zip(schema.names, self.db.from_arrow(schema.empty_table()).types, strict=True)
            _STORED_COLUMNS[name] = [f'"{column}" {type_}' for column, type_ in typed]
        return _STORED_COLUMNS[name]

    @contextmanager
    def sparing_memory(self) -> Iterator[None]:
        """For a pass over all rows of a long study, whose cache would crowd out the scorer's."""
        if not self._is_long:
            yield
            return
        self._limit(limits.SQL_BYTES // 3)
        try:
            yield
        finally:
            self._limit(64_000_000)  # which empties the cache
            self._limit(limits.SQL_BYTES)
            pa.default_memory_pool().release_unused()

    def _limit(self, memory: int) -> None:
        with suppress(duckdb.OutOfMemoryException):
            self.db.execute(f"SET memory_limit = '{memory}B'")

    def _script(self, name: str) -> None:
        self.db.execute(files("studylock.warehouse").joinpath(name).read_text(encoding="utf-8"))

    def _describe(self, condition: Condition) -> Row:
        protocol = self._protocol
        dataset, model = protocol.datasets[condition.dataset], protocol.models[condition.model]
        return {
            **condition._asdict(),
            "kind": model.kind,
            "labels": dataset.choices,
            "vectors": model.vectors,
            "ids": dataset.ids,
            "task": dataset.task_name,
            "has_labels": protocol.task(condition.dataset).has_labels,
            "runs": protocol.runs(condition),
            "defines_units": condition == protocol.defining_log(condition.dataset),
        }

    def _create_merit(self) -> None:
        """How good an answer is, by its task's measure. No answer is worse than any."""
        merits = {name: self._protocol.task(name).merit for name in self._protocol.datasets}
        cases = " ".join(
            f"WHEN {literal(name)} THEN {merit if isinstance(merit, str) else 'stored'}"
            for name, merit in merits.items()
        )
        self.db.execute(
            "CREATE MACRO merit(dataset, truth, choice, score, prediction, stored) AS "
            f"coalesce((CASE dataset {cases} END)::DOUBLE, '-inf')"
        )

    def _create_id_type(self) -> None:
        """An ENUM is the one DuckDB type that is text and yet sorts 2 before 10."""
        ids = " UNION ".join(
            f"SELECT {column} AS id FROM evidence.{table}"
            for table in ("units", "decisions")
            for column in ("unit", "subject")
        )
        sizes = [content.rows for content in self.loaded.contents.values()]
        if 0 < max(sizes, default=0) <= limits.NATURALLY_SORTED_UNITS:
            ordered = f"SELECT id FROM ({ids}) WHERE id IS NOT NULL ORDER BY natural_key(id), id"
            self.db.execute(f"CREATE TYPE id AS ENUM ({ordered})")
        else:
            self.db.execute("CREATE TYPE id AS TEXT")


def _of_stage(part: Part) -> pa.Table:
    condition = part.stage.condition
    keys = condition._asdict() if condition else {"dataset": part.stage.dataset}
    return _with_constants(part.rows, **keys)


def _with_constants(rows: pa.Table, **values: object) -> pa.Table:
    for name, value in values.items():
        rows = rows.append_column(name, pa.repeat(value, len(rows)))
    return rows
