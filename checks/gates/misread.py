"""The rules by which two gates catch a log that is read in another way than it was written."""

import re

from studylock.checks.context import Context, rows_of
from studylock.checks.findings import Inspection, Rule
from studylock.pipeline.logs import misreading
from studylock.pipeline.logs.importing import UNKNOWN_LABEL
from studylock.pipeline.logs.rows import whole
from studylock.pipeline.scoring.calibration import auroc
from studylock.pipeline.scoring.sample import NONE, Sample
from studylock.specs.errors import some
from studylock.specs.models import LogModel
from studylock.specs.protocol import Condition

AS_WRITTEN = "Amend and run again. If the log does mean this, give the model `as_written: true`."
CODES = Rule(
    "same_codes",
    "A log's truths and choices must name the labels in the same way.",
    f"Check the order of `labels`, and the model's `indexed`, `codes` and `positive`. {AS_WRITTEN}",
)
COLUMNS = Rule(
    "follows_choices",
    "A log's probabilities must belong to the labels that they are read for.",
    f"Put `labels` in the log's order, or mend the model's `positive` or `fields`. {AS_WRITTEN}",
)


def _log(context: Context, condition: Condition) -> LogModel | None:
    model = context.protocol.models[condition.model]
    return model if isinstance(model, LogModel) and not model.as_written else None


def inspect_codes(context: Context, inspection: Inspection, condition: Condition) -> None:
    if not _log(context, condition):
        return
    counts = context.warehouse.db.execute(
        f"""SELECT truth, coalesce(choice, reason) AS answer, count(*) FROM {rows_of(condition)}
        AND truth IS NOT NULL AND answer IS NOT NULL GROUP BY ALL"""
    ).fetchall()
    pairs = {(truth, whole(answer.removeprefix(UNKNOWN_LABEL))): n for truth, answer, n in counts}
    labels, meant = (
        context.protocol.datasets[condition.dataset].labels,
        misreading.other_codes(pairs),
    )
    # An answer that is no label may be free text, which stays out of findings.
    quoted = {
        each: repr(each) for each in meant if each in labels or re.fullmatch(r"\d{1,3}", each)
    }
    causes = [
        f"{quoted.get(answer, 'an unknown answer')} seems to stand for {truth!r}"
        for answer, truth in meant.items()
    ]
    listed = f"SELECT truth, choice, reason, count(*) FROM {rows_of(condition)} GROUP BY ALL"
    inspection.require(
        CODES, str(condition), "the same codes", not meant, f"that {some(causes)}", sql=listed
    )


def inspect_columns(context: Context, inspection: Inspection, condition: Condition) -> None:
    if (model := _log(context, condition)) and model.fields.choice:
        sample = context.scorer.samples.whole(condition)
        cause = _contradiction(model, sample.take(sample.valid & (sample.choice != NONE)))
        listed = f"SELECT unit, choice, probabilities, confidence FROM {rows_of(condition)}"
        wanted = "probabilities that follow the choices"
        inspection.require(COLUMNS, str(condition), wanted, not cause, f"that {cause}", sql=listed)


def _contradiction(model: LogModel, sample: Sample) -> str | None:
    labels, fields = sample.labels, model.fields
    if model.vectors == "top":
        if len(labels) == 2 and misreading.is_one_labels_probability(
            sample.confidence, sample.choice
        ):
            return f"{fields.confidence!r} is one label's probability; read it as `probability`"
        return None
    if not len(misreading.doubtful(sample.choice, sample.argmax)):
        return None
    vectors = sample.vectors
    if fields.probability:
        positive = labels.index(model.positive or labels[1])
        logged = vectors[:, positive]
        tuned = model.positive and auroc(logged, sample.choice == positive) >= 0.95
        if misreading.is_top_probability(logged, sample.choice) and not tuned:
            return f"{fields.probability!r} is never below a half, like a `confidence`"
    displaced = misreading.displaced_columns(vectors, sample.choice)
    causes = [f"what is read for {labels[b]!r} follows {labels[a]!r}" for a, b in displaced.items()]
    return some(causes) or None
