"""A new study that is frozen and recorded at once, as `evaluate` and `check` make it."""

from collections.abc import Mapping
from contextlib import ExitStack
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
    texts = {"protocol.yaml": protocol_text(terms), "claims.yaml": starting.CLAIMS}
    made = [
        folder.path / name
        for name in (*texts, *files, "protocol.lock", "evidence", ".studylock", "logs", "")
    ]
    made = [path for path in made if not path.exists()]
    starting.create(folder.path, {**texts, **files})
    with ExitStack() as undoing:
        for path in made:
            undoing.callback(_remove, path)
        freezing.freeze(folder, vetting.problems)
        running.run(folder, runner.RunOptions())
        undoing.pop_all()


def _remove(path: Path) -> None:
    if path.is_dir():
        rmtree(path)
    else:
        path.unlink(missing_ok=True)
