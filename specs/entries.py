"""What a lock holds: frozen versions, amendments, seals and waivers."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field

from studylock.specs.base import Spec
from studylock.specs.hashing import digest
from studylock.specs.migration import migrated
from studylock.specs.protocol import Protocol
from studylock.specs.stored import parse_json
from studylock.specs.terms import ABSENT, Difference, Terms, differences, leaves, with_value


class Original(Spec):
    """An entry as a branch wrote it, before a merge put it after those of another."""

    hash: str
    previous: str


class Entry(Spec):
    at: str
    previous: str | None
    hash: str
    replays: Original | None = None

    @property
    def id(self) -> str:
        """The hash by which records and other entries refer to it, which survives a merge."""
        return self.replays.hash if self.replays else self.hash

    def content_hash(self) -> str:
        # Only what the file holds, so that a key from a later release moves no hash.
        return digest(self.model_dump(mode="json", exclude_unset=True, exclude={"hash"}))


READERS = 2
"""Raise it when files that were once imported would now be refused, or give other rows."""


class Account(Spec):
    """What became of a log's rows. Those that are not left out are its decisions."""

    in_files: int
    left_out: dict[str, int]
    """By the key of the protocol that leaves them out."""


class Seal(Entry):
    entry: Literal["seal"]
    stage: str
    fingerprint: str
    content: str
    inputs: dict[str, str]
    """The bytes that were read. If they differ later, the content decides."""
    origin: str | None = None
    """For a later version of a tracked log, the fingerprint of the first."""
    readers: int = 1
    """The version of the code that read its inputs. What an earlier one read is read again."""
    account: Account | None = None


class MadeBy(Entry):
    """The hashes of the files that a sealed log comes from."""

    entry: Literal["made_by"]
    fingerprint: str
    logs: list[str]
    """The hashes of those of its files that this is about."""
    hashes: dict[str, str]
    """One for each pattern of `made_by`."""
    reason: str | None = None
    """Why the files have changed, and the log has not."""


class Waiver(Entry):
    """A rule's failure, accepted for these very decisions and no later ones."""

    entry: Literal["waiver"]
    rule: str
    reason: str
    fingerprints: list[str]


class Forgotten(Spec):
    """Terms under which results were seen, in a lock that was then thrown away."""

    terms: dict[str, Any]
    inputs_changed: list[str]
    evidence_existed: list[str]
    sealed: dict[str, str]
    """Each stage's content."""

    @cached_property
    def protocol(self) -> Protocol:
        return parse_json(Protocol, json.dumps(migrated(self.terms)), "an earlier protocol.lock")


class Parent(Spec):
    """The entry that a version follows, and the evidence by then. A merge has one for each side."""

    entry: str
    evidence_existed: list[str] = Field(default_factory=list)
    """The stages that had recorded anything, apart from those that earlier entries name."""
    evidence_hashes: dict[str, str] = Field(default_factory=dict)
    """Of each recorded stage that the version supersedes, which pins it."""


class Change(Spec):
    term: str
    before: Any
    after: Any


class Version(Entry):
    """All of the terms. A lock stores its first version so, and format 1 stored each."""

    entry: Literal["version"]
    number: int
    reason: str | None
    """None for the first freeze, and for a merge that keeps every change of both sides."""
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
    forgotten: list[Forgotten] = Field(default_factory=list)
    """For a study that is frozen again: what git shows that its earlier locks knew."""

    @property
    def decisions_existed(self) -> set[str]:
        return decision_stages(self.evidence_existed)

    @cached_property
    def protocol(self) -> Protocol:
        text = json.dumps(migrated(self.terms))
        return parse_json(Protocol, text, f"protocol.lock, version {self.number}")

    @cached_property
    def migrated(self) -> set[str]:
        """The terms that did not exist when this version was frozen, and that migration adds."""
        frozen = {path for path, _, _ in leaves(self.terms)}
        return {path for path, _, _ in leaves(migrated(self.terms))} - frozen

    def changed_since(self, last: "Version") -> list[str]:
        """The terms that differ from `last`, as the release that wrote this version saw them."""
        before = migrated(last.terms) if self.terms == migrated(self.terms) else last.terms
        return [change.term for change in differences(before, self.terms)]


class NewTerm(Spec):
    term: str
    keys: list[str] | None = Field(default=None, min_length=1)
    """The parts of `term`, where one of them holds a dot."""
    value: Any = None
    """Left out if the term is removed."""

    @classmethod
    def of(cls, change: Difference) -> Self:
        dotted = {"keys": list(change.keys)} if "." in "".join(change.keys) else {}
        value = {} if change.removed else {"value": change.after}
        return cls.model_validate({"term": change.term, **dotted, **value})

    def applied_to(self, terms: Terms) -> Terms:
        value = self.value if "value" in self.model_fields_set else ABSENT
        return with_value(terms, tuple(self.keys or self.term.split(".")), value)


class Amendment(Entry):
    """A later version, as what it changes in the version of its first parent."""

    entry: Literal["amendment"]
    number: int
    reason: str | None
    parents: list[Parent] = Field(min_length=1)
    changes: list[NewTerm] = Field(default_factory=list)
    inputs_existed: list[str] = Field(default_factory=list)
    """Apart from those that earlier entries name."""
    inputs_changed: list[str] = Field(default_factory=list)
    analyses: dict[str, str] = Field(default_factory=dict)
    """The hashes of those that it changes."""
    defaulted: dict[str, bool] = Field(default_factory=dict)
    """The terms that the file now leaves out, and those that it no longer does."""

    def in_full(self, earlier: list[Version], sealed: Iterable[str]) -> Version:
        """The whole version, from its parents' versions and the stages sealed before it."""
        last, terms = earlier[0], earlier[0].terms
        for change in self.changes:
            terms = change.applied_to(terms)
        hashes = last.analyses | self.analyses
        left_out = dict.fromkeys(last.defaulted, True) | self.defaulted
        sources: list[Version | Parent] = [*earlier, *self.parents]
        evidence = set(sealed).union(*(source.evidence_existed for source in sources))
        inputs = set(self.inputs_existed).union(*(version.inputs_existed for version in earlier))
        return Version(
            **self.model_dump(include={*Entry.model_fields, "number", "reason", "inputs_changed"}),
            entry="version",
            changes=[
                Change(term=change.term, before=change.before, after=change.after)
                for change in differences(migrated(last.terms), migrated(terms))
            ],
            evidence_existed=sorted(evidence),
            inputs_existed=sorted(inputs),
            analyses={name: hashes.get(name, "") for name in terms.get("analyses") or ()},
            defaulted=[term for term, is_left_out in left_out.items() if is_left_out],
            terms=terms,
        )


Frozen = Version | Amendment
"""The entries that set terms."""


def decision_stages(stages: Iterable[str]) -> set[str]:
    """The stages that hold decisions. A change after these is post hoc."""
    return {stage for stage in stages if stage.startswith("decisions/")}
