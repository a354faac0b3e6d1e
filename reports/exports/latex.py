"""A table in LaTeX that fits the text of a page of `article`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from studylock.reports.blocks import Table
from studylock.reports.escaping import line

TEXT_WIDTH, GAP = 345.0, 8.0  # points
SIZES = {r"\small": 9.3, r"\footnotesize": 8.6, r"\scriptsize": 8.0}  # the em of each
FLOAT_LINES = 32  # past this, it may run over pages
CELL_CHARACTERS, WORD_CHARACTERS = 600, 12
SPECIAL = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a row's end, these would be its arguments
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}", "`": "{`}", '"': "''"},
    **{"†": r"\textdagger{}", "‡": r"\textdaggerdbl{}", "§": r"\S{}", "…": r"\dots{}"},
    **{"−": "$-$", "≠": r"$\neq$", "Δ": r"$\Delta$", "±": r"$\pm$", "×": r"$\times$"},
    **{"≤": r"$\leq$", "≥": r"$\geq$", "–": "--", "—": "---", "’": "'", "\u00a0": "~"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "ø": r"\o{}", "Ø": r"\O{}", "œ": r"\oe{}", "ł": r"\l{}"},
}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
OTHER_SCRIPTS = (
    "% XeLaTeX and LuaLaTeX set such a character, given a font. pdfLaTeX prints its code point.\n"
    r"\providecommand{\studychar}[2]{\ifdefined\Umathchar#2\else[#1]\fi}"
)


def escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", line(text))))


def _character(char: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if char in SPECIAL or char.isascii():
        return SPECIAL.get(char, char)
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return rf"\{ACCENTS[marks[0]]}{{{letter}}}"
    return rf"\studychar{{{ord(char):04X}}}{{{char}}}"


def _ems(text: str) -> float:
    """No less than its width in Computer Modern."""
    widths = (
        4.0 if "studychar" in _character(char) else
        1.03 if char in "WM@%…—" else
        0.34 if char in " .,:;'![]il" else
        0.5 if char.isdigit() else
        0.56 if char.islower() and char not in "mw" else 0.84
        for char in text
    )  # fmt: skip
    return sum(widths)


def _pieces(text: str, is_number: bool) -> list[str]:
    """A line may break after each."""
    words = re.findall(r"\S+ *", text)
    if is_number:
        return words
    parts = (part for word in words for part in re.findall(r"[^/_.-]+[/_.-]* *|[/_.-]+ *", word))
    cut = rf"[ -ɏ]{{1,{WORD_CHARACTERS}}} *|."
    return [each for part in parts for each in re.findall(cut, part)]


class Sheet:
    """Some columns of a table, with the width that each wants and the least that it can have."""

    def __init__(self, table: Table) -> None:
        self.table, self.numeric = table, table.numeric
        texts = ([line(cell or "") for cell in row] for row in table.rows)
        cut = (
            [t if len(t) <= CELL_CHARACTERS else f"{t[:CELL_CHARACTERS]}…" for t in r]
            for r in texts
        )
        self.cells = [[_pieces(each, False) for each in table.columns]]
        self.cells += ([*map(_pieces, row, self.numeric)] for row in cut)
        columns = list(zip(*self.cells, strict=True))
        self.wanted = [max(_ems("".join(cell)) for cell in each) for each in columns]
        self.least = [max((_ems(p) for cell in each for p in cell), default=0) for each in columns]

    def room(self, size: str) -> float:
        return (TEXT_WIDTH - GAP * (len(self.least) - 1)) / SIZES[size]

    def widths(self, size: str) -> list[float]:
        """In ems. Narrow columns get what they want first."""
        found, spare = list(self.least), self.room(size) - sum(self.least)
        order = sorted(range(len(found)), key=lambda at: self.wanted[at] - found[at])
        for left, at in zip(range(len(order), 0, -1), order, strict=True):
            found[at] += (more := min(self.wanted[at] - found[at], spare / left))
            spare -= more
        return found


def _sheets(table: Table) -> Iterator[Sheet]:
    """A table that is too wide is set in parts, each with the columns that name the rows."""
    sheet, size = Sheet(table), len(table.columns)
    if sum(sheet.least) * 1.1 <= sheet.room([*SIZES][-1]) or size == 1:
        yield sheet
        return
    keys = min([*sheet.numeric, True].index(True), 3, size - 2)
    middle = (keys + size + 1) // 2
    for own in range(keys, middle), range(middle, size):
        kept = [*range(keys), *own]
        rows = [[row[at] for at in kept] for row in table.rows]
        yield from _sheets(replace(table, columns=[table.columns[at] for at in kept], rows=rows))


def table_latex(table: Table, simulated: bool) -> str:
    parts = ["SIMULATED." * simulated, f"{table.title}.", table.caption, table.legend]
    caption = " ".join(filter(None, parts))
    more = " ".join(filter(None, [*parts[:2], "Further columns.", table.legend]))
    body = "".join(_set(each, more if at else caption) for at, each in enumerate(_sheets(table)))
    packages = "booktabs" + ",longtable" * (r"\begin{longtable}" in body)
    head = [rf"% Needs \usepackage{{{packages}}}", *[OTHER_SCRIPTS] * (r"\studychar" in body)]
    return "\n".join([*head, body])


def _breakable(pieces: list[str]) -> str:
    joints = ("" if each.endswith(" ") else r"\hspace{0pt}" for each in pieces[:-1])
    return "".join(
        escaped(each) + joint for each, joint in zip(pieces, [*joints, ""], strict=False)
    )


def _set(sheet: Sheet, caption: str) -> str:
    size = next((each for each in SIZES if sum(sheet.wanted) <= sheet.room(each)), [*SIZES][-1])
    widths = sheet.widths(size)
    wraps = [width < wanted - 1e-9 for width, wanted in zip(widths, sheet.wanted, strict=True)]
    columns = "".join(
        f"p{{{width * SIZES[size]:.1f}pt}}" if wrapped else "lr"[numeric]
        for width, wrapped, numeric in zip(widths, wraps, sheet.numeric, strict=True)
    )

    def row(cells: list[list[str]]) -> str:
        texts = (
            rf"\ragged{('right', 'left')[numeric]} {_breakable(cell)}"
            if wrapped
            else escaped("".join(cell))
            for cell, wrapped, numeric in zip(cells, wraps, sheet.numeric, strict=True)
        )
        return "  " + " & ".join(texts) + (r" \tabularnewline" if wraps[-1] else r" \\")

    plain = caption.isascii() and max(map(len, caption.split())) <= 30
    title = rf"\caption{{{escaped(caption) if plain else _breakable(_pieces(caption, False))}}}"
    head, *body = map(row, sheet.cells)
    setup, begin = rf"{size}\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}", f"{{@{{}}{columns}@{{}}}}"
    height = len(caption) / 50 + sum(
        max(
            ceil(1.3 * _ems("".join(c)) / w) if wrapped else 1
            for c, w, wrapped in zip(each, widths, wraps, strict=True)
        )
        for each in sheet.cells
    )
    if height <= FLOAT_LINES:
        opening = [r"\begin{table}", r"\centering", title, setup, rf"\begin{{tabular}}{begin}"]
        lines = [
            *opening,
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    else:
        header = [r"\toprule", head, r"\midrule"]
        lines = [
            rf"{{{setup}",
            rf"\begin{{longtable}}{begin}",
            rf"{title}\\",
            *header,
            r"\endfirsthead",
        ]
        lines += [*header, r"\endhead", *body, r"\bottomrule", r"\end{longtable}}"]
    return "\n".join([*lines, ""])
