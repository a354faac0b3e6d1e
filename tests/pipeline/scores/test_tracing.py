"""A claim's two queries give its value and its rows, for every metric."""

import json
from pathlib import Path

import pandas as pd
import pytest
import shapes
from samples import audit_with, rows, start, write

import studylock
from studylock.specs.tasks import known_metrics

GIVEN = {"k": 1, "min_confidence": 0.7, "risk": 0.2}


def claims_on(labels, other, keys):
    for name, kind in known_metrics().items():
        if name != "p_value" and (other or not kind.compares):
            claim = {"id": name, "metric": name, "digits": 6} | keys
            claim |= {key: value for key, value in GIVEN.items() if key in kind.conventions}
            claim |= (
                {"label": labels[: kind.labels or 1]}
                if kind.labels or name == "average_precision"
                else {}
            )
            claim |= {"minus": other} if other else {}
            if not kind.of_dataset:
                yield claim
            elif not other:
                yield {
                    key: claim[key] for key in claim.keys() & {"id", "metric", "digits", "where"}
                }


def followed(study, claims, runs):
    write(study / "claims.yaml", json.dumps({"claims": list(claims)}))
    found = [each for each in studylock.audit(study).outcomes if each.recomputed]
    select = ", ".join(f"({o.query}), (SELECT count(*) FROM ({o.sql}))" for o in found)
    [answers] = studylock.sql(study, f"SELECT {select}").rows
    for outcome, value, count in zip(found, answers[::2], answers[1::2], strict=True):
        kind, minus = known_metrics()[outcome.stated.claim.metric], outcome.stated.claim.minus
        assert value == pytest.approx(outcome.values[0], 1e-9, 1e-12), outcome.query
        if kind.form == "count" and bool(minus) == kind.compares:
            each_run = 1 if kind.spans_runs or kind.of_dataset else runs
            assert count == pytest.approx(value * each_run), outcome.sql
    return sum("FROM claims" not in each.query for each in found)


@pytest.mark.parametrize("scoring", ["{}", "{choice: argmax, failures: dropped, zero_division: 0}"])
def test_one_log(scoring):
    assert followed(shapes.binary(scoring), claims_on(["spam", "ham"], None, {}), 1) > 30


@pytest.mark.parametrize(
    ("keys", "other", "runs"),
    [
        ({"where": {"language": ["de", "sw"]}}, None, 3),
        ({"run": "1"}, {"model": "old"}, 1),
        ({"run": "0"}, {"run": "2"}, 1),
        ({}, {"model": "old", "run": "0"}, 3),
    ],
)
def test_runs_slices_and_comparisons(repeated, keys, other, runs):
    assert followed(repeated, claims_on(["1", "0"], other, {"model": "new"} | keys), runs) > 3


def test_a_subjects_difference_over_runs_that_drop_other_rows():
    lines = [
        f"{run},{i},{i // 10},a,{'aab '[(i + run) % 4]},{'ab a a'[(i * run + i) % 6]}"
        for run in (0, 1)
        for i in range(30)
    ]
    write("study/log.csv", "\n".join(["seed,id,who,truth,m,n", *lines]))
    fields = "run: seed, unit: id, subject: who, truth: truth"
    models = ", ".join(
        f"{m}: {{kind: log, path: log.csv, runs: 0..1, fields: {{{fields}, choice: {m}}}}}"
        for m in "mn"
    )
    terms = (
        f"datasets: {{d: {{labels: [a, b]}}}}\nmodels: {{{models}}}\nscoring: {{failures: dropped}}"
    )
    start(write("study/protocol.yaml", f"format: 1\ntitle: Simulated\n{terms}").parent)
    claim = {
        "id": "a",
        "metric": "accuracy",
        "model": "m",
        "minus": {"model": "n"},
        "subject": "1",
        "digits": 4,
    }
    assert followed(Path("study"), [claim], 2) == 1


def test_a_label_scores_as_its_claim_does_and_a_tie_is_not_above_a_threshold():
    study = shapes.binary("{pooling: subjects, variants: {ours: {metric: chosen, threshold: 0.3}}}")
    recall = "{id: a, metric: recall, label: spam, digits: 4}"
    first, second = audit_with(
        study, [recall, "{id: b, metric: ours, label: ham, digits: 0}"]
    ).outcomes
    assert rows(study, "SELECT recall FROM label_scores WHERE label = 'spam'") == [
        (first.values[0],)
    ]
    assert second.values == [(pd.read_csv(study / "log.csv").p < 0.7).sum()]
