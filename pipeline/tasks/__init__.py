"""A file for each kind of answer that a model can give: its fields, checks and metrics."""

from dataclasses import replace
from types import ModuleType
from typing import Any

from studylock.pipeline.metrics import answers, costs, general, labels
from studylock.pipeline.stats.metric import Metric, Needs

EVERY_ROW = Needs()
"""A unit with no answer is scored as if its answer were empty."""
GENERAL = ("failures", "pooling")
"""The conventions that the engine follows for any metric with `stats`."""


def metrics_in(*modules: ModuleType | dict[str, Any]) -> dict[str, Metric]:
    """Each metric that the modules, or these variables, define, under its variable's name."""
    scopes = (module if isinstance(module, dict) else vars(module) for module in modules)
    named = (item for scope in scopes for item in scope.items())
    return {name: value for name, value in named if isinstance(value, Metric)}


def of_several_labels(stats: Any, *conventions: str) -> dict[str, Metric]:
    """Precision, recall and F1, for a task whose `stats` count each label's hits and misses."""
    names = [
        mean + name for mean in ("micro_", "macro_", "") for name in ("f1", "precision", "recall")
    ]
    metrics = {}
    for name in names:
        metric: Metric = getattr(labels, name)
        keys = [key for key in metric.conventions if key not in answers.CHOOSING]
        metrics[name] = replace(
            metric,
            stats=stats,
            needs=EVERY_ROW,
            conventions=(*keys, "failures", *conventions),
            always=not metric.labels,
            sql=None,
            sql_rows=None,
        )
    return metrics


OF_ANY_TASK = metrics_in(general, costs) | {
    "decisions": answers.decisions,
    "unanswered": answers.unanswered,
    "runs": answers.runs,
}
