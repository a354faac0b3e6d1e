import numpy as np
import pytest
from samples import LABELS, rows, snapshot
from sklearn.metrics import f1_score

import studylock
from studylock.checks.scored import Scored
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import Target
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition


def test_fusion_and_overlap_follow_from_the_rows(recorded):
    study = recorded("sensor")
    found = rows(
        study,
        """SELECT a.truth = 'SITTING', map_values(a.probabilities), map_values(b.probabilities)
        FROM decisions AS a JOIN decisions AS b USING (unit)
        WHERE a.model = 'rf' AND b.representation = 'R3' AND b.probabilities_valid""",
    )
    truth, base, other = (np.array(column) for column in zip(*found, strict=True))
    curve = rows(
        study,
        "SELECT weight, estimate, difference, errors_corrected, errors_introduced, n, status FROM "
        "fusion WHERE metric = 'macro_f1'",
    )
    assert [row[0] for row in curve] == [0, 0.25, 0.5, 0.75, 1]
    was = base.argmax(1) == truth
    for weight, estimate, difference, *counts in curve:
        choice = ((1 - weight) * base + weight * other).argmax(1)
        assert estimate == pytest.approx(f1_score(truth, choice, average="macro"))
        assert difference == pytest.approx(estimate - curve[0][1])
        assert counts == [
            ((choice == truth) & ~was).sum(),
            ((choice != truth) & was).sum(),
            len(truth),
            "post_hoc",
        ]

    by_hand = """SELECT count(*) FILTER (NOT a.correct AND NOT b.correct),
        count(*) FILTER (a.correct AND NOT b.correct)
        FROM decisions AS a JOIN decisions AS b USING (unit)
        WHERE a.model = 'rf' AND b.model = 'claude'"""
    assert rows(
        study, "SELECT errors_shared, errors_introduced FROM overlap WHERE model = 'claude'"
    ) == rows(study, by_hand)


def test_operations_follow_from_the_rows(recorded):
    ours = dict(
        rows(
            recorded("sensor"),
            "SELECT metric, estimate FROM scores WHERE model = 'claude' AND scope = 'benchmark'",
        )
    )
    query = (
        "SELECT median(latency_s), quantile_cont(latency_s, 0.95), max(latency_s), 1000 * "
        "avg(cost_usd) FROM decisions WHERE model = 'claude'"
    )
    [theirs] = rows(recorded("sensor"), query)
    assert [
        ours[name] for name in ("latency_median", "latency_p95", "latency_max", "cost_per_1000")
    ] == pytest.approx(theirs)
    assert "brier" not in ours


def test_who_gained_and_who_lost(table):
    by_hand = """SELECT subject, avg(correct::INT) FILTER (model = 'rf')
        - avg(correct::INT) FILTER (model = 'svm')
        FROM decisions WHERE in_benchmark GROUP BY 1 ORDER BY 1"""
    changes = rows(table, "SELECT subject, difference FROM subject_changes ORDER BY 1")
    assert changes == rows(table, by_hand)
    counts = {"gained": sum(d > 0 for _, d in changes), "lost": sum(d < 0 for _, d in changes)}
    claims = [
        f"{{id: {k}, model: rf, minus: {{model: svm}}, metric: subjects_{k}, printed: {n}/4}}"
        for k, n in counts.items()
    ]
    [(first, second, errors, share)] = rows(
        table,
        "SELECT first, second, errors, share FROM pair_errors WHERE model = 'rf' ORDER BY errors "
        "DESC, first LIMIT 1",
    )
    pair = f"model: rf, label: [{first}, {second}]"
    claims += [
        f"{{id: a, {pair}, metric: pair_errors, printed: {errors}}}",
        f"{{id: b, {pair}, metric: pair_error_share, printed: {share:.6f}}}",
    ]
    (table / "claims.yaml").write_text(f"claims: [{', '.join(claims)}]")
    assert studylock.audit(table).passed


def test_a_rehearsal_is_kept_apart(sensor):
    before = snapshot(sensor)
    (sensor / "claims.yaml").write_text(
        "claims: [{id: a, model: rf, metric: accuracy, printed: 0.0}]"
    )
    studylock.run(sensor, rehearse=True, jobs=1)
    assert {name: content for name, content in snapshot(sensor).items() if name in before} == before
    assert rows(sensor, "SELECT DISTINCT provenance FROM decisions", rehearse=True) == [
        ("simulated",)
    ]
    assert rows(sensor, "SELECT count(*) FROM decisions WHERE provenance = 'simulated'") == [(0,)]
    audit = studylock.audit(sensor, rehearse=True, out="out")
    assert (audit.passed, [each.verdict for each in audit.outcomes]) == (True, [None])
    for name, content in snapshot("out").items():
        assert "/." in name or name.endswith(".duckdb") or b"simulated" in content.lower(), name


def test_labels_that_share_a_pass_keep_their_own_intervals(table, monkeypatch):
    def intervals():
        rf, svm = (Condition("data", model, "native") for model in ("rf", "svm"))
        with Scored.open(Folder(table)) as context:
            return [
                context.scorer.score(Pair(*(Target(c, "recall", labels=(label,)) for c in sides)))
                for sides in ([rf], [rf, svm])
                for label in LABELS
            ]

    together = intervals()
    monkeypatch.setattr(Scorer, "_sharing_a_pass", lambda _, target, rule: {target: rule})
    assert (intervals(), len({(each.low, each.high) for each in together}) > 3) == (together, True)
