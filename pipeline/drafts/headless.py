"""A table with no header, whose columns can only be told apart by what they hold."""

from collections import Counter
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import numpy as np

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.columns import Column
from studylock.pipeline.files import DAMAGE, suffix_of
from studylock.pipeline.files.cells import TypicalRow
from studylock.pipeline.files.delimited import DELIMITERS, first_rows
from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.specs.errors import InputError

MOST_LINES_ABOVE = 10


def lines_above_rows(path: Path) -> int | None:
    """None unless all rows from some line on are alike, the first of them too."""
    if suffix_of(path).removesuffix(".gz") not in (".csv", ".tsv", ".tab", ".txt"):
        return None
    with suppress(OSError, UnicodeDecodeError, InputError, *DAMAGE):
        for delimiter in DELIMITERS:
            rows = first_rows(path, delimiter)
            [(width, _)] = Counter(len(cells) for _, cells in rows).most_common(1) or [(0, 0)]
            skip = max((line for line, cells in rows if len(cells) != width), default=0)
            body = [cells for line, cells in rows if line > skip]
            if width > 1 and skip <= MOST_LINES_ABOVE and len(body) > 3:
                return skip if _is_data(body[0], body[1:]) else None
    return None


def _is_data(first: list[str], others: list[list[str]]) -> bool:
    """pandas numbers the columns that have no name, and a header may be there twice."""
    numbered = [cell for cell in first if cell] == list(map(str, range(sum(map(bool, first)))))
    is_named = names.words_in(" ".join(first)) & (names.TRUTH | names.CHOICE | names.EITHER) - {
        "true"
    }
    return not (numbered or is_named) and TypicalRow(others).fits(first)


def by_content(rows: Rows) -> list[Column]:
    """Of two columns of labels, the one that always has the highest probability is the model's."""
    columns = [Column(rows, rows.field(name), "column") for name, _ in rows.columns]
    columns = [column for column in columns if column.values]
    vectors = None
    for are_shares, group in groupby(
        columns.copy(), lambda column: column.is_proportion and column.fractional
    ):
        members = list(group)
        matrix = np.column_stack([member.numbers for member in members])
        if are_shares and len(members) > 1 and np.allclose(matrix.sum(1), 1, atol=0.05):
            numbers = ", ".join(rows.number(member.field) for member in members)
            field = Field(f"{members[0]}..{members[-1]}", f"[{numbers}]", "DOUBLE[]")
            vectors = Column(rows, field, "probabilities"), matrix.argmax(1)
            columns = [column for column in columns if column not in members]
    size = rows.count()
    ids = [column for column in columns[:1] if column.is_discrete and len(column.values) == size]
    labels = [column for column in columns if column.could_be_labels and column not in ids]
    roles = dict.fromkeys(ids, "id") | dict.fromkeys(labels, "label")
    if vectors and len(labels) == 2:
        follows = [
            len({*zip(vectors[1], column.codes, strict=True)})
            == len(column.values)
            == len({*vectors[1]})
            for column in labels
        ]
        if sum(follows) == 1:
            roles |= {
                column: "prediction" if is_ours else "truth"
                for column, is_ours in zip(labels, follows, strict=True)
            }
    named = [column.called(roles[column]) if column in roles else column for column in columns]
    return [*named, vectors[0]] if vectors else named
