"""Users' files. A format is `load(db, table, path, wanted) -> Loaded`, registered by its suffix.

It makes the DuckDB table. `wanted` has the names that the protocol asks for, or is None where the
protocol says that the file has no header.
"""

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
FLOAT32 = re.compile(r"\bFLOAT(?=[,)\[]|$)")
DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError)


@dataclass(frozen=True)
class Loaded:
    columns: list[tuple[str, str, str]] | None
    """Each column's name in the file, in SQL, and its type. JSON has the one column `json`."""
    locate: Callable[[int], str]
    """From a rowid to a place in the file."""
    delimiter: str | None = None
    unusable: Mapping[str, str] = field(default_factory=dict)
    """By name, why something that the file holds cannot be a field."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Rows of the file that the table lacks, by the protocol's key that leaves them out."""


Loader = Callable[[duckdb.DuckDBPyConnection, str, Path, Wanted], Loaded]


def source(path: Path) -> str:
    """The path for one of DuckDB's readers, which would take some names for patterns."""
    return literal(glob.escape(str(path.resolve())))


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def compression(path: Path) -> str:
    """The option for one of DuckDB's readers."""
    return f"compression = '{'gzip' if is_gzip(path) else 'uncompressed'}'"


def open_text(path: Path, newline: str | None = None) -> IO[str]:
    opener = gzip.open if is_gzip(path) else open
    return opener(path, "rt", encoding="utf-8-sig", newline=newline)


def suffix_of(path: Path) -> str:
    """As formats are registered: `.csv`, or `.csv.gz`."""
    return (Path(path.stem).suffix * is_gzip(path) + path.suffix).lower()


def require_small_archive(path: Path, limit: int) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > limit:
            raise InputError(f"{path} expands past the limit of {limit:,} bytes.")


def decimal(sql: str, type_: str) -> str:
    """A float32 as the decimal that it prints as, since its exact 0.7 is 0.699999988."""
    if not FLOAT32.search(type_):
        return sql
    return f"{sql}::{FLOAT32.sub('VARCHAR', type_)}::{FLOAT32.sub('DOUBLE', type_)}"


def from_relation(rows: duckdb.DuckDBPyRelation, table: str, path: Path) -> Loaded:
    """Columns get our names, since one called `rowid` would hide DuckDB's."""
    named = enumerate(zip(rows.columns, rows.types, strict=True))
    columns = [(name, f"c{index}", str(type_)) for index, (name, type_) in named]
    rows.project(", ".join(f"#{index + 1} AS c{index}" for index in range(len(columns)))).create(
        table
    )
    return Loaded(columns, lambda row: f"{path}, row {row + 1}")


def load(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted) -> Loaded:
    if not path.is_file():
        raise InputError(f"{path} is a folder." if path.is_dir() else f"{path} does not exist.")
    if (suffix := suffix_of(path)) not in registered("formats"):
        raise InputError(f"{path}: expected a file ending in {', '.join(registered('formats'))}.")
    try:
        if is_gzip(path):
            with gzip.open(path) as file:
                if file.seek(limits.EXPANDED_BYTES + 1) > limits.EXPANDED_BYTES:
                    most = f"{limits.EXPANDED_BYTES:,}"
                    raise InputError(f"{path} expands past the limit of {most} bytes.")
        loaded: Loaded = lookup("formats", suffix)(db, table, path, wanted)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except DAMAGE as error:
        raise InputError(f"{path} is cut short, or is no {suffix} file: {error}") from None
    except duckdb.Error as error:
        message = str(error).replace(str(path.resolve()), path.name)
        message = re.sub(r",? at byte \d+ in line \d+", "", message)
        cause = re.split(r"\n\s*(?:Possible|Try|LINE|file =)", message)[0].split("Error: ", 1)[-1]
        raise InputError(f"{path}: cannot be read: {' '.join(cause.split()):.400}") from None
    return loaded
