"""Setting a LaTeX manuscript's tokens as the text and the tables of a page."""

import re
from collections.abc import Callable
from itertools import takewhile

from studylock.pipeline.manuscripts.latex import siunitx, vocabulary
from studylock.pipeline.manuscripts.latex.columns import column_problem, has_bold_numbers
from studylock.pipeline.manuscripts.latex.engine import (
    CONDITIONALS,
    DOUBTFUL,
    STYLES,
    Engine,
    Group,
    Load,
)
from studylock.pipeline.manuscripts.latex.macros import DEFINING, PATCHING, Macro
from studylock.pipeline.manuscripts.latex.tokens import Token, tokenise, typed
from studylock.pipeline.manuscripts.page import File, Origin, Page

VALUES = ("claim", "studyvalue")
"""They print what the audit itself verified."""
EXPORTED = r"\csname claim@\detokenize"
INCLUDING = (
    "input",
    "include",
    "subfile",
    "includestandalone",
    "expandableinput",
    "InputIfFileExists",
)
IMPORTING = ("import", "subimport", "inputfrom", "subinputfrom", "includefrom", "subincludefrom")
PACKAGES = {"usepackage": ".sty", "RequirePackage": ".sty", "documentclass": ".cls"}


class Latex:
    def __init__(
        self, page: Page, load: Load = lambda _: None, macros: dict[str, Macro] | None = None
    ) -> None:
        self.page, self._engine = page, Engine(page, load, dict(macros or {}))
        self._stream, self._groups = self._engine.stream, self._engine.groups
        self._table: Group | None = None
        self._global, self._hidden, self._nesting = False, set[str](), 0
        self._later: list[Token] = []
        self._row_bold = frozenset[str]()
        self._column_types: dict[str, str] = {}
        self._commands: dict[str, Callable[[Token], object]] = {
            **dict.fromkeys(DEFINING, self._define),
            **dict.fromkeys(CONDITIONALS, self._engine.conditional),
            **dict.fromkeys(("else", "or", "fi"), self._engine.end_branch),
            **dict.fromkeys(INCLUDING + IMPORTING, self._include),
            **dict.fromkeys(PACKAGES, self._package),
            **dict.fromkeys(siunitx.COMMANDS, self._quantity),
            **dict.fromkeys(("\\", "tabularnewline", "cr"), self._line_break),
            **dict.fromkeys(("multicolumn", "multirow"), self._span),
            **dict.fromkeys(VALUES, self._value),
            **dict.fromkeys(vocabulary.WEIGHTS, self._weight),
            **dict.fromkeys(vocabulary.CAPTIONS, self._caption),
            **dict.fromkeys(("rowfont", "SetRow", "SetCell"), self._style),
            "fontseries": self._series,
            "ding": self._ding,
            "label": lambda _: self._environment.labels.append(typed(self._stream.argument())),
            **dict.fromkeys(("begingroup", "bgroup"), lambda _: self._engine.begin_group("{")),
            **dict.fromkeys(("endgroup", "egroup"), lambda t: self._set(t.says("close", "}"))),
            "begin": self._begin,
            "end": self._end,
            "endinput": lambda _: self._engine.skip_until(),
            "global": lambda _: setattr(self, "_global", True),
            "excludecomment": lambda _: self._hidden.add(typed(self._stream.argument())),
            "sisetup": self._set_up_numbers,
            "xspace": self._xspace,
            "item": self._item,
            "newcolumntype": self._column_type,
            "AtBeginDocument": lambda _: self._later.extend(self._stream.argument()),
            **dict.fromkeys(PATCHING, self._engine.patch),
        }

    def document(self, file: File) -> "Latex":
        self._engine.read(file)
        self._run()
        if self._table:
            self.page.end_table(Origin(file, len(file.text)))
        return self

    def formula(self, text: str, origin: Origin) -> None:
        around = self.page.in_bold
        self._groups[0].maths = "$"
        self._stream.push([*tokenise(text, origin, comments=False), Token("end", "", origin)])
        self._run()
        self.page.in_bold = around

    def phrase(self, text: str) -> Page:
        """What a reader would see of one, in which % is a per cent sign."""
        file = File(next(iter(self.page.extents)), text)
        return self._seen(file, list(tokenise(text, Origin(file, 0), comments=False)))

    def _seen(self, file: File, tokens: list[Token]) -> Page:
        inner = Latex(Page(), macros=self._engine.macros)
        inner._nesting = self._nesting + 1
        if tokens and self._nesting < 2:
            inner._engine.read(File(file.path, ""), tokens)
            inner._run()
        return inner.page

    def _text_of(self, at: Token, tokens: list[Token]) -> str:
        """An argument that must be known before it is used."""
        page = self._seen(at.origin.file, tokens)
        for each in page.unread:
            self.page.cannot_read(each.markup, each.why, each.origin)
        return page.text.strip()

    def _run(self) -> None:
        for token in self._stream:
            self._set(token)
            while self._stream.unclosed:
                opening = self._stream.unclosed.pop()
                self.page.faults.append((opening.origin, f"a {opening.text} that is never closed"))

    @property
    def _in_style(self) -> bool:
        """A style file is read for its definitions only."""
        return bool(self._engine.files) and self._engine.files[-1].path.suffix in STYLES

    @property
    def _environment(self) -> Group:
        return next(each for each in reversed(self._groups) if each.name != "{")

    def _set(self, token: Token) -> None:
        group = self._groups[-1]
        self.page.in_bold = ("maths" if group.maths else "text") in group.bold
        match token.kind:
            case "macro":
                self._macro(token)
            case "open":
                self._engine.begin_group("{", {"E": "$", "T": ""}.get(token.text))
                self._groups[-1].doubtful |= token.text == DOUBTFUL
            case "close" if token.text != "}":
                self._close(token)
            case "close" if group.name == "{":
                self._engine.end_group()
                if group.doubtful:
                    self._engine.doubt_arguments()
                if self.page.last.isalpha() and self._stream.peek().kind == "open":
                    self._space(token.says("space", " "))  # two arguments are not one name
            case "end" if token.text == "file":
                self._engine.files.pop()
                self.page.leave()
            case _ if self._in_style:
                pass
            case "comment":
                self.page.comment(token.text, token.origin)
            case "math" if (group.maths, token.text) != ("$", "$$"):  # as in $a$$b$
                group.maths = "" if group.maths else token.text
            case "space":
                joins = group.maths and self.page.last in "0123456789."
                if not (joins and self._stream.peek().is_char("0123456789.")):
                    self._space(token)
            case "char":
                self._character(token)
            case "weight":
                mode = token.text[1:].replace("here", "maths" if group.maths else "text")
                group.bold = group.bold | {mode} if token.text[0] == "+" else group.bold - {mode}
            case "literal":
                self.page.write(token.text, token.origin)

    def _space(self, token: Token) -> None:
        if not self.page.last.isspace():
            self.page.write(token.text, token.origin)

    def _character(self, token: Token) -> None:
        text, group = token.text, self._groups[-1]
        if text == "&" and group is self._table:
            group.bold = self._groups[-2].bold | self._row_bold
            self.page.begin_cell(token.origin)
        elif text in "^_" and group.maths:
            self._apply(f"{text}M ", token)
        elif text == "-" and not group.maths:
            dashes = 0
            while dashes < 2 and self._stream.peek().is_char("-"):
                dashes += bool(next(self._stream))
            self.page.write("-–—"[dashes], token.origin)
        else:
            self.page.write({"-": "−", "~": "\u2009", "&": "\t"}.get(text, text), token.origin)

    def _macro(self, token: Token) -> None:
        name = token.text
        if self._in_style:
            if name in (*DEFINING, *PATCHING, *PACKAGES, "sisetup", "newcolumntype"):
                self._commands[name](token)
            elif name.endswith(("true", "false")) and name in self._engine.macros:
                self._engine.expand(token)
            else:
                self._engine.doubt_arguments()
        elif name in self._engine.macros:
            # TeX drops a space after a macro. Without it, a number would look like part of a name.
            body, ahead = self._engine.macros[name].body, self._stream.peek()
            if (
                body
                and body[-1].text.isalpha()
                and body[-1].kind == "char"
                and ahead.text.isdigit()
            ):
                self._stream.push([token.says("space", " ")])
            self._engine.expand(token)
        elif name in self._commands:
            self._commands[name](token)
        elif (signature := vocabulary.signature(name)) is not None:
            self._apply(signature, token)
        elif name in vocabulary.symbols():
            self.page.write(vocabulary.symbols()[name], token.origin)
        else:
            self._engine.cannot_read(token, "is not defined in these files")
            self._engine.doubt_arguments()

    def _apply(self, signature: str, at: Token) -> list[Token]:
        """Take a command's arguments, and set the shown ones. Returns the last in braces."""
        shown, last = list[Token](), list[Token]()
        for code in signature:
            if code == "s":
                self._stream.take("*")
            elif code == "d":
                self._stream.length()
            elif code in "oOp":
                given = self._stream.optional("()" if code == "p" else "[]")
                shown += (given or []) if code == "O" else []
            elif code in "mMTE":
                last = self._stream.argument()
                shown += [at.says("open", code), *last, at.says("close", "}")] * (code != "m")
            else:
                shown.append(at.says("space" if code == " " else "literal", code))
        self._stream.push(shown)
        return last

    def _define(self, command: Token) -> None:
        """A document may give a usual command another meaning. A style only restyles it."""

        def kept(name: str) -> bool:
            usual = vocabulary.signature(name) is not None or name in vocabulary.symbols()
            usual |= name in self._commands or name in vocabulary.ENVIRONMENTS
            cautious = self._in_style or command.text == "providecommand"
            return (name in VALUES and EXPORTED in command.origin.file.text) or (usual and cautious)

        self._engine.define(command, kept, self._global, doubtful=self._in_style)
        self._global = False

    def _include(self, command: Token) -> None:
        if command.text in IMPORTING:
            self._stream.take("*")
            name = "/".join(self._path(command, self._stream.argument()) for _ in range(2))
        elif self._stream.optional() is not None or self._stream.peek().kind != "char":
            name = self._path(command, self._stream.argument())
        else:
            name = ""
            while self._stream.peek().kind == "char":
                name += next(self._stream).text
        if problem := self._engine.include(command, name.strip('"')):
            self._engine.cannot_read(command, problem)

    def _path(self, at: Token, tokens: list[Token]) -> str:
        literal = [t.says("literal", t.text) if t.kind == "char" else t for t in tokens]
        return self._text_of(at, literal)

    def _package(self, command: Token) -> None:
        self._stream.optional()
        names = typed(self._stream.argument()).split(",")
        if command.text == "documentclass" and len(self._engine.files) > 1:  # a subfile's preamble
            return self._engine.skip_until("\\begin{document}")
        for name in reversed(names):  # one that is not here is TeX's own
            self._engine.include(command, name.strip(), PACKAGES[command.text])

    def _begin(self, token: Token) -> None:
        name = typed(self._stream.argument())
        if name in self._hidden:
            return self._engine.skip_until(f"\\end{{{name}}}")
        if name == "document":
            later, self._later = self._later, []
            return self._stream.push(later)
        self._engine.begin_group(name, name if vocabulary.MATHS.fullmatch(name) else None)
        if name in self._engine.macros:
            self._engine.expand(token.says("macro", name))
        elif name in vocabulary.TABLES:
            self._begin_table(token, self._apply(vocabulary.TABLES[name], token))
        else:
            self._apply(vocabulary.ENVIRONMENTS.get(name, "") + " ", token)

    def _end(self, token: Token) -> None:
        name = typed(self._stream.argument())
        if name == "document":
            return self._engine.skip_until()
        self._stream.push([token.says("close", name)])
        if f"end{name}" in self._engine.macros and name in self._engine.macros:
            self._engine.expand(token.says("macro", f"end{name}"))

    def _close(self, token: Token) -> None:
        """An environment ends with any groups that were left open in it."""
        name = token.text
        if any(group.name == name for group in reversed(self._groups)) and name:
            closed = None
            while closed != name:
                closed = self._groups[-1].name
                if self._groups[-1] is self._table:
                    self._table = None
                    self.page.end_table(token.origin)
                self._frame_tables(self._groups[-1])
                self._engine.end_group()
        self._space(token.says("space", " "))

    def _frame_tables(self, group: Group) -> None:
        """A caption is of the tables in the nearest environment that has both."""
        if not (group.captioned or group.labels):
            return
        inner = list(takewhile(lambda t: t.cells.start >= group.start, reversed(self.page.tables)))
        for table in inner:
            table.labels += group.labels
            if group.captioned:
                table.frame = table.frame or range(group.start, self.page.length)
        if not inner and self._groups[-2].name in vocabulary.FLOATS:
            self._groups[-2].captioned |= group.captioned
            self._groups[-2].labels += group.labels

    def _caption(self, token: Token) -> None:
        self._environment.captioned = True
        self._apply(vocabulary.COMMANDS[token.text], token)

    def _weight(self, token: Token) -> None:
        weight = token.says("weight", vocabulary.WEIGHTS[token.text])
        if not (code := vocabulary.COMMANDS[token.text]):
            return self._set(weight)
        argument = self._stream.argument()
        self._stream.push([token.says("open", code), weight, *argument, token.says("close", "}")])

    def _series(self, token: Token) -> None:
        self._set(
            token.says("weight", "+text" if "b" in typed(self._stream.argument()) else "-text")
        )

    def _style(self, token: Token) -> None:
        """Of a cell or a row."""
        self._stream.optional()
        if vocabulary.BOLD.search(typed(self._stream.argument())):
            self._set(token.says("weight", "+text"))
            self._row_bold |= {"text"} if token.text != "SetCell" else set()

    def _ding(self, token: Token) -> None:
        self.page.write(vocabulary.DINGS.get(typed(self._stream.argument()), " "), token.origin)

    def _value(self, token: Token) -> None:
        name = self._path(token, self._stream.argument())
        self.page.values.append((name, token.origin, self.page.open_sections))
        self._space(token.says("space", " "))

    def _begin_table(self, token: Token, columns: list[Token]) -> None:
        self._check_columns(token, columns)
        if self._table is None:  # one inside a cell only breaks its lines
            floats = [group.start for group in self._groups if group.name in vocabulary.FLOATS]
            self._table = self._groups[-1]
            self.page.begin_table(floats[-1] if floats else None)
            self.page.begin_cell(token.origin)
            if has_bold_numbers(typed(columns), self._column_types):
                self.page.tables[-1].unseen_bold = token.origin

    def _column_type(self, _: Token) -> None:
        name, _count = typed(self._stream.argument()), self._stream.optional()
        self._column_types[name] = typed(self._stream.argument())

    def _check_columns(self, token: Token, columns: list[Token]) -> None:
        def seen(text: str) -> Page:
            return self._seen(token.origin.file, list(tokenise(text, token.origin)))

        spec, numbers = typed(columns), self._groups[-1].numbers
        if problem := column_problem(spec, self._column_types, numbers, seen):
            self.page.cannot_read(spec, problem, token.origin)

    def _span(self, token: Token) -> None:
        self._stream.optional()
        count = typed(self._stream.argument())
        if self._table and re.fullmatch(r"-?[0-9]{1,4}", count):
            cell = self.page.tables[-1].rows[-1][-1]
            setattr(cell, "columns" if token.text == "multicolumn" else "rows", int(count))
        if token.text == "multicolumn":
            self._check_columns(token, column := self._stream.argument())
            if has_bold_numbers(f"l{typed(column)}", self._column_types):
                self._set(token.says("weight", "+text"))
        self._apply("M" if token.text == "multicolumn" else "omoM", token)

    def _line_break(self, token: Token) -> None:
        self._stream.take("*")
        given = self._stream.optional()
        if given and "," in typed(given):  # amsmath and makecell take it for text
            self._stream.push([token.says("literal", "["), *given, token.says("literal", "]")])
        if self._groups[-1] is self._table:
            table, outer = self._groups[-1], self._groups[-2]
            table.maths, table.bold, self._row_bold = outer.maths, outer.bold, frozenset()
            self.page.begin_cell(token.origin, new_row=True)
        else:
            self._space(token.says("space", " "))

    def _set_up_numbers(self, _: Token) -> None:
        group = self._groups[-1]
        given = siunitx.options(typed(self._stream.argument()))
        for each in self._groups if group.doubtful else [group]:
            each.numbers = each.numbers | given

    def _quantity(self, token: Token) -> None:
        given = siunitx.options(typed(self._stream.optional() or []))
        settings = self._groups[-1].numbers | given
        if siunitx.changes_digits(settings):
            self._engine.cannot_read(token, "has options that change its digits")
        for code in siunitx.COMMANDS[token.text]:
            if code == "-":
                self.page.write(" to ", token.origin)
                continue
            before = self._stream.optional() if code == "u" else None
            argument = self._stream.argument()
            if code == "n":
                text = self._text_of(token, argument)
                text = text if token.text == "numprint" else siunitx.number(text, settings)
            else:
                text = f" {siunitx.unit(typed(argument))}{' ' * bool(before)}"
            self.page.write(text, (argument or [token])[0].origin)

    def _item(self, token: Token) -> None:
        label = self._stream.optional() or []
        shown = [] if re.fullmatch(r"\(?[0-9]{1,2}[.)]?", typed(label)) else label
        self._stream.push([token.says("literal", "\n"), *shown, token.says("space", " ")])

    def _xspace(self, token: Token) -> None:
        if not self._stream.peek().is_char(",.'/?;:!~-)"):
            self._space(token.says("space", " "))
