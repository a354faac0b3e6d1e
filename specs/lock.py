"""protocol.lock: a hash chain of frozen versions and sealed results.

The chain is always a line. Entries that a merge replayed also say what they followed on their
branch, so that each is still judged by what its author could know.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PrivateAttr

from studylock.specs.base import Spec
from studylock.specs.entries import (
    Amendment,
    Forgotten,
    Frozen,
    MadeBy,
    Original,
    Parent,
    Seal,
    Version,
    Waiver,
)
from studylock.specs.folder import read_text, write_text
from studylock.specs.migration import migrated
from studylock.specs.stored import RECORD_BYTES, now, parse_json
from studylock.specs.terms import Terms, differences, patched

LOCK_FORMAT = 3
AnyEntry = Version | Amendment | Seal | MadeBy | Waiver


class Step(NamedTuple):
    """From an entry to the version that follows it."""

    before: "Lock"
    after: "Lock"
    evidence_existed: set[str]
    evidence_hashes: dict[str, str]


class Ancestry:
    """Which entries each entry followed, by position."""

    def __init__(self, entries: list[AnyEntry]) -> None:
        self.positions: dict[str, int] = {}
        self.parents: list[list[int]] = []
        self._bits: list[int] = []
        for index, entry in enumerate(entries):
            # The protocol gate reports missing parents, so here the entry before stands in.
            named = [self.positions.get(name, index - 1) for name in named_parents(entry)]
            self.parents.append([parent for parent in named or [index - 1] if parent >= 0])
            self._bits.append(1 << index)
            for parent in self.parents[index]:
                self._bits[index] |= self._bits[parent]
            self.positions.setdefault(entry.id, index)

    def leading_to(self, index: int) -> list[int]:
        """The positions of an entry's ancestors, and its own."""
        return [i for i, bit in enumerate(f"{self._bits[index]:b}"[::-1]) if bit == "1"]


def named_parents(entry: AnyEntry) -> list[str]:
    """The ids that an entry gives as its parents. With none, it follows the entry before it."""
    if isinstance(entry, Amendment):
        return [parent.entry for parent in entry.parents]
    return [entry.replays.previous] if entry.replays else []


class Lock(Spec):
    format: Annotated[int, Field(ge=1, le=LOCK_FORMAT)] = 1
    entries: list[Annotated[AnyEntry, Field(discriminator="entry")]]
    _in_full: dict[str, Version] = PrivateAttr(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Lock":
        return cls.parse(read_text(path, RECORD_BYTES) if path.exists() else None, path)

    @classmethod
    def parse(cls, text: str | None, path: object) -> "Lock":
        return cls(entries=[]) if text is None else parse_json(cls, text, path, LOCK_FORMAT)

    def write(self, path: Path) -> None:
        whole = Lock.model_construct(format=LOCK_FORMAT, entries=self.entries)
        write_text(path, whole.model_dump_json(indent=1, exclude_unset=True) + "\n")

    @property
    def head(self) -> str | None:
        return self.entries[-1].id if self.entries else None

    @cached_property
    def ancestry(self) -> Ancestry:
        return Ancestry(self.entries)

    @cached_property
    def versions(self) -> list[Version]:
        """Every version in full, including those stored as amendments."""
        pairs = zip(self.entries, self._in_force, strict=True)
        return [version for entry, version in pairs if version and isinstance(entry, Frozen)]

    @cached_property
    def _in_force(self) -> list[Version | None]:
        """The version in force at each entry."""
        in_force: list[Version | None] = []
        for index, entry in enumerate(self.entries):
            parents = self.ancestry.parents[index]
            earlier = [version for parent in parents if (version := in_force[parent])]
            if isinstance(entry, Amendment) and earlier and entry.hash not in self._in_full:
                ancestors = (self.entries[i] for i in self.ancestry.leading_to(index))
                sealed = (seal.stage for seal in ancestors if isinstance(seal, Seal))
                self._in_full[entry.hash] = entry.in_full(earlier, sealed)
            version = entry if isinstance(entry, Version) else self._in_full.get(entry.hash)
            in_force.append(version or next(iter(earlier), None))
        return in_force

    def version_at(self, entry: str) -> Version | None:
        index = self.ancestry.positions.get(entry)
        return None if index is None else self._in_force[index]

    @cached_property
    def seals(self) -> dict[str, Seal]:
        """By fingerprint. Where two branches sealed one stage, the first to be merged counts."""
        seals: dict[str, Seal] = {}
        for entry in self.entries:
            if isinstance(entry, Seal):
                seals.setdefault(entry.fingerprint, entry)
        return seals

    @property
    def forgotten(self) -> list[Forgotten]:
        return self.versions[0].forgotten if self.versions else []

    @cached_property
    def waivers(self) -> list[Waiver]:
        return [entry for entry in self.entries if isinstance(entry, Waiver)]

    def is_as_first_written(self, entry: str) -> bool:
        """Whether an entry and its ancestors still give their ids, which a merge only quotes."""
        for ancestor in self.until(entry).entries:
            content = ancestor.model_dump(exclude_unset=True, exclude={"replays"})
            if ancestor.replays:
                content["previous"] = ancestor.replays.previous
                if isinstance(ancestor, Frozen):
                    content["number"] = len(self.until(ancestor.id).versions)
            if type(ancestor).model_validate(content).content_hash() != ancestor.id:
                return False
        return True

    def until(self, entry: str) -> "Lock":
        """The lock as the author of an entry left it, or an empty one if it has no such entry."""
        index = self.ancestry.positions.get(entry)
        kept = [] if index is None else self.ancestry.leading_to(index)
        then = Lock.model_construct(format=self.format, entries=[self.entries[i] for i in kept])
        then._in_full = self._in_full
        return then

    def extends(self, other: "Lock") -> bool:
        prefix = self.entries[: len(other.entries)]
        return [entry.hash for entry in prefix] == [entry.hash for entry in other.entries]

    @cached_property
    def steps(self) -> list[Step]:
        return [step for index in range(len(self.entries)) for step in self._steps_to(index)]

    def _steps_to(self, index: int) -> Iterator[Step]:
        """No step for a seal or the first version, one for an amendment, and more for a merge."""
        entry = self.entries[index]
        if not isinstance(entry, Frozen):
            return
        records: Sequence[Parent | Version] = (
            entry.parents if isinstance(entry, Amendment) else [entry]
        )
        for parent, record in zip(self.ancestry.parents[index], records, strict=False):
            before = self.until(self.entries[parent].id)
            if before.versions:
                known = before.evidence_named() if isinstance(entry, Amendment) else set()
                seen = known | {*record.evidence_existed}
                yield Step(before, self.until(entry.id), seen, record.evidence_hashes)

    def evidence_named(self) -> set[str]:
        """The stages that the entries show to have recorded something."""
        listed = self.versions[-1].evidence_existed if self.versions else []
        return {*listed, *(seal.stage for seal in self.seals.values())}

    def knows(self, stage: str, since: str) -> bool:
        """Whether every version names the stage, on some path from `since` to the last entry."""
        start = self.ancestry.positions[since]
        reached = {start}
        for index in range(start + 1, len(self.entries)):
            if not isinstance(self.entries[index], Frozen):
                parents = self.ancestry.parents[index]
            else:
                parents = [parent for parent, seen in self._seen_by[index].items() if stage in seen]
            if reached.intersection(parents):
                reached.add(index)
        return len(self.entries) - 1 in reached

    @cached_property
    def _seen_by(self) -> list[dict[int, set[str]]]:
        """For each entry, by its parent's position, the evidence that it says existed."""
        positions = self.ancestry.positions
        seen: list[dict[int, set[str]]] = [{} for _ in self.entries]
        for step in self.steps:
            child, parent = positions[str(step.after.head)], positions[str(step.before.head)]
            seen[child][parent] = step.evidence_existed
        return seen

    def disputed(self, sides: list[str], terms: Terms) -> list[str]:
        """The terms that differ from a three-way merge of the branches that end at `sides`."""
        first, *others = (self.until(side) for side in sides)
        disputed = set[str]()
        for other in others:
            first_ids = {version.id for version in first.versions}
            shared = [version for version in other.versions if version.id in first_ids]
            if not shared:
                return sorted(terms)
            base = migrated(shared[-1].terms)
            left, right = migrated(first.versions[-1].terms), migrated(other.versions[-1].terms)
            for start, end in (left, right), (right, left):
                merged = patched(start, differences(base, end))
                disputed.update(change.term for change in differences(merged, terms))
        return sorted(disputed)

    def append(self, model: type[AnyEntry], **content: Any) -> None:
        self._link(model(at=now(), previous=None, hash="", **content))

    def replay(self, entry: AnyEntry) -> None:
        """Put an entry of another branch at the end."""
        original = entry.replays or Original(hash=entry.hash, previous=entry.previous or "")
        content = entry.model_dump(exclude_unset=True) | {"replays": original}
        number = {"number": len(self.versions) + 1} if isinstance(entry, Frozen) else {}
        self._link(type(entry).model_validate(content | number))

    def _link(self, entry: AnyEntry) -> None:
        entry.previous = self.entries[-1].hash if self.entries else None
        entry.hash = entry.content_hash()
        self.entries.append(entry)
        for cached in set(vars(self)) - set(Lock.model_fields):
            del vars(self)[cached]
