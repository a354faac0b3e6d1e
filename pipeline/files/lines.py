"""Files with no header and no quoting: one text a line, CoNLL's columns, and TREC's."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from studylock.pipeline.files import (
    Loaded,
    Wanted,
    compression,
    from_relation,
    open_text,
    source,
)
from studylock.specs.errors import InputError

TREC_RUN = {"query": 1, "document": 3, "rank": 4, "score": 5, "run": 6}
TREC_JUDGMENTS = {
    4: {"query": 1, "document": 3, "grade": 4},
    3: {"query": 1, "document": 2, "grade": 3},
}


def lines_of(path: Path) -> Iterator[str]:
    """Only a line feed ends a line, since a text may hold other breaks."""
    with open_text(path, newline="\n") as file:
        yield from (line.removesuffix("\n").removesuffix("\r") for line in file)


def create(
    db: duckdb.DuckDBPyConnection,
    table: str,
    path: Path,
    columns: dict[str, list[Any]],
    at: Sequence[int],
) -> Loaded:
    if not at:
        raise InputError(f"{path} is empty. Save it again, with its rows.")
    loaded = from_relation(db.from_arrow(pa.table(columns)), table, path)
    return Loaded(loaded.columns, lambda row: f"{path}:{at[row]}", is_literal=True)


def load_lines(
    db: duckdb.DuckDBPyConnection,
    table: str,
    path: Path,
    wanted: Wanted,
    beside: Sequence[Path] = (),
) -> Loaded:
    """Each line is a row, even an empty one: its `text`, its `first` word and the `rest`.

    With files `beside` it, `text` and `rest` are lists, of each file's line.
    """
    files = [list(lines_of(file)) for file in (path, *beside)]
    for other, lines in zip(beside, files[1:], strict=True):
        if len(lines) != len(files[0]):
            raise InputError(
                f"{other} has {len(lines):,} lines, and {path} has {len(files[0]):,}. "
                "Give each a line for every unit, even an empty one."
            )
    firsts, rests = zip(*map(_parted, files), strict=True)
    for other, ids in zip(beside, firsts[1:], strict=True):
        if "rest" in (wanted or ()) and ids != firsts[0]:
            raise InputError(f"{other} must have the ids of {path}, in the same order.")
    columns: dict[str, list[Any]] = {"first": firsts[0]}
    for name, texts in ("text", files), ("rest", rests):
        columns[name] = list(zip(*texts, strict=True)) if beside else texts[0]
    return create(db, table, path, columns, range(1, len(files[0]) + 1))


def _parted(lines: list[str]) -> tuple[list[str], list[str]]:
    """Each line's first word and its rest. Where most lines have a tab, that parts them."""
    has_tabs = 2 * sum("\t" in line for line in lines) >= sum(map(bool, lines))
    parts = [line.partition("\t" if has_tabs and "\t" in line else " ") for line in lines]
    return [first for first, _, _ in parts], [rest for _, _, rest in parts]


def load_conll(db: duckdb.DuckDBPyConnection, table: str, path: Path, _: Wanted) -> Loaded:
    """Each sentence is a row, with a list for each column: 1, 2, ..., or `token` and `tag`."""
    lines = list(lines_of(path))
    mark = "\t" if any("\t" in line.strip() for line in islice(lines, 1_000)) else " "
    rows = enumerate((re.split(f" *{mark}+ *", line.strip(" \t")) for line in lines), 1)
    sentences, starts, width = [], [], 0
    for is_blank, block in groupby(rows, lambda row: row[1][0] in ("", "-DOCSTART-")):
        words = [(at, cells) for at, cells in block if not _is_comment(lines[at - 1], mark, width)]
        if is_blank or not words:
            continue
        width = width or len(words[0][1])
        for at, cells in words:
            if len(cells) != width:
                raise InputError(
                    f"{path}:{at}: has {len(cells)} columns, and the first token {width}. "
                    "Fix that line."
                )
        sentences.append(list(zip(*(cells for _, cells in words), strict=True)))
        starts.append(words[0][0])
    positions = {str(index + 1): index for index in range(width)} | {"tag": -1}
    if width > 1:
        positions["token"] = 0
    columns = {name: [words[index] for words in sentences] for name, index in positions.items()}
    return create(db, table, path, columns, starts)


def _is_comment(line: str, mark: str, width: int) -> bool:
    """With spaces between columns, `# O` is the token # and its tag."""
    return line.startswith("# ") and (
        mark not in line or " = " in line or 0 < width != len(line.split())
    )


def load_trec(db: duckdb.DuckDBPyConnection, table: str, path: Path, wanted: Wanted) -> Loaded:
    """A run has `query`, `document`, `rank`, `score` and `run`. Judgments have `grade`."""

    def filled() -> Iterator[tuple[int, str]]:
        return ((at, line) for at, line in enumerate(lines_of(path), 1) if line.strip())

    def locate(row: int) -> str:
        return f"{path}:{next(islice(filled(), row, None))[0]}"

    if not (first := next(filled(), (0, ""))[1].split()):
        raise InputError(f"{path} is empty. Save it again, with its rows.")
    if not (places := TREC_RUN if len(first) > 5 else TREC_JUDGMENTS.get(len(first))):
        raise InputError(
            f"{path}: a line of a TREC run has 6 columns, and one of judgments 4. "
            "Fix the file, or state another `format`."
        )
    select = ", ".join(f"words[{place}] AS c{i}" for i, place in enumerate(places.values()))
    db.execute(
        f"""CREATE TABLE {table} AS SELECT {select}, len(words) AS width FROM (
            SELECT [word FOR word IN string_split(replace(line, chr(9), ' '), ' ') IF word <> '']
                AS words
            FROM read_csv({source(path)}, auto_detect = false, header = false, {compression(path)},
                columns = {{line: 'VARCHAR'}}, delim = '\x1f', quote = '', escape = '',
                strict_mode = false, hive_partitioning = false)) WHERE len(words) > 0"""
    )
    uneven = "width < 6" if places is TREC_RUN else f"width <> {len(first)}"  # a run may say more
    query = f"SELECT rowid, width FROM {table} WHERE {uneven} ORDER BY 1 LIMIT 1"
    if odd := db.execute(query).fetchall():
        [(row, width)] = odd
        raise InputError(
            f"{locate(row)}: has {width} columns, and the first line {len(first)}. Fix that line."
        )
    if places is TREC_RUN and "run" not in (wanted or ()):
        second = f"SELECT min(rowid) FROM {table} GROUP BY c4 ORDER BY 1 LIMIT 1 OFFSET 1"
        for (row,) in db.execute(second).fetchall():
            problem = "another run begins here. Pick one, with `where: {run: NAME}`"
            raise InputError(f"{locate(row)}: {problem}.")
    return Loaded([(name, f"c{i}", "VARCHAR") for i, name in enumerate(places)], locate)
