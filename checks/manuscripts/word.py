"""A Word document as it prints with all tracked changes accepted. Its lines are its paragraphs."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile

from studylock.checks.manuscripts.html import span_of
from studylock.checks.manuscripts.markdown import frame_nearby, notes_below
from studylock.checks.manuscripts.numbering import Numbering
from studylock.checks.manuscripts.page import MARKER, Cell, Doubt, File, Origin, Page, Title
from studylock.specs import limits
from studylock.specs.errors import InputError
from studylock.specs.libraries import require_extra

Element = Any
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
UNPRINTED = ("del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "sectPr", "posOffset")
CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
# In a formula: the text before and after each part.
MATHS = {"den": ("/", ""), "sup": ("^", " "), "sub": ("_", " "), "rad": ("√", "")}
SYMBOL_FONT = {
    "B1": "±",
    "2D": "−",
    "3C": "<",
    "3E": ">",
    "A3": "≤",
    "B3": "≥",
    "B4": "×",
    "25": "%",
}
NUMBERING_FIELD = re.compile(r"\s*(?:ADDIN|CITATION|BIBLIOGRAPHY|(?:NOTE|PAGE)?REF|SEQ|TOC|PAGE)\b")


@dataclass(eq=False)
class WordFile(File):
    content: bytes = field(repr=False)
    paragraph_starts: list[int] = field(default_factory=list)

    def line_at(self, offset: int) -> int:
        return max(1, bisect(self.paragraph_starts, offset))

    def stored(self, start: int, end: int, text: str) -> None:
        return None


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _value(element: Element, path: str) -> str | None:
    """The `val` of a property, which is empty if it has none. None if it is not there."""
    found = element.find("/".join(W + part for part in path.split("/")))
    return None if found is None else str(found.get(f"{W}val", ""))


def _inside(element: Element, name: str) -> Iterator[Element]:
    """Its rows or its cells, which content controls may wrap."""
    for child in element:
        if _name(child) == name:
            yield child
        elif _name(child) in ("sdt", "sdtContent", "customXml", "ins", "moveTo"):
            yield from _inside(child, name)


def _open(file: WordFile) -> tuple[Element, dict[str, dict[str, Element]]]:
    """Its body, and its styles, notes and comments by id."""
    require_extra("documents", "docx")
    from docx import Document
    from docx.oxml.parser import parse_xml

    try:
        members = ZipFile(BytesIO(file.content)).infolist()
        if sum(member.file_size for member in members) > limits.DOCUMENT_BYTES:
            raise InputError(
                f"{file.path} unzips past the limit of {limits.DOCUMENT_BYTES:,} bytes. "
                "Save a copy without its pictures."
            )
        document = Document(BytesIO(file.content))
        parts = {
            kind: dict[str, Element]() for kind in ("styles", "footnotes", "endnotes", "comments")
        }
        for link in document.part.rels.values():
            if (kind := link.reltype.rpartition("/")[2]) in parts:
                for item in parse_xml(link.target_part.blob):
                    parts[kind][item.get(f"{W}styleId") or item.get(f"{W}id")] = item
    except (BadZipFile, KeyError, ValueError, SyntaxError, AttributeError) as error:
        raise InputError(
            f"{file.path} cannot be read as a Word document ({error!s:.80}). "
            "Save it as .docx, with no password."
        ) from None
    return document.element.body, parts


class Word:
    def __init__(self, file: WordFile) -> None:
        self.page, self._file, self._numbering = Page(), file, Numbering()
        body, self._parts = _open(file)
        self._typed: list[str] = []
        self._length = self._tables = 0
        self._notes: list[Element] = []
        self._fields: list[tuple[int, str]] = []
        """Where each open field began, and its code so far."""
        self._paragraph_style: str | None = None
        self._is_shaded, self._script = False, ""
        self._readers: dict[str, Callable[[Element], None]] = {
            "p": self._paragraph,
            "r": self._run,
            "tbl": self._table,
            "t": lambda element: self._write(element.text or ""),
            "sym": self._symbol,
            "d": self._brackets,
            "fldChar": self._field_mark,
            "instrText": self._field_code,
            "fldSimple": self._simple_field,
            **dict.fromkeys(("footnoteReference", "endnoteReference"), self._note),
            **dict.fromkeys(("commentRangeStart", "commentReference"), self._comment),
            **dict.fromkeys(("altChunk", "object", "subDoc"), self._embedded),
        }
        self._style_value = cache(self._inherited)
        self.page.enter(file)
        self._children(body)
        self.page.leave()
        file.text = "".join(self._typed)
        for table in self.page.tables:
            table.frame = frame_nearby(self.page.text, table)
            table.notes = notes_below(self.page.text, table)

    def phrase(self, text: str) -> Page:
        page = Page()
        page.write(text, Origin(File(self._file.path, text), 0))
        return page

    @property
    def _here(self) -> Origin:
        return Origin(self._file, self._length)

    def _write(self, text: str) -> None:
        self.page.write(text, self._here)
        self._typed.append(text)
        self._length += len(text)

    def _children(self, element: Element) -> None:
        for child in element:
            name = _name(child)
            if name in self._readers:
                self._readers[name](child)
            elif name in CHARACTERS:
                self._write(CHARACTERS[name])
            elif name not in UNPRINTED:
                before, after = MATHS.get(name, ("", "")) if len(child) else ("", "")
                self._write(before)
                self._children(child)
                self._write(after)

    def _inherited(self, style: str | None, path: str) -> str | None:
        for _ in range(50):  # styles may be based on each other in a circle
            if (element := self._parts["styles"].get(style or "")) is None:
                break
            if (value := _value(element, path)) is not None:
                return value
            style = _value(element, "basedOn")
        return None

    def _property(self, run: Element, name: str) -> str | None:
        """As the run has it, or its style, or its paragraph's style. None if it is off."""
        styles = _value(run, "rPr/rStyle"), self._paragraph_style
        values = (
            _value(run, f"rPr/{name}"),
            *(self._style_value(style, f"rPr/{name}") for style in styles),
        )
        value = next((value for value in values if value is not None), None)
        return None if value in ("0", "false", "off") else value

    def _paragraph(self, element: Element) -> None:
        outer, self._paragraph_style = self._paragraph_style, _value(element, "pPr/pStyle")
        self._file.paragraph_starts.append(self._length)
        start, text = self.page.length, "".join(part.text or "" for part in element.iter(f"{W}t"))
        if MARKER.fullmatch(marker := text.strip(" %<!->")):
            self.page.comment(marker, self._here)
        else:
            self._children(element)
        style = self._style_value(self._paragraph_style, "name") or ""
        if level := re.fullmatch(r"(?i)heading ([1-9])", style):
            self.page.titles.append(Title(start, int(level[1])))
        if level and (length := self._numbering.heading_prefix(text)):
            self.page.numbering.update(range(start, start + length))
        if re.search(r"(?i)bibliograph|author|affiliation|keywords", style):
            self.page.regions.append((range(start, self.page.length), True))
        self._paragraph_style = outer
        if _value(element, "pPr/rPr/del") is None:
            self._write(" " if self._tables else "\n")
        self._print_notes()

    def _run(self, run: Element) -> None:
        if self._property(run, "vanish") is not None:
            self.page.comment("".join(part.text or "" for part in run.iter(f"{W}t")), self._here)
            for reference in run.iter(f"{W}commentReference"):
                self._comment(reference)
            return
        text, start = (
            "".join(part.text or "" for part in run.iterchildren(f"{W}t")),
            self.page.length,
        )
        is_struck = text and any(
            self._property(run, kind) is not None for kind in ("strike", "dstrike")
        )
        script = {"superscript": "^", "subscript": "_"}.get(
            self._property(run, "vertAlign") or "", ""
        )
        self.page.in_bold = self._property(run, "b") is not None
        if self._property(run, "color") in ("FFFFFF", "ffffff") and not self._is_shaded:
            self.page.in_doubt = (Doubt("white text", "may not show", self._here, "argument"),)
        if not (text and script):
            self._script = ""
        elif script != self._script:  # Word may cut one exponent into several runs
            self._write(script)
            self._script = script
        self._write("~~" if is_struck else "")
        self._children(run)
        self._write("~~" if is_struck else "")
        if script == "^" and re.fullmatch(r"[0-9,–\s-]+", text):  # as journals cite
            self.page.regions.append((range(start, self.page.length), True))
        self.page.in_bold, self.page.in_doubt = False, ()

    def _symbol(self, element: Element) -> None:
        code = element.get(f"{W}char", "")[-2:].upper()
        if element.get(f"{W}font") == "Symbol" and code in SYMBOL_FONT:
            self._write(SYMBOL_FONT[code])
        else:
            self.page.cannot_read("a symbol", "is from a font of pictures", self._here)

    def _brackets(self, element: Element) -> None:
        marks = {
            _name(part): next(iter(part.attrib.values()), "")
            for part in element.iterfind("{*}dPr/*")
        }
        self._write(marks.get("begChr", "("))
        for index, part in enumerate(element.iterfind("{*}e")):
            self._write(marks.get("sepChr", "|") if index else "")
            self._children(part)
        self._write(marks.get("endChr", ")"))

    def _field_mark(self, element: Element) -> None:
        kind = element.get(f"{W}fldCharType")
        if kind == "begin":
            self._fields.append((self.page.length, ""))
        elif kind == "end" and self._fields:
            self._end_field(*self._fields.pop())

    def _field_code(self, element: Element) -> None:
        if self._fields:
            start, code = self._fields.pop()
            self._fields.append((start, code + (element.text or "")))

    def _simple_field(self, element: Element) -> None:
        start = self.page.length
        self._children(element)
        self._end_field(start, element.get(f"{W}instr", ""))

    def _end_field(self, start: int, code: str) -> None:
        if NUMBERING_FIELD.match(code):
            self.page.regions.append((range(start, self.page.length), True))

    def _note(self, element: Element) -> None:
        notes = self._parts[_name(element).replace("Reference", "s")]
        if (note := notes.pop(element.get(f"{W}id"), None)) is not None:
            self._notes.append(note)

    def _print_notes(self) -> None:
        while self._notes and not self._tables:
            self._children(self._notes.pop(0))

    def _comment(self, element: Element) -> None:
        """A section begins where its comment does, and ends where its comment ends."""
        comments, key = self._parts["comments"], element.get(f"{W}id")
        if (comment := comments.get(key)) is not None:
            text = "".join(part.text or "" for part in comment.iter(f"{W}t"))
            if _name(element) == "commentReference" or "begin" in text.lower():
                self.page.comment(text, self._here)
                del comments[key]

    def _embedded(self, _: Element) -> None:
        self.page.cannot_read("an embedded object", "has text that is not read", self._here)

    def _table(self, element: Element) -> None:
        self._tables += 1
        if self._tables > 1:  # one inside a cell only breaks its lines
            self._children(element)
        else:
            self.page.begin_table()
            merging: dict[int, Cell] = {}
            for row in _inside(element, "tr"):
                if _value(row, "trPr/del") is None:
                    self._row(row, merging)
            self.page.end_table(self._here)
        self._tables, self._is_shaded = self._tables - 1, False
        self._print_notes()

    def _row(self, row: Element, merging: dict[int, Cell]) -> None:
        """`merging` has, by column, the cells that those below may continue."""
        column = span_of(_value(row, "trPr/gridBefore") or "", default=0)
        if column:
            self.page.begin_cell(self._here, new_row=True).columns = column
        for element in _inside(row, "tc"):
            cell = self.page.begin_cell(self._here, new_row=not column)
            cell.columns = span_of(_value(element, "tcPr/gridSpan") or "")
            if _value(element, "tcPr/vMerge") in ("", "continue") and column in merging:
                merging[column].rows += 1
            else:
                merging[column] = cell
                self._is_shaded = _value(element, "tcPr/shd") is not None
                self._children(element)
            column += cell.columns
