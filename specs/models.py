"""What every model has, and what its kind must say. The kinds are in the registry."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, model_validator

from studylock.specs.base import DatasetName, OneOrMany, Share, Spec, algorithm
from studylock.specs.datasets import Dataset, ReadDataset, Representation
from studylock.specs.tasks import Task

MAX_INVALID_SHARE = 0.1
Vectors = Literal["full", "top", "none"]


class Validity(Spec):
    """A vector is valid if it has each label once, all in [0, 1], and sums to 1."""

    tolerance: Annotated[float, Field(ge=0, le=0.1)] = 1e-5
    """Valid probabilities have each label once, lie in [0, 1] and sum to 1 within this. The default
    allows for float32."""
    invalid: Literal["fail", "exclude"] = "fail"
    """`exclude` counts invalid vectors and leaves them out of probability metrics only."""
    max_invalid_share: Share | None = None
    """The audit fails above this share. With `exclude`, it is 0.1 by default."""

    @model_validator(mode="after")
    def _capped(self) -> Self:
        if self.invalid == "exclude" and self.max_invalid_share is None:
            self.__dict__["max_invalid_share"] = MAX_INVALID_SHARE
        return self


class Prices(Spec):
    """USD per million tokens."""

    input: NonNegativeFloat
    """USD for a million tokens."""
    output: NonNegativeFloat
    """The same."""

    def cost(self, input_tokens: Any, output_tokens: Any) -> Any:
        """Takes two counts, or two arrays of them."""
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class Setting(NamedTuple):
    """What a protocol gives a model in one condition."""

    name: str
    dataset: Dataset
    representation: str
    instruction: str | None
    fitted: Mapping[str, str]
    """Each table that the protocol has fitted, and on which dataset."""
    only_dataset: bool
    representations: Mapping[str, Representation]
    """The representations that the dataset can be shown in."""

    @property
    def no_data_problem(self) -> str:
        return f"{self.name!r} has only logs; name this model's data with `dataset`"


class Recipe(NamedTuple):
    """What a condition's Stage records, and what its fingerprint covers."""

    tables: tuple[str, ...]
    terms: tuple[object, ...] = ()
    """What the fingerprint covers beside the model's terms, the condition and the labels."""
    upstream: tuple[str, ...] = ()
    """The kinds of stage that its decisions depend on."""
    inputs: tuple[str, ...] = ()
    sealed: tuple[str, ...] = ()


class Model(Spec):
    kind: str
    algorithm: int = algorithm(1)
    dataset: OneOrMany[DatasetName] | None = None
    """By default, every dataset."""
    probabilities: Validity = Field(default_factory=Validity)
    """When a decision's probabilities are valid, and what happens if they are not."""

    runner: ClassVar[str]
    """Where the Runner of its stages is, as `module:name`."""
    provenances: ClassVar[tuple[str, ...]] = ("computed",)
    decides: ClassVar[Literal["in_benchmark", "held_out"]] = "in_benchmark"
    unrecorded: ClassVar[tuple[str, ...]] = ()
    """The columns of `decisions` that no seal, fold or response of this kind vouches for."""
    not_in_answers: ClassVar[tuple[str, ...]] = ("dataset", "representation", "probabilities")
    """The keys that decide how answers are fetched or judged, and not what they are."""

    def recipe(self, setting: Setting) -> Recipe:
        raise NotImplementedError

    def problem_in(self, setting: Setting) -> str | None:
        """Why the model cannot be used in this setting."""
        dataset = setting.dataset
        if isinstance(dataset, ReadDataset) and not self.can_answer(dataset.definition):
            return (
                f"the task of {setting.name!r} is {dataset.task_name}, and {self.answer_in_words}"
            )
        return None

    def can_answer(self, task: Task) -> bool:
        """Whether it can be run on a table of this task."""
        return task.has_labels

    @property
    def answer_in_words(self) -> str:
        return f"a model of the kind {self.kind} can only choose a label"

    def parameter_problems(self, labels: list[str]) -> Iterator[tuple[str, str]]:
        """(key, problem) pairs that only its library can find. Slow, so asked when freezing."""
        yield from ()

    def ignored_terms(self) -> Iterator[tuple[str, str]]:
        """(key, problem) pairs for terms that would make a score not what its name says."""
        yield from ()

    def caveats(self) -> Iterator[str]:
        """What a reader of its scores should be told. {} stands for the models that say it."""
        yield from ()

    @property
    def latest_fix(self) -> str | None:
        """What the latest `algorithm` changed, if that changes what a model like this records."""
        return None

    @property
    def upgrade_step(self) -> str | None:
        """What to do if the model was frozen before its kind's latest `algorithm`."""
        latest = type(self).model_fields["algorithm"].default
        if self.algorithm == latest:
            return None
        return f"Give the model `algorithm: {latest}`, then amend and run."

    @property
    def representations(self) -> list[str]:
        return ["native"]

    @property
    def run_names(self) -> list[str]:
        """Its repetitions on the same units. With none, it is run once."""
        return []

    @property
    def fold_numbers(self) -> dict[str, int] | None:
        """The number that each of its folds has in `decisions`. None: only running it tells."""
        return {} if "fold" in self.unrecorded else None

    @property
    def has_weights(self) -> bool:
        return False

    @property
    def each_run(self) -> list[str | None]:
        return [*self.run_names] or [None]

    def logs(self, dataset: str) -> list[str]:
        """The user's files that hold its decisions."""
        return []

    @property
    def has_units(self) -> bool:
        """Whether its units have ids of their own, and not just the numbers of their rows."""
        return True

    def attributes_on(self, dataset: str) -> list[str]:
        """The attributes that its own files give."""
        return []

    @property
    def has_subjects(self) -> bool:
        """Whether its own files give subjects."""
        return False

    @property
    def is_tracked(self) -> bool:
        """Whether `run` takes in new decisions on the same units, with no amendment."""
        return False

    @property
    def makers(self) -> list[str]:
        """Patterns for the code and the weights that its logs come from."""
        return []

    @property
    def answer_terms(self) -> dict[str, Any]:
        """The terms that its decisions depend on."""
        return self.resolved("algorithm", *self.not_in_answers)

    @property
    def vectors(self) -> Vectors:
        """Whether answers carry all probabilities, the top one only, or none."""
        return "full"

    @property
    def billing(self) -> Prices | None:
        """With prices, a decision's cost is worked out from its tokens."""
        return None

    @property
    def id_fields(self) -> list[str]:
        """The user's names for the fields that hold ids."""
        return []
