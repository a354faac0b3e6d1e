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
from studylock.specs.entries import Amendment, Original, Parent, Seal, Version
from studylock.specs.folder import read_text, write_text
from studylock.specs.migration import migrated
from studylock.specs.stored import RECORD_BYTES, now, parse_json
from studylock.specs.terms import Terms, differences, patched

LOCK_FORMAT = 3
AnyEntry = Version | Amendment | Seal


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
        for at, entry in enumerate(entries):
            # What a damaged lock does not have is for the protocol gate to report.
            named = [self.positions.get(each, at - 1) for each in named_parents(entry)]
            self.parents.append([each for each in named or [at - 1] if each >= 0])
            self._bits.append(1 << at)
            for parent in self.parents[at]:
                self._bits[at] |= self._bits[parent]
            self.positions.setdefault(entry.id, at)

    def leading_to(self, at: int) -> list[int]:
        """With that entry itself."""
        return [each for each, bit in enumerate(f"{self._bits[at]:b}"[::-1]) if bit == "1"]


def named_parents(entry: AnyEntry) -> list[str]:
    """With none, it follows the entry before it."""
    if isinstance(entry, Amendment):
        return [each.entry for each in entry.parents]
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
        """Each with all of its terms, however it is stored."""
        every = zip(self.entries, self._in_force, strict=True)
        return [version for entry, version in every if version and not isinstance(entry, Seal)]

    @cached_property
    def _in_force(self) -> list[Version | None]:
        """At each entry."""
        found: list[Version | None] = []
        for at, entry in enumerate(self.entries):
            earlier = [v for parent in self.ancestry.parents[at] if (v := found[parent])]
            if isinstance(entry, Amendment) and earlier and entry.hash not in self._in_full:
                before = (self.entries[each] for each in self.ancestry.leading_to(at))
                sealed = (each.stage for each in before if isinstance(each, Seal))
                self._in_full[entry.hash] = entry.in_full(earlier, sealed)
            own = entry if isinstance(entry, Version) else self._in_full.get(entry.hash)
            found.append(own or next(iter(earlier), None))
        return found

    def version_at(self, entry: str) -> Version | None:
        at = self.ancestry.positions.get(entry)
        return None if at is None else self._in_force[at]

    @cached_property
    def seals(self) -> dict[str, Seal]:
        """By fingerprint. Where two branches sealed one stage, the first to be merged counts."""
        found: dict[str, Seal] = {}
        for entry in self.entries:
            if isinstance(entry, Seal):
                found.setdefault(entry.fingerprint, entry)
        return found

    def until(self, entry: str) -> "Lock":
        """The lock as the author of an entry left it, or an empty one if it has no such entry."""
        at = self.ancestry.positions.get(entry)
        kept = [] if at is None else self.ancestry.leading_to(at)
        then = Lock.model_construct(format=self.format, entries=[self.entries[i] for i in kept])
        then._in_full = self._in_full
        return then

    def extends(self, other: "Lock") -> bool:
        return [each.hash for each in self.entries[: len(other.entries)]] == [
            each.hash for each in other.entries
        ]

    @cached_property
    def steps(self) -> list[Step]:
        return [step for at in range(len(self.entries)) for step in self.steps_to(at)]

    def steps_to(self, at: int) -> Iterator[Step]:
        """None for a seal or the first version, one for an amendment, and more for a merge."""
        entry = self.entries[at]
        if isinstance(entry, Seal):
            return
        stated: Sequence[Parent | Version] = (
            entry.parents if isinstance(entry, Amendment) else [entry]
        )
        for parent, said in zip(self.ancestry.parents[at], stated, strict=False):
            before = self.until(self.entries[parent].id)
            if before.versions:
                known = before.evidence_named() if isinstance(entry, Amendment) else set()
                seen = known | {*said.evidence_existed}
                yield Step(before, self.until(entry.id), seen, said.evidence_hashes)

    def evidence_named(self) -> set[str]:
        """The stages that the entries show to have recorded something."""
        listed = self.versions[-1].evidence_existed if self.versions else []
        return {*listed, *(each.stage for each in self.seals.values())}

    def knows(self, stage: str, since: str) -> bool:
        """Whether each version on some way from that entry to the last one names the stage."""
        start = self.ancestry.positions[since]
        knowing = {start}
        for at in range(start + 1, len(self.entries)):
            parents = self.ancestry.parents[at]
            if isinstance(self.entries[at], Seal):
                knowing |= {at} if knowing.intersection(parents) else set()
            elif any(p in knowing and stage in seen for p, seen in self._seen_by[at].items()):
                knowing.add(at)
        return len(self.entries) - 1 in knowing

    @cached_property
    def _seen_by(self) -> dict[int, dict[int, set[str]]]:
        """For each version, the evidence that it admits to after each of its parents."""
        position = self.ancestry.positions
        found: dict[int, dict[int, set[str]]] = {at: {} for at in range(len(self.entries))}
        for step in self.steps:
            child, parent = (position[str(each.head)] for each in (step.after, step.before))
            found[child][parent] = step.evidence_existed
        return found

    def disputed(self, sides: list[str], terms: Terms) -> list[str]:
        """Where terms are not just what each of these entries' branches made of them."""
        first, *others = (self.until(each) for each in sides)
        found = set[str]()
        for other in others:
            ours = {each.id for each in first.versions}
            shared = [each for each in other.versions if each.id in ours]
            if not shared:
                return sorted(terms)
            base, a, b = (
                migrated(each[-1].terms) for each in (shared, first.versions, other.versions)
            )
            for merged in patched(a, differences(base, b)), patched(b, differences(base, a)):
                found.update(each.term for each in differences(merged, terms))
        return sorted(found)

    def append(self, model: type[AnyEntry], **content: Any) -> None:
        self._link(model(at=now(), previous=None, hash="", **content))

    def replay(self, entry: AnyEntry) -> None:
        """Put an entry of another branch at the end."""
        original = entry.replays or Original(hash=entry.hash, previous=entry.previous or "")
        content = entry.model_dump(exclude_unset=True) | {"replays": original}
        number = {} if isinstance(entry, Seal) else {"number": len(self.versions) + 1}
        self._link(type(entry).model_validate(content | number))

    def _link(self, entry: AnyEntry) -> None:
        entry.previous = self.entries[-1].hash if self.entries else None
        entry.hash = entry.content_hash()
        self.entries.append(entry)
        for cached in set(vars(self)) - set(Lock.model_fields):
            del vars(self)[cached]
