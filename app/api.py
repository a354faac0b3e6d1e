"""One function for each command. Each imports only what it uses, so that small ones start fast."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studylock.evaluation import Evaluation
from studylock.specs.errors import GateError, InputError
from studylock.specs.folder import Folder

if TYPE_CHECKING:
    from studylock.checks.audit import Audit
    from studylock.checks.checking.numbers import Checked
    from studylock.checks.claims.explanation import Explanation
    from studylock.checks.comparison import Comparison
    from studylock.checks.drill.alterations import Trial
    from studylock.checks.editing.binding.drafting import DraftedClaims
    from studylock.checks.editing.updating.update import Update
    from studylock.pipeline.drafts.settling import Options
    from studylock.pipeline.study.merging import Merge
    from studylock.pipeline.study.time_stamps import TimeStamp
    from studylock.pipeline.study.verification import Verification
    from studylock.specs.entries import Version
    from studylock.specs.protocol import Condition
    from studylock.warehouse.query import Result

Where = str | Path
Items = Iterable[Any]
"""A list, a NumPy array, a torch tensor, or a column of pandas, Polars or Arrow."""


def _path(where: Where | None) -> Path | None:
    return None if where is None else Path(where)


def _find(study: Where, root: Where | None, rehearse: bool = False) -> Folder:
    return Folder.find(study, _path(root), rehearse)


def evaluate(
    truth: Items | None,
    predictions: Items | Mapping[str, Items] | None = None,
    *,
    task: str | None = None,
    labels: Iterable[Any] | None = None,
    probabilities: Items | Mapping[str, Items] | None = None,
    metrics: Sequence[str | Mapping[str, Any]] | None = None,
    subjects: Items | None = None,
    weights: Items | None = None,
    folds: Items | None = None,
    by: Mapping[str, Items] | None = None,
    scale: tuple[float, float] | None = None,
    scoring: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Score predictions in memory, with intervals, and compare models with paired tests.

    Args:
        truth: An item for each unit: a label, number, set, list of tags, text or mapping of
            documents to grades. None where the predictions are grades.
        predictions: The same for a model's answers, or a mapping from each model's name to them.
        task: classification, regression, graded, multi_label, spans, text or ranking. It is
            needed only where the items fit more than one.
        labels: All of them, in the order of the probabilities. By default, those seen, sorted.
        probabilities: A row for each unit, or with two labels, the second one's probability.
        metrics: Names, such as "roc_auc" or "ndcg@10", or variants, such as
            {"metric": "kappa", "weights": "quadratic", "name": "qwk"}. By default, the main ones.
        subjects: Whom each unit belongs to. Intervals and tests then go by subject.
        weights: How much each unit counts.
        folds: The fold that tested each unit.
        by: Attributes by name, each with a value for every unit, to score their slices.
        scale: The lowest and the highest grade. By default, 0 and 1.
        scoring: Conventions, as under a protocol's `scoring`.
    """
    from studylock.checks.evaluating import of_arrays
    from studylock.pipeline.evaluation.given import read_arguments

    of_units = {"subjects": subjects, "weights": weights, "folds": folds}
    given = read_arguments(truth, predictions, probabilities, by, **of_units)
    return Evaluation(*of_arrays(given, task, labels, metrics, scale, dict(scoring or {})))


def evaluate_files(
    paths: Sequence[Where], options: Options, metrics: Sequence[str | Mapping[str, Any]] = ()
) -> tuple[Evaluation, list[str]]:
    """`evaluate` for logs or folders of them, and what it took for truths and predictions."""
    from studylock.checks.evaluating import of_files

    result, save, taken = of_files(list(map(Path, paths)), options, metrics)
    return Evaluation(result, save), taken


def check(
    manuscript: Where,
    *predictions: Where,
    truth: Sequence[str] = (),
    prediction: Sequence[str] = (),
    task: str | None = None,
    by: Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
    means: Mapping[str, str] | None = None,
    save: Where | None = None,
) -> Checked:
    """Tie a manuscript's numbers to some logs by its headings and words, and recompute them."""
    from studylock.checks.checking import running
    from studylock.pipeline.drafts.settling import Options

    if not predictions:
        raise InputError("Name the files of predictions, or their folder.")
    truth, prediction, by = (
        [one] if isinstance(one, str) else one for one in (truth, prediction, by)
    )
    options, paths = (
        Options(truth, prediction, task, by, settings or {}),
        list(map(Path, predictions)),
    )
    return running.check(Path(manuscript), paths, options, means or {}, _path(save))


def init(
    directory: Where,
    *,
    from_study: str | None = None,
    from_log: Where | None = None,
    tracked: bool = False,
    made_by: Sequence[str] = (),
) -> list[str]:
    """Start a study: a frozen copy of another, or a draft. Returns what the draft says."""
    from studylock.pipeline.drafts import starting

    if from_study and from_log:
        raise InputError("Give either --from or --from-log, not both.")
    if (tracked or made_by) and not from_log:
        raise InputError("--tracked and --made-by go with --from-log. Add that, or leave them out.")
    if from_study:
        starting.copy_study(Path(directory), Folder.find(from_study))
        return []
    made_by = [made_by] if isinstance(made_by, str) else made_by
    return starting.draft_study(Path(directory), _path(from_log), tracked, made_by)


def freeze(study: Where, *, root: Where | None = None) -> Version:
    """Freeze the protocol. Freezing it again, unchanged, does nothing."""
    from studylock.checks import vetting
    from studylock.pipeline.study import freezing

    return freezing.freeze(_find(study, root), vetting.problems)


def amend(study: Where, reason: str, *, root: Where | None = None) -> Version:
    """Record a change to a frozen protocol, or to a log or table that it has imported."""
    from studylock.checks import vetting
    from studylock.pipeline.study import freezing

    return freezing.amend(_find(study, root), reason, vetting.problems)


def waive(
    study: Where,
    rule: str | Sequence[str],
    reason: str,
    *,
    against: str | None = None,
    root: Where | None = None,
) -> dict[str, list[Condition]]:
    """Accept this version's failure of some rules, or of `made_by`. Returns what was waived."""
    from studylock.checks import waiving
    from studylock.checks.context import Context

    folder = _find(study, root)
    with folder.writing(), Context.open(folder, against=against) as context:
        return waiving.waive(context, [rule] if isinstance(rule, str) else rule, reason)


def stamp(study: Where, authority: str, *, root: Where | None = None) -> TimeStamp:
    """Have an RFC 3161 authority sign the time of the lock's newest entry, and keep the token."""
    from studylock.pipeline.study import freezing, time_stamps
    from studylock.pipeline.study.workspace import Workspace

    folder = _find(study, root)
    with folder.writing():
        workspace = Workspace.open(folder)
        freezing.require_frozen(workspace)
        freezing.require_unchanged(workspace)
        return time_stamps.request_time_stamp(workspace, authority)


def merge(study: Where, reason: str | None = None, *, root: Where | None = None) -> Merge:
    """Settle the lock and the manifest, during or after a git merge or rebase."""
    from studylock.checks import vetting
    from studylock.pipeline.study import merging

    return merging.merge(_find(study, root), reason, vetting.problems)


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
    from studylock.pipeline.study import runner, running

    if max_usd is not None and not max_usd >= 0:
        raise InputError(f"--max-usd is {max_usd}, and must be 0 or more.")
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
    from studylock.pipeline.study import runner, running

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
    authority_root: Where | None = None,
) -> Audit:
    """Run every gate. With `out`, write the findings there, and the report if they all pass."""
    from studylock.reports import output

    if out is not None:
        output.clear(Path(out))
    folder = _find(study, root, rehearse)
    if against is not None and rehearse:
        raise InputError("A rehearsal has no history: leave out --against or --rehearse.")
    from studylock.checks.audit import run_gates
    from studylock.checks.context import Context
    from studylock.reports.exports.summary import summary
    from studylock.reports.terminal import verdict

    with Context.open(folder, list(map(Path, claims)), against=against) as context:
        context.authority_root = _path(authority_root)
        result, passed = run_gates(context)
        if out is not None:
            files = verdict.files(result) | {output.SUMMARY: summary(result, context)}
            if passed:
                from studylock.reports.report import render

                files |= render(passed)
            output.write(Path(out), verdict.findings(result), files, context.warehouse.finish())
    return result


def bind(
    study: Where, manuscript: Where, *, write: bool = False, root: Where | None = None
) -> DraftedClaims:
    """Draft the claims for a manuscript's tables. With `write`, add them to claims.yaml."""
    from studylock.checks.editing.binding import drafting
    from studylock.checks.scored import Scored

    folder = _find(study, root)
    with folder.writing() if write else nullcontext(), Scored.open(folder) as scored:
        return drafting.bind(scored, Path(manuscript), write)


def update(
    study: Where,
    *,
    check: bool = False,
    forced: Sequence[str] = (),
    against: str | None = None,
    claims: Sequence[Where] = (),
    root: Where | None = None,
) -> Update:
    """Rewrite the claimed numbers from the evidence. `forced` ids are rewritten despite doubts."""
    from studylock.checks.audit import run_gates
    from studylock.checks.context import Context
    from studylock.checks.editing.updating import update as updating

    folder = _find(study, root)
    # A bundled study's own files are never written, though its --claims may be.
    writing = nullcontext() if check or folder.bundled else folder.writing()
    with writing, Context.open(folder, list(map(Path, claims)), against) as context:
        blocking = [gate for gate in run_gates(context)[0].gates if gate.blocks]
        failing = [gate.gate for gate in blocking if (gate.gate, gate.status) != ("claims", "fail")]
        if failing:
            raise GateError(
                f"Nothing was changed, since these gates do not pass: {', '.join(failing)}. "
                f"See why: studylock audit {context.folder.argument}"
                + (f" --against {against}" if against else "")
            )
        result = updating.update(context, forced)
        if not check:
            result.revision.write()
    return result


def sql(
    study: Where,
    query: str,
    *,
    claims: Sequence[Where] = (),
    rehearse: bool = False,
    root: Where | None = None,
) -> Result:
    """Run one SELECT, also on a study that is partial or failing."""
    from studylock.warehouse import query as cache

    folder, depth = _find(study, root, rehearse), cache.depth_of(query)
    files = list(map(Path, claims))
    path = cache.cache_path(folder, files)
    if (db := cache.open_if_current(path, depth)) is None:
        cache.require_select(query)
        from studylock.checks.querying import prepared

        with prepared(folder, files, depth) as built:
            db = cache.keep(built, path)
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
    from studylock.checks.scored import Scored

    with Scored.open(_find(study, root, rehearse), list(map(Path, claims))) as scored:
        return explanation.explain(scored, claim)


def diff(
    first: Where,
    second: Where | None = None,
    *,
    against: str | None = None,
    root: Where | None = None,
) -> Comparison:
    """What differs between two studies, or in one since a commit or its previous version."""
    from studylock.checks import comparison
    from studylock.checks.scored import Scored

    if second is None:
        with Scored.open(_find(first, root), against=against) as scored:
            return comparison.since(scored)
    if against is not None:
        raise InputError("Give either a second study or --against, not both.")
    return comparison.compare(_find(first, root), _find(second, root))


def drill(
    study: Where,
    *,
    data: Where | None = None,
    jobs: int = 1,
    rehearse: bool = False,
    root: Where | None = None,
) -> list[Trial]:
    """Plant faults in a copy of a passing study, and see which gate catches each."""
    from studylock.checks.drill import running

    return running.drill(_find(study, root, rehearse), _path(data), jobs)
