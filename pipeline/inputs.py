"""Whether a log or a table is still what was imported."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from glob import glob
from typing import TYPE_CHECKING, NamedTuple

from studylock.pipeline.runner import Job
from studylock.pipeline.workspace import Workspace
from studylock.specs.entries import READERS, Account, Seal
from studylock.specs.errors import InputError, RunError, StudylockError, Unaccounted, some
from studylock.specs.hashing import digest
from studylock.warehouse.manifest import Stage

if TYPE_CHECKING:
    import pyarrow as pa


class ChangedInput(NamedTuple):
    stage: Stage
    why: str
    successor: Stage | None = None
    """The next version of a tracked log, if `run` may take it in with no amendment."""
    error: StudylockError | None = None
    """What would stop a new import too, so that no amendment can help."""

    @property
    def shareable(self) -> str:
        """The cause of a failed import may quote a cell."""
        if not self.error:
            return self.why
        rule = f", since {self.error.rule}" if isinstance(self.error, Unaccounted) else ""
        file = self.stage.inputs[0] + (" or a file read with it" if self.stage.inputs[1:] else "")
        return f"{file} can no longer be imported{rule} (`studylock run` gives the cause)"


class Imports:
    """Each imported stage, set against its files, which are read where its seal is in doubt."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.changed: list[ChangedInput] = []
        """The stages whose files no longer give their sealed rows."""
        self.accounts: dict[Stage, Account] = {}
        reading = (stage for stage in workspace.plan.stages if stage.inputs)
        # A unit that is gone takes its attributes with it, and the unit is the news.
        for stage in sorted(reading, key=lambda stage: stage.kind == "attributes"):
            if seal := workspace.lock.seals.get(stage.fingerprint):
                self._examine(stage, seal)

    def _examine(self, stage: Stage, seal: Seal) -> None:
        if seal.account:
            self.accounts[stage] = seal.account
        now = self._workspace.input_hashes(stage)
        paths = [path for path in stage.inputs if seal.inputs.get(path) != now.get(path)]
        if not paths and (seal.readers >= READERS or stage.kind not in ("decisions", "units")):
            return
        try:
            self.changed += filter(None, [self._compared(stage, seal, paths)])
        except InputError as error:
            why = str(error)
            advice = "Mend the file, or restore it" if paths else "An earlier release let this pass"
            error.args = (f"{why.rstrip('.')}. {advice}.",)
            self.changed.append(ChangedInput(stage, why, error=error))
        except RunError as error:
            self.changed.append(ChangedInput(stage, str(error), error=error))

    def _compared(self, stage: Stage, seal: Seal, changed: list[str]) -> ChangedInput | None:
        workspace, runner = self._workspace, Job(self._workspace).runner(stage)
        tables, paths = runner.tables(stage), " or ".join((changed or stage.inputs)[:5])
        content, fix = workspace.seal_of(stage, tables), None
        if content != seal.content and seal.readers < READERS and stage.kind == "decisions":
            from studylock.pipeline.logs.outdated import fix_behind

            stored = workspace.table(stage, "decisions")
            fresh = tables["decisions"].select(stored.column_names)
            fix = fix_behind(workspace.protocol, stage.dataset, stored, fresh)
            content = content if fix else seal.content
        if content == seal.content:
            self.accounts |= runner.accounts
            return None
        upgraded = f"{paths} is read otherwise than by the release that imported it"
        upgraded += f": {fix}" if fix else ""
        model = workspace.protocol.models[stage.condition.model] if stage.condition else None
        if not (model and model.is_tracked):
            why = f"{paths} has changed since it was imported" if changed else upgraded
            return ChangedInput(stage, why)
        before, after = workspace.table(stage, stage.kind), tables[stage.kind]
        if stage.kind == "attributes":
            moved = _resliced(before, after)
            return ChangedInput(stage, f"{paths} is tracked, but {moved}") if moved else None
        if moved := _moved(before, after):
            if not model.has_units:
                _require_rows_in_place(paths, before, after)
            return ChangedInput(stage, f"{paths} is tracked, but {moved}")
        # By content, so that two branches never give two versions one folder.
        fingerprint = digest([stage.fingerprint, content])
        successor = replace(stage, fingerprint=fingerprint, origin=stage.first)
        return ChangedInput(stage, f"{paths} has a new version" if changed else upgraded, successor)


def unlisted_runs(workspace: Workspace) -> list[str]:
    """Files that fit a log's `path`, under a run that the protocol neither lists nor excludes."""
    models = [(workspace.protocol.models[c.model], c.dataset) for c in workspace.plan.decisions]
    found = _unread(workspace, (p for model, name in models for p in model.logs_of_any_run(name)))
    return sorted(found - {path for model, name in models for path in model.excluded_logs(name)})


def unlisted_parts(workspace: Workspace) -> list[str]:
    """Files that are numbered like a log's folds, where no count says that it is whole."""
    protocol = workspace.protocol
    uncounted = (c for c in protocol.conditions if not protocol.datasets[c.dataset].expected_units)
    patterns = (p for c in uncounted for p in protocol.models[c.model].logs_of_any_part(c.dataset))
    return sorted(_unread(workspace, patterns))


def unscored_seeds(workspace: Workspace) -> list[str]:
    models = [(workspace.protocol.models[c.model], c.dataset) for c in workspace.plan.decisions]
    return sorted(
        _unread(workspace, (p for m, name in models for p in m.logs_of_other_seeds(name)))
    )


def _unread(workspace: Workspace, patterns: Iterable[str]) -> set[str]:
    root = workspace.folder.path
    found = {path for pattern in patterns for path in glob(pattern, root_dir=root)}  # noqa: PTH207
    return found - {path for stage in workspace.plan.stages for path in stage.inputs}


def _require_rows_in_place(paths: str, before: "pa.Table", after: "pa.Table") -> None:
    """With no ids, versions are paired by position. Relabelling moves the counts of the truths."""
    old, new = (
        dict(zip(*rows.select(["unit", "truth"]).to_pydict().values(), strict=True))
        for rows in (before, after)
    )
    differing = sum(new.get(unit, truth) != truth for unit, truth in old.items())
    relabelled = (Counter(old.values()) - Counter(new.values())).total()
    explained = 2 * relabelled + len(old) // 20 if relabelled and len(old) == len(new) else 0
    if differing > explained:
        raise Unaccounted(
            f"{paths}: {differing:,} rows have another truth than the row in their place had, so "
            "its rows have moved. Put them in their old order, or give the log `fields.unit`",
            "a tracked log with no `unit` must keep its rows in their order",
        )


def _resliced(before: "pa.Table", after: "pa.Table") -> str | None:
    old, new = _spelt_alike(before), _spelt_alike(after)
    if not (differing := old ^ new):
        return None
    shared = set.intersection(*({unit for unit, _, _ in each} for each in (old, new, differing)))
    names = some(sorted({attribute for _, attribute, _ in differing}))
    return (
        f"{len(shared):,} of its units have another {names}" if shared else "its units have changed"
    )


def _spelt_alike(attributes: "pa.Table") -> set[tuple[str, str, str]]:
    rows = attributes.to_pylist()
    return {(r["unit"], r["attribute"] or "", (r["value"] or "").lower()) for r in rows}


def _moved(before: "pa.Table", after: "pa.Table") -> str | None:
    """What has changed of all that a new version must leave alone."""
    frozen = ["unit", "truth", "subject"]
    old, new = (
        rows.select(frozen).group_by(frozen).aggregate([]).to_pandas().set_index("unit")
        for rows in (before, after)
    )
    both = old.fillna("").join(new.fillna(""), how="inner", suffixes=("", "_now"))
    counts = {
        "dropped": len(old.index.difference(new.index)),
        "added": len(new.index.difference(old.index)),
        "with another truth": (both["truth"] != both["truth_now"]).sum(),
        "with another subject": (both["subject"] != both["subject_now"]).sum(),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    return f"its units have changed ({', '.join(parts)})" if parts else None


def staleness(workspace: Workspace) -> list[str]:
    """Why the evidence, and its scores, are not what the study's files would now give."""
    reasons = [change.shareable for change in Imports(workspace).changed]
    if workspace.changes:
        terms = some(change.term for change in workspace.changes)
        reasons.append(f"the protocol has changed since it was frozen ({terms})")
    return list(dict.fromkeys(reasons))
