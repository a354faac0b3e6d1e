"""LaTeX's tables: their cells, spans, styles and captions."""

import re
from itertools import takewhile
from typing import Protocol

from studylock.checks.manuscripts.latex import vocabulary
from studylock.checks.manuscripts.latex.columns import column_problem, has_bold_numbers
from studylock.checks.manuscripts.latex.engine import Group
from studylock.checks.manuscripts.latex.tokens import Stream, Token, as_text, tokenise
from studylock.checks.manuscripts.page import File, Origin, Page


class Typesetter(Protocol):
    """What tables need of the reader that calls them."""

    page: Page
    stream: Stream
    groups: list[Group]

    @property
    def environment(self) -> Group: ...
    def set(self, token: Token) -> None: ...
    def space(self, origin: Origin) -> None: ...
    def apply(self, signature: str, command: Token) -> list[Token]: ...
    def typeset(self, file: File, tokens: list[Token]) -> Page: ...


class Tabular:
    def __init__(self, latex: Typesetter) -> None:
        self._latex, self._page = latex, latex.page
        self._stream, self._groups = latex.stream, latex.groups
        self.open: Group | None = None
        self._row_bold = frozenset[str]()
        self._column_types: dict[str, str] = {}
        self.commands = {
            **dict.fromkeys(("\\", "tabularnewline", "cr"), self._line_break),
            **dict.fromkeys(("multicolumn", "multirow"), self._span),
            **dict.fromkeys(vocabulary.CAPTIONS, self._caption),
            **dict.fromkeys(("rowfont", "SetRow", "SetCell"), self._style),
            "newcolumntype": self._column_type,
        }

    def next_cell(self, token: Token) -> None:
        self._groups[-1].bold = self._groups[-2].bold | self._row_bold
        self._page.begin_cell(token.origin)

    def leave(self, group: Group, token: Token) -> None:
        """End a group. A caption belongs to the tables in the nearest environment with both."""
        if group is self.open:
            self.open = None
            self._page.end_table(token.origin)
        if not (group.captioned or group.labels):
            return
        latest_first = reversed(self._page.tables)
        inner = list(takewhile(lambda table: table.cells.start >= group.start, latest_first))
        for table in inner:
            table.labels += group.labels
            if group.captioned:
                table.frame = table.frame or range(group.start, self._page.length)
        if not inner and self._groups[-2].name in vocabulary.FLOATS:
            self._groups[-2].captioned |= group.captioned
            self._groups[-2].labels += group.labels

    def _caption(self, token: Token) -> None:
        self._latex.environment.captioned = True
        self._latex.apply(vocabulary.COMMANDS[token.text], token)

    def _style(self, token: Token) -> None:
        self._stream.optional()
        if vocabulary.BOLD.search(self._stream.text_argument()):
            self._latex.set(token.derive("weight", "+text"))
            if token.text != "SetCell":
                self._row_bold |= {"text"}

    def begin(self, token: Token, columns: list[Token]) -> None:
        self._check_columns(token, columns)
        if self.open is None:  # one inside a cell only breaks its lines
            floats = [group.start for group in self._groups if group.name in vocabulary.FLOATS]
            self.open = self._groups[-1]
            self._page.begin_table(floats[-1] if floats else None)
            self._page.begin_cell(token.origin)
            if has_bold_numbers(as_text(columns), self._column_types):
                self._page.tables[-1].unseen_bold = token.origin

    def _column_type(self, token: Token) -> None:
        name = self._stream.text_argument()
        self._stream.optional()
        self._column_types[name] = self._stream.text_argument()

    def _check_columns(self, token: Token, columns: list[Token]) -> None:
        def typeset(text: str) -> Page:
            return self._latex.typeset(token.origin.file, list(tokenise(text, token.origin)))

        spec, numbers = as_text(columns), self._groups[-1].numbers
        if problem := column_problem(spec, self._column_types, numbers, typeset):
            self._page.cannot_read(spec, problem, token.origin)

    def _span(self, token: Token) -> None:
        self._stream.optional()
        count = self._stream.text_argument()
        if self.open and re.fullmatch(r"-?[0-9]{1,4}", count):
            cell = self._page.tables[-1].rows[-1][-1]
            setattr(cell, "columns" if token.text == "multicolumn" else "rows", int(count))
        if token.text == "multicolumn":
            column = self._stream.argument()
            self._check_columns(token, column)
            if has_bold_numbers(f"l{as_text(column)}", self._column_types):
                self._latex.set(token.derive("weight", "+text"))
        self._latex.apply("M" if token.text == "multicolumn" else "omoM", token)

    def _line_break(self, token: Token) -> None:
        self._stream.take("*")
        given = self._stream.optional()
        if given and "," in as_text(given):  # amsmath and makecell take it for text
            self._stream.push([token.derive("literal", "["), *given, token.derive("literal", "]")])
        if self._groups[-1] is self.open:
            table, outer = self._groups[-1], self._groups[-2]
            table.maths, table.bold, self._row_bold = outer.maths, outer.bold, frozenset()
            self._page.begin_cell(token.origin, new_row=True)
        else:
            self._latex.space(token.origin)
