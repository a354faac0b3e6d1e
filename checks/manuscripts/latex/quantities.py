"""The commands of siunitx, and the places from which its settings come."""

from collections.abc import Callable

from studylock.checks.manuscripts.latex import siunitx
from studylock.checks.manuscripts.latex.engine import Engine
from studylock.checks.manuscripts.latex.tokens import Token, as_text
from studylock.checks.manuscripts.page import Doubt


class Quantities:
    def __init__(self, engine: Engine, text_of: Callable[[Token, list[Token]], str]) -> None:
        self._engine, self._stream, self._text_of = engine, engine.stream, text_of
        self.settings: dict[str, Callable[[Token], None]] = {
            "sisetup": lambda token: self._set_up(token, self._stream.text_argument()),
            "PassOptionsToPackage": self._pass_options,
            "nprounddigits": lambda token: self._set_up(
                token, as_text([token, *self._stream.argument()])
            ),
        }

    def load(self, command: Token, packages: list[str], options: str) -> None:
        """A class hands its options to every package."""
        if command.text == "documentclass":
            options = ",".join(option for option in options.split(",") if "round-" in option)
        if command.text == "documentclass" or "siunitx" in packages:
            self._set_up(command, options)

    def set(self, token: Token) -> None:
        given = siunitx.options(as_text(self._stream.optional() or []))
        settings, page = self._engine.groups[-1].numbers | given, self._engine.page
        for code in siunitx.COMMANDS[token.text]:
            if code == "-":
                page.gaps.append((page.length, "unit"))  # siunitx may repeat it here
                page.write(" to ", token.origin)
                continue
            prefix = self._stream.optional() if code == "u" else None
            argument = self._stream.argument()
            if code == "n":
                text = self._text_of(token, argument)
                text = self._number(token, text, settings, token.text != "numprint")
            else:
                text = f" {siunitx.unit(as_text(argument))}" + (" " if prefix else "")
            page.write(text, (argument or [token])[0].origin)

    def set_cell(self, first: Token, settings: siunitx.Options | None) -> bool:
        """Set the number that begins here, if its column may change it."""
        if settings is None or not (
            siunitx.rounds(settings) or siunitx.not_understood(settings, "")
        ):
            return False
        typed = [first]
        while (ahead := self._stream.peek()).is_char("-+.,()0123456789eE") or ahead.text == "pm":
            typed.append(next(self._stream))
        text = as_text(typed).replace("\\pm", "±")
        is_a_dash = not any(map(str.isdigit, text))
        self._engine.page.write(
            text if is_a_dash else self._number(first, text, settings), first.origin
        )
        return True

    def _number(
        self, token: Token, text: str, settings: siunitx.Options, is_ours: bool = True
    ) -> str:
        if key := siunitx.not_understood(settings, text):
            why = "is a setting that may change its digits"
            self._engine.page.in_doubt += (Doubt(key, why, token.origin, "value"),)
        return siunitx.number(text, settings) if is_ours else text

    def _pass_options(self, token: Token) -> None:
        options = self._stream.text_argument()
        self.load(token, self._stream.text_argument().split(","), options)

    def _set_up(self, token: Token, text: str) -> None:
        group, given = self._engine.groups[-1], siunitx.options(text)
        if doubts := self._engine.doubts_at(token):
            rounding = [key for key in given if key.startswith(("round-", "input-", "parse-"))]
            given |= {f"{key} under {doubts[-1].markup}": "" for key in rounding}
        group.numbers = group.numbers | given
