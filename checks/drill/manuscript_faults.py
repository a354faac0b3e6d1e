"""The faults that the claims gate must find in a manuscript."""

from studylock.checks.claims import values
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_manuscripts import (
    BEGIN,
    END,
    anchored,
    marked,
    tabled,
    write_manuscript,
)
from studylock.checks.drill.planting import PLANTED, append, printed

FAULTS = Alterations()


@FAULTS.add
def table_digit(copy: Copy) -> None:
    """a number edited in a bound table."""
    need(not copy.folder.rehearsal, "a rehearsal gives claims no verdict")
    tabled(copy, f"| | Score |\n|-|-|\n| Ours | {printed(copy, 0.0002)} |\n")


@FAULTS.add
def old_values(copy: Copy) -> None:
    """an old copy of values.tex."""
    need(not copy.folder.rehearsal, "a rehearsal exports nothing")
    old = write_manuscript(copy, values.definition(PLANTED, "7.0000"), "tex", "planted-values")
    anchored(copy, rf"\input{{{old}}} It gets @ of them, or \studyvalue{{{PLANTED}}}.", "tex")


@FAULTS.add
def unclaimed(copy: Copy) -> None:
    """a number with no claim in a marked section."""
    marked(copy, "It gets @ of them, and an F1 of 0.99.")


@FAULTS.add
def dash(copy: Copy) -> None:
    """a claimed cell replaced by a dash."""
    need(not copy.folder.rehearsal, "a rehearsal gives claims no verdict")
    columns = {"Score": {"metric": copy.metric}, "Rows": {"metric": "decisions"}}
    tabled(copy, "| Model | Score | Rows |\n|-|-|-|\n| Ours | @ | – |\n", columns=columns)


@FAULTS.add
def in_input(copy: Copy) -> None:
    """a number with no claim, in an included file."""
    included = write_manuscript(copy, "0.99", "tex", "planted-part")
    marked(copy, rf"It gets @ of them. \input {included}", "tex")


@FAULTS.add
def empty_section(copy: Copy) -> None:
    """an emptied marked section."""
    append(copy, "manuscripts", {"path": write_manuscript(copy, f"{BEGIN}{END}It scores 0.99.\n")})


FAULTS.call("a number edited in the manuscript", anchored, "It gets 7.0000 of them.")
FAULTS.call("a minus sign in LaTeX markup", anchored, r"It gets \textminus @ of them.", "tex")
FAULTS.call("a minus sign in Markdown markup", anchored, "It gets &minus;**@** of them.")
FAULTS.call("a unit added by siunitx", anchored, r"It gets \SI{@}{\percent} of them.", "tex")
FAULTS.call("a number scaled by a word", anchored, "It gets @ million of them.")
FAULTS.call(
    "a true number that no reader sees",
    anchored,
    r"It gets all.\iffalse It gets @ of them.\fi",
    "tex",
)
FAULTS.call(
    "two headers of a table swapped",
    anchored,
    "| F1 | Score |\n|-|-|\n| @ of them | |\n",
    header="Score | F1",
)
FAULTS.call(
    "a heading of a bound table changed",
    tabled,
    r"\begin{tabular}{ll} & F1 \\ Ours & @ \end{tabular}",
    "tex",
)
FAULTS.call(
    "a row with no claim, added to a bound table",
    tabled,
    "| | Score |\n|-|-|\n| Ours | @ |\n| Ours, tuned | 0.99 |\n",
)


@FAULTS.add
def misplaced_bold(copy: Copy) -> None:
    """bold on a number that is not the best."""
    rival = f"{copy.main_score[1] + 1:.1f}"  # higher on any scale, whichever way is better
    tabled(copy, f"| | Score |\n|-|-|\n| Ours | **@** |\n| Theirs | {rival} |\n", bold="highest")


FAULTS.call(
    "a number with no claim, in what looks like markup",
    marked,
    "It gets @ of them. For n<k it is 0.99, and for n>k less.",
)
FAULTS.call(
    "a number with no claim, printed by a macro",
    anchored,
    "\\def\\fscore{0.99}\n% studylock: begin\nIt gets @ of them: \\fscore.",
    "tex",
)
FAULTS.call(
    "a macro that cannot be read, in a marked section",
    marked,
    r"It gets @ of them, and an F1 of \fscore.",
    "tex",
)
FAULTS.call(
    "a misspelt marker", marked, f"It gets @ of them.\n{END}<!-- studylock: start -->\nF1 is 0.99."
)
FAULTS.call(
    "a marker that names no study",
    marked,
    f"It gets @ of them.\n{END}<!-- studylock: begin {PLANTED} -->\nF1 is 0.99.",
)
FAULTS.call(
    "a marked file left out of `manuscripts`",
    anchored,
    f"{BEGIN}It gets @ of them, and an F1 of 0.99.",
)
FAULTS.call(
    "a true number under a condition that cannot be worked out",
    anchored,
    r"It gets all.\ifx\draft\final It gets @ of them.\fi",
    "tex",
)
FAULTS.call(
    "a macro that an unknown command may have changed",
    anchored,
    r"\def\score{@}\csdef{score}{7.0}It gets \score{} of them.",
    "tex",
)
FAULTS.call(
    "a number with no claim, in a bound table's caption",
    tabled,
    "Table 1: Ours has an F1 of 0.99.\n\n| | Score |\n|-|-|\n| Ours | @ |\n",
)
