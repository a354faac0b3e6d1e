"""One condition's files, opened: which rows count, and their units, runs and folds."""

from functools import partial
from itertools import product
from typing import Any

import duckdb

from studylock.pipeline.files import Loader
from studylock.pipeline.files.layouts import reader_for
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.files.tools import reading
from studylock.pipeline.models.log.kind import IN_ORDER, LogFile, LogModel
from studylock.specs.datasets import label_key
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.hashing import file_digest
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import literal

NO_RUN = "NULL::TEXT"


class OpenLog:
    """`unit`, `run` and `fold` are SQL, for a query whose FROM clause is `source`."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, folder: Folder, model: LogModel, condition: Condition
    ) -> None:
        self._db, self._folder, self._model = db, folder, model
        fields, self._where = model.fields, model.where_on(condition.dataset)
        self._attributes = model.attributes_on(condition.dataset)
        self._of_units = [fields.subject, fields.sample_weight, *self._attributes]
        self._wanted = [*fields.names, *self._where, *self._attributes]
        self._files = model.files(model.path, condition.dataset)
        self.rows = log = self._open("log", self._files, model.header, _loader(model))
        if not (fields.unit or model.as_written):
            self._require_no_copy()
        log.keep(self._where, "where")
        if name := fields.representation:
            listed = log.among({name: model.representation})
            log.refuse(
                f"NOT {listed}",
                log.field(name).text,
                "the model has no representation {}. List it under `representation`",
            )
            log.keep({name: [condition.representation]}, "representation")
        self.run = self._runs()
        self.fold = self._folds()
        if model.folds:
            self._require_every_fold()
        if model.copies:
            cells = ", ".join([self.run, *(field.sql for _, field in log.columns)])
            log.leave_out(f"rowid NOT IN (SELECT min(rowid) FROM log GROUP BY {cells})", "copies")
        if fields.document and fields.unit:
            self._gather(log, fields.unit, f"{self.run}, {self.fold}", fields.document)
        if fields.unit:
            self.unit = log.unique(fields.unit, self.run)
        else:
            self.unit = f"({position_of('log', self.run)})::TEXT"
        self.truths, self.source, self._from_truths = log, "log", set[str]()

    def file_with(self, name: str) -> Rows:
        """The file with this field. A unit's subject, weight and attributes may be in either."""
        in_log = self.rows.has(name) and name not in self._from_truths
        return self.rows if in_log or not self.truths.has(name) else self.truths

    def require_like_runs(self, table: str, columns: dict[str, str]) -> None:
        """Each run must have the first one's units, with the same values in these columns.

        The table also has `unit`, `run`, and the log's rowid as `row_id`.
        """
        if len(runs := self._model.run_names) < 2:
            return
        first = f"(FROM {table} WHERE run = {literal(runs[0])})"
        advice = "Every run must have the same units"
        if not self._model.fields.unit:
            advice += ", in the same order unless `fields.unit` names them"
        if row := self._first(f"row_id, unit, run FROM {table} ANTI JOIN {first} USING (unit)"):
            row_id, unit, run = row
            lacking = f"run {runs[0]} ({self._paths(runs[0])})"
            problem = f"run {run} has the unit {unit!r}, and {lacking} does not"
            raise InputError(f"{self.rows.locate(row_id)}: {problem}. {advice}.")
        sizes = dict(self._db.execute(f"SELECT run, count(*) FROM {table} GROUP BY 1").fetchall())
        for run in runs:
            if (missing := sizes[runs[0]] - sizes.get(run, 0)) > 0:
                short = f"(FROM {table} WHERE run = {literal(run)})"
                _, unit = self._first(f"row_id, unit FROM {first} ANTI JOIN {short} USING (unit)")
                lost = f"{missing:,} of the units of run {runs[0]}, such as {unit!r}"
                raise InputError(f"{self._paths(run)}: run {run} lacks {lost}. {advice}.")
        for column, name in columns.items():
            differing = f"""a.row_id, unit, a.run FROM {table} AS a JOIN {first} AS b USING (unit)
                WHERE a.{column} IS DISTINCT FROM b.{column}"""
            if row := self._first(differing):
                row_id, unit, run = row
                problem = f"the unit {unit!r} has another {name} in run {run} than in run {runs[0]}"
                raise InputError(f"{self.rows.locate(row_id)}: {problem}. {advice}.")

    def _first(self, select: str) -> tuple[Any, ...]:
        """The row with the lowest first column, or () if there is none."""
        rows = self._db.execute(f"SELECT {select} ORDER BY 1 LIMIT 1").fetchall()
        return rows[0] if rows else ()

    def _paths(self, run: str | None, files: list[LogFile] | None = None) -> str:
        return some(file.path for file in files or self._files if file.run in (None, run))

    def _open(
        self,
        table: str,
        files: list[LogFile],
        header: bool | None,
        loader: Loader,
        key: str | None = None,
    ) -> Rows:
        paths = [self._folder.inside(file.path) for file in files]
        wanted = [*self._wanted, key] if key else self._wanted
        return Rows(self._db, table, paths, None if header is False else wanted, loader)

    def _require_no_copy(self) -> None:
        """With no ids, nothing else would show that a copied file's units count twice."""
        seen: dict[tuple[str | None, str], str] = {}
        for (path, run, _), size in zip(self._files, self.rows.sizes, strict=True):
            if self._model.has_parts and size >= 10:
                first = seen.setdefault((run, file_digest(self._folder.inside(path))), path)
                if first != path:
                    raise InputError(
                        f"{path} is a copy of {first}. If it is meant, add `as_written: true`."
                    )

    def _runs(self) -> str:
        log, runs = self.rows, self._model.run_names
        if self._model.fields.run == IN_ORDER:
            run = self._runs_in_order()
        elif name := self._model.fields.run:
            text = log.required(name)
            if excluded := {*map(label_key, self._model.excluded_runs or ())}:
                log.among({name: list(self._model.excluded_runs or ())})  # each must be there
                others = [value for value in log.values(text) if label_key(value) not in excluded]
                log.keep({name: others or runs}, "excluded_runs")
            run = log.label(name, dict(zip(runs, runs, strict=True)))
            problem = (
                "the run {} is not among the `runs`. List it, or give a reason in `excluded_runs`"
            )
            log.refuse(f"{run} IS NULL", text, problem)
        else:
            run = run_of_file(log, self._files)
        present = {value for (value,) in log.all(f"DISTINCT {run}")} if runs else set()
        for listed in runs:
            if listed not in present:
                raise InputError(
                    f"{self._paths(listed)} has no row of the run {listed}. "
                    "Add its rows, or take it out of `runs`."
                )
        return run

    def _runs_in_order(self) -> str:
        log, runs = self.rows, self._model.run_names
        unit, names = log.required(str(self._model.fields.unit)), ", ".join(map(literal, runs))
        place = f"row_number() OVER (PARTITION BY {unit} ORDER BY rowid)"
        run = log.beside(f"SELECT rowid AS row, [{names}][{place}] AS value FROM {log.table}")
        log.refuse(
            f"{run} IS NULL",
            unit,
            f"{{}} has more rows than the {len(runs)} `runs`. List a run for each",
        )
        return run

    def _folds(self) -> str:
        log, numbers = self.rows, self._model.fold_numbers
        if name := self._model.fields.fold:
            text = log.required(name)
            fold = log.label(name, {fold: str(number) for fold, number in numbers.items()})
            log.refuse(
                f"{fold} IS NULL", text, "the fold {} is not among the `folds`. List it there"
            )
            return f"({fold})::BIGINT"
        of_files = [numbers[file.fold] for file in self._files if file.fold]
        return f"{of_files}[{log.file} + 1]::BIGINT" if of_files else "NULL::BIGINT"

    def _require_every_fold(self) -> None:
        present = set(self.rows.all(f"DISTINCT {self.run}, {self.fold}"))
        for run, (fold, number) in product(self._model.each_run, self._model.fold_numbers.items()):
            if (run, number) not in present:
                of_run = f" in the run {run}" if run else ""
                raise InputError(
                    f"{self._paths(run)} has no row of the fold {fold}{of_run}. "
                    "Add its rows, or take it out of `folds`."
                )

    def _gather(self, rows: Rows, unit: str, parts: str, document: str) -> None:
        """A row for each document becomes one for each unit, within each run and fold."""
        fields, has_both = self._model.fields, not self._model.truth_file
        answers = [fields.prediction] if rows is self.rows else [fields.truth]
        if has_both:
            answers.append(fields.truth)
        numbers = [str(name) for name in answers]
        of_units = [*self._of_units, fields.cost_usd, fields.latency_s, fields.latency_ms]
        of_units += fields.input_tokens, fields.output_tokens
        alike = [name for name in of_units if name and rows.has(name)]
        rows.gather(f"{rows.required(unit)}, {parts}", document, numbers, alike)


def _loader(model: LogModel) -> Loader:
    if model.tool:
        return partial(reading.load, model)
    return reader_for(model.records, model.format, skip=model.skip, has_ids=model.has_units)


def run_of_file(rows: Rows, files: list[LogFile]) -> str:
    runs = [literal(file.run) for file in files if file.run]
    return f"[{', '.join(runs)}][{rows.file} + 1]" if runs else NO_RUN


def position_of(table: str, run: str) -> str:
    within = "" if run == NO_RUN else f"PARTITION BY {run} "
    return f"row_number() OVER ({within}ORDER BY {table}.rowid)"
