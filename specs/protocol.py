"""The protocol: the contract that a study is held to."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from studylock.specs.analyses import Analysis, Differences, Fusion, Overlap, Rule, Scores
from studylock.specs.base import DatasetName, Format, Name, OneOrMany, Spec, Text
from studylock.specs.datasets import (
    Dataset,
    LogDataset,
    PluginDataset,
    ReadDataset,
    RecordingDataset,
    TableDataset,
    UciHarDataset,
)
from studylock.specs.document import Key
from studylock.specs.errors import suggest
from studylock.specs.models import AskedModel, CnnModel, LogModel, Model, SklearnModel
from studylock.specs.scoring import Scoring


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
    terms: OneOrMany[Text] | None = None
    """Dotted paths at or under which this protocol differs from the one it extends."""


class OpenPoint(Spec):
    """Something that the source of the study leaves open."""

    basis: Literal["inferred", "ours"]
    """Settled by matching a published number, or chosen with nothing to match."""
    note: Text


class Thresholds(Spec):
    dataset: DatasetName
    """R3's tertiles are fitted on all of its windows, without labels."""


class Protocol(Spec):
    format: Format
    title: Text
    extends: Text | None = None
    """A bundled study or a folder. Mappings merge, `null` removes, and all else replaces."""
    deviations: dict[Name, Deviation] = Field(default_factory=dict)
    conventions: dict[Name, OpenPoint] = Field(default_factory=dict)
    datasets: dict[Name, Dataset] = Field(min_length=1)
    thresholds: Thresholds | None = None
    instruction: Text | None = None
    """What every asked model is told."""
    models: dict[Name, Model] = Field(min_length=1)
    scoring: Scoring = Field(default_factory=Scoring)
    analyses: dict[Name, Analysis] = Field(default_factory=dict)
    rules: dict[Name, Rule] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_scores(self) -> Self:
        if not any(isinstance(each, Scores) for each in self.analyses.values()):
            scores = Scores.model_construct(
                set(), kind="scores", status="confirmatory", metrics=["accuracy", "macro_f1"]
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

    @cached_property
    def fusions(self) -> dict[str, Fusion]:
        return {name: each for name, each in self.analyses.items() if isinstance(each, Fusion)}

    @cached_property
    def fused(self) -> dict[Condition, tuple[Condition, Condition]]:
        """Each fusion as a condition of its own, with the two that it mixes."""
        return {
            Condition(base.dataset, name, other.representation): (base, other)
            for name, fusion in self.fusions.items()
            for base, other in self.pairs(fusion.base, fusion.other)
        }

    def defining_log(self, dataset: str) -> Condition | None:
        """Where a dataset has only logs, the first by name gives its units. The rest must agree."""
        if not isinstance(self.datasets[dataset], LogDataset):
            return None
        return min(each for each in self.conditions if each.dataset == dataset)

    def pairs(self, first: str, second: str) -> list[tuple[Condition, Condition]]:
        """The two named conditions, on each dataset that has both."""
        named = {(each.dataset, each.name): each for each in self.conditions}
        return [
            (named[dataset, first], named[dataset, second])
            for dataset in self.datasets
            if (dataset, first) in named and (dataset, second) in named
        ]

    def conflicts(self) -> Iterator[tuple[Key, str]]:
        """Parts that are each valid but do not fit together."""
        used = {each.dataset for each in self.conditions}
        for name, dataset in self.datasets.items():
            if name not in used:
                yield ("datasets", name), "no model is run on it"
            split = dataset.split if isinstance(dataset, ReadDataset) else None
            if split and split.test_rows and not isinstance(dataset, TableDataset):
                yield ("datasets", name, "split"), "`test_rows` needs a dataset of `kind: table`"
        for condition in self.conditions:
            if problem := self._misfit(condition):
                yield ("models", condition.model), problem
        fitted_on = self.datasets[self.thresholds.dataset] if self.thresholds else None
        if fitted_on and not isinstance(fitted_on, RecordingDataset):
            yield ("thresholds",), "thresholds are fitted on a dataset of windows"
        for name, analysis in self.analyses.items():
            for problem in self._unworkable(name, analysis):
                yield ("analyses", name), problem

    def _misfit(self, condition: Condition) -> str | None:
        model, dataset = self.models[condition.model], self.datasets[condition.dataset]
        if isinstance(model, LogModel):
            if len(model.dataset or self.datasets) > 1:
                return "a log belongs to one dataset; name it with `dataset`"
            if model.fields.probability and len(dataset.labels) != 2:
                return "`fields.probability` needs a dataset with two labels"
            meant = [label for codes in (model.codes or {}).values() for label in codes.values()]
            for label in {*meant, model.positive or ""} - {*dataset.labels, ""}:
                return (
                    f"{condition.dataset} has no label {label!r}; {suggest(label, dataset.labels)}"
                )
            return None
        if isinstance(dataset, LogDataset):
            return f"{condition.dataset!r} has only logs; name this model's data with `dataset`"
        windows = isinstance(dataset, RecordingDataset)
        if isinstance(model, AskedModel):
            if not windows:
                return f"R1 to R3 describe windows, which {condition.dataset!r} does not have"
            if not dataset.benchmark:
                return f"an asked model needs a `benchmark` rule for {condition.dataset!r}"
            if not self.instruction:
                return "an asked model needs the protocol's `instruction`"
            if condition.representation == "R3" and not self.thresholds:
                return "R3 needs the protocol's `thresholds`"
        elif isinstance(model, CnnModel):
            if not isinstance(dataset, RecordingDataset | UciHarDataset | PluginDataset):
                return f"a CNN needs signals, which {condition.dataset!r} does not have"
        elif isinstance(model, SklearnModel) and model.features and not windows:
            return f"`features` is for windows, which {condition.dataset!r} does not have"
        return None

    def _unworkable(self, name: str, analysis: Analysis) -> Iterator[str]:
        pairs = []
        if isinstance(analysis, Differences):
            pairs = analysis.pairs
        elif isinstance(analysis, Overlap):
            pairs = [(analysis.reference, analysis.reference)]
        elif isinstance(analysis, Fusion):
            pairs = [(analysis.base, analysis.other)]
            if name in self.models:
                yield "a fusion cannot share its name with a model"
            for side in pairs[0]:
                if self.models[side.partition("/")[0]].vectors != "full":
                    yield f"{side!r} gives no probability vectors to fuse"
        for first, second in pairs:
            if not self.pairs(first, second):
                yield f"no dataset has both {first!r} and {second!r}"
