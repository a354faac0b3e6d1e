"""Some rows of a view, in a form that both SQL and the report's page can pick."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from studylock.pipeline.metrics.sql import EVERY, AnyOf, Filter


class Relation(NamedTuple):
    sql: str
    """What follows FROM."""
    columns: tuple[str, ...]
    """The columns that a reader is shown."""


def numbered(column: str, value: int) -> Filter:
    return Filter(column, (value,), f"{column} = {value}")


@dataclass(frozen=True)
class Selection:
    source: Relation
    any_of: tuple[tuple[Filter, ...], ...]

    @classmethod
    def of(cls, source: Relation, filters: Iterable[Filter], any_of: AnyOf = EVERY) -> "Selection":
        shared = tuple(filters)
        return cls(source, tuple(tuple(dict.fromkeys(shared + option)) for option in any_of))

    @property
    def clause(self) -> str:
        """The query from FROM onwards."""
        shared = [test for test in self.any_of[0] if all(test in option for option in self.any_of)]
        tests = [test.sql for test in shared]
        options = [
            " AND ".join(test.sql for test in option if test not in shared)
            for option in self.any_of
        ]
        if all(options):
            tests.append(f"({' OR '.join(options)})")
        where = f" WHERE {' AND '.join(tests)}" if tests else ""
        return f"FROM {self.source.sql}{where}"


def joined(selections: Iterable[Selection]) -> tuple[Selection, ...]:
    """One selection for each source, so that no row is there twice."""
    by_source: dict[Relation, Selection] = {}
    for selection in selections:
        any_of = by_source.get(selection.source, selection).any_of + selection.any_of
        by_source[selection.source] = replace(selection, any_of=tuple(dict.fromkeys(any_of)))
    return tuple(by_source.values())


def listing(selections: Iterable[Selection]) -> str:
    return " UNION ALL BY NAME ".join(f"SELECT * {selection.clause}" for selection in selections)
