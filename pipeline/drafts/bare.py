"""A file of one column and no header, such as an array, whose truths lie in a file beside it."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.labels import ASK_LABELS, Labelling
from studylock.pipeline.drafts.model import Guess
from studylock.pipeline.drafts.names import CHOICE, OF_PROBABILITIES, SPLITS, TRUTH
from studylock.pipeline.drafts.reading import Guesses, read_log
from studylock.pipeline.files import suffix_of
from studylock.pipeline.files.rows import Rows
from studylock.specs.errors import InputError
from studylock.warehouse.scratch import scratch_database

ANSWERS = ("truth", "choice", "probabilities", "logits", "probability")


def _words(path: Path) -> set[str]:
    return set(re.findall("[a-z]+", path.stem.lower()))


def holds_truths(path: Path) -> bool:
    words = _words(path)
    answer_words = CHOICE | (OF_PROBABILITIES - {"y"}) | {"logits"}
    return bool(words & (TRUTH | {"labels", "label", "y"})) and not words & answer_words


def _go_together(answers: Path, truths: Path) -> bool:
    """`val_preds` does not go with `test_labels`, however long they are."""
    answer_split, truth_split = ((_words(path) & SPLITS) or {"test"} for path in (answers, truths))
    return holds_truths(truths) and answer_split == truth_split


def only_column(path: Path) -> pa.ChunkedArray | None:
    """A file's single column, or None if the file has several columns or a header."""
    if suffix_of(path).removesuffix(".gz") not in (".npy", ".txt", ".csv", ".tsv"):
        return None
    with scratch_database() as (db, _):
        try:
            log = Rows(db, "log", [path], None)
        except InputError:
            if suffix_of(path) == ".npy":
                raise
            return None
        if len(log.columns) > 1:
            return None
        column = db.sql("SELECT c0 FROM log ORDER BY rowid").to_arrow_table()[0]
    if suffix_of(path) == ".npy":
        return column
    first, *others = column.to_pylist()
    return column if first in others or re.fullmatch(r"[-+0-9.eE]+", first or "") else None


def read_bare(path: Path, answers: pa.ChunkedArray) -> Guesses:
    """Pairs the answers with a file of truths, if exactly one beside them fits by name and size."""
    if holds_truths(path):
        raise InputError(f"{path} has no header, and is named like the truths. Give the answers.")
    candidates = {}
    for sibling in sorted(path.parent.glob(f"*{path.suffix}")):
        column = only_column(sibling) if _go_together(path, sibling) else None
        if column is not None and len(column) == len(answers):
            candidates[sibling] = column
    name = "pred"
    if pa.types.is_list(answers.type):
        name = "logits" if "logit" in path.stem.lower() else "probabilities"
    elif _words(path) & (OF_PROBABILITIES - CHOICE - {"y"}):
        name = "score"
    if len(candidates) != 1:
        role = {"pred": "choice", "score": "probability"}.get(name, name)
        model = Guess(Labelling([], ASK_LABELS), {"truth": "1", role: "1"}, [], {"header": "false"})
        return Guesses({"": model}, len(answers))
    [(truth_file, truths)] = candidates.items()
    with TemporaryDirectory() as scratch:
        both = Path(scratch, "both.pq")
        pq.write_table(pa.table({"truth": truths, name: answers}), both)
        guesses = read_log([both])
    model = guesses.models[""]
    model.fields = {
        role: field if isinstance(field, Ask) else "1"
        for role, field in model.fields.items()
        if role in ANSWERS
    }
    header: str | Ask = "false"
    if path.suffix != ".txt" and answers[0].as_py() == truths[0].as_py() == "0":
        header = Ask(
            "Both files begin with 0. If that is a decision, write false. If it is the header that "
            "pandas gives a Series, write true, and 0 for each field."
        )
    model.terms = {"header": header, **model.terms}
    return replace(guesses, unused=[], truth_file=truth_file.name)
