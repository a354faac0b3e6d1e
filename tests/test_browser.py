from pathlib import Path

from browser import follow_accuracy, opened
from samples import HOSTILE, hostile_study, start, write

import studylock


def test_a_minimal_log_study(log):
    studylock.audit(log, out="out")
    follow_accuracy("out/report.html", log)


def test_hostile_text_is_shown_as_it_is():
    studylock.audit(hostile_study(Path("study")), out="out")
    with opened("out/report.html") as page:
        assert page.locator("h1").inner_text() == " ".join(HOSTILE)
        page.locator("#table-own-claims td button").click()
        assert HOSTILE[0] in page.locator("#number-name").inner_text()
        page.click("#show-rows")
        page.select_option("[name=truth]", HOSTILE[-1])
        assert page.locator("#rows tbody tr").count() == 4
        assert len(studylock.sql("study", page.locator("#query").inner_text()).rows) == 4
        assert page.locator("img, b").count() == 0


def test_a_large_study_with_1000_labels_holds_a_stated_sample():
    lines = [f"{index % 1000},{(index + (index % 7 == 0)) % 1000}" for index in range(30_000)]
    studylock.init("study", from_log=write("log.csv", "\n".join(["truth,choice", *lines])))
    with Path("study/protocol.yaml").open("a") as file:
        file.write("scoring: {bootstrap: {replicates: 100}}\n")
    start()
    studylock.audit("study", out="out")
    assert Path("out/report.html").stat().st_size < 3_000_000
    with opened("out/report.html") as page:
        assert "a sample of 24,000 of the 30,000 decisions" in page.locator("#found").inner_text()
        assert (
            "Only the 25 labels with the lowest recall"
            in page.locator("#figure-confusions").inner_text()
        )
