"""The `datasets` section of a protocol."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, Discriminator, Field, PositiveInt, Tag, model_validator

from studylock.specs import limits
from studylock.specs.base import (
    Distinct,
    Ids,
    MetricName,
    OneOrMany,
    Ranged,
    Rising,
    Spec,
    Text,
    algorithm,
)
from studylock.specs.errors import suggest
from studylock.specs.registry import registered
from studylock.specs.tasks import Scale, Task, task_named
from studylock.specs.templates import Template

Features = dict[str, Any]
"""A unit's numbers, or its inputs, by name."""
Fitted = Mapping[str, list[dict[str, Any]]]
"""The rows of each table that was fitted on a dataset."""
Payload = Features | str
WRAPPED = r"^(?:tensor|array|(?:np|numpy)\.\w+)\(\[*'?([^,'\[\]()]+)'?\]*(?:, *\w+=[^()]*)?\)$"
"""One value as Python prints it. DuckDB can read this pattern too."""


def folded(label: str) -> str:
    """Letter case, spacing and the Unicode form make no difference to a label."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


@lru_cache(maxsize=65_536)
def normal(name: str) -> str:
    """Letter case, outer spaces, and spaces for underscores make no difference to a column."""
    return re.sub(r"[\s_]+", "_", folded(name))


def whole(value: str) -> str:
    """pandas writes whole numbers as 1.0 once a column has a gap, and torch as tensor(1)."""
    if ")" in value:
        value = re.sub(WRAPPED, r"\1", value)
    if "." not in value or not value.lstrip("-")[:1].isdigit():
        return value
    if re.fullmatch(r"-?\d\.\d{18}e\+0\d", value) and float(value).is_integer():  # savetxt
        return str(int(float(value)))
    return re.sub(r"^(-?\d+)\.0*$", r"\1", value)


def label_key(value: str) -> str:
    """Values with the same key are the same label, or the same slice."""
    plain = folded(whole(value))
    return {"false": "0", "true": "1"}.get(plain, plain)


def one_spelling_each(values: Iterable[str]) -> dict[str, str]:
    """By `label_key`, the spelling that an attribute's value is stored in."""
    return {label_key(value): whole(value) for value in sorted(values, reverse=True)}


def _unambiguous(labels: list[str]) -> list[str]:
    seen: dict[str, str] = {}
    for label in labels:
        if (other := seen.setdefault(folded(label), label)) != label:
            raise ValueError(f"labels {other!r} and {label!r} differ only by case or spaces")
    return labels


Labels = Annotated[
    list[Text],
    Field(min_length=2, max_length=limits.LABELS),
    Distinct,
    AfterValidator(_unambiguous),
    Ranged,
]
ExpectedUnits = Annotated[
    Annotated[PositiveInt, Tag("count")] | Annotated[OneOrMany[Text], Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "count"),
]


def _not_reserved(names: list[str]) -> list[str]:
    if "run" in names:
        raise ValueError("`run` cannot be an attribute: `by: run` means each of a model's runs")
    return names


AttributeNames = Annotated[
    OneOrMany[Text], Field(max_length=limits.ATTRIBUTES), AfterValidator(_not_reserved)
]


class Benchmark(Spec):
    rule: Literal["v2"] = "v2"
    """Share each label's quota round-robin among subjects, then spread it over their units."""
    per_label: PositiveInt
    """Models are scored on a sample of so many units of each label."""


class Split(Spec):
    rule: Literal[
        "leave_one_subject_out", "k_fold", "group_k_fold", "stratified_k_fold", "fixed"
    ] = "leave_one_subject_out"
    """`k_fold` shuffles the subjects, or else the units, by each model's seed."""
    folds: Annotated[int, Field(ge=2, le=limits.FOLDS)] | None = None
    """For k_fold, group_k_fold and stratified_k_fold."""
    test_subjects: Ids | None = None
    """For a fixed split by subject."""
    test_rows: dict[Text, OneOrMany[str]] | None = None
    """For a fixed split of a table by the values of its columns."""

    @model_validator(mode="after")
    def _fits_rule(self) -> Self:
        if self.rule.endswith("k_fold") != (self.folds is not None):
            raise ValueError("`folds` goes with a k-fold `rule`, which needs it")
        if (self.rule == "fixed") != bool(self.test_subjects) + bool(self.test_rows):
            raise ValueError("`rule: fixed` takes either `test_subjects` or `test_rows`")
        return self


class Dataset(Spec):
    """What every kind of dataset has."""

    kind: str
    labels: Labels
    """A list of probabilities follows their order, and the first wins a tie. `0..9` stands for
    those numbers."""
    expected_units: ExpectedUnits | None = None
    """A count or a list of ids. Without it, the first import fixes the count, and rows that were
    dropped before then go unseen."""
    ids: Literal["hidden", "shown"] = "hidden"
    """`hidden` gives units and subjects aliases in reports and findings. SQL has their ids."""
    texts: Literal["hidden", "shown"] | None = None
    """`shown` lets the report quote units' texts: their inputs, references and answers."""
    metrics: OneOrMany[MetricName] | None = None
    """The scores that open its report, and those of an analysis that names none."""
    positive: Text | None = None
    """Of two labels, the one whose precision and recall its report leads with."""

    @model_validator(mode="after")
    def _has_its_positive(self) -> Self:
        if self.positive and (len(self.labels) != 2 or self.positive not in self.labels):
            raise ValueError("`positive` is one of just two `labels`")
        return self

    @property
    def task_name(self) -> str:
        return "classification"

    @property
    def grades(self) -> Scale:
        """The lowest and the highest `score`."""
        return 0, 1

    @cached_property
    def definition(self) -> Task:
        """Its task, on its own scale."""
        task = task_named(self.task_name)
        return task.on_scale(self.grades) if task.on_scale else task

    @property
    def choices(self) -> list[str]:
        """The labels, if each truth and each choice is one of them."""
        return self.labels if self.definition.has_choices else []

    @property
    def attributes(self) -> list[str]:
        """The attributes that its own files give."""
        return []

    @property
    def has_subjects(self) -> bool:
        """Whether its terms show that its units have subjects."""
        return False


def _a_task(name: str) -> str:
    if name not in registered("tasks"):
        raise ValueError(f"unknown task {name!r}; {suggest(name, registered('tasks'))}")
    return name


class OfAnyTask(Dataset):
    """A kind of dataset that need not be for classification."""

    task: Annotated[str, AfterValidator(_a_task)] | None = None
    """What kind of answer its models give. By default, `classification`."""
    labels: Labels = Field(default_factory=list, exclude_if=lambda labels: not labels)
    """For a task that has them. In canonical order, which breaks ties. `0..999` is a range."""

    @model_validator(mode="after")
    def _has_its_tasks_labels(self) -> Self:
        task = task_named(self.task_name)
        if not (task.has_labels or task.labels_in):
            if self.labels not in ([], task.labels):
                raise ValueError(f"a dataset of the task {self.task_name} takes no `labels`")
            self.__dict__["labels"] = task.labels
        elif not (self.labels or task.finds_labels):
            raise ValueError("the key 'labels' is required")
        return self

    @property
    def task_name(self) -> str:
        return self.task or super().task_name


class LogDataset(OfAnyTask):
    """Units that are known only from the logs of the models that decided them."""

    kind: str = "log"
    graded: bool | None = None
    """Short for `task: graded`: its logs only say how right each answer was."""
    scale: Annotated[Scale, Rising] | None = None
    """For grades: the lowest and the highest. By default, [0, 1]."""

    @model_validator(mode="after")
    def _has_one_task(self) -> Self:
        if self.graded and self.task not in (None, "graded"):
            raise ValueError("give either `task` or `graded`")
        if self.scale and not task_named(self.task_name).on_scale:
            raise ValueError(f"a dataset of the task {self.task_name} takes no `scale`")
        return self

    @property
    def task_name(self) -> str:
        return "graded" if self.graded else super().task_name

    @property
    def grades(self) -> Scale:
        return self.scale or super().grades


class Representation(NamedTuple):
    """What an asked model is shown of a unit."""

    payload: Callable[[Features, Fitted], Payload]
    needs: tuple[str, ...] = ()
    """The fitted tables that it reads."""
    template: Template | None = None
    """The protocol's own, which is filled with a unit's inputs, and not its features."""


class ReadDataset(Dataset):
    """Units that a reader makes before any model runs."""

    algorithm: int = algorithm(1)
    benchmark: Benchmark | None = None
    """With no rule, every held-out unit is in the benchmark."""
    split: Split = Field(default_factory=Split)
    """The folds in which trained models are tested."""
    descriptions: dict[Text, Text] | None = None
    """What labels mean, for asked models."""

    reader: ClassVar[str]
    """Where `read(dataset, whereabouts) -> Population` is, as `module:name`."""
    has_signals: ClassVar[bool] = False
    feature_sets: ClassVar[Mapping[str, slice]] = {}
    representations: ClassVar[Mapping[str, Representation]] = {}
    fits: ClassVar[Mapping[str, Callable[[Any], dict[str, Any]]]] = {}
    """For each table that can be fitted on it: from all units' features to that table's columns."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The study's files that it reads."""
        return ()

    @property
    def unit_terms(self) -> dict[str, Any]:
        """What its units depend on. Only a fixed split keeps some from being held out."""
        others = ["algorithm", "benchmark", "descriptions", "expected_units", "ids", "texts"]
        others += "metrics", "positive"
        if self.split.rule != "fixed":
            others.append("split")
        return self.resolved(*others)

    @property
    def input_fields(self) -> list[str]:
        """The texts of a unit that a template may name."""
        return []

    @property
    def is_generated(self) -> bool:
        """Whether a rehearsal simulates it where its files are not at hand."""
        return False

    @property
    def has_features(self) -> bool:
        return True

    def files_read(self, *paths: str) -> tuple[str, ...]:
        """Which of these paths are the study's own files."""
        return paths

    @model_validator(mode="after")
    def _has_the_labels_it_needs(self) -> Self:
        task = self.task_name
        for key in "benchmark", "descriptions":
            if getattr(self, key) and not task_named(task).has_labels:
                raise ValueError(f"`{key}` needs one label for each unit, and the task is {task}")
        for label in self.descriptions or ():
            if label not in self.labels:
                raise ValueError(f"`descriptions` has {label!r}; {suggest(label, self.labels)}")
        return self

    @property
    def has_subjects(self) -> bool:
        return self.has_signals

    def split_problem(self) -> str | None:
        return "`test_rows` needs a dataset of `kind: table`" if self.split.test_rows else None
