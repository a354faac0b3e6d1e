"""A throwaway copy of a study, and the ways in which a drill can alter it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from studylock.pipeline.scores.earlier_scores import scores_of
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.document import Document, Plain
from studylock.specs.entries import Amendment
from studylock.specs.folder import Folder
from studylock.specs.lock import Lock
from studylock.specs.models import Model
from studylock.warehouse.database import Row
from studylock.warehouse.evidence import describe
from studylock.warehouse.manifest import Manifest, Stage
from studylock.warehouse.tables import TABLES


class NotApplicable(Exception):
    """A fault cannot be planted in this study. With no message, the study lacks the part."""


def need(value: Any, otherwise: str = "") -> Any:
    if not value:
        raise NotApplicable(otherwise)
    return value


class _Moved(Folder):
    """A study that was moved under its `root`, as were the absolute paths in its specs."""

    def inside(self, path: str | Path, start: Path | None = None) -> Path:
        assert self.root
        outside = Path(path).is_absolute() and not Path(path).is_relative_to(self.root)
        return super().inside(_moved(path, self.root) if outside else path, start)


def _moved(path: str | Path, scratch: Path) -> Path:
    """Links are not followed, so that a file's copy lies where a spec asks for it."""
    return scratch.joinpath(*Path(os.path.normpath(Path(path).absolute())).parts[1:])


class Copy:
    def __init__(self, original: Folder, scratch: Path) -> None:
        """Holds just the files that an audit of `original` read, laid out as they were."""
        allowed = [top.resolve() for top in (original.path, original.root) if top]
        for path in map(Path, original.stamps):
            if path.is_file() and any(path.resolve().is_relative_to(top) for top in allowed):
                _moved(path, scratch).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, _moved(path, scratch))
        self._scratch = scratch
        self.folder: Folder = _Moved(_moved(original.path, scratch), scratch, original.rehearsal)
        self.altered: list[tuple[Stage, str]] = []

    @cached_property
    def workspace(self) -> Workspace:
        """The study as it stood when this was first asked for; later changes do not show."""
        return Workspace.open(self.folder)

    @cached_property
    def main_score(self) -> tuple[str, float]:
        """The first condition's first headline metric that has a value, and that value."""
        first, protocol = self.workspace.protocol.conditions[0], self.workspace.protocol
        scores, names = scores_of(self.workspace, {first}), protocol.headline(first.dataset)
        values = {
            name: scores.get((*first, "benchmark", name), {}).get("estimate") for name in names
        }
        return next(
            ((name, value) for name, value in values.items() if value is not None), (names[0], 0.0)
        )

    @property
    def metric(self) -> str:
        return self.main_score[0]

    def stage(self, table: str, suits: Callable[[Model], object] = lambda _: True) -> Stage:
        """The first stage that has this table, and a model that suits if it has one."""
        models = self.workspace.protocol.models
        for stage in self.workspace.plan.stages:
            condition = stage.condition
            if table in stage.tables and (not condition or suits(models[condition.model])):
                return stage
        raise NotApplicable

    def decisions_on(self, dataset: str) -> list[Stage]:
        stages = self.workspace.plan.decisions.values()
        return list(need([stage for stage in stages if stage.dataset == dataset]))

    def other_label(self, stage: Stage, label: str | None) -> str:
        """Another truth, which is also a valid answer. With no labels, it is another unit's."""
        labels = self.workspace.protocol.datasets[stage.dataset].choices
        if not labels:
            labels = self.read(self.decisions_on(stage.dataset)[0], "decisions")[
                "truth"
            ].to_pylist()
        return str(need([other for other in labels if other != label])[0])

    def other_answer(self, stage: Stage, row: Row) -> Row:
        """A change to a decision that leaves it well formed."""
        if self.workspace.protocol.task(stage.dataset).has_choices:
            return {"choice": self.other_label(stage, row["choice"])}
        given = self.read(stage, "decisions")["prediction"].drop_null().to_pylist()
        return {"prediction": need([other for other in given if other != row["prediction"]])[0]}

    def path(self, stage: Stage, table: str) -> Path:
        return stage.file(self.folder, f"{table}.parquet")

    def read(self, stage: Stage, table: str) -> pa.Table:
        return pq.read_table(self.path(stage, table), schema=TABLES[table].schema)

    def write(self, stage: Stage, table: str, rows: pa.Table) -> None:
        pq.write_table(rows, self.path(stage, table))
        self.altered.append((stage, table))

    def empty(self, table: str) -> None:
        stage = self.stage(table)
        self.write(stage, table, self.read(stage, table).slice(0, 0))

    def edit(
        self, stage: Stage, table: str, change: Callable[[Row], Row | list[Row]], where: Any = None
    ) -> Row:
        """Update the first matching row, or replace it with a list of rows. Returns the old row."""
        rows = self.read(stage, table)
        numbered = rows.append_column("_row", pa.array(range(len(rows))))
        matching = numbered if where is None else numbered.filter(where)
        [old] = need(matching.slice(0, 1).to_pylist())
        position, changed = old.pop("_row"), change(old)
        new_rows = changed if isinstance(changed, list) else [old | changed]
        new = pa.Table.from_pylist(new_rows, rows.schema)
        self.write(stage, table, pa.concat_tables([rows[:position], new, rows[position + 1 :]]))
        return dict(old)

    def of_unit(self, unit: str) -> Any:
        return pc.field("unit") == unit

    def update_manifest(self) -> None:
        manifest = Manifest.read(self.folder)
        for stage, table in self.altered:
            record = need(manifest.record_of(stage))
            if self.path(stage, table).exists():
                record.tables |= describe({table: pq.read_table(self.path(stage, table))})
            else:
                del record.tables[table]
        manifest.write(self.folder)

    def edit_yaml(self, name: str, change: Callable[[dict[str, Any]], object]) -> None:
        path = self.folder.path / name
        data = Document.read(path).data if path.exists() else {}
        change(data)
        path.write_text(_yaml(data) + "\n", encoding="utf-8")

    def edit_lock(self, change: Callable[[Lock], object], rechain: bool = False) -> None:
        """With `rechain`, every hash of the lock and the manifest is made to fit again."""
        lock, manifest = Lock.read(self.folder.lock), Manifest.read(self.folder)
        change(lock)
        previous, renamed = None, dict[str, str]()
        for entry in lock.entries if rechain else ():
            for parent in entry.parents if isinstance(entry, Amendment) else ():
                parent.entry = renamed.get(parent.entry, parent.entry)
            if entry.replays:
                entry.replays.previous = renamed.get(entry.replays.previous, entry.replays.previous)
            old, entry.previous = entry.id, previous
            previous = entry.hash = entry.content_hash()
            renamed[old] = entry.id
        for record in manifest.records:
            record.lock = renamed.get(record.lock, record.lock)
        lock.write(self.folder.lock)
        manifest.write(self.folder)

    def commit(self) -> None:
        git = ["git", "-C", str(self._scratch)]
        git += ["-c", "user.name=drill", "-c", "user.email=drill@example.invalid"]
        git += ["-c", "commit.gpgsign=false", "-c", "core.hooksPath=none"]
        # Inside a git hook, these variables would point the commands at the user's own repository.
        env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        for arguments in ["init"], ["add", "--force", "."], ["commit", "-m", "Before the drill"]:
            subprocess.run(git + arguments, check=True, capture_output=True, env=env)


def _yaml(value: Any) -> str:
    """Flow style, with each scalar quoted or not as it was, since that can decide its type."""
    if isinstance(value, dict):
        pairs = (f"{_yaml(str(key))}: {_yaml(item)}" for key, item in value.items())
        return "{" + ",\n ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if isinstance(value, Plain) and re.fullmatch(r"-?[\w.][\w.+-]*", value):
        return value
    return json.dumps(value, ensure_ascii=False)
