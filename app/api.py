"""One function for each command. Each imports only what it uses, so that small ones start fast."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from studylock.specs.errors import InputError
from studylock.specs.folder import Folder

if TYPE_CHECKING:
    from studylock.checks.audit import Audit
    from studylock.checks.claims.explanation import Explanation
    from studylock.checks.comparison import Comparison
    from studylock.checks.drill.running import Trial
    from studylock.pipeline.verification import Verification
    from studylock.specs.lock import Version
    from studylock.warehouse.query import Result

Where = str | Path


def _path(where: Where | None) -> Path | None:
    return None if where is None else Path(where)


def _find(study: Where, root: Where | None, rehearse: bool = False) -> Folder:
    return Folder.find(study, _path(root), rehearse)


def init(
    directory: Where, *, from_study: str | None = None, from_log: Where | None = None
) -> list[str]:
    """Start a study: a frozen copy of another, or a draft. Returns what the draft says."""
    from studylock.pipeline import starting

    if from_study and from_log:
        raise InputError("Give either --from or --from-log, not both.")
    if from_study:
        starting.copy_study(Path(directory), Folder.find(from_study))
        return []
    return starting.draft_study(Path(directory), _path(from_log))


def freeze(study: Where, *, root: Where | None = None) -> Version:
    """Freeze the protocol. Freezing it again, unchanged, does nothing."""
    from studylock.checks import vetting
    from studylock.pipeline import freezing

    return freezing.freeze(_find(study, root), vetting.problems)


def amend(study: Where, reason: str, *, root: Where | None = None) -> Version:
    """Record a change to a frozen protocol, or to a log or table that it has imported."""
    from studylock.checks import vetting
    from studylock.pipeline import freezing

    return freezing.amend(_find(study, root), reason, vetting.problems)


def run(
    study: Where,
    *,
    data: Where | None = None,
    datasets: Sequence[str] = (),
    models: Sequence[str] = (),
    jobs: int = -1,
    scheduler: str | None = None,
    rehearse: bool = False,
    max_usd: float | None = None,
    confirm: Callable[[str], bool] = lambda _: False,
    root: Where | None = None,
) -> list[str]:
    """Record missing evidence, and return the stages recorded. Paid requests need `confirm`."""
    from studylock.pipeline import runner, running

    options = runner.RunOptions(_path(data), datasets, models, jobs, scheduler, max_usd, confirm)
    return running.run(_find(study, root, rehearse), options)


def verify(
    study: Where,
    *,
    data: Where | None = None,
    datasets: Sequence[str] = (),
    models: Sequence[str] = (),
    folds: int | None = None,
    jobs: int = -1,
    root: Where | None = None,
) -> Verification:
    """Execute recorded folds again from the raw data, and name each decision that differs."""
    from studylock.pipeline import runner, running

    options = runner.RunOptions(_path(data), datasets, models, jobs, folds=folds)
    return running.verify(_find(study, root), options)


def audit(
    study: Where,
    *,
    out: Where | None = None,
    against: str | None = None,
    claims: Sequence[Where] = (),
    rehearse: bool = False,
    root: Where | None = None,
    fork: bool = False,
) -> Audit:
    """Run every gate. With `out`, write the findings there, and the report if they all pass.

    `fork` saves a few seconds in a process that has no other threads and has not audited before.
    """
    from studylock.checks import forking
    from studylock.reports import output

    if out is not None:
        output.clear(Path(out))
    folder = _find(study, root, rehearse)
    with forking.forked() if fork else nullcontext(forking.here) as suite:
        from studylock.checks.audit import run_gates
        from studylock.checks.context import open_context
        from studylock.reports import verdict

        with open_context(folder, [Path(each) for each in claims], against) as context:
            result, passed = run_gates(context, suite)
            if out is not None:
                files = {"junit.xml": verdict.junit(result)}
                if passed:
                    from studylock.reports.report import render

                    files |= render(passed)
                output.write(Path(out), verdict.findings(result), files, context.warehouse.finish())
    return result


def sql(study: Where, query: str, *, rehearse: bool = False, root: Where | None = None) -> Result:
    """Run one SELECT, also on a study that is partial or failing."""
    from studylock.warehouse import query as cache

    folder = _find(study, root, rehearse)
    path = cache.cache_path(folder)
    if (db := cache.open_if_current(path)) is None:
        cache.require_select(query)
        from studylock.checks.audit import run_gates
        from studylock.checks.context import open_context

        with open_context(folder) as context:
            run_gates(context, lenient=True)
            cache.note_origin(context.warehouse.db, folder)
            db = cache.keep(context.warehouse.finish(), folder)
    return cache.ask(db, query)


def explain(
    study: Where,
    claim: str,
    *,
    claims: Sequence[Where] = (),
    rehearse: bool = False,
    root: Where | None = None,
) -> Explanation:
    """Follow a printed number down to its rows. If it fails, try the usual alternatives."""
    from studylock.checks.claims import explanation
    from studylock.checks.context import open_context

    with open_context(_find(study, root, rehearse), [Path(each) for each in claims]) as context:
        return explanation.explain(context, claim)


def diff(first: Where, second: Where, *, root: Where | None = None) -> Comparison:
    """What differs between two studies: terms, decisions and scores."""
    from studylock.checks.comparison import compare

    return compare(_find(first, root), _find(second, root))


def drill(
    study: Where, *, data: Where | None = None, rehearse: bool = False, root: Where | None = None
) -> list[Trial]:
    """Plant faults in a copy of a passing study, and see which gate catches each."""
    from studylock.checks.drill import running

    return running.drill(_find(study, root, rehearse), _path(data))
