"""Choosing the benchmark from labels and subjects alone, before any model runs."""

from collections import defaultdict
from itertools import cycle

import numpy as np
import pyarrow as pa

from studylock.pipeline.datasets.population import Population
from studylock.specs.errors import InputError
from studylock.specs.hashing import natural_key
from studylock.warehouse.tables import TABLES


def select(units: pa.Table, labels: list[str], per_label: int) -> dict[str, list[str]]:
    """The units by rule: v2 spreads them over each subject; v1, the earliest, is provenance."""
    sequences: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    rows = units.filter(units["held_out"]).sort_by("position")
    for unit, subject, truth in zip(
        *(rows[column].to_pylist() for column in ("unit", "subject", "truth")), strict=True
    ):
        sequences[truth][subject or ""].append(unit)
    chosen: dict[str, list[str]] = {"v1": [], "v2": []}
    for label in labels:
        subjects = sorted(sequences[label], key=natural_key)
        by_subject = [sequences[label][subject] for subject in subjects]
        sizes = [len(sequence) for sequence in by_subject]
        if sum(sizes) < per_label:
            raise InputError(
                f"The benchmark needs {per_label} units of {label!r}, and the data has "
                f"{sum(sizes)}. "
                "Lower `per_label`."
            )
        for sequence, quota in zip(by_subject, _quotas(sizes, per_label), strict=True):
            chosen["v1"] += sequence[:quota]
            chosen["v2"] += [sequence[index] for index in _spread(len(sequence), quota)]
    return chosen


def _quotas(sizes: list[int], total: int) -> list[int]:
    quotas, turns = [0] * len(sizes), cycle(range(len(sizes)))
    while total:
        index = next(turns)
        if quotas[index] < sizes[index]:
            quotas[index] += 1
            total -= 1
    return quotas


def _spread(size: int, quota: int) -> list[int]:
    if quota == size:
        return list(range(size))
    return [(2 * slot + 1) * (size - 1) // (2 * quota) for slot in range(quota)]


def selections_table(chosen: dict[str, list[str]]) -> pa.Table:
    return TABLES["selections"].of_rows(
        [{"rule": rule, "unit": unit} for rule, units in chosen.items() for unit in units]
    )


def benchmark_tables(population: Population, per_label: int) -> dict[str, pa.Table]:
    chosen = select(population.tables()["units"], population.labels, per_label)
    rows = np.flatnonzero(np.isin(population.units, chosen["v2"]))
    names = population.feature_names
    return {
        "selections": selections_table(chosen),
        "features": TABLES["features"].of(
            {
                "unit": np.repeat(np.array(population.units)[rows], len(names)).tolist(),
                "position": np.tile(np.arange(len(names)), len(rows)),
                "feature": names * len(rows),
                "value": population.features[rows].ravel(),
            }
        ),
    }
