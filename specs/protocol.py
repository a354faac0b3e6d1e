"""The protocol: the contract that a study is held to."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, SerializeAsAny, model_validator

from studylock.specs.about import About
from studylock.specs.analyses import (
    Analysis,
    Differences,
    Fusion,
    Overlap,
    OwnRule,
    Scores,
)
from studylock.specs.base import DatasetName, Format, Name, OneOrMany, Spec, Text, of_kind
from studylock.specs.datasets import (
    Benchmark,
    Dataset,
    Features,
    Fitted,
    ReadDataset,
    Representation,
)
from studylock.specs.document import Key
from studylock.specs.libraries import installed
from studylock.specs.models import Model, Setting
from studylock.specs.scoring import Convention, Scoring
from studylock.specs.tasks import Task, known_metrics, metric_names
from studylock.specs.templates import Template


class Condition(NamedTuple):
    """One model, given one representation, on one dataset."""

    dataset: str
    model: str
    representation: str

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def name(self) -> str:
        """How an analysis names it."""
        native = self.representation == "native"
        return self.model if native else f"{self.model}/{self.representation}"


class Deviation(Spec):
    reason: Text
    """Why it differs."""
    terms: OneOrMany[Text] | None = None
    """Dotted paths at or under which this protocol differs from the one it extends."""


class OpenPoint(Spec):
    """Something that the source of the study leaves open."""

    basis: Literal["inferred", "ours"]
    """Settled by matching a published number, or chosen with nothing to match."""
    note: Text
    """What was open, and how it was settled."""


class FittedOn(Spec):
    dataset: DatasetName
    """All of its units are used, without their labels."""


def _filled(template: Template, inputs: Features, _: Fitted) -> str:
    return template.filled(inputs)


class Protocol(Spec):
    format: Format
    """Of this file."""
    title: Text
    """For the report."""
    about: About | None = Field(default=None, exclude=True)
    """Titles and descriptions for the report. They can change with no amendment."""
    extends: Text | None = None
    """A bundled study or a folder. Mappings merge, `null` removes, and all else replaces."""
    deviations: dict[Name, Deviation] = Field(default_factory=dict)
    """By name, how it differs from the protocol that it extends."""
    conventions: dict[Name, OpenPoint] = Field(default_factory=dict)
    """By name, what its source left open."""
    datasets: dict[Name, Annotated[SerializeAsAny[Dataset], of_kind("dataset_kinds", "log")]] = (
        Field(min_length=1)
    )
    """By name, the test sets."""
    thresholds: FittedOn | None = None
    """Cut points of features, for a representation that puts numbers into words."""
    instruction: Text | None = None
    """What every asked model is told."""
    representations: dict[Name, Template] | None = None
    """How a table's inputs are put to an asked model."""
    models: dict[Name, Annotated[SerializeAsAny[Model], of_kind("model_kinds")]] = Field(
        min_length=1
    )
    """By name, the models or their logs."""
    scoring: Scoring = Field(default_factory=Scoring)
    """The conventions of its metrics and intervals."""
    analyses: dict[Name, Analysis] = Field(default_factory=dict)
    """By name, the numbers that the study is about."""
    rules: dict[Name, OwnRule] = Field(default_factory=dict)
    """By name, your own checks."""

    @model_validator(mode="after")
    def _has_its_tasks_terms(self) -> Self:
        """A task's defaults are written out, so that they are frozen."""
        tasks = list(map(self.task, self.datasets))
        scoring = self.scoring.with_sections(name for task in tasks for name in task.sections)
        libraries = {
            library: installed(library, extra=dataset.task_name)
            for dataset in self.datasets.values()
            for library in dataset.definition.libraries
        }
        vars(scoring)["libraries"] = libraries | (scoring.libraries or {}) or None
        vars(self)["scoring"] = scoring
        for analysis in self.analyses.values():
            if isinstance(analysis, Differences) and not analysis.metrics:
                vars(analysis)["metrics"] = self.default_metrics(analysis)
        if not any(isinstance(spec, Scores) and spec.is_whole for spec in self.analyses.values()):
            scores = Scores.model_construct(
                set(), kind="scores", status="confirmatory", metrics=self.planned(self.datasets)
            )
            self.__dict__["analyses"] = {"recognition": scores, **self.analyses}
        return self

    @cached_property
    def conditions(self) -> list[Condition]:
        return [
            Condition(dataset, name, representation)
            for dataset in self.datasets
            for name, model in self.models.items()
            if dataset in (model.dataset or self.datasets)
            for representation in model.representations
        ]

    def task(self, dataset: str) -> Task:
        return self.datasets[dataset].definition

    def headline(self, dataset: str) -> list[str]:
        """The metrics that open a dataset's report, and that each run, slice and version gets."""
        return self.datasets[dataset].metrics or list(self.task(dataset).headline)

    def planned(self, datasets: Iterable[str]) -> list[str]:
        """The metrics of an analysis of these datasets that names none."""
        names: list[str] = []
        for name in datasets:
            task = self.task(name)
            names += self.datasets[name].metrics or task.planned or task.headline
        return list(dict.fromkeys(names))

    def default_metrics(self, analysis: Scores | Differences) -> list[str]:
        datasets = list(self.datasets)
        if isinstance(analysis, Differences):
            paired = [first.dataset for names in analysis.pairs for first, _ in self.pairs(*names)]
            datasets = [name for name in paired if name in (analysis.dataset or paired)] or datasets
        return self.planned(datasets)

    def convention(self, metric: str, dataset: str) -> Convention:
        return self.scoring.convention(metric, self.datasets[dataset].task_name)

    @cached_property
    def weighted(self) -> set[str]:
        """The datasets whose units have sample weights."""
        return {dataset for dataset, model, _ in self.conditions if self.models[model].has_weights}

    def folds(self, condition: Condition) -> dict[str, int] | None:
        """A log's folds by name, each with its number in `decisions`. None: the evidence says."""
        model = self.models.get(self.fused.get(condition, [condition])[0].model)
        return model.fold_numbers if model else {}

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Its tasks' metrics, by name."""
        return known_metrics(*self.task_names)

    @cached_property
    def task_names(self) -> list[str]:
        return list(dict.fromkeys(dataset.task_name for dataset in self.datasets.values()))

    @cached_property
    def metric_names(self) -> list[str]:
        """Every metric that it could name, apart from its variants."""
        return metric_names(*self.task_names)

    @cached_property
    def fusions(self) -> dict[str, Fusion]:
        return {name: spec for name, spec in self.analyses.items() if isinstance(spec, Fusion)}

    @cached_property
    def fused(self) -> dict[Condition, tuple[Condition, Condition]]:
        """Each fusion as a condition of its own, with the two that it mixes."""
        return {
            Condition(base.dataset, name, other.representation): (base, other)
            for name, fusion in self.fusions.items()
            for base, other in self.pairs(fusion.base, fusion.other)
        }

    @cached_property
    def read_datasets(self) -> dict[str, ReadDataset]:
        return {name: spec for name, spec in self.datasets.items() if isinstance(spec, ReadDataset)}

    @cached_property
    def benchmarks(self) -> dict[str, Benchmark]:
        return {name: spec.benchmark for name, spec in self.read_datasets.items() if spec.benchmark}

    @property
    def fitted(self) -> dict[str, str]:
        """Each table that is fitted before any model runs, and on which dataset."""
        return {"thresholds": self.thresholds.dataset} if self.thresholds else {}

    def setting(self, condition: Condition) -> Setting:
        name, model, representation = condition
        alone = len(self.models[model].dataset or self.datasets) == 1
        dataset = self.datasets[name]
        shown = self.representations_of(name)
        return Setting(name, dataset, representation, self.instruction, self.fitted, alone, shown)

    def representations_of(self, dataset: str) -> Mapping[str, Representation]:
        """The protocol's templates for a dataset with inputs, or else those of its kind."""
        read = self.read_datasets.get(dataset)
        if not (read and read.input_fields):
            return read.representations if read else {}
        return {
            name: Representation(partial(_filled, template), template=template)
            for name, template in (self.representations or {}).items()
        }

    def runs(self, condition: Condition) -> list[str]:
        """A fusion has the runs of the models that it mixes."""
        base, *_ = self.fused.get(condition, [condition])
        model = self.models.get(base.model)
        return model.run_names if model else []

    @cached_property
    def attributes(self) -> dict[str, list[str]]:
        """The attributes of each dataset's units, whichever file gives them."""
        names = {name: set(dataset.attributes) for name, dataset in self.datasets.items()}
        for dataset, model, _ in self.conditions:
            names[dataset].update(self.models[model].attributes_on(dataset))
        return {dataset: sorted(names[dataset]) for dataset in names}

    def _conditions_on(self, dataset: str) -> list[Condition]:
        return [condition for condition in self.conditions if condition.dataset == dataset]

    def has_subjects(self, dataset: str) -> bool:
        models = (self.models[condition.model] for condition in self._conditions_on(dataset))
        return self.datasets[dataset].has_subjects or any(model.has_subjects for model in models)

    def defining_log(self, dataset: str) -> Condition | None:
        """Where a dataset has only logs, the first by name gives its units. The rest must agree."""
        return None if dataset in self.read_datasets else min(self._conditions_on(dataset))

    def pairs(self, first: str, second: str) -> list[tuple[Condition, Condition]]:
        """The two named conditions, on each dataset that has both."""
        named = {(condition.dataset, condition.name): condition for condition in self.conditions}
        return [
            (named[dataset, first], named[dataset, second])
            for dataset in self.datasets
            if (dataset, first) in named and (dataset, second) in named
        ]

    def conflicts(self) -> Iterator[tuple[Key, str]]:
        """Parts that are each valid but do not fit together."""
        used = {condition.dataset for condition in self.conditions}
        for name in self.datasets:
            if name not in used:
                yield ("datasets", name), "no model is run on it"
        for name, dataset in self.read_datasets.items():
            if problem := dataset.split_problem():
                yield ("datasets", name, "split"), problem
        for condition in self.conditions:
            if problem := self.models[condition.model].problem_in(self.setting(condition)):
                yield ("models", condition.model), problem
            if condition.dataset in self.weighted and not self.models[condition.model].has_weights:
                problem = f"{condition.dataset} has sample weights in another log, and none here"
                yield ("models", condition.model), problem
        for table, name in self.fitted.items():
            if name not in self.read_datasets or table not in self.read_datasets[name].fits:
                yield (table,), f"a dataset of kind {self.datasets[name].kind} has no {table}"
        for name, analysis in self.analyses.items():
            for problem in self._analysis_problems(name, analysis):
                yield ("analyses", name), problem

    def _analysis_problems(self, name: str, analysis: Analysis) -> Iterator[str]:
        pairs = []
        if isinstance(analysis, Differences):
            pairs = analysis.pairs
        elif isinstance(analysis, Overlap):
            pairs = [(analysis.reference, analysis.reference)]
        elif isinstance(analysis, Fusion):
            pairs = [(analysis.base, analysis.other)]
            if name in self.models:
                yield "a fusion cannot share its name with a model"
            base, other = (self.models[side.partition("/")[0]] for side in pairs[0])
            for side, model in (analysis.base, base), (analysis.other, other):
                if model.vectors != "full":
                    yield f"{side!r} gives no probability vectors to fuse"
            if set(base.run_names) != set(other.run_names):
                yield "a fusion needs models with the same runs"
        for first, second in pairs:
            if not self.pairs(first, second):
                yield f"no dataset has both {first!r} and {second!r}"
