"""NumPy's files. An array is a column, of lists if it has two dimensions. Nothing is unpickled."""

from dataclasses import replace
from pathlib import Path
from statistics import multimode
from tokenize import TokenError
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from studylock.pipeline.files import Loaded, Wanted, from_relation, require_small_archive
from studylock.specs import limits
from studylock.specs.datasets import normal
from studylock.specs.errors import InputError

UNREADABLE = (ValueError, OSError, MemoryError, TokenError, SyntaxError, RuntimeError)


def load_npy(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except UNREADABLE as error:
        raise _unreadable(path, error) from None
    names = array.dtype.names or ()
    return _create(db, table, path, {name: array[name] for name in names} or {"1": array})


def load_npz(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted) -> Loaded:
    """Arrays of the commonest length are the columns. Others may be label names or settings."""
    require_small_archive(path, limits.EXPANDED_BYTES)
    arrays, unusable = {}, {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        for name in archive:
            try:
                arrays[name] = np.asarray(archive[name])
            except UNREADABLE as error:
                unusable[name] = f"{_unreadable(path, error)} It is the array {name!r}."
    lengths = {name: len(array) for name, array in arrays.items() if array.ndim in (1, 2)}
    size = max(multimode(lengths.values()), default=0)
    kept = {}
    for name, array in arrays.items():
        if lengths.get(name) == size:
            kept[name] = array
        else:
            has = f"{len(array):,} rows" if name in lengths else f"the shape {array.shape}"
            unusable[name] = f"{path}: {name!r} has {has}, and the other arrays {size:,} rows."
    for name, why in unusable.items():
        if len(kept) < 2 and normal(name) in map(normal, wanted or ()):
            raise InputError(why)
    return replace(_create(db, table, path, kept), unusable=unusable)


def _unreadable(path: Path, error: Exception) -> InputError:
    if "object" in str(error).lower():
        return InputError(
            f"{path} holds Python objects, which only a pickle could give. "
            "Save numbers or text, as with array.astype(str)."
        )
    return InputError(f"{path} cannot be read as an array: {error}")


def _create(
    db: duckdb.DuckDBPyConnection, table: str, path: Path, arrays: dict[str, Any]
) -> Loaded:
    if not arrays:
        raise InputError(
            f"{path} has no array with a row for each decision. "
            "Save the truths and the answers as arrays of one length."
        )
    columns = {name: _column(path, array) for name, array in arrays.items()}
    return from_relation(db.from_arrow(pa.table(columns)), table, path)


def _column(path: Path, array: Any) -> pa.Array:
    if array.ndim not in (1, 2) or not array.size or array.dtype.kind not in "biufUS":
        raise InputError(
            f"{path}: expected numbers or text, with a row for each decision, and found "
            f"{array.dtype} of shape {array.shape}. "
            "Save it with one or two dimensions, and no objects."
        )
    kinds = {"f": np.float32 if array.itemsize == 4 else np.float64, "S": str}
    dtype = kinds.get(array.dtype.kind, array.dtype.newbyteorder("="))
    flat = pa.array(np.ravel(array).astype(dtype))
    if array.size == len(array):
        return flat
    return pa.FixedSizeListArray.from_arrays(flat, array.shape[1]).cast(pa.list_(flat.type))
