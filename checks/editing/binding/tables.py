"""Drafting the claim for one table."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import takewhile
from typing import Any

from studylock.checks.editing.binding.slices import UNCLEAR, inherited, slice_of_caption
from studylock.checks.editing.binding.vocabulary import Vocabulary, words_of
from studylock.checks.editing.binding.writing import SharedAsk
from studylock.checks.manuscripts.cells import UNIT, Keys
from studylock.checks.manuscripts.headings import JOINT
from studylock.checks.manuscripts.layout import TICKS, Box, Layout, Slot
from studylock.checks.manuscripts.wording import methods_in
from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.scores.targets import NoSuchNumber, is_a_fraction, metric_of, resolve
from studylock.specs.errors import some
from studylock.specs.printed import Printed
from studylock.specs.protocol import Protocol
from studylock.specs.quantities import Selector

Drafted = dict[str, Any]
"""By a heading's name: its keys, a list of them, or a question."""
CONDITION = ("dataset", "model", "representation")
MEANS = (["avg"], ["average"], ["mean"])
WHOLES = (["all"], ["overall"], ["total"])
REMARKS = Ask("null if it holds remarks; otherwise {}, and name its texts under `rows`")
OPEN = Ask("its keys, {} if it has none, or null if its numbers are someone else's")


class TableDraft:
    def __init__(
        self, protocol: Protocol, vocabulary: Vocabulary, layout: Layout, around: Keys
    ) -> None:
        """`around` has the keys that the text around it gives, which its own words override."""
        self._protocol, self._read_heading = protocol, vocabulary.of_heading
        headers = _header_rows(layout, vocabulary)
        body = [
            row
            for row in layout.rows
            if row not in headers and len(layout.boxes_starting_in(row)) > 1
        ]
        texts = [column for column in range(layout.width) if layout.holds_text(body, column)]
        labels = _label_columns(layout, vocabulary, headers, body, texts)
        slots = layout.slots(headers, labels, lambda box: not box.is_numeric)
        self._slots = [
            slot for slot in slots if slot.column_headings and slot.box.numbers and not slot.is_gap
        ]
        corners = {column: layout.over(headers, column) for column in labels}
        self._corner = {
            box: over[-1].text
            for column, over in corners.items()
            if over
            for box in layout.boxes_in_column(layout.rows, column)
        }
        self.rows = self._draft_side([slot.row_headings for slot in self._slots])
        self.columns = self._draft_side([slot.column_headings for slot in self._slots])
        drafts = [*self.rows.values(), *self.columns.values()]
        self.names_anything = any(keys and keys is not OPEN for keys in drafts)
        self.columns = {box.text: {} for over in corners.values() for box in over} | self.columns
        for column in texts:
            if column not in labels and (over := layout.over(headers, column)):
                self.columns[over[-1].text] = REMARKS
        self._caption = layout.reading.page.caption(layout.grid)
        self._caption_keys = around | vocabulary.of_caption(self._caption)
        self._slice = inherited(self._caption_keys.pop("where"), self._caption)
        self._slice |= slice_of_caption(vocabulary, self._caption)
        self.keys = self._shared_keys()
        self._ask_for_labels()
        self._find_percentages()
        self._name_interval()
        self._ask_once(vocabulary, self.rows, [slot.row_headings for slot in self._slots], "rows")
        self._ask_once(
            vocabulary, self.columns, [slot.column_headings for slot in self._slots], "columns"
        )

    @property
    def bolds_every_line(self) -> bool:
        """Whether every column has a bold number, or every row."""
        bold = [slot for slot in self._slots if slot.box.numbers[0].is_bold]
        every_column = {slot.column for slot in bold} == {slot.column for slot in self._slots}
        every_row = {slot.row for slot in bold} == {slot.row for slot in self._slots}
        return bool(bold) and (every_column or every_row)

    def _draft_side(self, lines: list[tuple[Box, ...]]) -> Drafted:
        drafted = {box.text: self._draft_heading(box) for line in lines for box in line}
        lines = list(dict.fromkeys(line for line in lines if line))
        under: dict[tuple[Box, ...], list[str]] = defaultdict(list)
        for line in lines:
            under[line[:-1]].append(line[-1].text)
        for line in lines:
            name, siblings = line[-1].text, under[line[:-1]]
            # A mean in the middle may be of those before it, or of all.
            if drafted[name] is OPEN and name in (siblings[0], siblings[-1]):
                others = {sibling: drafted[sibling] for sibling in siblings if sibling != name}
                drafted[name] = self._draft_summary(name, others)
        # Two names for one thing: at most one of them is right.
        twins = Counter(repr(keys) for keys in drafted.values() if keys)
        return {name: OPEN if twins[repr(keys)] > 1 else keys for name, keys in drafted.items()}

    def _ask_once(
        self, vocabulary: Vocabulary, drafted: Drafted, lines: list[tuple[Box, ...]], side: str
    ) -> None:
        """One question serves all the lines that name nothing in the study."""
        names = {box.text for line in lines for box in line}
        strange = {
            name for name in names if drafted[name] is OPEN and not vocabulary.may_be_ours(name)
        }
        for line in set(lines):
            if any(drafted[box.text] is not OPEN and drafted[box.text] for box in line):
                strange -= {box.text for box in line}  # null would take our numbers with it
        if len(strange) > 1:
            anchor = f"their_{side}_{self._slots[0].box.place.line}"
            question = f"null if all {len(strange)} are someone else's; give yours their keys"
            drafted |= dict.fromkeys(strange, SharedAsk(question, anchor=anchor))

    def _name_interval(self) -> None:
        """A bootstrap needs its number of draws, which only the author knows."""
        words = [self._caption, *self.columns, *self.rows]
        methods = set().union(*map(methods_in, words))
        if len(methods) == 1 and methods <= {"wilson", "clopper_pearson", "normal", "delong"}:
            self.keys["interval"] = methods.pop()

    def _draft_heading(self, box: Box) -> Any:
        if box.names_interval:
            return {}
        corner = self._corner.get(box, "")
        parts = [self._read_heading(part, corner) for part in box.text.split(JOINT.strip())]
        if len(parts) > 1 and all(parts) and len({tuple(keys) for keys in parts if keys}) == 1:
            return parts
        keys = self._read_heading(box.text, corner)
        return OPEN if keys is None else keys

    def _draft_summary(self, name: str, others: Drafted) -> Any:
        """The keys of a heading such as "Avg.", which sums up the headings beside it."""
        if len(others) < 2 or not all(isinstance(keys, dict) for keys in others.values()):
            return OPEN
        kinds = {tuple(keys) for keys in others.values()}
        if words_of(name) in WHOLES and kinds == {("where",)}:
            return {}
        if words_of(name) not in MEANS or len(kinds) > 1 or any("metric" in kind for kind in kinds):
            return OPEN
        if kinds != {("dataset",)}:
            return {"mean_of": list(others)}
        shown = [keys["dataset"] for keys in others.values()]
        if set(shown) == set(self._protocol.datasets):
            return {"across": "mean"}
        return {"across": "mean", "dataset": shown}

    def _heading_keys(self) -> list[Keys]:
        drafts = [*self.rows.values(), *self.columns.values()]
        lists = (draft if isinstance(draft, list) else [draft] for draft in drafts)
        return [keys for parts in lists for keys in parts if isinstance(keys, dict)]

    def _keys_of(self, slot: Slot) -> list[Keys]:
        drafts = [self.rows[box.text] for box in slot.row_headings]
        drafts += [self.columns[box.text] for box in slot.column_headings]
        settled = (keys for keys in drafts if not isinstance(keys, Ask))
        return [keys[0] if isinstance(keys, list) else keys for keys in settled]

    def _shared_keys(self) -> Keys:
        """What no heading says comes from the caption, or is asked for."""
        given = {key for keys in self._heading_keys() for key in keys}
        skipped = given | ({"label", "k"} if "metric" in given else {"label"})
        shared = {key: value for key, value in self._caption_keys.items() if key not in skipped}
        if re.search(r"(?i)(?:deviation|std|s\.d\.).{0,20}(?:parenthes|bracket)", self._caption):
            shared.setdefault("spread", "sd")
        self.names_anything |= bool(shared.keys() & {"metric", "dataset"})
        if "metric" not in given | shared.keys():
            main = self._protocol.planned(self._protocol.datasets)[0]
            shared["metric"] = Ask(f"such as {main}; or give each heading its own")
        if "fold" in given:
            shared.pop("among", None)
        headed = {attribute for keys in self._heading_keys() for attribute in keys.get("where", ())}
        if where := {name: value for name, value in self._slice.items() if name not in headed}:
            shared["where"] = UNCLEAR if UNCLEAR in where.values() else where
        for slot in self._slots:
            headings = self._keys_of(slot)
            if len(headings) == len(slot.headings):  # none of them is a question
                merged = shared | {key: value for keys in headings for key, value in keys.items()}
                shared |= self._ambiguities(merged, given)
                break
        return dict(sorted(shared.items(), key=lambda item: item[0] != "metric"))

    def _ambiguities(self, cell: Keys, given: set[str]) -> dict[str, Ask]:
        """A question for each part of the condition that a cell's keys leave open."""
        names = {key: cell[key] for key in (*CONDITION, "where") if key in cell}
        names = {key: value for key, value in names.items() if value is not UNCLEAR}
        questions = {}
        with suppress(NoSuchNumber):
            targets = resolve(self._protocol, Selector(metric="decisions", **names))
            for key in CONDITION:
                options = dict.fromkeys(getattr(target.condition, key) for target in targets)
                if len(options) > 1 and key not in given:
                    questions[key] = Ask(f"one of {some(options, 12)}")
        return questions

    def _ask_for_labels(self) -> None:
        """A bare "F1" may be of one label, or a mean of some kind."""
        all_keys = [self.keys, *self._heading_keys()]
        if any("label" in keys for keys in all_keys):
            return
        for keys in all_keys:
            name = keys.get("metric")
            if isinstance(name, str) and metric_of(self._protocol, name).labels:
                means = f"macro_{name} or micro_{name}"
                ask = Ask(f"the label that it is of; for a mean, use {means} with no label")
                keys["label"] = self._caption_keys.get("label", ask)

    def _find_percentages(self) -> None:
        """A fraction is in percent if most of its cells pass 1."""
        for keys in self.keys, *self._heading_keys():
            if not (name := keys.get("metric")):
                continue
            if isinstance(name, str) and not is_a_fraction(self._protocol, name):
                continue
            places = [(slot, self._position(keys, slot)) for slot in self._slots]
            numbers = ((slot, _number_in(slot, at)) for slot, at in places if at is not None)
            are_large = [
                _is_unmarked_percentage(slot, number) for slot, number in numbers if number
            ]
            if 2 * sum(are_large) > len(are_large):
                keys["percent"] = "true"

    def _position(self, keys: Keys, slot: Slot) -> int | None:
        """Which of a cell's numbers these very keys are for, if any."""
        drafts = [self.keys, *(self.rows[box.text] for box in slot.row_headings)]
        drafts += [self.columns[box.text] for box in slot.column_headings]
        for draft in drafts:
            for position, part in enumerate(draft if isinstance(draft, list) else [draft]):
                if part is keys:
                    return position
        return None


def _header_rows(layout: Layout, vocabulary: Vocabulary) -> list[int]:
    def continues_header(row: int) -> bool:
        label, boxes = layout.at(row, 0), layout.boxes_starting_in(row)
        if not label or label.row != row:  # under a blank or a tall corner
            return not any(box.is_numeric and "." in box.text for box in boxes)
        has_data = any(
            box.is_numeric or (box.numbers and not vocabulary.of_heading(box.text)) for box in boxes
        )
        above = layout.rows.get(row - 1)
        if has_data or len(boxes) < 2 or above is None:
            return False
        return len(set(above)) < len(above) or len(above) < layout.width  # a cell above spans

    keys = {row: [box.key for box in layout.boxes_starting_in(row)] for row in layout.rows}
    first, *rest = layout.rows
    top = [keys[row] for row in (first, *takewhile(continues_header, rest))]
    return [row for row in layout.rows if keys[row] in top or layout.is_header_row(row)]


def _label_columns(
    layout: Layout, vocabulary: Vocabulary, headers: list[int], body: list[int], texts: list[int]
) -> list[int]:
    def names_rows(column: int) -> bool:
        cells = layout.boxes_in_column(body, column)
        cells = [box for box in cells if not box.is_gap] or cells
        if 2 * sum(box.is_numeric for box in cells) < len(cells):
            return True
        over = layout.over(headers, column)
        return column == 0 and not (over and vocabulary.of_heading(over[-1].text))

    def is_understood(column: int) -> bool:
        cells = layout.boxes_in_column(body, column)
        return any(box.key in TICKS or vocabulary.of_heading(box.text) for box in cells)

    leading = takewhile(names_rows, range(layout.width - 1))
    labels = sorted({*leading, *filter(is_understood, texts)})
    # A column of ranks names no row, if the others tell the rows apart.
    named = {
        tuple((layout.at(row, column) or layout.boxes[0]).key for column in labels[1:])
        for row in body
    }
    is_rank = all(box.is_numeric or box.is_gap for box in layout.boxes_in_column(body, 0))
    return labels[1:] if labels[1:] and is_rank and len(named) == len(body) else labels


def _number_in(slot: Slot, position: int) -> Printed | None:
    """Under a heading such as "Acc / F1", a slash parts two numbers, and either may be a dash."""
    if any("/" in box.text for box in slot.headings) and "/" in slot.box.text:
        texts = slot.box.text.split("/")
    else:
        texts = [spot.text for spot in slot.box.numbers]
    return Printed.try_parse(texts[position]) if position < len(texts) else None


def _is_unmarked_percentage(slot: Slot, printed: Printed) -> bool:
    if any(UNIT.search(box.text) for box in slot.headings):
        return False
    first = printed.numbers[0]
    return not first.unit and printed.form != "ratio" and 1 < abs(first.shown) <= 100


def id_from_label(label: str) -> str:
    return re.sub(r"[^\w-]+", "-", re.sub(r"(?i)^tab(?:le)?[:._-]", "", label)).strip("-")
