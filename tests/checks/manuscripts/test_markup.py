"""What a reader sees decides, however it is typed."""

# ruff: noqa: RUF001

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import MARKERS

import studylock
from studylock.checks.gates import manuscripts
from studylock.checks.inspection import Inspection
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents
from studylock.checks.manuscripts.latex.reader import Latex
from studylock.checks.manuscripts.markdown import Markdown
from studylock.checks.manuscripts.page import File, Page
from studylock.specs import limits
from studylock.specs.claim_files import ClaimSet, Stated
from studylock.specs.claims import Claim, Manuscript
from studylock.specs.errors import Place
from studylock.specs.folder import Folder
from studylock.specs.scoring import Scoring

in_any_folder = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300
)


def problems(syntax, text, printed, anchor="gets {}", ignore=None):
    name, place = f"a.{syntax}", Place(Path("claims.yaml"), 1)
    Path(name).write_text(f"{MARKERS[syntax].format('begin')}\n{text}\n", encoding="utf-8")
    claim = Claim(id="a", metric="accuracy", printed=printed, anchor={"file": name, "text": anchor})
    claims = ClaimSet(
        [Stated(claim, False, place)], [(Manuscript(path=name, ignore=ignore), place)]
    )
    inspection = Inspection(None, None)
    folder = Folder(Path())
    context = SimpleNamespace(
        folder=folder,
        claims=claims,
        manuscripts=Manuscripts(Documents(folder), claims),
        protocol=SimpleNamespace(scoring=Scoring()),
        outcomes=[],
    )
    manuscripts.inspect(context, inspection)
    return [(each.rule.name, each.found) for each in inspection.checks if not each.holds]


def cases(syntax, lines):
    """Each line: the claim's number, the text, and the anchor if it is not `gets {}`."""
    found = [line.strip().replace("↵", "\n").split(" :: ") for line in lines.strip().split("\n")]
    return [
        pytest.param(syntax, printed, text, anchor, id=text) for printed, text, *anchor in found
    ]


RIGHT = cases(
    "tex",
    r"""
    83.3% :: gets $\mathbf{83.3}\,\%$ of them
    83.3% :: gets \underline{\textit{83}}.3~\%
    83.3% :: gets \qty[detect-all]{83.3}{\percent}
    83.3% :: gets \SI{83.3}{\%}
    83.3% :: gets \num[round-mode=places,round-precision=1]{83.333}\%
    83.3% :: \sisetup{round-mode=figures,round-precision=3}gets \SI{83.333}{\percent}
    83.3% :: gets \num{83,3} per cent
    83.3% :: gets \phantom{0}83.3\%\rlap{$^\dagger$}
    83.3% :: gets 83.3\%\footnote{On GPT-4 and Llama-3.1-8B, see \S\ref{s:2} and \citep[p.~5]{a1}.}
    83.3% :: \def\pct#1{#1\%}gets \pct{83.3}
    83.3% :: \newcommand\res[2][\%]{#2#1}gets \res{83.3}
    83.3% :: \NewDocumentCommand{\res}{O{\%} m}{#2#1}gets \res{83.3}
    83.3% :: \def\a{83.3}\let\b\a\def\a{1}gets \b\%
    83.3% :: \def\a{83.3}{\def\a{99.9}}gets \a\%
    83.3% :: \newif\ifold\oldfalse gets \ifold 99.9\else 83.3\fi\%
    83.3% :: gets 83.3\% \iffalse 1 \iftrue 2 \fi 3 \fi
    83.3% :: gets 83.3\% \begin{comment} 99.9 \end{comment} \if0 12 \fi
    83.3% :: gets 83.%↵  3\%
    83.3% :: \vskip -2.5pt plus 1fil\scalebox{0.8}{gets \raisebox{1ex}[0pt]{83.3\%}}\tabcolsep=3pt
    83.3% :: \includegraphics[width=0.5\linewidth]{fig2}\href{http://a.org/%20/7}{gets} 83.3\%
    83.3% :: \newenvironment{res}[1]{#1}{\%}\begin{res}{gets} 83.3\end{res}
    83.3% :: \newcommand{\m}{XT\xspace}\m gets 83.3\% with $F_1$ and $R^2$ :: \m gets {}
    83.3% :: \begin{tabular}{l@{\hspace{2pt}}p{2cm}}\cmidrule(lr){1-2}\rowcolor{gray!10}\multirow{2}{*}{gets} & \multicolumn{1}{c}{83.3\%}\\[2pt]\end{tabular}
    0.83 :: \begin{tabular}{lll}Ours & -- & 0.83\end{tabular} :: Ours & -- & {}
    -0.050 :: gets $-$0.050
    -0.050 :: gets --0.050
    -0.050 :: gets \num{-0.050}
    -0.050 :: gets \llap{$-$}0.050
    -0.050 :: gets $-5.0\cdot 10^{-2}$
    -0.050 :: gets \num{-5.0e-2}
    5,400 :: gets $5{,}400$
    5,400 :: gets 5\,400
    60k :: gets 60 thousand
    0.83 [0.80, 0.86] :: gets $0.83\ [0.80,0.86]$
    0.80 to 0.86 :: gets \numrange{0.80}{0.86}
    50/60 :: gets $\frac{50}{60}$
    0.83 [0.80, 0.86] :: gets $0.83_{[0.80, 0.86]}$
    83.3% :: \begin{enumerate}\item[1.] gets 83.3\%, \eg $\arg\max \Pr$\end{enumerate}
    83.3% :: \def\a{1}\AtBeginDocument{\def\a{83.3}}\begin{document}gets \a\%
    83.3% :: \newcolumntype{C}[1]{>{\centering\arraybackslash}p{#1}}\begin{tabular}{lC{2cm}}gets & 83.3\%\end{tabular}
    291 ms :: gets \SI{291}{\milli\second}
    """,
) + cases(
    "md",
    r"""
    83.3% :: gets ***83.3***&#37;
    83.3% :: gets `83.3%`
    83.3% :: gets <b>83.3</b>&nbsp;%
    83.3% :: gets [83.3%](runs/2026/7.csv "run 7")
    83.3% :: gets [83.3%][1]↵↵[1]: https://example.org/99.9
    83.3% :: gets $83.3\%$
    83.3% :: gets $`\mathbf{83.3}\%`$
    83.3% :: gets 83.3%[^1] <!-- 79%↵and 80% --> <https://example.org/3>↵↵[^1]: With GPT-3.5.
    83.3% :: gets 83.3%<sup>1</sup> with Qwen2.5-0.5B and Mistral-v0.3
    83.3% :: gets ８３．３％
    83.3% :: gets 83·3 percent
    83.3% :: > - It gets↵>   83.3%
    83.3% :: 1. First↵↵```↵make↵```↵↵2. It gets 83.3%
    83.3% :: # 1 Design↵## 1.1 Tickets↵## 2.1 Results↵gets 83.3%
    83.3% :: <table><tr><td width="20">gets</td><td colspan=2>83.3%</td></tr></table>
    83.3% :: <p align="center"><img src="a1.png" width="400"><br>gets 83.3%</p>
    83.3% :: Accuracy—83.3% overall :: {} overall
    83.3% :: Accuracy - 83.3% overall :: Accuracy - {}
    83.3% :: 准确率为83.3%。 :: 为{}
    83.3% :: - 83.3% overall :: {} overall
    -5.0 points :: gets minus 5.0 pp
    -5.0 points :: gets &#8722;5.0 %-points
    0.00048 :: gets 4.8 × 10⁻⁴
    0.00048 :: gets 4.8&times;10<sup>-4</sup>
    1.2 million :: gets 1.2M
    USD 0.28 :: gets \$0.28
    eight :: gets Eight
    """,
)
WRONG = cases(
    "tex",
    r"""
    0.050 :: $-$0.050 more :: {} more
    0.050 :: $-\,\mathbf{0.050}$ more :: {} more
    0.050 :: \textendash0.050 more :: {} more
    0.050 :: a gain of $-$0.050 :: of $-${}
    0.050 :: \newcommand{\less}[1]{$-#1$}gets \less{0.050}
    0.050 :: gets \num{-0.050}
    0.050 :: gets \minus0.050
    -0.050 :: gets \hphantom{$-$}0.050
    0.833 :: gets $0.833\times10^{2}$
    0.833 :: gets \num{0.833e1}
    0.833 :: gets \qty{0.833}{\%}
    0.833 :: gets $\sqrt{0.833}$
    0.833 :: gets \num[round-mode=places]{0.833}
    0.833 :: \begin{tabular}{lS[round-mode=places,round-precision=1]}gets & 0.833\end{tabular}
    0.833 :: \begin{tabular}{lr<{\%}}gets & 0.833\end{tabular}
    0.833 :: \begin{tabular}{l>{$-$}r}gets & 0.833\end{tabular}
    0.833 :: \newcolumntype{P}{c<{\%}}\begin{tabular}{lP}gets & 0.833\end{tabular}
    0.833 :: \begin{tabular}{lS[table-format=1.1,table-auto-round]}gets & 0.833\end{tabular}
    0.833 :: \begin{tabular}{lc<{\,ms}}gets & 0.833\end{tabular}
    0.833 :: $\leq$ 0.833 more :: {} more
    5,400 :: gets \num{5,400}
    60 :: gets 60\,000
    60 :: gets $60^2$
    60 :: gets 60\textsc{k}
    60 :: gets 60~billion
    0.29 :: gets \SI{0.29}{\micro\second}
    0.29 :: gets 0.29 minutes
    83.3% :: gets \sout{83.3\%}
    83.3% :: gets 9\textbf{83.3}\%
    83.3% :: gets $83.3 1\%$
    83.3% :: gets $83.3\%_{\pm0.2}$
    83.3% :: gets 83.3\% and \result{f1}
    83.3% :: gets 83.3\% and \verb|99.9%|
    83.3% :: gets 83.3\%\begin{verbatim}↵% 99.9↵\end{verbatim}
    83.3% :: gets 83.3\%\footnote{F1 is 99.9.}
    83.3% :: gets 83.3\%\\% 1↵\begin{description}\item[99.9] F1\end{description}
    83.3% :: gets 83.3\% \href{http://a.org/%20}{99.9}
    83.3% :: gets 83.3\% \import{no/}{where}
    83.3% :: gets 83.3\% \pgfplotstabletypeset{results.csv}
    83.3% :: \def\a{83.3}\renewcommand{\a}{93.3}gets \a\%
    83.3% :: \def\a{83.3}{\gdef\a{93.3}}gets \a\%
    83.3% :: \def\a{93.3}\providecommand{\a}{83.3}gets \a\%
    83.3% :: \def\a{93.3}\edef\b{\a}\def\a{83.3}gets \b\%
    83.3% :: \newcommand{\hide}[1]{}No.\hide{gets 83.3\%}
    83.3% :: No.\begin{comment}gets 83.3\%\end{comment}
    83.3% :: No.\end{document}gets 83.3\%
    83.3% :: \newif\ifnew No.\ifnew gets 83.3\%\fi
    83.3% :: \ifx\a\b gets 83.3\%\fi
    83.3% :: \def\a{\a}gets 83.3\%\a
    83.3% :: gets 83.3\% \label{a 99.9
    83.3% :: gets 83.3\%↵% studylock: end↵% studylok: begin↵99.9
    83.3% :: gets 83.3\%↵% studylock: end↵% studylock begin↵99.9
    """,
) + cases(
    "md",
    r"""
    5.0 :: a &ndash;5.0 change :: {} change
    5.0 :: a -**5.0** change :: {} change
    5.0 :: a \-5.0 change :: {} change
    5.0 :: a － 5.0 change :: {} change
    5.0 :: a —5.0 change :: {} change
    5.0 :: a $-5.0$ change :: {} change
    5.0 :: a minus 5.0 change :: {} change
    5.0 :: a -​5.0 change :: a -{} change
    60 :: gets 60K
    60 :: gets 60 M
    60 :: gets 60m
    60 :: gets 60bn
    60 :: gets 60 thousand :: gets {} thousand
    60 :: gets 60½
    60 :: gets 60²
    60 :: gets 60万
    60 :: gets 60 (thousands)
    83.3% :: gets 83.3%p
    83.3% :: gets 83.3% ![F1](https://img.shields.io/badge/F1-93.3%25-green)
    83.3% :: gets 83.3%[^a]↵<!-- studylock: end -->↵↵[^a]: Really 93.3%.
    83.3% :: gets 83.3%↵<!-- studylock: end -->↵↵[//]: # (studylock: begin)↵↵99.9
    83.3% :: gets 83.3% in sub-100 ms
    0.83 [0.80, 0.86] :: gets 0.83 (99% CI 0.80–0.86)
    eight :: gets eight hundred
    eight :: twenty-eight right :: {} right
    twenty :: gets twenty-eight
    0.833 :: gets 0.833 percent
    0.833 :: gets 0.833&percnt;
    0.833 :: gets 0.833‰
    0.833 :: gets 0.833·10³
    5.0% :: gets 5.0% points
    83.3% :: gets ~~83.3%~~
    83.3% :: gets <del>83.3%</del>
    83.3% :: No. <span hidden>gets 83.3%</span>
    83.3% :: No.↵↵[//]: # (gets 83.3%)
    83.3% :: gets 83.3%, and &#57;&#57;
    83.3% :: gets 83.3%, and ９９
    83.3% :: gets 83.3%, and F1-99.9
    83.3% :: gets 83.3%, and approx0.99
    83.3% :: gets 83.3%, and top-99%
    83.3% :: gets 83.3% [0,99]
    83.3% :: gets 83.3%[^a]↵↵[^a]: 99.9%
    83.3% :: gets 83.3% ![F1 99.9](badge.svg)
    83.3% :: gets 83.3% <img alt="F1 99.9" src="a.svg">
    83.3% :: gets 83.3% (a list](99.9)
    83.3% :: gets 83.3%↵```↵<!-- studylock: end -->↵```↵99.9
    83.3% :: gets 83.3%↵↵    99.9
    83.3% :: gets 83.3%↵↵$$↵F = 99.9↵$$
    83.3% :: gets 83.3%↵<details><summary>More</summary>99.9</details>
    83.3% :: gets 83.3%↵## 9.5 Points Better
    83.3% :: gets 83.3%↵## 3 Errors Remain
    83.3% :: gets 83.3%. Errors:↵↵7. That is few.
    83.3% :: gets 83.3%↵<!-- studylock: end -->↵<!-- Study-Lock: begin -->↵99.9
    """,
)


@pytest.mark.parametrize(("syntax", "printed", "text", "anchor"), RIGHT)
def test_a_right_number_passes_however_it_is_typed(syntax, printed, text, anchor):
    assert problems(syntax, text, printed, *anchor) == []


@pytest.mark.parametrize(("syntax", "printed", "text", "anchor"), WRONG)
def test_a_wrong_or_unclaimed_number_fails_however_it_is_typed(syntax, printed, text, anchor):
    assert problems(syntax, text, printed, *anchor)


def test_a_macro_that_prints_no_result_can_be_ignored():
    text = r"\method{} gets 83.3\%"
    assert problems("tex", text, "83.3%") == [
        ("readable", r"that \method is not defined in these files, or not readably")
    ]
    assert problems("tex", text, "83.3%", ignore=[r"\method"]) == []


@pytest.mark.parametrize(("level", "found"), [(95, []), (99, [("worded", "a level of 99%")])])
def test_ignoring_an_intervals_level_does_not_excuse_a_wrong_one(level, found):
    text = f"gets 0.83 ({level}% CI 0.80–0.86)"
    assert problems("md", text, "0.83 [0.80, 0.86]", ignore=[f"{level}% CI"]) == found


@pytest.mark.parametrize(
    "preamble",
    [
        r"\InputIfFileExists{new.tex}{}{}",
        r"\IfFileExists{new.tex}{\input{new}}{}",
        r"\AtBeginDocument{\renewcommand{\acc}{93.3}}",
        r"\iftoggle{final}{\def\acc{93.3}}{}",
        r"\ifthenelse{1=1}{}{\finaltrue}",
        r"\csdef{acc}{93.3}",
        r"\expandafter\def\csname acc\endcsname{93.3}",
        r"\preto\acc{-}",
        r"\setboolean{final}{true}",
        r"\usepackage[final]{options}",
        r"\usepackage{rounding}",
        "",
    ],
)
def test_a_value_that_the_preamble_may_have_changed_is_not_taken_as_it_was(preamble):
    Path("new.tex").write_text(r"\def\acc{93.3}")
    Path("options.sty").write_text(r"\DeclareOption{final}{\finaltrue}\ProcessOptions")
    Path("rounding.sty").write_text(r"\sisetup{round-mode=places,round-precision=0}")
    head = "% studylock: end\n" + r"\def\acc{83.3}\newif\iffinal" + f" {preamble}"
    body = r"gets \iffinal 93.3\else\num{\acc}\fi\%"
    text = f"{head}\\begin{{document}}\n% studylock: begin\n{body}"
    assert bool(problems("tex", text, "83.3%")) == bool(preamble)


WRAPPERS = {
    "tex": [r"\textbf{@}", r"{\small @}", r"\mbox{@}", r"\textcolor{red!50}{@}", r"\same{@}", r"@\phantom{9}", r"\phantom{-}@", "@% 7\n", r"\iftrue @\else 7\fi{}", r"\ensuremath{@}", r"@\label{t:7}"],
    "md": ["<b>@</b>", "<span style='width: 7px'>@</span>", "@<!-- 7 -->", "<a href='7'>@</a>", "\u200b@", "<em>@</em>"],
}  # fmt: skip
SIGNS = {
    "tex": ["$-$", r"\textminus{}", "-", "--", r"\text{--}"],
    "md": ["-", "&minus;", "−", "–", "\u2011"],
}


@st.composite
def typings(draw):
    """A way to type numbers: each of the sign, the digits and the unit has markup of its own."""
    syntax = draw(st.sampled_from(list(WRAPPERS)))
    minus = draw(st.sampled_from(SIGNS[syntax]))
    layers = [draw(st.lists(st.sampled_from(WRAPPERS[syntax]), max_size=3)) for _ in range(3)]

    def type_out(negative, digits, unit):
        parts = [minus * negative, digits, unit.replace("%", r"\%")]
        for index, wrappers in enumerate(layers):
            for wrapper in wrappers if parts[index] else ():
                parts[index] = wrapper.replace("@", parts[index])
        return r"\def\same#1{#1}" * (syntax == "tex") + f"It {''.join(parts)} more."

    return syntax, type_out


numbers = st.tuples(
    st.booleans(),
    st.builds("{}.{}".format, st.integers(1, 99), st.sampled_from(["0", "3", "30", "05"])),
    st.sampled_from(["", "%", " points", " million"]),
)


@in_any_folder
@given(typings(), numbers, numbers, st.sampled_from([None, 0, 1, 2]))
def test_markup_passes_and_any_change_of_value_fails(typing, claimed, other, changed):
    syntax, type_out = typing
    shown = tuple(other[part] if part == changed else claimed[part] for part in range(3))
    printed = "-" * claimed[0] + "".join(claimed[1:])
    assert bool(problems(syntax, type_out(*shown), printed, "{} more")) == (shown != claimed)


PIECES = [r"\begin{tabular}{l}", r"\end{tabular}", r"\def", r"\a", r"\input", r"\num", r"\iffalse", r"\else", r"\fi", r"\let", r"\newcommand", r"\multirow", r"\end", r"\begin", r"\vskip", r"\verb", "<table>", "<td>", "</table>", "<!--", "-->", "```", "![", "](", "|-|", *"{}[]$&#%^_\\*|<>-1. \n²"]  # fmt: skip


@in_any_folder
@given(st.sampled_from(["tex", "md"]), st.lists(st.sampled_from(PIECES), max_size=14))
def test_broken_markup_never_crashes_the_reader(syntax, pieces):
    assert problems(syntax, "".join(pieces), "83.3%")


def test_tables_have_cells_spans_and_positions():
    latex = "\\begin{tabular}{lll}\\multicolumn{2}{c}{Model} & Score \\\\\n\\multirow{2}{*}{A} & b & \\textbf{0.83}\\end{tabular}"
    html = "<table><tr><th colspan=2>Model<th>Score\n<tr><td rowspan=2>A<td>b<td>**0.83**</table>"
    for text, page in (
        (latex, Latex(Page()).document(File(Path("a"), latex)).page),
        (html, Markdown(File(Path("a"), html)).page),
    ):
        [table] = page.tables
        cells = [
            [(page.text[c.start : c.end].strip(), c.columns, c.rows) for c in row]
            for row in table.rows
        ]
        assert cells == [
            [("Model", 2, 1), ("Score", 1, 1)],
            [("A", 1, 2), ("b", 1, 1), ("0.83", 1, 1)],
        ]
        origin = page.origin(page.text.index("0.83"))
        assert (origin.offset, origin.place.line) == (text.index("0.83"), 2)


def test_each_digit_of_markdown_leads_back_to_where_it_was_typed():
    text = "> a [1](x/2) *2*\n> &amp; `3`\n\n| 4 | 4 |\n|-|-|\n| $5$ | ![6](7) |\n\n```\n7\n```\n"
    page = Markdown(File(Path("a"), text)).page
    offsets = [page.origin(each.start()).offset for each in re.finditer(r"\d", page.text)]
    assert offsets == [each.start() for each in re.finditer(r"\d(?!\))", text)]


def test_runaway_macros_and_inputs_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MACRO_TOKENS", 5_000)
    with pytest.raises(studylock.InputError, match="macros expand past the limit"):
        doubling = (rf"\def\{name}{{\{name}a\{name}a}}" for name in ("a" * n for n in range(1, 20)))
        problems("tex", "".join(doubling) + r"\a", "1")
    assert ("readable", r"that \a calls itself") in problems("tex", r"\def\a{\a\a}\a", "1")
    assert ("readable", r"that \input includes files past the limit of 15 levels") in problems(
        "tex", r"\input{a}", "1"
    )
