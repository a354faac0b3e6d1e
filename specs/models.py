"""The `models` section of a protocol."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from studylock.specs.base import (
    DatasetName,
    Name,
    OneOrMany,
    Options,
    Seed,
    Share,
    Spec,
    Text,
    algorithm,
    kind,
)
from studylock.specs.errors import suggest

MAX_INVALID_SHARE = 0.1

# A protocol cannot name arbitrary code. Each entry: scikit-learn's module, gives probabilities.
ESTIMATORS = {
    "AdaBoostClassifier": ("ensemble", True),
    "DecisionTreeClassifier": ("tree", True),
    "DummyClassifier": ("dummy", True),
    "ExtraTreesClassifier": ("ensemble", True),
    "GaussianNB": ("naive_bayes", True),
    "GradientBoostingClassifier": ("ensemble", True),
    "HistGradientBoostingClassifier": ("ensemble", True),
    "KNeighborsClassifier": ("neighbors", True),
    "LinearDiscriminantAnalysis": ("discriminant_analysis", True),
    "LinearSVC": ("svm", False),
    "LogisticRegression": ("linear_model", True),
    "MLPClassifier": ("neural_network", True),
    "MultinomialNB": ("naive_bayes", True),
    "QuadraticDiscriminantAnalysis": ("discriminant_analysis", True),
    "RandomForestClassifier": ("ensemble", True),
    "RidgeClassifier": ("linear_model", False),
    "SGDClassifier": ("linear_model", False),
    "SVC": ("svm", False),
}

Vectors = Literal["full", "top", "none"]


class Validity(Spec):
    """A vector is valid if it has each label once, all in [0, 1], and sums to 1."""

    tolerance: Annotated[float, Field(ge=0, le=0.1)] = 1e-6
    invalid: Literal["fail", "exclude"] = "fail"
    """`exclude` counts invalid vectors and leaves them out of probability metrics only."""
    max_invalid_share: Share | None = None
    """The audit fails above this share. With `exclude`, it is 0.1 by default."""

    @model_validator(mode="after")
    def _capped(self) -> Self:
        if self.invalid == "exclude" and self.max_invalid_share is None:
            self.__dict__["max_invalid_share"] = MAX_INVALID_SHARE
        return self


class BaseModelSpec(Spec):
    algorithm: int = algorithm(1)
    dataset: OneOrMany[DatasetName] | None = None
    """By default, every dataset."""
    probabilities: Validity = Field(default_factory=Validity)

    @property
    def representations(self) -> list[str]:
        return ["native"]

    @property
    def vectors(self) -> Vectors:
        """Whether answers carry all probabilities, the top one only, or none."""
        return "full"


class Learner(BaseModelSpec):
    """A model that is trained and tested in the folds of its dataset's split."""

    seed: Seed = 2026
    reproduce: bool | None = None
    """Execute every fold twice, for the reproduction gate. By default only forests are."""

    @property
    def executions(self) -> int:
        return 2 if self.reproduce else 1


def _allowed(estimator: str) -> str:
    if estimator not in ESTIMATORS:
        raise ValueError(f"{estimator!r} is not allowed; {suggest(estimator, ESTIMATORS)}")
    return estimator


class SklearnModel(Learner):
    kind: Literal["sklearn"]
    algorithm: int = algorithm(2)
    estimator: Annotated[str, AfterValidator(_allowed)]
    parameters: Options = Field(default_factory=dict)
    features: Literal["R1", "R2"] | None = None
    """For windows. By default, every feature of the dataset."""
    standardise: bool = False
    """Scale features by the training fold's mean and standard deviation."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if {"random_state", "n_jobs"} & set(self.parameters):
            raise ValueError("use the model's `seed` for random_state, and --jobs for n_jobs")
        if self.reproduce is None:
            self.__dict__["reproduce"] = self.estimator == "RandomForestClassifier"
        return self

    @property
    def about_labels(self) -> dict[str, Any]:
        """The parameters that name a label, or hold a value for each."""
        return {
            name: value
            for name, value in self.parameters.items()
            if (name == "constant" and value is not None)
            or (
                name in ("class_weight", "priors", "class_prior") and isinstance(value, dict | list)
            )
        }

    @property
    def vectors(self) -> Vectors:
        return "full" if ESTIMATORS[self.estimator][1] else "none"


class Block(Spec):
    """Convolution with `same` padding, batch normalisation, ReLU, then max-pooling."""

    channels: PositiveInt
    kernel: PositiveInt
    pool: PositiveInt = 1


class CnnModel(Learner):
    kind: Literal["cnn"]
    blocks: list[Block] = Field(min_length=1)
    normalisation: Literal["global", "per_subject"] = "global"
    """`per_subject` scales each subject by its own unlabelled data, the test subject's too."""
    class_weights: Literal["balanced", "none"] = "balanced"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 1e-4
    batch_size: Annotated[int, Field(ge=2)] = 128
    max_epochs: PositiveInt = 100
    validation: Literal["next_subject", "none"] = "next_subject"
    """The subject after the test subject, cyclically. Its lowest loss picks the checkpoint."""
    patience: PositiveInt = 10


class PluginModel(Learner):
    kind: Annotated[str, Field(pattern=r"\.")]
    options: Options = Field(default_factory=dict)


class AskedModel(BaseModelSpec):
    """A fixed model that is asked about each benchmark unit."""

    model: Text
    """The pinned id."""
    representation: OneOrMany[Literal["R1", "R2", "R3"]]

    @property
    def representations(self) -> list[str]:
        return list(self.representation)


class Prices(Spec):
    """USD per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def cost(self, input_tokens: Any, output_tokens: Any) -> Any:
        """Of two counts, or two arrays of them."""
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class Transport(Spec):
    concurrency: Annotated[int, Field(ge=1, le=64)] = 1
    per_minute: PositiveFloat | None = None
    retries: Annotated[NonNegativeInt, Field(le=20)] = 4
    timeout_s: PositiveFloat = 60


class HostedModel(AskedModel):
    prices: Prices
    transport: Transport = Field(default_factory=Transport)


class JevModel(HostedModel):
    kind: Literal["jev"]
    question: Name = "activity"


class ClaudeModel(HostedModel):
    kind: Literal["claude"]
    max_tokens: PositiveInt = 256
    other_case: Literal["accept", "reject"] = "accept"
    """Whether a label that comes back in another letter case counts."""

    @property
    def vectors(self) -> Vectors:
        return "none"


class LocalModel(AskedModel):
    kind: Literal["local"]
    algorithm: int = algorithm(2)
    revision: Text | None = None
    """A commit of the Hugging Face model."""
    max_input_tokens: PositiveInt
    dtype: Literal["float32", "bfloat16"] = "float32"
    prompt: Annotated[str, Field(pattern=r"\{payload\}")] = (
        "{instruction}\nOptions: {labels}\n\n{payload}\n\nAnswer:"
    )


class LogFields(Spec):
    """Where each thing is in a row. A dot goes into a nested object."""

    truth: Text
    unit: Text | None = None
    """By default, the row number."""
    subject: Text | None = None
    """By default, each unit is its own cluster."""
    choice: Text | None = None
    """By default, the argmax."""
    probabilities: Text | None = None
    """A label-to-number mapping, a list in label order, or one column per label: "p_{label}"."""
    confidence: Text | None = None
    """Where only the chosen label's probability was logged."""
    probability: Text | None = None
    """With two labels, the probability of the one that `positive` names."""
    representation: Text | None = None
    latency_s: Text | None = None
    latency_ms: Text | None = None
    cost_usd: Text | None = None

    @model_validator(mode="after")
    def _enough(self) -> Self:
        if bool(self.probabilities) + bool(self.confidence) + bool(self.probability) > 1:
            raise ValueError("give only one of `probabilities`, `confidence` and `probability`")
        if not (self.choice or self.probabilities or self.probability):
            raise ValueError("give `choice`, `probabilities` or `probability`")
        return self


class TruthFile(Spec):
    """A second file that holds `fields.truth`, joined on the unit."""

    path: Text
    unit: Text


class LogModel(BaseModelSpec):
    kind: Literal["log"]
    path: Text
    fields: LogFields
    truth_file: TruthFile | None = None
    indexed: OneOrMany[Literal["truth", "choice"]] | None = None
    """Fields that hold a position in `labels`, counted from 0."""
    codes: dict[Literal["truth", "choice"], dict[Text, Text]] | None = None
    """What a field's values stand for, such as `{choice: {1: no, 2: yes}}`."""
    positive: Text | None = None
    """The label whose probability `fields.probability` holds. By default, the second."""
    as_written: bool | None = None
    """The log means what it says, although its codes or its columns look swapped."""
    where: dict[Text, OneOrMany[str]] | None = None
    """Keep only the rows with these values."""
    representation: OneOrMany[Name] = Field(default=["native"])
    training_subjects: OneOrMany[Text] | None = None
    """The folds gate fails if one of them is in the log."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.representation) > 1 and not self.fields.representation:
            raise ValueError("several representations need `fields.representation`")
        if self.truth_file and not self.fields.unit:
            raise ValueError("`truth_file` needs `fields.unit` to join on")
        if self.training_subjects and not (self.fields.subject or self.fields.unit):
            raise ValueError("`training_subjects` needs `fields.subject`")
        if self.positive and not self.fields.probability:
            raise ValueError("`positive` goes with `fields.probability`")
        if both := set(self.codes or ()) & set(self.indexed or ()):
            raise ValueError(f"give either `codes` or `indexed` for the {min(both)}")
        return self

    @property
    def representations(self) -> list[str]:
        return self.representation

    @property
    def vectors(self) -> Vectors:
        if self.fields.probabilities or self.fields.probability:
            return "full"
        return "top" if self.fields.confidence else "none"


Model = Annotated[
    Annotated[LogModel, Tag("log")]
    | Annotated[SklearnModel, Tag("sklearn")]
    | Annotated[CnnModel, Tag("cnn")]
    | Annotated[JevModel, Tag("jev")]
    | Annotated[ClaudeModel, Tag("claude")]
    | Annotated[LocalModel, Tag("local")]
    | Annotated[PluginModel, Tag("a.plugin")],
    kind(),
]
