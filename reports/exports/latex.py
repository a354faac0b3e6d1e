"""A table in LaTeX that fits the text of a page of `article`."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from math import ceil

from studylock.reports.blocks import Cell, Table
from studylock.reports.escaping import line

TEXT_WIDTH, GAP = 345.0, 8.0  # points
SIZES = {r"\small": 9.3, r"\footnotesize": 8.6, r"\scriptsize": 8.0}  # the em of each
SMALLEST = r"\scriptsize"
RAGGED = {"l": "raggedright", "r": "raggedleft"}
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
    """No less than the text's width in Computer Modern."""
    return sum(map(_character_ems, text))


@cache
def _character_ems(char: str) -> float:
    if "studychar" in _character(char):
        return 4.0
    if char in "WM@%…—":
        return 1.03
    if char in " .,:;'![]il":
        return 0.34
    if char.isdigit():
        return 0.5
    return 0.56 if char.islower() and char not in "mw" else 0.84


def _pieces(text: str, is_number: bool) -> list[str]:
    """The text, split wherever a line may break."""
    words = re.findall(r"\S+ *", text)
    if is_number:
        return words
    parts = (part for word in words for part in re.findall(r"[^/_.-]+[/_.-]* *|[/_.-]+ *", word))
    cut = rf"[ -ɏ]{{1,{WORD_CHARACTERS}}} *|."
    return [piece for part in parts for piece in re.findall(cut, part)]


def _text(cell: Cell) -> str:
    text = line(cell or "")
    return text if len(text) <= CELL_CHARACTERS else f"{text[:CELL_CHARACTERS]}…"


class Sheet:
    """Some columns of a table, with the width that each wants and the least that it can have."""

    def __init__(self, table: Table) -> None:
        self.numeric = table.numeric
        self.cells = [[_pieces(heading, False) for heading in table.columns]]
        self.cells += ([*map(_pieces, map(_text, row), self.numeric)] for row in table.rows)
        columns = list(zip(*self.cells, strict=True))
        self.wanted = [max(_ems("".join(cell)) for cell in column) for column in columns]
        self.least = [max(map(_ems, chain(*column)), default=0) for column in columns]

    def room(self, size: str) -> float:
        return (TEXT_WIDTH - GAP * (len(self.least) - 1)) / SIZES[size]

    def widths(self, size: str) -> list[float]:
        """In ems. Narrow columns get what they want first."""
        widths, spare = list(self.least), self.room(size) - sum(self.least)
        order = sorted(range(len(widths)), key=lambda i: self.wanted[i] - widths[i])
        for left, i in zip(range(len(order), 0, -1), order, strict=True):
            more = min(self.wanted[i] - widths[i], spare / left)
            widths[i] += more
            spare -= more
        return widths


def _sheets(table: Table) -> Iterator[Sheet]:
    """A table that is too wide is set in parts, each with the columns that name the rows."""
    sheet, size = Sheet(table), len(table.columns)
    if sum(sheet.least) * 1.1 <= sheet.room(SMALLEST) or size == 1:
        yield sheet
        return
    keys = min([*sheet.numeric, True].index(True), 3, size - 2)
    middle = (keys + size + 1) // 2
    for half in range(keys, middle), range(middle, size):
        kept = [*range(keys), *half]
        rows = [[row[i] for i in kept] for row in table.rows]
        yield from _sheets(replace(table, columns=[table.columns[i] for i in kept], rows=rows))


def table_latex(table: Table, simulated: bool) -> str:
    title = f"SIMULATED. {table.title}." if simulated else f"{table.title}."
    body, caption = "", table.caption
    for sheet in _sheets(table):
        body += _typeset(sheet, " ".join(part for part in (title, caption, table.legend) if part))
        caption = "Further columns."
    if r"\studychar" in body:
        body = f"{OTHER_SCRIPTS}\n{body}"
    packages = "booktabs,longtable" if r"\begin{longtable}" in body else "booktabs"
    return f"% Needs \\usepackage{{{packages}}}\n{body}"


def _breakable(pieces: list[str]) -> str:
    joined = (
        escaped(piece) + ("" if piece.endswith(" ") else r"\hspace{0pt}") for piece in pieces[:-1]
    )
    return "".join([*joined, *map(escaped, pieces[-1:])])


def _typeset(sheet: Sheet, caption: str) -> str:
    size = next((size for size in SIZES if sum(sheet.wanted) <= sheet.room(size)), SMALLEST)
    widths = sheet.widths(size)
    wraps = [width < wanted - 1e-9 for width, wanted in zip(widths, sheet.wanted, strict=True)]
    aligns = ["r" if numeric else "l" for numeric in sheet.numeric]
    columns = "".join(
        f"p{{{width * SIZES[size]:.1f}pt}}" if wrapped else align
        for width, wrapped, align in zip(widths, wraps, aligns, strict=True)
    )

    def row(cells: list[list[str]]) -> str:
        texts = (
            rf"\{RAGGED[align]} {_breakable(cell)}" if wrapped else escaped("".join(cell))
            for cell, wrapped, align in zip(cells, wraps, aligns, strict=True)
        )
        return "  " + " & ".join(texts) + (r" \tabularnewline" if wraps[-1] else r" \\")

    plain = caption.isascii() and max(map(len, caption.split())) <= 30
    title = rf"\caption{{{escaped(caption) if plain else _breakable(_pieces(caption, False))}}}"
    head, *body = map(row, sheet.cells)
    setup, begin = rf"{size}\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}", f"{{@{{}}{columns}@{{}}}}"
    height = len(caption) / 50 + sum(
        max(
            ceil(1.3 * _ems("".join(cell)) / width) if wrapped else 1
            for cell, width, wrapped in zip(cells, widths, wraps, strict=True)
        )
        for cells in sheet.cells
    )
    header = [r"\toprule", head, r"\midrule"]
    if height <= FLOAT_LINES:
        lines = [r"\begin{table}", r"\centering", title, setup, rf"\begin{{tabular}}{begin}"]
        lines += [*header, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    else:
        lines = [rf"{{{setup}", rf"\begin{{longtable}}{begin}", rf"{title}\\"]
        lines += [*header, r"\endfirsthead", *header, r"\endhead"]
        lines += [*body, r"\bottomrule", r"\end{longtable}}"]
    return "\n".join([*lines, ""])
