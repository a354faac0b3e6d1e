"""The values that a dataset's attributes have, and the rows of each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial, reduce

import numpy as np

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.source import Source
from studylock.pipeline.scores.targets import EACH, EACH_LABEL, NoSuchNumber, Slice, Target
from studylock.pipeline.stats.sample import Array, rows_by_code
from studylock.specs import limits
from studylock.specs.datasets import label_key
from studylock.specs.hashing import natural_key
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import listed, literal


def slice_sql(where: Slice) -> list[str]:
    """Tests for the view `decisions` or `units`."""
    return [f"attributes[{literal(name)}] IN {listed(values)}" for name, values in where]


def _of(label: str, target: Target) -> Target:
    return replace(target, labels=(label,)) if target.labels == EACH_LABEL else target


class Slices:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.values = cache(self._values)
        self._rows = cache(self._rows_by_value)

    def each_slice(self, pair: Pair) -> Iterator[Pair]:
        """A pair for each slice or label that it goes `by`, spelt as in the evidence."""
        dataset = pair.target.condition.dataset
        if pair.target.labels == EACH_LABEL:
            for label in self._source.labels(dataset):
                yield from self.each_slice(pair.with_sides(_of(label, side) for side in pair.sides))
            return
        by = next((name for name, values in pair.target.where if values == EACH), None)
        values = list(self.values(dataset, by).values()) if by else [""]
        if not 0 < len(values) <= limits.SLICES:
            raise NoSuchNumber(
                f"{by} has {len(values):,} values in {dataset}; `by` takes 1 to {limits.SLICES:,}"
            )
        for value in values:
            sliced = pair.with_sides(self._spelt(side, value) for side in pair.sides)
            if not (by and sliced.other == sliced.target):  # a slice is not set against itself
                yield sliced

    def rows(self, condition: Condition, where: Slice) -> Array:
        """The slice's positions among a condition's decisions."""
        matches = []
        for attribute, values in where:
            known = self._rows(condition, attribute)
            rows = [known.get(value, np.zeros(0, int)) for value in values]
            matches.append(np.sort(np.concatenate(rows)))
        return reduce(partial(np.intersect1d, assume_unique=True), matches)

    def _spelt(self, target: Target, by_value: str) -> Target:
        dataset, where = target.condition.dataset, []
        for attribute, values in target.where:
            known = self.values(dataset, attribute)
            for value in values:
                if label_key(value) not in known:
                    raise NoSuchNumber(f"no unit of {dataset} has {value!r} as its {attribute}")
            spelt = sorted({known[label_key(value)] for value in values})
            where.append((attribute, tuple(spelt) or (by_value,)))
        return replace(target, where=tuple(where))

    def _values(self, dataset: str, attribute: str) -> dict[str, str]:
        """An attribute's values in natural order, each under its `label_key`."""
        values = sorted(self._source.values(dataset, attribute), key=natural_key)
        return {label_key(value): value for value in values}

    def _rows_by_value(self, condition: Condition, attribute: str) -> dict[str, Array]:
        names, codes = self._source.attribute(condition, attribute)
        return dict(zip(names, rows_by_code(codes, len(names)), strict=False))
