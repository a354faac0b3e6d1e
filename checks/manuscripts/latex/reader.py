"""Setting a LaTeX manuscript's tokens as the text and the tables of a page."""

import re
from collections.abc import Callable
from dataclasses import replace

from studylock.checks.manuscripts.latex import siunitx, vocabulary
from studylock.checks.manuscripts.latex.conditions import Conditions, is_conditional
from studylock.checks.manuscripts.latex.engine import UNKNOWN_ARGUMENT, Engine
from studylock.checks.manuscripts.latex.front import FrontMatter
from studylock.checks.manuscripts.latex.including import STYLES, Files, Load
from studylock.checks.manuscripts.latex.macros import DEFINING, Macros, doubted
from studylock.checks.manuscripts.latex.own_macros import VALUES, OwnMacros
from studylock.checks.manuscripts.latex.quantities import Quantities
from studylock.checks.manuscripts.latex.switches import Switches
from studylock.checks.manuscripts.latex.tabular import Tabular
from studylock.checks.manuscripts.latex.tokens import ASSIGNMENT, Token, as_text, tokenise
from studylock.checks.manuscripts.numbering import Numbering
from studylock.checks.manuscripts.page import UNDEFINED, Doubt, File, Origin, Page, Title

PREFIXES = ("long", "outer", "protected", "expandafter")
Command = Callable[[Token], object]


class Latex(Engine):
    def __init__(
        self, page: Page, load: Load = lambda _: None, macros: Macros | None = None
    ) -> None:
        super().__init__(page, Macros(macros or {}))
        self._conditions = Conditions(self)
        self._switches = Switches(self, self._conditions)
        self._files = Files(self, self._conditions, load)
        self._tabular, self._front = Tabular(self, self.typeset), FrontMatter(self)
        self._quantities, self._numbering = Quantities(self, self._text_of), Numbering()
        self._own = OwnMacros(self, self._files, lambda name: name in self._commands)
        self._hidden, self._nesting = set[str](), 0
        self._at_begin_document: list[Token] = []
        self._only_included: list[str] | None = None
        self._in_styles: dict[str, Command] = {
            **dict.fromkeys(DEFINING, self._own.define),
            **dict.fromkeys(("else", "or", "fi"), self._conditions.end_branch),
            **dict.fromkeys(vocabulary.PACKAGES, self._package),
            **self._quantities.settings,
            **self._switches.commands,
            **dict.fromkeys(("begingroup", "bgroup"), lambda _: self.begin_group("{")),
            **dict.fromkeys(("endgroup", "egroup"), lambda end: self.set(end.derive("close", "}"))),
            **dict.fromkeys(("newtheorem", "spnewtheorem"), self._own.theorem),
            "newcolumntype": self._tabular.commands["newcolumntype"],
            "global": lambda _: setattr(self._own, "is_global", True),
            "expandafter": self.expand_after,
            "csname": lambda token: self.stream.push([self.named_command(token)]),
            "string": self._string,
            "endinput": self._files.end_input,
            "excludecomment": lambda _: self._hidden.add(self.stream.text_argument()),
        }
        self._commands: dict[str, Command] = {
            **self._in_styles,
            **self._tabular.commands,
            **self._front.commands,
            **dict.fromkeys(vocabulary.INCLUDING + vocabulary.IMPORTING, self._input),
            **dict.fromkeys(siunitx.COMMANDS, self._quantities.set),
            **dict.fromkeys(VALUES, self._value),
            **dict.fromkeys(vocabulary.WEIGHTS, self._weight),
            **dict.fromkeys(vocabulary.SECTIONS, self._section),
            **dict.fromkeys(("footnote", "todo"), self._note),
            **dict.fromkeys(("color", "textcolor"), self._colour),
            "fontseries": self._series,
            "ding": self._ding,
            "label": lambda _: self.environment.labels.append(self.stream.text_argument()),
            "begin": self._begin,
            "end": self._end,
            "includeonly": self._include_only,
            "xspace": self._xspace,
            "item": self._item,
            "AtBeginDocument": self._defer,
        }

    def document(self, file: File) -> "Latex":
        self._files.read(file)
        self._run()
        if self._tabular.open:
            self.page.end_table(Origin(file, len(file.text)))
        return self

    def formula(self, text: str, origin: Origin) -> None:
        was_bold, self.standing = self.page.in_bold, self.page.in_doubt
        self.groups[0].maths, outer = "$", self.standing
        self.stream.push([*tokenise(text, origin, comments=False), Token("end", "", origin)])
        self._run()
        self.page.in_bold, self.page.in_doubt = was_bold, outer

    def phrase(self, text: str) -> Page:
        """Typeset a phrase with the document's macros. In it, % is a per cent sign."""
        file = File(next(iter(self.page.extents)).with_suffix(".tex"), text)
        return self.typeset(file, list(tokenise(text, Origin(file, 0), comments=False)))

    def typeset(self, file: File, tokens: list[Token]) -> Page:
        """Set some tokens on a page of their own."""
        inner = Latex(Page(), macros=self.macros)
        inner._nesting = self._nesting + 1
        if tokens and self._nesting < 2:
            inner._files.read(File(file.path.with_suffix(".tex"), ""), tokens)
            inner._run()
        return inner.page

    def _text_of(self, command: Token, tokens: list[Token]) -> str:
        """What an argument prints, for a command that needs it at once, and takes its doubts."""
        page = self.typeset(command.origin.file, tokens)
        for unread in page.unread:
            self.page.cannot_read(unread.markup, unread.why, unread.origin)
        self.page.in_doubt += tuple(replace(doubt, kind="value") for doubt in page.doubted)
        return page.text.strip()

    def _run(self) -> None:
        for token in self.stream:
            self.set(token)
            while self.stream.unclosed:
                opening = self.stream.unclosed.pop()
                if opening.origin.file.path.suffix not in STYLES:
                    fault = f"a {as_text([opening])} that is never closed"
                    self.page.faults.append((opening.origin, fault))

    def set(self, token: Token) -> None:
        group = self.groups[-1]
        self.page.in_bold = ("maths" if group.maths else "text") in group.bold
        self.page.in_doubt = self.doubts_at(token)
        match token.kind:
            case "char" if not self._files.in_style:
                self._character(token)
            case "macro" | "builtin":
                self._macro(token)
            case "open":
                self._open(token)
            case "close" if token.text != "}":
                self._close(token)
            case "close" if group.name == "{":
                self.end_group()
                last = self.page.last
                if self.stream.peek().kind == "open" and (last.isalpha() or group.may_leak):
                    self.space(token.origin)  # two arguments are not one name, or one number
            case "end" if token.text == "file":
                if len(self._files.open) == 1 and (unprinted := self._front.unprinted()):
                    return self.stream.push([*unprinted, token])
                self._files.leave()
            case "file":
                self._files.write(token)
            case _ if self._files.in_style:
                pass
            case "comment":
                self.page.comment(token.text, token.origin)
            case "math" if (group.maths, token.text) != ("$", "$$"):  # as in $a$$b$
                group.maths = "" if group.maths else token.text
            case "space":
                joins = group.maths and self.page.last in "0123456789."
                if not (joins and self.stream.peek().is_char("0123456789.")):
                    self.space(token.origin, token.text)
            case "weight":
                mode = token.text[1:].replace("here", "maths" if group.maths else "text")
                group.bold = group.bold | {mode} if token.text[0] == "+" else group.bold - {mode}
            case "literal":
                self.page.write(token.text, token.origin)

    def _open(self, token: Token) -> None:
        group = self.begin_group("{", {"E": "$", "T": ""}.get(token.text))
        group.is_apparatus = {"A": True, "B": False}.get(token.text)
        group.may_leak = token.text == UNKNOWN_ARGUMENT
        if token.doubt:  # each argument is in doubt on its own
            group.doubts += (replace(token.doubt) if group.may_leak else token.doubt,)

    def _character(self, token: Token) -> None:
        text, group = token.text, self.groups[-1]
        if text.isalpha():
            self.page.write(text, token.origin)
        elif text == "&" and group.name in vocabulary.TABLES:
            self._tabular.next_cell(token)
        elif text in "^_" and group.maths:
            self.apply(f"{text}M ", token)
        elif text in "-+.0123456789" and self._quantities.set_cell(
            token, self._tabular.number_settings()
        ):
            pass
        elif text == "-" and not group.maths:
            dashes = 0
            while dashes < 2 and self.stream.peek().is_char("-"):
                next(self.stream)
                dashes += 1
            self.page.write("-–—"[dashes], token.origin)
        else:
            self.page.write({"-": "−", "~": "\u2009", "&": "\t"}.get(text, text), token.origin)

    def _macro(self, token: Token) -> None:
        name, in_style = token.text, self._files.in_style
        if token.kind == "macro" and name in self.macros:
            return self._own.call(token)
        self._own.is_global &= name in (*DEFINING, *PREFIXES, *self._switches.setters)
        if gap := vocabulary.gap(name):
            self.page.gaps.append((self.page.length, gap))
        if command := (self._in_styles if in_style else self._commands).get(name):
            command(token)
        elif is_conditional(name):  # a style's may rest on its options
            self._conditions.begin(token, is_followed=not in_style)
        elif in_style:
            if vocabulary.signature(name) != "":
                self.pass_unknown(token, UNDEFINED)
        elif (signature := vocabulary.signature(name)) is not None:
            self.apply(signature, token)
        elif name in vocabulary.symbols():
            self.page.write(vocabulary.symbols()[name], token.origin)
        elif self.groups[-1].maths or not self.stream.skip_length(ASSIGNMENT):
            self.cannot_read(token, UNDEFINED)
            self.pass_unknown(token, UNDEFINED)

    def _defer(self, token: Token) -> None:
        doubts = self.doubts_at(token)
        self._at_begin_document += doubted(self.stream.argument(), doubts[-1] if doubts else None)

    def _string(self, token: Token) -> None:
        self.stream.push([token.derive("literal", self.stream.text_argument())])

    def _path_argument(self, command: Token) -> str:
        """The next argument with its macros expanded, and characters such as ~ left as typed."""
        literal = [
            token.derive("literal", token.text) if token.kind == "char" else token
            for token in self.stream.argument()
        ]
        return self._text_of(command, literal)

    def _include_only(self, command: Token) -> None:
        names = self._path_argument(command)
        if self.page.in_doubt:
            why = "may or may not leave files out"
            self.standing += (Doubt(as_text([command]), why, command.origin, "argument"),)
        else:
            self._only_included = [name.strip().removesuffix(".tex") for name in names.split(",")]

    def _input(self, command: Token) -> None:
        before = self.page.in_doubt
        if command.text in vocabulary.IMPORTING:
            self.stream.take("*")
            name = f"{self._path_argument(command)}/{self._path_argument(command)}"
        elif self.stream.optional() is not None or self.stream.peek().kind != "char":
            name = self._path_argument(command)
        else:
            name = self.stream.word()
        only = self._only_included if command.text == "include" else None
        if only is not None and name.removesuffix(".tex") not in only:
            return
        if problem := self._files.include(command, name.strip('"')):
            self.cannot_read(command, problem)
            self.doubt_all_values(command)
        elif doubt := command.doubt or next(iter(self.page.in_doubt[len(before) :]), None):
            self._files.doubt_current(replace(doubt, kind="argument"))

    def _package(self, command: Token) -> None:
        options = as_text(self.stream.optional() or [])
        names = [name.strip() for name in self.stream.text_argument().split(",")]
        if command.text == "documentclass":
            if len(self._files.open) > 1:
                self._files.open[-1].is_subfile = True
                return self._files.skip_until("\\begin{document}")
            self._front.begin()
        self._quantities.load(command, names, options)
        self._files.always_overwrites |= "filecontents" in names
        for name in reversed(names):  # a package that is not found here is TeX's own
            self._files.include(command, name, vocabulary.PACKAGES[command.text])

    def _begin(self, token: Token) -> None:
        name = self.stream.text_argument()
        if name in self._hidden:
            return self._files.skip_until(f"\\end{{{name}}}")
        if name in ("document", "abstract"):
            self._front.extend()
        if name == "document":
            self._break_off()
            deferred, self._at_begin_document = self._at_begin_document, []
            return self.stream.push(deferred)
        group = self.begin_group(name, name if vocabulary.MATHS.fullmatch(name) else None)
        group.is_apparatus = vocabulary.APPARATUS.get(name)
        self._break_off()
        macro = self.macros.get(name)
        if macro and not self._own.is_opaque(macro):
            if macro.doubt:
                group.doubts += (replace(macro.doubt, kind="argument"),)
            self.expand(token.derive("macro", name))
        elif name in vocabulary.TABLES:
            self._tabular.begin(token, as_text(self.apply(vocabulary.TABLES[name], token)))
        elif vocabulary.is_environment(name):
            self.apply(vocabulary.ENVIRONMENTS.get(name, "") + " ", token)
        else:
            markup, why = f"\\begin{{{name}}}", UNDEFINED
            group.doubts += (Doubt(markup, why, token.origin, "argument"),)
            self.space(token.origin)

    def _end(self, token: Token) -> None:
        name = self.stream.text_argument()
        if name == "document":
            return self._files.end_document(token.derive("literal", "\\end{document}"))
        self.stream.push([token.derive("close", name)])
        ending = self.macros.get(f"end{name}")
        if name == "frontmatter":
            self._front.make_title(token)
        elif ending and name in self.macros and not self._own.is_opaque(ending):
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
        self._break_off()
        self.space(token.origin)

    def _break_off(self) -> None:
        """An environment may print a heading or a number of its own, or float away."""
        if not self._tabular.open:
            self.page.gaps.append((self.page.length, "break"))

    def _section(self, token: Token) -> None:
        level = vocabulary.SECTIONS.index(token.text)
        self.page.titles.append(Title(self.page.length + 1, level))
        self.apply(vocabulary.COMMANDS[token.text], token)

    def _note(self, token: Token) -> None:
        self.stream.optional()
        self.page.gaps.append((self.page.length, "reference"))
        names = {group.name.rstrip("*") for group in self.groups}
        is_lost = names & {"table", "figure", "tabular"} and "minipage" not in names
        why = (
            "is printed only in drafts"
            if token.text == "todo"
            else "may be lost in a table or a float"
        )
        doubt = Doubt(as_text([token]), why, token.origin, "branch")
        note = token.group("T", self.stream.argument())
        line_break = token.derive("literal", "\n")
        note = doubted(note, doubt if is_lost or token.text == "todo" else None)
        self.stream.push([line_break, *note, line_break])

    def _colour(self, token: Token) -> None:
        self.stream.optional()
        is_white = re.fullmatch(
            r"[wW]hite|FFFFFF|1,1,1|255,255,255|\w+!0", self.stream.text_argument()
        )
        doubt = None
        if is_white and not self._tabular.is_shaded:
            doubt = Doubt(as_text([token]), "sets white text", token.origin, "argument")
        if token.text == "textcolor":
            self.stream.push(doubted(token.group("M", self.stream.argument()), doubt))
        elif doubt:
            self.groups[-1].doubts += (doubt,)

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
        self.page.gaps.append((self.page.length, "reference"))
        self.space(token.origin)

    def _item(self, token: Token) -> None:
        label = self.stream.optional() or []
        number = re.fullmatch(r"\(?([0-9]{1,2})[.)]?", as_text(label))
        shown = [] if number and self._numbering.counts_an_item(int(number[1]), True) else label
        self.stream.push([token.derive("literal", "\n"), *shown, token.derive("space", " ")])

    def _xspace(self, token: Token) -> None:
        if not self.stream.peek().is_char(",.'/?;:!~-)"):
            self.space(token.origin)
