"""LaTeX's tables: their cells, spans, styles and captions."""

import re
from collections.abc import Callable
from itertools import takewhile

from studylock.checks.manuscripts.latex import siunitx, vocabulary
from studylock.checks.manuscripts.latex.columns import number_columns
from studylock.checks.manuscripts.latex.engine import Engine, Group
from studylock.checks.manuscripts.latex.tokens import Token, as_text, tokenise
from studylock.checks.manuscripts.page import Doubt, File, Origin, Page

INSERTED = re.compile(r"[@!<>]\{((?:[^{}]|\{[^{}]*\})*)\}")


class Tabular:
    def __init__(self, engine: Engine, typeset: Callable[[File, list[Token]], Page]) -> None:
        self._engine, self._typeset = engine, typeset
        self._page, self._stream, self._groups = engine.page, engine.stream, engine.groups
        self.open: Group | None = None
        self._row_bold = frozenset[str]()
        self.is_shaded = False
        """Whether the row has a background, on which white text shows."""
        self._number_columns: list[str | None] = []
        self._doubt: Doubt | None = None
        """On all of the open table's numbers."""
        self._column_types: dict[str, str] = {}
        self.commands = {
            **dict.fromkeys(("\\", "tabularnewline", "cr"), self._line_break),
            **dict.fromkeys(("multicolumn", "multirow"), self._span),
            **dict.fromkeys(vocabulary.CAPTIONS, self._caption),
            **dict.fromkeys(("rowfont", "SetRow", "SetCell"), self._style),
            **dict.fromkeys(("cellcolor", "rowcolor"), self._shade),
            "newcolumntype": self._column_type,
        }

    def next_cell(self, token: Token, new_row: bool = False) -> None:
        """Each cell is a group. A table inside a cell only breaks that cell's lines."""
        table, outer = self._groups[-1], self._groups[-2]
        self._engine.restore(table)
        table.numbers, table.doubts = outer.numbers, outer.doubts
        if table is not self.open:
            table.bold = outer.bold
            return (
                self._engine.space(token.origin)
                if new_row
                else self._page.write("\t", token.origin)
            )
        if new_row:
            table.maths, self._row_bold, self.is_shaded = outer.maths, frozenset(), False
        table.bold = outer.bold | self._row_bold
        self._page.begin_cell(token.origin, new_row)

    def number_settings(self) -> siunitx.Options | None:
        """Those of the current cell, if siunitx sets its number. Braces keep it from that."""
        if not any(options is not None for options in self._number_columns):
            return None
        if self._groups[-1] is not self.open or self.open.maths:
            return None
        column = sum(cell.columns for cell in self._page.tables[-1].rows[-1][:-1])
        options = self._number_columns[column] if column < len(self._number_columns) else None
        return None if options is None else self.open.numbers | siunitx.options(options)

    def leave(self, group: Group, token: Token) -> None:
        """End a group. A caption belongs to the tables in the nearest environment with both."""
        if group is self.open:
            if self._doubt:
                self._page.doubt(self._doubt, range(group.start, self._page.length))
            self.open = self._doubt = None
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
        self._engine.environment.captioned = True
        self._engine.apply(vocabulary.COMMANDS[token.text], token)

    def _style(self, token: Token) -> None:
        self._stream.optional()
        if vocabulary.BOLD.search(self._stream.text_argument()):
            self._groups[-1].bold |= {"text"}
            if token.text != "SetCell":
                self._row_bold |= {"text"}

    def _shade(self, token: Token) -> None:
        self.is_shaded = True
        self._engine.apply(vocabulary.COMMANDS[token.text], token)

    def begin(self, token: Token, spec: str) -> None:
        is_plain = self.open is None and "=" not in re.sub(r"\[[^]]*\]|\{.*\}(?=.)", "", spec)
        columns = number_columns(spec, self._column_types) if is_plain else None
        self._check_columns(token, spec, are_followed=columns is not None)
        if self.open is None:
            self._number_columns = columns or []
            floats = [group.start for group in self._groups if group.name in vocabulary.FLOATS]
            self.open = self._groups[-1]
            self._page.begin_table(floats[-1] if floats else None)
            self._page.begin_cell(token.origin)
            if self._has_bold_numbers(spec):
                self._page.tables[-1].unseen_bold = token.origin

    def _column_type(self, token: Token) -> None:
        name = self._stream.text_argument()
        self._stream.optional()
        self._column_types[name] = self._stream.text_argument()

    def _check_columns(self, token: Token, spec: str, are_followed: bool = False) -> None:
        if problem := self._column_problem(spec, token.origin, are_followed):
            self._page.cannot_read(spec, problem, token.origin)
            if self.open is None:
                self._doubt = Doubt(spec, problem, token.origin, "value")

    def _column_problem(self, spec: str, origin: Origin, are_followed: bool) -> str | None:
        """How a column spec changes the numbers in its cells, if it does."""
        for part in self._with_types(spec):
            for inserted in INSERTED.findall(part):
                page = self._typeset(origin.file, list(tokenise(inserted, origin)))
                if page.unread or re.search(r"[-−–.%\w]", page.text) or "sisetup" in inserted:
                    return "adds to the numbers in its cells"
            for options in () if are_followed else re.findall(r"S(?:\[([^]]*)\])?", _letters(part)):
                settings = self._groups[-1].numbers | siunitx.options(options)
                if siunitx.rounds(settings) or siunitx.not_understood(settings, ""):
                    return "rounds the numbers in its cells"
        return None

    def _has_bold_numbers(self, spec: str) -> bool:
        """Whether a spec sets bold anywhere but in the first row or column, which hold headings."""
        spec = re.sub(r"(?:row|column)\{1\}\s*=\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,]*)", "", spec)
        spec = re.sub(r"^(?:[|\s]|@\{[^{}]*\})*>\{[^{}]*\}", "", spec)
        return any(map(vocabulary.BOLD.search, self._with_types(spec)))

    def _with_types(self, spec: str) -> list[str]:
        """A column spec, and the definitions of the column types that it uses."""
        used, unused = [spec], dict(self._column_types)
        for part in used:  # grows as it goes, since one type may use another
            used += [unused.pop(name) for name in sorted(unused.keys() & _letters(part))]
        return used

    def _span(self, token: Token) -> None:
        self._stream.optional()
        count = self._stream.text_argument()
        if self.open and re.fullmatch(r"-?[0-9]{1,4}", count):
            cell = self._page.tables[-1].rows[-1][-1]
            setattr(cell, "columns" if token.text == "multicolumn" else "rows", int(count))
        if token.text == "multicolumn":
            spec = self._stream.text_argument()
            self._check_columns(token, spec)
            if self._has_bold_numbers(f"l{spec}"):
                self._groups[-1].bold |= {"text"}
        self._engine.apply("M" if token.text == "multicolumn" else "omoM", token)

    def _line_break(self, token: Token) -> None:
        self._stream.take("*")
        given = self._stream.optional()
        if given and "," in as_text(given):  # amsmath and makecell take it for text
            self._stream.push([token.derive("literal", "["), *given, token.derive("literal", "]")])
        if self._groups[-1].name in vocabulary.TABLES:
            self.next_cell(token, new_row=True)
        else:
            self._engine.space(token.origin)


def _letters(spec: str) -> str:
    return re.sub(r"\\[A-Za-z]+", "", spec)
