"""Arrow's lists of numbers, as NumPy arrays."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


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


def sizes(vectors: pa.ChunkedArray) -> Any:
    """Each vector's length, or -1 if it lacks a label, so that an extra one cannot make up."""
    lengths = pc.list_value_length(vectors).fill_null(0).to_numpy().copy()
    values = pc.list_flatten(vectors)
    if values.null_count:
        lengths[np.repeat(np.arange(len(lengths)), lengths)[values.is_null().to_numpy()]] = -1
    return lengths
