"""The `datasets` section of a protocol."""

import re
import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from studylock.specs import limits
from studylock.specs.base import Distinct, OneOrMany, Options, Spec, Text, algorithm, kind


def _expand_range(value: Any) -> Any:
    if isinstance(value, str) and (ends := re.fullmatch(r"([0-9]{1,6})\.\.([0-9]{1,6})", value)):
        return [str(number) for number in range(int(ends[1]), int(ends[2]) + 1)]
    return value


def folded(label: str) -> str:
    """Letter case, spacing and the Unicode form make no difference to a label."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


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
    BeforeValidator(_expand_range),
]
ExpectedUnits = Annotated[
    Annotated[PositiveInt, Tag("count")] | Annotated[OneOrMany[Text], Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "count"),
]


class Benchmark(Spec):
    rule: Literal["v2"] = "v2"
    """Share each label's quota round-robin among subjects, then spread it over their units."""
    per_label: PositiveInt


class Split(Spec):
    rule: Literal["leave_one_subject_out", "group_k_fold", "fixed"] = "leave_one_subject_out"
    folds: Annotated[int, Field(ge=2, le=limits.FOLDS)] | None = None
    """For group_k_fold."""
    test_subjects: OneOrMany[Text] | None = None
    """For a fixed split by subject."""
    test_rows: dict[Text, OneOrMany[str]] | None = None
    """For a fixed split of a table by the values of its columns."""

    @model_validator(mode="after")
    def _fits_rule(self) -> Self:
        if (self.rule == "group_k_fold") != (self.folds is not None):
            raise ValueError("`folds` goes with `rule: group_k_fold`, which needs it")
        if (self.rule == "fixed") != bool(self.test_subjects) + bool(self.test_rows):
            raise ValueError("`rule: fixed` takes either `test_subjects` or `test_rows`")
        return self


class Source(Spec):
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """Downloaded when no --data is given."""
    files: dict[Text, Annotated[str, Field(pattern=r"^([0-9a-f]{64}|first_use)$")]] = Field(
        min_length=1
    )
    """The end of each file's path, and its SHA-256 or `first_use` to seal it when first read."""


class Windows(Spec):
    seconds: Annotated[int, Field(ge=1, le=3600)] = 5
    rate_hz: Annotated[int, Field(ge=4, le=1000)] = 20
    max_gap_ms: PositiveInt = 500
    """A gap this long or longer splits a segment."""
    kaiser_beta: PositiveFloat = 5.0


class BaseDataset(Spec):
    labels: Labels
    """In canonical order, which breaks ties. `0..999` stands for those numbers."""
    expected_units: ExpectedUnits | None = None
    """A count or a list of ids, so that dropping rows fails the audit."""
    ids: Literal["hidden", "shown"] = "hidden"
    """`hidden` numbers units and subjects in reports and findings. SQL always has their ids."""


class LogDataset(BaseDataset):
    """Units that are known only from the logs of the models that decided them."""

    kind: Literal["log"] = "log"


class ReadDataset(BaseDataset):
    """Units that a reader makes before any model runs."""

    algorithm: int = algorithm(1)
    benchmark: Benchmark | None = None
    """With no rule, every held-out unit is in the benchmark."""
    split: Split = Field(default_factory=Split)


class TableFields(Spec):
    truth: Text
    unit: Text | None = None
    subject: Text | None = None
    features: OneOrMany[Text] | None = None
    """Columns, or patterns such as `f_*`. By default, all with no other job but row counters."""


class TableDataset(ReadDataset):
    kind: Literal["table"]
    algorithm: int = algorithm(2)
    path: Text
    fields: TableFields


class RecordingDataset(ReadDataset):
    """Acceleration that is cut into windows."""

    kind: Literal["uci341", "wisdm", "pamap2"]
    windows: Windows = Field(default_factory=Windows)
    source: Source


class UciHarDataset(ReadDataset):
    kind: Literal["uci_har"]
    source: Source


class PluginDataset(ReadDataset):
    kind: Annotated[str, Field(pattern=r"\.")]
    options: Options = Field(default_factory=dict)


Dataset = Annotated[
    Annotated[LogDataset, Tag("log")]
    | Annotated[TableDataset, Tag("table")]
    | Annotated[RecordingDataset, Tag("uci341")]
    | Annotated[RecordingDataset, Tag("wisdm")]
    | Annotated[RecordingDataset, Tag("pamap2")]
    | Annotated[UciHarDataset, Tag("uci_har")]
    | Annotated[PluginDataset, Tag("a.plugin")],
    kind("log"),
]
