import numpy as np
import pytest
from arrays import binary, cases, replicates, sample_of, value
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from simulated import bound
from sklearn import metrics as sk

from studylock.pipeline.metrics import curves
from studylock.pipeline.stats import bootstrap
from studylock.pipeline.stats.groups import Groups
from studylock.pipeline.stats.resampling import sides_of
from studylock.specs.scoring import Bootstrap

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@given(cases())
def test_recognition_agrees_with_scikit_learn(s):
    every = {"labels": range(len(s.labels)), "zero_division": 0}
    assert value("accuracy", s) == pytest.approx(sk.accuracy_score(s.truth, s.choice))
    assert value("macro_f1", s) == pytest.approx(
        sk.f1_score(s.truth, s.choice, average="macro", **every)
    )
    assert value("macro_f1", s, classes="weighted") == pytest.approx(
        sk.f1_score(s.truth, s.choice, average="weighted", **every)
    )
    assert value("balanced_accuracy", s) == pytest.approx(
        sk.balanced_accuracy_score(s.truth, s.choice)
    )
    assert value("mcc", s) == pytest.approx(sk.matthews_corrcoef(s.truth, s.choice))
    theirs = sk.precision_recall_fscore_support(s.truth, s.choice, labels=[1], zero_division=np.nan)
    ours = [value(name, s, 1) for name in ("precision", "recall", "f1")]
    assert ours == pytest.approx([each[0] for each in theirs[:3]], nan_ok=True)
    answered = s.take(s.choice >= 0)
    assert value("macro_f1", answered, classes="present") == pytest.approx(
        sk.f1_score(answered.truth, answered.choice, average="macro")
    )


@given(cases())
def test_means_over_labels_kappa_and_specificity_agree_with_scikit_learn(s):
    every = range(len(s.labels))
    for labels in every, every[1:3]:
        for classes, average in ("all", "macro"), ("weighted", "weighted"):
            if average == "weighted" and not np.isin(s.truth, labels).any():
                continue
            theirs = sk.precision_recall_fscore_support(
                s.truth, s.choice, labels=labels, average=average, zero_division=0
            )
            keys = {"classes": classes, "label": [str(each) for each in labels]}
            ours = [value(f"macro_{name}", s, **keys) for name in ("precision", "recall", "f1")]
            assert ours == pytest.approx(theirs[:3])
    assert value("kappa", s) == pytest.approx(sk.cohen_kappa_score(s.truth, s.choice))
    theirs = sk.precision_score(s.truth, s.choice, labels=[1], average="macro", zero_division=0)
    assert value("precision", s, 1, zero_division="0") == pytest.approx(theirs)
    # A missing answer counts against it, as if the label had been chosen.
    theirs = sk.recall_score(s.truth != 1, ~np.isin(s.choice, (1, -1)), zero_division=np.nan)
    assert value("specificity", s, 1) == pytest.approx(theirs, nan_ok=True)


@given(cases())
def test_ranking_metrics_agree_with_scikit_learn(s):
    labels, vectors = range(len(s.labels)), s.vectors
    scores = vectors[:, 1] if len(labels) == 2 else vectors
    for k in 1, 2, 3:
        theirs = sk.top_k_accuracy_score(s.truth, scores, k=k, labels=labels)
        assert value("top_k_accuracy", s, k=k) == pytest.approx(theirs)
    if len(labels) == 2:
        assert value("brier", s, columns="one") == pytest.approx(
            sk.brier_score_loss(s.truth, scores)
        )
    if len(set(s.truth)) > 1:
        theirs = sk.roc_auc_score(s.truth, scores, multi_class="ovo", labels=labels)
        assert value("roc_auc", s, against="one") == pytest.approx(theirs)
    if len(set(s.truth)) < len(labels):
        assert np.isnan(value("average_precision", s)) or len(labels) == 2
        return
    assert value("average_precision", s) == pytest.approx(
        sk.average_precision_score(s.truth, scores)
    )
    theirs = sk.average_precision_score(s.truth == 0, vectors[:, 0])
    assert value("average_precision", s, label="0") == pytest.approx(theirs)


@given(cases(), st.sampled_from([0, 0.25, 0.5, 0.6]))
def test_selective_metrics_follow_their_definitions(s, limit):
    right, kept = s.argmax == s.truth, s.confidence >= limit
    assert value("coverage", s, min_confidence=limit) == pytest.approx(kept.mean())
    theirs = sk.accuracy_score(s.truth[kept], s.argmax[kept]) if kept.any() else np.nan
    assert value("selective_accuracy", s, min_confidence=limit) == pytest.approx(
        theirs, nan_ok=True
    )
    masks = [s.confidence >= each for each in s.confidence]
    safe = [each.mean() for each in masks if (~right[each]).mean() <= limit]
    assert value("coverage_at_risk", s, risk=limit) == pytest.approx(max(safe, default=0))


WEIGHTED = {
    "roc_auc": lambda s, w: sk.roc_auc_score(s.truth, s.vectors[:, 1], sample_weight=w),
    "average_precision": lambda s, w: sk.average_precision_score(s.truth, s.vectors[:, 1], sample_weight=w),
    "nll": lambda s, w: sk.log_loss(s.truth, s.vectors, sample_weight=w),
    "brier": lambda s, w: sk.brier_score_loss(s.truth, s.vectors, sample_weight=w, scale_by_half=False),
}  # fmt: skip


@pytest.mark.parametrize("metric", WEIGHTED)
@pytest.mark.parametrize("subjects", [7, 60])
def test_the_bootstrap_of_other_metrics_agrees_with_scipy(metric, subjects):
    s = binary(0, cluster=np.arange(60) % subjects)
    theirs = stats.bootstrap(
        (np.arange(subjects),),
        lambda drawn: WEIGHTED[metric](s, np.bincount(drawn, minlength=subjects)[s.cluster]),
        n_resamples=100,
        method="percentile",
        rng=np.random.default_rng(2026),
    )
    [[ours]] = replicates([s], [metric], Bootstrap(replicates=100))
    assert bootstrap.percentiles(ours, 0.95) == pytest.approx(tuple(theirs.confidence_interval))


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "aurc", "confidence_auroc"])
def test_a_rankings_slopes_are_its_derivatives(metric):
    area, each = bound(metric).weighted(binary(1)), np.arange(60)
    nudged = area.weighing(each, 60)(1 + 1e-7 * np.eye(60))
    assert area.influence() == pytest.approx((nudged - float(area)) / 1e-7, abs=1e-6)


@pytest.mark.parametrize("metric", ["roc_auc", "brier", "nll"])
def test_leaving_a_unit_out_is_exact(metric):
    s = binary(2)
    theirs = [WEIGHTED[metric](s, weights) for weights in 1 - np.eye(60)]
    [side] = sides_of(Groups.of([s]), [bound(metric)])
    assert side.left_out()[0, 1:] == pytest.approx(theirs)


@given(cases())
def test_probability_metrics_agree_with_scikit_learn(s):
    labels, vectors, right = range(len(s.labels)), s.vectors, s.argmax == s.truth
    assert value("brier", s) == pytest.approx(
        sk.brier_score_loss(s.truth, vectors, labels=labels, scale_by_half=False)
    )
    assert value("nll", s, floor=2**-52) == pytest.approx(
        sk.log_loss(s.truth, vectors, labels=labels)
    )
    if 0 < right.sum() < len(s):
        assert value("confidence_auroc", s) == pytest.approx(sk.roc_auc_score(right, s.confidence))
    if len(set(s.truth)) == len(labels):
        scores = vectors[:, 1] if len(labels) == 2 else vectors
        assert value("roc_auc", s) == pytest.approx(
            sk.roc_auc_score(s.truth, scores, multi_class="ovr")
        )


@given(cases())
def test_ece_and_aurc_follow_their_definitions(s):
    right, twentieths = s.argmax == s.truth, np.rint(s.confidence * 20).astype(int)
    for closed, bins in (
        ("left", np.minimum(twentieths // 2, 9)),
        ("right", np.maximum(twentieths - 1, 0) // 2),
    ):
        gaps = [
            (bins == b).mean() * abs(right[bins == b].mean() - s.confidence[bins == b].mean())
            for b in set(bins)
        ]
        assert value("ece", s, closed=closed) == pytest.approx(sum(gaps))
    steps = [
        (s.confidence == t).mean() * (~right[s.confidence >= t]).mean() for t in set(s.confidence)
    ]
    assert value("aurc", s) == pytest.approx(sum(steps))


@pytest.mark.parametrize(
    ("confidence", "left", "right"),
    [(0.3, 3, 2), (0.6, 6, 5), (0.7, 7, 6), (1.0, 9, 9), (0.0, 0, 0)],
)
def test_the_closed_side_decides_at_a_bins_edge(confidence, left, right):
    s = sample_of([0], vectors=np.array([[confidence, 0.0]]))
    assert [
        curves.reliability(s, bound("ece", closed=c).convention)[0].argmax()
        for c in ("left", "right")
    ] == [left, right]


def test_macro_f1_is_over_the_frozen_labels():
    s = sample_of([2, 1, 0, 0], [2, 1, 0, 1], labels=4)
    assert round(value("macro_f1", s), 3) == 0.583
    assert round(value("macro_f1", s, classes="present"), 3) == 0.778


@given(cases(), st.integers(0, 100))
def test_the_paired_bootstrap_agrees_with_scipy(s, seed):
    other, settings = (
        sample_of(s.truth, s.argmax, s.vectors, s.cluster),
        Bootstrap(replicates=100, seed=seed),
    )

    def difference(clusters):
        rows = np.concatenate([np.flatnonzero(s.cluster == each) for each in clusters])
        return (s.choice == s.truth)[rows].mean() - (s.argmax == s.truth)[rows].mean()

    clusters = (np.arange(len(s.subjects)),)
    theirs = stats.bootstrap(
        clusters, difference, n_resamples=100, method="percentile", rng=np.random.default_rng(seed)
    )
    first, second = replicates([s, other], ["accuracy"], settings)[:, 0]
    assert bootstrap.percentiles(first - second, 0.95) == pytest.approx(
        tuple(theirs.confidence_interval)
    )


def test_the_macro_f1_interval_agrees_with_scipy_over_scikit_learn():
    random, settings = np.random.default_rng(3), Bootstrap(replicates=200)
    s = sample_of(
        random.integers(0, 5, 50), random.integers(0, 5, 50), cluster=np.arange(50) % 7, labels=6
    )

    def macro_f1(clusters):
        rows = np.concatenate([np.flatnonzero(s.cluster == each) for each in clusters])
        return sk.f1_score(
            s.truth[rows], s.choice[rows], labels=range(6), average="macro", zero_division=0
        )

    theirs = stats.bootstrap(
        (np.arange(7),),
        macro_f1,
        n_resamples=200,
        method="percentile",
        rng=np.random.default_rng(2026),
    )
    [[ours]] = replicates([s], ["macro_f1"], settings)
    assert bootstrap.percentiles(ours, 0.95) == pytest.approx(tuple(theirs.confidence_interval))


@pytest.mark.parametrize("cluster", [np.arange(35) % 11, None], ids=["subjects", "units"])
@pytest.mark.parametrize("pooling", ["pooled", "subjects"])
def test_chunks_change_no_draw(cluster, pooling, monkeypatch):
    s = sample_of(np.arange(35) % 3, np.arange(35) % 4 - 1, cluster=cluster, labels=3)
    arguments = (
        [s],
        ["accuracy", "macro_f1"],
        Bootstrap(replicates=101),
    )
    whole = replicates(*arguments, pooling=pooling)
    monkeypatch.setattr(bootstrap, "CHUNK_VALUES", 40)
    assert np.array_equal(replicates(*arguments, pooling=pooling), whole)


@pytest.mark.parametrize("labels", [3, 200], ids=["a dense table", "a sparse table"])
@pytest.mark.parametrize("subjects", [9, None])
def test_the_draws_are_those_that_the_docs_give(labels, subjects):
    random, draws = np.random.default_rng(0), np.random.default_rng(2026)
    truth, other = random.integers(0, labels, 60), random.integers(-1, labels, 60)
    choice = np.where(random.random(60) < 0.5, truth, other)
    s = sample_of(truth, choice, cluster=subjects and np.arange(60) % subjects, labels=labels)
    if subjects:
        drawn = draws.integers(0, subjects, (100, subjects))
        weights = [np.bincount(each, minlength=subjects)[s.cluster] for each in drawn]
    else:
        (truth, choice), sizes = np.unique([truth, choice], axis=1, return_counts=True)
        weights = draws.multinomial(60, sizes / 60, 100)
    options = {"labels": range(labels), "average": "macro", "zero_division": 0}
    expected = [sk.f1_score(truth, choice, sample_weight=each, **options) for each in weights]
    [[ours]] = replicates([s], ["macro_f1"], Bootstrap(replicates=100))
    assert ours == pytest.approx(expected)


def test_units_as_clusters_give_the_binomial_interval():
    s = sample_of(np.zeros(100_000, int), np.arange(100_000) % 5 == 0, labels=2)
    [[drawn]] = replicates([s], ["accuracy"], Bootstrap())
    expected = np.array(stats.binom.interval(0.95, 100_000, 0.8)) / 100_000
    assert bootstrap.percentiles(drawn, 0.95) == pytest.approx(expected, abs=1e-4)


def test_the_mean_of_subjects_counts_each_once():
    s = sample_of([0, 0, 0, 0], [0, 0, 0, 1], cluster=[0, 0, 0, 1], labels=2)
    [side] = sides_of(Groups.of([s]), [bound("accuracy", pooling="subjects")])
    assert side(np.ones((2, 1))) == 0.5
    assert [
        value(name, s)
        for name in ("subject_mean", "subject_std", "subject_worst", "subjects_perfect")
    ] == [0.5, 0.5, 0, 1]
