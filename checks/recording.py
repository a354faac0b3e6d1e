"""A new study that is frozen and recorded at once, as `evaluate` and `check` make it."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from shutil import rmtree
from typing import Any

from studylock.checks import vetting
from studylock.pipeline.drafts import starting
from studylock.pipeline.drafts.writing import protocol_text
from studylock.pipeline.study import freezing, runner, running
from studylock.specs.folder import Folder


def save_study(
    folder: Folder, terms: dict[str, Any], files: Mapping[str, starting.Content]
) -> None:
    """If any step fails, what it made is taken away again."""
    # Through a folder that is not there yet, `new/..` would seem not to exist either.
    folder = replace(folder, path=folder.path.resolve())
    contents = {"protocol.yaml": protocol_text(terms), "claims.yaml": starting.CLAIMS, **files}
    written = [
        folder.path / name for name in (*contents, "protocol.lock", "evidence", ".studylock")
    ]
    made = {path for one in written for path in (one, *one.parents) if not os.path.lexists(path)}
    with ExitStack() as undoing:
        for path in made:
            undoing.callback(_remove, path)
        starting.create(folder.path, contents)
        freezing.freeze(folder, vetting.problems)
        running.run(folder, runner.RunOptions())
        undoing.pop_all()


def _remove(path: Path) -> None:
    if path.is_dir():
        rmtree(path)
    elif path.exists():
        path.unlink()
