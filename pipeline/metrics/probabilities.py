"""Metrics of probability vectors. None repairs a vector."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import scipy

from studylock.pipeline.metrics.answers import count, where
from studylock.pipeline.metrics.sql import ROW_COUNT, Columns, double, fails, holds, share
from studylock.pipeline.stats.metric import NOT_NEGATIVE, SHARE, Needs, of_mean, of_rows, of_weights
from studylock.pipeline.stats.rankings import PrecisionRecall, Ranking, Roc, Trapezoids, ranks
from studylock.pipeline.stats.sample import Array, Sample
from studylock.pipeline.stats.weighted import Average, Stacked, Weighted
from studylock.specs.scoring import Convention

LOGARITHMS = {"e": "ln", "2": "log2", "10": "log10"}
VALIDITY = Needs(("valid", "argmax", "confidence"), wants="probabilities")
CONFIDENCE = Needs(
    ("valid", "confidence"),
    lambda sample, _: sample.take(sample.valid),
    lambda columns: [holds(columns["probabilities_valid"])],
    drops_invalid_vectors=True,
    wants="valid probabilities",
)
VECTORS = replace(CONFIDENCE, columns=("valid", "vectors"))


def with_vectors(sample: Sample, matrix: Array) -> Sample:
    """As if these valid vectors had been given, one for each row."""
    loaders = {"vectors": lambda rows: matrix[np.searchsorted(sample.row, rows)]}
    return replace(sample, loaders={**sample.loaders, **loaders}).with_columns(
        valid=np.broadcast_to(True, len(sample)),
        argmax=matrix.argmax(1),
        confidence=matrix.max(1),
        top_log_odds=np.broadcast_to(np.nan, len(sample)),
        true_probability=matrix[np.arange(len(sample)), sample.truth],
        sum_of_squares=(matrix**2).sum(1),
    )


def ranking_scores(sample: Sample, probabilities: str = "vectors", odds: str = "log_odds") -> Array:
    """What orders the rows: log odds if there are logits, as a softmax rounds large ones to 1."""
    without = np.isnan(sample.top_log_odds)
    scores: Array = getattr(sample, probabilities if without.all() else odds)
    if without.any() and not without.all():  # a test joins two models' rows
        scores = scores.copy()
        scores[without] = scipy.special.logit(getattr(sample, probabilities)[without])
    return scores


_count = partial(count, needs=VALIDITY, conventions=(), always=True)
valid_vectors = _count(
    "valid probability vectors",
    lambda sample: sample.valid,
    better="higher",
    sql_rows=lambda columns: where(holds(columns["probabilities_valid"])),
)
invalid_vectors = _count(
    "invalid probability vectors",
    lambda sample: ~sample.valid,
    better="lower",
    sql_rows=lambda columns: where(fails(columns["probabilities_valid"])),
)
rounded_vectors = _count(
    "invalid vectors that rounding to two decimals would explain",
    lambda sample: ~sample.valid & sample.explained_by_rounding,
    better="neither",
    sql_rows=lambda columns: where(
        fails(columns["probabilities_valid"]), holds(columns["explained_by_rounding"])
    ),
)
argmax_disagreements = _count(
    "valid vectors whose argmax is not the native choice",
    lambda sample: sample.argmax != sample.choice,
    better="lower",
    needs=VECTORS,
    sql_rows=lambda columns: where(
        holds(f"{columns['argmax']} IS DISTINCT FROM {columns['choice']}")
    ),
)
_share = partial(of_mean, better="higher", limits=SHARE, form="share", needs=VECTORS)
_loss = partial(of_mean, better="lower", needs=VECTORS, always=True)
_area = partial(of_weights, better="higher", limits=SHARE, needs=VECTORS)


@_share(
    "right argmaxes / valid vectors; the first label wins a tie",
    always=True,
    sql=share("(argmax = truth)"),
)
def argmax_accuracy(sample: Sample, _: Convention) -> Any:
    return sample.argmax == sample.truth


@_share(
    "true labels among the k likeliest / valid vectors",
    conventions=("k",),
    aliases=("top5", "top3", "topk?", "top-5 accuracy", "top-3 accuracy", "acc@5"),
)
def top_k_accuracy(sample: Sample, convention: Convention) -> Any:
    scores = ranking_scores(sample)
    true = np.take_along_axis(scores, sample.truth[:, None], 1)
    # As in scikit-learn, where the later label wins a tie unless there are only two.
    order = np.arange(len(sample.labels)) - sample.truth[:, None]
    wins_a_tie = order > 0 if len(sample.labels) > 2 else order < 0
    return ((scores > true) | ((scores == true) & wins_a_tie)).sum(1) < convention.k


@_loss(
    "the mean over units of the sum over labels of (p − [label is true])²",
    limits=(0, 2),
    conventions=("columns",),
    aliases=("brier score", "brier score loss"),
)
def brier(sample: Sample, convention: Convention) -> Any:
    if convention.columns == "one" and len(sample.labels) == 2:
        return (sample.vectors[:, 1] - sample.truth) ** 2
    true = sample.true_probability
    return np.maximum(sample.sum_of_squares - true**2, 0) + (1 - true) ** 2


def _nll_sql(columns: Columns) -> str | None:
    convention = columns.convention
    if convention.renormalise or not convention.floor:
        return None
    floored = f"greatest(true_probability, {double(convention.floor)})"
    return f"avg(-{LOGARITHMS[convention.base]}({floored}))"


@_loss(
    "the mean of −log max(p of the true label, floor)",
    limits=NOT_NEGATIVE,
    conventions=("floor", "base", "renormalise"),
    title="NLL",
    aliases=("log loss", "cross entropy", "loss?"),
    sql=_nll_sql,
)
def nll(sample: Sample, convention: Convention) -> Any:
    floor = convention.floor
    true = np.maximum(sample.true_probability, floor)
    if convention.renormalise:
        true = np.minimum(true, 1 - floor) / sample.vectors.clip(floor, 1 - floor).sum(1)
    with np.errstate(divide="ignore"):
        losses = 0.0 - np.log(true)
    return losses if convention.base == "e" else losses / np.log(int(convention.base))


@of_rows(
    "valid vectors whose true label's probability is below the NLL's floor",
    better="neither",
    limits=NOT_NEGATIVE,
    form="count",
    needs=VECTORS,
    conventions=("floor",),
    always=True,
    sql=ROW_COUNT,
    sql_rows=lambda columns: where(
        holds(f"{columns['true_probability']} < {double(columns.convention.floor)}")
    ),
)
def nll_floored(sample: Sample, convention: Convention) -> int:
    return int(np.sum(sample.true_probability < convention.floor))


def _with_curves(sample: Sample) -> list[int]:
    """The labels that get a curve where none is named."""
    return [1] if len(sample.labels) == 2 else list(range(len(sample.labels)))


def mean_area(
    curve: type[Ranking], scores: Array, positives: Array, convention: Convention
) -> Weighted:
    """Both arrays have a column for each label."""
    if convention.average == "micro":
        return Stacked(curve(ranks(scores.ravel()), positives.ravel()), scores.shape[1])
    curves = list(map(curve, map(ranks, scores.T), positives.T))
    return _average(curves, list(positives.T), convention)


def _average(curves: Sequence[Weighted], supports: list[Array], convention: Convention) -> Weighted:
    if len(curves) == 1:
        return curves[0]
    return Average(curves, supports if convention.average == "weighted" else ())


def _against_rest(
    curve: type[Ranking], sample: Sample, convention: Convention, labels: Sequence[int]
) -> Weighted:
    scores = ranking_scores(sample)
    if len(labels) < len(sample.labels):
        scores = scores[:, sorted(labels)]
    return mean_area(curve, scores, np.equal.outer(sample.truth, sorted(labels)), convention)


def precision_curve(convention: Convention) -> type[Ranking]:
    return Trapezoids if convention.area == "trapezoid" else PrecisionRecall


@_area(
    "the AUROC of the second label's probability, or of a log's `positive` one; with more labels, "
    "the one-against-rest mean",
    conventions=("against", "label", "average"),
    title="ROC AUC",
    aliases=("auc", "auroc", "auc roc", "roc", "roc auc score", "c statistic"),
)
def roc_auc(sample: Sample, convention: Convention, *named: int) -> Weighted:
    truth, labels = sample.truth, named or _with_curves(sample)
    if convention.against == "rest" or len(labels) == 1 or convention.average == "micro":
        return _against_rest(Roc, sample, convention, labels)
    scores = ranking_scores(sample)
    ranked = {label: ranks(scores[:, label]) for label in np.intersect1d(labels, truth).tolist()}
    pairs = list(permutations(ranked, 2))
    if not pairs:
        return Roc(ranks(scores[:, 0]), truth == truth[0])
    in_pairs = [np.isin(truth, pair) for pair in pairs]
    curves = [
        Roc(ranked[label], truth == label, among)
        for (label, _), among in zip(pairs, in_pairs, strict=True)
    ]
    return _average(curves, in_pairs, convention)


@_area(
    "the area under the stepwise precision–recall curve, as in scikit-learn; with more than two "
    "labels, the mean of each one's",
    conventions=("label", "area", "average"),
    aliases=("ap", "map?", "auprc", "aupr", "auc pr", "pr auc", "prc", "average precision score"),
)
def average_precision(sample: Sample, convention: Convention, *named: int) -> Weighted:
    labels = named or _with_curves(sample)
    return _against_rest(precision_curve(convention), sample, convention, labels)
