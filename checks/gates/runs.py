"""The part of the evidence gate that catches one run passed off as several."""

import pyarrow as pa
import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.models.log.kind import LogModel
from studylock.specs.errors import some
from studylock.specs.protocol import Condition
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import matching, rows_of

TELLING = 10  # units; runs that differ on fewer could be the same by chance
OWN_RUN = Rule(
    "own_runs",
    "No run of a log may be a copy of another.",
    "Look for a copied file, or a seed that was never used. If the model does give the same "
    "answers each time, amend it with `as_written: true`.",
)
ANSWER = "choice, probabilities, confidence, score"


def inspect_runs(context: Context, inspection: Inspection, condition: Condition) -> None:
    """Folds and requests vouch for the runs of other kinds."""
    model, own = context.protocol.models[condition.model], rows_of(condition)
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
              FROM {own} WHERE run NOTNULL GROUP BY 1)
        GROUP BY answers ORDER BY runs"""
    ).fetchall()
    copied = [runs for (runs,) in alike if len(runs) > 1 and _is_telling(context, own, runs)]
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


def _is_telling(context: Context, own: str, runs: list[str]) -> bool:
    """By how far the nearest other run is or, with none, by how much there is to differ in."""
    first = f"(FROM {own} WHERE {matching(run=runs[0])})"
    nearest = context.warehouse.value(
        f"""SELECT min(units) FROM (
            SELECT count(*) AS units FROM {own} AS a JOIN {first} AS b USING (unit)
            WHERE (a.choice, a.probabilities, a.confidence)
                IS DISTINCT FROM (b.choice, b.probabilities, b.confidence) GROUP BY a.run)"""
    )
    varied = f"""SELECT greatest(count(*) FILTER (choice IS DISTINCT FROM truth),
        count(DISTINCT top_probability)) FROM {first}"""
    return bool((nearest or context.warehouse.value(varied)) >= TELLING)


FAULTS = Alterations()


def _repeated(copy: Copy) -> tuple[Stage, pa.Table, list[str]]:
    stage = copy.stage("decisions", lambda model: len(model.run_names) > 1)
    assert stage.condition
    return stage, copy.read(stage, "decisions"), copy.workspace.protocol.runs(stage.condition)


@FAULTS.add
def dropped_run(copy: Copy) -> None:
    """a dropped run."""
    stage, rows, runs = _repeated(copy)
    copy.write(stage, "decisions", rows.filter(pc.field("run") != runs[-1]))


@FAULTS.add
def renamed_run(copy: Copy) -> None:
    """a decision moved to a run that was never planned."""
    copy.edit(copy.stage("decisions"), "decisions", lambda _: {"run": "planted"})


@FAULTS.add
def copied_run(copy: Copy) -> None:
    """a run copied from another, before the import."""
    with_log(copy, {}, runs=["1", "2", "3"], path="planted-{run}.csv")
