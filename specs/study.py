"""A study folder, read: the protocol as written, the one it extends, and the lock."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from studylock.specs import limits
from studylock.specs.base import Names, validate
from studylock.specs.document import Document, Key
from studylock.specs.errors import InputError, suggest
from studylock.specs.folder import BUNDLED, Folder
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol
from studylock.specs.registry import registered
from studylock.specs.tasks import metric_names
from studylock.specs.terms import Difference, Terms, differences, leaves, merge

# These describe a protocol and decide no result, so changing them is no deviation.
DESCRIPTIVE = ("title", "extends", "deviations", "conventions")


@dataclass
class Study:
    folder: Folder
    document: Document
    written: Protocol
    written_base: Protocol | None
    lock: Lock

    @classmethod
    def read(cls, folder: Folder, lock: Lock | None = None) -> "Study":
        document, base = _resolve(folder, folder.inside("protocol.yaml"))
        return cls(folder, document, _protocol(document), base, lock or Lock.read(folder.lock))

    @property
    def protocol(self) -> Protocol:
        """The terms in force: the frozen ones, even when the file has moved on."""
        return self.lock.versions[-1].protocol if self.lock.versions else self.written

    @cached_property
    def base(self) -> Protocol | None:
        """The protocol that this one extends, under the defaults that this one froze."""
        return self.written_base and Protocol.model_validate(self._pinned(self.written_base))

    @cached_property
    def terms(self) -> Terms:
        return self._pinned(self.written)

    @property
    def changes(self) -> list[Difference]:
        """How the file differs from the last frozen version."""
        return list(differences(self.protocol.resolved(), self.terms)) if self.lock.versions else []

    def _pinned(self, written: Protocol) -> Terms:
        """What a file leaves out keeps the value that it had when frozen."""
        terms = written.resolved()
        if self.lock.versions:
            last = self.lock.versions[-1]
            kept = set(defaulted(written)) & {*last.defaulted, *last.migrated}
            frozen = {path: holder for path, holder, _ in leaves(self.protocol.resolved())}
            for path, holder, key in leaves(terms):
                # These defaults follow from the kind and from the estimator.
                follows = key in ("kind", "reproduce")
                old = frozen.get(path) if path in kept and not follows else None
                if old and old.get("kind") == holder.get("kind"):
                    holder[key] = old[key]
            self._keep_first_use(terms)
        return terms

    def _keep_first_use(self, terms: Terms) -> None:
        """A hash that a bundled study has gained since is no change to one that extends it."""
        frozen = self.protocol.resolved()["datasets"]
        for name, dataset in terms["datasets"].items():
            files = dataset.get("source", {}).get("files", {})
            for file, pinned in frozen.get(name, {}).get("source", {}).get("files", {}).items():
                if pinned == "first_use" and file in files:
                    path = self.document.place("datasets", name, "source", "files", file).path
                    if path != self.document.path and Path(path).is_relative_to(BUNDLED):
                        files[file] = pinned

    def unlisted_deviations(self) -> list[tuple[Key, str]]:
        if self.base is None:
            return []
        pinned = Protocol.model_validate(self.terms)
        changes = list(differences(self.base.resolved(*DESCRIPTIVE), pinned.resolved(*DESCRIPTIVE)))
        listed = {
            path: name
            for name, deviation in pinned.deviations.items()
            if deviation != self.base.deviations.get(name)
            for path in deviation.terms or []
        }
        # No file could have listed these: they did not exist when it was frozen.
        added = self.lock.versions[-1].migrated if self.lock.versions else set()
        # Nor need it list the defaults that come with a new dataset's task.
        stated = self.document.data.get("scoring") or {}
        added = added | {
            change.term
            for change in changes
            if change.keys[0] == "scoring"
            and change.before is None
            and change.keys[1] not in stated
        }
        unlisted: list[tuple[Key, str]] = [
            (change.keys, f"differs from {pinned.extends}; list it under `deviations`")
            for change in changes
            if change.term not in added and not any(map(change.lies_under, listed))
        ]
        return unlisted + [
            (("deviations", name), f"{path} does not differ from {pinned.extends}")
            for path, name in listed.items()
            if not any(change.lies_under(path) for change in changes)
        ]


def defaulted(written: Protocol) -> list[str]:
    """The terms that a file leaves out."""
    as_given = written.model_dump(exclude_unset=True, exclude_none=True)
    stated = {path for path, _, _ in leaves(as_given)}
    return [path for path, _, _ in leaves(written.resolved()) if path not in stated]


def parent_file(folder: Folder, document: Document, depth: int) -> Path | None:
    """The file of the same name in the study that this one extends."""
    name = document.data.get("extends")
    if not isinstance(name, str):
        return None
    place = document.place("extends")
    if depth >= limits.EXTENDS_DEPTH:
        raise InputError(
            f"{place}: extends: a cycle, or over {limits.EXTENDS_DEPTH} levels; "
            "have it extend a study that stands alone"
        )
    file = "claims.yaml" if document.path.name != "protocol.yaml" else "protocol.yaml"
    bundled = sorted(study.name for study in BUNDLED.iterdir())
    if name in bundled:
        return folder.watch(BUNDLED / name / file)
    path = folder.inside(Path(name) / file, document.path.parent)
    if not path.is_file():
        raise InputError(
            f"{place}: extends: {name!r} is neither a folder with a {file} "
            f"nor a bundled study ({', '.join(bundled)})"
        )
    return path


def _resolve(folder: Folder, path: Path, depth: int = 0) -> tuple[Document, Protocol | None]:
    document = Document.read(path)
    document.require_filled_in()
    parent = parent_file(folder, document, depth)
    if parent is None:
        return document, None
    inherited, _ = _resolve(folder, parent, depth + 1)
    document.data = merge(inherited.data, document.data)
    document.places = inherited.places | document.places
    return document, _protocol(inherited)


def _protocol(document: Document) -> Protocol:
    protocol = validate(Protocol, document, names_in([document.data]))
    refuse(document, [*protocol.conflicts(), *_undescribed(document, protocol)])
    return protocol


def protocol_from(terms: dict[str, Any]) -> Protocol:
    """From terms that are in no file. An error then has only its key to go by."""
    document = Document.of(terms)
    try:
        return _protocol(document)
    except InputError as error:
        raise InputError(str(error).replace(f"{document.place()}: ", "")) from None


def _undescribed(document: Document, protocol: Protocol) -> Iterator[tuple[Key, str]]:
    """An extended study may describe what this one has dropped."""
    representations = {"native", *(condition.representation for condition in protocol.conditions)}
    parts: dict[str, Collection[str]] = {
        "datasets": protocol.datasets,
        "models": protocol.models,
        "representations": representations,
    }
    for section, known in parts.items():
        for name in getattr(protocol.about, section, ()):
            if name not in known and document.place("about", section, name).path == document.path:
                problem = f"the protocol has no such part; {suggest(name, known)}"
                yield ("about", section, name), problem


def refuse(document: Document, problems: list[tuple[Key, str]]) -> None:
    lines = [f"{document.place(*key)}: {'.'.join(map(str, key))}: {text}" for key, text in problems]
    if lines:
        raise InputError("\n".join(dict.fromkeys(lines)))


def names_in(protocols: list[dict[str, Any]]) -> Names:
    """What may be referred to. It reads unvalidated data, so that all errors come at once."""

    def section(*path: str) -> dict[str, dict[str, Any]]:
        specs: dict[str, dict[str, Any]] = {}
        for part in protocols:
            for key in path:
                part = part[key] if isinstance(part.get(key), dict) else {}
            specs |= {name: spec if isinstance(spec, dict) else {} for name, spec in part.items()}
        return specs

    tasks = (str(dataset.get("task")) for dataset in section("datasets").values())
    metrics = metric_names(*(task for task in tasks if task in registered("tasks")))
    models = section("models")
    representations, conditions = {"native"}, []
    for name, model in models.items():
        stated = model.get("representation") or "native"
        for representation in map(str, stated if isinstance(stated, list) else [stated]):
            representations.add(representation)
            conditions.append(name if representation == "native" else f"{name}/{representation}")
    fusions = [name for name, spec in section("analyses").items() if spec.get("kind") == "fusion"]
    return {
        "dataset": list(section("datasets")),
        "model": list(models),
        "model or fusion": [*models, *fusions],
        "representation": sorted(representations),
        "condition": conditions,
        "base metric": list(metrics),
        "metric": [*metrics, *section("scoring", "variants")],
    }
