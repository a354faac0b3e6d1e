"""One model's decisions as named arrays, with a row for each unit in each run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")
NONE = -1  # the code of no label


@dataclass(frozen=True)
class Sample:
    """A column is an attribute, such as `sample.truth`. A label is its position in `labels`.

    Beside its task's columns, every sample has `row`, `units`, `cluster`, `run` and `answered`.
    """

    columns: Mapping[str, Array]
    loaders: Mapping[str, Callable[[Array], Array]] = field(default_factory=dict, repr=False)
    """Columns that are expensive to hold. Each is fetched on demand, for some values of `row`."""
    labels: list[str] = field(default_factory=list)
    subjects: list[str] | None = None
    """The names behind `cluster`, in natural order. With none, each unit is its own cluster."""
    runs: list[str] = field(default_factory=list)
    """The names behind `run`. Empty where the model is run once."""
    runs_pooled: bool = False
    """Whether its runs count as one, for a metric that sees them all at once."""
    memo: dict[Any, dict[Any, Any]] = field(default_factory=dict, repr=False)
    """What `of_each_row` has worked out. Slices, runs and other models share it."""

    @classmethod
    def of(cls, table: Any, **names: Any) -> "Sample":
        """From an Arrow table, or a mapping of arrays. By default, one run of independent units."""
        headers = getattr(table, "column_names", table)
        columns = {header: np.asarray(table[header]) for header in headers}
        rows = np.arange(len(next(iter(columns.values()))))
        zeros = np.broadcast_to(0, len(rows))
        defaults = {
            "row": rows,
            "units": rows,
            "cluster": zeros,
            "run": zeros,
            "answered": zeros == 0,
        }
        return cls(defaults | columns, **names)

    def __len__(self) -> int:
        return len(self.row)

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_") or not self.has(name):
            raise AttributeError(f"these decisions have no column {name!r}")
        return self.columns[name] if name in self.columns else self.loaders[name](self.row)

    def has(self, name: str) -> bool:
        return name in self.columns or name in self.loaders

    def derived(self, compute: Callable[..., T], *settings: Any) -> T:
        """Something expensive that several metrics share, worked out once."""
        cached: dict[Any, T] = self.__dict__.setdefault("_derived", {})
        if (compute, settings) not in cached:
            cached[compute, settings] = compute(self, *settings)
        return cached[compute, settings]

    def of_each_row(self, compute: Callable[..., T], *settings: Any) -> list[T]:
        """`compute(truth, prediction, *settings)`, worked out once for each distinct pair."""
        known = self.memo.setdefault((compute, settings), {})
        pairs = list(zip(self.truth, self.prediction, strict=True))
        for pair in pairs:
            if pair not in known:
                known[pair] = compute(*pair, *settings)
        return [known[pair] for pair in pairs]

    def with_columns(self, **columns: Array) -> "Sample":
        return replace(self, columns={**self.columns, **columns})

    def take(self, rows: Array) -> "Sample":
        """The rows that a mask or a list of positions picks."""
        if rows.dtype == bool and rows.all():
            return self
        size = int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)
        columns = {
            name: np.broadcast_to(column[:1], size)
            if size and is_constant(column)
            else column[rows]
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns)

    def without_rows(self) -> "Sample":
        return self.take(np.zeros(0, int))

    @property
    def each_run(self) -> list["Sample"]:
        return self._split_by_run if len(self.runs) > 1 and not self.runs_pooled else [self]

    @cached_property
    def _split_by_run(self) -> list["Sample"]:
        return [
            replace(self.take(rows), runs=[name]).with_columns(run=np.broadcast_to(0, len(rows)))
            for name, rows in zip(self.runs, rows_by_code(self.run, len(self.runs)), strict=True)
        ]

    def followed_by(self, other: "Sample") -> "Sample":
        """Both as one run, in which the other's subjects and units are new ones."""

        def joined(name: str) -> Array:
            return np.concatenate([getattr(self, name), getattr(other, name)])

        def loader(name: str) -> Callable[[Array], Array]:
            return lambda rows: joined(name)[rows]

        columns = {name: joined(name) for name in self.columns if other.has(name)}
        columns["cluster"][len(self) :] += len(self.subjects or ())
        columns["row"] = np.arange(len(self) + len(other))
        if self.runs_pooled:
            columns["units"] = np.concatenate([self.units, other.units + self.units.max() + 1])
        loaders = {name: loader(name) for name in self.loaders if other.has(name)}
        return replace(self, columns=columns, loaders=loaders)


def aligned(first: Sample, second: Sample) -> list[Sample]:
    """Both on the units that they share. With the same runs, or one each, row goes with row."""
    first_keys, second_keys = first.units.astype(np.int64), second.units.astype(np.int64)
    if len(first.runs) > 1 and set(first.runs) == set(second.runs):
        run = np.array([first.runs.index(name) for name in second.runs])[second.run]
        second = replace(second, runs=first.runs).with_columns(run=run)
        first_keys = first_keys * len(first.runs) + first.run
        second_keys = second_keys * len(first.runs) + second.run
    return [
        first.take(np.isin(first_keys, second_keys)),
        second.take(np.isin(second_keys, first_keys)),
    ]


def is_constant(column: Array) -> bool:
    """Whether it is one value broadcast to every row, which takes no memory."""
    return column.strides == (0,)


def rows_by_code(codes: Array, count: int) -> list[Array]:
    """The positions of each code, in order."""
    ends = np.cumsum(np.bincount(codes, minlength=count))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def total(values: Array) -> float:
    """A sum that the order of rows cannot move."""
    return float((np.sort(values) if values.dtype.kind == "f" else values).sum())


def mean(values: Array) -> float:
    return total(values) / len(values)


def ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    result: Array = np.full(np.shape(top), otherwise, float)
    return np.divide(top, bottom, out=result, where=bottom > 0)
