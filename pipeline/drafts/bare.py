"""A file of one column and no header, such as an array, whose truths lie in a file beside it."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.labels import Labelling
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
    return bool(words & (TRUTH | {"labels", "label", "y"})) and not words & (
        CHOICE | OF_PROBABILITIES - {"y"} | {"logits"}
    )


def _go_together(answers: Path, truths: Path) -> bool:
    """`val_preds` does not go with `test_labels`, however long they are."""
    ours, theirs = ((_words(each) & SPLITS) or {"test"} for each in (answers, truths))
    return holds_truths(truths) and ours == theirs


def only_column(path: Path) -> pa.ChunkedArray | None:
    """None if it has several, or a header."""
    if suffix_of(path).removesuffix(".gz") not in (".npy", ".txt", ".csv", ".tsv"):
        return None
    with scratch_database() as (db, _):
        try:
            rows = Rows(db, "log", [path], None)
        except InputError:
            if suffix_of(path) == ".npy":
                raise
            return None
        if len(rows.columns) > 1:
            return None
        column = db.sql("SELECT c0 FROM log ORDER BY rowid").to_arrow_table()[0]
    if suffix_of(path) == ".npy":
        return column
    first, *others = column.to_pylist()
    return column if first in others or re.fullmatch(r"[-+0-9.eE]+", first or "") else None


def read_bare(path: Path, answers: pa.ChunkedArray) -> Guesses:
    """With the file of truths, if just one beside it is named so and is as long."""
    if holds_truths(path):
        raise InputError(f"{path} has no header, and is named like the truths. Give the answers.")
    beside = (p for p in sorted(path.parent.glob(f"*{path.suffix}")) if _go_together(path, p))
    found = {p: c for p in beside if (c := only_column(p)) is not None and len(c) == len(answers)}
    name = "pred"
    if pa.types.is_list(answers.type):
        name = "logits" if "logit" in path.stem.lower() else "probabilities"
    elif _words(path) & (OF_PROBABILITIES - CHOICE - {"y"}):
        name = "score"
    if len(found) != 1:
        role = {"pred": "choice", "score": "probability"}.get(name, name)
        labelling = Labelling([], Ask("List every label, in the order that breaks ties."))
        model = Guess(labelling, {"truth": "1", role: "1"}, [], {"header": "false"})
        return Guesses({"": model}, len(answers))
    [(truth_file, truths)] = found.items()
    with TemporaryDirectory() as scratch:
        pq.write_table(pa.table({"truth": truths, name: answers}), both := Path(scratch, "both.pq"))
        guesses = read_log([both])
    model = guesses.models[""]
    model.fields = {
        role: "1" if not isinstance(v, Ask) else v
        for role, v in model.fields.items()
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
