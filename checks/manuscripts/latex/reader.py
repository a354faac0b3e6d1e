"""Setting a LaTeX manuscript's tokens as the text and the tables of a page."""

import re
from collections.abc import Callable

from studylock.checks.manuscripts.latex import siunitx, vocabulary
from studylock.checks.manuscripts.latex.engine import CONDITIONALS, DOUBTFUL, Engine, Load
from studylock.checks.manuscripts.latex.macros import DEFINING, PATCHING, Macro
from studylock.checks.manuscripts.latex.tabular import Tabular
from studylock.checks.manuscripts.latex.tokens import Token, as_text, tokenise
from studylock.checks.manuscripts.page import File, Origin, Page

VALUES = ("claim", "studyvalue")
"""The commands that print a value which the audit exported."""
EXPORTED = r"\csname claim@\detokenize"


class Latex(Engine):
    def __init__(
        self, page: Page, load: Load = lambda _: None, macros: dict[str, Macro] | None = None
    ) -> None:
        super().__init__(page, load, dict(macros or {}))
        self._tabular = Tabular(self, self.typeset)
        self._global, self._hidden, self._nesting = False, set[str](), 0
        self._at_begin_document: list[Token] = []
        self._commands: dict[str, Callable[[Token], object]] = {
            **dict.fromkeys(DEFINING, self._definition),
            **dict.fromkeys(CONDITIONALS, self.conditional),
            **dict.fromkeys(("else", "or", "fi"), self.end_branch),
            **dict.fromkeys(vocabulary.INCLUDING + vocabulary.IMPORTING, self._input),
            **dict.fromkeys(vocabulary.PACKAGES, self._package),
            **dict.fromkeys(siunitx.COMMANDS, self._quantity),
            **self._tabular.commands,
            **dict.fromkeys(VALUES, self._value),
            **dict.fromkeys(vocabulary.WEIGHTS, self._weight),
            "fontseries": self._series,
            "ding": self._ding,
            "label": lambda _: self.environment.labels.append(self.stream.text_argument()),
            **dict.fromkeys(("begingroup", "bgroup"), lambda _: self.begin_group("{")),
            **dict.fromkeys(
                ("endgroup", "egroup"), lambda token: self.set(token.derive("close", "}"))
            ),
            "begin": self._begin,
            "end": self._end,
            "endinput": lambda _: self.skip_until(),
            "global": lambda _: setattr(self, "_global", True),
            "excludecomment": lambda _: self._hidden.add(self.stream.text_argument()),
            "sisetup": self._set_up_numbers,
            "xspace": self._xspace,
            "item": self._item,
            "AtBeginDocument": lambda _: self._at_begin_document.extend(self.stream.argument()),
            **dict.fromkeys(PATCHING, self.patch),
        }

    def document(self, file: File) -> "Latex":
        self.read(file)
        self._run()
        if self._tabular.open:
            self.page.end_table(Origin(file, len(file.text)))
        return self

    def formula(self, text: str, origin: Origin) -> None:
        was_bold = self.page.in_bold
        self.groups[0].maths = "$"
        self.stream.push([*tokenise(text, origin, comments=False), Token("end", "", origin)])
        self._run()
        self.page.in_bold = was_bold

    def phrase(self, text: str) -> Page:
        """Typeset a phrase with the document's macros. In it, % is a per cent sign."""
        file = File(next(iter(self.page.extents)), text)
        return self.typeset(file, list(tokenise(text, Origin(file, 0), comments=False)))

    def typeset(self, file: File, tokens: list[Token]) -> Page:
        """Set some tokens on a page of their own."""
        inner = Latex(Page(), macros=self.macros)
        inner._nesting = self._nesting + 1
        if tokens and self._nesting < 2:
            inner.read(File(file.path, ""), tokens)
            inner._run()
        return inner.page

    def _text_of(self, command: Token, tokens: list[Token]) -> str:
        """What an argument prints, for a command that needs it at once."""
        page = self.typeset(command.origin.file, tokens)
        for unread in page.unread:
            self.page.cannot_read(unread.markup, unread.why, unread.origin)
        return page.text.strip()

    def _run(self) -> None:
        for token in self.stream:
            self.set(token)
            while self.stream.unclosed:
                opening = self.stream.unclosed.pop()
                self.page.faults.append((opening.origin, f"a {opening.text} that is never closed"))

    def set(self, token: Token) -> None:
        group = self.groups[-1]
        self.page.in_bold = ("maths" if group.maths else "text") in group.bold
        match token.kind:
            case "macro":
                self._macro(token)
            case "open":
                self.begin_group("{", {"E": "$", "T": ""}.get(token.text))
                self.groups[-1].doubtful |= token.text == DOUBTFUL
            case "close" if token.text != "}":
                self._close(token)
            case "close" if group.name == "{":
                self.end_group()
                if group.doubtful:
                    self.doubt_arguments()
                if self.page.last.isalpha() and self.stream.peek().kind == "open":
                    self.space(token.origin)  # two arguments are not one name
            case "end" if token.text == "file":
                self.files.pop()
                self.page.leave()
            case _ if self.in_style:
                pass
            case "comment":
                self.page.comment(token.text, token.origin)
            case "math" if (group.maths, token.text) != ("$", "$$"):  # as in $a$$b$
                group.maths = "" if group.maths else token.text
            case "space":
                joins = group.maths and self.page.last in "0123456789."
                if not (joins and self.stream.peek().is_char("0123456789.")):
                    self.space(token.origin, token.text)
            case "char":
                self._character(token)
            case "weight":
                mode = token.text[1:].replace("here", "maths" if group.maths else "text")
                group.bold = group.bold | {mode} if token.text[0] == "+" else group.bold - {mode}
            case "literal":
                self.page.write(token.text, token.origin)

    def _character(self, token: Token) -> None:
        text, group = token.text, self.groups[-1]
        if text == "&" and group is self._tabular.open:
            self._tabular.next_cell(token)
        elif text in "^_" and group.maths:
            self.apply(f"{text}M ", token)
        elif text == "-" and not group.maths:
            dashes = 0
            while dashes < 2 and self.stream.peek().is_char("-"):
                next(self.stream)
                dashes += 1
            self.page.write("-–—"[dashes], token.origin)
        else:
            self.page.write({"-": "−", "~": "\u2009", "&": "\t"}.get(text, text), token.origin)

    def _macro(self, token: Token) -> None:
        name = token.text
        if self.in_style:
            if name in (*DEFINING, *PATCHING, *vocabulary.PACKAGES, "sisetup", "newcolumntype"):
                self._commands[name](token)
            elif name.endswith(("true", "false")) and name in self.macros:
                self.expand(token)
            else:
                self.doubt_arguments()
        elif name in self.macros:
            # TeX drops a space after a macro. Without it, a number would look like part of a name.
            body, ahead = self.macros[name].body, self.stream.peek()
            ends_in_letter = body and body[-1].kind == "char" and body[-1].text.isalpha()
            if ends_in_letter and ahead.text.isdigit():
                self.stream.push([token.derive("space", " ")])
            self.expand(token)
        elif name in self._commands:
            self._commands[name](token)
        elif (signature := vocabulary.signature(name)) is not None:
            self.apply(signature, token)
        elif name in vocabulary.symbols():
            self.page.write(vocabulary.symbols()[name], token.origin)
        else:
            self.cannot_read(token, "is not defined in these files")
            self.doubt_arguments()

    def _definition(self, command: Token) -> None:
        """A document may give a usual command another meaning. A style only restyles it."""

        def is_fixed(name: str) -> bool:
            usual = vocabulary.signature(name) is not None or name in vocabulary.symbols()
            usual |= name in self._commands or name in vocabulary.ENVIRONMENTS
            cautious = self.in_style or command.text == "providecommand"
            return (name in VALUES and EXPORTED in command.origin.file.text) or (usual and cautious)

        self.define(command, is_fixed, self._global)
        self._global = False

    def _path_argument(self, command: Token) -> str:
        """The next argument with its macros expanded, and characters such as ~ left as typed."""
        literal = [
            token.derive("literal", token.text) if token.kind == "char" else token
            for token in self.stream.argument()
        ]
        return self._text_of(command, literal)

    def _input(self, command: Token) -> None:
        if command.text in vocabulary.IMPORTING:
            self.stream.take("*")
            name = f"{self._path_argument(command)}/{self._path_argument(command)}"
        elif self.stream.optional() is not None or self.stream.peek().kind != "char":
            name = self._path_argument(command)
        else:
            name = self.stream.word()
        if problem := self.include(command, name.strip('"')):
            self.cannot_read(command, problem)

    def _package(self, command: Token) -> None:
        self.stream.optional()
        names = self.stream.text_argument().split(",")
        if command.text == "documentclass" and len(self.files) > 1:  # a subfile's preamble
            return self.skip_until("\\begin{document}")
        for name in reversed(names):  # a package that is not found here is TeX's own
            self.include(command, name.strip(), vocabulary.PACKAGES[command.text])

    def _begin(self, token: Token) -> None:
        name = self.stream.text_argument()
        if name in self._hidden:
            return self.skip_until(f"\\end{{{name}}}")
        if name == "document":
            deferred, self._at_begin_document = self._at_begin_document, []
            return self.stream.push(deferred)
        self.begin_group(name, name if vocabulary.MATHS.fullmatch(name) else None)
        if name in self.macros:
            self.expand(token.derive("macro", name))
        elif name in vocabulary.TABLES:
            self._tabular.begin(token, as_text(self.apply(vocabulary.TABLES[name], token)))
        else:
            self.apply(vocabulary.ENVIRONMENTS.get(name, "") + " ", token)

    def _end(self, token: Token) -> None:
        name = self.stream.text_argument()
        if name == "document":
            return self.skip_until()
        self.stream.push([token.derive("close", name)])
        if f"end{name}" in self.macros and name in self.macros:
            self.expand(token.derive("macro", f"end{name}"))

    def _close(self, token: Token) -> None:
        """An environment ends with any groups that were left open in it."""
        name = token.text
        if any(group.name == name for group in reversed(self.groups)) and name:
            closed = None
            while closed != name:
                closed = self.groups[-1].name
                self._tabular.leave(self.groups[-1], token)
                self.end_group()
        self.space(token.origin)

    def _weight(self, token: Token) -> None:
        weight = token.derive("weight", vocabulary.WEIGHTS[token.text])
        if not (code := vocabulary.COMMANDS[token.text]):
            return self.set(weight)
        self.stream.push(token.group(code, [weight, *self.stream.argument()]))

    def _series(self, token: Token) -> None:
        self.set(token.derive("weight", "+text" if "b" in self.stream.text_argument() else "-text"))

    def _ding(self, token: Token) -> None:
        self.page.write(vocabulary.DINGS.get(self.stream.text_argument(), " "), token.origin)

    def _value(self, token: Token) -> None:
        self.page.values.append((self._path_argument(token), token.origin, self.page.open_sections))
        self.space(token.origin)

    def _set_up_numbers(self, _: Token) -> None:
        given = siunitx.options(self.stream.text_argument())
        for group in self.groups if self.groups[-1].doubtful else self.groups[-1:]:
            group.numbers = group.numbers | given

    def _quantity(self, token: Token) -> None:
        given = siunitx.options(as_text(self.stream.optional() or []))
        settings = self.groups[-1].numbers | given
        if siunitx.changes_digits(settings):
            self.cannot_read(token, "has options that change its digits")
        for code in siunitx.COMMANDS[token.text]:
            if code == "-":
                self.page.write(" to ", token.origin)
                continue
            prefix = self.stream.optional() if code == "u" else None
            argument = self.stream.argument()
            if code == "n":
                text = self._text_of(token, argument)
                text = text if token.text == "numprint" else siunitx.number(text, settings)
            else:
                text = f" {siunitx.unit(as_text(argument))}" + (" " if prefix else "")
            self.page.write(text, (argument or [token])[0].origin)

    def _item(self, token: Token) -> None:
        label = self.stream.optional() or []
        shown = [] if re.fullmatch(r"\(?[0-9]{1,2}[.)]?", as_text(label)) else label
        self.stream.push([token.derive("literal", "\n"), *shown, token.derive("space", " ")])

    def _xspace(self, token: Token) -> None:
        if not self.stream.peek().is_char(",.'/?;:!~-)"):
            self.space(token.origin)
