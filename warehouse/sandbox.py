"""SQL from a spec. It may read the study's tables and nothing else, for a limited time."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Lock, Timer
from typing import Any

import duckdb

from studylock.specs import limits
from studylock.specs.errors import InputError, suggest
from studylock.warehouse.query import sql_problem
from studylock.warehouse.quoting import listed

EVIDENCE = (
    *("decisions", "units", "requests", "folds", "cleaning", "features", "thresholds"),
    *("scores", "differences", "fusion", "overlap", "label_scores", "reliability", "risk_coverage"),
    *("confusions", "pair_errors", "subject_scores", "subject_changes", "earlier_scores", "ids"),
    *("run_scores", "slice_scores", "inputs", "examples", "curves", "earlier_differences"),
    "fold_scores",
)
TABLE_FUNCTIONS = ("range", "generate_series", "unnest")
Node = dict[str, Any]
_ONE_AT_A_TIME = Lock()  # a limit is the whole process's


def walk(node: Any) -> Iterator[Node]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from walk(child)


def parse(db: duckdb.DuckDBPyConnection, query: str) -> Node:
    """The syntax tree of one SELECT that reads evidence."""
    tree = json.loads(db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()[0][0])
    if tree["error"] and tree.get("error_type") == "parser":
        raise InputError(f"bad SQL: {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise InputError("expected a single SELECT statement")
    root: Node = tree["statements"][0]["node"]
    if not views_read(root):
        raise InputError(
            "this SQL reads no evidence, so it could never fail; "
            "have it read a view, such as `decisions`"
        )
    return root


def views_read(node: Any, local: frozenset[str] = frozenset()) -> set[str]:
    """`local` holds the names of CTEs in scope."""
    if isinstance(node, list):
        return {view for child in node for view in views_read(child, local)}
    if not isinstance(node, dict):
        return set()
    kind = node.get("type")
    if kind == "SHOW_REF" or (
        kind == "TABLE_FUNCTION" and node["function"].get("function_name") not in TABLE_FUNCTIONS
    ):
        raise InputError("SQL in a spec may read the study's tables and nothing else")
    if kind == "BASE_TABLE":
        name = ".".join(node["qualified_name"]["path"]).lower()
        if name not in (*EVIDENCE, *local):
            raise InputError(f"the study has no table {name!r}; {suggest(name, EVIDENCE)}")
        return {name} - local
    views = set()
    if kind == "RECURSIVE_CTE_NODE":
        local |= {node["cte_name"].lower()}
    for entry in node.get("cte_map", {}).get("map", []):
        views |= views_read(entry["value"], local)
        local |= {entry["key"].lower()}
    return views | views_read([child for key, child in node.items() if key != "cte_map"], local)


def rows_of_view(db: duckdb.DuckDBPyConnection, view: str, only: Mapping[str, list[str]]) -> str:
    """SQL for a view's rows of some datasets, models or representations, where it has those."""
    columns = db.sql(f"FROM {view}").columns
    tests = [f"{key} IN {listed(names)}" for key, names in only.items() if key in columns]
    return f"FROM main.{view} WHERE {' AND '.join(tests)}" if tests else f"FROM main.{view}"


def on_views(query: str, views: Mapping[str, str]) -> str:
    """The query, with other rows in place of some views."""
    query = query.strip().rstrip(";")
    others = [f"{view} AS ({rows})" for view, rows in views.items() if rows != f"FROM main.{view}"]
    return f"WITH {', '.join(others)} FROM ({query}\n)" if others else query


@contextmanager
def limited(db: duckdb.DuckDBPyConnection) -> Iterator[None]:
    db.execute("SET threads = 1")  # a threaded sum of doubles varies in its last digit
    timer = Timer(limits.SQL_SECONDS, db.interrupt)
    try:
        with _growing_by_at_most(2 * limits.SQL_BYTES):
            timer.start()  # only now, or it could run out while another thread has its turn
            yield
    except duckdb.InterruptException:
        raise InputError(
            f"this SQL ran past the limit of {limits.SQL_SECONDS:g} seconds; "
            "simplify it, or filter its rows first"
        ) from None
    except (duckdb.OutOfMemoryException, MemoryError):
        problem = f"this SQL needs more than the limit of {limits.SQL_BYTES:,} bytes"
        raise InputError(problem) from None
    except RecursionError:
        raise InputError("this SQL is nested too deeply") from None
    except duckdb.ConversionException as error:  # it quotes the cell, which may be an id
        raise InputError(re.sub("(?s)['\"].*['\"]", "a value", sql_problem(error))) from None
    except duckdb.Error as error:
        raise InputError(sql_problem(error)) from None
    finally:
        timer.cancel()
        db.execute("RESET threads")


@contextmanager
def _growing_by_at_most(size: int) -> Iterator[None]:
    """DuckDB's own limit does not cover what one call of a function such as repeat() makes."""
    if sys.platform != "linux":
        yield
        return
    import resource

    with _ONE_AT_A_TIME:
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        most = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + size
        resource.setrlimit(resource.RLIMIT_DATA, (most if soft < 0 else min(most, soft), hard))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
