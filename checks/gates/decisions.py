"""The part of the evidence gate that holds decisions to what was planned."""

import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.drill.planting import ANSWERED, edit_first
from studylock.checks.findings import Rule
from studylock.checks.gates.misread import inspect_codes
from studylock.checks.gates.runs import inspect_runs, note_fixed_runs
from studylock.checks.inspection import Inspection, in_each_run
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.trained.kind import Learner
from studylock.pipeline.scores.listed import OF_VECTORS
from studylock.pipeline.scores.planned import covers_dataset
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.specs.analyses import Differences, Scores
from studylock.specs.protocol import Condition
from studylock.specs.tasks import Structure, Task
from studylock.warehouse.quoting import listed, matching, rows_of

ONCE = Rule(
    "exactly_once",
    "Each planned decision must be there exactly once, with its unit's truth and subject.",
    "A log must have the same units as the dataset's other logs, or as its table. For any other "
    "model, restore evidence/ from version control.",
)
PROVENANCE = Rule(
    "provenance", "Each decision's provenance must fit its model, and be real outside a rehearsal."
)
ANALYSED = Rule(
    "analysed",
    "Each metric of an analysis must have a result.",
    "Give its models what the metric needs, or amend the analysis.",
)
ANSWERED_ALL = Rule(
    "answered",
    "Each unit must have a prediction, where its task has no score for none.",
    "Fill in the rows. To score the others, amend with `scoring: {failures: dropped}`.",
)
SAME_WEIGHTS = Rule("same_weights", "Each unit must have one weight, in all of its dataset's logs.")
UNRECORDED = Rule("not_recorded", "A column that a model's kind does not record must be empty.")


def inspect(context: Context, inspection: Inspection) -> None:
    workspace = context.workspace
    for condition, stage in workspace.plan.decisions.items():
        if workspace.recorded(stage):
            _inspect_decisions(context, inspection, condition)
            inspect_codes(context, inspection, condition)
            inspect_runs(context, inspection, condition)
    note_fixed_runs(context, inspection)
    if all(map(workspace.recorded, workspace.plan.stages)):
        _inspect_analyses(context, inspection)


def _inspect_analyses(context: Context, inspection: Inspection) -> None:
    for name, analysis in context.protocol.analyses.items():
        if not isinstance(analysis, Differences):
            continue
        place, results = context.workspace.document.place("analyses", name), {}
        for metric in analysis.metrics:
            rows = context.warehouse.rows(
                f"FROM differences WHERE {matching(analysis=name, metric=metric)}"
            )
            results[metric] = rows and {row["p_value"] for row in rows if row["test"]} != {None}
        # By default it names a graded answer's accuracy, which partial credit rules out.
        if analysis.metrics == context.protocol.default_metrics(analysis) and any(results.values()):
            results.pop("accuracy", None)
        for metric, given in results.items():
            inspection.require(ANALYSED, f"{name}: {metric}", "a result", given, place=place)
    _inspect_planned_scores(context, inspection)
    for row in context.warehouse.rows("FROM scores WHERE missing > 0 AND scope = 'benchmark'"):
        what = metric_of(context.protocol, row["metric"]).needs.noun
        condition = Condition(row["dataset"], row["model"], row["representation"])
        sample = context.scorer.sample(Target(condition, row["metric"]))
        inspection.note(
            f"Some decisions have no {what}: {{}}.",
            about=f"{row['missing']:,} of {len(sample) + row['missing']:,} in {condition}",
        )


def _inspect_planned_scores(context: Context, inspection: Inspection) -> None:
    """An analysis that a study inherits, or gets by default, may be about more than it has."""
    protocol, base = context.protocol, context.workspace.base
    by_default = {*protocol.planned(protocol.datasets), *OF_VECTORS} - {
        name for dataset in protocol.datasets.values() for name in dataset.metrics or ()
    }
    for name, analysis in protocol.analyses.items():
        if not isinstance(analysis, Scores) or set(analysis.metrics) <= by_default:
            continue
        if context.folder.rehearsal or (base and base.analyses.get(name) == analysis):
            continue
        place = context.workspace.document.place("analyses", name)
        for metric in analysis.metrics:
            if not (kind := metric_of(protocol, metric)).of_dataset:
                given = not kind.compares and any(
                    len(context.scorer.sample(Target(condition, metric)))
                    for condition in protocol.conditions
                    if covers_dataset(protocol, analysis, condition.dataset)
                )
                inspection.require(ANALYSED, f"{name}: {metric}", "a result", given, place=place)


def _inspect_unanswered(
    context: Context, inspection: Inspection, condition: Condition, count: int
) -> None:
    protocol, about = context.protocol, f"{count:,} of {condition}"
    task = protocol.task(condition.dataset)
    main = task.metrics[task.headline[0]]
    if protocol.scoring.failures == "dropped":
        inspection.note(
            "Rows with no answer are left out, by `failures: dropped`: {}.", about=about
        )
    elif not main.needs.lacks:
        counted = "wrong" if task.has_choices else "empty answers"
        inspection.note(f"Rows with no answer count as {counted}: {{}}.", about=about)
    elif "failures" in main.conventions:  # otherwise each claim must state its n
        unanswered = f"SELECT unit, run FROM {rows_of(condition)} WHERE status = 'missing'"
        inspection.forbid(ANSWERED_ALL, str(condition), unanswered)


def _inspect_decisions(context: Context, inspection: Inspection, condition: Condition) -> None:
    protocol = context.protocol
    model, rows = protocol.models[condition.model], rows_of(condition)
    [(invalid, examples, ungraded, unanswered)] = context.warehouse.db.execute(
        f"""SELECT count(*) FILTER (status = 'invalid'), min(unit, 3) FILTER (status = 'invalid'),
        count(*) FILTER (status = 'failed' AND provenance = 'imported'),
        count(*) FILTER (status = 'missing') FROM {rows}"""
    ).fetchall()
    if invalid:
        units = ", ".join(context.ids.cell("unit", examples, condition.dataset))
        inspection.note(
            "Invalid answers count as wrong: {}. In SQL, `reason` has their text.",
            about=f"{invalid:,} of {condition} (such as for {units})",
        )
    if unanswered:
        _inspect_unanswered(context, inspection, condition, unanswered)
    if condition.dataset in protocol.weighted:
        first = min(other for other in protocol.conditions if other.dataset == condition.dataset)
        others = f"""SELECT unit, sample_weight FROM {rows} EXCEPT
            SELECT unit, sample_weight FROM {rows_of(first)} WHERE sample_weight NOTNULL"""
        inspection.forbid(SAME_WEIGHTS, str(condition), others)
        weightless = f"SELECT count(DISTINCT unit) FROM {rows} WHERE sample_weight = 0"
        if condition == first and (count := context.warehouse.value(weightless)):
            about = f"{count:,} of {condition.dataset}"
            inspection.note("Units of weight 0 count in n, and in no score: {}.", about=about)
    if ungraded:
        is_dropped = protocol.scoring.failures == "dropped"
        where = " in `mean_score` and `pass_at_k`" if is_dropped else ""
        inspection.note(
            f"Rows with no grade count as wrong{where}: {{}}. A tool's own figure leaves them out, "
            "as `mean_graded_score` does.",
            about=f"{ungraded:,} of {condition}",
        )
    for caveat in model.caveats():
        inspection.note(caveat, about=condition.model)
    if model.latest_fix and model.upgrade_step:
        inspection.note(
            f"{condition.model} predates a fix: {model.latest_fix}. {model.upgrade_step}"
        )
    runs = protocol.runs(condition)
    if runs or condition != protocol.defining_log(condition.dataset):
        columns, where = "unit, subject, truth", matching(dataset=condition.dataset)
        planned = f"SELECT {columns} FROM evidence.population WHERE {where} AND {model.decides}"
        inspection.forbid(ONCE, str(condition), in_each_run(runs, planned, columns, f"FROM {rows}"))
    unrecorded = list(model.unrecorded)
    if not runs:
        unrecorded.append("run")
    if not model.logs(condition.dataset):
        unrecorded += [
            "score",
            "prediction" if protocol.task(condition.dataset).has_choices else "choice",
        ]
    if not model.has_weights:
        unrecorded.append("sample_weight")
    if unrecorded:
        filled = " OR ".join(f"{column} IS NOT NULL" for column in unrecorded)
        recorded = f"SELECT unit, {', '.join(unrecorded)} FROM {rows} WHERE ({filled})"
        inspection.forbid(UNRECORDED, str(condition), recorded)
    allowed = listed(["simulated"] if context.folder.rehearsal else model.provenances)
    others = f"SELECT unit, provenance FROM {rows} WHERE coalesce(provenance, '') NOT IN {allowed}"
    inspection.forbid(PROVENANCE, str(condition), others)


FAULTS = Alterations()
WRONG = pc.coalesce(pc.field("choice"), pc.field("prediction")) != pc.field("truth")


def _edit_answer(copy: Copy, **values: object) -> None:
    copy.edit(copy.stage("decisions"), "decisions", lambda _: values, ANSWERED)


@FAULTS.add
def changed_truth(copy: Copy) -> None:
    """a changed truth in a decision."""
    stage = copy.stage("decisions")
    copy.edit(stage, "decisions", lambda row: {"truth": copy.other_label(stage, row["truth"])})


@FAULTS.add
def invented_latency(copy: Copy) -> None:
    """a latency that was never measured."""
    stage = copy.stage("decisions", lambda model: isinstance(model, Learner))
    copy.edit(stage, "decisions", lambda _: {"latency_s": 0.003})


@FAULTS.add
def other_provenance(copy: Copy) -> None:
    """a simulated row among real ones, or the reverse."""
    _edit_answer(copy, provenance="computed" if copy.folder.rehearsal else "simulated")


@FAULTS.add
def malformed_prediction(copy: Copy) -> None:
    """a prediction that its task does not allow, such as NaN."""
    protocol = copy.workspace.protocol
    stages = [
        stage
        for stage in copy.workspace.plan.decisions.values()
        if _has_a_form(protocol.task(stage.dataset))
    ]
    copy.edit(need(stages)[0], "decisions", lambda _: {"prediction": "NaN"}, ANSWERED)


def _has_a_form(task: Task) -> bool:
    """Any text is a valid answer in free text."""
    kind = task.fields.get("prediction")
    return kind == "number" or (isinstance(kind, Structure) and kind.load is not str)


@FAULTS.add
def grade_off_its_scale(copy: Copy) -> None:
    """a grade above its scale."""
    stage = copy.stage(
        "decisions", lambda model: isinstance(model, LogModel) and model.fields.score
    )
    highest = copy.workspace.protocol.datasets[stage.dataset].grades[1]
    copy.edit(stage, "decisions", lambda _: {"score": highest + 1}, ANSWERED)


@FAULTS.add
def other_fold(copy: Copy) -> None:
    """a logged decision moved to another fold."""
    stage = copy.stage("decisions", lambda model: model.fold_numbers)
    copy.edit(stage, "decisions", lambda row: {"fold": row["fold"] + 1})


@FAULTS.add
def empty_prediction(copy: Copy) -> None:
    """a row with no number for a prediction, before the import."""
    lines = ["truth,prediction", *(f"{row},{row + row % 3}" for row in range(20)), "20,"]
    with_log(copy, {"prediction": "prediction"}, lines=lines, of_dataset={"task": "regression"})


FAULTS.call("a changed sample weight", _edit_answer, sample_weight=0.125)
FAULTS.call("a dropped hard case", edit_first, "decisions", lambda _: [], WRONG)
FAULTS.call("a duplicated decision", edit_first, "decisions", lambda row: [row, row])
FAULTS.call(
    "a decision on a unit that was never planned",
    edit_first,
    "decisions",
    lambda row: [row, row | {"unit": "planted"}],
)
FAULTS.call("a choice that is no frozen label", _edit_answer, choice="planted label")
FAULTS.call("an answer with no choice", _edit_answer, choice=None, prediction=None)
FAULTS.call("a decision moved to another subject", _edit_answer, subject="planted")
FAULTS.call("a negative latency", _edit_answer, latency_s=-1.0)
