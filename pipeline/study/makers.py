"""`made_by`: the code and the weights that a log comes from."""

import hashlib
from glob import iglob
from itertools import chain
from math import inf
from os.path import relpath
from pathlib import Path

from studylock.pipeline.study.time_stamps import STAMPS
from studylock.specs.entries import MadeBy
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.specs.hashing import digest
from studylock.specs.lock import Lock

CHECKOUT_SECONDS = 2


def hash_of(folder: Folder, pattern: str) -> str:
    """One for all the files that a pattern fits, with their names."""
    return digest({name: _file_hash(folder.inside(name)) for name in _files(folder, pattern)})


def newer_than(folder: Folder, patterns: list[str], logs: list[str]) -> list[str]:
    """The files that were saved after a log, by more than one checkout would explain."""
    times = (path.stat().st_mtime for path in map(folder.inside, logs) if path.exists())
    written = min(times, default=inf) + CHECKOUT_SECONDS
    names = (name for pattern in patterns for name in _files(folder, pattern))
    return sorted(name for name in names if folder.inside(name).stat().st_mtime > written)


def _files(folder: Folder, pattern: str) -> list[str]:
    folder.inside(pattern.partition("*")[0] or ".")  # before anything is listed
    # Unlike Path.glob, it passes over hidden folders, such as .venv. A folder stands for its files.
    plain = pattern.replace("[", "[[]")
    fitting = (iglob(one, root_dir=folder.path, recursive=True) for one in (plain, f"{plain}/**"))  # noqa: PTH207
    paths = map(folder.inside, chain(*fitting))
    files = {path for path in paths if path.is_file() and not _is_derived(folder, path)}
    if not files:
        raise InputError(
            f"made_by: no file fits {pattern!r}, from {folder.path}. "
            "Fix the pattern, which starts at that folder."
        )
    return [Path(relpath(path, folder.path)).as_posix() for path in files]


def _is_derived(folder: Folder, path: Path) -> bool:
    own = (folder.lock, folder.evidence, folder.path / STAMPS)
    return "__pycache__" in path.parts or any(
        path.resolve().is_relative_to(one.resolve()) for one in own
    )


def _file_hash(path: Path) -> str:
    """git may change a text's line endings on checkout. Like it, take a NUL to mean binary."""
    with path.open("rb") as file:
        is_text = b"\0" not in file.read(8000)
        file.seek(0)
        if not is_text:
            return hashlib.file_digest(file, "sha256").hexdigest()
        content = hashlib.sha256()
        for line in file:
            content.update(line.replace(b"\r\n", b"\n"))
        return content.hexdigest()


def sealed_hashes(lock: Lock, fingerprint: str, logs: list[str]) -> dict[str, dict[str, str]]:
    """By the hash of each of a stage's logs. A file or rows that were sealed before keep theirs."""
    if not (own := lock.seals.get(fingerprint)):
        return {}
    of_file: dict[str, dict[str, str]] = {own.inputs[log]: {} for log in logs if log in own.inputs}
    of_rows: dict[str, str] = {}
    for entry in (entry for entry in lock.entries if isinstance(entry, MadeBy)):
        seal = lock.seals.get(entry.fingerprint)
        if seal and seal is not own and seal.content == own.content:
            of_rows |= entry.hashes
        for file in of_file.keys() & set(entry.logs):
            of_file[file] |= entry.hashes
    return {file: of_rows | hashes for file, hashes in of_file.items()}


def seal_makers(
    lock: Lock, fingerprint: str, logs: list[str], hashes: dict[str, str], reason: str | None = None
) -> None:
    given = {"reason": reason} if reason else {}
    lock.append(MadeBy, entry="made_by", fingerprint=fingerprint, logs=logs, hashes=hashes, **given)
