"""A second execution gave the same results."""

from dataclasses import replace

import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planting import change_choice, edit_first, edit_fold
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.inspection import Inspection
from studylock.checks.suites import STATED, Suite
from studylock.pipeline.models.asked.wire import decode
from studylock.pipeline.models.trained.execution import version_changes
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import listed, matching

SAME = Rule("same_decisions", "A second execution must give every choice and probability again.")
SAME_FOLDS = Rule("same_folds", "A second execution must give every fold hash again.")
UNCACHED = Rule(
    "second_execution", "The second execution must be one of its own, not a copy of the first."
)
ARGMAX = Rule("choice_is_argmax", "Each choice must be its probability argmax.")
PLANNED = Rule("planned", "Both executions must decide each held-out unit once.")
FACTS = """
    WITH first AS (
        SELECT dataset, model, representation, unit, coalesce(run, '') AS run, fold,
            coalesce(choice, prediction) AS choice, probabilities,
            labels[argmax_code + 1] AS argmax
        FROM evidence.decisions JOIN main.conditions USING (dataset, model, representation)
        WHERE concat_ws('/', dataset, model, representation) IN $conditions),
    executed AS (
        SELECT dataset, model, representation, coalesce(run, '') AS run, fold,
            count(DISTINCT execution_id) AS executions,
            min(fold_hash) FILTER (execution = 1) AS first_fold_hash,
            min(fold_hash) FILTER (execution = 2) AS second_fold_hash
        FROM evidence.folds GROUP BY dataset, model, representation, run, fold)
    SELECT concat_ws('/', dataset, model, representation) AS condition, unit,
        nullif(run, '') AS run, a.choice AS first_choice, b.choice AS second_choice, argmax,
        CASE WHEN a.probabilities IS NOT DISTINCT FROM b.probabilities THEN 0
             ELSE nullif(list_max([abs(p[1] - p[2])
                                   FOR p IN list_zip(a.probabilities, b.probabilities)]), 0)
        END AS probability_gap,
        first_fold_hash, second_fold_hash, coalesce(executions, 0) AS executions
    FROM (FROM first LEFT JOIN executed USING (dataset, model, representation, run, fold)) AS a
    FULL JOIN (SELECT * REPLACE (coalesce(run, '') AS run, coalesce(choice, prediction) AS choice)
               FROM evidence.reproductions) AS b
    USING (dataset, model, representation, unit, run)"""


def suite(context: Context) -> Suite:
    conditions = list(context.stages_with("reproductions"))
    step = (
        f"Between the executions, {_library_changes(context)}. To find which is right: "
        f"studylock verify {context.folder.argument}"
    )
    same, same_folds = replace(SAME, next_step=step), replace(SAME_FOLDS, next_step=step)
    suite = Suite("reproduction", GATE.statement, FACTS.replace("$conditions", listed(conditions)))
    for condition in conditions:
        units = f"evidence.units WHERE {matching(dataset=condition.dataset)} AND held_out"
        planned = context.warehouse.value(f"SELECT count(*) FROM {units}") or 1
        runs = context.protocol.runs(condition)
        says = f"Each held-out unit of {condition} has a row{' in each run' if runs else ''}."
        suite.rows(PLANNED, says, planned * (len(runs) or 1), condition=[str(condition)])
    suite.equal(same, "Both executions made the same choice.", "first_choice", "second_choice")
    suite.between(same, "No probability differs between them.", "probability_gap", 0, 0)
    says = "Both executions of a fold had the same subjects, seed and inputs."
    suite.equal(same_folds, says, "first_fold_hash", "second_fold_hash", first_choice=STATED)
    says = "Each fold has two executions of its own."
    suite.between(UNCACHED, says, "executions", 2, 2, first_choice=STATED)
    models = context.protocol.models
    full = [str(condition) for condition in conditions if models[condition.model].vectors == "full"]
    says = "Each choice is its likeliest label."
    suite.equal(ARGMAX, says, "first_choice", "argmax", condition=full)
    return suite


def inspect(context: Context, inspection: Inspection) -> None:
    inspection.expect(suite(context))
    stages = context.stages_with("reproductions").values()
    inspection.examined = sum(context.loaded_rows(stage, "reproductions") for stage in stages)


def _library_changes(context: Context) -> str:
    """How library versions differ, in the first condition whose folds disagree on them."""
    varied = context.warehouse.db.execute(
        f"""SELECT min(libraries), max(libraries) FROM evidence.folds
        WHERE concat_ws('/', dataset, model, representation)
            IN {listed(context.stages_with("reproductions"))}
        GROUP BY dataset, model, representation HAVING count(DISTINCT libraries) > 1 ORDER BY ALL"""
    ).fetchall()
    return version_changes(*map(decode, varied[0] if varied else ("", "")))


FAULTS = Alterations()
SECOND = pc.field("execution") == 2


@FAULTS.add
def differing(copy: Copy) -> None:
    """one differing prediction in the second execution."""
    change_choice(copy, copy.stage("reproductions"), "reproductions")


@FAULTS.add
def other_probability(copy: Copy) -> None:
    """one probability that differs in its last digits in the second execution."""
    stage = copy.stage("reproductions", lambda model: model.vectors == "full")

    def nudge(row: Row) -> Row:
        return {"probabilities": [value + 1e-15 for value in row["probabilities"]]}

    copy.edit(stage, "reproductions", nudge)


@FAULTS.add
def cached(copy: Copy) -> None:
    """a second execution copied from the first."""
    stage = copy.stage("reproductions")
    first = copy.read(stage, "folds").slice(0, 1).to_pylist()[0]
    copy.edit(stage, "folds", lambda _: {"execution_id": first["execution_id"]}, SECOND)


@FAULTS.add
def other_second_input(copy: Copy) -> None:
    """a second execution on other inputs."""
    edit_fold(copy, lambda _: {"input_hash": "0" * 64}, copy.stage("reproductions"), SECOND)


@FAULTS.add
def not_argmax(copy: Copy) -> None:
    """a choice that is not its argmax, in both executions."""
    stage = copy.stage("reproductions", lambda model: model.vectors == "full")
    change_choice(copy, stage)
    change_choice(copy, stage, "reproductions")


FAULTS.call(
    "a prediction of the second execution counted twice",
    edit_first,
    "reproductions",
    lambda row: [row, row],
)
FAULTS.call("an emptied second execution", Copy.empty, "reproductions")

GATE = Gate(
    "A second, uncached execution gave every prediction and fold hash again, and each choice is "
    "its argmax. This compares two recorded executions; `studylock verify` makes a new one.",
    "predictions",
    inspect,
    FAULTS,
    lambda context: context.stages_with("reproductions"),
    reads_scores=False,
)
