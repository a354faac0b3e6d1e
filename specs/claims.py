"""claims.yaml: printed numbers, each mapped to the evidence that must yield it."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from studylock.specs.analyses import AnalysisStatus
from studylock.specs.base import FORMAT, Format, OneOrMany, Spec, Text
from studylock.specs.errors import suggest
from studylock.specs.printed import SIGNIFICANT_DIGITS, Printed
from studylock.specs.quantities import Quantity, Selector, Spread

ClaimId = Annotated[str, Field(pattern=r"^[^\s{}\\%#]{1,200}$")]


def _readable(text: str) -> str:
    Printed.parse(text)
    return text


def _one_slot(text: str) -> str:
    if text.count("{}") != 1 or not re.sub(r"\{_?\}", "", text).strip():
        raise ValueError("expected some words, and {} once in the number's place")
    return text


class Anchor(Spec):
    """Where a number stands in a manuscript."""

    file: Text
    """The manuscript."""
    text: Annotated[str, AfterValidator(_one_slot)]
    """The words around it, with {} in its place and {_} for any other number."""
    header: Text | None = None
    """Words that must come earlier in its table, so that the columns keep their names."""


class Shared(Quantity):
    """The keys that a table can give to all of its cells, or to a column."""

    across: Literal["sum", "mean", "min", "max"] | None = None
    """Combine every condition that the keys fit, which must be several. For slices, use `among`."""
    bound: Literal["low", "high"] | None = None
    """The number is this end of the interval, and not the estimate."""
    n: Annotated[int, Field(gt=0, le=10**15)] | None = None
    """It fails unless it rests on so many units, or subjects for a metric of subjects. Over several
    conditions, they are summed."""
    status: AnalysisStatus | None = None
    """What the text presents it as. It fails if the number is weaker than that."""
    expect: Literal["reproduced"] | None = None
    """Makes a published claim block."""
    note: Text | None = None
    """Your own remark. Nothing checks it."""


class Claim(Shared):
    id: ClaimId
    """Its name in findings and exports."""
    printed: Annotated[str, AfterValidator(_readable)] | None = None
    """With an `anchor`, it may be left to the manuscript."""
    digits: Annotated[int, Field(ge=0, le=SIGNIFICANT_DIGITS)] | None = None
    """In place of `printed`: export the number, with so many decimal places."""
    mean_of: Annotated[OneOrMany[Text], Field(min_length=2)] | None = None
    """Ids of claims, in place of `metric`: the mean of their recomputed values."""
    sql: Text | None = None
    """In place of `metric`: one row, with a column for each printed number."""
    below: Selector | None = None
    """In place of `printed`, for "ours is lower everywhere": `below: {model: svm}`. It must hold
    for every condition that the keys fit, and a tie fails."""
    above: Selector | None = None
    """The same, the other way round."""
    quantity: Text | None = None
    """A name for a published number that no evidence here could give."""
    sum_of: OneOrMany[Text] | None = None
    """Ids of claims, whose printed numbers must add up to this one's."""
    difference_of: tuple[Text, Text] | None = None
    """Ids of two claims, whose printed numbers must differ by this one's."""
    anchor: Anchor | None = None
    """Where it stands in a manuscript."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if sum(map(bool, (self.metric, self.mean_of, self.sql, self.quantity))) != 1:
            raise ValueError("give exactly one of `metric`, `mean_of`, `sql` and `quantity`")
        ways = (self.printed or self.anchor, self.below, self.above, self.digits is not None)
        if sum(map(bool, ways)) != 1:
            raise ValueError(
                "give exactly one of `printed` (or its `anchor`), `digits`, `below` and `above`"
            )
        keys = {*Quantity.model_fields, "across", "bound", "below", "above"} - {"percent"}
        if self.mean_of:
            keys.remove("spread")
        if not self.metric and (unused := self.model_fields_set & keys):
            raise ValueError(f"`{min(unused)}` goes with `metric`")
        if self.compares and (self.across or self.minus or self.over or self.n):
            raise ValueError("a comparison takes no `across`, `minus`, `over` or `n`")
        if self.bound and (self.spread or self.compares):
            raise ValueError("a `bound` is one printed number, and takes no `spread`")
        if self.sql and self.n:
            raise ValueError("SQL has no `n`; give it a second column, and print a count out of n")
        if problem := self.clash() or self._form_problem():
            raise ValueError(problem)
        return self

    @property
    def compares(self) -> bool:
        return bool(self.below or self.above)

    @property
    def lone_spread(self) -> str | None:
        """The kind of spread, if the printed number is a spread with no mean before it."""
        return self.spread if self.parsed and self.parsed.form == "number" else None

    @property
    def in_place_of_estimate(self) -> str | None:
        """The spread or the bound that the printed number is, if it is one."""
        return self.lone_spread or self.bound

    @property
    def spread_kind(self) -> Spread:
        """What its ± stands for. With an `interval`, that is half of the interval's width."""
        return self.spread or ("half_width" if self.interval else "sd")

    @property
    def operands(self) -> list[str]:
        """The ids of the claims that it names."""
        return [*(self.mean_of or ()), *(self.sum_of or ()), *(self.difference_of or ())]

    def printing(self, text: str) -> "Claim":
        """A copy with `text` as its number. Raises ValueError if its keys do not fit that form."""
        fields: dict[str, Any] = {key: getattr(self, key) for key in self.model_fields_set}
        fields["printed"] = text
        claim = Claim.model_construct(**fields)
        if problem := claim._form_problem():
            raise ValueError(problem)
        return claim

    def in_points(self) -> "Claim":
        """A copy for a metric whose own scale is one of points."""
        claim = self.model_copy()
        vars(claim)["parsed"] = self.written and self.written.in_points()
        return claim

    def _form_problem(self) -> str | None:
        form = self.parsed and self.parsed.form
        if self.anchor and not form:
            return None
        form = "number" if self.digits is not None and not form else form
        exported = self.digits is not None and not (self.interval and self.interval.draws)
        is_half_width = self.spread == "half_width" or (form == "spread" and not self.spread)
        if self.interval and self.interval.draws and is_half_width:
            return "the author's own bootstrap is checked by its two ends, and not by a ±"
        if self.bound and form not in ("number", "bound"):
            return "`bound` goes with one number, which is one end of an interval"
        if self.interval and form != "interval" and not (exported or is_half_width or self.bound):
            return "`interval` goes with a printed interval, such as 0.89 [0.85, 0.93]"
        if self.spread and form not in ("spread", "number", "bound"):
            return "`spread` goes with a printed spread, such as 98.0 ± 0.2, or with one number"
        if self.mean_of and form not in ("number", "spread", "bound"):
            return "a `mean_of` is one number, perhaps with its ±"
        if self.percent and form == "ratio":
            return "a count out of n is no `percent`"
        if self.expect and self.interval and self.interval.draws:
            return "the author's own bootstrap can be consistent, and never `reproduced`"
        return None

    @cached_property
    def written(self) -> Printed | None:
        """The number as a manuscript has it, before `percent` rescales it."""
        return Printed.parse(self.printed) if self.printed else None

    @cached_property
    def parsed(self) -> Printed | None:
        return self.written.in_percent() if self.written and self.percent else self.written


def _column(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return {"holds": value} if value in KEYS else {"metric": value}


KEYS = (
    "dataset",
    "model",
    "representation",
    "scope",
    "metric",
    "label",
    "subject",
    "weight",
    "run",
    "fold",
    "n",
    "expect",
    "anchor",
)


class ClaimColumn(Shared):
    holds: Literal[KEYS] | None = None  # type: ignore[valid-type]
    """Its cells give this key to their row. By default they are printed numbers."""
    name: Text | None = None
    """For the ids of its cells. By default, the metric."""


class ClaimList(Shared):
    """Many claims in one entry. Each row is a line, with | between its cells."""

    id: ClaimId
    """The start of its claims' ids."""
    columns: list[Annotated[ClaimColumn, BeforeValidator(_column)]] = Field(min_length=1)
    """A key, which its cells give to their row; or a metric, whose cells are printed numbers."""
    rows: Text
    """A line for each row, with a bar between its cells. `-` skips one."""
    file: Text | None = None
    """A manuscript. A row's `anchor` cell is the text there that its numbers follow."""
    header: Text | None = None
    """The table's header in that manuscript."""


class Heading(Shared):
    """What a row's or a column's heading says of its cells."""

    mean_of: Annotated[OneOrMany[Text], Field(min_length=2)] | None = None
    """Other rows, or other columns, by their names: its cells are the means of theirs."""
    bold: Literal["best", "highest", "lowest"] | None = None
    """Its cells compete for bold among themselves."""


def _heading_list(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError(f"expected keys, as in {{model: {value:.30}}}, or null")
    headings = value if isinstance(value, list) else [value]
    return [None if heading == "null" else heading for heading in headings]


Headings = dict[
    Text, Annotated[list[Heading | None], BeforeValidator(_heading_list), Field(min_length=1)]
]
"""By name, the keys of each number in a cell. None stands for someone else's."""


class ManuscriptTable(Spec):
    file: Text
    """The manuscript. It may include the table from another file."""
    containing: Text | None = None
    """Text in its cells, its caption or its label that no other table of the file has. Leave it out
    if there is only one."""
    rows: Headings | None = None
    """For each heading: its keys, `{}` if it has none, or `null` if its numbers are someone else's.
    Leave it out for a table of one row with no label."""
    columns: Headings
    """The same."""
    bold: Literal["best", "highest", "lowest", "unchecked"] | None = None
    """Which of the rival numbers must be bold. By default the best, wherever one is."""
    unranked: OneOrMany[Text] | None = None
    """Rows and columns that do not compete for bold."""
    omitted: OneOrMany[Text] | None = None
    """Rows, columns and cells (`Row / Column`) that may print no number where there is one."""
    ignore: OneOrMany[Text] | None = None
    """Phrases of its caption whose numbers are not results, such as "5-fold"."""

    @model_validator(mode="after")
    def _check_heading_names(self) -> Self:
        rows = self.rows or {}
        named = [(name, [*rows, *self.columns]) for name in self.unranked or ()]
        for side in rows, self.columns:
            headings = (heading for listed in side.values() for heading in listed if heading)
            named += ((name, [*side]) for heading in headings for name in heading.mean_of or ())
        for name, valid in named:
            if name not in valid:
                raise ValueError(f"no heading is named {name!r}; {suggest(name, valid)}")
        return self


class TableClaim(Shared):
    """A claim for each number in a manuscript's table, with its row's and its column's keys."""

    id: ClaimId
    """The start of its cells' ids."""
    table: ManuscriptTable
    """Where it is, and what its headings mean."""


def _entry_kind(value: Any) -> str:
    keys = set(value) if isinstance(value, dict) else set()
    if "table" in keys:
        return "bound"
    return "listed" if {"rows", "columns"} & keys else "claim"


Entry = Annotated[
    Annotated[Claim, Tag("claim")]
    | Annotated[ClaimList, Tag("listed")]
    | Annotated[TableClaim, Tag("bound")],
    Discriminator(_entry_kind),
]


class Manuscript(Spec):
    path: Text
    """Between its `studylock: begin` and `studylock: end` comments, every number needs a claim."""
    pdf: Text | None = None
    """As it is compiled. Each claimed number must stand there too."""
    ignore: OneOrMany[Text] | None = None
    """Phrases whose numbers are not results, such as "5-fold"."""


class Claims(Spec):
    format: Format = FORMAT
    """Of this file."""
    extends: Text | None = None
    """Take over another study's published claims."""
    source: Text | None = None
    """Whose the published numbers are."""
    claims: list[Entry] | None = None
    """Your own numbers. Each must hold."""
    published: list[Entry] | None = None
    """Someone else's numbers. Each gets a verdict."""
    manuscripts: list[Manuscript] | None = None
    """Files whose marked numbers must all have claims."""
    revisions: dict[Text, Text] | None = None
    """For `audit --against`: by id, rule or manuscript, why it was removed or weakened."""
