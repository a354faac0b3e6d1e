"""Commands say when the evidence is stale, and never damage the claims or another's number."""

import shutil
from pathlib import Path

import pytest
from samples import append, cli, edit, tidy_log, write

import studylock
from studylock.specs.folder import Folder

COMMANDS = [
    ["sql", "study", "FROM scores"],
    ["sql", "study", "FROM decisions"],
    ["explain", "study", "c"],
    ["diff", "study", "old"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda: write("study/log.csv", tidy_log(m=(10, 10))),
            "log.csv has changed since it was imported",
        ),
        (lambda: Path("study/log.csv").unlink(), "log.csv can no longer be imported"),
        (
            lambda: append("study/protocol.yaml", "scoring: {failures: dropped}"),
            "protocol has changed",
        ),
    ],
    ids=["log", "gone", "protocol"],
)
def test_stale_evidence_gets_a_warning(tidy, command, change, words):
    write(tidy / "claims.yaml", "claims: [{id: c, model: m, metric: accuracy, printed: 0.75}]")
    shutil.copytree(tidy, "old")
    assert cli(*command).stderr == ""
    change()
    result = cli(*command)
    assert (
        result.exit_code,
        "warning: the evidence is stale" in result.stderr,
        words in result.stderr,
    ) == (0, True, True)


def test_the_same_rows_saved_another_way_are_not_stale(tidy):
    write(tidy / "log.csv", tidy_log().replace(",", ";"))
    assert studylock.sql(tidy, "FROM scores").stale == []


def test_bind_and_update_take_the_lock_before_they_read_the_claims(tidy):
    write(tidy / "p.md", "| Model | Accuracy |\n|-|-|\n| m | 0.75 |\n")
    write(tidy / "claims.yaml", "claims: [unreadable")
    with Folder(tidy).writing():
        for command in ["bind", tidy, tidy / "p.md", "--write"], ["update", tidy]:
            result = cli(*command)
            assert (result.exit_code, "Another studylock command" in result.stderr) == (3, True)


def retrained(study, name, text):
    write(study / name, text)
    write(
        study / "claims.yaml",
        f"claims: [{{id: c, model: m, metric: accuracy, anchor: {{file: {name}, text: 'an accuracy of {{}}'}}}}]",
    )
    assert studylock.audit(study).passed
    write(study / "log.csv", tidy_log(m=(18, 14)))
    studylock.amend(study, "Retrained.")
    studylock.run(study)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("p.md", "Smith et al. (2020) report an accuracy of 75.0%."),
        ("p.md", "Smith and Lee (2020) report an accuracy of 75.0%"),
        ("p.md", "Earlier work had an accuracy of 75.0% (Smith, 2020)."),
        ("p.md", "An SVM [12] had an accuracy of 75.0%."),
        ("p.md", "An SVM had an accuracy of 75.0% [@smith]."),
        ("p.md", "[Smith 2020](https://example.invalid) had an accuracy of 75.0%."),
        ("p.md", "An SVM [Smi20] had an accuracy of 75.0%."),
        ("p.md", "An SVM<sup>12</sup> had an accuracy of 75.0%."),
        (
            "p.tex",
            r"The net of \citet{x} (see Fig. 2 and Sect. A there) has an accuracy of 75.0\%.",
        ),
        ("p.md", "Their net¹² had an accuracy of 75.0%."),
        ("p.md", "[Smith][s] had an accuracy of 75.0%.\n\n[s]: https://example.invalid"),
        ("p.tex", r"Their net\textsuperscript{12} had an accuracy of 75.0\%."),
        ("p.tex", r"\href{https://arxiv.org/abs/1}{Smith} had an accuracy of 75.0\%."),
        ("p.tex", r"\citet{smith} report an accuracy of 75.0\%."),
        ("p.tex", "An SVM had\nan accuracy of 75.0\\%~\\cite{smith}."),
        ("p.tex", r"An SVM had an accuracy of 75.0\%.\footcite{smith}"),
    ],
)
def test_update_leaves_a_cited_number_alone_and_says_so(tidy, name, theirs):
    ours = "We reach an accuracy of {}%. ".replace("%", "\\%" if name == "p.tex" else "%")
    retrained(tidy, name, ours.format("75.0") + theirs + "\n")
    result = cli("update", tidy)
    assert (result.exit_code, "seems to cite someone (at `" in result.stdout) == (1, True)
    assert (tidy / name).read_text() == ours.format("80.0") + theirs + "\n"


def test_update_rewrites_it_where_claim_names_it_and_all_of_the_authors_own(tidy):
    retrained(
        tidy,
        "p.md",
        "We reach an accuracy of 75.0%. Again, an accuracy of 75.0%. See Smith (2020).\n",
    )
    assert (cli("update", tidy).exit_code, (tidy / "p.md").read_text().count("80.0")) == (0, 2)
    edit(
        tidy / "p.md", "We reach an accuracy of 80.0%", "On MNIST [3] we reach an accuracy of 75.0%"
    )
    assert (
        cli("update", tidy, "--claim", "c").exit_code,
        (tidy / "p.md").read_text().count("80.0"),
    ) == (0, 2)


def test_a_macro_that_prints_a_cited_number_too_is_left_alone(tidy):
    retrained(
        tidy,
        "p.tex",
        r"\newcommand{\acc}{75.0} We reach an accuracy of \acc\%. \citet{x} report \acc\% too.",
    )
    assert (cli("update", tidy).exit_code, "75.0" in (tidy / "p.tex").read_text()) == (1, True)


def test_diff_says_what_is_not_recorded_yet(tidy):
    shutil.copytree(tidy, "old")
    write(tidy / "log.csv", tidy_log(m=(10, 10)))
    studylock.amend(tidy, "Retrained.")
    assert "is not recorded yet" in cli("diff", "old", tidy).stderr
