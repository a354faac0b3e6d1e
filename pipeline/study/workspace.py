"""A study with its plan and its manifest: what every command starts from."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from studylock.pipeline.study.makers import hash_of, seal_makers, sealed_hashes
from studylock.pipeline.study.plan import Plan
from studylock.specs.entries import READERS, Account, Seal
from studylock.specs.errors import InputError, RunError, some
from studylock.specs.folder import Folder
from studylock.specs.hashing import file_digest
from studylock.specs.lock import Lock
from studylock.specs.stored import now
from studylock.specs.study import Study
from studylock.warehouse.journal import Journal
from studylock.warehouse.manifest import Content, Manifest, Record, Stage

if TYPE_CHECKING:
    import pyarrow as pa

    from studylock.warehouse.database import Warehouse
    from studylock.warehouse.loading import Held

log = logging.getLogger("studylock")


@dataclass
class Workspace(Study):
    manifest: Manifest
    held: "Held" = field(default_factory=dict)
    """For a trial: stages that stand in for recorded ones."""

    @classmethod
    def open(cls, folder: Folder) -> "Workspace":
        return cls(**vars(Study.read(folder)), manifest=Manifest.read(folder))

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.protocol, self.lock, self.folder.rehearsal)

    @cached_property
    def superseded(self) -> dict[Stage, str | None]:
        """Each stage that was set aside, with its hash then, if an amendment pinned that."""
        stages = {stage.fingerprint: stage for stage in self.plan.replaced}
        pins: dict[str, str] = {}
        for step in self.lock.steps:
            plan = self.at(step.before).plan
            stages |= {stage.fingerprint: stage for stage in (*plan.replaced, *plan.stages)}
            for stage in plan.stages:
                if stage.name in step.evidence_hashes:
                    pins[stage.fingerprint] = step.evidence_hashes[stage.name]
        current = {stage.fingerprint for stage in self.plan.stages}
        return {stage: pins.get(key) for key, stage in stages.items() if key not in current}

    def at(self, lock: Lock) -> "Workspace":
        """The study as it stood with an earlier lock. Its evidence is all still there."""
        return replace(self, lock=lock)

    def warehouse(self, stages: Sequence[Stage] = ()) -> AbstractContextManager["Warehouse"]:
        """A warehouse of these stages, or by default of all."""
        from studylock.warehouse.database import build

        return build(
            self.folder, self.protocol, stages or self.plan.stages, self.manifest, self.held
        )

    def missing_evidence(self, warehouse: "Warehouse") -> list[str]:
        """The names of the stages that a full warehouse does not hold as they were recorded."""
        held = warehouse.loaded.contents
        return [
            stage.name
            for stage in self.plan.stages
            if not (record := self.manifest.record_of(stage))
            or any(held.get((stage.name, name)) != record.tables.get(name) for name in stage.tables)
        ]

    def journal(self, stage: Stage) -> Journal:
        return Journal(stage.file(self.folder, "journal.jsonl"))

    def recorded(self, stage: Stage) -> bool:
        return self.manifest.record_of(stage) is not None

    def on_disk(self, stage: Stage) -> bool:
        files = (stage.file(self.folder, f"{name}.parquet") for name in stage.tables)
        return self.recorded(stage) and all(path.exists() for path in files)

    def table(self, stage: Stage, name: str) -> "pa.Table":
        from studylock.warehouse.evidence import read_table

        if not (record := self.manifest.record_of(stage)):
            raise RunError(
                f"{stage.name} is not in the manifest. Restore that from version control."
            )
        return read_table(self.folder, record, name)

    def input_hashes(self, stage: Stage) -> dict[str, str]:
        """The hash of each of a stage's input files that exists."""
        paths = {path: self.folder.inside(path) for path in stage.inputs}
        return {name: file_digest(path) for name, path in paths.items() if path.is_file()}

    def makers(self, stage: Stage) -> list[str]:
        """The patterns of `made_by`."""
        if stage.kind != "decisions" or not stage.condition or self.folder.rehearsal:
            return []
        return self.protocol.models[stage.condition.model].makers

    def sealed_makers(self, stage: Stage) -> dict[str, dict[str, str]]:
        assert stage.condition
        logs = self.protocol.models[stage.condition.model].logs(stage.dataset)
        return sealed_hashes(self.lock, stage.fingerprint, logs)

    def seal_new_makers(self, stages: Sequence[Stage]) -> None:
        """For each log and pattern that has no hash yet."""
        for stage in filter(self.recorded, stages):
            files = defaultdict(list)
            for file, known in self.sealed_makers(stage).items():
                if new := tuple(pattern for pattern in self.makers(stage) if pattern not in known):
                    files[new].append(file)
            for patterns, logs in files.items():
                hashes = {pattern: hash_of(self.folder, pattern) for pattern in patterns}
                seal_makers(self.lock, stage.fingerprint, logs, hashes)
                self.lock.write(self.folder.lock)

    def seal_of(self, stage: Stage, tables: dict[str, "pa.Table"]) -> str:
        from studylock.warehouse.evidence import describe

        return stage.seal({name: content.hash for name, content in describe(tables).items()})

    def check_seal(self, stage: Stage, tables: dict[str, "pa.Table"]) -> None:
        seal = self.lock.seals.get(stage.fingerprint)
        if seal and seal.content != self.seal_of(stage, tables):
            raise InputError(
                f"{stage.name} now comes out differently from what was sealed on {seal.at}. "
                f"Restore {some(stage.inputs) or 'the data'}, or record the change: "
                f"studylock amend {self.folder.argument} --reason TEXT"
            )

    def record(
        self, made: Mapping[Stage, dict[str, "pa.Table"]], accounts: Mapping[Stage, Account] = {}
    ) -> None:
        """Each step leaves the study whole: files, then seals, the manifest, and journals."""
        from studylock.warehouse.evidence import describe, export

        for stage, tables in made.items():
            self.check_seal(stage, tables)
        contents = {stage: describe(tables) for stage, tables in made.items()}
        export(self.folder, self.protocol, made)
        unsealed: dict[str, Stage] = {}  # two models' examples may share a fingerprint
        for stage in made:
            if stage.sealed and stage.fingerprint not in self.lock.seals:
                unsealed.setdefault(stage.fingerprint, stage)
        for stage in unsealed.values():
            optional = {
                "origin": stage.origin,
                "readers": READERS if stage.inputs else None,
                "account": accounts.get(stage) if stage.kind == "decisions" else None,
            }
            self.lock.append(
                Seal,
                entry="seal",
                stage=stage.name,
                fingerprint=stage.fingerprint,
                content=stage.seal({name: table.hash for name, table in contents[stage].items()}),
                inputs=self.input_hashes(stage),
                **{key: value for key, value in optional.items() if value},
            )
        if unsealed:
            self.lock.write(self.folder.lock)
        self._add_to_manifest(contents)

    def finish_records(self) -> None:
        """A kill can fall between a seal and its record, and the log be replaced meanwhile."""
        for stage in self.plan.stages:
            seal = self.lock.seals.get(stage.fingerprint)
            if seal and stage.inputs and not self.recorded(stage):
                from studylock.warehouse.evidence import describe, read_file

                paths = {name: stage.file(self.folder, f"{name}.parquet") for name in stage.tables}
                read = {name: read_file(path, name) for name, path in paths.items()}
                tables = {name: rows for name, rows in read.items() if rows is not None}
                if self.seal_of(stage, tables) == seal.content:
                    self._add_to_manifest({stage: describe(tables)})

    def _add_to_manifest(self, made: Mapping[Stage, dict[str, Content]]) -> None:
        records = self.manifest.records
        for stage, contents in made.items():
            earlier = self.manifest.record_of(stage)  # there is one only if its files were lost
            if earlier is None or earlier.tables != contents:
                new = Record(
                    stage=stage.name,
                    fingerprint=stage.fingerprint,
                    at=now(),
                    lock=self.lock.entries[-1].id,
                    tables=contents,
                )
                records = [*(record for record in records if record is not earlier), new]
        if records is not self.manifest.records:
            self.manifest.records = records
            self.manifest.write(self.folder)
        for stage, contents in made.items():
            self.journal(stage).path.unlink(missing_ok=True)
            sizes = ", ".join(f"{name} {content.rows:,}" for name, content in contents.items())
            log.info("recorded %s (rows: %s)", stage.name, sizes)
