"""Faults in manuscripts. `@` in a text stands for a true accuracy."""

from studylock.checks.drill.catalogue import caught_by, harmless
from studylock.checks.drill.claim_faults import add_claim, append, printed
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.protocol_faults import PLANTED

MARKERS = {"md": "<!-- studylock: {} -->\n", "tex": "% studylock: {}\n"}
BEGIN, END = (MARKERS["md"].format(each) for each in ("begin", "end"))


def _write(copy: Copy, text: str, syntax: str = "md", name: str = PLANTED) -> str:
    text = text.replace("@", printed(copy)) if "@" in text else text
    (copy.folder.path / f"{name}.{syntax}").write_text(text, encoding="utf-8")
    return f"{name}.{syntax}"


def _anchored(copy: Copy, text: str, syntax: str = "md", header: str | None = None) -> str:
    file = _write(copy, text, syntax)
    add_claim(copy, judged=False, anchor={"file": file, "text": "{} of them", "header": header})
    return file


def _marked(copy: Copy, text: str, syntax: str = "md") -> None:
    file = _anchored(copy, MARKERS[syntax].format("begin") + text, syntax)
    append(copy, "manuscripts", {"path": file})


@harmless
def markup(copy: Copy) -> None:
    """markup around a true number."""
    _marked(
        copy, r"\def\best#1{\textbf{#1}}\vspace{2pt}It gets $\phantom{-}$\best{@} of them.", "tex"
    )


@caught_by("claims")
def manuscript(copy: Copy) -> None:
    """a number edited in the manuscript."""
    _anchored(copy, "It gets 7.0000 of them.")


@caught_by("claims")
def latex_sign(copy: Copy) -> None:
    """a minus sign in LaTeX markup."""
    _anchored(copy, r"It gets \textminus @ of them.", "tex")


@caught_by("claims")
def markdown_sign(copy: Copy) -> None:
    """a minus sign in Markdown markup."""
    _anchored(copy, "It gets &minus;**@** of them.")


@caught_by("claims")
def other_unit(copy: Copy) -> None:
    """a unit added by siunitx."""
    _anchored(copy, r"It gets \SI{@}{\percent} of them.", "tex")


@caught_by("claims")
def other_scale(copy: Copy) -> None:
    """a number scaled by a word."""
    _anchored(copy, "It gets @ million of them.")


@caught_by("claims")
def unseen(copy: Copy) -> None:
    """a true number that no reader sees."""
    _anchored(copy, r"It gets all.\iffalse It gets @ of them.\fi", "tex")


@caught_by("claims")
def swapped_headers(copy: Copy) -> None:
    """two headers of a table swapped."""
    _anchored(copy, "| F1 | Score |\n|-|-|\n| @ of them | |\n", header="Score | F1")


@caught_by("claims")
def unclaimed(copy: Copy) -> None:
    """a number with no claim in a marked section."""
    _marked(copy, "It gets @ of them, and an F1 of 0.99.")


@caught_by("claims")
def like_markup(copy: Copy) -> None:
    """a number with no claim, in what looks like markup."""
    _marked(copy, "It gets @ of them. For n<k it is 0.99, and for n>k less.")


@caught_by("claims")
def in_macro(copy: Copy) -> None:
    """a number with no claim, printed by a macro."""
    _anchored(copy, "\\def\\fscore{0.99}\n% studylock: begin\nIt gets @ of them: \\fscore.", "tex")


@caught_by("claims")
def in_input(copy: Copy) -> None:
    """a number with no claim, in an included file."""
    _marked(
        copy, rf"It gets @ of them. \input {_write(copy, '0.99', 'tex', 'planted-part')}", "tex"
    )


@caught_by("claims")
def unknown_macro(copy: Copy) -> None:
    """a macro that cannot be read, in a marked section."""
    _marked(copy, r"It gets @ of them, and an F1 of \fscore.", "tex")


@caught_by("claims")
def misspelt_marker(copy: Copy) -> None:
    """a misspelt marker."""
    _marked(copy, f"It gets @ of them.\n{END}<!-- studylock: start -->\nF1 is 0.99.")


@caught_by("claims")
def nobodys_section(copy: Copy) -> None:
    """a marker that names no study."""
    _marked(copy, f"It gets @ of them.\n{END}<!-- studylock: begin {PLANTED} -->\nF1 is 0.99.")


@caught_by("claims")
def unlisted_file(copy: Copy) -> None:
    """a marked file left out of `manuscripts`."""
    _anchored(copy, f"{BEGIN}It gets @ of them, and an F1 of 0.99.")


@caught_by("claims")
def empty_section(copy: Copy) -> None:
    """an emptied marked section."""
    append(copy, "manuscripts", {"path": _write(copy, f"{BEGIN}{END}It scores 0.99.\n")})


@caught_by("history", before=lambda copy: _anchored(copy, f"{BEGIN}Results.\nIt gets @ of them."))
def moved_marker(copy: Copy) -> None:
    """a marked section ended before its numbers."""
    _write(copy, f"{BEGIN}Results.\n{END}It gets @ of them.")
