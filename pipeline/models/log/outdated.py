"""Decisions that an earlier release imported, set beside what their file gives today."""

import numpy as np
import pyarrow as pa

from studylock.pipeline.metrics.curves import edges_of
from studylock.pipeline.stats.sample import Array
from studylock.specs.protocol import Protocol
from studylock.warehouse.lists import as_matrix
from studylock.warehouse.vector_rules import log_odds

NUMBERS = ["probabilities", "confidence", "score", "latency_s", "cost_usd"]
LOGITS = "ranking metrics use its logits, which its probabilities round to ties"
FLOAT32 = "a float32 is read as the decimal that it prints as, so its 0.7 is no longer below 0.7"
TOKENS = "cached input tokens count among its input tokens"
ROWS = "it gives other rows"


def reader_fix(
    protocol: Protocol, dataset: str, stored: pa.Table, fresh: pa.Table, exact: bool = False
) -> str | None:
    """The fix that changes a score. Unless it is to be `exact`, float32's rounding may differ."""
    # R's NA was once an invalid choice and is now a missing one, which moves no score.
    skipped = (*NUMBERS, "logits") if exact else (*NUMBERS, "logits", "status", "reason")
    others = [name for name in stored.column_names if name not in skipped]
    differing = [name for name in others if not stored[name].equals(fresh[name])]
    if differing:
        return TOKENS if differing == ["input_tokens"] else ROWS
    size = len(protocol.datasets[dataset].labels)
    relative, absolute = (0, 0) if exact else (1e-4, 1e-6)
    for name in NUMBERS:
        old, new = (_numbers(rows[name], size) for rows in (stored, fresh))
        if not np.allclose(old, new, relative, absolute, equal_nan=True):
            return ROWS
        if name in ("probabilities", "confidence") and _on_an_edge(protocol, new[old != new]):
            return FLOAT32
    if fresh["logits"].null_count == len(fresh):
        return None
    probabilities = as_matrix(stored["probabilities"], size)
    odds = log_odds(as_matrix(fresh["logits"], size))
    saturated = (probabilities > 1 - 1e-9) | (probabilities == 0)
    for rounded, exact_odds, rows in zip(probabilities.T, odds.T, saturated.T, strict=True):
        if len(np.unique(rounded[rows])) < len(np.unique(exact_odds[rows])):
            return LOGITS
    return None


def _numbers(column: pa.ChunkedArray, size: int) -> Array:
    return as_matrix(column, size) if pa.types.is_list(column.type) else column.to_numpy()


def _on_an_edge(protocol: Protocol, values: Array) -> bool:
    edges: list[float | None] = []
    for name in "ece", *protocol.scoring.variants:
        convention = protocol.scoring.convention(name)
        edges += [*edges_of(convention)[1:-1], convention.threshold, convention.min_confidence]
    return bool(np.isin(values, [edge for edge in edges if edge]).any())
