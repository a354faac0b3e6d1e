"""The part of the evidence gate that catches one run passed off as several."""

import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.drill.planting import edit_first
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.models.log.kind import LogModel
from studylock.specs.errors import some
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import matching, rows_of

MIN_DIFFERING_UNITS = 10  # runs that differ on fewer could be the same by chance
ANSWER = "choice, probabilities, confidence, score, prediction"
OWN_RUN = Rule(
    "own_runs",
    "No run of a log may be a copy of another.",
    "Look for a copied file, or a seed that was never used. If the model does give the same "
    "answers each time, amend it with `as_written: true`.",
)


def inspect_runs(context: Context, inspection: Inspection, condition: Condition) -> None:
    """Only logs are checked: the folds and requests gates cover the runs of other models."""
    model, rows = context.protocol.models[condition.model], rows_of(condition)
    if (
        not isinstance(model, LogModel)
        or model.as_written
        or model.tool
        or len(model.run_names) < 2
    ):
        return
    alike = context.warehouse.db.execute(
        f"""SELECT list(run ORDER BY natural_key(run)) AS runs
        FROM (SELECT run, sum(hash(unit, {ANSWER})) AS answers
              FROM {rows} WHERE run NOTNULL GROUP BY 1)
        GROUP BY answers ORDER BY runs"""
    ).fetchall()
    copied = [runs for (runs,) in alike if len(runs) > 1 and _is_copy(context, rows, runs[0])]
    found = "; ".join(f"the same answers in the runs {some(runs)}" for runs in copied)
    inspection.require(OWN_RUN, str(condition), "runs of their own", not copied, found)


def note_fixed_runs(context: Context, inspection: Inspection) -> None:
    protocol, versions = context.protocol, context.workspace.lock.versions
    repeated = any(len(model.run_names) > 1 for model in protocol.models.values())
    if protocol.scoring.runs == "fixed" and repeated:
        note = "A difference's interval and p-value are about these very runs, and not their luck"
        if versions and "scoring.runs" in versions[-1].migrated:
            note += (
                ": this study was frozen before they covered the variation between runs. To cover "
                "it, amend with `scoring: {runs: random}`"
            )
        inspection.note(f"{note}.")


def _is_copy(context: Context, rows: str, run: str) -> bool:
    """Whether chance cannot explain that another run has the same answers.

    That depends on the nearest run that differs or, with none, on how much this one could vary.
    """
    rows = f"(SELECT *, ({ANSWER}) AS answer FROM {rows})"
    first = f"(FROM {rows} WHERE {matching(run=run)})"
    nearest = context.warehouse.value(
        f"""SELECT min(units) FROM (
            SELECT count(*) AS units FROM {rows} AS a JOIN {first} AS b USING (unit)
            WHERE a.answer IS DISTINCT FROM b.answer GROUP BY a.run)"""
    )
    varied = f"""SELECT greatest(count(*) FILTER (coalesce(choice, prediction, '') <> truth),
        count(DISTINCT top_probability)) FROM {first}"""
    return bool((nearest or context.warehouse.value(varied)) >= MIN_DIFFERING_UNITS)


FAULTS = Alterations()


@FAULTS.add
def dropped_run(copy: Copy) -> None:
    """a dropped run."""
    stage = copy.stage("decisions", lambda model: len(model.run_names) > 1)
    assert stage.condition
    last = copy.workspace.protocol.runs(stage.condition)[-1]
    copy.write(stage, "decisions", copy.read(stage, "decisions").filter(pc.field("run") != last))


FAULTS.call(
    "a decision moved to a run that was never planned",
    edit_first,
    "decisions",
    lambda _: {"run": "planted"},
)
FAULTS.call(
    "a run copied from another, before the import",
    with_log,
    {},
    runs=["1", "2", "3"],
    path="planted-{run}.csv",
)
