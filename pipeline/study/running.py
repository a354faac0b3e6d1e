"""`run` records what the plan calls for and the evidence lacks. `verify` executes it again."""

import logging
import shutil
from dataclasses import replace

from studylock.pipeline.models.log.unread import Unscored
from studylock.pipeline.study.freezing import require_frozen, require_unchanged
from studylock.pipeline.study.inputs import Imports
from studylock.pipeline.study.makers import newer_than
from studylock.pipeline.study.plan import Plan
from studylock.pipeline.study.runner import Job, RunOptions
from studylock.pipeline.study.verification import Verification
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import InputError, some, suggest
from studylock.specs.folder import Folder
from studylock.specs.lock import Lock
from studylock.warehouse.manifest import Stage


def run(folder: Folder, options: RunOptions) -> list[str]:
    """Returns the names of the stages that it recorded."""
    real = Workspace.open(replace(folder, rehearsal=False))
    require_frozen(real)
    require_unchanged(real)
    _select(real.plan, options)  # refuses unknown names before anything is written
    with folder.writing():
        if folder.rehearsal:
            _begin_rehearsal(real, folder)
        workspace = Workspace.open(folder)
        workspace.finish_records()
        successors = {}
        if unscored := Unscored(workspace).runs():
            logging.getLogger("studylock").warning(
                "the audit will fail until these are under `runs` or `excluded_runs`: %s",
                some(unscored),
            )
        for stage, why, successor, error, is_edited in Imports(workspace).changed:
            if error:
                raise error
            if not successor:
                advice = "Restore it, or allow" if is_edited else "Allow"
                raise InputError(
                    f"{why.rstrip('.')}. {advice} a new import: "
                    f"studylock amend {real.folder.argument} --reason TEXT"
                )
            successors[stage] = successor
        wanted = [successors.get(stage, stage) for stage in _select(workspace.plan, options)]
        pending = [stage for stage in wanted if not workspace.on_disk(stage)]
        for stage in wanted:
            if stage not in pending:  # a kill can fall between a record and its journal's removal
                workspace.journal(stage).path.unlink(missing_ok=True)
        _warn_of_stale_logs(workspace, pending)
        _record(Job(workspace, options), pending)
        workspace.seal_new_makers([stage for stage in wanted if workspace.makers(stage)])
        return [stage.name for stage in pending]


def _warn_of_stale_logs(workspace: Workspace, pending: list[Stage]) -> None:
    """A file's time is too weak a sign to fail on, and an audit in CI cannot see it."""
    for stage in filter(workspace.makers, pending):
        assert stage.condition
        logs = workspace.protocol.models[stage.condition.model].logs(stage.dataset)
        if newer := newer_than(workspace.folder, workspace.makers(stage), logs):
            logging.getLogger("studylock").warning(
                "%s was saved after %s. If that changed the model, evaluate and run again.",
                some(newer),
                some(logs),
            )


def _record(job: Job, pending: list[Stage]) -> None:
    names = dict.fromkeys(stage.runner for stage in pending)
    runners = [job.runner(*(stage for stage in pending if stage.runner == name)) for name in names]
    for runner in runners:
        runner.check()
    for runner in runners:
        runner.read()
    for name, population in job.populations.items():
        job.workspace.check_seal(job.workspace.plan.units[name], population.tables())
    for runner in sorted(runners, key=lambda runner: runner.turn):
        runner.record()


def verify(folder: Folder, options: RunOptions) -> Verification:
    workspace, result = Workspace.open(folder), Verification()
    require_frozen(workspace)
    require_unchanged(workspace)
    job = Job(workspace, options)
    for stage in _select(workspace.plan, options):
        job.runner(stage).verify(stage, result)
    if not result.compared and not result.differences:
        raise InputError(
            "There is nothing here that can be executed again. "
            "`studylock audit` checks what was recorded."
        )
    return result


def _select(plan: Plan, options: RunOptions) -> list[Stage]:
    """The stages of the chosen datasets and models, with the stages that they need."""
    protocol, datasets, models = plan.protocol, options.datasets, options.models
    for noun, names, known in (
        ("dataset", datasets, protocol.datasets),
        ("model", models, protocol.models),
    ):
        for name in names:
            if name not in known:
                raise InputError(f"The protocol has no {noun} {name!r}; {suggest(name, known)}")
    if not datasets and not models:
        return plan.stages
    wanted = [
        stage
        for condition, stage in plan.decisions.items()
        if condition.dataset in (datasets or protocol.datasets)
        and condition.model in (models or protocol.models)
    ]
    if not wanted:
        raise InputError(
            "The protocol runs none of those models on those datasets. Check --model and --dataset."
        )
    for noun, names in ("dataset", datasets), ("model", models):
        used = {getattr(stage.condition, noun) for stage in wanted}
        if unused := [name for name in names if name not in used]:
            raise InputError(
                f"--{noun} {unused[0]} goes with none of the others that you named. Leave it out."
            )
    for stage in wanted:  # grows as it goes, so needs of needs are reached
        wanted.extend(need for need in stage.needs if need not in wanted)
    sources = {(stage.dataset, stage.condition) for stage in wanted}
    wanted += (stage for stage in plan.attributes if (stage.dataset, stage.condition) in sources)
    return [stage for stage in plan.stages if stage in wanted]


def _begin_rehearsal(real: Workspace, folder: Folder) -> None:
    """A rehearsal has a lock of its own, which starts over when the real one is amended."""
    version = real.lock.versions[-1]
    rehearsed = Lock.read(folder.lock).versions
    if [(old.terms, old.at) for old in rehearsed] == [(version.terms, version.at)]:
        return
    shutil.rmtree(folder.lock.parent, ignore_errors=True)
    start = version.model_copy(
        update={
            "number": 1,
            "reason": None,
            "previous": None,
            "replays": None,
            "changes": [],
            "evidence_existed": [],
            "evidence_hashes": {},
            "inputs_changed": [],
        }
    )
    start.hash = start.content_hash()
    Lock(entries=[start]).write(folder.lock)
