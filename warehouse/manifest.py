"""evidence/manifest.json: every stage ever recorded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from studylock.specs.base import FORMAT, Format, Spec
from studylock.specs.folder import Folder, read_text, write_text
from studylock.specs.hashing import digest
from studylock.specs.protocol import Condition
from studylock.specs.stored import RECORD_BYTES, parse_json


@dataclass(frozen=True)
class Stage:
    """One piece of planned evidence."""

    kind: str
    dataset: str
    fingerprint: str
    tables: tuple[str, ...]
    runner: str
    """Where the code that records it is, as `module:name`."""
    condition: Condition | None = None
    sealed: tuple[str, ...] = ()
    """The tables whose content goes into the lock: those that come out the same every time."""
    inputs: tuple[str, ...] = ()
    """The user's files that it reads."""
    needs: tuple["Stage", ...] = ()
    origin: str | None = None
    """For a later version of a tracked log, the fingerprint of the first."""

    @property
    def first(self) -> str:
        """The fingerprint that the protocol gives it, which no version of a log moves."""
        return self.origin or self.fingerprint

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.condition or self.dataset}"

    def file(self, folder: Folder, name: str) -> Path:
        return folder.inside(f"{self.name}/{self.fingerprint[:12]}/{name}", folder.evidence)

    def seal(self, hashes: Mapping[str, str | None]) -> str:
        return digest({table: hashes.get(table) for table in self.sealed})


class Content(Spec):
    rows: int
    hash: str

    def __str__(self) -> str:
        return f"{self.rows:,} rows with hash {self.hash}"


class Record(Spec):
    stage: str
    fingerprint: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    at: str
    lock: str
    """The lock's last entry at the time, which shows what had been frozen and sealed."""
    tables: dict[str, Content]
    aside: bool | None = None
    """Another branch recorded the same stage, and was merged first. This one is only kept."""

    def file(self, folder: Folder, table: str) -> Path:
        name = self.fingerprint[:12]
        if self.aside:
            name += f"-{self.content_hash()[:12]}"
        return folder.inside(f"{self.stage}/{name}/{table}.parquet", folder.evidence)

    def content_hash(self) -> str:
        return digest({name: content.hash for name, content in self.tables.items()})


class Manifest(Spec):
    format: Format = FORMAT
    records: list[Record]

    @classmethod
    def read(cls, folder: Folder) -> "Manifest":
        path = folder.manifest
        return cls.parse(read_text(path, RECORD_BYTES) if path.exists() else None, path)

    @classmethod
    def parse(cls, text: str | None, path: object) -> "Manifest":
        return cls(records=[]) if text is None else parse_json(cls, text, path)

    def write(self, folder: Folder) -> None:
        write_text(folder.manifest, self.model_dump_json(indent=1, exclude_none=True) + "\n")

    def records_of(self, stage: Stage) -> list[Record]:
        key = stage.fingerprint, stage.name
        return [record for record in self.records if (record.fingerprint, record.stage) == key]

    def record_of(self, stage: Stage) -> Record | None:
        return next((record for record in self.records_of(stage) if not record.aside), None)
