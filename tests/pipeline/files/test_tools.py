"""The logs of evaluation tools, and other nested logs. These samples are simulated."""

import json
import re
import shutil
from pathlib import Path

import pytest
from logs import inspect_log
from samples import (
    REPOSITORY,
    audit_with,
    broken,
    edit,
    estimate,
    logged,
    rows,
    start,
    verdicts,
    write,
)

import studylock
from studylock.checks.drill import running
from studylock.specs.folder import Folder

RECIPES = re.findall(
    r"```yaml\n(.*?)```", (REPOSITORY / "docs/reference/tools.md").read_text(), re.DOTALL
)


def imported(log):
    studylock.init("study", from_log=log)
    start()
    return dict(rows("study", "SELECT metric, estimate FROM scores WHERE scope = 'benchmark'"))


def test_an_error_counts_as_wrong_and_a_variant_gives_the_tools_figure():
    scores = imported(inspect_log(["CC", "CI", "C!", "II"], 0.625))
    assert (scores["accuracy"], scores["mean_score"], scores["tool_score"]) == (0.5, 0.5, 0.625)
    assert "macro_f1" not in scores
    query = "SELECT value, estimate FROM slice_scores WHERE metric = 'accuracy' ORDER BY 1"
    assert rows("study", query) == [("de", 0.25), ("en", 0.75)]
    assert studylock.audit("study", out="out").passed
    report = Path("out/report.md").read_text(encoding="utf-8")
    assert ("none was recomputed" in report, "no grade count as wrong" in report) == (True, True)
    assert "secret" not in Path("out/report.html").read_text(encoding="utf-8")
    claims = ["{id: a, metric: accuracy, printed: 50%}", "{id: f, metric: macro_f1, printed: 0.33}"]
    assert verdicts(audit_with(Path("study"), claims)) == {"a": "reproduced", "f": "no_evidence"}


def test_a_graded_study_can_be_drilled_for_its_protocol():
    imported(inspect_log("CCII", 0.5))
    folder = Folder(Path("study").resolve())
    assert running.blocking_gates(folder) == []
    own = [each for each in running.catalogue() if each[1] == "protocol"]
    trials = [trial for each in own for trial in running.trials(folder, *each)]
    assert {each.as_expected for each in trials if each.tried} == {True}


def test_logs_of_other_questions_under_the_same_ids_are_not_paired():
    for name in "ab":
        write(f"logs/{name}.json", inspect_log("CCII", 0.5, input=f"Asked of {name}").read_text())
    imported("logs")
    assert ("benchmark", "same_units") in broken(studylock.audit("study"))


def test_partial_credit_has_a_mean_and_no_accuracy():
    scores = imported(inspect_log("CPIN", 0.375))
    assert (scores["mean_score"], "accuracy" in scores) == (0.375, False)
    assert studylock.audit("study", out="out").passed


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: inspect_log("CCII", 0.75), "its rows give 0.5, and the tool reports 0.75"),
        (lambda: inspect_log("CCII", 0.5, "choice", choices=[*"xyz"]), "grade of sample 2 is 0"),
        (lambda: edit(inspect_log("CI", 0.5), 'samples": 2', 'samples": 3'), "the tool scored 3"),
        (
            lambda: edit(inspect_log(["CI"], 1), 'fig": {', 'fig": {"epochs_reducer": ["max"]'),
            "the max",
        ),
        (lambda: edit(inspect_log("CI", 0.5), "success", "cancelled"), "'cancelled'"),
        (lambda: edit(inspect_log("CI", 0.5), '"I"', "7"), "no grade from 0 to 1"),
        (lambda: edit(inspect_log("CI", 0.5), '"samples": [', '"samples": '), "cut short"),
    ],
)
def test_a_log_that_disagrees_with_its_tool_is_refused(make, says):
    make()
    with pytest.raises(studylock.InputError, match=says):
        imported("log.json")


@pytest.mark.parametrize(("metric", "accuracy"), [("acc", 0.5), ("acc_norm", 1)])
@pytest.mark.parametrize("targets", [("0", "1"), (" no", " maybe")])
def test_multiple_choice_is_recomputed_from_the_likelihoods(metric, accuracy, targets):
    lines = [
        {
            "doc_id": index,
            "doc": {"answer": "never read"},
            "target": target,
            "arguments": {f"gen_args_{at}": {"arg_1": e} for at, e in enumerate([" no", " maybe"])},
            "filtered_resps": [["-1.0", "False"], [second, "False"]],
            "metrics": ["acc", "acc_norm"],
            "acc": 1.0 - index,
            "acc_norm": 1.0,
        }
        for index, (target, second) in enumerate(zip(targets, ["-9", "-2.2"], strict=True))
    ]
    studylock.init("study", from_log=write("samples.jsonl", "\n".join(map(json.dumps, lines))))
    edit("study/protocol.yaml", "FILL_IN", metric)
    start()
    assert rows("study", "SELECT avg(correct::INT), min(truth) FROM decisions") == [
        (accuracy, "maybe")
    ]


@pytest.mark.parametrize(
    ("vendor", "reply"),
    [
        (
            "openai",
            lambda text: {"response": {"body": {"choices": [{"message": {"content": text}}]}}},
        ),
        ("anthropic", lambda text: {"result": {"message": {"content": [{"text": text}]}}}),
    ],
)
def test_a_batch_recipe_takes_labels_out_of_free_text(vendor, reply):
    shared, own = (
        next(e for e in RECIPES if word in e) for word in ("openai-batch", f"{vendor}-batch")
    )
    write(
        "study/protocol.yaml",
        "format: 1\ntitle: t\n" + shared.partition("models:")[0] + own[own.index("models:") :],
    )
    texts = ["Billing.", "It is an outage.", "billing or outage", "No idea"]
    lines = [{"custom_id": f"t{at}", **reply(text)} for at, text in enumerate(texts)]
    write(f"study/{vendor}-batch.jsonl", "\n".join(map(json.dumps, [*lines, {"custom_id": "t4"}])))
    write("study/truths.csv", "id,label\nt0,billing\nt1,outage\nt2,outage\nt3,billing\nt4,outage\n")
    start()
    assert rows("study", "SELECT choice, status FROM decisions ORDER BY unit") == [
        ("billing", "answered"),
        ("outage", "answered"),
        (None, "invalid"),
        (None, "invalid"),
        (None, "missing"),
    ]


def test_records_names_the_list_inside_a_document():
    write("study/a.json", json.dumps({"results": [{"rows": [{"ok": True}, {"ok": 0.5}, {}]}]}))
    model = "{kind: log, path: a.json, records: results.0.rws, fields: {score: ok}}"
    write(
        "study/protocol.yaml",
        f"format: 1\ntitle: t\ndatasets: {{d: {{graded: true}}}}\nmodels: {{m: {model}}}",
    )
    with pytest.raises(studylock.InputError, match="did you mean 'rows'"):
        start()
    edit("study/protocol.yaml", "rws", "rows")
    studylock.amend("study", "A slip")
    studylock.run("study")
    assert rows("study", "SELECT estimate FROM scores WHERE metric = 'mean_score'") == [(0.5,)]


def harness_log(
    ids=range(10),
    grade=lambda i: float(i % 5 > 0),
    contexts=("Q", "Q"),
    endings=(" a", " b"),
    target="0",
):
    """Its first option is the likelier one wherever the grade is 1."""
    lines = [
        {
            "doc_id": index,
            "doc": {},
            "target": target,
            "arguments": {
                f"gen_args_{at}": {"arg_0": contexts[at], "arg_1": endings[at]} for at in (0, 1)
            },
            "filtered_resps": [
                ["-2", "False"],
                ["-9" if grade(index) == 1 and contexts[0] == contexts[1] else "-1", "False"],
            ],
            "metrics": ["acc"],
            "acc": grade(index),
        }
        for index in ids
    ]
    return write("samples.jsonl", "\n".join(map(json.dumps, lines)))


def test_a_gap_between_ids_is_refused_and_an_unbroken_excerpt_is_not():
    with pytest.raises(studylock.InputError, match="lacks the samples 1, 5 to 7,"):
        imported(harness_log([0, 2, 3, 4, 8]))
    edit("study/protocol.yaml", "kind: log", "kind: log\n    as_written: true")
    studylock.amend("study", "A part on purpose.")
    assert studylock.run("study")
    shutil.rmtree("study")
    assert imported(harness_log([16, 17, 18]))["accuracy"] == 1


WINOGRANDE = {"contexts": ("Ann", "Bo"), "endings": (" won.", " won."), "target": "won."}


@pytest.mark.parametrize(
    ("keys", "right"),
    [(WINOGRANDE, 0.8), ({"grade": lambda _: 0.6}, 0.6)],
    ids=["winogrande", "mc2"],
)
def test_what_is_no_pick_among_distinct_options_keeps_the_tools_grade(keys, right):
    assert imported(harness_log(**keys))["mean_score"] == pytest.approx(right)
    edit(
        "study/protocol.yaml",
        "fields: {}",
        "fields: {score: recomputed}\n    as_written: true",
    )
    studylock.amend("study", "Recomputed.")
    with pytest.raises(studylock.InputError, match="Score the tool's own grades"):
        studylock.run("study")


def test_as_written_never_scores_a_recomputation_that_disagrees():
    edit(harness_log(), '"acc": 0.0', '"acc": 1.0')
    with pytest.raises(studylock.InputError, match="as_written"):
        imported("samples.jsonl")
    edit("study/protocol.yaml", "kind: log", "kind: log\n    as_written: true")
    studylock.amend("study", "The tool is right.")
    studylock.run("study")
    assert estimate("accuracy") == 0.9
    edit("study/protocol.yaml", "fields: {}", "fields: {score: recomputed}")
    studylock.amend("study", "Recomputed.")
    with pytest.raises(studylock.InputError) as refusal:
        studylock.run("study")
    assert "as_written" not in str(refusal.value)


def test_cached_tokens_are_input_tokens():
    usage = {"input_tokens": 10, "input_tokens_cache_read": 200, "input_tokens_cache_write": 30}
    imported(inspect_log("CI", 0.5, model_usage={"mock/m": usage}))
    assert rows("study", "SELECT DISTINCT input_tokens FROM decisions") == [(240,)]


def test_a_text_that_follows_a_models_thoughts_is_not_taken_for_no_answer():
    blocks = [[{"text": "a"}], [{"thinking": "Hm."}, {"text": "a"}], []]
    lines = [json.dumps({"y": "a", "content": own}) for own in blocks]
    with pytest.raises(studylock.InputError, match=r"log.jsonl:2: 'content.0' has no 'text'"):
        logged(lines, "truth: y, choice: content.0.text", path="log.jsonl")
    edit("study/protocol.yaml", "content.0", "content.-1")
    studylock.amend("study", "The last block.")
    studylock.run("study")
    assert estimate("accuracy") == pytest.approx(2 / 3)
