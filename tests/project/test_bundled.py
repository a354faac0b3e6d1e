import re
import shutil
from pathlib import Path

import pypdfium2
import pytest
from browser import follow_numbers, matching, opened
from samples import REPOSITORY, cli, rows, snapshot, verdicts, write

import studylock
from studylock.specs.folder import BUNDLED, Folder
from studylock.specs.study import Study


def test_the_replication_passes_and_the_docs_numbers_hold():
    options = {"claims": [REPOSITORY / "docs/claims/replication.yaml"], "root": REPOSITORY}
    audit = studylock.audit("jev-har-replication", out="out", **options)
    assert audit.passed, audit.findings
    found = verdicts(audit)
    assert [
        found[f"table2.uci341.{model}.native.{metric}"]
        for model in ("rf", "svm")
        for metric in ("accuracy", "macro_f1")
    ] == ["reproduced"] * 4
    assert found["table2.wisdm.rf.native.accuracy"] == "not_comparable"
    assert (
        found["table2.uci341.jev.R1.accuracy"]
        == found["table2.pamap2.rf.native.accuracy"]
        == "no_evidence"
    )
    assert found["table2.uci341.cnn.native.accuracy"] == "within_interval"
    assert set(audit.decisions) == {"computed"}
    assert rows(
        "jev-har-replication", "SELECT count(*) FROM decisions WHERE model = 'flan_t5'"
    ) == [(3600,)]
    follow_numbers("out/report.html", "jev-har-replication", **options)
    with opened("out/report.html") as page:
        first_screen = page.locator("header").inner_text()
        for words in "Konak", "Jev, was never called", "Random forest (rf)", "R1: ", "A unit is":
            assert words in first_screen
        assert "Of 519 published numbers: 9 reproduced" in first_screen
        assert 6 <= len(pypdfium2.PdfDocument(page.pdf())) <= 12
        page.locator("#fusion summary").first.click()
        page.locator("#fusion tbody tr:nth-child(11) a").first.click()
        page.click("#show-rows")
        assert page.locator("#rows [data-heading='Fused choice']").first.inner_text()
        reasons = page.locator("#claims").text_content()
        assert "it rests on (see the deviation five-subjects-absent)" in reasons
        assert "does not have pamap2/rf/native (see the deviation no-pamap2)" in reasons
        page.goto(f"{page.url}#dataset=wisdm&model=rf&subject=1600&correct=false")
        page.wait_for_selector("#query:has-text('1600')")
        query = page.locator("#query").inner_text()
        assert matching(page) == len(rows("jev-har-replication", query)) == 95


def test_the_normalisation_study_passes_and_reports_the_posts_contradiction():
    options = {"claims": [REPOSITORY / "docs/claims/normalisation.yaml"], "root": REPOSITORY}
    audit = studylock.audit("loso-normalisation", out="out", **options)
    assert audit.passed, audit.findings
    [contradiction] = [each.message for each in audit.findings if "contradicts" in each.message]
    assert "printed as eight here and as 9" in contradiction
    assert next(gate.examined for gate in audit.gates if gate.gate == "folds") == 60
    follow_numbers("out/report.html", "loso-normalisation", **options)
    assert "each was trained only once" in Path("out/report.md").read_text(encoding="utf-8")


def test_bundled_evidence_is_under_15_mb():
    assert sum(path.stat().st_size for path in BUNDLED.glob("*/evidence/**/*")) < 15_000_000


@pytest.mark.parametrize("command", [["run"], ["run", "--rehearse"], ["amend", "--reason", "x"]])
def test_a_bundled_study_is_read_only(command):
    before = snapshot(BUNDLED / "jev-har")
    result = cli(command[0], "jev-har", *command[1:])
    assert (result.exit_code, "studylock init DIR --from jev-har" in result.stderr) == (2, True)
    assert snapshot(BUNDLED / "jev-har") == before


@pytest.mark.slow
def test_the_whole_paper_can_be_rehearsed_and_the_documented_queries_answer():
    assert cli("init", "s", "--from", "jev-har").exit_code == 0
    lock = snapshot("s")["s/protocol.lock"]
    assert cli("run", "s", "--rehearse", "--jobs", 1).exit_code == 0
    assert cli("audit", "s", "--rehearse").exit_code == 0
    assert snapshot("s")["s/protocol.lock"] == lock

    def count(where):
        return rows("s", f"SELECT count(*) FROM decisions WHERE {where}", rehearse=True)[0][0]

    assert count("model = 'jev'") == count("model = 'claude'") == 5400
    values = "list_sort(map_values(probabilities))"
    for oddity in (
        f"round(list_sum({values}), 9) = 0.99",
        f"{values}[-1] = {values}[-2]",
        "probabilities[choice] < confidence",
    ):
        assert count(f"model = 'jev' AND {oddity}") > 10
    assert rows(
        "s",
        "SELECT count(DISTINCT weight), count(DISTINCT (dataset, n)) FROM fusion",
        rehearse=True,
    ) == [(21, 3)]

    queries = re.findall(
        r"```sql\n(.*?)```",
        (REPOSITORY / "docs/reference/sql.md").read_text(encoding="utf-8"),
        re.DOTALL,
    )
    assert len(queries) >= 10
    for query in queries:
        assert rows("s", query, rehearse=True), query
    follow_numbers("out/s-rehearsal/report.html", "s", rehearse=True)


def test_a_hash_that_a_bundled_study_gains_moves_no_study_that_extends_it(monkeypatch):
    bundled = shutil.copytree(BUNDLED / "jev-har", Path("bundled/jev-har").resolve())
    monkeypatch.setattr("studylock.specs.study.BUNDLED", bundled.parent)
    name, today = "data_1629_accel_watch.txt", (bundled / "protocol.yaml").read_text()
    assert "first_use" not in today
    write(bundled / "protocol.yaml", re.sub(f"{name}: .*", f"{name}: first_use", today))
    write("study/protocol.yaml", "extends: jev-har\n")
    studylock.freeze("study")
    write(bundled / "protocol.yaml", today)
    study = Study.read(Folder(Path("study")))
    assert (study.changes, study.unlisted_deviations()) == ([], [])
    own = f"datasets: {{wisdm: {{source: {{files: {{{name}: {'a' * 64}}}}}}}}}"
    write("study/protocol.yaml", f"extends: jev-har\n{own}")
    assert [change.keys[-1] for change in Study.read(Folder(Path("study"))).changes] == [name]
