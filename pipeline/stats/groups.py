"""The independent parts of some samples: what an interval draws or leaves out, and a test swaps.

A unit is in one group, with all of its runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from studylock.pipeline.stats.sample import NONE, Array, Sample
from studylock.specs.hashing import natural_key


class GroupedRun(NamedTuple):
    """One run's decisions, and the group of each."""

    sample: Sample
    group: Array


@dataclass(frozen=True)
class Groups:
    """Subjects, or units. For counts of labels, units that are decided alike make one cell."""

    sizes: Array
    """How many clusters each group stands for."""
    noun: str
    are_cells: bool
    sides: list[list[GroupedRun]]
    """For each sample, its runs."""

    @classmethod
    def of(cls, samples: Sequence[Sample], as_cells: bool = False) -> "Groups":
        runs = [run for sample in samples for run in sample.each_run]
        if len(runs) == 1 and len(runs[0].runs) < 2:
            units, unit_count = [np.arange(len(runs[0]))], len(runs[0])
        else:
            units, unit_count = _renumbered([run.units for run in runs])
        clusters, count = (units, unit_count) if runs[0].subjects is None else _subjects(runs)
        noun = "subject" if count < unit_count else "unit"
        as_cells = as_cells and noun == "unit"
        if as_cells:
            sizes, grouped = _cells(runs, units, unit_count)
        else:
            sizes = np.ones(min(count, unit_count))
            grouped = list(map(GroupedRun, runs, clusters if noun == "subject" else units))
        remaining = iter(grouped)
        sides = [[next(remaining) for _ in sample.each_run] for sample in samples]
        return cls(sizes, noun, as_cells, sides)


def _renumbered(codes_by_run: list[Array]) -> tuple[list[Array], int]:
    """The codes without gaps, and how many there are."""
    present = np.zeros(max(codes.max(initial=0) for codes in codes_by_run) + 1, bool)
    for codes in codes_by_run:
        present[codes] = True
    number = np.cumsum(present, dtype=np.int32) - 1
    return [number[codes] for codes in codes_by_run], int(present.sum())


def _subjects(runs: list[Sample]) -> tuple[list[Array], int]:
    if all(run.subjects == runs[0].subjects for run in runs):
        return _renumbered([run.cluster for run in runs])
    names = sorted({name for run in runs for name in run.subjects or ()}, key=natural_key)
    positions = {name: position for position, name in enumerate(names)}
    return _renumbered(
        [np.array([positions[name] for name in run.subjects or ()])[run.cluster] for run in runs]
    )


def _cells(runs: list[Sample], units: list[Array], count: int) -> tuple[Array, list[GroupedRun]]:
    """One unit stands for each cell. Frozen bootstrap intervals depend on the cells' order, which
    is by the truth and then by each run's choice."""
    cell: Array = np.zeros(count, np.int64)
    for run, run_units in zip(runs, units, strict=True):
        cell[run_units] = run.truth
    for run, run_units in zip(runs, units, strict=True):
        cell *= len(run.labels) + 2
        cell[run_units] += run.choice - NONE + 1  # 0 is for a unit that this run lacks
        is_dense = cell.max(initial=0) < 4 * count
        cell = _renumbered([cell])[0][0] if is_dense else np.unique(cell, return_inverse=True)[1]
        cell = cell.astype(np.int64)
    sizes = np.bincount(cell)
    representatives = np.empty(len(sizes), np.int64)
    representatives[cell] = np.arange(count)
    is_representative = np.zeros(count, bool)
    is_representative[representatives] = True
    grouped = []
    for run, run_units in zip(runs, units, strict=True):
        rows = np.flatnonzero(is_representative[run_units])
        grouped.append(GroupedRun(run.take(rows), cell[run_units[rows]]))
    return sizes, grouped
