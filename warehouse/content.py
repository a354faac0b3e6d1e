"""A table's content hash. Row order, batch sizes and the Parquet writer do not change it."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from studylock.specs.errors import some
from studylock.specs.hashing import digest
from studylock.warehouse.tables import EvidenceTable

BATCH_ROWS = 122_880  # a row group of DuckDB, which then writes each batch just once
GATHERED_ROWS = 4_000
UNREADABLE = (OSError, ValueError, pa.ArrowException)
T = TypeVar("T")


class ContentHash:
    """Takes rows in key order. Each column feeds streams of its own, so batches leave no trace."""

    def __init__(self, table: EvidenceTable) -> None:
        self.rows, self._empty = 0, set(table.added)
        self._streams: dict[str, Any] = defaultdict(hashlib.sha256)

    def add(self, rows: pa.Table) -> "ContentHash":
        for batch in rows.to_batches():
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                self._add(name, column)
                if column.null_count < len(column):
                    self._empty.discard(name)
        self.rows += len(rows)
        return self

    def through(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for rows in batches:
            self.add(rows)
            yield rows

    def hexdigest(self) -> str:
        unused = {f"{name} present" for name in self._empty}
        used = self._streams.keys() - unused
        return digest({name: self._streams[name].hexdigest() for name in used})

    def _add(self, name: str, column: pa.Array) -> None:
        if not len(column):
            return
        self._streams[f"{name} present"].update(column.is_valid().to_numpy(zero_copy_only=False))
        column = column.drop_null() if column.null_count else column
        if not len(column):
            return
        if pa.types.is_list(column.type):
            self._streams[f"{name} lengths"].update(column.value_lengths().to_numpy())
            self._add(f"{name} items", column.flatten())
        elif column.type in (pa.string(), pa.binary()):
            _, offsets, data = column.buffers()
            ends = np.frombuffer(offsets, "<i4")[column.offset :][: len(column) + 1]
            self._streams[f"{name} lengths"].update(np.diff(ends))
            self._streams[name].update(memoryview(data or b"")[ends[0] : ends[-1]])
        else:
            values = column.to_numpy(zero_copy_only=False)
            if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
                values = np.where(missing, np.nan, values)  # NaN has many bit patterns
            self._streams[name].update(values)


def in_key_order(rows: pa.Table, key: tuple[str, ...]) -> pa.Table:
    if len(rows) > BATCH_ROWS and _ascending(rows.select(key[:1]).to_batches()):
        return rows
    return rows.sort_by([(column, "ascending") for column in key if column in rows.column_names])


def content_hash(rows: pa.Table, table: EvidenceTable) -> str:
    return ContentHash(table).add(in_key_order(rows, table.key)).hexdigest()


def read_batches(path: Path, table: EvidenceTable) -> Iterator[pa.Table]:
    """A file's rows in key order. Rows with the same key always share a batch."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        stored, known = file.schema_arrow.names, set(table.schema.names)
        if strays := set(stored) - known:
            raise ValueError(f"columns of a later studylock, or of none: {some(sorted(strays))}")
        if (lacking := known - table.added - set(stored)) or len(set(stored)) < len(stored):
            raise ValueError(f"columns are repeated or missing: {some(sorted(lacking))}")
        key = [column for column in table.key if column in stored]
        is_long = file.metadata.num_rows > BATCH_ROWS
        if is_long and _ascending(file.iter_batches(BATCH_ROWS, columns=key)):
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                yield table.whole(pa.table(batch))
        else:
            yield in_key_order(table.whole(file.read()), table.key)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Fetches each next item in a thread, while the caller works on the current one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def gathered(parts: Iterable[T], rows_in: Callable[[T], int]) -> Iterator[list[T]]:
    """Short tables go together, since each call to pandera or DuckDB has a cost of its own."""
    waiting, rows = [], 0
    for part in parts:
        waiting.append(part)
        rows += rows_in(part)
        if rows >= GATHERED_ROWS:
            yield waiting
            waiting, rows = [], 0
    if waiting:
        yield waiting


def _ascending(keys: Iterable[pa.RecordBatch]) -> bool:
    """Whether each row comes after the one before, going by their columns in turn."""
    last: list[pa.RecordBatch] = []
    for batch in keys:
        rows, after = pa.Table.from_batches([*last, batch]), False
        for column in reversed(rows.columns):
            tied = pc.and_kleene(pc.equal(column[:-1], column[1:]), after)
            after = pc.or_kleene(pc.less(column[:-1], column[1:]), tied)
        if len(rows) > 1 and pc.all(after, skip_nulls=False).as_py() is not True:
            return False
        last = rows[-1:].to_batches()
    return True
