"""The switches of etoolbox and ifthen, put in terms of TeX's own \\newif."""

from collections.abc import Callable

from studylock.checks.manuscripts.latex.conditions import Conditions
from studylock.checks.manuscripts.latex.engine import Engine
from studylock.checks.manuscripts.latex.tokens import Token, as_text


class Switches:
    def __init__(self, engine: Engine, conditions: Conditions) -> None:
        self._stream, self._macros, self._conditions = engine.stream, engine.macros, conditions
        self.setters = (
            "toggletrue",
            "togglefalse",
            "booltrue",
            "boolfalse",
            "settoggle",
            "setbool",
            "setboolean",
        )
        made = (
            verb + kind for verb in ("new", "provide") for kind in ("toggle", "bool", "boolean")
        )
        self.commands: dict[str, Callable[[Token], None]] = {
            **dict.fromkeys(made, self._new),
            **dict.fromkeys(self.setters, self._set),
            **dict.fromkeys(
                ("iftoggle", "ifbool", "nottoggle", "notbool", "ifthenelse"), self._choose
            ),
        }

    def _name(self, command: Token) -> str:
        """Toggles have names of their own."""
        return "toggle:" * ("toggle" in command.text) + self._stream.text_argument().strip()

    def _new(self, command: Token) -> None:
        if (name := f"if{self._name(command)}") not in self._macros:
            self._stream.push(_macros(command, "newif", name))

    def _set(self, command: Token) -> None:
        name, value = self._name(command), "true" if "true" in command.text else "false"
        if command.text.startswith("set"):
            value = self._stream.text_argument().strip().lower()
        self._stream.push(_macros(command, name + value))

    def _choose(self, command: Token) -> None:
        if command.text == "ifthenelse":
            test = self._stream.argument()
            is_plain = test[:1] and test[0].text == "boolean" and as_text(test).count("{") == 1
            name = as_text(test[1:]).strip("{} ") if is_plain else None
        else:
            name = self._name(command)
        otherwise, end = _macros(command, "else", "fi")
        first, second = self._stream.argument(), self._stream.argument()
        if command.text.startswith("not"):
            first, second = second, first
        self._stream.push([*first, otherwise, *second, end])
        if name:
            self._stream.push(_macros(command, f"if{name}"))
        else:
            self._conditions.begin(command)


def _macros(command: Token, *names: str) -> list[Token]:
    return [command.derive("macro", name) for name in names]
