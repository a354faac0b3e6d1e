"""NumPy's files. An array is a column, of lists if it has two dimensions. Nothing is unpickled."""

from collections import Counter
from pathlib import Path
from tokenize import TokenError
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from studylock.pipeline.formats import Loaded, Wanted, from_relation, require_small_archive
from studylock.specs import limits
from studylock.specs.datasets import normal
from studylock.specs.errors import InputError

UNREADABLE = (ValueError, OSError, MemoryError, TokenError, SyntaxError)


def load_npy(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except UNREADABLE as error:
        raise _unreadable(path, error) from None
    names = array.dtype.names or ()
    return _create(db, table, path, {name: array[name] for name in names} or {"1": array})


def load_npz(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted) -> Loaded:
    """Beside the log, it may hold anything else, such as the labels' names or the settings."""
    require_small_archive(path, limits.EXPANDED_BYTES)
    asked, arrays = {*map(normal, wanted or ())}, {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        for name in archive:
            try:
                arrays[name] = np.asarray(archive[name])
            except UNREADABLE as error:
                if normal(name) in asked:
                    raise _unreadable(path, error) from None
    arrays = {name: each for name, each in arrays.items() if each.ndim in (1, 2)}
    lengths = Counter(map(len, arrays.values()))
    size = max(lengths, key=lambda each: (lengths[each], each), default=0)
    kept = {name: each for name, each in arrays.items() if len(each) == size}
    for name in (each for each in arrays if each not in kept and normal(each) in asked):
        if len(kept) < 2:
            raise InputError(f"{path}: {name!r} has {len(arrays[name]):,} rows, and not {size:,}.")
    return _create(db, table, path, kept)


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
        raise InputError(f"{path} has no array with a row for each decision.")
    columns = {name: _column(path, each) for name, each in arrays.items()}
    return from_relation(db.from_arrow(pa.table(columns)), table, path)


def _column(path: Path, array: Any) -> pa.Array:
    if array.ndim not in (1, 2) or not array.size or array.dtype.kind not in "biufUS":
        raise InputError(
            f"{path}: expected numbers or text, with a row for each decision, and found "
            f"{array.dtype} of shape {array.shape}."
        )
    kinds = {"f": np.float64, "S": str}
    flat = pa.array(
        np.ravel(array).astype(kinds.get(array.dtype.kind, array.dtype.newbyteorder("=")))
    )
    if array.size == len(array):
        return flat
    return pa.FixedSizeListArray.from_arrays(flat, array.shape[1]).cast(pa.list_(flat.type))
