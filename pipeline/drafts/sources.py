"""How a file is to be read: by its ending, by its `records`, or in a `format` with no header."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import duckdb

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.columns import Ask, Column, either, read_columns
from studylock.pipeline.drafts.documents import Records, find_records
from studylock.pipeline.drafts.headless import by_content, lines_above_rows
from studylock.pipeline.drafts.names import TAG, words_in
from studylock.pipeline.files import DAMAGE, open_text, suffix_of
from studylock.pipeline.files.layouts import reader_for
from studylock.pipeline.files.printouts import FASTTEXT_MARK, WEKA_HEADER, fasttext_labels
from studylock.pipeline.files.records import VALUE, read_document
from studylock.pipeline.files.rows import Rows
from studylock.specs.errors import InputError, suggest
from studylock.specs.registry import registered

USUAL_NAMES = [*names.TRUTH, *names.CHOICE, *names.EITHER, *names.UNIT, *names.PROBABILITY_LIKE]
USUAL_NAMES += ["y_true", "y_pred", "true_label", "pred_label", "ground_truth", "logits"]
AS_VALUES = ("true", "real")  # a row of data may have these too
HEADINGS = {*USUAL_NAMES, *names.GRADED, *names.REFERENCE, *names.PREDICTION, "text", "query"}
SNIFFED_LINES = 5_000
TREC_RUN = re.compile(r"\S+\s+(?:0+|[A-Z]\d|q0)\s+\S+\s+\d+\s+[-+0-9.eE]+\s+\S.*")
TREC_JUDGMENT = re.compile(r"\S+\s+[Qq]?0+\s+\S+\s+-?\d+")
FASTTEXT_ANSWER = re.compile(rf"\s*(?:{FASTTEXT_MARK}\S+(?:\s+[-+0-9.eE]+)?(?:\s+|$))+")
USUAL_FIELDS = {
    "lines": {"text": "prediction"},
    "conll": {"tag": "prediction"},
    "trec": {name: name for name in ("query", "document", "score")},
    "weka": {"actual": "truth", "predicted": "prediction", "confidence": "confidence"},
    "fasttext": {"label": "prediction"},
}
NOTES = re.compile(
    r"(?i)(licen[cs]e|readme|notice|copying|makefile|dockerfile|requirements)\b.*"
    r"|.*\.(md|rst|tex|bib|html|pdf|py|ipynb|r|sh|ya?ml|toml|cfg|ini|lock|log)"
)
_TABLES = count()


@dataclass(frozen=True)
class Source:
    format: str | None = None
    fields: dict[str, str] = field(default_factory=dict)
    """With a `format`: those that matter, each with the name that a header would give it."""
    records: Records | None = None
    others: tuple[Records, ...] = ()
    """The other ways to read the same document."""
    skip: int | None = None
    """For a table with no header: the number of lines above its rows."""

    @property
    def has_names(self) -> bool:
        """Whether the file itself says what its fields are for."""
        return self.records.has_answers if self.records else not self.format or self.has_truths

    @property
    def has_truths(self) -> bool:
        """Whether its format shows that."""
        return "truth" in self.fields.values()

    @property
    def terms(self) -> dict[str, Any]:
        if self.skip is not None:
            return {"header": "false", "skip": self.skip}
        if not self.records:
            return {"format": self.format}
        if rivals := [other for other in self.others if other.rivals(self.records)]:
            return {"records": Ask(f"Which rows are meant: {either([self.records, *rivals])}?")}
        return {"records": str(self.records)}

    def rows(
        self, db: duckdb.DuckDBPyConnection, paths: Sequence[Path], named: Sequence[str] = ()
    ) -> Rows:
        """`named` are the columns that the user names, which help to find the header."""
        loader = reader_for(
            str(self.records) if self.records else None, self.format, skip=self.skip
        )
        usual = [name for name in USUAL_NAMES if name not in AS_VALUES]
        wanted = [*usual, *named] if self.skip is None else None
        return Rows(db, f"log{next(_TABLES)}", paths, wanted, loader)

    def columns(self, rows: Rows, ranks: bool = False) -> list[Column]:
        if self.format:
            return [Column(rows, rows.field(name), role) for name, role in self.fields.items()]
        if self.skip is not None:
            return by_content(rows)
        if not self.records:
            return read_columns(rows, ranks=ranks)
        # An object's members are fields of their own.
        is_an_object = rows.has(VALUE) and Column(rows, rows.field(VALUE)).mapping
        columns = read_columns(rows, [*self.records.positions, *([VALUE] if is_an_object else [])])
        if self.has_names:
            return columns
        return [
            column.called(self._name_of_value(column)) if column.name == VALUE else column
            for column in columns
        ]

    def _name_of_value(self, column: Column) -> str:
        """What a header would call the bare values of a document, going by the keys above them."""
        words = words_in(str(self.records))
        is_boolean = set(column.cells) <= {"true", "false", ""}
        is_graded = is_boolean or words & (names.GRADED | {"scores", "document"})
        return "score" if is_graded and not words & names.CHOICE else "prediction"


def stated_source(path: Path, keys: Mapping[str, Any]) -> Source:
    """By a log's `format`, `records`, `header` and `skip`, as far as the user gives them."""
    found = source_of(path)
    if records := keys.get("records"):
        ways = [way for way in (found.records, *found.others) if way and str(way) == records]
        return Source(records=ways[0] if ways else Records(tuple(records.split(".")), 0, True, ()))
    if layout := keys.get("format"):
        if layout not in USUAL_FIELDS:
            raise InputError(f"There is no format {layout!r}; {suggest(layout, USUAL_FIELDS)}")
        return found if found.format == layout else Source(layout, USUAL_FIELDS[layout])
    if "skip" in keys or str(keys.get("header")).lower() == "false":
        is_stated = str(keys.get("skip")).isdecimal()
        return Source(skip=int(keys["skip"]) if is_stated else lines_above_rows(path) or 0)
    return Source() if "header" in keys else found


def source_of(path: Path) -> Source:
    """A file that cannot be made out gets its error when it is read by its ending."""
    suffix = suffix_of(path).removesuffix(".gz")
    with suppress(OSError, UnicodeDecodeError, *DAMAGE):
        if suffix == ".json" or path.name.lower().endswith(".json.bz2"):
            return _document(path)
        is_a_table = suffix in registered("formats")
        if suffix in (".txt", ".tsv") or not (is_a_table or NOTES.fullmatch(path.name)):
            with open_text(path, newline="\n") as file:
                head = islice(iter(partial(file.readline, 100_000), ""), SNIFFED_LINES)
                lines = [line.rstrip("\r\n") for line in head]
            if any(map(str.strip, lines)) and not any("\0" in line for line in lines):
                found = _printout(lines) or _trec(lines) or _conll(lines)
                return found or _texts(lines, is_a_table) or Source()
    return Source()


def _document(path: Path) -> Source:
    with open_text(path) as file:
        if not file.read(4096).lstrip().startswith("{"):
            return Source()
    try:
        found = find_records(read_document(path))
    except InputError as error:
        if isinstance(error.__context__, json.JSONDecodeError):  # as JSON Lines are
            return Source()
        raise
    return Source(records=found[0], others=tuple(found[1:])) if found else Source()


def _printout(lines: list[str]) -> Source | None:
    if any(map(WEKA_HEADER.fullmatch, lines)):
        return Source("weka", USUAL_FIELDS["weka"])
    filled = [line for line in lines if line.strip()]
    if not all(FASTTEXT_MARK in line for line in filled):
        return None
    counts = {len(fasttext_labels(line)) for line in filled}
    has_texts = not all(map(FASTTEXT_ANSWER.fullmatch, filled))
    # The same number of labels in each line is a model's k likeliest, of which it chose the first.
    field = "label" if counts == {1} or (len(counts) == 1 and not has_texts) else "labels"
    return Source("fasttext", {field: "truth" if has_texts else "prediction"})


def _trec(lines: list[str]) -> Source | None:
    filled = [line.strip() for line in lines if line.strip()]
    for pattern, number in (TREC_RUN, "score"), (TREC_JUDGMENT, "grade"):
        if all(map(pattern.fullmatch, filled)):
            return Source("trec", {name: name for name in ("query", "document", number)})
    return None


def _conll(lines: list[str]) -> Source | None:
    """With two columns of the same tags, the truth comes first, as conlleval has it."""
    rows = [line.split() for line in lines if line.strip() and not line.startswith(("# ", "-DOC"))]
    if not (rows and _are_tags(last := [row[-1] for row in rows]) and "" in map(str.strip, lines)):
        return None
    [(width, usual)] = Counter(map(len, rows)).most_common(1)
    if usual < 0.9 * len(rows):
        return None
    before = [row[-2] for row in rows if len(row) > 1]
    if _are_tags(before) and ({*before} & {*last}) - {"O"}:
        return Source("conll", {str(width - 1): "truth", str(width): "prediction"})
    return Source("conll", {"tag": "prediction"})


def _are_tags(cells: list[str]) -> bool:
    return all(map(TAG.fullmatch, set(cells))) and bool(set(cells) - {"O"})


def _texts(lines: list[str], may_be_a_table: bool) -> Source | None:
    """One text a line, perhaps after its id."""
    filled = [line for line in lines if line.strip()]
    if may_be_a_table and any(map(_is_a_header, filled[:5])):
        return None
    tabbed = all(line.count("\t") == 1 for line in filled)
    ids = [line.partition("\t" if tabbed else " ")[0] for line in filled]
    are_ids = len(set(ids)) == len(ids) > 1 and all(re.search(r"\d", id_) for id_ in ids)
    are_numbers = all(re.fullmatch(r"[-+0-9.eE]*[.eE][-+0-9]+", id_) for id_ in ids)
    if are_ids and not are_numbers and (tabbed or (ids != filled and not _are_cells(filled))):
        return Source("lines", {"first": "id", "rest": "prediction"})
    has_words = 2 * sum(bool(re.search(r"[^\W\d_eE]", line)) for line in filled) > len(filled)
    is_varied = 3 * len(set(filled)) > len(filled) and (len(filled) >= 10 or " " in filled[0])
    if not may_be_a_table or (has_words and is_varied and not _are_cells(filled)):
        return Source("lines", {"text": "prediction"})
    return None


def _is_a_header(line: str) -> bool:
    cells = re.split(r'[,;|\t]|" "', line)
    named = sum(bool(words_in(cell) & HEADINGS) for cell in cells)
    return all(len(cell.split()) <= 2 for cell in cells) and 3 * named >= len(cells)


def _are_cells(lines: list[str]) -> bool:
    """Whether some mark cuts nearly every line into as many cells. Prose has a space after one."""
    for mark in r"\t", r"[,;|](?! )", '" "':
        [(marks, usual)] = Counter(len(re.findall(mark, line)) for line in lines).most_common(1)
        if marks and usual >= 0.8 * len(lines):
            return True
    return False
