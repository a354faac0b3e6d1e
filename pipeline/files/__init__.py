"""Users' files. A format is `load(db, table, path, wanted) -> Loaded`, registered by its suffix.

`load` creates the DuckDB table. `wanted` has the column names that the protocol asks for, or is
None if the protocol says that the file has no header.
"""

import bz2
import glob
import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import duckdb

from studylock.specs import limits
from studylock.specs.errors import InputError
from studylock.specs.registry import lookup, registered
from studylock.warehouse.quoting import literal

Wanted = Collection[str] | None
LoadedColumn = tuple[str, str, str]
"""Its name in the file, its name in SQL (c0, c1, ...), and its type."""
FLOAT32 = re.compile(r"\bFLOAT(?=[,)\[]|$)")
DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@dataclass(frozen=True)
class Loaded:
    columns: list[LoadedColumn] | None
    """None for JSON, whose only column is `json`."""
    locate: Callable[[int], str]
    """From a rowid to a place in the file."""
    delimiter: str | None = None
    unusable: Mapping[str, str] = field(default_factory=dict)
    """By name, why something that the file holds cannot be a field."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Rows of the file that the table lacks, by the protocol's key that leaves them out."""
    is_literal: bool = False
    """Each cell is just its text, and never a list that was printed."""


Loader = Callable[[duckdb.DuckDBPyConnection, str, Path, Wanted], Loaded]


def source(path: Path) -> str:
    """The path as a SQL literal, escaped because DuckDB's readers expand globs."""
    return literal(glob.escape(str(path.resolve())))


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def compression(path: Path) -> str:
    return f"compression = '{'gzip' if is_gzip(path) else 'uncompressed'}'"


def open_text(path: Path, newline: str | None = None) -> IO[str]:
    opener = {".gz": gzip.open, ".bz2": bz2.open}.get(path.suffix.lower(), open)
    file: IO[str] = opener(path, "rt", encoding="utf-8-sig", newline=newline)  # type: ignore[operator]
    return file


def suffix_of(path: Path) -> str:
    """As formats are registered: `.csv`, or `.csv.gz`."""
    inner = Path(path.stem).suffix if is_gzip(path) else ""
    return (inner + path.suffix).lower()


def require_small_archive(path: Path, limit: int) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(
                f"{path} expands past the limit of {limit:,} bytes. "
                "Split it, or save it as Parquet."
            )


def decimal(sql: str, type_: str) -> str:
    """A float32 as the decimal that it prints as, since its exact 0.7 is 0.699999988."""
    if not FLOAT32.search(type_):
        return sql
    return f"{sql}::{FLOAT32.sub('VARCHAR', type_)}::{FLOAT32.sub('DOUBLE', type_)}"


def from_relation(rows: duckdb.DuckDBPyRelation, table: str, path: Path) -> Loaded:
    """Columns are renamed c0, c1, ..., since one called `rowid` would hide DuckDB's."""
    named = enumerate(zip(rows.columns, rows.types, strict=True))
    columns = [(name, f"c{index}", str(type_)) for index, (name, type_) in named]
    renamed = ", ".join(f"#{index + 1} AS c{index}" for index in range(len(columns)))
    rows.project(renamed).create(table)
    return Loaded(columns, lambda row: f"{path}, row {row + 1}")


def load(
    db: duckdb.DuckDBPyConnection,
    table: str,
    path: Path,
    wanted: Wanted,
    loader: Loader | None = None,
) -> Loaded:
    """With no `loader`, the file's suffix picks one."""
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Save a file there, or fix its path.")
    if (suffix := suffix_of(path)) not in registered("formats") and not loader:
        raise InputError(
            f"{path}: expected a file ending in {', '.join(registered('formats'))}. A log can "
            "also state its `format`, or its `records`."
        )
    try:
        if is_gzip(path):
            limit = limits.EXPANDED_BYTES
            with gzip.open(path) as file:
                if file.seek(limit + 1) > limit:
                    raise InputError(
                        f"{path} expands past the limit of {limit:,} bytes. Unpack it first."
                    )
        loaded: Loaded = (loader or lookup("formats", suffix))(db, table, path, wanted)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except DAMAGE as error:
        raise InputError(
            f"{path} is cut short, or is no {suffix} file: {error}. Save or copy it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    except duckdb.Error as error:
        message = str(error).replace(str(path.resolve()), path.name)
        message = re.sub(r",? at byte \d+ in line \d+", "", message)
        cause = re.split(r"\n\s*(?:Possible|Try|LINE|file =)", message)[0].split("Error: ", 1)[-1]
        raise InputError(f"{path}: cannot be read: {' '.join(cause.split()):.400}") from None
    return loaded
