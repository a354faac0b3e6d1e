"""A number with all that comes with it, and what the words around it say."""

import pytest
from papers import audited, claim, rules, table
from samples import MARKERS, write

import studylock

pytestmark = pytest.mark.usefixtures("paper_study")


def in_prose(text, marked=True, **keys):
    write("study/p.md", f"{MARKERS['md'].format('begin') * marked}\nIt gets {text}.")
    return audited([claim("p.md", **keys)])


@pytest.mark.parametrize(
    "text",
    [
        "0.83 (95% CI: 0.72, 0.91)",
        "0.83 [95% CI 0.72 to 0.91]",
        "0.83 (95% confidence interval [CI], 0.72-0.91)",
        "0.83, 95% CI [0.72, 0.91]",
        "0.83; 95% CI = 0.72–0.91",
        "0.83 (Wilson 95% CI 0.72–0.91)",
        "0.83 (0.72–0.91, 95% CI)",
        "0.83 (CI95 0.72; 0.91)",
        "83% (95% CI 72%–91%)",
        "83 percent (95 percent confidence interval, 72 to 91 percent)",
        "0.83 on the test set (95% CI 0.72–0.91)",
        "0.83 (95 % confidence limits 0.72 and 0.91)",
        "0.83 (95% CI 0.72–0.91; Wilson)",
    ],
)
def test_an_intervals_bounds_are_checked_in_any_spelling(text):
    assert in_prose(text, interval="wilson") == []
    assert in_prose(text.replace("91", "93"), marked=False, interval="wilson")


GAIN = {"minus": {"model": "new"}}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("0.83 (99% CI 0.72–0.91)", {"interval": "wilson"}),
        ("0.83 (0.72–0.91), with a 90% CI", {"interval": "wilson"}),
        ("0.83 (Clopper–Pearson 95% CI 0.72–0.91)", {"interval": "wilson"}),
        ("0.83 (95% bootstrap CI 0.72–0.91)", {"interval": "wilson"}),
        ("0.83 ± 0.05 (SD)", {"spread": "se"}),
        ("0.83 (95% CI 0.72–0.91, bootstrap)", {"interval": "wilson"}),
        ("0.83 (95% CI 0.72–0.91; Wald)", {"interval": "wilson"}),
        ("0.83 (95% credible interval 0.72–0.91)", {"interval": "wilson"}),
        ("0.83 (0.72–0.91) at the 99% level", {"interval": "wilson"}),
        ("0.83 ± 0.05 (two standard errors)", {"spread": "se"}),
        ("5.0% relative", GAIN),
        ("6.4% absolute", GAIN | {"relative": True}),
    ],
)
def test_words_that_say_something_else_fail(text, keys):
    assert rules(in_prose(text, marked=False, **keys)) == {"worded"}


@pytest.mark.parametrize(
    ("words", "failed"),
    [
        ("The relative gain in F1 over the other is", {"worded"}),
        ("In relative terms, the lead is", {"worded"}),
        ("With relative position embeddings the lead is", set()),
        ("The gain is relatively small, and is", set()),
        ("Its relative size is small, but its gain is", set()),
    ],
)
def test_the_kind_of_a_gain_is_read_from_its_whole_clause(words, failed):
    write("study/p.md", f"{words} 5.0%.")
    assert rules(audited([claim("p.md", "is {}.", **GAIN)])) == failed


@pytest.mark.parametrize(
    "rest", ["0.72–0.91; p = 0.25", "95% CI 0.72–0.91; p-value 0.25", "IQR 0.25"]
)
def test_another_number_in_its_brackets_needs_a_claim_of_its_own(rest):
    keys = {} if "IQR" in rest else {"interval": "wilson"}
    assert in_prose(f"0.83 ({rest})", marked=False, **keys) == [("covered", "none for 0.25")]


@pytest.mark.parametrize(
    ("heading", "cell", "below", "holds"),
    [
        ("SE", "0.05", "", True),
        ("SD", "0.05", "", False),
        ("Accuracy", "0.83 (0.72–0.91)", "Note: brackets hold Wilson intervals.", True),
        ("Accuracy", "0.83 (0.72–0.91)", "Note: brackets hold bootstrap intervals.", False),
        ("Accuracy", "0.83 (0.72–0.91)", "Abbreviations: none.\n\nNote: these are 99% CIs.", False),
        ("Accuracy", "0.83 (0.72–0.91)", "We next give 99% bootstrap intervals for the AUC.", True),
        ("Acc SD", "0.05", "", False),
        ("Accuracy (min–max)", "0.83 (0.72–0.91)", "", False),
    ],
)
def test_a_heading_and_a_note_below_say_what_a_cell_is(heading, cell, below, holds):
    write("study/p.md", f"| Model | {heading} |\n|-|-|\n| Old | {cell} |\n\n{below}")
    keys = {"metric": "accuracy"} | ({"interval": "wilson"} if "(" in cell else {"spread": "se"})
    found = audited([table("p.md", {heading: keys}, rows={"Old": {"model": "old"}})])
    assert rules(found) == (set() if holds else {"worded"})


@pytest.mark.parametrize(
    ("headings", "cells"),
    [("95% CI", "0.72–0.91"), ("Lower | Upper", "0.72 | 0.91"), ("95% CI low | 95% CI high", "0.72 | 0.91"),
     ("LCL | UCL", "0.72 | 0.91"), ("ci_low | ci_high", "0.72 | 0.91"), ("2.5% | 97.5%", "0.72 | 0.91"), ("95% Conf. Int.", "0.72–0.91"), ("95% LCL | 95% UCL", "0.72 | 0.91")],
)  # fmt: skip
def test_an_interval_in_columns_of_its_own_is_bound_and_checked(headings, cells):
    rule = "|-" * (3 + cells.count("|"))
    text = f"Table 2: Wilson intervals.\n\n| Model | Accuracy | {headings} |\n{rule}|\n| Old | 0.83 | {cells} |\n"
    assert studylock.bind("study", write("study/p.md", text), write=True).questions == 0
    assert [each.rows for each in studylock.audit("study").findings if each.status == "fail"] == []
    write("study/p.md", text.replace("0.91", "0.93"))
    assert not studylock.audit("study").passed


@pytest.mark.parametrize(
    ("caption", "ignore", "failed"),
    [
        ("Table 3: Scores.", None, set()),
        ("Table 3: Scores, up to 0.99.", None, {"covered"}),
        ("Table 3: Scores by 5-fold tuning.", "5-fold", set()),
        ("Table 3: Scores over 5 seeds.", None, {"covered"}),
        ("Table 3: Scores (%).", None, {"worded"}),
    ],
)
def test_a_claimed_tables_caption_is_read(caption, ignore, failed):
    write(
        "study/p.md",
        f"{caption}\n\n| Model | Accuracy |\n|-|-|\n| Old | 0.833 |\n| New | 0.783 |\n",
    )
    assert rules(audited([table("p.md", ignore=ignore)])) == failed


def test_one_answer_settles_all_the_rows_that_are_someone_elses(paper_study):
    theirs = "".join(f"| {rank} | Alder-{rank}B | 0.{700 - rank} |\n" for rank in range(2, 40))
    text = f"| Rank | Model | Accuracy |\n|-|-|-|\n| 1 | Old | 0.833 |\n{theirs}"
    assert (
        studylock.bind("study", write("study/p.md", text), write=True).questions == 2
    )  # and the ranks
    claims = paper_study / "claims.yaml"
    claims.write_text(claims.read_text().replace("FILL_IN", "null"))
    audit = studylock.audit("study")
    assert audit.passed and len(audit.outcomes) == 1


def test_check_reads_past_a_column_of_sizes_and_finds_an_impossible_interval(paper_study):
    rows = "| 1 | Old | 1.2M | 0.83 (0.85–0.91) |\n| 2 | New | - | 0.78 |\n| 3 | Fir | - | 0.7 |"
    text = f"Table 1: Accuracy.\n\n| Rank | Model | Params | Est. |\n|-|-|-|-|\n{rows}\n"
    checked = studylock.check(write("p.md", text), paper_study / "logs/log.csv")
    assert [len(checked.that_are(verdict)) for verdict in ("right", "wrong")] == [1, 1]


@pytest.mark.parametrize(("heading", "holds"), [("2.5%", True), ("5%", False), ("90% LCL", False)])
def test_a_bounds_heading_gives_its_level(heading, holds):
    write("study/p.md", f"| Model | {heading} |\n|-|-|\n| Old | 0.72 |")
    keys = {"metric": "accuracy", "interval": "wilson", "bound": "low", "percent": False}
    found = audited([table("p.md", {heading: keys}, rows={"Old": {"model": "old"}})])
    assert rules(found) == (set() if holds else {"worded"})
