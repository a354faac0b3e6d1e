"""A typical paper: three datasets, four methods, six seeds and one file a run."""

import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from samples import CASES, REPOSITORY, audit_with, edit, follow, snapshot, verdicts

import studylock
from studylock.checks.context import Context
from studylock.checks.gates import claims
from studylock.checks.inspection import Inspection
from studylock.specs.folder import Folder

PAPER = CASES / "paper"
FILES = ["paper.tex", "tables/main.tex", "tables/auc.tex", "tables/sub.tex"]
TUTORIAL = (REPOSITORY / "docs/reference/whole-paper.md").read_text(encoding="utf-8")
GATING, CHANGING = TUTORIAL.split("## 5.")


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    follow(GATING, folder)
    shutil.rmtree(folder / "out")
    return folder


@pytest.fixture
def study(gated):
    return shutil.copytree(gated, Path("study"))


def test_it_is_gated_whole_in_few_lines(study):
    lines = [(study / f"{name}.yaml").read_text().count("\n") for name in ("protocol", "claims")]
    assert (lines[0] < 40, sum(lines) < 85) == (True, True)
    audit = studylock.audit(study, out="out")
    found = list(verdicts(audit).values())
    assert audit.passed, audit.findings
    assert (found.count("reproduced"), found.count("consistent"), len(found)) == (30, 8, 38)
    report = Path("out/report.md").read_text(encoding="utf-8")
    assert "The bounds of 8 intervals from the author's own bootstrap" in report.replace("\\", "")
    assert "0.854" not in Path("out/values.json").read_text()
    drafted = re.search(r"```yaml\n(.*?)```", TUTORIAL, re.DOTALL)[1]
    assert drafted in (study / "claims.yaml").read_text(encoding="utf-8")


def slips(name, chance):
    """Each digit, sign, heading and bold mark of a file changed: its line, and the new text."""
    text = (PAPER / name).read_text()
    start = text.index("% studylock: begin" if name == "paper.tex" else r"\toprule")
    drawn = {at for found in re.finditer(r"\[0\..*?\]", text) for at in range(*found.span())}
    changes = {
        r"[0-9]": lambda old: chance.choice([each for each in "0123456789" if each != old]),
        r"(?<![-\w.^{])(?=[0-9])|(?<=textbf\{)|(?<=num\{)": lambda _: "-",
        r"-(?=[0-9]\})|\\%(?! CI)|\\pm(?=\$ [0-9])| points": lambda _: "",
        r"<": lambda _: ">",
    }
    if name != "paper.tex":
        changes[
            r"(?m)(?:^|(?<=& ))(?!\\[a-z]+rule|\\end|\\textbf)[A-Za-z$\\][^&\n]*?(?= &| \\\\)"
        ] = lambda _: chance.choice(["Other", "Digits F1", "Test 2"])
        changes[r"\\textbf(?=\{)"] = lambda _: ""
    if name == "tables/main.tex":
        changes[r"(?<=& )[0-9.]+"] = lambda old: rf"\textbf{{{old}}}"
    for pattern, change in changes.items():
        for found in re.compile(pattern).finditer(text, start):
            new = text[: found.start()] + change(found[0]) + text[found.end() :]
            if found.start() not in drawn and "-95" not in new and "-5-fold" not in new:
                yield text.count("\n", 0, found.start()) + 1, new


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_any_changed_digit_sign_heading_or_bold_is_named_by_file_and_line(study, name):
    path, missed = study / name, []
    tried = list(slips(name, random.Random(0)))
    with Context.open(Folder(study)) as context:
        for line, text in tried:  # the scores are worked out once
            path.write_text(text)
            context.warehouse.db.execute("DROP SCHEMA IF EXISTS facts CASCADE; CREATE SCHEMA facts")
            for cached in "manuscripts", "judge":
                vars(context).pop(cached, None)
            claims.inspect(context, inspection := Inspection(context.warehouse, context.ids))
            places = {str(each.place) for each in inspection.checks if not each.holds}
            missed += [text.splitlines()[line - 1]] * (f"{path}:{line}" not in places)
    assert (len(tried) > 25, missed) == (True, [])


@pytest.mark.slow
def test_without_its_last_seed_and_with_it_again_it_is_as_it_was(study):
    follow(CHANGING, study)
    assert "We run 5 seeds" in (study / "paper.tex").read_text()
    shutil.copytree(PAPER / "runs", study / "runs", dirs_exist_ok=True)
    for _ in range(4):
        edit(study / "protocol.yaml", "runs: 0..4", "runs: 0..5")
    studylock.amend(study, "Seed 5 was right after all")
    studylock.run(study)
    before = snapshot()
    assert len(studylock.update(study, check=True).changed) == 11
    assert snapshot() == before
    assert studylock.update(study).left == []
    assert [(study / n).read_bytes() for n in FILES] == [(PAPER / n).read_bytes() for n in FILES]
    assert studylock.audit(study).passed
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
        done = subprocess.run(command, cwd=study, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_a_bound_that_no_bootstrap_could_give_fails(study):
    keys = (
        "model: logreg, dataset: diabetes, run: 0, metric: roc_auc, interval: {method: percentile"
    )
    audit = audit_with(
        study,
        [
            f"{{id: narrow, {keys}, draws: 100}}, printed: '0.854 [0.844, 0.864]'}}",
            f"{{id: wide, {keys}, draws: 100}}, printed: '0.854 [0.754, 0.888]'}}",
            f"{{id: estimate, {keys}, draws: 100}}, printed: '0.856 [0.824, 0.888]'}}",
            f"{{id: more_draws, {keys}, draws: 10000}}, printed: '0.854 [0.824, 0.888]'}}",
        ],
    )
    assert set(verdicts(audit).values()) == {"differs"}
