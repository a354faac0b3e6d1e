"""A second execution gave the same results."""

from dataclasses import replace

from studylock.checks.context import Context, rows_of
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.pipeline.asking.wire import decode
from studylock.pipeline.learners.execution import version_changes
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import matching

SAME = Rule("same_decisions", "A second execution must give every choice and probability again.")
SAME_FOLDS = Rule("same_folds", "A second execution must give every fold hash again.")
UNCACHED = Rule(
    "second_execution", "The second execution must be one of its own, not a copy of the first."
)
ARGMAX = Rule("choice_is_argmax", "Each choice must be its probability argmax.")


def inspect(context: Context, inspection: Inspection) -> None:
    for condition, stage in context.having("reproductions").items():
        item, libraries = str(condition), _libraries(context, condition)
        step = (
            f"Between the executions, {libraries}. To find which is right: studylock verify "
            f"{context.folder.argument}"
        )
        first, second = (
            f"SELECT unit, choice, probabilities FROM {rows_of(condition, table)}"
            for table in ("decisions", "reproductions")
        )
        inspection.examined += context.found_rows(stage, "reproductions")
        inspection.require(
            UNCACHED, item, "a second execution", context.found_rows(stage, "reproductions")
        )
        inspection.forbid(
            replace(SAME, next_step=step),
            item,
            f"""SELECT unit, a.choice AS first, b.choice AS second,
            a.probabilities IS NOT DISTINCT FROM b.probabilities AS same_probabilities
            FROM ({first}) AS a FULL JOIN ({second}) AS b USING (unit)
            WHERE (first = second AND same_probabilities) IS NOT TRUE""",
        )
        folds = "SELECT fold, fold_hash, execution_id FROM " + rows_of(condition, "folds")
        both = (
            f"FROM ({folds} AND execution = 1) AS a FULL JOIN ({folds} AND execution = 2) AS b "
            "USING (fold)"
        )
        inspection.forbid(
            replace(SAME_FOLDS, next_step=step),
            item,
            f"SELECT fold, a.fold_hash AS first, b.fold_hash AS second {both} "
            "WHERE (first = second) IS NOT TRUE",
        )
        inspection.forbid(
            UNCACHED,
            item,
            f"SELECT fold, a.execution_id {both} WHERE a.execution_id = b.execution_id",
        )
        if context.protocol.models[condition.model].vectors == "full":
            inspection.forbid(
                ARGMAX,
                item,
                f"""SELECT unit, choice, argmax FROM decisions
                WHERE {matching(**condition._asdict())} AND (choice = argmax) IS NOT TRUE""",
            )


def _libraries(context: Context, condition: Condition) -> str:
    rows = context.warehouse.rows(
        f"SELECT DISTINCT libraries FROM {rows_of(condition, 'folds')} ORDER BY 1"
    )
    versions = [decode(row["libraries"] or "") for row in rows] or [{}]
    return version_changes(versions[0], versions[-1])


GATE = Gate(
    "reproduction",
    "A second, uncached execution gave every prediction and fold hash again, and each choice is "
    "its argmax. This compares two recorded executions; `studylock verify` makes a new one.",
    "predictions",
    inspect,
    lambda context: context.having("reproductions"),
)
