"""What each column of a log is called and what it holds, for guesses to be tested against."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs import limits
from studylock.specs.datasets import label_key, whole
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key

TYPED_BY_ROWS = 10_000
NESTING = 3


@dataclass(frozen=True)
class Ask:
    """Stands where a draft cannot decide."""

    question: str


def either(names: Iterable[object]) -> str:
    *others, last = some(names, 12).split(", ")
    return f"{', '.join(others)} or {last}" if others else last


class Column:
    def __init__(self, rows: Rows, field: Field) -> None:
        self.name, self.field, self._whole = field.name, field, rows
        self._rows = rows = rows.around(field)
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])", " ", self.name)
        self.path = [re.findall(r"[^\W_]+", each.lower()) for each in spaced.split(".")]
        self.words = set(self.path[-1])
        number = r"[-+]?(\d*[.,]?\d+|\d+\.)([eE][-+]?\d+)? ?%?|(?i:na|nan|n/a|null|none)"
        [(self.mapping, self.list, numeric, fractional)] = rows.db.execute(
            f"""SELECT bool_or(shape = 'OBJECT'), bool_or(shape = 'ARRAY'),
                bool_and(regexp_full_match(text, $number)),
                bool_or(regexp_matches(text, '[.,][0-9]*[1-9]|[eE]-|%'))
            FROM (SELECT {field.bare} AS text, json_type({field.json}) AS shape
                  FROM {rows.table} WHERE text IS NOT NULL LIMIT {TYPED_BY_ROWS})""",
            {"number": number},
        ).fetchall()
        self.numeric, self.fractional = bool(numeric), bool(numeric and fractional)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def _coded(self) -> tuple[dict[str, str], Array]:
        query = f"SELECT {self.field.text} FROM {self._rows.table} ORDER BY rowid"
        cells = self._rows.db.sql(query).to_arrow_table()[0].combine_chunks().dictionary_encode()
        written = cells.dictionary.to_pylist()
        spellings = {label_key(each): whole(each) for each in sorted(written)}
        order = {each: index for index, each in enumerate(sorted(spellings, key=natural_key))}
        codes = np.array([*(order[label_key(each)] for each in written), NONE], np.int32)
        return {k: spellings[k] for k in order}, codes[cells.indices.fill_null(-1).to_numpy()]

    @property
    def values(self) -> dict[str, str]:
        """Each value as it is spelt, by its key, in natural order."""
        return self._coded[0]

    @property
    def codes(self) -> Array:
        """Each row's position in `values`."""
        return self._coded[1]

    @cached_property
    def numbers(self) -> Array:
        try:
            return np.asarray(self._whole.numbers(self.field), float)
        except InputError:
            return np.full(len(self.codes), np.nan)

    @cached_property
    def is_share(self) -> bool:
        known = self.numbers[~np.isnan(self.numbers)] if self.numeric else np.array([])
        return bool(len(known)) and known.min() >= 0 and known.max() <= 1

    @property
    def is_discrete(self) -> bool:
        return not (self.mapping or self.list or self.fractional) and bool(self.values)

    @cached_property
    def is_a_setting(self) -> bool:
        """A fraction with few values, such as a temperature."""
        first = f"(SELECT {self.field.text} AS text FROM {self._rows.table} LIMIT {TYPED_BY_ROWS})"
        few = f"SELECT count(DISTINCT text) <= 50 FROM {first}"
        return self.fractional and bool(self._rows.db.execute(few).fetchall()[0][0])

    @property
    def is_prose(self) -> bool:
        return 2 * sum(len(each.split()) > 3 for each in self.values) > len(self.values)

    @property
    def could_be_labels(self) -> bool:
        return self.is_discrete and len(self.values) <= limits.LABELS

    def positions(self, labels: Iterable[str]) -> Array:
        """Each row's position among some labels."""
        position = {label_key(label): index for index, label in enumerate(labels)}
        return np.array([*(position.get(each, NONE) for each in self.values), NONE])[self.codes]

    def pairs(self, other: "Column") -> Counter[tuple[str, str]]:
        return count_pairs(self.codes, list(self.values), other.codes, list(other.values))

    def speaks_like(self, other: "Column") -> bool:
        """Whether most of either's cells hold a value that the other has."""
        return any(
            2 * (a.positions(b.values) != NONE).sum() > (a.codes != NONE).sum()
            and min(2, len(a.values), len(b.values)) <= len(a.values.keys() & b.values.keys())
            for a, b in ((self, other), (other, self))
        )

    def follows_from(self, other: "Column") -> bool:
        pairs = self.pairs(other)
        return len(pairs) == len({theirs for _, theirs in pairs})

    def repeats(self, other: "Column") -> bool:
        """The same cells, or the same under other names."""
        if self.values.keys() == other.values.keys():
            return bool((self.codes == other.codes).all())
        return self.follows_from(other) and other.follows_from(self)


def count_pairs(
    a: Array, a_names: list[str], b: Array, b_names: list[str]
) -> Counter[tuple[str, str]]:
    both = (a != NONE) & (b != NONE)
    cells, counts = np.unique(a[both].astype(np.int64) * len(b_names) + b[both], return_counts=True)
    names = (
        (a_names[each // len(b_names)], b_names[each % len(b_names)]) for each in cells.tolist()
    )
    return Counter(dict(zip(names, counts.tolist(), strict=True)))


def read_columns(rows: Rows) -> list[Column]:
    """With nested fields, and without a saved index or those that share a name."""
    columns = [
        Column(rows, rows.field(name)) for name, _ in rows.columns if name and rows.has(name)
    ]
    size = sum(rows.sizes)
    columns = [c for c in columns if c.name not in rows.unnamed or len(c.values) < size]
    for column in columns:  # grows as it goes
        if column.mapping and column.name.count(".") < NESTING:
            columns.extend(Column(rows, member) for _, member in rows.members(column.field))
    return columns
