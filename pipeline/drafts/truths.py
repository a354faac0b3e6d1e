"""Finding a second file that has a log's truths, and how the rows of the two go together."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import duckdb
import pyarrow as pa

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.answers import find_answers, role_of
from studylock.pipeline.drafts.columns import Ask, Column, one_of, told
from studylock.pipeline.drafts.guesses import ModelGuess
from studylock.pipeline.drafts.headless import lines_above_rows
from studylock.pipeline.drafts.hints import Hints
from studylock.pipeline.drafts.names import SPLITS, words_in
from studylock.pipeline.drafts.predictions import are_references, predictions_among, truths_among
from studylock.pipeline.drafts.rankings import find_ranked
from studylock.pipeline.drafts.sources import NOTES, Source, source_of
from studylock.pipeline.files import suffix_of
from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.specs.errors import InputError

MOST_TRIED, MOST_WAYS = 20, 3
LIKE_TRUTHS = names.TRUTH | names.REFERENCE - {"answers", "tags"} | names.TRUTH_FILE
LIKE_ANSWERS = names.CHOICE | names.PREDICTION | {"submission", "sample", "out"}


def is_named_for_truths(name: Path) -> bool:
    """By its own name, or else by that of its folder."""
    for words in words_in(name.name), words_in(name.parent.name):
        if words & (LIKE_ANSWERS | LIKE_TRUTHS):
            return not words & LIKE_ANSWERS
    return False


def is_named_for_answers(name: Path) -> bool:
    return bool(words_in(str(name)) & LIKE_ANSWERS) and not is_named_for_truths(name)


@dataclass
class Opened:
    source: Source
    rows: Rows
    columns: list[Column]
    hints: Hints


@dataclass
class Pairing:
    name: Path
    """The file of truths, from the folder that is drafted."""
    cases: Opened
    truths: list[Column]
    """More than one is a question, unless they are references."""
    keys: tuple[Column, Column] | None
    """The log's id and the truths'. Without them, row goes with row."""
    is_sure: bool
    """Whether a name says that these are truths."""
    rivals: tuple[Path, ...] = ()
    beside: tuple[Path, ...] = ()

    @property
    def lacking(self) -> tuple[int, int]:
        """How many units only the truths have, and how many only the log."""
        ours, theirs = (set(key.cells) for key in self.keys) if self.keys else (set(), set())
        return len(theirs - ours), len(ours - theirs)

    def terms(self, may_be_empty: bool) -> dict[str, object]:
        no_row, no_truth = self.lacking
        terms = self.cases.source.terms | {"unit": self.keys[1].name if self.keys else None}
        if no_row:
            terms["missing_rows"] = ask_about_rows(no_row, self.name.name)
        if no_truth:
            ask = f"{self.name.name} lacks {no_truth:,} of the log's units. Write left_out to "
            ask += "score none of them" + (
                ", or empty if their truth is so." if may_be_empty else "."
            )
            terms["missing_truths"] = Ask(ask)
        return terms

    def cells_of(self, column: Column) -> Sequence[str]:
        """Those of a column of the truths, in the order of the log's rows."""
        if not self.keys:
            return column.cells
        by_unit = dict(zip(self.keys[1].cells, column.cells, strict=True))
        return [by_unit.get(unit, "") for unit in self.keys[0].cells]

    def joined(self, log: Rows, column: Column, name: str) -> Column:
        """A column of the truths, as if the log had it under this name."""
        added = f"joined_{self.cases.columns.index(column)}"
        values = pa.array([cell or None for cell in self.cells_of(column)], pa.large_string())
        log.db.register("cells", pa.table({"row": log.arrays("rowid")[0], "value": values}))
        log.db.execute(
            f"""ALTER TABLE {log.table} ADD COLUMN {added} VARCHAR;
            UPDATE {log.table} SET {added} = cells.value FROM cells
            WHERE cells.row = {log.table}.rowid"""
        )
        return Column(log, Field(column.name, f"{log.table}.{added}", "VARCHAR"), name)


def ask_about_index(log: Opened, pairing: Pairing) -> Ask | None:
    """pandas saves an index with no name, which may be an id or only count the rows."""
    for side, key in zip((log, pairing.cases), pairing.keys or (), strict=False):
        if pairing.keys and key.name in side.rows.unnamed and key.numbers_the_rows(len(key.cells)):
            ours, theirs = pairing.keys
            return Ask(
                f"The log and {pairing.name.name} number their rows in different orders. If those "
                f"are ids, write {ours} here, and {theirs} as the `unit` of `truth_file`. If row "
                "goes with row, delete this line.",
                along=(("truth_file.unit", theirs.name),),
            )
    return None


def ask_about_rows(count: int, others: str) -> Ask:
    return Ask(
        f"The log lacks {count:,} of the units in {others}. To score them, write unanswered. "
        "If they are no part of the test, take them out of that file, and delete this line."
    )


def answers_of(log: Opened) -> list[Column]:
    """A log with no truths has its answers under any name that could be either's."""
    if ranked := find_ranked(log.columns):
        return ranked.scores
    named = predictions_among(log.columns)
    named = named or [column for column in log.columns if role_of(column) == "either"]
    return named or [column for column in log.columns if column.words & names.PROBABILITY_LIKE]


def find_truths(
    log: Opened, folder: Path, logs: Sequence[Path], others: Sequence[Path]
) -> Pairing | None:
    """`logs` and `others` are paths from the folder. Files that are named for truths come first."""
    if stated := log.hints.truth_file:
        name = Path(os.path.relpath(stated, folder))
        return min(_pairings(log, name, [stated]), key=lambda one: sum(one.lacking), default=None)
    usable = [name for name in others if name not in logs and _may_go_with(name, logs[0])]
    usable.sort(key=lambda name: name.parent != logs[0].parent)
    named = [name for name in usable if is_named_for_truths(name)]
    for candidates in named, [name for name in usable if name not in named]:
        found = []
        for name in candidates[:MOST_TRIED]:
            # Each fold's folder may have truths of its own.
            in_step = name.parent == logs[0].parent
            files = dict.fromkeys(path.with_name(name.name) if in_step else name for path in logs)
            pairings = _pairings(log, name, [folder / file for file in files])
            found += sorted(pairings, key=lambda pairing: sum(pairing.lacking))[:1]
        if found:
            return _likeliest(found, logs[0])
    return None


def _may_go_with(name: Path, log: Path) -> bool:
    """`val_preds` does not go with `test_labels`, however long they are."""
    ours, theirs = (words_in(str(path)) & SPLITS for path in (log, name))
    other_split = not ours & theirs and bool((ours and theirs) or theirs & names.FITTED)
    is_an_input = words_in(name.name) & names.INPUT_FILE and not is_named_for_truths(name)
    return not (
        other_split or is_an_input or is_named_for_answers(name) or NOTES.fullmatch(name.name)
    )


def _likeliest(found: list[Pairing], log: Path) -> Pairing:
    for is_better in (
        lambda pairing: pairing.is_sure,
        lambda pairing: pairing.name.parent == log.parent,
        lambda pairing: not sum(pairing.lacking),
    ):
        found = list(filter(is_better, found)) or found
    first, others = found[0], tuple(pairing.name for pairing in found[1:])
    stems = {re.sub(r"\d+|(?<=[\W_f])[A-Z](?![a-z])", "", str(pairing.name)) for pairing in found}
    are_lines = all("text" in pairing.cases.source.fields for pairing in found)
    if first.is_sure and are_lines and len(stems) == 1 and first.truths[0].is_prose:
        return replace(first, beside=others)
    return replace(first, rivals=others, is_sure=first.is_sure and not others)


def _pairings(log: Opened, name: Path, paths: list[Path]) -> Iterator[Pairing]:
    """One for each way to read the file that fits the log."""
    with suppress(InputError, duckdb.Error):
        source = source_of(paths[0])
        if log.source.skip is not None and source == Source() and lines_above_rows(paths[0]) == 0:
            source = Source(skip=0)
        # Such a file is read in the log's `format`, and no key can say otherwise.
        if log.source.format and not source.format and suffix_of(name).startswith((".txt", ".ts")):
            return
        size = log.rows.count()
        ways = sorted(source.others, key=lambda records: abs(records.size - size))[:MOST_WAYS]
        for records in source.records, *ways:
            if records and 2 * records.size < size and records is not source.records:
                continue
            way = replace(source, records=records, others=())
            rows = way.rows(log.rows.db, paths)
            columns = log.hints.on_truths(rows, way.columns(rows))
            if log.hints.truth and not told(columns, "truth"):
                continue
            if pairing := _pairing(log, name, Opened(way, rows, columns, log.hints)):
                yield pairing


def _pairing(log: Opened, name: Path, cases: Opened) -> Pairing | None:
    is_stated = bool(log.hints.truth_file or log.hints.truth)
    is_named = is_stated or is_named_for_truths(name)
    ours = find_ranked(log.columns)
    theirs = find_ranked(cases.columns, may_have_one_each=bool(ours))
    if ours or theirs:
        if not (ours and theirs and ours.document.name == theirs.document.name):
            return None
        grades = theirs.grades or [score for score in theirs.scores if is_named]
        grades = [grade for grade in grades if not grade.fractional]
        fits = grades and set(ours.query.cells) & set(theirs.query.cells)
        return Pairing(name, cases, grades, (ours.query, theirs.query), True) if fits else None
    our_ids, their_ids = _ids(log.columns, cases.columns), _ids(cases.columns, log.columns)
    their_ids = [key for key in their_ids if len(set(key.cells)) == len(key.cells)]
    keys = _keys(our_ids, their_ids) or _reordered(log, cases)
    their_ids += keys[1:] if keys else ()
    if not keys and ((our_ids and their_ids) or log.rows.count() != cases.rows.count()):
        return None
    if not keys and _reordered(log, cases, _gist):
        return None  # ids such as im36 and IM_036.png show that row does not go with row
    free = [column for column in cases.columns if column not in their_ids and not column.mapping]
    answers = answers_of(log)
    # With only their lengths alike, a column of the log's own is the likelier truth.
    own = [column for column in log.columns if column not in (*answers, *our_ids)]
    if not (keys or is_stated) and any(
        column.is_discrete and not column.is_prose for column in own
    ):
        return None
    has_names = cases.source.has_names
    named = truths_among(free) if has_names else []
    same = [column for column in free if column.name in [answer.name for answer in answers]]
    predicted = predictions_among(free) if has_names else []
    candidates = named or same or [column for column in free if column not in predicted]
    truths = [
        truth for truth in candidates if _resembles(truth, answers[0], is_named and bool(named))
    ]
    if not truths or len(cases.source.fields.keys() - {"first"}) > 1:
        return None
    # Another model's log has the same truths only if it has the same units.
    by_name = bool(keys and not keys[0].numeric)
    is_plain = bool(named) and role_of(truths[0]) != "either" and (by_name or not predicted)
    pairing = Pairing(name, cases, truths, keys, is_named or is_plain)
    if not (pairing.is_sure or by_name or (log.source.format and not predicted)):
        return None
    # A `label` that is just the other file's is the truth again, and no perfect model.
    if role_of(answers[0]) == "either" and pairing.cells_of(truths[0]) == answers[0].cells:
        return None
    return pairing


def _ids(columns: list[Column], others: list[Column]) -> list[Column]:
    """Those named like an id, or like a column of the other file that is no answer."""
    shared = {column.name for column in others}
    return [
        column
        for column in columns
        if (
            column.words & (names.UNIT | names.FILE)
            or any(word.endswith("id") for word in column.words)
            or (
                column.name in shared
                and column.is_discrete
                and len(column.values) == len(column.codes)
            )
        )
        and column.is_discrete
        and not role_of(column)
    ]


def _keys(ours: list[Column], theirs: list[Column]) -> tuple[Column, Column] | None:
    """The pair of ids with the most values in common, if that is most of either's."""
    shares = {}
    for our_key in ours:
        for their_key in theirs:
            left, right = set(our_key.cells), set(their_key.cells)
            if 2 * len(left & right) > min(len(left), len(right)):
                shares[our_key, their_key] = len(left & right), our_key.name == their_key.name
    return max(shares, key=shares.__getitem__, default=None)


def _reordered(
    log: Opened, cases: Opened, spelt: Callable[[str], str] = str
) -> tuple[Column, Column] | None:
    """Two columns, whatever their names, that have the same values once each, in another order."""

    def unique(side: Opened) -> list[Column]:
        indexes = [Column(side.rows, side.rows.field(name)) for name in sorted(side.rows.unnamed)]
        free = (column for column in (*side.columns, *indexes) if not role_of(column))
        return [one for one in free if one.is_discrete and len(one.values) == len(one.codes) > 2]

    if log.source.format or cases.source.format:
        return None
    for pair in product(unique(log), unique(cases)):
        ours, theirs = (list(map(spelt, column.cells)) for column in pair)
        if ours != theirs and set(ours) == set(theirs):
            return pair
    return None


def _gist(unit: str) -> str:
    """What two spellings of an id have in common: its numbers, or else its letters."""
    stem = Path(unit).stem.casefold()
    numbers = [digits.lstrip("0") for digits in re.findall(r"\d+", stem)]
    return " ".join(numbers) if numbers else re.sub(r"[\W_]", "", stem)


def _resembles(truth: Column, answer: Column, is_sure: bool) -> bool:
    """Whether the answers could be attempts at it. A text in another language could not."""
    if is_sure or answer.fractional or answer.list or answer.mapping:
        return is_sure or truth.numeric == answer.numeric or bool(role_of(truth))
    if truth.numeric and answer.numeric:
        return True
    true, given = (
        Counter(re.findall(r"[a-zà-ÿ0-9]+|\w", " ".join(column.cells[:5_000]).lower()))
        for column in (truth, answer)
    )
    return sum(count for word, count in given.items() if word in true) > 0.3 * given.total()


def is_lacking(log: Opened, model: ModelGuess) -> bool:
    """Whether it has no truths of its own, and could use some. A `score` may be a probability."""
    if "score" in model.fields:
        return any(column.fractional and column.words <= names.SCORE for column in model.used)
    if ranked := find_ranked(log.columns):
        return not ranked.grades
    if model.task:
        return isinstance(model.fields["truth"], Ask) and not truths_among(log.columns)
    found = find_answers(log.columns, has_probabilities=False)
    # A lone `label` is the model's, if another file has the truths.
    is_lone = found.truth and role_of(found.truth) == "either" and not found.choices
    return (
        not found.truths
        or found.doubted == "truth"
        or bool(is_lone and isinstance(model.fields.get("choice"), Ask))
    )


def joined(log: Opened, pairing: Pairing) -> Opened:
    """The log, with its truths beside its answers, and any subjects and weights of theirs."""
    answers, truth = answers_of(log), pairing.truths[0]
    columns = [
        column.called("prediction") if column in answers and role_of(column) == "either" else column
        for column in log.columns
    ]
    if pairing.keys and not find_ranked(log.columns):
        columns = [column for column in columns if column is not pairing.keys[0]]
        columns.insert(0, pairing.keys[0].called("unit"))
    columns.append(pairing.joined(log.rows, truth, "grade" if find_ranked(columns) else "truth"))
    if log.hints.truth_file:
        columns = [column for column in columns[:-1] if role_of(column) != "truth"] + columns[-1:]
    if log.hints.truth_file or log.hints.truth:
        columns[-1].told = "truth"
    for column in pairing.cases.columns:
        is_a_subject = column.words & names.SUBJECT and column.words <= names.SUBJECT | names.NAMING
        if (is_a_subject or column.words == {"sample", "weight"}) and not log.rows.has(column.name):
            columns.append(pairing.joined(log.rows, column, column.name))
    return replace(log, columns=columns)


def have_the_same_tokens(log: Opened, pairing: Pairing) -> bool:
    sides = log, pairing.cases
    if not all(side.source.format and side.rows.has("token") for side in sides):
        return False
    ours, theirs = (Column(side.rows, side.rows.field("token")).cells for side in sides)
    return ours == theirs


def field_of(pairing: Pairing) -> str | list[str] | Ask:
    fields = [truth.name for truth in pairing.truths]
    if len(fields) > 1 and are_references(pairing.truths):
        return fields
    return one_of(fields, f"truth in {pairing.name.name}")
