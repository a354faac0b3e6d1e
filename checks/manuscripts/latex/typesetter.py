"""What a family of LaTeX's commands may ask of the reader that calls it."""

from typing import Protocol

from studylock.checks.manuscripts.latex.engine import Engine, Group
from studylock.checks.manuscripts.latex.tokens import Stream, Token
from studylock.checks.manuscripts.page import File, Page


class Typesetter(Protocol):
    page: Page
    engine: Engine
    stream: Stream
    groups: list[Group]

    @property
    def environment(self) -> Group: ...

    def set(self, token: Token) -> None: ...

    def space(self, token: Token) -> None: ...

    def apply(self, signature: str, at: Token) -> list[Token]: ...

    def seen(self, file: File, tokens: list[Token]) -> Page: ...

    def path(self, at: Token, tokens: list[Token]) -> str: ...
