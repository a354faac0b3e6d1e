"""Drafting the claim for one table."""

import re
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from typing import Any

from studylock.checks.editing.binding.vocabulary import Vocabulary, words_of
from studylock.checks.manuscripts.cells import UNIT, Keys
from studylock.checks.manuscripts.headings import JOINT
from studylock.checks.manuscripts.layout import TICKS, Box, Layout, Slot
from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.scores.targets import NoSuchNumber, metric_of, resolve
from studylock.specs.errors import some
from studylock.specs.printed import Printed
from studylock.specs.protocol import Protocol
from studylock.specs.quantities import Selector

Drafted = dict[str, Any]
"""By a heading's name: its keys, a list of them, or a question."""
MEANS = (["avg"], ["average"], ["mean"])
WHOLES = (["all"], ["overall"], ["total"])
REMARKS = Ask("null if it holds remarks; otherwise {}, and name its texts under `rows`")
OPEN = Ask("its keys, {} if it has none, or null if its numbers are someone else's")


class TableDraft:
    def __init__(self, protocol: Protocol, vocabulary: Vocabulary, layout: Layout) -> None:
        self._protocol, self._vocabulary, self._layout = protocol, vocabulary, layout
        headers = self._header_rows()
        labels = self._label_columns(headers)
        self._slots = [*layout.slots(headers, labels, lambda box: not box.is_numeric)]
        self._slots = [each for each in self._slots if each.over and each.box.numbers]
        corners = {column: layout.over(headers, column) for column in labels}
        self._corner = {
            box: over[-1].text
            for column, over in corners.items()
            for row in layout.rows
            if over and (box := layout.at(row, column))
        }
        self.rows = self._side([each.beside for each in self._slots])
        self.columns = self._side([each.over for each in self._slots])
        self.names_anything = any(
            v and v is not OPEN for v in [*self.rows.values(), *self.columns.values()]
        )
        self.columns = {box.text: {} for over in corners.values() for box in over} | self.columns
        for column in (each for each in self._text_columns(headers) if each not in labels):
            self.columns |= {box.text: REMARKS for box in layout.over(headers, column)[-1:]}
        self.keys = self._shared()
        self._ask_for_labels()
        self._find_percentages()

    @property
    def ranks_all(self) -> bool:
        """Whether every column has a bold number, or every row."""
        bold = [each for each in self._slots if each.box.numbers[0].is_bold]
        lines = (
            [{s.column for s in some_slots}, {s.row for s in some_slots}]
            for some_slots in (bold, self._slots)
        )
        return bool(bold) and any(a == b for a, b in zip(*lines, strict=True))

    def _header_rows(self) -> list[int]:
        layout = self._layout

        def heads(index: int) -> bool:
            first, own = layout.at(index, 0), layout.own(index)
            if not first or first.row != index:  # under a blank or a tall corner
                return not any(box.is_numeric and "." in box.text for box in own)
            return (
                len(own) > 1
                and not any(box.is_numeric for box in own)
                and not any(
                    box.numbers and not self._vocabulary.of_heading(box.text) for box in own
                )
                and index - 1 in spanning
            )

        spanning = {
            i
            for i, row in layout.rows.items()
            if len(set(row)) < len(row) or len(row) < layout.width
        }
        first, *rest = layout.rows or [0]
        top = [first, *takewhile(heads, rest)]
        texts = [[box.key for box in layout.own(index)] for index in top if index in layout.rows]
        again = (i for i in layout.rows if [box.key for box in layout.own(i)] in texts)
        return sorted({*top, *again, *(each for each in rest if layout.renames(each))})

    def _label_columns(self, headers: list[int]) -> list[int]:
        layout = self._layout
        body = [row for row in layout.rows if row not in headers and len(layout.own(row)) > 1]

        def names_rows(column: int) -> bool:
            cells = [box for row in body if (box := layout.at(row, column))]
            over = layout.over(headers, column)
            keys = (over and self._vocabulary.of_heading(over[-1].text)) or {}
            if 2 * sum(box.is_numeric for box in cells) < len(cells):
                return True
            return not (column or keys)

        def is_understood(column: int) -> bool:
            cells = (box for row in body if (box := layout.at(row, column)))
            return any(box.key in TICKS or self._vocabulary.of_heading(box.text) for box in cells)

        leading = takewhile(names_rows, range(layout.width - 1))
        return sorted({*leading, *filter(is_understood, self._text_columns(headers))})

    def _text_columns(self, headers: list[int]) -> list[int]:
        layout = self._layout
        body = [row for row in layout.rows if row not in headers and len(layout.own(row)) > 1]
        return [each for each in range(layout.width) if layout.holds_text(body, each)]

    def _side(self, lines: list[tuple[Box, ...]]) -> Drafted:
        drafted = {box.text: self._heading(box) for line in lines for box in line}
        for line in dict.fromkeys(line for line in lines if line):
            name, outer = line[-1].text, line[:-1]
            others = [each[-1].text for each in lines if each and each[:-1] == outer]
            if drafted[name] is OPEN:
                others = [each for each in dict.fromkeys(others) if each != name]
                drafted[name] = self._summary(name, {each: drafted[each] for each in others})
        # Two names for one thing: at most one of them is right.
        twins = Counter(repr(keys) for keys in drafted.values() if keys)
        return {name: OPEN if twins[repr(keys)] > 1 else keys for name, keys in drafted.items()}

    def _heading(self, box: Box) -> Any:
        corner, read = self._corner.get(box, ""), self._vocabulary.of_heading
        parts = [read(each, corner) for each in box.text.split(JOINT.strip())]
        several = len(parts) > 1 and all(parts) and len({(*each,) for each in parts if each}) == 1
        return parts if several else read(box.text, corner) or OPEN

    def _summary(self, name: str, others: Drafted) -> Any:
        """A heading such as "Avg.", which sums up those beside it."""
        if len(others) < 2 or not all(isinstance(each, dict) for each in others.values()):
            return OPEN
        kinds = {(*each,) for each in others.values()}
        if words_of(name) in WHOLES and kinds == {("where",)}:
            return {}
        if words_of(name) not in MEANS or len(kinds) > 1 or any("metric" in each for each in kinds):
            return OPEN
        if kinds != {("dataset",)}:
            return {"mean_of": list(others)}
        shown = [each["dataset"] for each in others.values()]
        return {"across": "mean"} | (
            {} if {*shown} == {*self._protocol.datasets} else {"dataset": shown}
        )

    def _headings(self) -> list[Keys]:
        listed = (
            v if isinstance(v, list) else [v] for v in [*self.rows.values(), *self.columns.values()]
        )
        return [each for keys in listed for each in keys if isinstance(each, dict)]

    def _keys_of(self, slot: Slot) -> list[Keys]:
        found = [self.rows[b.text] for b in slot.beside] + [self.columns[b.text] for b in slot.over]
        return [each[0] if isinstance(each, list) else each for each in found if each is not OPEN]

    def _shared(self) -> Keys:
        """What no heading says comes from the caption, or is asked for."""
        caption = self._layout.reading.page.caption(self._layout.grid)
        self._said = self._vocabulary.of_caption(caption)
        given = {key for each in self._headings() for key in each}
        given |= {"k"} if "metric" in given else set()
        keys = {k: v for k, v in self._said.items() if k not in given and k != "label"}
        if re.search(r"(?i)(?:deviation|std|s\.d\.).{0,20}(?:parenthes|bracket)", caption):
            keys.setdefault("spread", "sd")
        self.names_anything |= bool(keys.keys() & {"metric", "dataset"})
        if "metric" not in given | keys.keys():
            keys["metric"] = Ask("such as accuracy; or give each heading its own")
        whole = [self._keys_of(each) for each in self._slots]
        sizes = [len(each.beside + each.over) for each in self._slots]
        first = next(
            (each for each, size in zip(whole, sizes, strict=True) if len(each) == size), None
        )
        if first is not None:
            merged = keys | {key: value for each in first for key, value in each.items()}
            names = {
                k: merged[k] for k in ("dataset", "model", "representation", "where") if k in merged
            }
            with suppress(NoSuchNumber):
                found = resolve(self._protocol, Selector(metric="accuracy", **names))
                for key in "dataset", "model", "representation":
                    options = dict.fromkeys(getattr(each.condition, key) for each in found)
                    if len(options) > 1 and key not in given:
                        keys[key] = Ask(f"one of {some(options, 12)}")
        return dict(sorted(keys.items(), key=lambda each: each[0] != "metric"))

    def _ask_for_labels(self) -> None:
        """A bare "F1" may be of one label, or a mean of some kind."""
        givers = [self.keys, *self._headings()]
        for keys in () if any("label" in each for each in givers) else givers:
            if (
                isinstance(name := keys.get("metric"), str)
                and metric_of(self._protocol, name).labels
            ):
                ask = Ask(f"the label that it is of; for a mean, use macro_{name} with no label")
                keys["label"] = self._said.get("label", ask)

    def _find_percentages(self) -> None:
        """A metric that cannot pass 1 is in percent if most of its cells do."""
        for keys in (each for each in [self.keys, *self._headings()] if "metric" in each):
            name = keys["metric"]
            if isinstance(name, str) and (metric_of(self._protocol, name).limits or (0, 0))[1] != 1:
                continue
            own = [
                s
                for s in self._slots
                if keys is self.keys or any(k is keys for k in self._keys_of(s))
            ]
            silent = (s for s in own if not any(UNIT.search(box.text) for box in s.beside + s.over))
            printed = [p for s in silent if (p := Printed.reads(s.box.numbers[0].text))]
            plain = [
                p.numbers[0].shown for p in printed if not p.numbers[0].unit and p.form != "ratio"
            ]
            if 2 * sum(1 < abs(each) <= 100 for each in plain) > len(own):
                keys["percent"] = "true"


def name_of(label: str) -> str:
    return re.sub(r"[^\w-]+", "-", re.sub(r"(?i)^tab(?:le)?[:._-]", "", label)).strip("-")
