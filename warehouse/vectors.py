"""Whether each probability vector is valid, and what the valid ones say. None is ever repaired."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from studylock.specs.models import Vectors
from studylock.warehouse.contracts import WHOLE_TABLE, violations
from studylock.warehouse.lists import as_matrix
from studylock.warehouse.schemas import ProbabilityVectors
from studylock.warehouse.vector_rules import of_confidences, of_vectors

RULES = ("is there", "has each label once", "is finite", "is within [0, 1]", "sums to 1")
PROBLEMS = ("absent", "labels missing or extra", "not finite", "outside [0, 1]", "sum is not 1")
NUMBERS = pa.list_(pa.float64())
_contract = cache(ProbabilityVectors.of)


def judge(rows: pa.Table, labels: list[str], vectors: Vectors, tolerance: float) -> dict[str, Any]:
    """The derived columns of some decisions."""
    truth, choice = (
        pc.index_in(rows[column], pa.array(labels)).fill_null(-1).to_numpy()
        for column in ("truth", "choice")
    )
    columns: dict[str, Any] = {"truth_code": truth, "choice_code": choice}
    if vectors == "none":
        return columns
    with np.errstate(all="ignore"):
        if vectors == "top":
            top = rows["confidence"].to_numpy()
            both = pa.FixedSizeListArray.from_arrays(np.column_stack([top, 1 - top]).ravel(), 2)
            given = pc.if_else(rows["confidence"].is_valid(), both.cast(NUMBERS), None)
            problem = _problems(given, 2, tolerance)  # the choice's, and the rest's
            derived = of_confidences(top, truth, choice, len(labels))
        else:
            matrix, size = as_matrix(rows["probabilities"], len(labels)), len(labels)
            problem = _problems(rows["probabilities"], size, tolerance)
            has_logits = rows["logits"].null_count < len(rows)
            logits = as_matrix(rows["logits"], size) if has_logits else None
            derived = of_vectors(matrix, truth, logits)
            off = np.flatnonzero(problem == RULES.index("sums to 1"))
            two_decimals = (matrix[off] == matrix[off].round(2)).all(1)
            explained = np.zeros(len(rows), bool)
            explained[off] = two_decimals & (abs(matrix[off].sum(1) - 1) <= 0.005 * size + 1e-12)
            columns["explained_by_rounding"] = explained
    valid = problem == len(RULES)
    return columns | {
        "probabilities_valid": valid,
        "vector_problem": pa.array([*PROBLEMS, None]).take(problem),
        **{name: pa.array(values, mask=~valid) for name, values in derived.items()},
    }


def _problems(vectors: pa.ChunkedArray, size: int, tolerance: float) -> NDArray[np.int64]:
    """For each vector, the position in RULES of the first that it breaks, or one past the last."""
    frame = pa.table({"probabilities": vectors}).to_pandas(types_mapper=pd.ArrowDtype)
    broken = violations(_contract(size, tolerance).to_schema(), frame)
    rules = pd.Index(RULES).get_indexer(
        pd.Index(broken["rule"].str.removeprefix("probabilities: "))
    )
    if (broken["row"] == WHOLE_TABLE).any() or (rules < 0).any():
        raise RuntimeError(f"The probability contract could not run: {broken['rule'].iloc[0]}")
    first = np.full(len(vectors), len(RULES))
    np.minimum.at(first, broken["row"].to_numpy(), rules)
    return first
