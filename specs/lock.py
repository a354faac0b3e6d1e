"""protocol.lock: a hash chain of frozen versions and sealed results."""

import json
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from studylock.specs.base import FORMAT, Format, Spec, check_format
from studylock.specs.errors import InputError
from studylock.specs.folder import read_text, write_text
from studylock.specs.hashing import digest
from studylock.specs.migration import migrated
from studylock.specs.protocol import Protocol
from studylock.specs.terms import differences, leaves

RECORD_BYTES = 200_000_000
M = TypeVar("M", bound=BaseModel)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_json(model: type[M], text: str, path: object) -> M:
    """Read a file that studylock wrote."""
    try:
        data = json.loads(text)
        check_format(data.get("format") if isinstance(data, dict) else None, path)
        return model.model_validate(data)
    except json.JSONDecodeError as error:
        problem = f"{path}:{error.lineno}: not valid JSON ({error.msg})"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except RecursionError:
        problem = f"{path}: nested too deeply"
    raise InputError(
        f"{problem}. Only studylock writes this file; restore it from version control."
    )


class Entry(Spec):
    at: str
    previous: str | None
    hash: str

    def content_hash(self) -> str:
        # Only what the file holds, so that a key from a later release moves no hash.
        return digest(self.model_dump(mode="json", exclude_unset=True, exclude={"hash"}))


class Change(Spec):
    term: str
    before: Any
    after: Any


class Version(Entry):
    entry: Literal["version"]
    number: int
    reason: str | None
    """None for the first freeze."""
    changes: list[Change]
    evidence_existed: list[str]
    """The stages that had recorded anything."""
    evidence_hashes: dict[str, str] = Field(default_factory=dict)
    """Of each recorded stage of the version before, which pins those that this one supersedes."""
    inputs_existed: list[str]
    """The logs and tables that were already there."""
    inputs_changed: list[str]
    """The logs and tables that this amendment allows to be imported again."""
    analyses: dict[str, str]
    """Each analysis has a hash of its own, so that it can be cited as frozen separately."""
    defaulted: list[str]
    """The terms that the file left out. They keep these values if a default changes."""
    terms: dict[str, Any]

    @property
    def decisions_existed(self) -> set[str]:
        """The stages of models among `evidence_existed`. A change after these is post hoc."""
        return {stage for stage in self.evidence_existed if stage.startswith("decisions/")}

    @cached_property
    def protocol(self) -> Protocol:
        text = json.dumps(migrated(self.terms))
        return parse_json(Protocol, text, f"protocol.lock, version {self.number}")

    @cached_property
    def migrated(self) -> set[str]:
        """The terms that did not exist yet."""
        then, now = (
            {path for path, _, _ in leaves(terms)} for terms in (self.terms, migrated(self.terms))
        )
        return now - then

    def changed_since(self, last: "Version") -> list[str]:
        """In the terms of the release that wrote this version."""
        before = migrated(last.terms) if self.terms == migrated(self.terms) else last.terms
        return [each.term for each in differences(before, self.terms)]


class Seal(Entry):
    entry: Literal["seal"]
    stage: str
    fingerprint: str
    content: str
    inputs: dict[str, str]
    """The bytes that were read. If they differ later, the content decides."""


class Lock(Spec):
    format: Format = FORMAT
    entries: list[Annotated[Version | Seal, Field(discriminator="entry")]]

    @classmethod
    def read(cls, path: Path) -> "Lock":
        if not path.exists():
            return cls(format=FORMAT, entries=[])
        return parse_json(cls, read_text(path, RECORD_BYTES), path)

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1, exclude_unset=True) + "\n")

    @property
    def versions(self) -> list[Version]:
        return [entry for entry in self.entries if isinstance(entry, Version)]

    @property
    def head(self) -> str | None:
        return self.entries[-1].hash if self.entries else None

    def seal_of(self, fingerprint: str) -> Seal | None:
        seals = (entry for entry in self.entries if isinstance(entry, Seal))
        return next((seal for seal in seals if seal.fingerprint == fingerprint), None)

    def until(self, entry_hash: str) -> "Lock":
        """The lock as it stood at an entry, or an empty one if it has no such entry."""
        hashes = [entry.hash for entry in self.entries]
        end = hashes.index(entry_hash) + 1 if entry_hash in hashes else 0
        return Lock.model_construct(format=self.format, entries=self.entries[:end])

    def append(self, model: type[Version] | type[Seal], **content: Any) -> None:
        new = model(at=now(), previous=self.head, hash="", **content)
        new.hash = new.content_hash()
        self.entries.append(new)
