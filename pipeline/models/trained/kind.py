"""The base class of trained models, and the kind that a plug-in's `learn` function gets."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

from pydantic import Discriminator, Field, Tag

from studylock.pipeline.datasets.population import Floats, Population
from studylock.pipeline.models.trained.fold import FoldData, Prediction
from studylock.specs import limits
from studylock.specs.base import Distinct, Options, Ranged, Seed
from studylock.specs.datasets import ReadDataset
from studylock.specs.models import Model, Recipe, Setting
from studylock.specs.registry import lookup

Learn = Callable[[Any, FoldData], Prediction]
Seeds = Annotated[
    Annotated[Seed, Tag("one")]
    | Annotated[list[Seed], Field(min_length=1, max_length=limits.RUNS), Distinct, Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "one"),
    Ranged,
]


class Learner(Model):
    """A model that is trained and tested in the folds of its dataset's split."""

    seed: Seeds = 2026
    """A list, or a range such as `0..4`, gives one run for each."""
    reproduce: bool | None = None
    """Execute every fold twice, for the reproduction gate. By default only forests are."""

    runner = "studylock.pipeline.models.trained.folds:Folding"
    decides = "held_out"
    unrecorded = ("reason", "confidence", "latency_s", "input_tokens", "output_tokens", "cost_usd")
    libraries: ClassVar[tuple[str, ...]] = ("numpy", "scipy", "scikit-learn")
    """Each fold records their versions."""
    takes_signals: ClassVar[bool] = False

    @property
    def executions(self) -> int:
        return 2 if self.reproduce else 1

    @property
    def run_names(self) -> list[str]:
        return [str(seed) for seed in self.seed] if isinstance(self.seed, list) else []

    def for_run(self, run: str | None) -> Self:
        """The model with only this run's seed, as `learn` receives it."""
        return self.model_copy(update={"seed": int(run)}) if run and run in self.run_names else self

    @property
    def first_seed(self) -> int:
        return self.seed[0] if isinstance(self.seed, list) else self.seed

    def learner(self) -> Learn:
        raise NotImplementedError

    def recipe(self, setting: Setting) -> Recipe:
        assert isinstance(setting.dataset, ReadDataset)
        tables = ["decisions", "folds"]
        if self.reproduce:
            tables.append("reproductions")
        # A fold waits for the benchmark's seal, but its decisions do not depend on it.
        return Recipe(tuple(tables), (setting.dataset.split.resolved(),), ("units",))

    def problem_in(self, setting: Setting) -> str | None:
        if not isinstance(setting.dataset, ReadDataset):
            return setting.no_data_problem
        if problem := super().problem_in(setting):
            return problem
        if not setting.dataset.has_features:
            return f"{setting.name!r} has `inputs` and no `features` to learn from"
        if self.takes_signals and not setting.dataset.has_signals:
            return f"a {self.kind} needs signals, which {setting.name!r} does not have"
        return None

    def inputs_of(self, population: Population, dataset: ReadDataset) -> Floats:
        return population.features

    def validated_on(self, test: list[str], others: list[str]) -> list[str]:
        """The subjects among `others` that a fold keeps out of training."""
        return []

    def normalised_on(self, training: list[str], everyone: list[str]) -> list[str]:
        return []


class PluginModel(Learner):
    """A `learn` function from the entry point group studylock.models."""

    options: Options = Field(default_factory=dict)
    """For the plug-in. Put a version here, since nothing else covers its code."""

    def learner(self) -> Learn:
        learn: Learn = lookup("models", self.kind)
        return learn
