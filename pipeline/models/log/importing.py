"""Importing a log as evidence."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa

from studylock.pipeline.files.attributes import attributes_table
from studylock.pipeline.models.log.decisions import attributes_in, decisions_in
from studylock.pipeline.models.log.joining import open_log
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.log.outdated import reader_fix
from studylock.pipeline.study.runner import Runner
from studylock.pipeline.study.verification import Verification
from studylock.specs.datasets import Dataset
from studylock.specs.entries import READERS, Account
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.content import BATCH_ROWS
from studylock.warehouse.evidence import Spool
from studylock.warehouse.manifest import Stage
from studylock.warehouse.scratch import scratch_catalog
from studylock.warehouse.tables import TABLES


class Importing(Runner):
    def read(self) -> None:
        """Two at a time, since a small log is all planning, which DuckDB does on one core."""
        if len(self.stages) == 1:  # in this thread, where Ctrl-C stops a long import at once
            super().read()
            return
        # Readers that silence warnings in two threads could leave them silenced.
        with warnings.catch_warnings(), ThreadPoolExecutor(2) as pool:
            self._ready = dict(zip(self.stages, pool.map(self.tables, self.stages), strict=True))

    def tables(self, stage: Stage) -> dict[str, pa.Table]:
        assert stage.condition
        rows, self.accounts[stage] = import_log(
            self.workspace.folder, self.protocol, stage.condition, stage.kind
        )
        return {stage.kind: rows}

    def repeat(self, stage: Stage, result: Verification) -> None:
        stored, fresh = self.workspace.table(stage, stage.kind), self.tables(stage)[stage.kind]
        seal = self.workspace.lock.seals.get(stage.fingerprint)
        if stage.kind == "decisions" and seal and seal.readers < READERS:
            fresh = fresh.select(stored.column_names)
            if not reader_fix(self.protocol, stage.dataset, stored, fresh):
                fresh = stored
        result.compare(stage, stage.kind, stored, fresh)


def import_log(
    folder: Folder, protocol: Protocol, condition: Condition, table: str
) -> tuple[pa.Table, Account]:
    model = protocol.models[condition.model]
    assert isinstance(model, LogModel)
    with scratch_catalog() as db:
        log = open_log(db, folder, model, condition)
        account = Account(in_files=log.rows.in_files, left_out=log.rows.left_out)
        if table == "attributes":
            names = model.attributes_on(condition.dataset)
            return attributes_table(*attributes_in(log, model, names)), account
        provenance = "simulated" if folder.rehearsal else "imported"
        dataset = protocol.datasets[condition.dataset]
        rows = decisions_in(log, model, dataset, provenance)
        return _as_evidence(rows, model, dataset, sum(log.rows.sizes)), account


def _as_evidence(
    rows: duckdb.DuckDBPyRelation, model: LogModel, dataset: Dataset, size: int
) -> pa.Table:
    fields = model.fields
    if size <= BATCH_ROWS:
        return TABLES["decisions"].whole(rows.to_arrow_table())
    used = {"run": model.runs, "score": fields.score, "logits": fields.logits}
    used |= {"prediction": fields.prediction, "sample_weight": fields.sample_weight}
    unused = [column for column, source in used.items() if not source]
    return Spool("decisions", map(pa.table, rows.to_arrow_reader(BATCH_ROWS)), unused, dataset)
