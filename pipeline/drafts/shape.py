"""Files that are no log of one decision a row, whatever their columns are taken for."""

import re

from studylock.pipeline.drafts.columns import Column
from studylock.pipeline.drafts.names import COUNTS
from studylock.pipeline.files.rows import Rows
from studylock.specs.datasets import label_key
from studylock.specs.errors import InputError, some


def require_rows_of_decisions(rows: Rows, columns: list[Column]) -> None:
    [(size,)] = rows.all("count(*)")
    few = [each for each in columns if each.could_be_labels]
    echoed = [each for each in few if label_key(each.name) in each.values]
    numbers = columns and all(re.fullmatch(r"[-+0-9.eE ]+", each.name) for each in columns)
    if rows.is_delimited and (numbers or (echoed and 2 * len(echoed) >= len(few))):
        raise InputError(
            f"{rows.path} has no header, or has it twice: {some(columns)} looks like data. "
            "Give it one first row that names the columns, or write the protocol yourself, with "
            "`header: false` and column numbers for `fields`."
        )
    if size == 1 and any(each.mapping or each.list for each in columns):
        raise InputError(
            f"{rows.path} is a single object. Save JSON Lines, with one for each decision."
        )
    tallies = [each for each in columns if each.numeric and each.words and each.words <= COUNTS]
    others = [each for each in few if each not in tallies and len(each.values) < size]
    if tallies and len(others) == 2 and len(others[0].pairs(others[1])) == size:
        raise InputError(
            f"{rows.path} looks like a table of counts, in {tallies[0]}. Give each decision a row."
        )
