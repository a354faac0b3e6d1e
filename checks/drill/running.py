"""`drill`: make each change to a fresh copy, audit it, and see what notices."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

from tqdm import tqdm

from studylock.checks.audit import run_gates
from studylock.checks.context import open_context
from studylock.checks.drill import (  # noqa: F401
    claim_faults,
    evidence_faults,
    harmless_changes,
    log_faults,
    manuscript_faults,
    model_faults,
    protocol_faults,
)
from studylock.checks.drill.catalogue import CHANGES, Change
from studylock.checks.drill.copy import Copy, NotApplicable, need
from studylock.pipeline.models.learner import Learner
from studylock.pipeline.runner import RunOptions
from studylock.pipeline.running import verify
from studylock.specs.errors import InputError, RunError, StudylockError
from studylock.specs.folder import Folder

NO_SUCH_PART = "this study has no such part"


@dataclass(frozen=True)
class Trial:
    name: str
    how: str
    result: str
    as_expected: bool = False
    harmless: bool = False
    tried: bool = True


def drill(folder: Folder, data: Path | None = None) -> list[Trial]:
    if failing := blocking_gates(folder):
        raise InputError(
            f"A drill needs a study that passes, and this one fails: {', '.join(failing)}."
        )
    with TemporaryDirectory(prefix="studylock-drill-") as scratch:
        if failing := blocking_gates(Copy(folder, Path(scratch)).folder):
            raise RunError(
                f"An untouched copy of the study fails {', '.join(failing)}, so a catch would mean "
                "nothing."
            )
    changes = tqdm(
        sorted(CHANGES, key=lambda each: each.rank), "drill", unit="change", disable=None
    )
    return [trial for change in changes for trial in trials(folder, change, data)]


def blocking_gates(folder: Folder, against: str | None = None) -> list[str]:
    """A gate that crashes blocks an audit too, but a drill does not count that as a catch."""
    with open_context(folder, against=against) as context:
        gates = run_gates(context, lenient=True)[0].gates
    return [
        gate.gate if gate.status == "fail" else f"{gate.gate} (crashed)"
        for gate in gates
        if gate.blocks
    ]


def trials(folder: Folder, change: Change, data: Path | None = None) -> Iterator[Trial]:
    """`folder` must have been audited, so that it knows its files."""
    try:
        with TemporaryDirectory(prefix="studylock-drill-") as scratch:
            yield from _trials(Copy(folder, Path(scratch)), change, data)
    except NotApplicable as why:
        yield Trial(change.name, "not tried", str(why) or NO_SUCH_PART, tried=False)
    except StudylockError as error:  # the other changes are still worth their results
        yield Trial(change.name, "", f"COULD NOT BE TRIED: {error}", harmless=not change.gate)


def _trials(copy: Copy, change: Change, data: Path | None) -> Iterator[Trial]:
    if change.gate == "history":
        need(not copy.folder.rehearsal, "a rehearsal has no history")
        need(which("git"), "only --against can catch it, with git")
        if change.before:
            change.before(copy)
        copy.commit()
    change.plant(copy)
    if change.gate in ("history", "verify"):
        copy.update_manifest()
        yield _forgery(copy, change, data)
        return
    yield _trial(copy, change, "as an accident" if change.gate else "harmless")
    if copy.altered:
        copy.update_manifest()
        yield _trial(copy, change, "manifest updated")


def _trial(copy: Copy, change: Change, how: str) -> Trial:
    gates = blocking_gates(copy.folder)
    if change.gate is None:
        return Trial(
            change.name,
            how,
            f"FALSE ALARM: {', '.join(gates)}" if gates else "no alarm",
            not gates,
            True,
        )
    result = f"caught by {', '.join(gates)}" if gates else "SLIPPED THROUGH"
    result += f", NOT BY {change.gate}" * (bool(gates) and change.gate not in gates)
    return Trial(change.name, how, result, change.gate in gates)


def _forgery(copy: Copy, change: Change, data: Path | None) -> Trial:
    """Nothing inside a study folder can be trusted to catch these."""
    if change.gate == "history":
        caught, means = "history" in blocking_gates(copy.folder, "HEAD"), "--against"
    else:
        stage = copy.altered[0][0]
        assert stage.condition
        if not copy.folder.rehearsal:
            need(data or stage.needs[0].inputs, "only verify can catch it; give --data to try")
            model = copy.workspace.protocol.models[stage.condition.model]
            assert isinstance(model, Learner)
            for library in model.libraries[len(Learner.libraries) :]:
                need(find_spec(library), f"only verify can catch it, with {library}")
        options = RunOptions(data, [stage.dataset], [stage.condition.model], jobs=1, folds=1)
        differences = verify(copy.folder, options).differences
        caught, means = any(each.startswith(stage.name) for each in differences), "verify"
    return Trial(
        change.name,
        "forged",
        f"caught only by {means}" if caught else f"SLIPPED THROUGH {means}",
        caught,
    )
