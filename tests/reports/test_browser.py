"""The report, as a reviewer uses it."""

import csv
from pathlib import Path

import pytest
import shapes
from browser import follow_numbers, matching, opened, page_data
from samples import HOSTILE, append, edit, hostile_study, rows, tidy_log, write

import studylock
from studylock.reports.html import browsing

REPORT = "out/report.html"


def audited(study, **options):
    audit = studylock.audit(study, out="out", **options)
    assert audit.passed, audit.findings
    return study


def named(numbers, start):
    return next(each for each in numbers if each["name"].startswith(start))


def test_a_binary_study_leads_with_its_positive_label():
    study = audited(shapes.binary())
    numbers = follow_numbers(REPORT, study, every=True)
    for count in "nll_floored", "confusions", "unanswered", "invalid_vectors", "subjects of":
        assert named(numbers, count)["Rows"] == named(numbers, count)["Value"] != "0"
    assert "FROM decisions" in named(numbers, "accuracy")["SQL for it"]
    with opened(REPORT) as page:
        assert "For the label spam" in page.locator("#found-here").inner_text()
        headings = page.locator("#table-positive-label th").all_inner_texts()
        assert {"Precision", "Recall", "F1", "ROC AUC", "Average precision"} <= {*headings}
        assert page.locator("#figure-curves svg").count() == 2
        text = page.locator("#table-calibration").inner_text()
        assert ("AUROC of confidence" in text, "twice scikit-learn's" in text) == (True, True)
        assert page.locator("nav a").all_inner_texts()[:3] == ["Scores", "Errors", "Probabilities"]


@pytest.mark.parametrize(
    "scoring", ["{choice: argmax, zero_division: 0}", "{failures: dropped, ece: {closed: right}}"]
)
def test_other_conventions_lead_to_their_own_rows(scoring):
    variant = ", variants: {f1_at_30: {metric: f1, threshold: 0.3}}}"
    planned = (
        "\nanalyses: {main: {kind: scores, status: confirmatory, metrics: [accuracy, f1_at_30]}}"
    )
    numbers = follow_numbers(REPORT, audited(shapes.binary(scoring[:-1] + variant + planned)))
    status = named(numbers, "f1_at_30 (spam)")["Status"]
    assert status == "confirmatory, but planned after the log existed"
    with Path("out/tables/confusions.csv").open() as file:
        right = sum(
            int(row["Units"]) for row in csv.DictReader(file) if row["Truth"] == row["Choice"]
        )
    accuracy = named(numbers, "accuracy of")
    assert right == pytest.approx(float(accuracy["Value"]) * int(accuracy["Rows"]))


def test_two_models_show_what_was_fixed_and_what_broke_side_by_side():
    study = audited(shapes.two_models())
    broken = named(follow_numbers(REPORT, study), "errors_introduced")
    assert broken["Rows"] == broken["Value"]
    with opened(REPORT) as page:
        page.locator("#table-fixed-and-broken td a").nth(1).click()
        page.click("#show-rows")
        page.wait_for_selector("#selection")
        cells = dict(
            zip(*(page.locator(f"#rows {e}").all_inner_texts() for e in ("th", "td")), strict=False)
        )
        assert (cells[f"Correct: {shapes.LONG}new"], cells[f"Correct: {shapes.LONG}old"]) == (
            "no",
            "yes",
        )
        drawn = page.locator("#figure-confusions svg").first.locator("text").all_text_contents()
    assert len({each for each in drawn if "…" in each and not each.startswith("d:")}) == 8
    [(count,)] = rows(study, "SELECT max(n) FROM confusions WHERE model LIKE '%old'")
    assert {str(count), "100%"} <= {*drawn}


def test_1000_labels_get_ranked_lists_and_exact_counts_from_a_part_of_the_rows(monkeypatch):
    monkeypatch.setattr(browsing, "HELD_DECISIONS", 4_000)
    study = audited(shapes.many_labels())
    numbers = follow_numbers(REPORT, study)
    assert "10,000 matching. This page holds " in named(numbers, "accuracy of")["listed"]
    with opened(REPORT) as page:
        assert [
            page.locator(f"#table-{e} tbody tr").count() for e in ("worst-labels", "label-pairs")
        ] == [20, 20]
        page.select_option("[name=correct]", "false")
        page.select_option("[name=truth]", "7")
        assert matching(page) == len(rows(study, page.locator("#query").inner_text())) > 0
        page.fill("[name=subject]", "hidden-A")
        page.keyboard.press("Enter")
        assert page.locator("#found").inner_text().startswith("At least")
    for name, view in ("labels", "label_scores"), ("confusions", "confusions"):
        with Path(f"out/tables/{name}.csv").open() as file:
            assert [(len([*csv.DictReader(file)]),)] == rows(study, f"SELECT count(*) FROM {view}")
        assert not Path(f"out/tables/{name}.tex").exists()


def test_runs_and_slices(repeated):
    append(
        repeated / "protocol.yaml",
        """
        analyses:
          parts: {kind: scores, status: diagnostic, metrics: [macro_f1, brier], by: language, run: 1}
          gain: {kind: differences, status: diagnostic, pairs: [[new, old]], metrics: [accuracy, f1],
                 by: language, test: permutation, correction: holm}
        """,
    )
    studylock.amend(repeated, "One more.")
    follow_numbers(REPORT, audited(repeated))
    assert all(f'id="figure-{each}"' in Path(REPORT).read_text() for each in ("runs", "slices"))


def test_an_amended_study_shows_then_and_now(tidy):
    append(
        tidy / "protocol.yaml",
        "analyses: {gain: {kind: differences, status: diagnostic, pairs: [[m, n]]}}",
    )
    studylock.amend(tidy, "A comparison.")
    write(tidy / "log.csv", tidy_log(m=(16, 15)))
    studylock.amend(tidy, "Modèle.")
    studylock.run(tidy)
    numbers = follow_numbers(REPORT, audited(tidy))
    assert named(numbers, "answers of d/m/native fixed")["Rows"] == "3"
    with opened(REPORT) as page:
        history = page.locator("#history").inner_text()
        assert "Errors\t2\t10\t9" in history
        assert "0.1500 [" in page.locator("#table-earlier-differences").inner_text()


def test_every_place_has_an_address_that_survives_reload_and_back(log):
    with opened(audited(log) and REPORT) as page:
        number = page.locator("#table-recognition td a").first
        number.focus()
        page.keyboard.press("Enter")
        page.wait_for_selector("#number[open]")
        name = page.locator("#number-name").inner_text()
        page.reload()
        page.wait_for_selector("#number[open]")
        assert page.locator("#number-name").inner_text() == name
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.wait_for_selector("#selection")
        assert page.evaluate("document.activeElement.textContent") == "Decisions"
        page.select_option("[name=correct]", "false")
        page.reload()
        page.wait_for_selector("#selection")
        assert (matching(page), page.input_value("[name=correct]")) == (8, "false")
        page.go_back()
        page.wait_for_selector("#found:has-text('40 matching')")
        assert page.input_value("[name=correct]") == ""
        page.go_back()
        page.wait_for_selector("#number[open]")
        page.keyboard.press("Escape")
        page.wait_for_url(lambda url: "number" not in url.partition("#")[2])
        assert page.evaluate("document.activeElement.hash").startswith("#number=")

        page.locator("#rows th button", has_text="Confidence").click()
        page.locator("#rows th button", has_text="Confidence").click()
        assert page.locator("#rows [data-heading=Confidence]").first.inner_text() == "0.9000"
        page.goto(page.url.partition("#")[0] + "#number=gone")
        page.wait_for_selector("#stale")

        page.locator("#studied a").first.click()  # a dataset's size has no filter by correctness
        page.click("#show-rows")
        page.wait_for_selector("[name=correct]", state="hidden")
        page.select_option("[name=truth]", "outage")
        assert matching(page) == len(rows(log, page.locator("#query").inner_text())) == 13


def test_tables_sort_and_fit_a_phone_and_a_printer(log):
    with opened(audited(log) and REPORT, width=375) as page:
        recall = page.locator("#table-labels th button", has_text="Precision")
        orders = []
        for _ in range(2):
            recall.click()
            orders.append(page.locator("#table-labels td:nth-child(5)").all_inner_texts())
        assert orders[0] == sorted(orders[1]) != orders[1]
        page.locator("#table-recognition td a").first.click()
        page.wait_for_selector("#number[open]")
        assert page.evaluate("document.querySelector('#number').scrollTop") == 0
        page.click("#show-rows")
        page.wait_for_selector("#selection")
        correct = page.locator("#rows td[data-heading=Correct]").first.bounding_box()
        assert correct["x"] + correct["width"] <= 375
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        assert page.locator("#table-recognition table").is_visible()
        assert page.get_by_text("This is the short form").is_visible()


def test_a_rehearsals_mark_stays_in_view(log):
    studylock.run(log, rehearse=True)
    with opened(audited(log, rehearse=True) and REPORT) as page:
        page.locator("#table-labels").scroll_into_view_if_needed()
        assert page.locator(".warning").bounding_box()["y"] == 0
        assert (
            page.locator("main section thead .tag").count()
            == page.locator("main section table").count() - 1
        )


def test_a_description_moves_no_hash_and_a_misspelt_one_is_refused(log):
    append(
        log / "protocol.yaml",
        "about: {description: Who gets a ticket?, models: {router: {title: Our router}}}",
    )
    with opened(audited(log) and REPORT) as page:
        assert "the accuracy of Our router is 0.8000" in page.locator("#found-here").inner_text()
        assert page.locator(".description").inner_text() == "Who gets a ticket?"
    edit(log / "protocol.yaml", "{router:", "{ruoter:")
    with pytest.raises(studylock.InputError, match="did you mean 'router'"):
        studylock.audit(log)


def test_the_page_is_told_only_the_slices_that_are_named(tidy):
    edit(tidy / "log.csv", "0,x,", "0,secret,")
    write(
        tidy / "claims.yaml",
        "claims: [{id: a, model: m, metric: errors, where: {group: y}, printed: 8}]",
    )
    studylock.amend(tidy, "A third group.")
    studylock.run(tidy)
    assert "secret" not in page_data(audited(tidy) and REPORT) + Path(REPORT).read_text()


def test_hostile_text_is_shown_as_it_is():
    follow_numbers(REPORT, audited(hostile_study(Path("study"))))
    with opened(REPORT) as page:
        assert page.locator("h1").inner_text() == " ".join(HOSTILE)
        page.locator("#table-own-claims td a").click()
        page.wait_for_selector("#number[open]")
        assert HOSTILE[0] in page.locator("#number-name").inner_text()
        page.keyboard.press("Escape")
        page.select_option("[name=truth]", HOSTILE[-1])
        assert matching(page) == len(rows("study", page.locator("#query").inner_text())) == 4
        assert page.locator("img, b").count() == 0
