"""What a report is made of, before it takes the form of HTML, Markdown, CSV or LaTeX."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from heapq import nlargest, nsmallest

from studylock.checks.scored import Scored
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target, metric_of
from studylock.pipeline.scores.tracing.rows import Selection
from studylock.pipeline.tasks import OF_ANY_TASK
from studylock.specs.hashing import natural_key
from studylock.specs.printed import Printed
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.database import Row

LISTED_ROWS = 400  # on the page. A CSV file is whole
OPENED_ROWS = 25  # of those that only a sort brings up, at each end of each column
PRINTED_ROWS = 200  # past this, a table is not set in LaTeX
MARKS = {"post_hoc": "†", "diagnostic": "‡"}
DOUBT = "§"
MEANINGS = {
    "post_hoc": "† Post hoc: chosen or changed once the results were known.",
    "diagnostic": "‡ Diagnostic: not a confirmatory result.",
}


@dataclass(frozen=True)
class Trace:
    """The query, rows and formula that the page shows when a number is opened."""

    name: str
    query: str
    rows: tuple[Selection, ...] = ()
    formula: str | None = None
    runs: int = 1
    """That its rows are of."""

    @classmethod
    def counting(cls, name: str, rows: Selection, runs: int = 1) -> "Trace":
        mean = f" / {runs}" if runs > 1 else ""
        formula = "the number of such rows / runs" if runs > 1 else "the number of such rows"
        return cls(name, f"SELECT count(*){mean} AS n {rows.clause}", (rows,), formula, runs)


@dataclass(frozen=True)
class Number:
    """A value that a reader can open."""

    value: float | None
    pair: Pair | None = None
    status: str | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    places: int | None = 4
    """With None, its size decides."""
    claim: str | None = None
    """The id of the claim that it was recomputed for."""
    shown: str | None = None
    interval_problem: str | None = None
    sd: float | None = None
    trace: Trace | None = None
    """Set only where no metric or claim names the number."""

    @property
    def is_openable(self) -> bool:
        return bool(self.pair or self.claim or self.trace)

    def __str__(self) -> str:
        return self.text + self.mark

    @property
    def mark(self) -> str:
        return MARKS.get(self.status or "", "") + (DOUBT if self.interval_problem else "")

    @property
    def text(self) -> str:
        text = self.shown or self._digits(self.value)
        if not self.shown and self.low is not None:
            text += f" [{self._digits(self.low)}, {self._digits(self.high)}]"
        return text if self.sd is None else f"{text} ± {self._digits(self.sd)}"

    def _digits(self, value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return "undefined" if value is None else str(value)
        if self.pair and self.pair.test and 0 < value < 0.001:
            return f"{value:.1e}"
        if self.places is None:
            return f"{value:{_format_for(self.value, self.low, self.high)}}"
        return f"{value:z,.{self.places}f}"


def _format_for(*values: float | None) -> str:
    """About four significant digits of the largest, and all of a whole number's."""
    size = max((abs(value) for value in values if value and math.isfinite(value)), default=1)
    if not 0.001 <= size < 1e9:
        return "z.3e"
    return f"z,.{max(3 - math.floor(math.log10(size)), 0)}f"


def count_places(count: float | None) -> int:
    """A count is a mean where there are runs."""
    return 1 if count and count % 1 else 0


def places_of(protocol: Protocol, target: Target, value: float | None) -> int | None:
    """A share gets 4 and BLEU 2. An error in the truth's own units may have any size."""
    metric, dataset = metric_of(protocol, target), target.condition.dataset
    if metric.form == "count":
        return count_places(value)
    if target.metric in OF_ANY_TASK or protocol.task(dataset).has_labels:
        return 4
    highest = metric.limits[1]
    return None if math.isinf(highest) else max(4 - math.ceil(math.log10(max(highest, 1))), 0)


def number_from(protocol: Protocol, row: Row, pair: Pair, places: int | None = None) -> Number:
    places = places or places_of(protocol, pair.target, row["estimate"])
    details = {key: row.get(key) for key in ("status", "low", "high", "n", "interval_problem")}
    return Number(row["estimate"], pair, places=places, **details)


def number_of(scored: Scored, target: Target, other: Target | None = None) -> Number | None:
    """None if there are no decisions to work it out from."""
    pair = Pair(target, other)
    if not (row := scored.results.row_of(pair)):
        return None
    status = scored.statuses.of(pair) if target.condition.model else None
    return number_from(scored.protocol, row | {"status": status}, pair)


def legend(cells: Iterable[object]) -> str:
    """What the marks on the numbers among these cells mean."""
    numbers = [cell for cell in cells if isinstance(cell, Number)]
    statuses = {number.status for number in numbers}
    meanings = [meaning for status, meaning in MEANINGS.items() if status in statuses]
    if problems := [number.interval_problem for number in numbers if number.interval_problem]:
        meanings.append(f"{DOUBT} The interval {'; or '.join(dict.fromkeys(problems))}.")
    return " ".join(meanings)


class Amount(str):
    """A printed number: text that sorts by its value."""

    value: float

    @classmethod
    def of(cls, text: str, printed: Printed | None) -> str:
        if not printed:
            return text
        amount = cls(text)
        first, *others = (float(number.value) for number in printed.numbers)
        amount.value = first / others[0] if printed.form == "ratio" and others[0] else first
        return amount


Cell = str | Number | None


def _closed(cell: Cell) -> Cell:
    """Each number that opens costs the page its queries."""
    if not isinstance(cell, Number):
        return cell
    return replace(
        cell, shown=cell.shown or replace(cell, sd=None).text, pair=None, claim=None, trace=None
    )


def _order(cell: Cell) -> tuple[float, tuple[str, str]]:
    if isinstance(cell, Number | Amount):
        return cell.value or 0, ("", "")
    return 0, natural_key(str(cell).casefold())


@dataclass(frozen=True)
class Table:
    id: str
    title: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    folded: bool = False
    """Long or secondary: closed at first, and left out of report.md."""
    raw: bool = False
    """Data that no one would print, which is not set in LaTeX."""
    listed_by: str | None = None
    """A column whose values the page offers, to list only the rows that have one."""

    def add(self, *cells: Cell) -> None:
        self.rows.append(list(cells))

    @property
    def is_openable(self) -> bool:
        cells = (cell for row in self.rows[:LISTED_ROWS] for cell in row)
        return any(isinstance(cell, Number) and cell.is_openable for cell in cells)

    @property
    def legend(self) -> str:
        return legend(cell for row in self.rows for cell in row)

    @property
    def tally(self) -> Counter[str]:
        """The rows that have each value of `listed_by`."""
        column = self.columns.index(str(self.listed_by))
        return Counter(str(row[column]) for row in self.rows if row[column])

    @property
    def numeric(self) -> list[bool]:
        return [
            any(isinstance(row[i], Number | Amount) for row in self.rows)
            for i in range(len(self.columns))
        ]

    @property
    def wordy(self) -> bool:
        lengths = (sum(len(cell) for cell in row if isinstance(cell, str)) for row in self.rows)
        return any(length > 50 for length in lengths) and sum(self.numeric) < 2

    def for_the_page(self) -> "Table":
        """Its first rows, and after them each that a sort or a listing would bring among those."""
        if not self.rows[LISTED_ROWS:]:
            return self.compact()
        whole = self.compact()
        kept, opened = set(range(LISTED_ROWS)), set(range(LISTED_ROWS))
        for name, cells in zip(whole.columns, zip(*whole.rows, strict=True), strict=True):
            keys = {at: _order(cell) for at, cell in enumerate(cells) if cell}
            groups = [
                pick(LISTED_ROWS, keys, key=keys.__getitem__) for pick in (nsmallest, nlargest)
            ]
            if name == self.listed_by:
                groups += ([at for at in keys if cells[at] == value] for value in set(cells))
            for group in groups:
                kept.update(group[:LISTED_ROWS])
                opened.update(group[:OPENED_ROWS])
        return replace(
            whole,
            rows=[
                whole.rows[at] if at in opened else list(map(_closed, whole.rows[at]))
                for at in sorted(kept)
            ],
        )

    def compact(self) -> "Table":
        """For reading: a representation joins its model, and empty columns go."""
        columns = dict(zip(self.columns, zip(*self.rows, strict=True), strict=False))
        if "Representation" in columns:
            pairs = zip(columns["Model"], columns.pop("Representation"), strict=True)
            columns["Model"] = tuple(
                Condition("", str(model), str(shown)).name for model, shown in pairs
            )
        return self._from_columns(columns)

    def without_empty_columns(self) -> "Table":
        columns = zip(self.columns, zip(*self.rows, strict=True), strict=False)
        return self._from_columns(dict(columns))

    def _from_columns(self, columns: dict[str, tuple[Cell, ...]]) -> "Table":
        kept = {name: cells for name, cells in columns.items() if any(cells)}
        rows = [list(row) for row in zip(*kept.values(), strict=True)]
        return replace(self, columns=list(kept), rows=rows)


@dataclass(frozen=True)
class Figure:
    id: str
    title: str
    caption: str
    panels: dict[str, str]
    """SVG by name. Each is a figure of its own, so that they wrap on a narrow screen."""
    data: Table | None = None
    """None if a table of the report has it already."""

    @classmethod
    def of(cls, table: Table, panels: dict[str, str]) -> "Figure":
        return cls(table.id, table.title, table.caption, panels, table)


Blocks = Iterator[Table | Figure]
