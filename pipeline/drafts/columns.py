"""What each column of a log is called and what it holds, for guesses to be tested against."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.models.log.misreading import count_pairs
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs import limits
from studylock.specs.datasets import label_key, whole
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key

TYPED_BY_ROWS = 10_000
NESTING = 3
MANY_MEMBERS = 20
T = TypeVar("T")


@dataclass(frozen=True)
class Ask:
    """A question for the user, in place of a value that the draft cannot decide."""

    question: str
    each: tuple[str, ...] = ()
    """For a question about which rows: the values, if each is a dataset of its own."""
    along: tuple[tuple[str, str], ...] = ()
    """The model's keys that come with any answer."""


def either(names: Iterable[object]) -> str:
    *others, last = some(names, 12).split(", ")
    return f"{', '.join(others)} or {last}" if others else last


def one_of(options: list[T], what: str = "model's answer") -> T | Ask:
    return options[0] if len(options) == 1 else Ask(f"Which holds the {what}: {either(options)}?")


def _shape(field: Field) -> str:
    number = r"[-+]?(\d*[.,]?\d+|\d+\.)([eE][-+]?\d+)? ?%?|(?i:na|nan|n/a|null|none)"
    shape = f"json_type({field.json})"
    return f"""bool_or({shape} = 'OBJECT'), bool_or({shape} = 'ARRAY'),
        bool_and(regexp_full_match({field.bare}, '{number}')),
        bool_or(regexp_matches({field.bare}, '[.,][0-9]*[1-9]|[eE]-|%')),
        count(DISTINCT {field.text}) <= 50"""


class Column:
    def __init__(self, rows: Rows, field: Field, called: str | None = None) -> None:
        """`called` is a name that says what it is for, where its own does not."""
        self.name, self.field = field.name, field
        self.told: str | None = None
        """`truth` or `choice`, where the user or the file's format says so."""
        self._rows = rows = rows.narrowed_to(field)
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])", " ", called or self.name)
        self.path = [re.findall(r"[^\W_]+", part.lower()) for part in spaced.split(".")]
        self.words = set(self.path[-1])
        shape = rows.summary(field, _shape, TYPED_BY_ROWS) or (False,) * 5
        self.mapping, self.list, self.numeric, has_fractions, has_few_values = map(bool, shape)
        self.fractional = self.numeric and has_fractions
        self.is_a_setting = self.fractional and has_few_values
        """A fraction with few values, such as a temperature."""

    def called(self, name: str) -> "Column":
        return Column(self._rows, self.field, name)

    def told_to_be(self, role: str) -> "Column":
        column = self.called({"truth": "truth", "choice": "prediction"}[role])
        column.told = role
        return column

    def __str__(self) -> str:
        return self.name

    @cached_property
    def _coded(self) -> tuple[dict[str, str], Array]:
        cells = self._rows.arrays(self.field.text)[0].combine_chunks().dictionary_encode("encode")
        written = cells.dictionary.to_pylist()
        keys = {text: label_key(text) for text in written if text is not None}
        spellings = {keys[text]: whole(text) for text in sorted(keys)}
        order = {key: index for index, key in enumerate(sorted(spellings, key=natural_key))}
        codes = np.array(
            [NONE if text is None else order[keys[text]] for text in written], np.int32
        )
        # Arrow's own `to_numpy` imports pandas, which takes longer than a small log does.
        places: Array = np.from_dlpack(cells.indices)
        return {key: spellings[key] for key in order}, codes[places]

    @property
    def values(self) -> dict[str, str]:
        """Each value as it is spelt, by its key, in natural order."""
        return self._coded[0]

    @property
    def codes(self) -> Array:
        """Each row's position in `values`."""
        return self._coded[1]

    @cached_property
    def cells(self) -> Sequence[str]:
        """Each row's text, which is JSON for a list or a mapping."""
        nested = f"coalesce({self.field.json}::TEXT, {self.field.text})"
        [cells] = self._rows.arrays(nested if self.list or self.mapping else self.field.text)
        return [cell or "" for cell in cells.to_pylist()]

    @cached_property
    def numbers(self) -> Array:
        try:
            return np.asarray(self._rows.numbers(self.field), float)
        except InputError:
            return np.full(len(self.codes), np.nan)

    @cached_property
    def is_proportion(self) -> bool:
        known = self.numbers[~np.isnan(self.numbers)] if self.numeric else np.array([])
        return bool(len(known)) and known.min() >= 0 and known.max() <= 1

    @property
    def is_discrete(self) -> bool:
        return not (self.mapping or self.list or self.fractional) and bool(self.values)

    @property
    def has_letters_in_both_cases(self) -> bool:
        """As the labels of handwriting are, which would be taken for one."""
        are_flags = "".join(self.values) in ("ny", "ft", "fm")
        if are_flags or any(len(key) > 1 for key in self.values):
            return False
        return len(set(self._rows.values(self.field.text)) - {""}) > 1.3 * len(self.values)

    @cached_property
    def is_keyed_by_ids(self) -> bool:
        """A mapping whose keys change from row to row, as documents do and fields do not."""
        if not self.mapping:
            return False
        [(usual,)] = self._rows.all(f"avg(len(json_keys({self.field.json})))")
        return bool(len(self._rows.members(self.field)) > max(MANY_MEMBERS, 3 * usual))

    @property
    def is_prose(self) -> bool:
        return 2 * sum(len(value.split()) > 3 for value in self.values) > len(self.values)

    @property
    def could_be_labels(self) -> bool:
        return self.is_discrete and len(self.values) <= limits.LABELS

    def numbers_the_rows(self, size: int) -> bool:
        """Whether it only counts up, in the first so many rows."""
        numbers = self.numbers[:size]
        return self.numeric and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    def positions(self, labels: Iterable[str]) -> Array:
        """Each row's position among some labels."""
        position = {label_key(label): index for index, label in enumerate(labels)}
        return np.array([*(position.get(value, NONE) for value in self.values), NONE])[self.codes]

    def pairs(self, other: "Column") -> Counter[tuple[str, str]]:
        return count_pairs(self.codes, list(self.values), other.codes, list(other.values))

    def shares_values_with(self, other: "Column") -> bool:
        """Whether most of either's cells hold a value that the other has."""
        common = self.values.keys() & other.values.keys()
        return len(common) >= min(2, len(self.values), len(other.values)) and any(
            2 * (column.positions(rival.values) != NONE).sum() > (column.codes != NONE).sum()
            for column, rival in ((self, other), (other, self))
        )

    def follows_from(self, other: "Column") -> bool:
        pairs = self.pairs(other)
        return len(pairs) == len({value for _, value in pairs})

    def repeats(self, other: "Column") -> bool:
        """Whether the columns are equal, or equal but for how their values are named."""
        if self.values.keys() == other.values.keys():
            return bool((self.codes == other.codes).all())
        return self.follows_from(other) and other.follows_from(self)


def told(columns: Iterable[Column], role: str) -> list[Column]:
    return [column for column in columns if column.told == role]


def read_columns(rows: Rows, unused: Collection[str] = (), ranks: bool = False) -> list[Column]:
    """The columns and their nested fields, except a saved index and those that share a name.

    In a log that `ranks`, a mapping with many members holds documents, and no fields.
    """
    columns, size = [], sum(rows.sizes)
    for name, _ in rows.columns:
        if name and name not in unused and rows.has(name):
            column = Column(rows, rows.field(name))
            if column.name not in rows.unnamed or len(column.values) < size:
                columns.append(column)
    for column in columns:  # grows as it goes
        if column.mapping and column.name.count(".") < NESTING and not column.is_keyed_by_ids:
            members = rows.members(column.field)
            if not (ranks and len(members) > MANY_MEMBERS):
                columns.extend(Column(rows, member) for _, member in members)
    return columns
