"""Whether a log or a table is still what was imported."""

from collections.abc import Iterator
from dataclasses import replace
from glob import glob
from typing import TYPE_CHECKING, NamedTuple

from studylock.pipeline.runner import Job
from studylock.pipeline.workspace import Workspace
from studylock.specs.entries import Seal
from studylock.specs.errors import InputError, RunError, StudylockError, some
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


def changed_inputs(workspace: Workspace) -> Iterator[ChangedInput]:
    """Each imported stage whose files no longer give its sealed rows."""
    reading = (each for each in workspace.plan.stages if each.inputs)
    # A unit that is gone takes its attributes with it, and the unit is the news.
    for stage in sorted(reading, key=lambda each: each.kind == "attributes"):
        seal = workspace.lock.seals.get(stage.fingerprint)
        if seal and seal.inputs != (now := workspace.input_hashes(stage)):
            paths = [each for each in stage.inputs if seal.inputs.get(each) != now.get(each)]
            try:
                yield from _compared(workspace, stage, seal, " or ".join(paths[:5]))
            except InputError as error:
                advice = f"{str(error).rstrip('.')}. Mend the file, or restore it."
                yield ChangedInput(stage, str(error), error=InputError(advice))
            except RunError as error:
                yield ChangedInput(stage, str(error), error=error)


def unlisted_runs(workspace: Workspace) -> list[str]:
    """Files that fit a log's `path`, under a run that the protocol does not list."""
    found = {
        path
        for dataset, model, _ in workspace.plan.decisions
        for pattern in workspace.protocol.models[model].logs_of_any_run(dataset)
        for path in glob(pattern, root_dir=workspace.folder.path)  # noqa: PTH207
    }
    return sorted(found - {path for stage in workspace.plan.stages for path in stage.inputs})


def _compared(workspace: Workspace, stage: Stage, seal: Seal, paths: str) -> Iterator[ChangedInput]:
    tables = Job(workspace).runner(stage).tables(stage)
    if (content := workspace.seal_of(stage, tables)) == seal.content:
        return
    if not (stage.condition and workspace.protocol.models[stage.condition.model].is_tracked):
        yield ChangedInput(stage, f"{paths} has changed since it was imported")
    elif stage.kind == "attributes":
        if moved := _resliced(workspace.table(stage, stage.kind), tables[stage.kind]):
            yield ChangedInput(stage, f"{paths} is tracked, but {moved}")
    elif moved := _moved(workspace.table(stage, "decisions"), tables["decisions"]):
        yield ChangedInput(stage, f"{paths} is tracked, but {moved}")
    else:
        # By content, so that two branches never give two versions one folder.
        fingerprint = digest([stage.fingerprint, content])
        successor = replace(stage, fingerprint=fingerprint, origin=stage.first)
        yield ChangedInput(stage, f"{paths} has a new version", successor)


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
