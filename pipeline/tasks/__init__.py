"""A file for each kind of answer that a model can give: its fields, checks and metrics."""

from types import ModuleType

from studylock.pipeline.metrics import answers, costs, general
from studylock.pipeline.stats.metric import Metric


def metrics_in(*modules: ModuleType) -> dict[str, Metric]:
    """Each metric that the modules define, under its variable's name."""
    named = (item for module in modules for item in vars(module).items())
    return {name: value for name, value in named if isinstance(value, Metric)}


OF_ANY_TASK = metrics_in(general, costs) | {
    "decisions": answers.decisions,
    "unanswered": answers.unanswered,
    "runs": answers.runs,
}
