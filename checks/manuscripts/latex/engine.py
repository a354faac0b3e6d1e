"""TeX's own machinery: groups, arguments and macros, and the doubts that each passes on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile

from studylock.checks.manuscripts.latex import siunitx
from studylock.checks.manuscripts.latex.macros import Macro, Macros, definitions, doubted
from studylock.checks.manuscripts.latex.tokens import Stream, Token, as_text
from studylock.checks.manuscripts.page import Doubt, Origin, Page
from studylock.specs import limits
from studylock.specs.errors import InputError

UNKNOWN_ARGUMENT = "?"
BLANKS = ("space", "comment")


@dataclass
class Group:
    name: str
    """The environment's name, or `{`."""
    start: int = 0
    maths: str = ""
    """The delimiter or environment that began maths mode. Empty in text mode."""
    numbers: siunitx.Options = field(default_factory=dict)
    doubts: tuple[Doubt, ...] = ()
    bold: frozenset[str] = frozenset()
    """The modes, of `text` and `maths`, in which it sets bold."""
    shadowed: dict[str, Macro | None] = field(default_factory=dict)
    may_leak: bool = False
    """It is an argument of an unknown command, which may run it, and not as a group."""
    is_apparatus: bool | None = None
    """None where it is as the text around it."""
    captioned: bool = False
    labels: list[str] = field(default_factory=list)


class Engine:
    def __init__(self, page: Page, macros: Macros) -> None:
        self.page, self.stream, self.macros = page, Stream(), macros
        self.groups = [Group("")]
        self.standing: tuple[Doubt, ...] = ()
        """The doubts that no group ends, such as that of an open conditional."""
        self._expanded = 0

    @property
    def environment(self) -> Group:
        return next(group for group in reversed(self.groups) if group.name != "{")

    def doubts_at(self, token: Token) -> tuple[Doubt, ...]:
        doubts = self.standing + self.groups[-1].doubts
        return (*doubts, token.doubt) if token.doubt else doubts

    def space(self, origin: Origin, text: str = " ") -> None:
        if not self.page.last.isspace():
            self.page.write(text, origin)

    def apply(self, signature: str, command: Token) -> list[Token]:
        """Take a command's arguments, and set the shown ones. Returns the last in braces."""
        shown, last = list[Token](), list[Token]()
        for code in signature:
            if code == "s":
                self.stream.take("*")
            elif code == "d":
                self.stream.skip_length()
            elif code in "op":
                self.stream.optional("()" if code == "p" else "[]")
            elif code == "O":
                shown += self.stream.optional() or []
            elif code == "N":
                if note := self.stream.optional():
                    shown += command.group("A", [command.derive("space", " "), *note])
            elif code in "mJMTEA":
                last = self.stream.argument()
                shown += {"m": [], "J": last}.get(code, command.group(code, last))
            else:
                shown.append(command.derive("space" if code == " " else "literal", code))
        self.stream.push(shown)
        return last

    def cannot_read(self, token: Token, why: str) -> None:
        self.page.cannot_read(as_text([token]), why, token.origin)

    def begin_group(self, name: str, maths: str | None = None) -> Group:
        outer = self.groups[-1]
        maths = outer.maths if maths is None else maths
        group = Group(name, self.page.length, maths, outer.numbers, outer.doubts, outer.bold)
        self.groups.append(group)
        return group

    def end_group(self) -> None:
        self.restore(group := self.groups.pop())
        if group.may_leak:
            outer = self.groups[-1]
            outer.numbers = group.numbers
            outer.shadowed = group.shadowed | outer.shadowed
        if group.is_apparatus is not None:
            self.page.regions.append((range(group.start, self.page.length), group.is_apparatus))

    def restore(self, group: Group) -> None:
        """Undo a group's definitions."""
        while group.shadowed and not group.may_leak:
            name, macro = group.shadowed.popitem()
            self.macros.pop(name, None)
            if macro:
                self.macros[name] = macro

    def define(self, command: Token, is_fixed: Callable[[str], bool], everywhere: bool) -> None:
        """Apply a definition, except to the names that `is_fixed` keeps as they are."""
        doubts = self.doubts_at(command)
        for name, macro in definitions(command, self.stream, self.macros).items():
            if is_fixed(name):
                continue
            earlier = self.macros.get(name)
            if doubts or (earlier and self.groups[-1].maths):  # a formula is a group too
                why = (
                    f"may be defined otherwise: {doubts[-1].markup} {doubts[-1].why}"
                    if doubts
                    else "is defined again in a formula"
                )
                doubt = Doubt(f"\\{name}", why, command.origin, "value")
                macro = self.macros.either(macro, earlier, doubt)
            if everywhere or command.text in ("gdef", "xdef"):
                for group in self.groups:
                    group.shadowed.pop(name, None)
            else:
                self.groups[-1].shadowed.setdefault(name, earlier)
            self.macros[name] = macro

    def pass_unknown(self, command: Token, why: str) -> None:
        """Whatever may be its argument is read in doubt, as is each macro that it is handed."""
        doubt = Doubt(as_text([command]), why, command.origin, "argument")
        arguments, shown = list[list[Token]](), list[Token]()
        while typed := self.stream.possible_argument(bare=not shown):
            first = next(at for at, token in enumerate(typed) if token.kind not in BLANKS)
            if typed[first].kind == "macro":
                arguments.append(typed)
                shown += doubted(typed, doubt)
            else:
                arguments.append(typed[first + 1 : -1])
                inner = arguments[-1] if typed[first].kind == "open" else typed[first:]
                opening = typed[first]._replace(kind="open", text=UNKNOWN_ARGUMENT, doubt=doubt)
                shown += [*typed[:first], opening, *inner, typed[-1].derive("close", "}")]
        self.stream.push(shown)
        names = [as_text(tokens).removeprefix("\\") for tokens in arguments if len(tokens) < 80]
        if handed := [
            name for name in (*names, *(f"if{name}" for name in names)) if name in self.macros
        ]:
            has_digits = any(map(self.macros.have_digits, arguments))
            self.doubt_macros(handed, command, has_digits)

    def doubt_macros(self, names: Iterable[str], cause: Token, with_digits: bool = False) -> None:
        """They may have been changed. A mere name is not thought to become a number."""
        for name in names:
            macro = self.macros[name]
            why = f"may have been changed by {as_text([cause])}"
            doubt = macro.doubt or Doubt(f"\\{name}", why, cause.origin, "value")
            more = not macro.is_switch and (with_digits or self.macros.have_digits(macro.body))
            for group in self.groups:  # the change may be global
                if outer := group.shadowed.get(name):
                    group.shadowed[name] = replace(outer, doubt=doubt)
            more |= macro.may_print_more
            self.macros[name] = replace(macro, doubt=doubt, may_print_more=more)

    def doubt_all_values(self, cause: Token) -> None:
        """After code that is not seen, and may define anything."""
        values = [
            name
            for name, macro in self.macros.items()
            if not macro.doubt and (macro.is_switch or self.macros.have_digits(macro.body))
        ]
        self.doubt_macros(values, cause)

    def expand(self, call: Token) -> None:
        macro, why = self.macros[call.text], self.macros[call.text].unreadable
        if call.text in call.callers:
            why = "calls itself"
        elif len(call.callers) >= limits.MACRO_DEPTH:
            why = f"expands past the limit of {limits.MACRO_DEPTH} levels"
        if why:
            self.cannot_read(call, why)
            return self.pass_unknown(call, why)
        if macro.doubt:
            self.page.doubt(macro.doubt, range(self.page.length, self.page.length))
            if macro.may_print_more:
                self.cannot_read(call, macro.doubt.why)
        tokens = macro.expand(call, self.stream)
        self._expanded += len(tokens) + 1
        if self._expanded > limits.MACRO_TOKENS:
            raise InputError(
                f"{call.origin.place}: macros expand past the limit of "
                f"{limits.MACRO_TOKENS:,} tokens. "
                "Look for a macro that calls itself."
            )
        self.stream.push(tokens)

    def named_command(self, csname: Token) -> Token:
        """The command that \\csname spells."""
        typed = self.stream.until("endcsname")
        if (name := self.macros.spelt(typed)) is not None:
            return csname.derive("macro", name)
        start = "".join(
            token.text for token in takewhile(lambda token: token.kind == "char", typed)
        )
        self.doubt_macros([name for name in self.macros if name.startswith(start)], csname)
        return csname.derive("macro", f"csname {as_text(typed)}\\endcsname")

    def expand_after(self, _: Token) -> None:
        first = next(self.stream)
        if first.kind != "end" and self.stream.peek().kind == "macro":
            second = next(self.stream)
            if second.text == "csname":
                self.stream.push([self.named_command(second)])
            elif second.text in self.macros and not self.macros[second.text].is_switch:
                self.expand(second)
            else:
                self.stream.push([second])
        self.stream.push([first])
