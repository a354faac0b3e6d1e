"""Seeded papers of the constructs that the LaTeX reader follows, held against pdflatex.

In each passage the reader must see the numbers that the PDF shows, or report a doubt. Given the PDF,
it must then accept exactly the numbers that are shown. Usage: generated_papers.py [PAPERS]
"""

import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pypdfium2

from studylock.checks.manuscripts.documents import Documents
from studylock.checks.manuscripts.pdf.comparing import Comparison
from studylock.checks.manuscripts.pdf.reading import read_pdf
from studylock.specs.folder import Folder

PASSAGES = 14
CLASSES = ["{article}", "[twocolumn]{article}", "[conference]{IEEEtran}", "{llncs}", "{elsarticle}"]
PREAMBLE = r"""
\usepackage{xcolor,booktabs,ifthen,etoolbox}
\newif\ifa \newif\ifb \newtoggle{t} \def\blind{0} \def\level{2}
\newcommand{\x}{#N}\newcommand{\y}{#N}\newcommand{\z}{\x}
\newcommand{\same}[1]{#1}\newcommand{\hide}[1]{}\newcommand{\second}[2][#N]{#1 or #2}
\newenvironment{shown}{}{}\newcolumntype{R}{S[round-mode=places,round-precision=1]}
"""
SIUNITX = [
    r"\usepackage{siunitx}",
    r"\usepackage{siunitx}\sisetup{detect-all,group-digits=false}",
    r"\usepackage[round-mode=places,round-precision=1]{siunitx}",
    r"\PassOptionsToPackage{round-mode=figures,round-precision=3}{siunitx}\usepackage{siunitx}",
    r"\usepackage{siunitx}\sisetup{round-mode=places,round-pad=false,minimum-decimal-digits=3}",
]
# #N is a new number, #M a macro, #C a condition, #D a change, #T more text and #F a file of it.
CONDITIONS = r"""
\iftrue ;\iffalse ;\ifa ;\ifb ;\if0\blind ;\if\blind1;\ifnum\level>1 ;\ifnum\level=3 ;\ifx\x\y ;\ifx\x\x
;\ifdefined\x ;\ifdefined\nothing ;\ifdim1pt<2pt ;\ifodd\level\relax ;\unless\ifa ;\ifcsname x\endcsname
"""
CHANGES = r"""
\renewcommand{#M}{#N};\def#M{#N};\gdef#M{#N};\providecommand{#M}{#N};\let\y\x ;\edef\y{\x};\atrue ;\afalse
;\global\btrue ;\bfalse ;\def\blind{1};\def\level{3};\toggletrue{t};\csdef{x}{#N};\csgdef{y}{#N}
;\expandafter\def\csname x\endcsname{#N};\makeatletter\@namedef{y}{#N}\makeatother ;\global\let\x\y
;\sisetup{round-mode=places,round-precision=2};\sisetup{round-mode=none};{#D};\begingroup#D\endgroup
;#C#D\fi ;#C#D\else#D\fi ;\iftoggle{t}{#D}{};\ifthenelse{1=2}{#D}{#D};\hide{#D};\same{#D};\mbox{#D}
"""
NUMBERS = r"""
#N;#N;#N;#M{};#M{};$#N$;\textbf{#N};\num{#N};\num{#M};\SI{#N}{\percent};\second{#N};\second[#N]{#M}
;\num[round-mode=figures,round-precision=2]{#N};\csname y\endcsname{};\phantom{#N};\textcolor{white}{#N}
;\textcolor{blue}{#M};$\mathbf{#N}$;\ensuremath{#M};$#N_{#N}$;#N\,$\pm$\,#N
"""
TEXTS = r"""
#T and #T;#T then #T;#D#T;#D#T;{#D#T} after #T;#C #T\fi{};#C #T\else{} #T\fi{};\same{#T};\hide{#T};\emph{#T}
;\iftoggle{t}{#T}{#T};\ifthenelse{\equal{a}{b}}{#T}{#T};\begin{shown}#D#T\end{shown} past #T;\input{#F}
"""
TABLES = r"""
\begin{tabular}{ll}one #D#T & two #T\\ three #T & four #M\end{tabular}
;\begin{tabular}{lRS[table-format=2.3]}\toprule one & #N & #N\\ two & {#N} & #N\\ \bottomrule\end{tabular}
;\begin{tabular}{l*{2}{S[round-mode=places,round-precision=2]}}one & #N & #M\\ \multicolumn{2}{l}{two} & #N\end{tabular}
"""
DECIMAL = re.compile(r"[0-9]+\.[0-9]+")
WORD_BEFORE = re.compile(r"[a-z]+[^a-z]*\Z")


class Paper:
    def __init__(self, seed, folder):
        self._random, self._folder = Random(seed), folder
        self.tags = ["q" + "".join(pair) + "q" for pair in product("bdgk", repeat=2)][
            : PASSAGES + 1
        ]
        style = self._fill(r"\ProvidesPackage{own}#D\DeclareOption{final}{#D}\ProcessOptions", 1)
        (folder / "own.sty").write_text(style.replace(r"\makeatother", ""))
        lines = [rf"\documentclass{self._random.choice(CLASSES)}", self._random.choice(SIUNITX)]
        lines += [
            self._fill(PREAMBLE),
            r"\pagestyle{empty}\begin{document}\pdfpagewidth=99cm\raggedright",
        ]
        if self._random.random() < 0.3:
            lines.insert(-1, rf"\usepackage[{self._random.choice(['', 'final'])}]{{own}}")
        for tag in self.tags[:-1]:
            text = self._pick(TABLES) if self._random.random() < 0.2 else "#T"
            lines.append(f"{tag} {self._fill(text)} ends.\n")
        (folder / "p.tex").write_text("\n".join([*lines, self.tags[-1], r"\end{document}"]))

    def _pick(self, choices):
        return self._random.choice(choices.strip("\n").split(";")).replace("\n", " ")

    def _fill(self, text, depth=0):
        def filled(slot):
            if slot[1] == "N":
                return f"{self._random.uniform(0, 99):.{self._random.randint(1, 3)}f}"
            if slot[1] == "M":
                return self._random.choice([r"\x", r"\y"])
            if slot[1] == "F":
                name = f"part{self._random.randrange(10**9)}"
                (self._folder / f"{name}.tex").write_text(self._fill("#T", depth + 1))
                return name
            if slot[1] == "D" and depth > 2:
                return self._fill(r"\def#M{#N}")
            if slot[1] == "T" and self._random.random() < depth / 3:
                word = "".join(self._random.choices("acehmnorstuvw", k=6))
                return self._fill(f"{word} {self._pick(NUMBERS)}")
            return self._fill(
                self._pick({"C": CONDITIONS, "D": CHANGES, "T": TEXTS}[slot[1]]), depth + 1
            )

        return re.sub("#([NMCDTF])", filled, text)


def shown_text(path):
    """By a route of its own: every character that is not white, with a space where sizes change."""
    text, raw = "", pypdfium2.raw
    for page in pypdfium2.PdfDocument(path):
        characters, size = page.get_textpage(), 0
        for index in range(characters.count_chars()):
            colour = [raw.c_uint() for _ in "rgba"]
            raw.FPDFText_GetFillColor(characters, index, *colour)
            size, before = raw.FPDFText_GetFontSize(characters, index), size
            is_white = all(channel.value == 255 for channel in colour)
            character = chr(raw.FPDFText_GetUnicode(characters, index))
            text += " " if is_white else " " * (size != before) + character
        text += "\n"
    return text


def passages(text, tags):
    starts = [text.index(tag) for tag in tags]
    return [range(start, stop) for start, stop in pairwise(starts)]


def anchor(page, number):
    return range(
        WORD_BEFORE.search(page.text, number.start - 80, number.start).start(), number.stop
    )


def trial(seed):
    """Counts of what happened, and a line for each fault."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        paper = Paper(seed, folder)
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "p.tex"]
        if subprocess.run(command, cwd=folder, capture_output=True).returncode:
            return Counter(not_compiled=1), []
        shown, pdf = shown_text(folder / "p.pdf"), read_pdf((folder / "p.pdf").read_bytes())
        documents = Documents(Folder(folder))
        page = documents.reading(documents.path("p.tex", folder))[0].page
    counts, faults, read = Counter(papers=1), [], page.text
    if lost := [tag for tag in paper.tags if tag not in read]:
        return counts, [f"{seed}: did not read {lost}"]
    comparison = Comparison(page, pdf)
    for ours, theirs in zip(passages(read, paper.tags), passages(shown, paper.tags), strict=True):
        printed = DECIMAL.findall(shown, theirs.start, theirs.stop)
        numbers = {
            range(*match.span()): match[0]
            for match in DECIMAL.finditer(read, ours.start, ours.stop)
        }
        doubted = {at for spans in page.doubted.values() for span in spans for at in span}
        certain = [number for span, number in numbers.items() if doubted.isdisjoint(span)]
        is_flagged = not doubted.isdisjoint(ours) or any(
            one.position in ours for one in page.unread
        )
        counts["in doubt" if is_flagged else "certain"] += 1
        if Counter(certain) - Counter(printed) or not (is_flagged or certain == printed):
            faults.append(f"{seed}: read {read[ours.start : ours.stop]!r}, and it prints {printed}")
        kept = [span for span in numbers if page.text[span.start] != " "]
        accepted = [numbers[span] for span in kept if comparison.shows(span, anchor(page, span))]
        if Counter(accepted) - Counter(printed) or not (is_flagged or accepted == printed):
            faults.append(
                f"{seed}: accepted {accepted} of {read[ours.start : ours.stop]!r}: {printed}"
            )
        erased = [span for span in numbers if span not in kept and read[span.start - 2] not in "xy"]
        if (Counter(printed) & Counter(map(numbers.get, erased))) - Counter(map(numbers.get, kept)):
            faults.append(f"{seed}: erased some of {printed} from {read[ours.start : ours.stop]!r}")
        counts["settled by the PDF"] += is_flagged and len(accepted) == len(kept)
    return counts, faults


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        trials = list(pool.map(trial, range(int(sys.argv[1]) if sys.argv[1:] else 400)))
    faults = [fault for _, found in trials for fault in found]
    print(*faults, dict(sum((counts for counts, _ in trials), Counter())), sep="\n")
    sys.exit(bool(faults))
