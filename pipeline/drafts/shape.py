"""Refusing files that do not have a header and one decision in each row."""

import re

from studylock.pipeline.drafts.columns import Column
from studylock.pipeline.drafts.names import COUNTS
from studylock.pipeline.files.rows import Rows
from studylock.specs.datasets import label_key
from studylock.specs.errors import InputError, some


def require_rows_of_decisions(rows: Rows, columns: list[Column]) -> None:
    [(size,)] = rows.all("count(*)")
    discrete = [column for column in columns if column.could_be_labels]
    echoed = [column for column in discrete if label_key(column.name) in column.values]
    numeric_header = columns and all(
        re.fullmatch(r"[-+0-9.eE ]+", column.name) for column in columns
    )
    if rows.is_delimited and (numeric_header or (echoed and 2 * len(echoed) >= len(discrete))):
        raise InputError(
            f"{rows.path} has no header, or has it twice: {some(columns)} looks like data. "
            "Give it one first row that names the columns, or write the protocol yourself, with "
            "`header: false` and column numbers for `fields`."
        )
    if size == 1 and any(column.mapping or column.list for column in columns):
        raise InputError(
            f"{rows.path} is a single object. Save JSON Lines, with one for each decision."
        )
    named = (column for column in columns if column.words and column.words <= COUNTS)
    tallies = [column for column in named if column.numeric]
    others = [column for column in discrete if column not in tallies and len(column.values) < size]
    if tallies and len(others) == 2 and len(others[0].pairs(others[1])) == size:
        raise InputError(
            f"{rows.path} looks like a table of counts, in {tallies[0]}. Give each decision a row."
        )
