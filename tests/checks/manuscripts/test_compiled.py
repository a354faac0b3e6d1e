"""The compiled PDF as the judge of what is printed, and the publishers' templates."""

import shutil
import subprocess
from pathlib import Path

import pytest
from papers import NEEDS_LATEX, audited, claim, compiled, rules, table
from samples import edit, write

pytestmark = [NEEDS_LATEX, pytest.mark.usefixtures("paper_study")]
CLAIM, LISTED = claim("p.tex"), {"path": "p.tex"}
WITH_PDF = LISTED | {"pdf": "p.pdf"}
TABLE = r"\begin{tabular}{lr}Model & Accuracy \\ Old & 0.833 \\ New & 0.783 \end{tabular}"


def paper(text, preamble="", kind="{article}"):
    lines = [
        rf"\documentclass{kind}",
        preamble,
        "% studylock: begin",
        r"\begin{document}",
        text,
        r"\end{document}",
    ]
    return compiled(write("study/p.tex", "\n".join(lines)))


@pytest.mark.parametrize(
    ("preamble", "text", "is_printed"),
    [
        ("", r"\ifx\one\two It gets 83.3\% of them.\fi Done.", True),
        (r"\def\one{a}", r"\ifx\one\two It gets 83.3\% of them.\fi Done.", False),
        (r"\def\one{a}", r"It gets \ifx\one\two 93.3\else 83.3\fi\% of them.", True),
        (r"\def\one{a}", r"It gets \ifx\one\two 83.3\else 93.3\fi\% of them.", False),
        ("", r"\ifdim 1pt<2pt It gets 83.3\% of them.\fi", True),
        (r"\usepackage{etoolbox}\def\s{83.3}\robustify\s\csundef{t}\appto\s{}", r"It gets \s\% of them.", True),
        (r"\usepackage{etoolbox}\def\s{83.3}\csdef{s}{93.3}", r"It gets \s\% of them.", False),
        (r"\usepackage{siunitx}\sisetup{minimum-decimal-digits=1}", r"It gets \num{83.3}\% of them.", True),
        (r"\usepackage{siunitx}\sisetup{minimum-decimal-digits=2}", r"It gets \num{83.3}\% of them.", False),
        (r"\usepackage{xcolor}", r"It gets \textcolor{white}{83.3}\% of them.", False),
    ],
)  # fmt: skip
def test_the_pdf_settles_a_doubt(preamble, text, is_printed):
    paper(text, preamble)
    assert audited([CLAIM], LISTED)
    assert bool(audited([CLAIM], WITH_PDF)) != is_printed


def test_a_doubt_names_its_cause_and_its_cure():
    paper(r"\ifx\one\two It gets 83.3\% of them.\fi")
    assert audited([CLAIM]) == [("certain", r"that \ifx has a condition that cannot be worked out")]


def test_an_unclaimed_number_in_a_printed_branch_is_not_lost():
    paper(r"It gets 83.3\% of them. \ifdim 7.25pt>2pt Its recall is 0.99.\fi{} Done.")
    assert audited([CLAIM], WITH_PDF) == [("covered", "none for 0.99")]


@pytest.mark.parametrize(
    ("stale", "claims"),
    [
        (r"It gets 93.3\% of them, and it misses 83.3\%.", [CLAIM]),
        (r"It gets $-$83.3\% of them.", [CLAIM]),
        (r"It gets $<$ 83.3\% of them.", [CLAIM]),
        (r"It gets 83.33\% of them.", [CLAIM]),
        (TABLE.replace("Old & 0.833", "Old & 0.783").replace("New & 0.783", "New & 0.833"), [table("p.tex")]),
    ],
)  # fmt: skip
def test_a_stale_pdf_fails(stale, claims):
    text = TABLE if "tabular" in stale else r"It gets 83.3\% of them."
    paper(stale)
    edit("study/p.tex", stale, text)
    assert rules(audited(claims, WITH_PDF)) == {"compiled"}
    paper(text)
    assert not audited(claims, WITH_PDF)


@pytest.mark.parametrize(("content", "said"), [(None, "compile it first"), (b"", "PDFium"), (b"%PDF-1.5 cut", "PDFium")])  # fmt: skip
def test_a_pdf_that_cannot_be_read_fails(content, said):
    write("study/p.tex", "% studylock: begin\nIt gets 83.3\\%.")
    if content is not None:
        Path("study/p.pdf").write_bytes(content)
    [(rule, found)] = audited([CLAIM], WITH_PDF)
    assert rule == "compiled" and said in found


def test_fonts_with_no_map_are_named_as_the_cause():
    paper(r"It gets: (83.3\%) of them.", r"\usepackage[T1]{fontenc}\pdfmapfile{}")
    [(rule, found)] = audited([claim("p.tex", "gets: ({})")], WITH_PDF)
    assert rule == "compiled" and "lmodern" in found


def test_line_numbers_floats_and_notes_do_not_hide_a_number():
    filler = "Some words to fill the column with. " * 40
    sentence = (
        r"As Table~\ref{t} and others \cite{a} show\footnote{A note.}, it gets 83.3\% of them."
    )
    floating = rf"\begin{{table}}[t]\caption{{Scores.}}\label{{t}}{TABLE}\end{{table}}"
    text = "\n\n".join([filler + sentence, floating] + [filler + sentence] * 8)
    paper(text, r"\usepackage{lineno}\linenumbers", "[twocolumn]{article}")
    assert not audited([CLAIM, table("p.tex")], WITH_PDF)


ABSTRACT = r"\begin{abstract}It gets 83.3\% of them.\end{abstract}"
TITLE_PAGES = {
    "IEEEtran": r"""\title{A Study\thanks{Funded by grant 20-1234.}}
        \author{\IEEEauthorblockN{1\textsuperscript{st} Author}\IEEEauthorblockA{\textit{Dept. 4}\\
        10115 Berlin}\and\IEEEauthorblockN{2\textsuperscript{nd} Author}}\maketitle ABSTRACT
        \begin{IEEEkeywords}5G, 3D vision\end{IEEEkeywords}""",
    "llncs": r"""\title{A Study}\titlerunning{Study}\author{First\inst{1}\orcidID{0000-1111-2222-3333}
        \and Second\inst{2,3}}\authorrunning{F. et al.}\institute{Lab, NJ 08544 \email{a1@example.org}
        \and Street 17, 69121 Town}\maketitle
        \begin{abstract}It gets 83.3\% of them.\keywords{One \and 2 more}\end{abstract}""",
    "elsarticle": r"""\begin{frontmatter}\title{A Study\tnoteref{t1}}\tnotetext[t1]{Grant 1234.}
        \author[1]{First\corref{cor1}}\ead{a1@example.org}\cortext[cor1]{Corresponding author}
        \affiliation[1]{organization={Lab},addressline={Street 29},postcode={1043 NX}} ABSTRACT
        \begin{keyword}one \sep two \MSC 62H30\end{keyword}\end{frontmatter}""",
    "acmart": r"""\title{A Study}\author{First}\orcid{1234-5678-9012}\email{a1@example.org}
        \affiliation{\institution{Lab 7}\city{Town}\country{Land}\postcode{43017-6221}} ABSTRACT
        \ccsdesc[500]{Computing methodologies~Machine learning}\keywords{one, 2 more}\maketitle""",
    "article": r"""\title{A Study}\author{First \\ Lab 7 \And Second \\ Room 12}\maketitle ABSTRACT""",
}
VENUE = r"""\ProvidesPackage{venue}\newif\ifvenue@final\DeclareOption{final}{\venue@finaltrue}
\ProcessOptions\setlength\columnsep{0.6cm}\twocolumn\newlength\titlebox\setlength\titlebox{5cm}
\def\And{\end{tabular}\hss\egroup\hbox to 0pt\bgroup\hss\begin{tabular}[t]{c}\bf}
\def\maketitle{\par\begingroup\twocolumn[\@maketitle]\@thanks\endgroup\let\maketitle\relax}
\def\@maketitle{\vbox to\titlebox{\centering{\Large\bf\@title\par}\vskip 0.2in plus 1fil
  \ifvenue@final\hbox to 0pt\bgroup\hss\begin{tabular}[t]{c}\@author\end{tabular}\hss\egroup
  \else Anonymous submission 42\fi}}
\renewenvironment{abstract}{\centerline{\large\bf Abstract}\begin{list}{}{\setlength{\leftmargin}{0.6cm}}
  \item[]\@setsize\normalsize{12pt}\xpt\@xpt}{\end{list}}
\def\section{\@startsection{section}{1}{\z@}{-2.0ex plus -0.5ex}{1.5ex}{\large\bf\raggedright}}
"""


@pytest.mark.parametrize("kind", TITLE_PAGES)
def test_a_right_paper_passes_in_a_template_and_a_wrong_one_fails(kind):
    front = TITLE_PAGES[kind].replace("ABSTRACT", ABSTRACT)
    body = rf"\section{{Results}}\begin{{table}}\caption{{Scores.}}{TABLE}\end{{table}} The end."
    Path("study/venue.sty").write_text(VENUE)
    preamble = r"\usepackage[final]{venue}" * (kind == "article")
    paper(front + body, preamble, f"{{{kind}}}")
    claims = [CLAIM, table("p.tex")]
    assert audited(claims, LISTED) == []
    shutil.copy(subprocess.check_output(["kpsewhich", f"{kind}.cls"], text=True).strip(), "study")
    assert audited(claims, LISTED) == audited(claims, WITH_PDF) == []
    edit("study/p.tex", "of them.", "of them, and an F1 of 0.99 on 12 sets.")
    assert audited(claims, LISTED) == [("covered", "none for 0.99"), ("covered", "none for 12")]


@pytest.mark.parametrize(
    ("preamble", "number", "keys"),
    [
        ("", r"83\% (95\% CI \SIrange{72}{91}{\percent})", {"interval": "wilson"}),
        (r"\sisetup{separate-uncertainty}", r"\num{0.833(49)}", {"spread": "se"}),
        (r"\newtoggle{a}\toggletrue{a}", r"\iftoggle{a}{83.3}{91.2}\%", {}),
        (r"\newbool{a}\setbool{a}{false}", r"\ifbool{a}{91.2}{83.3}\%", {}),
        (r"\providetoggle{a}{\global\toggletrue{a}}", r"\nottoggle{a}{91.2}{83.3}\%", {}),
        (r"\newboolean{a}", r"\ifthenelse{\boolean{a}}{91.2}{83.3}\%", {}),
    ],
)
def test_the_source_and_the_pdf_agree(preamble, number, keys):
    paper(f"It gets {number} of them.", r"\usepackage{siunitx,etoolbox,ifthen}" + preamble)
    assert audited([CLAIM | keys], LISTED) == audited([CLAIM | keys], WITH_PDF) == []


def test_a_heading_with_two_scripts_is_no_false_alarm():
    heading = r"$A_1^{\mathrm{all}}$"
    paper(TABLE.replace("Accuracy", heading))
    assert audited([table("p.tex", {heading: {"metric": "accuracy"}})], WITH_PDF) == []


def test_a_pdf_with_other_headings_is_stale():
    paper(TABLE.replace("Accuracy", "Recall"))
    edit("study/p.tex", "Recall", "Accuracy")
    assert audited([table("p.tex")], WITH_PDF) == [("compiled", "others")]
