"""All that a plug-in needs of studylock. docs/reference/plugins.md has examples."""

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.inspection import Inspection
from studylock.checks.suites import Suite
from studylock.pipeline.datasets.population import Population
from studylock.pipeline.files import from_relation
from studylock.pipeline.metrics.answers import ANSWERS, CHOOSING
from studylock.pipeline.metrics.labels import of_counts
from studylock.pipeline.metrics.probabilities import VECTORS
from studylock.pipeline.models.asked.kind import HostedModel
from studylock.pipeline.models.asked.services import Service
from studylock.pipeline.models.asked.wire import Answer, as_text, pinned_body
from studylock.pipeline.models.trained.fold import Prediction
from studylock.pipeline.stats.metric import Metric, of_mean, of_rows, of_weights
from studylock.pipeline.stats.rankings import Ranking, Roc, ranks
from studylock.pipeline.stats.sample import Sample, ratio
from studylock.pipeline.study.runner import Runner
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import InputError
from studylock.specs.models import Model, Recipe
from studylock.specs.tasks import Structure, Task, Worst

__all__ = [
    "ANSWERS",
    "CHOOSING",
    "VECTORS",
    "Alterations",
    "Answer",
    "Context",
    "Gate",
    "HostedModel",
    "InputError",
    "Inspection",
    "Metric",
    "Model",
    "Population",
    "Prediction",
    "Ranking",
    "ReadDataset",
    "Recipe",
    "Roc",
    "Rule",
    "Runner",
    "Sample",
    "Service",
    "Structure",
    "Suite",
    "Task",
    "Worst",
    "as_text",
    "from_relation",
    "of_counts",
    "of_mean",
    "of_rows",
    "of_weights",
    "pinned_body",
    "ranks",
    "ratio",
]
