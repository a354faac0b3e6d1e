"""Numbers that are no model's score: facts about a dataset, and a test's p-value."""

from typing import Any

from studylock.pipeline.metrics.answers import where
from studylock.pipeline.metrics.sql import ROW_COUNT, holds
from studylock.pipeline.stats.metric import NOT_NEGATIVE, SHARE, Metric


def fact(formula: str, aggregate: str, **traits: Any) -> Metric:
    traits |= {"better": "neither", "limits": NOT_NEGATIVE, "form": "count", "sql": ROW_COUNT}
    return Metric(formula, of_dataset=aggregate, **traits)


units = fact("the dataset's units", ROW_COUNT)
benchmark_units = fact(
    "the dataset's units in the benchmark",
    "count(*) FILTER (in_benchmark)",
    sql_rows=lambda _: where(holds("in_benchmark")),
)
subjects = fact(
    "the dataset's subjects", "count(DISTINCT coalesce(subject, unit))", sql_per="subject"
)

# A claim on it becomes the difference that it tests, so nothing is computed under this name.
p_value = Metric(
    "the two-sided p-value of `test`",
    value=float,
    better="neither",
    limits=SHARE,
    compares=True,
    aliases=("p?", "pval?"),
)
