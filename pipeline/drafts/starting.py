"""`init`: a new study folder."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from os.path import relpath
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from studylock.pipeline.study.freezing import freeze
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder

Content = str | Path | Callable[[Path], None]
"""A text, a file to copy, or what writes one."""
BLANK = """\
format: 1
title: My study
datasets:
  data:
    labels: [first, second]     # in the order that breaks ties
models:
  model:
    kind: log
    dataset: data
    path: logs/decisions.csv
    fields: {unit: id, truth: truth, choice: choice}
"""
CLAIMS = """\
# Each number that you print, mapped to the evidence that must yield it.
claims:
#  - id: accuracy
#    metric: accuracy
#    printed: 94.2%
"""


def copy_study(target: Path, source: Folder) -> None:
    """Copies the specs and freezes them afresh. The user is to record their own evidence."""
    paths = [source.inside(name) for name in ("protocol.yaml", "claims.yaml")]
    create(target, {path.name: path for path in paths if path.exists()}, frozen=True)


def draft_study(
    target: Path, log: Path | None, is_tracked: bool = False, made_by: Sequence[str] = ()
) -> list[str]:
    if log is None:
        create(target, {"protocol.yaml": BLANK, "claims.yaml": CLAIMS})
        return []
    from studylock.pipeline.drafts.draft import draft
    from studylock.pipeline.drafts.tracking import tracked

    resolved, study = log.resolve(), target.resolve()
    home = f"logs/{resolved.name if log.is_dir() else log.name}"
    if (log.is_dir() or is_tracked) and resolved.is_relative_to(study):  # it is read where it lies
        home = resolved.relative_to(study).as_posix()
    folder = home if log.is_dir() else PurePosixPath(home).parent.as_posix()
    patterns = [Path(relpath(pattern, target)).as_posix() for pattern in made_by]
    drafted = tracked(draft([log], folder), patterns, is_tracked)
    copy = target / home
    create(target, {"protocol.yaml": drafted.protocol, "claims.yaml": CLAIMS, **drafted.files})
    if copy.resolve() == resolved:
        return drafted.messages
    return [f"copied {log} whole to {copy}. Only that copy is read from now on.", *drafted.messages]


def create(target: Path, files: Mapping[str, Content], frozen: bool = False) -> None:
    """Writes or copies each file. Nothing appears unless all of it works."""
    if ".." in target.parts:  # `new/..` does not exist until `new` does
        target = target.resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file. Choose a folder.")
    for name in (*files, "protocol.lock", "evidence"):
        source = files.get(name)
        in_place = isinstance(source, Path) and (target / name).resolve() == source.resolve()
        if (target / name).exists() and (frozen or not in_place):
            raise InputError(f"{target / name} already exists. Choose another folder.")
        if blocking := [path for path in (target / name).parents if path.is_file()]:
            raise InputError(f"{blocking[0]} is a file. Choose another folder.")
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, draft / name)
            elif isinstance(content, str):
                (draft / name).write_text(content, encoding="utf-8")
            else:
                content(draft / name)
        if frozen:
            freeze(Folder(draft))
        for path in sorted(draft.rglob("*")):
            name = path.relative_to(draft).as_posix()
            if path.is_file() and not name.startswith(".") and not (target / name).exists():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(path, target / name)
