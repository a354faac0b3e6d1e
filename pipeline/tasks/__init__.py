"""A file for each kind of answer that a model can give: its fields, checks and metrics."""

from types import ModuleType

from studylock.pipeline.metrics import costs, general
from studylock.pipeline.stats.metric import Metric
from studylock.specs.registry import lookup, registered
from studylock.specs.tasks import task_named


def metrics_in(*modules: ModuleType) -> dict[str, Metric]:
    """Each metric that the modules define, under its variable's name."""
    named = (item for module in modules for item in vars(module).items())
    return {name: value for name, value in named if isinstance(value, Metric)}


OF_ANY_TASK = metrics_in(general, costs)


def metric_for(task: str, name: str) -> Metric | None:
    """The task's own definition, or None if that metric does not suit it."""
    metric: Metric | None = OF_ANY_TASK.get(name) or task_named(task).metrics.get(name)
    if metric is None and name in registered("metrics") and lookup("metrics", name).task == task:
        metric = lookup("metrics", name)
    return metric
