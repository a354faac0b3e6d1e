"""The pandera models of the evidence tables and of probability vectors. They are public.

A column that is added to a table must be `added()`, so that stored evidence keeps its hashes.
"""

from collections.abc import Sequence, Sized
from typing import Annotated, Any, Self

import pandas as pd
import pandera.pandas as pdr
import pyarrow as pa

from studylock.warehouse import vector_rules
from studylock.warehouse.lists import as_matrix, sizes

Text = Annotated[pd.ArrowDtype, pa.string()]
Integer = Annotated[pd.ArrowDtype, pa.int64()]
Double = Annotated[pd.ArrowDtype, pa.float64()]
Boolean = Annotated[pd.ArrowDtype, pa.bool_()]
Bytes = Annotated[pd.ArrowDtype, pa.binary()]
Texts = Annotated[pd.ArrowDtype, pa.list_(pa.string())]
Doubles = Annotated[pd.ArrowDtype, pa.list_(pa.float64())]

DECISION_STATUSES = ("answered", "missing", "failed", "refused", "invalid")
PROVENANCES = ("computed", "live", "custom_endpoint", "imported", "simulated")


def added(version: int, description: str, **checks: Any) -> Any:
    """A column that a table has had only since this version."""
    return pdr.Field(nullable=True, description=description, metadata={"since": version}, **checks)


def _optional(description: str) -> Any:
    return pdr.Field(nullable=True, description=description)


def _amount(description: str, nullable: bool = True) -> Any:
    return pdr.Field(ge=0, lt=1e300, nullable=nullable, description=description)


def _unit() -> Any:
    return pdr.Field(ne="", description="The id of the thing that is predicted.")


def _run() -> Any:
    return added(2, "Which repetition. NULL where the model has no runs.")


def _sha256(description: str) -> Any:
    return pdr.Field(str_matches="^[0-9a-f]{64}$", description=description)


class Contract(pdr.DataFrameModel):
    class Config:
        coerce = True

    @pdr.dataframe_check(error="has rows")
    @classmethod
    def has_rows(cls, rows: pd.DataFrame) -> bool:
        return len(rows) > 0

    @classmethod
    def with_labels(cls, labels: Sequence[object]) -> pdr.DataFrameSchema:
        """The schema in which each truth and each choice must also be one of these."""
        texts = pa.array(list(labels)).cast(pa.string()).to_pylist()  # as a column is converted
        schema, known = cls.to_schema(), pdr.Check.isin(texts, error="is a frozen label")
        columns = [column for column in ("truth", "choice") if column in schema.columns]
        return schema.update_columns({column: {"checks": [known]} for column in columns})


class Sources(Contract):
    """What a dataset was read from."""

    class Config:
        unique = ("path",)

    path: Text
    sha256: Text = _sha256("Of the file's bytes, or of a table's features.")


class Cleaning(Contract):
    """What each of a reader's rules removed or filled."""

    class Config:
        unique = ("rule",)

    rule: Text
    count: Integer = _amount("How often it applied.", nullable=False)


class Units(Contract):
    """A dataset's population."""

    class Config:
        unique = ("unit",)

    unit: Text = _unit()
    position: Integer = pdr.Field(description="The order in which models are fitted on it.")
    truth: Text
    held_out: Boolean = pdr.Field(description="Whether some fold tests it.")
    subject: Text | None = _optional("With none, each unit is its own cluster.")


class Selections(Contract):
    """The units that each benchmark rule picks."""

    class Config:
        unique = ("rule", "unit")

    rule: Text
    unit: Text = _unit()


class Features(Contract):
    """The features of the benchmark's units."""

    class Config:
        unique = ("unit", "position")

    unit: Text = _unit()
    position: Integer
    feature: Text
    value: Double | None = _optional("NULL where the data has a gap.")


class Thresholds(Contract):
    """Cut points that were fitted on a dataset's features."""

    class Config:
        unique = ("feature",)

    feature: Text
    low: Double
    high: Double

    @pdr.dataframe_check(error="low is at most high", ignore_na=False)
    @classmethod
    def in_order(cls, rows: pd.DataFrame) -> Any:
        return (rows["low"] <= rows["high"]).fillna(False).astype(bool)


class Attributes(Contract):
    """What a log or a table says of each unit, for slices."""

    class Config:
        unique = ("unit", "attribute")

    unit: Text = _unit()
    attribute: Text
    value: Text = pdr.Field(description="Empty text where the cell is empty.")


class Inputs(Contract):
    """The texts of the benchmark's units, from which requests are made."""

    class Config:
        unique = ("unit", "input")

    unit: Text = _unit()
    input: Text
    value: Text = pdr.Field(description="Empty text where the cell is empty.")


class SolvedExamples(Contract):
    """What a model is shown before each unit."""

    class Config:
        unique = ("position",)

    position: Integer
    text: Text
    truth: Text


class Decisions(Contract):
    """One model's answer about each unit. `ProbabilityVectors` judges its probabilities."""

    class Config:
        unique = ("unit", "run")

    unit: Text = _unit()
    truth: Text
    status: Text = pdr.Field(isin=DECISION_STATUSES)
    provenance: Text = pdr.Field(isin=PROVENANCES)
    subject: Text | None = _optional("With none, each unit is its own cluster.")
    choice: Text = _optional("NULL where there is no valid answer.")
    reason: Text | None = _optional("Why it has its status.")
    probabilities: Doubles | None = _optional(
        "Raw, in label order. NULL stands for a label left out, and extra labels follow the rest."
    )
    confidence: Double | None = _optional("Where only the choice's probability is known.")
    fold: Integer | None = _optional("The fold that tested it.")
    latency_s: Double | None = _amount("In seconds.")
    input_tokens: Integer | None = _amount("As the model counts them.")
    output_tokens: Integer | None = _amount("As the model counts them.")
    cost_usd: Double | None = _amount("As logged. A hosted model's is worked out from its tokens.")
    run: Text | None = _run()
    score: Double | None = added(2, "Another tool's grade of the answer.", ge=0, le=1)
    logits: Doubles | None = added(3, "In label order. `probabilities` is then their softmax.")
    prediction: Text | None = added(4, "In place of `choice`, for any other task.")
    sample_weight: Double | None = added(5, "How much the unit counts.", ge=0, lt=1e300)

    @pdr.dataframe_check(error="has a choice exactly when answered", ignore_na=False)
    @classmethod
    def chooses_when_answered(cls, rows: pd.DataFrame) -> Any:
        has_answer = rows.filter(["choice", "prediction"]).notna().any(axis=1)
        return (has_answer == (rows["status"] == "answered")).fillna(False).astype(bool)


class Reproductions(Contract):
    """The decisions of a second execution."""

    class Config:
        unique = ("unit", "run")

    unit: Text = _unit()
    choice: Text = _optional("NULL where there is a `prediction`.")
    fold: Integer
    probabilities: Doubles | None = _optional("In label order.")
    run: Text | None = _run()
    prediction: Text | None = added(3, "In place of `choice`, for any other task.")

    @pdr.dataframe_check(error="has either a choice or a prediction", ignore_na=False)
    @classmethod
    def answers_once(cls, rows: pd.DataFrame) -> Any:
        return rows.filter(["choice", "prediction"]).notna().sum(axis=1) == 1


class Folds(Contract):
    """Each execution of each fold."""

    class Config:
        unique = ("execution", "fold", "run")

    execution: Integer = pdr.Field(isin=(1, 2))
    fold: Integer
    execution_id: Text
    test_subjects: Texts
    training_subjects: Texts
    validation_subjects: Texts
    normalisation_subjects: Texts
    seed: Integer
    input_hash: Text = _sha256("Of all units' inputs.")
    fold_hash: Text = _sha256("Of everything that went into the fold.")
    decisions_hash: Text = _sha256("Of everything that came out of it.")
    libraries: Text = pdr.Field(description="Their versions, as JSON.")
    details: Text = pdr.Field(description="What the learner reports, as JSON.")
    run: Text | None = _run()


class Requests(Contract):
    """Each exchange with an asked model, byte for byte."""

    class Config:
        unique = ("unit", "run")

    unit: Text = _unit()
    sent_at: Text
    endpoint: Text
    request: Bytes
    response: Bytes
    http_status: Integer
    attempts: Integer
    latency_s: Double = _amount("Of the last attempt, in seconds.", nullable=False)
    exchange_hash: Text
    request_id: Text | None = _optional("The service's own.")
    run: Text | None = _run()


class ProbabilityVectors(Contract):
    """A vector is valid if it has each label once, all in [0, 1], and sums to 1.

    `of` takes the labels, or their number. Without it, the longest vector gives that number.
    """

    _labels: int | None = None
    _tolerance: float = 1e-5

    probabilities: Doubles = _optional("One for each label.")

    @classmethod
    def of(cls, labels: int | Sized, tolerance: float = 1e-5) -> type[Self]:
        count = len(labels) if isinstance(labels, Sized) else labels
        return type(cls.__name__, (cls,), {"_labels": count, "_tolerance": tolerance})

    @classmethod
    def _matrix(cls, vectors: Any) -> Any:
        """A vector of another size is all NaN."""
        lists = pa.chunked_array(pa.array(vectors))
        return as_matrix(lists, cls._labels or int(sizes(lists).max(initial=1)))

    @classmethod
    def _is_whole(cls, vectors: Any) -> Any:
        lengths = sizes(pa.chunked_array(pa.array(vectors)))
        return pd.Series(lengths == (cls._labels or lengths.max(initial=1)), vectors.index)

    @pdr.check("probabilities", error="is there", ignore_na=False)
    @classmethod
    def present(cls, vectors: Any) -> Any:
        return vectors.notna()

    @pdr.check("probabilities", error="has each label once", ignore_na=False)
    @classmethod
    def whole(cls, vectors: Any) -> Any:
        return vectors.isna() | cls._is_whole(vectors)

    @pdr.check("probabilities", error="is finite", ignore_na=False)
    @classmethod
    def finite(cls, vectors: Any) -> Any:
        return ~cls._is_whole(vectors) | vector_rules.is_finite(cls._matrix(vectors))

    @pdr.check("probabilities", error="is within [0, 1]", ignore_na=False)
    @classmethod
    def in_range(cls, vectors: Any) -> Any:
        return pd.Series(vector_rules.is_in_range(cls._matrix(vectors)), vectors.index)

    @pdr.check("probabilities", error="sums to 1", ignore_na=False)
    @classmethod
    def normalised(cls, vectors: Any) -> Any:
        sums = vector_rules.sums_to_one(cls._matrix(vectors), cls._tolerance)
        return pd.Series(sums, vectors.index)
