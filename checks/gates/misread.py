"""The rules by which two gates catch a log that is read in another way than it was written."""

import re

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.models.log import misreading
from studylock.pipeline.models.log.contradictions import contradictions
from studylock.pipeline.models.log.decisions import UNKNOWN_LABEL
from studylock.pipeline.models.log.kind import LogModel
from studylock.specs.datasets import whole
from studylock.specs.errors import some
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import matching, rows_of

AS_WRITTEN = "Amend and run again. If the log does mean this, give the model `as_written: true`."
CODES = Rule(
    "same_codes",
    "A log's truths and choices must name the labels in the same way.",
    f"Check the order of `labels`, and the model's `indexed`, `codes` and `positive`. {AS_WRITTEN}",
)
COLUMNS = Rule(
    "follows_choices",
    "A log's probabilities must belong to the labels that they are read for.",
    f"Put `labels` in the log's order, or fix the model's `positive` or `fields`. {AS_WRITTEN}",
)


def inspect_codes(context: Context, inspection: Inspection, condition: Condition) -> None:
    """Run by run, since one misread run would be lost among the others."""
    if not (model := _misreadable_log(context, condition)):
        return
    labels, table = context.protocol.datasets[condition.dataset].labels, rows_of(condition)
    for run in model.each_run:
        rows = f"(FROM {table} WHERE {matching(run=run)})" if run else table
        counts = context.warehouse.db.execute(
            f"""SELECT truth, coalesce(choice, reason) AS answer, count(*) FROM {rows}
            WHERE truth IS NOT NULL AND answer IS NOT NULL GROUP BY ALL"""
        ).fetchall()
        pairs = {
            (truth, whole(answer.removeprefix(UNKNOWN_LABEL))): n for truth, answer, n in counts
        }
        causes = []
        for answer, truth in misreading.other_codes(pairs).items():
            # An answer that is no label may be free text, which stays out of findings.
            is_code = answer in labels or re.fullmatch(r"\d{1,3}", answer)
            quoted = repr(answer) if is_code else "an unknown answer"
            causes.append(f"{quoted} seems to stand for {truth!r}")
        sql = f"SELECT truth, choice, reason, count(*) FROM {rows} GROUP BY ALL"
        wanted, name = "the same codes", _name(condition, run)
        inspection.require(CODES, name, wanted, not causes, f"that {some(causes)}", sql=sql)


def inspect_columns(context: Context, inspection: Inspection, condition: Condition) -> None:
    if not (model := _misreadable_log(context, condition)):
        return
    sql = f"SELECT unit, choice, probabilities, confidence FROM {rows_of(condition)}"
    causes = contradictions(model, context.scorer.samples.whole(condition))
    for run, cause in zip(model.each_run, causes, strict=True):
        wanted, name = "probabilities that follow the choices", _name(condition, run)
        inspection.require(COLUMNS, name, wanted, not cause, f"that {cause}", sql=sql)


def _misreadable_log(context: Context, condition: Condition) -> LogModel | None:
    model = context.protocol.models[condition.model]
    return model if isinstance(model, LogModel) and model.may_be_misread else None


def _name(condition: Condition, run: str | None) -> str:
    return f"{condition}, run {run}" if run else str(condition)


CODE_FAULTS, COLUMN_FAULTS = Alterations(), Alterations()


@CODE_FAULTS.add
def other_codes(copy: Copy) -> None:
    """choices counted from 0, and truths from 1."""
    with_log(copy, {"choice": "from_0"})


@CODE_FAULTS.add
def shifted_codes(copy: Copy) -> None:
    """choices counted from 0 and truths from 1, where the first label is never chosen."""
    lines = ["truth,choice", *(f"{row % 4 + 1},{max(row % 4, 1)}" for row in range(60))]
    with_log(copy, {}, lines=lines, labels=["1", "2", "3", "4"])


COLUMN_FAULTS.call("a probability read for the other label", with_log, {"probability": "p_1"})
COLUMN_FAULTS.call(
    "the chosen label's probability read as one label's", with_log, {"probability": "top"}
)
COLUMN_FAULTS.call(
    "one label's probability read as the chosen label's", with_log, {"confidence": "p_2"}
)
