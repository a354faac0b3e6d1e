"""A paper's front matter: the title, which is printed later than it is typed, and all around it.

Each publisher has its own commands for authors and affiliations. They need not be known, since all
that comes before the title and the abstract is apparatus.
"""

from studylock.checks.manuscripts.latex.engine import Engine
from studylock.checks.manuscripts.latex.macros import doubted
from studylock.checks.manuscripts.latex.tokens import Token
from studylock.checks.manuscripts.page import Doubt

STORED = {"title": "B", "subtitle": "B", "author": "A", "date": "A"}
"""The commands whose text waits for \\maketitle, and the signature's letter for each."""


class FrontMatter:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._page = engine, engine.page
        self._stored: dict[str, list[Token]] = {}
        self._start: int | None = None
        self.commands = dict.fromkeys(STORED, self._store) | {"maketitle": self.make_title}

    def begin(self) -> None:
        self._start = self._page.length if self._start is None else self._start

    def extend(self) -> None:
        """It reaches at least to here, unless the first section has begun."""
        if self._start is not None and not self._page.titles:
            self._page.regions.append((range(self._start, self._page.length + 1), True))

    def make_title(self, token: Token) -> None:
        self._page.write("\n", token.origin)
        self.extend()
        self._engine.stream.push([part for name in STORED for part in self._stored.pop(name, ())])

    def unprinted(self) -> list[Token]:
        """What no \\maketitle has printed. A class may print it by itself."""
        left = [token for name in STORED for token in self._stored.pop(name, ())]
        why = "is printed by no \\maketitle"
        return doubted(left, Doubt("\\title", why, left[0].origin, "branch")) if left else []

    def _store(self, token: Token) -> None:
        self._engine.stream.take("*")
        self._engine.stream.optional()
        tokens = token.group(STORED[token.text], self._engine.stream.argument())
        for section in self._page.open_sections:  # it stays marked, wherever it is printed
            begin, end = (f"studylock: {word} {section.study or ''}" for word in ("begin", "end"))
            tokens = [token.derive("comment", begin), *tokens, token.derive("comment", end)]
        doubts = self._engine.doubts_at(token)
        tokens = doubted([*tokens, token.derive("literal", "\n")], doubts[-1] if doubts else None)
        adds = doubts or token.text == "author"
        self._stored[token.text] = self._stored.get(token.text, []) * bool(adds) + tokens
