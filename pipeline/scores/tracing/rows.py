"""Some rows of a view, in a form that both SQL and the report's page can pick."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from studylock.warehouse.quoting import listed, literal


class Filter(NamedTuple):
    """The page is given each `column` as DuckDB works it out, so it only has to compare."""

    column: str
    """Any SQL expression."""
    values: tuple[str | int, ...]
    sql: str


class Relation(NamedTuple):
    sql: str
    """What follows FROM."""
    columns: tuple[str, ...]
    """Those that a reader is shown."""


Either = list[tuple[Filter, ...]]
"""A row must pass all the filters of any one item."""
EVERY: Either = [()]


def among(column: str, *values: str) -> Filter:
    test = f"IN {listed(values)}" if values[1:] else f"= {literal(values[0])}"
    return Filter(column, values, f"{column} {test}")


def numbered(column: str, value: int) -> Filter:
    return Filter(column, (value,), f"{column} = {value}")


def holds(test: str) -> Filter:
    return Filter(test, (True,), test)


def fails(test: str) -> Filter:
    return Filter(test, (False,), f"NOT {test}")


@dataclass(frozen=True)
class Selection:
    source: Relation
    any_of: tuple[tuple[Filter, ...], ...]

    @classmethod
    def of(cls, source: Relation, filters: Iterable[Filter], either: Either = EVERY) -> "Selection":
        shared = tuple(filters)
        return cls(source, tuple(tuple(dict.fromkeys(shared + each)) for each in either))

    @property
    def clause(self) -> str:
        """From FROM onwards."""
        shared = [f for f in self.any_of[0] if all(f in each for each in self.any_of)]
        rest = [" AND ".join(f.sql for f in each if f not in shared) for each in self.any_of]
        tests = [each.sql for each in shared]
        tests += [f"({' OR '.join(rest)})"] * all(rest)
        return f"FROM {self.source.sql}" + f" WHERE {' AND '.join(tests)}" * bool(tests)


def joined(selections: Iterable[Selection]) -> tuple[Selection, ...]:
    """One for each source, so that no row is there twice."""
    found: dict[Relation, Selection] = {}
    for each in selections:
        any_of = found.get(each.source, each).any_of + each.any_of
        found[each.source] = replace(each, any_of=tuple(dict.fromkeys(any_of)))
    return tuple(found.values())


def listing(selections: Iterable[Selection]) -> str:
    return " UNION ALL BY NAME ".join(f"SELECT * {each.clause}" for each in selections)
