"""Whether each probability vector is valid, and what the valid ones say. None is ever repaired."""

from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pdr
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from studylock.specs.models import Vectors
from studylock.warehouse.contracts import WHOLE_TABLE, holds, violations

RULES = ("is there", "has each label once", "is finite", "is within [0, 1]", "sums to 1")
PROBLEMS = ("absent", "labels missing or extra", "not finite", "outside [0, 1]", "sum is not 1")


def _contract(size: int, tolerance: float) -> pdr.DataFrameSchema:
    tests = (
        lambda v: v["present"],
        lambda v: v["size"] == size,
        lambda v: np.isfinite(v["lowest"]) & np.isfinite(v["highest"]),
        lambda v: (v["lowest"] >= 0) & (v["highest"] <= 1),
        # Rounded, or 0.99 would be 0.010000000000000009 from 1 and miss a tolerance of 0.01.
        lambda v: (v["sum"] - 1).abs().round(12) <= tolerance,
    )
    return pdr.DataFrameSchema(checks=[holds(*each) for each in zip(RULES, tests, strict=True)])


def as_matrix(vectors: pa.ChunkedArray, size: int) -> NDArray[np.float64]:
    """One row for each vector. NaN stands for NULL, and fills a vector of another size."""
    fits = pc.equal(pc.list_value_length(vectors), size).fill_null(False).to_numpy()
    whole = vectors if fits.all() else vectors.filter(fits)
    values: NDArray[np.float64] = pc.list_flatten(whole).to_numpy().reshape(-1, size)
    if fits.all():
        return values
    matrix = np.full((len(fits), size), np.nan)
    matrix[fits] = values
    return matrix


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
            present = rows["confidence"].is_valid().to_numpy()
            summary = {"present": present, "size": 1, "lowest": top, "highest": top, "sum": 1.0}
            problem = _problems(pd.DataFrame(summary), 1, tolerance)
            said = {"argmax_code": choice, "top_probability": top}
        else:
            matrix, size = as_matrix(rows["probabilities"], len(labels)), len(labels)
            every, argmax = np.arange(len(rows)), matrix.argmax(1)
            summary = {
                "present": rows["probabilities"].is_valid().to_numpy(),
                "size": _sizes(rows["probabilities"]),
                "lowest": matrix[every, matrix.argmin(1)],
                "highest": matrix[every, argmax],
                "sum": matrix.sum(1),
            }
            problem = _problems(pd.DataFrame(summary), size, tolerance)
            said = {
                "argmax_code": argmax,
                "top_probability": summary["highest"],
                "true_probability": matrix[every, truth],
                "sum_of_squares": np.einsum("ij,ij->i", matrix, matrix),
            }
            off = np.flatnonzero(problem == RULES.index("sums to 1"))
            two_decimals = (matrix[off] == matrix[off].round(2)).all(1)
            explained = np.zeros(len(rows), bool)
            explained[off] = two_decimals & (abs(matrix[off].sum(1) - 1) <= 0.005 * size + 1e-12)
            columns["explained_by_rounding"] = explained
    valid = problem == len(RULES)
    return columns | {
        "probabilities_valid": valid,
        "vector_problem": pa.array([*PROBLEMS, None]).take(problem),
        **{name: pa.array(values, mask=~valid) for name, values in said.items()},
    }


def _sizes(vectors: pa.ChunkedArray) -> Any:
    """-1 where a label is left out, so that an extra one cannot make up for it."""
    sizes = pc.list_value_length(vectors).fill_null(0).to_numpy().copy()
    values = pc.list_flatten(vectors)
    if values.null_count:
        sizes[np.repeat(np.arange(len(sizes)), sizes)[values.is_null().to_numpy()]] = -1
    return sizes


def _problems(summary: pd.DataFrame, size: int, tolerance: float) -> NDArray[np.int64]:
    """For each vector, the position in RULES of the first that it breaks, or one past the last."""
    broken = violations(_contract(size, tolerance), summary)
    if len(summary) and (broken["row"] == WHOLE_TABLE).any():
        raise RuntimeError(f"The probability contract could not run: {broken['rule'].iloc[0]}")
    first = np.full(len(summary), len(RULES))
    if len(summary):
        rules = pd.Index(RULES).get_indexer(pd.Index(broken["rule"]))
        np.minimum.at(first, broken["row"].to_numpy(), rules)
    return first
