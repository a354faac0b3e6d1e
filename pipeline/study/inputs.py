"""Whether a log or a table is still what was imported."""

from dataclasses import replace
from typing import NamedTuple

from studylock.pipeline.scores.tracking import units
from studylock.pipeline.study.runner import Job
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.entries import READERS, Account, Seal
from studylock.specs.errors import InputError, RunError, StudylockError, Unaccounted, some
from studylock.specs.hashing import digest
from studylock.warehouse.manifest import Stage


class ChangedInput(NamedTuple):
    stage: Stage
    why: str
    successor: Stage | None = None
    """The next version of a tracked log, if `run` may take it in with no amendment."""
    error: StudylockError | None = None
    """An error that would stop a new import too, so that no amendment can help."""
    is_edited: bool = True
    """False if the file is unchanged, but this release reads it differently."""

    @property
    def redacted_reason(self) -> str:
        """The reason, without the cause of a failed import, which may quote a cell."""
        if not self.error:
            return self.why
        rule = f", since {self.error.rule}" if isinstance(self.error, Unaccounted) else ""
        file = self.stage.inputs[0] + (" or a file read with it" if self.stage.inputs[1:] else "")
        return f"{file} can no longer be imported{rule} (`studylock run` gives the cause)"


class Imports:
    """Compares each imported stage with its files, reading them only if its seal is in doubt."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.changed: list[ChangedInput] = []
        """The stages whose files no longer give their sealed rows."""
        self.accounts: dict[Stage, Account] = {}
        reading = (stage for stage in workspace.plan.stages if stage.inputs)
        # Attributes go last: a missing unit loses its attributes too, and the unit matters more.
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
            if change := self._compare(stage, seal, paths):
                self.changed.append(change)
        except InputError as error:
            why = str(error)
            advice = "Fix the file, or restore it" if paths else "An earlier release let this pass"
            error.args = (f"{why.rstrip('.')}. {advice}.",)
            self.changed.append(ChangedInput(stage, why, error=error))
        except RunError as error:
            self.changed.append(ChangedInput(stage, str(error), error=error))

    def _compare(self, stage: Stage, seal: Seal, changed: list[str]) -> ChangedInput | None:
        workspace, runner = self._workspace, Job(self._workspace).runner(stage)
        tables, paths = runner.tables(stage), " or ".join((changed or stage.inputs)[:5])
        content, fix = workspace.seal_of(stage, tables), None
        is_same = content == seal.content
        if not is_same and seal.readers < READERS and stage.kind == "decisions":
            from studylock.pipeline.models.log.outdated import reader_fix

            stored = workspace.table(stage, "decisions")
            fresh = tables["decisions"].select(stored.column_names)
            fix = reader_fix(workspace.protocol, stage.dataset, stored, fresh, exact=bool(changed))
            is_same = not fix
        if is_same:
            self.accounts |= runner.accounts
            return None
        upgraded = f"{paths} is read otherwise than by the release that imported it"
        upgraded += f": {fix}" if fix else ""
        if not (stage.condition and workspace.protocol.models[stage.condition.model].is_tracked):
            why = f"{paths} has changed since it was imported" if changed else upgraded
            return ChangedInput(stage, why, is_edited=bool(changed))
        before, after = workspace.table(stage, stage.kind), tables[stage.kind]
        if stage.kind == "attributes":
            moved = units.changed_attributes(before, after)
            return ChangedInput(stage, f"{paths} is tracked, but {moved}") if moved else None
        if moved := units.moved(before, after):
            if not workspace.protocol.models[stage.condition.model].has_units:
                units.require_rows_in_place(paths, before, after)
            return ChangedInput(stage, f"{paths} is tracked, but {moved}")
        # By content, so that two branches never give two versions one folder.
        fingerprint = digest([stage.fingerprint, content])
        successor = replace(stage, fingerprint=fingerprint, origin=stage.first)
        return ChangedInput(stage, f"{paths} has a new version" if changed else upgraded, successor)


def staleness(workspace: Workspace) -> list[str]:
    """Why the evidence, and its scores, are not what the study's files would now give."""
    reasons = [change.redacted_reason for change in Imports(workspace).changed]
    if workspace.changes:
        terms = some(change.term for change in workspace.changes)
        reasons.append(f"the protocol has changed since it was frozen ({terms})")
    return list(dict.fromkeys(reasons))
