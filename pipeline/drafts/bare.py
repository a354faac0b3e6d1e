"""A file of one column and no header, such as an array, whose truths lie in a file beside it."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.guesses import ModelGuess
from studylock.pipeline.drafts.hints import Hints
from studylock.pipeline.drafts.labels import ASK_LABELS, Labelling
from studylock.pipeline.drafts.names import CHOICE, PROBABILITY_LIKE, SPLITS, TRUTH, words_in
from studylock.pipeline.drafts.reading import LogGuesses, read_log
from studylock.pipeline.drafts.sources import Source
from studylock.pipeline.files import DAMAGE, suffix_of
from studylock.pipeline.files.delimited import first_rows
from studylock.pipeline.files.rows import Rows
from studylock.specs.errors import InputError
from studylock.warehouse.scratch import scratch_catalog

ANSWERS = ("truth", "choice", "prediction", "probabilities", "logits", "probability")


def _holds_truths(path: Path) -> bool:
    words = words_in(path.stem)
    answer_words = CHOICE | (PROBABILITY_LIKE - {"y"}) | {"logits"}
    return bool(words & (TRUTH | {"labels", "label", "y"})) and not words & answer_words


def _split_of(path: Path) -> set[str]:
    """`val_preds` does not go with `test_labels`, however long they are."""
    return (words_in(path.stem) & SPLITS) or {"test"}


def only_column(path: Path) -> pa.ChunkedArray | None:
    """A file's single column, or None if the file has several columns or a header."""
    suffix = suffix_of(path)
    if suffix.removesuffix(".gz") not in (".npy", ".txt", ".csv", ".tsv"):
        return None
    with scratch_catalog() as db:
        try:
            if suffix != ".npy" and _has_several_columns(path):
                return None
            log = Rows(db, "log", [path], None)
        except InputError:
            if suffix == ".npy":
                raise
            return None
        if len(log.columns) > 1:
            return None
        [column] = log.arrays("c0")
    if suffix == ".npy":
        return column
    first, *others = column.to_pylist()
    return column if first in others or re.fullmatch(r"[-+0-9.eE]+", first or "") else None


def _has_several_columns(path: Path) -> bool:
    """By its first rows, which spares loading a long log once more."""
    with suppress(OSError, UnicodeDecodeError, *DAMAGE):
        rows = first_rows(path, ",")
        return bool(rows) and all(len(cells) > 1 for _, cells in rows)
    return False


def read_bare(folder: Path, log: Path, answers: pa.ChunkedArray, hints: Hints) -> LogGuesses:
    """Pairs the answers with a file of truths, if exactly one beside them fits by name and size."""
    path = folder / log
    if _holds_truths(path):
        raise InputError(f"{path} has no header, and is named like the truths. Give the answers.")
    candidates = {}
    siblings = sorted(filter(_holds_truths, path.parent.glob(f"*{path.suffix}")))
    siblings = [sibling for sibling in siblings if _split_of(sibling) == _split_of(path)]
    for sibling in [hints.truth_file] if hints.truth_file else siblings:
        if (column := only_column(sibling)) is not None and len(column) == len(answers):
            candidates[sibling] = column
    name = "pred"
    if pa.types.is_list(answers.type):
        name = "logits" if "logit" in path.stem.lower() else "probabilities"
    elif words_in(path.stem) & (PROBABILITY_LIKE - CHOICE - {"y", "model"}):
        name = "score"
    if hints.truth_file and not candidates:
        raise InputError(
            f"{path} has {len(answers):,} answers and no header, so {hints.truth_file} must have "
            "one column of as many truths, with no header."
        )
    if len(candidates) != 1:
        role = {"pred": "choice", "score": "probability"}.get(name, name)
        fields = {"truth": "1", role: "1"}
        model = ModelGuess(Labelling([], ASK_LABELS), fields, [], {"header": "false"})
        return LogGuesses({"": model}, len(answers))
    [(truth_file, truths)] = candidates.items()
    stated, field = str(hints.layout.get("header", "")).lower(), "1"
    if stated == "true":
        field, truths, answers = str(answers[0]), truths[1:], answers[1:]
    import pyarrow.parquet as pq

    with TemporaryDirectory() as scratch:
        both = Path(scratch, "both.pq")
        pq.write_table(pa.table({"truth": truths, name: answers}), both)
        guesses = read_log(Path(scratch), [Path(both.name)], Source(), [], Hints(task=hints.task))
    model = guesses.models[""]
    model.fields = {
        role: guess if isinstance(guess, Ask) else field
        for role, guess in model.fields.items()
        if role in ANSWERS
    }
    header: str | Ask = stated or "false"
    if not stated and path.suffix != ".txt" and answers[0].as_py() == truths[0].as_py() == "0":
        header = Ask(
            "Both files begin with 0. If that is a decision, write false. If it is the header that "
            "pandas gives a Series, write true, and 0 for each field."
        )
    model.terms = {"header": header, **model.terms}
    return replace(guesses, unused=[], truth_files=[Path(os.path.relpath(truth_file, folder))])
