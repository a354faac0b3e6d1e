"""Markdown as GitHub shows it: CommonMark with tables, footnotes, HTML and $maths$."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from studylock.checks.manuscripts.html import Html
from studylock.checks.manuscripts.latex.reader import Latex
from studylock.checks.manuscripts.numbering import Numbering
from studylock.checks.manuscripts.page import MARKER, File, Grid, MarkedSection, Origin, Page

CAPTION_LIMIT = 2000  # characters
NOTES = re.compile(
    r"(?:\s*+(?:[*†‡§^(]|Notes?[:.]|Abbreviations?\b|[A-Z]{2,}[,:=]|(?:The |All )?(?i:values|data"
    r"|numbers|brackets|parentheses|(?:[0-9]+% )?(?:(?:confidence )?intervals|CIs?))\b)"
    r"[^\n\t]*+(?!\t))+"
)
Locate = Callable[[int], Origin]


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    # So that "$5 or $6" is two prices.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.disable(["text_join", "fragments_join", "math_block"])
    parser.inline.ruler.before("text", "stamp", _stamp)
    return parser


def _stamp(state: StateInline, silent: bool) -> bool:
    """markdown-it places blocks only. This rule runs before each piece, and notes its offset."""
    if not silent:
        if state.pending:
            state.pushPending()
        state.push("offset", "", 0).meta = {"offset": state.pos}
    return False


def notes_below(text: str, table: Grid) -> range:
    """A last row of one cell, and the paragraphs below that begin as a table's notes do."""
    last = table.rows[-1] if table.rows else []
    below = NOTES.match(text, table.end)
    return range(
        last[0].start if len(last) == 1 else table.end, below.end() if below else table.end
    )


def frame_nearby(text: str, table: Grid) -> range:
    """For lack of a caption, the paragraph above serves, or one below that says Table."""
    start = max(0, table.start - CAPTION_LIMIT)
    before = text[start : table.start]
    below = re.compile(r"\s*(?:Table|Tab\.)[^\n\t]*(?=\n|\Z)").match(text, table.end)
    if below and not re.search(r"\n(?:Table|Tab\.)[^\n\t]*\s*\Z", before):
        return range(table.start, below.end())
    return range(start + before.rstrip().rfind("\n") + 1, table.end)


class Markdown:
    def __init__(self, file: File) -> None:
        self.page, self._file = Page(), file
        self._html, self._numbering = Html(self.page), Numbering()
        self._cursor = 0
        self._references: dict[str, Any] = {}
        self._cited: dict[str, list[MarkedSection]] = defaultdict(list)
        self._footnotes: list[tuple[str, int, int]] = []
        self.page.enter(file)
        self._blocks(_parser().parse(file.text, self._references))
        self._html.close(Origin(file, len(file.text)))
        self.page.leave()
        for table in self.page.tables:
            table.frame = frame_nearby(self.page.text, table)
            table.notes = notes_below(self.page.text, table)
        for label, start, end in self._footnotes:  # a footnote belongs to the sections that cite it
            for section in self._cited[label]:
                self.page.sections.append(replace(section, start=start, end=end))
        for link in self._references.get("references", {}).values():
            if MARKER.search(link["title"]):
                origin = Origin(file, file.line_starts[link["map"][0]])
                self.page.faults.append((origin, "a marker that is not in <!-- -->"))

    def phrase(self, text: str) -> Page:
        return Markdown(File(self._file.path, text)).page

    def _blocks(self, tokens: Sequence[Token]) -> None:
        for index, token in enumerate(tokens):
            if token.map:
                self._cursor = max(self._cursor, self._file.line_starts[token.map[0]])
            here = Origin(self._file, self._cursor)
            if token.type == "inline":
                heading = tokens[index - 1].type == "heading_open"
                skipped = self._numbering.heading_prefix(token.content) if heading else 0
                self._parse_inline(token.content[skipped:])
            elif token.type == "footnote_reference_open":
                self._footnotes.append((token.meta["label"], self.page.length, self.page.length))
            elif token.type == "footnote_reference_close":
                self._footnotes[-1] = (*self._footnotes[-1][:2], self.page.length)
            elif token.type == "html_block":
                self._html_block(token.content)
            elif token.type in ("fence", "code_block"):
                self._code(token)
            elif token.type == "list_item_open" and token.info:
                first = tokens[index - 1].type == "ordered_list_open"
                if not self._numbering.counts_an_item(int(token.info), first):
                    self._html.write(f"{token.info}{token.markup} ", here)
            elif token.tag:
                self._html.tag(token.tag, token.nesting < 0, {}, here)
                if token.level >= _parser().options["maxNesting"] - 1:
                    self.page.cannot_read("this block", "is nested too deeply", here)

    def _locator(self, content: str) -> Locate:
        """Map positions in a block's content, which has lost its indents and marks, to the file."""
        starts, offsets, start = [], [], 0
        for line in content.split("\n"):
            stripped = line.strip()
            offset = self._file.text.find(stripped, self._cursor, self._cursor + len(line) + 1000)
            starts.append(start)
            offsets.append(max(offset, self._cursor) - line.index(stripped))
            if offset >= 0:
                self._cursor = offset + len(stripped)
            start += len(line) + 1

        def locate(position: int) -> Origin:
            index = bisect(starts, position) - 1
            return Origin(self._file, offsets[index] + position - starts[index])

        return locate

    def _html_block(self, content: str) -> None:
        self._parse_inline(content)
        end = Origin(self._file, self._cursor)
        if re.search(r"<!--(?![\s\S]*-->)", content):
            self.page.cannot_read("<!--", "is never closed", end)
        self._html.write("\n", end)

    def _parse_inline(self, content: str) -> None:
        [token] = _parser().parseInline(content, self._references)
        self._inline(token.children or [], self._locator(content))

    def _code(self, token: Token) -> None:
        if token.map and token.type == "fence" and token.content:
            self._cursor = self._file.line_starts[token.map[0] + 1]
        if token.info.strip() == "math":
            self._maths(token.content, self._locator(token.content)(0))
            return
        for line in token.content.split("\n"):
            self._html.write(line + "\n", self._locator(line)(0))

    def _inline(self, tokens: Sequence[Token], locate: Locate, start: int = 0) -> None:
        offset = 0
        for token in tokens:
            offset = token.meta.get("offset", offset)
            here = locate(start + offset)
            if token.type in ("text", "text_special"):
                self._html.write(token.content, here)
            elif token.type == "code_inline":
                self._html.write(token.content, here.after(len(token.markup)))
            elif token.type == "html_inline":
                self._html.markup(token.content, here)
            elif token.type.startswith("math_inline"):
                self._maths(token.content.strip("`"), locate(start + offset + len(token.markup)))
            elif token.type == "image":
                with self._html.image(token.content, str(token.attrs["src"]), here):
                    self._inline(token.children or [], locate, start + offset + 2)
            elif token.tag == "strong":
                self._html.tag(token.tag, token.nesting < 0, {}, here)
            elif token.type == "footnote_ref":
                self._cited[token.meta["label"]] += self.page.open_sections
            elif token.type in ("softbreak", "hardbreak"):
                self._html.write(" ", here)

    def _maths(self, content: str, origin: Origin) -> None:
        if not self._html.hidden:
            # GitHub takes a backslash off before its maths is set, so people double them.
            Latex(self.page).formula(re.sub(r"\\\\(?=[%,_])", r"\\", content), origin)
