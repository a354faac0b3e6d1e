"""One condition's files, opened: which rows count, their units and runs, and their truths."""

from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import duckdb

from studylock.pipeline.files import Loader, load, open_text, suffix_of
from studylock.pipeline.files.json import load_records
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.files.tools import reading
from studylock.pipeline.models.log.kind import LogFile, LogModel, as_list
from studylock.specs.datasets import label_key
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.hashing import file_digest
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import literal

NO_RUN = "NULL::TEXT"


class OpenLog:
    """`unit` and `run` are SQL, for a query whose FROM clause is `source`."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, folder: Folder, model: LogModel, condition: Condition
    ) -> None:
        self._db, self._folder, self._model = db, folder, model
        fields, self._where = model.fields, model.where_on(condition.dataset)
        self._wanted = [*fields.names, *self._where, *model.attributes_on(condition.dataset)]
        self._files = model.files(model.path, condition.dataset)
        self.rows = log = self._open("log", self._files, model.header)
        if not (fields.unit or model.as_written):
            self._require_no_copy()
        log.keep(self._where, "where")
        if name := fields.representation:
            listed = log.among({name: model.representation})
            log.refuse(f"NOT {listed}", log.field(name).text, "the model has no representation {}")
            log.keep({name: [condition.representation]}, "representation")
        self.run = self._runs()
        self.unit = (
            log.unique(fields.unit, self.run)
            if fields.unit
            else f"({_place('log', self.run)})::TEXT"
        )
        self.truths, self.source = log, "log"
        if model.truth_file:
            self._join_truths(model.files(model.truth_file.path, condition.dataset))

    def having(self, name: str) -> Rows:
        """What belongs to a unit may be in either file."""
        return self.rows if self.rows.has(name) or not self.truths.has(name) else self.truths

    def require_like_runs(self, table: str, columns: dict[str, str]) -> None:
        """A table made of it has `at`, the log's rowid. Each run must have the first one's units,
        and the same values in these columns."""
        if len(runs := self._model.run_names) < 2:
            return
        first = f"(FROM {table} WHERE run = {literal(runs[0])})"
        advice = "Every run must have the same units"
        advice += ", in the same order unless `fields.unit` names them" * (
            not self._model.fields.unit
        )
        extra = f'SELECT "at", unit, run FROM {table} ANTI JOIN {first} USING (unit) ORDER BY 1'
        for at, unit, run in self._first(extra):
            lacking = f"run {runs[0]} ({self._paths(runs[0])})"
            problem = f"run {run} has the unit {unit!r}, and {lacking} does not"
            raise InputError(f"{self.rows.locate(at)}: {problem}. {advice}.")
        sizes = dict(self._db.execute(f"SELECT run, count(*) FROM {table} GROUP BY 1").fetchall())
        for run in (each for each in runs if sizes.get(each, 0) < sizes[runs[0]]):
            own = f"(FROM {table} WHERE run = {literal(run)})"
            [(unit,)] = self._first(
                f'SELECT unit FROM {first} ANTI JOIN {own} USING (unit) ORDER BY "at"'
            )
            lost = f"{sizes[runs[0]] - sizes.get(run, 0):,} of the units of run {runs[0]}"
            raise InputError(
                f"{self._paths(run)}: run {run} lacks {lost}, such as {unit!r}. {advice}."
            )
        for column, name in columns.items():
            other = f"""SELECT a."at", unit, a.run FROM {table} AS a JOIN {first} AS b USING (unit)
                WHERE a.{column} IS DISTINCT FROM b.{column} ORDER BY 1"""
            for at, unit, run in self._first(other):
                problem = f"the unit {unit!r} has another {name} in run {run} than in run {runs[0]}"
                raise InputError(f"{self.rows.locate(at)}: {problem}. {advice}.")

    def _first(self, query: str) -> list[tuple[Any, ...]]:
        return self._db.execute(f"{query} LIMIT 1").fetchall()

    def _paths(self, run: str | None, files: list[LogFile] | None = None) -> str:
        return some(each.path for each in files or self._files if each.run in (None, run))

    def _open(self, table: str, files: list[LogFile], header: bool | None, *more: str) -> Rows:
        paths = [self._folder.inside(each.path) for each in files]
        wanted = None if header is False else [*self._wanted, *more]
        return Rows(self._db, table, paths, wanted, self._loader if table == "log" else load)

    @property
    def _loader(self) -> Loader:
        if self._model.tool:
            return partial(reading.load, self._model)
        return partial(load_records, self._model.records) if self._model.records else load

    def _require_no_copy(self) -> None:
        """With no ids, nothing else would show that its units count twice."""
        seen: dict[tuple[str | None, str], str] = {}
        for (path, run), size in zip(self._files, self.rows.sizes, strict=True):
            if len(as_list(self._model.path)) > 1 and size >= 10:
                first = seen.setdefault((run, file_digest(self._folder.inside(path))), path)
                if first != path:
                    raise InputError(
                        f"{path} is a copy of {first}. If it is meant, add `as_written: true`."
                    )

    def _runs(self) -> str:
        log, runs = self.rows, self._model.run_names
        if name := self._model.fields.run:
            text = log.required(name)
            if excluded := {*map(label_key, self._model.excluded_runs or ())}:
                log.among({name: list(self._model.excluded_runs or ())})  # each must be there
                others = [value for value in log.values(text) if label_key(value) not in excluded]
                log.keep({name: others or runs}, "excluded_runs")
            run = log.label(name, {each: each for each in runs})
            problem = (
                "the run {} is not among the `runs`. List it, or give a reason in `excluded_runs`"
            )
            log.refuse(f"{run} IS NULL", text, problem)
        else:
            run = _run_of_file(log, self._files)
        found = {each for (each,) in log.all(f"DISTINCT {run}")} if runs else set()
        for absent in (each for each in runs if each not in found):
            raise InputError(f"{self._paths(absent)} has no row of the run {absent}.")
        return run

    def _join_truths(self, files: list[LogFile]) -> None:
        model, log = self._model, self.rows
        assert model.truth_file
        key, header = model.truth_file.unit, model.truth_file.header
        self.truths = cases = self._open(
            "cases", files, model.header if header is None else header, *filter(None, [key])
        )
        theirs = _run_of_file(cases, files)
        ours = NO_RUN if theirs == NO_RUN else self.run
        if key is None:
            self._require_as_long(files, theirs)
            self._require_like_gaps(files)
            self.source = f"""log
                JOIN (SELECT rowid AS "at", {_place("log", self.run)} AS place FROM log) AS ours
                  ON ours."at" = log.rowid
                JOIN (SELECT rowid AS "at", {_place("cases", theirs)} AS place, {theirs} AS run
                      FROM cases) AS theirs
                  ON theirs.place = ours.place AND theirs.run IS NOT DISTINCT FROM {ours}
                JOIN cases ON cases.rowid = theirs."at" """
            if model.fields.unit and not cases.unnamed and cases.has(name := model.fields.unit):
                other = f"{self.unit} <> {cases.field(name).text}"
                for (at,) in self._first(
                    f"SELECT log.rowid FROM {self.source} WHERE {other} ORDER BY 1"
                ):
                    raise InputError(
                        f"{log.locate(at)}: the truths have another {name!r} at this position. "
                        f"To join on it, give `truth_file` its `unit`."
                    )
            return
        shared = {name: values for name, values in self._where.items() if cases.has(name)}
        cases.keep(shared, "where")
        unit, case = self.unit, cases.unique(key, theirs)
        if theirs != NO_RUN:
            unit, case = (
                f"({run} || ': ' || {id_})" for run, id_ in ((ours, unit), (theirs, case))
            )
        paths = [some(each.path for each in own) for own in (files, self._files)]
        log.refuse(
            f"{unit} NOT IN (SELECT {case} FROM cases)", unit, f"{{}} has no truth in {paths[0]}"
        )
        cases.refuse(
            f"{case} NOT IN (SELECT {unit} FROM log)", case, f"{{}} has no row in {paths[1]}"
        )
        self.source = f"log JOIN cases ON {case} = {unit}"

    def _require_like_gaps(self, files: list[LogFile]) -> None:
        """A blank line in each, at different places, would shift the rows between them."""
        for at, log in enumerate(self._files):
            pair = log.path, files[at % len(files)].path
            ours, theirs = (_blank_lines(self._folder.inside(each)) for each in pair)
            if ours and theirs and ours != theirs:
                raise InputError(
                    f"{pair[0]} and {pair[1]} have blank lines at different places, so row cannot "
                    "go with row. Write NA for a missing answer."
                )

    def _require_as_long(self, files: list[LogFile], their_run: str) -> None:
        """File by file where that can be, since one that is long could hide one that is short."""
        ours, theirs = (
            dict(rows.all(f"{run}, count(*)", "GROUP BY 1"))
            for rows, run in ((self.rows, self.run), (self.truths, their_run))
        )
        sizes = [
            (self._paths(run), ours[run], self._paths(run, files), theirs.get(run) or theirs[None])
            for run in self._model.each_run
        ]
        own = [[each for each in side if each.run == side[0].run] for side in (self._files, files)]
        if (
            len(own[0]) == len(own[1])
            and sum(ours.values()) == sum(self.rows.sizes)
            and not self._model.fields.run
        ):
            sizes = [
                (log.path, size, files[at % len(files)].path, self.truths.sizes[at % len(files)])
                for at, (log, size) in enumerate(zip(self._files, self.rows.sizes, strict=True))
            ]
        for log, size, truths, their_size in (each for each in sizes if each[1] != each[3]):
            raise InputError(
                f"{log} has {size:,} rows, and {truths} has {their_size:,}. Joined by position, "
                "they must be as long. Blank lines do not count."
            )


def _blank_lines(path: Path) -> list[int]:
    """The number of rows above each one that lies between two rows."""
    if suffix_of(path).removesuffix(".gz") not in (".csv", ".tsv", ".txt"):
        return []
    with open_text(path) as file:
        filled = [bool(line.strip()) for line in file]
    above = [count for count, own in zip(accumulate(filled), filled, strict=True) if not own]
    rows = sum(filled)
    return [each for each in above if 0 < each < rows]


def _run_of_file(rows: Rows, files: list[LogFile]) -> str:
    runs = [literal(each.run) for each in files if each.run]
    return f"[{', '.join(runs)}][{rows.file} + 1]" if runs else NO_RUN


def _place(table: str, run: str) -> str:
    within = f"PARTITION BY {run} " * (run != NO_RUN)
    return f"row_number() OVER ({within}ORDER BY {table}.rowid)"
