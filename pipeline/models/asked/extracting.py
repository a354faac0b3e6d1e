"""Extracting an answer from free text with a frozen RE2 pattern, which runs in linear time."""

from functools import cache
from typing import TYPE_CHECKING

from studylock.warehouse.quoting import literal

if TYPE_CHECKING:
    import duckdb


def extracted_sql(text: str, pattern: str) -> str:
    """SQL for the text that the pattern's first group captures. Matches that differ give NULL."""
    hits = f"[trim(m) FOR m IN regexp_extract_all({text}, {literal(pattern)}, 1) IF trim(m) <> '']"
    return f"CASE WHEN list_unique([lower(m) FOR m IN {hits}]) = 1 THEN {hits}[1] END"


@cache
def _database() -> "duckdb.DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


def extracted(text: str, pattern: str) -> str | None:
    query = f"SELECT {extracted_sql('answer', pattern)} FROM (SELECT ?::TEXT AS answer)"
    with _database().cursor() as db:
        [(label,)] = db.execute(query, [text.encode(errors="replace").decode()]).fetchall()
    return label and str(label)


def pattern_problem(pattern: str) -> str | None:
    import duckdb

    try:
        with _database().cursor() as db:
            db.execute("SELECT regexp_matches('', ?)", [pattern])
            # A missing group is only reported on a match, which `|a` guarantees.
            db.execute("SELECT regexp_extract_all('a', ?, 1)", [f"(?:{pattern})|a"]).fetchall()
    except duckdb.Error as error:
        cause = str(error).partition(": ")[2].splitlines()[0]
        return f"expected a pattern in RE2's syntax with the answer in a (group): {cause}"
    return None
