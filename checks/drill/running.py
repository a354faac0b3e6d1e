"""`drill`: make each change to a fresh copy, audit it, and see what notices."""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

from joblib import Parallel, delayed
from tqdm import tqdm

from studylock.checks.audit import fails_alone, run_gates
from studylock.checks.context import Context
from studylock.checks.drill.alterations import NO_SUCH_PART, Alteration, Trial
from studylock.checks.drill.copy import Copy, NotApplicable, need
from studylock.checks.drill.forgeries import FORGERIES
from studylock.checks.drill.harmless_changes import HARMLESS
from studylock.checks.gate import built_in_gates
from studylock.checks.vetting import plug_in_gate
from studylock.pipeline.models.trained.kind import Learner
from studylock.pipeline.study.runner import RunOptions
from studylock.pipeline.study.running import verify
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.analyses import GateRule
from studylock.specs.errors import InputError, RunError, StudylockError
from studylock.specs.folder import Folder


def drill(folder: Folder, data: Path | None = None, jobs: int = 1) -> list[Trial]:
    if failing := blocking_gates(folder):
        raise InputError(
            f"A drill needs a study that passes, and this one fails: {', '.join(failing)}. "
            "`studylock audit` says why."
        )
    with TemporaryDirectory(prefix="studylock-drill-") as scratch:
        if failing := blocking_gates(Copy(folder, Path(scratch)).folder):
            raise RunError(
                f"An untouched copy of the study fails {', '.join(failing)}, so a catch would mean "
                "nothing. "
                "Give --root a folder that holds every file that the study reads."
            )
    planned = catalogue(folder)
    work = (delayed(trials)(folder, alteration, gate, data) for alteration, gate in planned)
    done = Parallel(jobs, return_as="generator")(work)
    return list(chain.from_iterable(tqdm(done, "drill", len(planned), unit="change", disable=None)))


def catalogue(folder: Folder | None = None) -> list[tuple[Alteration, str | None]]:
    """Each alteration with what must catch it: a gate, "verify", or None if it is harmless."""
    faults = {name: list(gate.faults) for name, gate in built_in_gates().items()}
    for rule in Workspace.open(folder).protocol.rules.values() if folder else ():
        if isinstance(rule, GateRule):
            faults["rules"] += getattr(plug_in_gate(rule), "faults", ())
    groups = [*faults.items(), ("verify", FORGERIES), (None, HARMLESS)]
    return [(alteration, gate) for gate, alterations in groups for alteration in alterations]


def blocking_gates(folder: Folder, against: str | None = None) -> list[str]:
    """A gate that crashes blocks an audit too, but a drill does not count that as a catch."""
    with Context.open(folder, against=against) as context:
        gates = run_gates(context, lenient=True)[0].gates
    blocking = (gate for gate in gates if gate.blocks)
    return [gate.gate if gate.status == "fail" else f"{gate.gate} (crashed)" for gate in blocking]


def is_caught(folder: Folder, gate: str) -> bool:
    with Context.open(folder) as context:
        return fails_alone(gate, context)


def trials(
    folder: Folder, alteration: Alteration, gate: str | None, data: Path | None = None
) -> list[Trial]:
    """`folder` must have been audited, so that it knows its files."""
    done = []
    try:
        with TemporaryDirectory(prefix="studylock-drill-") as scratch:
            for trial in _trials(Copy(folder, Path(scratch)), alteration, gate, data):
                done.append(trial)  # one by one, so that an error keeps the trials before it
    except NotApplicable as why:
        done.append(Trial(alteration.name, "not tried", str(why) or NO_SUCH_PART, tried=False))
    except StudylockError as error:  # the other changes are still worth their results
        done.append(Trial(alteration.name, "", f"COULD NOT BE TRIED: {error}", harmless=not gate))
    return done


def _trials(
    copy: Copy, alteration: Alteration, gate: str | None, data: Path | None
) -> Iterator[Trial]:
    if gate == "history":
        need(not copy.folder.rehearsal, "a rehearsal has no history")
        need(which("git"), "only --against can catch it, with git")
        if alteration.before:
            alteration.before(copy)
        copy.commit()
    alteration.plant(copy)
    if gate in ("history", "verify"):
        copy.update_manifest()
        yield _forgery(copy, alteration, gate, data)
        return
    yield _trial(copy, alteration, gate, "as an accident" if gate else "harmless")
    if copy.altered:
        copy.update_manifest()
        yield _trial(copy, alteration, gate, "manifest updated")


def _trial(copy: Copy, alteration: Alteration, gate: str | None, how: str) -> Trial:
    if gate and is_caught(copy.folder, gate):
        return Trial(alteration.name, how, f"caught by {gate}", as_expected=True)
    gates = ", ".join(blocking_gates(copy.folder))
    if gate is None:
        result = f"FALSE ALARM: {gates}" if gates else "no alarm"
        return Trial(alteration.name, how, result, as_expected=not gates, harmless=True)
    result = f"caught by {gates}, NOT BY {gate}" if gates else "SLIPPED THROUGH"
    return Trial(alteration.name, how, result)


def _forgery(copy: Copy, alteration: Alteration, gate: str | None, data: Path | None) -> Trial:
    """Try a fault that no audit of the folder alone can catch."""
    if gate == "history":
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
        caught, means = any(line.startswith(stage.name) for line in differences), "verify"
    result = f"caught only by {means}" if caught else f"SLIPPED THROUGH {means}"
    return Trial(alteration.name, "forged", result, caught)
