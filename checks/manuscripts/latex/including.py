"""The commands that read another file."""

from studylock.checks.manuscripts.latex.tokens import Token, typed
from studylock.checks.manuscripts.latex.typesetter import Typesetter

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


def include(latex: Typesetter, command: Token) -> None:
    if command.text in IMPORTING:
        latex.stream.take("*")
        name = "/".join(latex.path(command, latex.stream.argument()) for _ in range(2))
    elif latex.stream.optional() is not None or latex.stream.peek().kind != "char":
        name = latex.path(command, latex.stream.argument())
    else:
        name = ""
        while latex.stream.peek().kind == "char":
            name += next(latex.stream).text
    if problem := latex.engine.include(command, name.strip('"')):
        latex.engine.cannot_read(command, problem)


def package(latex: Typesetter, command: Token) -> None:
    latex.stream.optional()
    names = typed(latex.stream.argument()).split(",")
    if command.text == "documentclass" and len(latex.engine.files) > 1:  # a subfile's preamble
        return latex.engine.skip_until("\\begin{document}")
    for name in reversed(names):  # one that is not here is TeX's own
        latex.engine.include(command, name.strip(), PACKAGES[command.text])
