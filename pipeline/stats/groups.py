"""The independent parts of some samples: what an interval draws or leaves out, and a test swaps.

A unit is in one group, with all of its runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from studylock.pipeline.stats.sample import NONE, Array, Sample
from studylock.specs.hashing import natural_key


class Grouped(NamedTuple):
    """One run's decisions, and the group of each."""

    sample: Sample
    group: Array


@dataclass(frozen=True)
class Groups:
    """Subjects, or units. For a metric of counts, units that are decided alike are one cell."""

    sizes: Array
    """How many clusters each group stands for."""
    noun: str
    are_cells: bool
    sides: list[list[Grouped]]
    """For each sample, its runs."""

    @classmethod
    def of(cls, samples: Sequence[Sample], as_cells: bool = True) -> "Groups":
        runs = [run for sample in samples for run in sample.each_run]
        units, count = (
            ([np.arange(len(runs[0]))], len(runs[0]))
            if len(runs) == 1 and len(runs[0].runs) < 2
            else _renumbered([run.units for run in runs])
        )
        subjects, fewer = _subjects(runs) if runs[0].subjects is not None else (units, count)
        if fewer < count:
            sizes, noun, as_cells = np.ones(fewer), "subject", False
            grouped = list(map(Grouped, runs, subjects))
        elif as_cells:
            noun, (sizes, grouped) = "unit", _cells(runs, units, count)
        else:
            sizes, noun, grouped = np.ones(count), "unit", list(map(Grouped, runs, units))
        each = iter(grouped)
        return cls(sizes, noun, as_cells, [[next(each) for _ in s.each_run] for s in samples])


def _renumbered(codes: list[Array]) -> tuple[list[Array], int]:
    """Counting only the codes that occur."""
    present = np.zeros(max(each.max(initial=0) for each in codes) + 1, bool)
    for each in codes:
        present[each] = True
    number = np.cumsum(present, dtype=np.int32) - 1
    return [number[each] for each in codes], int(present.sum())


def _subjects(runs: list[Sample]) -> tuple[list[Array], int]:
    if all(run.subjects == runs[0].subjects for run in runs):
        return _renumbered([run.cluster for run in runs])
    names = pd.Index(sorted({name for run in runs for name in run.subjects or ()}, key=natural_key))
    return _renumbered([names.get_indexer(pd.Index(r.subjects or []))[r.cluster] for r in runs])


def _cells(runs: list[Sample], units: list[Array], count: int) -> tuple[Array, list[Grouped]]:
    """In ascending order of the truth, then of each run's choice. One unit stands for each cell."""
    cell: Array = np.zeros(count, np.int64)
    for run, own in zip(runs, units, strict=True):
        cell[own] = run.truth
    for run, own in zip(runs, units, strict=True):
        cell *= len(run.labels) + 2
        cell[own] += run.choice - NONE + 1  # 0 is for a unit that this run lacks
        cell = pd.factorize(cell, sort=True)[0]
    sizes = np.bincount(cell)
    stands_for_it = np.empty(len(sizes), np.int64)
    stands_for_it[cell] = np.arange(count)
    chosen = np.zeros(count, bool)
    chosen[stands_for_it] = True
    rows = [np.flatnonzero(chosen[own]) for own in units]
    return sizes, [
        Grouped(run.take(each), cell[own[each]])
        for run, own, each in zip(runs, units, rows, strict=True)
    ]
