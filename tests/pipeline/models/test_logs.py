import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from logs import CLEAN, EXPECTED, FIELDS, imported, protocol
from samples import broken, cli, refusal, rows, small_study, snapshot, start, write

import studylock


def study_of(content, **terms):
    write("study/log.csv", content)
    write("study/protocol.yaml", json.dumps(protocol(**terms)))
    start()
    return studylock.audit("study")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("id,gold,said,p_no,p_yes", " ID,Gold ,SAID,P no,p_Yes"),
        CLEAN.replace(",yes", ",YES"),
        CLEAN.replace("\n2", "\n\n,,,,\n  \n2") + "\n\n",
        "Results, March\n\n" + CLEAN,
        "Results,,,,\n,,,,\n" + CLEAN,
        '"A title\non two lines"\n' + CLEAN,
        "A title\r\n" + CLEAN,
        CLEAN.replace("\n", ",x\r\n").replace("p_yes,x", 'p_yes,"two\nlines"'),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("0.93,0.07", "93%,7 %"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("0.75,0.25", '"0,75","0,25"'),
    ],
    ids=repr,
)
def test_a_file_as_people_save_it_gives_the_clean_result(content):
    assert imported(content) == EXPECTED


def records():
    return [
        {"id": u, "gold": t, "a": {"said": c, "p": {"yes": p[1], "no": p[0]}, "v": p}}
        for u, t, c, p in EXPECTED
    ]


@pytest.mark.parametrize("vector", ["a.p", "a.v"])
@pytest.mark.parametrize("name", ["log.jsonl", "log.json", "log.parquet", "log[1].csv"])
def test_nested_fields_in_each_format(name, vector):
    if name.endswith("parquet"):
        pd.DataFrame(records()).to_parquet(name)
    elif name.endswith("csv"):
        pd.DataFrame(records()).assign(a=lambda frame: frame["a"].map(json.dumps)).to_csv(name)
    else:
        write(
            name,
            json.dumps(records(), indent=1)
            if name.endswith("json")
            else "\n\n".join(map(json.dumps, records())),
        )
    assert (
        imported(None, name, fields=FIELDS | {"choice": "a.said", "probabilities": vector})
        == EXPECTED
    )


def test_one_probability_for_two_labels_and_truth_as_an_index():
    found = imported(
        "y,p\n0,0.07\n1.0,0.5\n1,0.9\n", fields={"truth": "y", "probability": "p"}, indexed="truth"
    )
    assert found == [
        ("1", "no", "no", [0.93, 0.07]),
        ("2", "yes", "no", [0.5, 0.5]),
        ("3", "yes", "yes", [1 - 0.9, 0.9]),
    ]


def test_a_filter_and_several_representations():
    content = "id,gold,said,who,how\n1,no,no,A,x\n1,no,yes,A,y\n1,no,no,B,y\n"
    fields = {"unit": "id", "truth": "gold", "choice": "said", "representation": "how"}
    assert imported(content, fields=fields, where={"who": "a"}, representation=["x", "y"]) == [
        ("1", "no", "yes", None)
    ]
    with pytest.raises(
        studylock.InputError, match=r"log\.csv:2: the model has no representation 'x'"
    ):
        imported(content, fields=fields, representation="y")
    with pytest.raises(studylock.InputError, match="no row with who = C"):
        imported(content, fields=fields, where={"who": "C"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\n2,no,no,1,0\n", r"log\.csv:6: the unit '2' is here a second time"),
        (
            "Title\n" + CLEAN.replace("2,yes", "2,yess"),
            r"log\.csv:4: unknown true label 'yess'; did you mean 'yes'",
        ),
        (CLEAN.replace("2,yes", "2,"), r"log\.csv:3: 'gold' is empty"),
        (CLEAN.replace("0.93", "high"), r"log\.csv:3: 'p_no' should be a number, found 'high'"),
        (CLEAN.replace("0.93", '"1,234"'), r"log\.csv:3: .*decimal mark, or thousands"),
        (CLEAN[:-9], r"log\.csv:4: has 3 cells"),
        (CLEAN.replace("0.93", "0,93"), r"log\.csv:3: has 6 cells"),
        (CLEAN.replace(",0.25", ',"0.25'), r"log\.csv:2: "),
        (CLEAN.replace("gold", "golden"), "no field 'gold'; did you mean 'golden'"),
        (CLEAN.replace("said", "GOLD"), "2 fields named"),
        (
            CLEAN.replace(",", "\t").replace("010", '"010').replace("\n2", '\n2"'),
            r"log\.csv:2: a quotation mark",
        ),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.splitlines()[0], "has no rows"),
        ("", "is empty"),
        ("id,gold,said,p_no,p_yes\n1,no,0,1,0\n", "indexed: choice"),
    ],
)
def test_a_bad_log_names_its_line_and_cause(content, message):
    with pytest.raises(studylock.InputError, match=message):
        imported(content)


@pytest.mark.parametrize("tail", ['{"id": "9", "go', "[1]"])
def test_a_bad_json_line_is_located(tail):
    with pytest.raises(studylock.InputError, match=r"log\.jsonl:3"):
        imported(f"{json.dumps(records()[0])}\n\n{tail}", "log.jsonl")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(CLEAN)), st.text(',;"\n\r\t 0.a%\0', min_size=1, max_size=3))
def test_a_damaged_log_loses_no_row_silently(position, noise):
    try:
        found = imported(CLEAN[:position] + noise + CLEAN[position:])
    except studylock.InputError as error:
        assert "log.csv" in str(error)
    else:
        assert len(found) == 3


@pytest.mark.parametrize(
    ("truths", "message"),
    [
        ("key,gold\n2,yes\n1,no\n", None),
        ("key,gold\n1,no\n", r"log\.csv:3: '2' has no truth in truth\.csv"),
        ("key,gold\n1,no\n2,no\n3,no\n", r"truth\.csv:4: '3' has no row in log\.csv"),
        ("key,gold\n1,no\n2,no\n2,yes\n", r"truth\.csv:4: the unit '2' is here a second time"),
    ],
)
def test_truth_in_a_second_file(truths, message):
    write("truth.csv", truths)
    terms = {
        "fields": {"unit": "id", "truth": "gold", "choice": "said"},
        "truth_file": {"path": "truth.csv", "unit": "key"},
    }
    if message is None:
        assert imported("id,said\n1,no\n2,no\n", **terms) == [
            ("1", "no", "no", None),
            ("2", "yes", "no", None),
        ]
    else:
        with pytest.raises(studylock.InputError, match=message):
            imported("id,said\n1,no\n2,no\n", **terms)


def test_a_stray_or_repeated_key_spoils_just_its_vector():
    vectors = [
        '{"no": 1, "yes": 0}',
        '{"no": 1, "yes": 0, "maybe": 0}',
        '{"no": 1, "yes": 0, "no": 0}',
        '{"no": 1}',
    ]
    content = "\n".join(f'{{"gold": "no", "p": {each}}}' for each in vectors)
    found = imported(
        content,
        "log.jsonl",
        fields={"truth": "gold", "probabilities": "p"},
        columns=["unit", "status"],
    )
    assert found == [("1", "answered"), ("2", "invalid"), ("3", "invalid"), ("4", "invalid")]


def test_one_subject_cannot_pass_for_two():
    fields = {"subject": "who", "truth": "gold", "choice": "said"}
    content = "who,gold,said\nZo\u00eb A,no,\uff4e\uff4f\nZoe\u0308\u00a0A,no,no\n"
    found = imported(content, fields=fields, columns=["subject", "choice"])
    assert found == [("Zo\u00eb A", "no")] * 2
    with pytest.raises(studylock.InputError, match=r"log\.csv:3: the subject 'ben' is also here"):
        imported("who,gold,said\nBen,no,no\nben,no,no\n", fields=fields)


def test_a_row_with_no_answer_counts_as_wrong():
    audit = study_of(CLEAN + "4,no,,,\n5,no,dunno,1,0\n")
    assert audit.passed
    assert any("(such as for hidden-C)" in each.message for each in audit.findings)
    assert rows(
        "study", "SELECT status, correct FROM decisions WHERE unit IN ('4', '5') ORDER BY unit"
    ) == [("missing", False), ("invalid", False)]
    assert rows(
        "study", "SELECT estimate, n FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    ) == [(0.4, 5)]


@pytest.mark.parametrize("vector", ["NaN,NaN", ",", "1.5,-0.5"])
def test_an_invalid_vector_fails_and_its_row_is_named(vector):
    audit = study_of(CLEAN + f"odd,no,no,{vector}\n", dataset={"ids": "shown"})
    assert broken(audit) == {("probabilities", "valid")}
    [finding] = [each for each in audit.findings if each.status == "fail"]
    assert finding.count == 1
    assert finding.rows[0].startswith("unit=odd")
    assert [row[0] for row in rows("study", finding.sql)] == ["odd"]


@pytest.mark.parametrize(
    ("share", "failures"), [(0.25, set()), (0.2, {("probabilities", "invalid_share")})]
)
def test_excluded_vectors_stay_in_recognition_up_to_a_frozen_share(share, failures):
    audit = study_of(
        CLEAN + "4,no,no,0.5,0.49\n",
        probabilities={"invalid": "exclude", "max_invalid_share": share},
    )
    assert broken(audit) == failures
    sizes = dict(rows("study", "SELECT metric, n FROM scores WHERE scope = 'benchmark'"))
    assert (sizes["accuracy"], sizes["brier"]) == (4, 3)
    assert rows("study", "SELECT estimate FROM scores WHERE metric = 'rounded_vectors'") == [(1,)]
    assert rows("study", "SELECT probabilities FROM decisions WHERE unit = '4'") == [
        ({"no": 0.5, "yes": 0.49},)
    ]


@pytest.mark.parametrize(
    ("expected", "passes"),
    [(3, True), (4, False), (["010", "2", "3e1"], True), (["10", "2", "3e1"], False)],
)
def test_expected_units(expected, passes):
    audit = study_of(CLEAN, dataset={"expected_units": expected})
    assert broken(audit) == (set() if passes else {("evidence", "expected_units")})
    assert not any("freezes no `expected_units`" in each.message for each in audit.findings)


def test_a_test_subject_among_the_training_subjects_fails():
    assert broken(study_of(CLEAN, training_subjects=["7", "10.0"])) == {("folds", "no_leak")}


@pytest.mark.parametrize(
    "other", [CLEAN.replace("2,yes,no,0.93,0.07\n", ""), CLEAN.replace("2,yes", "2,no")]
)
def test_two_logs_must_agree_on_their_units(other):
    terms = protocol()
    terms["models"]["other"] = terms["models"]["m"] | {"path": "other.csv"}
    write("study/protocol.yaml", json.dumps(terms))
    write("study/log.csv", CLEAN)
    write("study/other.csv", other)
    start()
    assert ("evidence", "exactly_once") in broken(studylock.audit("study"))


def test_a_bad_log_changes_nothing_on_disk():
    write("study/protocol.yaml", json.dumps(protocol()))
    studylock.freeze("study")
    before = snapshot()
    result = cli("run", "study")
    assert (result.exit_code, "log.csv does not exist" in result.stderr) == (2, True)
    assert snapshot() == before


def test_a_link_cannot_lead_out_of_the_study_unless_a_root_allows_it():
    write("study/protocol.yaml", json.dumps(protocol()))
    Path("study/log.csv").symlink_to(write("elsewhere/log.csv", CLEAN).resolve())
    assert "outside the study folder" in refusal("freeze", "study")
    assert [
        cli(command, "study", "--root", "elsewhere").exit_code
        for command in ("freeze", "run", "audit")
    ] == [0, 0, 0]
    assert cli("audit", "study").exit_code == 2


@pytest.mark.parametrize(
    ("name", "content", "guess"),
    [
        ("a.csv", CLEAN.replace("said", "Predicted"), "probabilities: p_{label}"),
        ("b.csv", "target,prediction\n0,0.2\n1,0.4\n1,0.9\n", "probability: prediction"),
        (
            "c.csv",
            "target,prediction_a,prediction_b\n0,0.8,0.2\n1,0.6,0.4\n1,0.1,0.9\n",
            "truth is a position",
        ),
        (
            "d.jsonl",
            "\n".join(map(json.dumps, records()))
            .replace('"said"', '"choice"')
            .replace('"p"', '"probs"'),
            "choice: a.choice",
        ),
    ],
)
def test_a_drafted_protocol_says_what_it_guessed_and_works(name, content, guess):
    result = cli("init", "study", "--from-log", write(name, content))
    assert f"guessed {guess}" in result.stdout
    start()
    assert studylock.audit("study").passed
    assert rows("study", "SELECT count(*) FILTER (correct), count(*) FROM decisions") == [(2, 3)]


@pytest.mark.parametrize("labels", [("0", "1"), ("False", "True")])
def test_booleans_are_the_labels_0_and_1(labels):
    terms = {"labels": labels, "fields": {"truth": "gold", "choice": "said"}}
    found = imported("gold,said\n0.0,TRUE\n1.0,False\n", columns=("truth", "choice"), **terms)
    assert found == [labels, labels[::-1]]


@pytest.mark.parametrize("size", [255, 256, 257])
def test_each_of_many_labels_keeps_its_meaning(size):
    labels = [f"it's {index}" for index in range(size)]
    lines = [f"{index},{label.upper()},{labels[-index]}" for index, label in enumerate(labels)]
    found = imported(
        "\n".join(["id,gold,said", *lines]),
        columns=("unit", "truth", "choice"),
        labels=labels,
        fields={"unit": "id", "truth": "gold", "choice": "said"},
    )
    assert set(found) == {(str(i), label, labels[-i]) for i, label in enumerate(labels)}


@pytest.mark.parametrize("last", [" s", "s\u00a0", "s\t", '"s\r\n"'])
def test_one_untidy_cell_among_tidy_ones_is_tidied(last):
    study = small_study({"truth": "ab" * 50, "m": "ab" * 50, "subject": [*"s" * 99, last]})
    assert rows(study, "SELECT DISTINCT subject FROM decisions") == [("s",)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ties_in_confidence_outlast_taking_the_other_labels_share(dtype):
    hundredths = np.arange(1, 100)
    p = (hundredths / 100).astype(dtype)
    pd.DataFrame({"truth": "a", "p": p}).to_parquet(write("study/log.parquet", ""))
    model = "{m: {kind: log, path: log.parquet, fields: {truth: truth, probability: p}}}"
    found = rows(small_study({"truth": "ab"}, models=model), "SELECT confidence FROM decisions")
    typed = np.maximum(hundredths, 100 - hundredths) / 100
    assert sorted(each for (each,) in found) == sorted(typed)


def test_tiny_probabilities_of_the_first_label_keep_their_order():
    write("study/tiny.csv", "t,p\na,1e-20\nb,1e-30\na,1e-25\nb,1e-22\na,0.9\nb,0.1\n")
    model = "{m: {kind: log, path: tiny.csv, positive: a, fields: {truth: t, probability: p}}}"
    rule = "{r: {kind: threshold, metric: roc_auc, at_least: 0.1}}"
    study = small_study({"truth": "ab"}, models=model, rules=rule)
    [(found,)] = rows(study, "SELECT estimate FROM scores WHERE metric = 'roc_auc'")
    assert found == pytest.approx(6 / 9)
