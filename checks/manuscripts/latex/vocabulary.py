"""What the commands of LaTeX and its usual packages show. Any other command cannot be read.

A signature has a letter for each argument: `s` a star, `o` [optional], `p` (optional), `m`
{mandatory} and `d` a bare length. Those are not shown. `O` and `M` are, as are `T`, in text mode,
`E`, in maths mode, `J`, in no group, and `A` and the optional `N`, as apparatus. Any other
character is printed as it is.
"""

import re
from functools import cache

from pylatexenc.latex2text import get_default_latex_context_db
from pylatexenc.latexencode import get_builtin_uni2latex_dict

from studylock.checks.manuscripts.page import Gap


def _by_name(groups: dict[str, str]) -> dict[str, str]:
    return {name: signature for signature, names in groups.items() for name in names.split()}


COMMANDS = _by_name(
    {
        "": """bf it rm sf tt sc sl em bfseries mdseries itshape scshape slshape upshape rmfamily
            sffamily ttfamily normalfont tiny scriptsize footnotesize small normalsize large Large
            LARGE huge Huge centering raggedright raggedleft Centering RaggedRight RaggedLeft
            noindent indent relax protect boldmath unboldmath displaystyle textstyle scriptstyle
            scriptscriptstyle left right middle big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr
            limits nolimits nonumber notag strut mathstrut selectfont arraybackslash makeatletter
            makeatother ignorespaces unskip leavevmode null sloppy frenchspacing nobreak allowbreak
            appendix appendices tableofcontents listoftables listoffigures printbibliography qed
            FloatBarrier balance onecolumn phantomsection long outer protected cal
            ContinuedFloat normalcolor lstinline morecmidrules onehalfspacing doublespacing
            singlespacing linenumbers nolinenumbers qedhere backslashbox diagbox / @ - ! ' ` " ^ = .
            c v u H k r b d hat bar tilde vec dot ddot check widehat widetilde mathpunct
            IEEEpeerreviewmaketitle IEEEpubidadjcol IEEEdisplaynontitleabstractindextext
            flushbottom raggedbottom frontmatter mainmatter backmatter fussy nopagecolor
            displaylimits acute breve grave mathring overrightarrow overleftarrow underbrace
            overbrace""",
        " ": """hline hfill hfil vfill vline quad qquad enspace space ; : > newline centerline
            hrulefill dotfill endhead endfirsthead endfoot endlastfoot and today
            tablename figurename thetable thefigure thesection thepage LaTeX TeX And AND sep
            newblock botrule colon choose ackname discintname abstractname refname""",
        "\u2009": ", thinspace nobreakspace",
        "\n": "par smallskip medskip bigskip newpage clearpage cleardoublepage hrule",
        "o ": """toprule midrule bottomrule addlinespace linebreak nolinebreak pagebreak
            nopagebreak footnotemark hdashline bigstrut""",
        "m": """phantom hphantom vphantom label index bibliography bibliographystyle pagestyle
            thispagestyle stepcounter refstepcounter newlength linespread graphicspath noalign
            hypersetup tikzset pgfplotsset lstset usetikzlibrary nocite fontseries fontshape
            fontfamily robustify selectlanguage urlstyle setstretch theoremstyle needspace rowfont
            pagenumbering hyphenation geometry""",
        "om": """color cellcolor arrayrulecolor pagecolor captionsetup setlist tnote SetCell SetRow
            addbibresource Description""",
        "mo": "newcounter",
        "mm": "setlength addtolength setcounter addtocounter fontsize settowidth colorlet",
        "ommm": "definecolor",
        "mmm ": "specialrule addcontentsline",
        "omoo": "rowcolor columncolor",
        "sommm": "rowcolors",
        "sm ": "hspace vspace cline hhline cdashline Xhline ding tag enlargethispage faIcon",
        "opm ": "cmidrule",
        "omm ": "rule",
        "soom ": "includegraphics bibitem",
        "d": """kern mkern tabcolsep arrayrulewidth extrarowheight parindent parskip looseness
            baselineskip aboverulesep belowrulesep abovecaptionskip belowcaptionskip itemsep
            abovedisplayskip belowdisplayskip fboxsep columnsep textfloatsep penalty""",
        "d ": "vskip hskip",
        "M": """mathrm mathbf mathit mathsf mathtt mathcal mathbb mathscr mathfrak mathnormal bm
            boldsymbol pmb underline uline overline hl mathord mathbin mathrel mathop boxed
            mathllap mathrlap mathclap MakeUppercase MakeLowercase uppercase lowercase ac acp acs
            acl acf gls glspl Gls acrshort acrlong acrfull uwave substack""",
        "T": """text textbf textit textrm textsf texttt textsc textsl textup textmd textnormal emph
            mbox hbox vbox fbox llap rlap clap intertext""",
        "E": "ensuremath",
        "J": "IEEEtitleabstractindextext IEEEraisesectionheading detokenize",
        "JJ": "IEEEPARstart",
        "o\nA\n": "keywords ccsdesc IEEEpubid thanks received markright",
        "\nA A\n": "markboth",
        "sM": "operatorname",
        "oM": "smash",
        'so"T"': "enquote",
        "omM": "textcolor",
        "omT": "colorbox rotatebox",
        "ommT": "fcolorbox",
        "mT": "adjustbox hyperlink hypertarget foreignlanguage",
        "oT": "hyperref",
        "Mm": "texorpdfstring",
        "moT": "scalebox",
        "smmT": "resizebox",
        "mooT": "raisebox",
        "ooT": "makebox framebox",
        "ooom T ": "parbox",
        "so T ": "makecell thead shortstack Centerstack rothead",
        "o\nT\n": "footnote footnotetext tablefootnote marginpar todo",
        "so\nT\n": """part chapter section subsection subsubsection paragraph subparagraph caption
            subcaption""",
        "smo\nT\n": "captionof",
        "\nO O T": "subfloat subfigure subtable",
        "\nO ": "twocolumn",
        "^M ": "textsuperscript",
        "_M ": "textsubscript",
        "~~M~~": "sout st xout cancel",
        " M/M ": "frac dfrac tfrac nicefrac sfrac",
        "o√M": "sqrt",
        " M M ": "binom overset underset stackrel",
        "−": "textminus",
        "<": "textless",
        ">": "textgreater",
        "%": "% textpercent",
        "~": "~ textasciitilde",
        "✓": "checkmark",
        "‡": "ddag",
        "§": "S",
        "€": "euro",
        "|": "| textbar",
        "/": "slash over",
    }
) | {" ": " "}
WEIGHTS = _by_name(
    {
        "+text": "bfseries textbf",
        "+maths": "boldmath mathbf bm pmb boldsymbol",
        "+here": "bf",
        "-text": "mdseries normalfont textmd textnormal",
        "-maths": "unboldmath",
    }
)
"""Each turns bold on or off in one mode: for its argument or, with none, the rest of its group."""
BOLD = re.compile(r"\\(?:bfseries|bf\b|boldmath|textbf)")
DINGS = {"51": "✓", "52": "✓", "55": "✗", "56": "✗"}
CAPTIONS = ("caption", "subcaption", "captionof")
INCLUDING = (
    *("input", "include", "subfile", "includestandalone"),
    *("expandableinput", "InputIfFileExists"),
)
IMPORTING = ("import", "subimport", "inputfrom", "subinputfrom", "includefrom", "subincludefrom")
PACKAGES = {"usepackage": ".sty", "RequirePackage": ".sty", "documentclass": ".cls"}
CITATION = re.compile(r"(?!nocite)[A-Za-z]*[cC]ite[a-z]*")
REFERENCE = re.compile(r"(?:[cCvV]?(?:page)?|eq|[aA]uto|name|sub|foot|tnote|fn|cor|thanks)?ref")
# These print text that is not worked out.
WORDY = """ac acp acs acl acf gls glspl Gls acrshort acrlong acrfull LaTeX TeX today tablename
    figurename ding faIcon checkmark"""
NUMBERED = "footnotemark tnote thetable thefigure thesection thepage tag"
SECTIONS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")

TABLES = _by_name(
    {
        "om": "tabular longtable array supertabular tblr longtblr NiceTabular tabu",
        "mom": "tabular* tabularx tabulary xltabular",
    }
)
FLOATS = ("table", "table*", "sidewaystable", "wraptable", "subtable", "threeparttable")
MATHS = re.compile(r"(?:equation|align|gather|multline|eqnarray|displaymath|math)\*?")
ENVIRONMENTS = _by_name(
    {
        "o": """table table* figure figure* sidewaystable itemize enumerate description algorithm
            algorithmic tablenotes threeparttable tcolorbox mdframed algorithm* sidewaystable*
            sidewaysfigure proof theorem lemma corollary proposition definition remark example
            compactitem compactenum inparaenum itemize* enumerate* aligned gathered""",
        "": """abstract center flushleft flushright quote quotation verse titlepage frontmatter
            highlights keyword keywords IEEEkeywords acks credits appendix appendices landscape
            sloppypar samepage framed shaded subequations split cases matrix pmatrix bmatrix
            teaserfigure sideways tabbing trivlist linenomath singlespace doublespace refsection
            ThreePartTable TableNotes""",
        "ooom": "minipage subfigure subtable",
        "omom": "wraptable wrapfigure",
        "m": "adjustbox multicols spacing thebibliography otherlanguage alignat alignat*",
        "mm": "adjustwidth list",
        "oM": "IEEEbiography IEEEbiographynophoto",
    }
)
APPARATUS = {
    **dict.fromkeys(("keyword", "keywords", "IEEEkeywords", "thebibliography"), True),
    **dict.fromkeys(("IEEEbiography", "IEEEbiographynophoto", "acks", "credits"), True),
    **dict.fromkeys(("abstract", "highlights", "teaserfigure", *FLOATS), False),
}

WORDS = "arg Pr det dim deg gcd ker hom lg sec csc cot coth mod bmod"
ABBREVIATIONS = {"eg": "e.g.", "Eg": "E.g.", "ie": "i.e.", "Ie": "I.e.", "cf": "cf.", "vs": "vs."}
ABBREVIATIONS |= {"etal": "et al.", "etc": "etc.", "wrt": "w.r.t.", "onedot": "."}
SIGNS = {"ne": "≠", "not": "¬", "neg": "¬", "land": "∧", "lor": "∨", "gets": "←", "iff": "⇔"}  # noqa: RUF001
SIGNS |= {"implies": "⇒", "cdotp": "·", "hdots": "…", "coloneqq": ":=", "bot": "⊥", "models": "⊨"}
SIGNS |= {"ddagger": "‡", "triangle": "△", "bigstar": "★", "clubsuit": "♣", "spadesuit": "♠"}
SIGNS |= {"diamondsuit": "♢", "heartsuit": "♡", "Box": "□", "thicksim": "~", "thickapprox": "≈"}


@cache
def symbols() -> dict[str, str]:
    """Letters and signs, such as \\alpha and \\pm."""
    specs = get_default_latex_context_db().iter_macro_specs()
    texts = {spec.macroname: spec.simplify_repl for spec in specs}
    plain = {
        name: text for name, text in texts.items() if isinstance(text, str) and "%" not in text
    }
    encoded = {
        match[1]: chr(code)
        for code, typed in get_builtin_uni2latex_dict().items()
        if (match := re.fullmatch(r"(?:\\ensuremath\{)?\\([A-Za-z]{2,})\}?", typed))
    }
    return encoded | plain | {word: word for word in WORDS.split()} | ABBREVIATIONS | SIGNS


@cache
def signature(name: str) -> str | None:
    if CITATION.fullmatch(name):
        return "sNNm "
    return "soom " if REFERENCE.fullmatch(name) else COMMANDS.get(name)


@cache
def gap(name: str) -> Gap | None:
    if CITATION.fullmatch(name) or name == "nameref":
        return "citation"
    if REFERENCE.fullmatch(name) or name in NUMBERED.split():
        return "reference"
    return "citation" if name in WORDY.split() else None


def is_environment(name: str) -> bool:
    """A declaration such as \\small serves as one too."""
    is_listed = name in ENVIRONMENTS or name in TABLES or name in FLOATS
    return is_listed or bool(MATHS.fullmatch(name)) or COMMANDS.get(name) == ""
