"""A report leads with the answer, and shows a paper with its verdicts."""

import json
import re
from pathlib import Path

import pytest
import shapes
from browser import follow_numbers, matching, opened
from papers import claim, table
from samples import MARKERS, append, edit, rows, small_study, start, write
from task_samples import DATASETS, task_study

import studylock
from studylock.reports import blocks, report

REPORT = Path("out/report.html")


def audited(study="study"):
    audit = studylock.audit(study, out="out")
    assert audit.passed, [each.rows for each in audit.findings]
    return Path("out/report.md").read_text("utf-8").replace("\\", "")


def found(study="study"):
    return re.findall(r"(?m)^- (.*)", audited(study).partition("**The audit")[0])


def two_models(wrong, **sections):
    """Of 200 units, `m` gets the first 20 wrong."""
    columns = {"truth": "ab" * 100}
    for name, units in ("m", range(20)), ("n", wrong):
        columns[name] = ["ab"[(unit + (unit in units)) % 2] for unit in range(200)]
    return small_study(columns, **sections)


@pytest.mark.parametrize("is_planned", [False, True])
@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        (range(20, 40), "a tie"),
        (range(20, 43), "this could be chance"),
        (range(60), "m is better, beyond chance"),
    ],
)
def test_the_first_line_has_the_difference_and_says_if_it_could_be_chance(
    wrong, verdict, is_planned
):
    plan = "{g: {kind: differences, status: confirmatory, pairs: [[n, m]], test: mcnemar}}"
    first = found(two_models(wrong, **{"analyses": plan} if is_planned else {}))[0]
    assert first.endswith(f": {verdict}.")
    assert ("minus that of m" in first, "McNemar p = " in first) == (is_planned, is_planned)
    assert re.search(r"is -?0\.\d{4} \[-?0\.\d{4}, -?0\.\d{4}\]", first)


def test_a_plan_that_changed_after_the_results_is_shown_with_the_first():
    study = two_models(
        range(60), analyses="{g: {kind: differences, status: confirmatory, pairs: [[n, m]]}}"
    )
    edit(study / "protocol.yaml", "[[n, m]]", "[[m, n]], metrics: mcc")
    studylock.amend(study, "It looks better so.")
    first, second, *_ = found()
    assert first.startswith("As first planned: On d, the accuracy of n minus that of m is -0.2000")
    assert second.startswith("Post hoc: On d, the MCC of m minus")
    assert re.search(
        "confirmatory: n against m.*After the results, that became: m against n", audited()
    )
    follow_numbers(REPORT, study)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("protocol.yaml", "test: mcnemar", "test: jackknife"),
        ("protocol.yaml", "test: mcnemar", "test: jackknife, metrics: mcc"),
        ("log.csv", "a,a,b\n", "a,a,a\n"),
    ],
)
def test_the_planned_result_and_its_p_value_outlive_an_amendment(file, old, new):
    plan = "{g: {kind: differences, status: confirmatory, pairs: [[n, m]], test: mcnemar}}"
    study = two_models(range(60), analyses=plan)
    planned = found(study)[0]
    edit(study / file, old, new)
    studylock.amend(study, "It looks better so.")
    studylock.run(study)
    first, second, *_ = found()
    assert first.partition("p = ")[0] == f"As first planned: {planned.partition('p = ')[0]}"
    p_values = [float(re.search(r"p = ([^)]*)", line)[1]) for line in (first, planned)]
    assert p_values[0] == pytest.approx(p_values[1], rel=0.05)
    assert "†" not in first and second.startswith("Post hoc: ")
    follow_numbers(REPORT, study)


def test_the_first_plan_keeps_its_dataset_and_its_level():
    plan = "{g: {kind: differences, status: confirmatory, pairs: [[n, m]]}}"
    study = two_models(range(60), analyses=plan)
    planned, protocol = found(study)[0], study / "protocol.yaml"
    renamed = re.sub(r"\bd\b", "e", protocol.read_text())
    write(protocol, renamed + "\nscoring: {intervals: {level: 0.8}}\n")
    studylock.amend(study, "It looks better so.")
    studylock.run(study)
    assert found()[0] == f"As first planned, at 95%: {planned}"


def test_a_planned_metric_or_slice_leads():
    plan = "{main: {kind: scores, status: confirmatory, metrics: mcc}, part: {kind: scores, status: confirmatory, metrics: accuracy, where: {attributes: x}}}"
    columns = {"truth": "abab" * 9, "m": "abbb" * 9, "n": "abaa" * 9, "attributes": "xxyy" * 9}
    first, _, second, *_ = found(small_study(columns, analyses=plan))
    assert first.startswith("On d where attributes is x, the accuracy of m is 1.0000")
    assert second.startswith("On d, the MCC is ")
    follow_numbers(REPORT, "study")


def test_a_dataset_names_its_positive_label_and_a_draft_asks():
    log = write("log.csv", "truth,choice\n" + "fraud,fraud\nlegit,legit\nlegit,fraud\n" * 5)
    assert "Is legit the positive label" in str(studylock.init("study", from_log=log))
    start()
    assert "For the label legit (taken as the positive one)" in found()[1]
    edit("study/protocol.yaml", "    labels:", "    positive: fraud\n    labels:")
    studylock.amend("study", "It finds fraud.")
    assert (studylock.run("study"), found()[1][:21]) == ([], "For the label fraud, ")


def test_a_small_study_says_each_thing_once_and_how_to_get_its_slices(tidy):
    text = audited()
    assert (text.count("frozen, so"), text.count("from a log")) == (1, 3)
    line = re.search(r"d_by_group: .*\}", text)[0]
    append(tidy / "protocol.yaml", f"\nanalyses:\n  {line}\n")
    studylock.amend(tidy, "Slices.")
    text = audited()
    assert ("group is x" in text, "with no slices" in text) == (True, False)


def test_history_shows_changed_truths_and_the_positive_labels_scores():
    study = shapes.binary()
    text = (study / "log.csv").read_text()
    write(study / "log.csv", text.replace("\nham,", "\nspam,", 7))
    studylock.amend(study, "Seven truths were wrong.")
    studylock.run(study)
    audited()
    numbers = {each["name"]: each for each in follow_numbers(REPORT, study)}
    assert (
        numbers["units of mail/filter/native with another truth since its version 1"]["Value"]
        == "7"
    )
    for metric in "precision", "recall", "roc_auc":
        assert f"{metric} (spam) of mail/filter/native in version 1" in numbers


def test_a_count_is_a_mean_per_run_in_history_too(repeated):
    path = repeated / "new/seed0.csv"
    write(path, (repeated / "old/seed0.csv").read_text())
    studylock.amend(repeated, "Another first run.")
    studylock.run(repeated)
    assert "is a mean per run" in audited() + REPORT.read_text("utf-8")
    [(total,)] = rows(repeated, "SELECT count(*) FROM changes WHERE direction = 'broken'")
    broken = next(
        each for each in follow_numbers(REPORT, repeated) if "broken since" in each["name"]
    )
    assert (float(broken["Value"]), broken["Rows"]) == (
        pytest.approx(total / 3),
        f"{total}, of 3 runs together",
    )


def test_a_long_table_sorts_whole_and_printed_numbers_sort_and_list_by_value(
    paper_study, monkeypatch
):
    for module in blocks, report:
        monkeypatch.setattr(module, "LISTED_ROWS", 3)
    printed = ["83.3%", "0.8333", "0.83", "9%", "0.80", "0.1", "100%"]
    claims = [
        {"id": f"c{at}", "model": "old", "metric": "accuracy", "printed": text}
        for at, text in enumerate(printed)
    ]
    write(paper_study / "claims.yaml", json.dumps({"published": claims}))
    audited()
    with opened(REPORT) as page:
        grid = page.locator("#table-published-claims")

        def shown():
            return grid.locator("tbody tr:visible td:nth-child(2)").all_inner_texts()

        assert shown() == printed[3:4] + printed[5:]
        for wanted in ["9%", "0.1", "0.80"], ["100%", "0.8333", "83.3%"]:
            grid.get_by_role("button", name="Printed").click()
            assert shown() == wanted
        grid.locator("select").select_option("within interval")
        assert shown() == ["0.80"]


def test_a_filter_outlives_an_opened_number_and_a_phone_can_page(log):
    audited()
    with opened(REPORT, width=375) as page:
        page.select_option("[name=correct]", "true")
        for leave in lambda: page.keyboard.press("Escape"), page.go_back:
            page.locator("#table-recognition td a").first.click()
            page.wait_for_selector("#number[open]")
            leave()
            page.wait_for_url(lambda url: "number=" not in url)
            page.wait_for_selector("#number", state="hidden")
            assert (page.input_value("[name=correct]"), matching(page)) == ("true", 32)
        page.locator("#rows td").nth(20).scroll_into_view_if_needed()
        assert page.locator("#next").bounding_box()["y"] < 900
        page.click("#next")
        assert "26 to 32" in page.locator("#found").inner_text()
        assert 0 <= page.locator("#found").bounding_box()["y"] < 900
        assert re.fullmatch(
            "hidden-[A-Z]+", page.locator("#rows [data-heading=Unit]").first.inner_text()
        )


def test_a_paper_shows_only_its_claimed_passages_as_text_with_each_verdict(paper_study):
    text = f"""
        A secret plan reaches 99.9%.

        {MARKERS["md"].format("begin")}
        Nothing here, as in set B. It gets **83.3%** of `<img src=x>` in 5 epochs. Nor here.

        Table 1: Scores, as in Fig. 2.

        | Model | Accuracy |
        |-|-|
        | Old | 0.833 |
        | New | 0.783 |
        | Top-5 \\<b>rival | 0.9 |
        """
    write(paper_study / "p.md", text)
    names = {"Old": {"model": "old"}, "New": {"model": "new"}, "Top-5 \\<b>rival": None}
    claims = {
        "claims": [claim("p.md"), table("p.md", rows=names)],
        "manuscripts": [{"path": "p.md", "ignore": ["5 epochs", "Fig. 2"]}],
    }
    write(paper_study / "claims.yaml", json.dumps(claims))
    audited()
    first = REPORT.read_bytes()
    assert (audited() and REPORT.read_bytes()) == first
    follow_numbers(REPORT, "study")
    with opened(REPORT) as page:
        kinds = ("reproduced", "theirs", "unchecked")
        marked = [page.locator(f".passage .{kind}").all_inner_texts() for kind in kinds]
        assert marked == [["83.3%✓", "0.833✓", "0.783✓"], ["0.9°"], ["5?"]]
        shown = page.locator("#paper").inner_text()
        assert [words in shown for words in ("<img src=x>", "<b>rival", "secret", " here")] == [
            True,
            True,
            False,
            False,
        ]
        assert page.locator("#paper img, #paper b").count() == 0
        page.locator(".passage td a").last.click()
        page.click("#show-rows")
        page.wait_for_selector("#selection")
        assert matching(page) == 60


def test_each_number_of_each_task_leads_to_its_value_and_its_rows():
    start(task_study(Path("study"), fields="unit: id, subject: who, attributes: site"))
    audited()
    names = " ".join(each["name"] for each in follow_numbers(REPORT, "study"))
    assert [task for task in DATASETS if f"new_{task}" not in names] == []
