"""A log whose truths are in a second file, joined to it by id or row by row."""

from itertools import accumulate, cycle
from pathlib import Path

import duckdb

from studylock.pipeline.files import open_text, suffix_of
from studylock.pipeline.files.layouts import reader_for
from studylock.pipeline.models.log.fields import TruthFile
from studylock.pipeline.models.log.kind import LogFile, LogModel, for_dataset
from studylock.pipeline.models.log.opening import (
    NO_RUN,
    OpenLog,
    position_of,
    run_of_file,
)
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import literal


def open_log(
    db: duckdb.DuckDBPyConnection, folder: Folder, model: LogModel, condition: Condition
) -> OpenLog:
    if not model.truth_file:
        return OpenLog(db, folder, model, condition)
    log = JoinedLog(db, folder, model, condition)
    log.join(model.truth_file, condition.dataset)
    return log


class JoinedLog(OpenLog):
    def join(self, truth_file: TruthFile, dataset: str) -> None:
        model, log = self._model, self.rows
        files = model.files(truth_file.path, dataset)
        header = model.header if truth_file.header is None else truth_file.header
        beside = [
            self._folder.inside(path) for path in for_dataset(truth_file.beside or [], dataset)
        ]
        loader = reader_for(truth_file.records, model.truths_format, beside)
        self.truths = cases = self._open("cases", files, header, loader, truth_file.unit)
        case_run = run_of_file(cases, files)
        log_run = NO_RUN if case_run == NO_RUN else self.run
        if truth_file.unit is None:
            self._require_as_long(files, case_run)
            if not model.format:
                self._require_like_gaps(files)
            self.source = f"""log
                JOIN (SELECT rowid AS row_id, {position_of("log", self.run)} AS place FROM log) AS a
                  ON a.row_id = log.rowid
                JOIN (SELECT rowid AS row_id, {position_of("cases", case_run)} AS place,
                      {case_run} AS run FROM cases) AS b
                  ON b.place = a.place AND b.run IS NOT DISTINCT FROM {log_run}
                JOIN cases ON cases.rowid = b.row_id"""
            name = model.fields.unit
            if name and not cases.unnamed and cases.has(name):
                other = f"{self.unit} <> {cases.field(name).text}"
                if row := self._first(f"log.rowid FROM {self.source} WHERE {other}"):
                    raise InputError(
                        f"{log.locate(row[0])}: the truths have another {name!r} at this position. "
                        "To join on it, give `truth_file` its `unit`."
                    )
            return
        shared = {name: values for name, values in self._where.items() if cases.has(name)}
        cases.keep(shared, "where")
        document = truth_file.document or model.fields.document
        if document and (truth_file.document or cases.has(document)):
            parts = f"{case_run}, {cases.file}::BIGINT" if model.folds else case_run
            self._gather(cases, truth_file.unit, parts, document)
        unit, case = self.unit, cases.unique(truth_file.unit, case_run)
        if case_run != NO_RUN:
            unit, case = f"({log_run} || ': ' || {unit})", f"({case_run} || ': ' || {case})"
        without_truth = f"{unit} NOT IN (SELECT {case} FROM cases)"
        if truth_file.missing_truths == "left_out":
            log.leave_out(without_truth, "missing_truths")
            self._require_every_fold()
        elif truth_file.missing_truths == "empty":
            for name in filter(None, self._of_units):
                if not log.has(name):
                    problem = f"{{}} is not in {cases.path}, and nothing else gives its {name}"
                    log.refuse(without_truth, unit, problem)
        else:
            problem = f"{{}} has no truth in {some(file.path for file in files)}"
            log.refuse(without_truth, unit, f"{problem}. If that is meant, see `missing_truths`")
        if not log.exists(f"NOT {without_truth}"):
            raise InputError(
                f"{log.path} and {cases.path} have no unit in common. "
                "Name the field of ids in each as its `unit`."
            )
        self.source = f"log LEFT JOIN cases ON {case} = {unit}"
        if truth_file.missing_rows:
            self._add_missing_rows(cases.field(truth_file.unit).text, case_run)
        else:
            problem = f"{{}} has no row in {some(file.path for file in self._files)}. To count it "
            problem += "as unanswered, give `truth_file` the key `missing_rows: unanswered`"
            cases.refuse(f"{case} NOT IN (SELECT {unit} FROM log)", case, problem)

    def _add_missing_rows(self, case: str, case_run: str) -> None:
        """Each unit of the truths is in each run, whether or not the log has it."""
        runs = ", ".join(map(literal, self._model.run_names)) or NO_RUN
        every_run = f"unnest([{runs}])" if case_run == NO_RUN else case_run
        self._db.execute(
            f"""CREATE TABLE every AS SELECT {case} AS unit, {every_run} AS run FROM cases
            UNION SELECT {self.unit}, {self.run} FROM log"""
        )
        [(size,)] = self._db.execute("SELECT count(*) FROM every").fetchall()
        missing = size - self.rows.count()
        self.rows.in_files += missing
        needed = [name for name in self._of_units if name and not self.truths.has(name)]
        if missing and (needed or self._model.folds):
            raise InputError(
                f"{self.rows.path} lacks {missing:,} rows, and nothing else gives their "
                f"{some(needed or ['fold'])}. Add the rows, with no answer."
            )
        self._from_truths = {name for name in self._of_units if name and name not in needed}
        same_run = "" if case_run == NO_RUN else f"AND {case_run} = every.run"
        self.source = f"""every
            LEFT JOIN log ON {self.unit} = every.unit AND {self.run} IS NOT DISTINCT FROM every.run
            LEFT JOIN cases ON {case} = every.unit {same_run}"""
        self.unit, self.run = "every.unit", "every.run"

    def _require_like_gaps(self, files: list[LogFile]) -> None:
        """Blank lines at different places in a log and its truths would shift the rows between."""
        for (log, *_), (truths, *_) in zip(self._files, cycle(files)):
            log_gaps = _blank_lines(self._folder.inside(log))
            truth_gaps = _blank_lines(self._folder.inside(truths))
            if log_gaps and truth_gaps and log_gaps != truth_gaps:
                raise InputError(
                    f"{log} and {truths} have blank lines at different places, so row cannot "
                    "go with row. Write NA for a missing answer."
                )

    def _require_as_long(self, files: list[LogFile], case_run: str) -> None:
        """File by file where they pair up, since a long file could hide a short one."""
        model, log, cases = self._model, self.rows, self.truths
        log_sizes = dict(log.all(f"{self.run}, count(*)", "GROUP BY 1"))
        parts = [
            [file.fold for file in side if file.run == side[0].run] for side in (self._files, files)
        ]
        paired = parts[0] == parts[1]
        if paired and sum(log_sizes.values()) == sum(log.sizes) and not model.fields.run:
            logs = [(file.path, size) for file, size in zip(self._files, log.sizes, strict=True)]
            truths = [(file.path, size) for file, size in zip(files, cases.sizes, strict=True)]
        else:
            sizes = dict(cases.all(f"{case_run}, count(*)", "GROUP BY 1"))
            logs = [(self._paths(run), log_sizes[run]) for run in model.each_run]
            truths = [
                (self._paths(run, files), sizes.get(run) or sizes[None]) for run in model.each_run
            ]
        blanks = "count, even at the end" if model.format == "lines" else "do not count"
        for (path, size), (truth_path, truth_size) in zip(logs, cycle(truths)):
            if size != truth_size:
                raise InputError(
                    f"{path} has {size:,} rows, and {truth_path} has {truth_size:,}. Joined by "
                    f"position, they must be as long. Blank lines {blanks}."
                )


def _blank_lines(path: Path) -> list[int]:
    """For each blank line between two rows, the number of rows above it."""
    if suffix_of(path).removesuffix(".gz") not in (".csv", ".tsv", ".txt"):
        return []
    with open_text(path) as file:
        filled = [bool(line.strip('" \t\r\n')) for line in file]
    above = [count for count, is_row in zip(accumulate(filled), filled, strict=True) if not is_row]
    rows = sum(filled)
    return [count for count in above if 0 < count < rows]
