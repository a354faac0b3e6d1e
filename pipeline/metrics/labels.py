"""Metrics of the chosen labels against the true ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from studylock.pipeline.metrics.answers import ANSWERS, CHOOSING, count, where
from studylock.pipeline.metrics.general import fact
from studylock.pipeline.metrics.sql import AnyOf, Columns, among, fails, holds, share, share_correct
from studylock.pipeline.stats.counts import Counts, label_counts
from studylock.pipeline.stats.metric import (
    SHARE,
    Definition,
    Metric,
    SparseCounts,
    of_mean,
    of_rows,
)
from studylock.pipeline.stats.sample import NONE, Array, Sample, ratio
from studylock.specs.scoring import Convention
from studylock.warehouse.quoting import listed, literal


def of_counts(formula: str, *conventions: str, **traits: Any) -> Definition:
    """Decorates a function of `Counts`. Labels are the last axis, so one call scores all draws."""

    def define(of_labels: Callable[..., Any]) -> Metric:
        def value(sums: Array, convention: Convention, *named: int) -> Any:
            counts = Counts.of(sums)
            if traits.get("labels") or not named:
                return of_labels(counts, convention, *named)
            return of_labels(Counts(*(part[..., list(named)] for part in counts)), convention)

        keys = (*CHOOSING, "pooling", *conventions)
        counting: dict[str, Any] = {"stats": label_counts, "counts_labels": True}
        return Metric(formula, value=value, needs=ANSWERS, conventions=keys, **counting | traits)

    return define


_score = partial(of_counts, better="higher", limits=SHARE)


@_score(
    "right decisions / decisions",
    form="share",
    rests_on="units",
    aliases=("acc", "top1", "top-1 accuracy", "exact match"),
    sql=share_correct,
)
def accuracy(counts: Counts, _: Convention) -> Array:
    return ratio(counts.hits.sum(-1), counts.support.sum(-1))


@_score(
    "wrong decisions, with the unanswered / decisions",
    better="lower",
    form="share",
    rests_on="units",
    aliases=("misclassification rate", "top-1 error"),
    sql=lambda columns: share(f"(NOT {columns.correct})"),
)
def error_rate(counts: Counts, _: Convention) -> Array:
    return ratio((counts.support - counts.hits).sum(-1), counts.support.sum(-1))


def _macro(top: Array, bottom: Array, counts: Counts, convention: Convention) -> Array:
    scores = ratio(top, bottom, 1 if convention.zero_division == "1" else 0)
    if convention.classes == "all":
        return np.asarray(scores.mean(-1))
    present = counts.support > 0
    if convention.classes == "present":
        present |= counts.chosen > 0
    weights = counts.support if convention.classes == "weighted" else present
    return ratio((scores * weights).sum(-1), weights.sum(-1))


def _mean_of_labels(formula: str, **traits: Any) -> Definition:
    return _score(
        f"the mean of each label's {formula}", "classes", "label", "zero_division", **traits
    )


@_mean_of_labels(
    "F1, where an undefined F1 is 0",
    biased=True,
    title="Macro-F1",
    aliases=("f1 macro", "macro f", "mf1", "macro f1 score", "weighted f1?", "f1 weighted?"),
)
def macro_f1(counts: Counts, convention: Convention) -> Array:
    return _macro(2 * counts.hits, counts.chosen + counts.support, counts, convention)


@_mean_of_labels(
    "precision, where an undefined one is 0", biased=True, aliases=("precision macro",)
)
def macro_precision(counts: Counts, convention: Convention) -> Array:
    return _macro(counts.hits, counts.chosen, counts, convention)


@_mean_of_labels("recall, where an undefined one is 0", aliases=("recall macro",))
def macro_recall(counts: Counts, convention: Convention) -> Array:
    return _macro(counts.hits, counts.support, counts, convention)


def _micro(formula: str, **traits: Any) -> Definition:
    return _score(f"{formula}, over all of its labels at once", "label", "zero_division", **traits)


@_micro(
    "2 × hits / (answers + truths)",
    rests_on="either",
    title="Micro-F1",
    aliases=("f1 micro", "micro f", "mif1"),
)
def micro_f1(counts: Counts, convention: Convention) -> Array:
    return _divided(2 * counts.hits.sum(-1), (counts.chosen + counts.support).sum(-1), convention)


@_micro("hits / answers", rests_on="chosen", aliases=("precision micro", "micro p"))
def micro_precision(counts: Counts, convention: Convention) -> Array:
    return _divided(counts.hits.sum(-1), counts.chosen.sum(-1), convention)


@_micro("hits / truths", rests_on="support", aliases=("recall micro", "micro r"))
def micro_recall(counts: Counts, convention: Convention) -> Array:
    return _divided(counts.hits.sum(-1), counts.support.sum(-1), convention)


@_score("the mean recall of the true labels", aliases=("bacc", "bal acc", "balanced acc", "uar"))
def balanced_accuracy(counts: Counts, _: Convention) -> Array:
    return ratio(ratio(counts.hits, counts.support, 0).sum(-1), (counts.support > 0).sum(-1))


@_score(
    "Matthews' correlation coefficient",
    limits=(-1, 1),
    title="MCC",
    aliases=("matthews", "matthews corrcoef"),
)
def mcc(counts: Counts, _: Convention) -> Array:
    size = counts.support.sum(-1)
    covariance = counts.hits.sum(-1) * size - (counts.chosen * counts.support).sum(-1)
    unanswered = size - counts.chosen.sum(-1)  # which is a choice of its own
    choice_variance = size**2 - (counts.chosen**2).sum(-1) - unanswered**2
    truth_variance = size**2 - (counts.support**2).sum(-1)
    return ratio(covariance, np.sqrt(choice_variance * truth_variance), 0)


def _costs(labels: int, convention: Convention) -> Array:
    """By truth and choice. The last column is for no answer, which costs as much as any error."""
    distances = abs(np.subtract.outer(range(labels), range(labels)))
    costs = distances if convention.weights == "linear" else distances**2
    return np.column_stack([costs, np.full(labels, costs.max())]).astype(float)


def _disagreements(sample: Sample, convention: Convention) -> SparseCounts:
    """A decision's truth, its choice, and its cost."""
    labels, size = len(sample.labels), len(sample)
    choice = np.where(sample.choice == NONE, labels, sample.choice)
    columns = np.concatenate([sample.truth, labels + choice, np.full(size, 2 * labels + 1)])
    amounts = np.concatenate([np.ones(2 * size), _costs(labels, convention)[sample.truth, choice]])
    return SparseCounts(np.tile(np.arange(size), 3), columns, 2 * labels + 2, amounts)


def _weighted_kappa(sums: Array, convention: Convention) -> Array:
    labels = sums.shape[-1] // 2 - 1
    support, chosen = sums[..., :labels], sums[..., labels:-1]
    by_chance = (support @ _costs(labels, convention) * chosen).sum(-1)
    return 1 - ratio(sums[..., -1] * support.sum(-1), by_chance)


def _with_costs(kappa: Metric, convention: Convention) -> Metric:
    if convention.weights in (None, "none"):
        return kappa
    return replace(kappa, stats=_disagreements, value=_weighted_kappa, counts_labels=False)


@_score(
    "Cohen's kappa between the truths and the choices",
    "weights",
    limits=(-1, 1),
    adapt=_with_costs,
    aliases=("cohen kappa", "cohens kappa", "cohen kappa score", "qwk?", "quadratic kappa?"),
)
def kappa(counts: Counts, _: Convention) -> Array:
    size, chance = counts.support.sum(-1), (counts.chosen * counts.support).sum(-1)
    return ratio(counts.hits.sum(-1) * size - chance, size**2 - chance)


def _of_label(formula: str, **traits: Any) -> Definition:
    return _score(formula, "zero_division", labels=1, **traits)


def _divided(top: Array, bottom: Array, convention: Convention) -> Array:
    return ratio(top, bottom, float(convention.zero_division.replace("undefined", "nan")))


def _having(columns: Columns) -> AnyOf:
    return where(among("truth", *columns.labels))


def _given(columns: Columns) -> AnyOf:
    return where(among(columns.answer, *columns.labels))


def _f1_sql(columns: Columns) -> str:
    return f"2 * count_if({columns.correct}) / (count(*) + count_if({columns.correct}))"


@_of_label(
    "right choices of the label / choices of it",
    rests_on="chosen",
    aliases=("ppv", "prec"),
    sql=share_correct,
    sql_rows=_given,
)
def precision(counts: Counts, convention: Convention, label: int) -> Array:
    return _divided(counts.hits[..., label], counts.chosen[..., label], convention)


@_of_label(
    "right choices of the label / units that have it",
    rests_on="support",
    aliases=("sensitivity", "sens", "tpr", "rec"),
    sql=share_correct,
    sql_rows=_having,
)
def recall(counts: Counts, convention: Convention, label: int) -> Array:
    return _divided(counts.hits[..., label], counts.support[..., label], convention)


@_of_label(
    "2 × precision × recall / (precision + recall)",
    rests_on="either",
    aliases=("f1 score", "f score", "f measure", "dice"),
    sql=_f1_sql,
    sql_rows=lambda columns: _having(columns) + _given(columns),
)
def f1(counts: Counts, convention: Convention, label: int) -> Array:
    either = counts.chosen[..., label] + counts.support[..., label]
    return _divided(2 * counts.hits[..., label], either, convention)


@of_mean(
    "units that lack the label and were given another / units that lack it",
    better="higher",
    limits=SHARE,
    needs=ANSWERS,
    conventions=CHOOSING,
    labels=1,
    rests_on="support",
    aliases=("spec", "tnr"),
    sql=lambda columns: share(f"coalesce({columns.answer} <> {literal(*columns.labels)}, false)"),
    sql_rows=lambda columns: where(holds(f"truth <> {literal(*columns.labels)}")),
)
def specificity(sample: Sample, _: Convention, label: int) -> tuple[Array, Array]:
    return (sample.choice != label) & sample.answered, sample.truth != label


def _mistaken(sample: Sample, truth: int, choice: int) -> Any:
    return (sample.truth == truth) & (sample.choice == choice)


def _mixed_up(sample: Sample, first: int, second: int) -> Any:
    return _mistaken(sample, first, second) | _mistaken(sample, second, first)


def _mistaken_sql(columns: Columns, step: int = 1) -> AnyOf:
    truth, choice = columns.labels[::step]
    return where(among("truth", truth), among(columns.answer, choice))


def _mixed_up_share(columns: Columns) -> str:
    both = listed(columns.labels)
    return share(f"coalesce(truth IN {both} AND {columns.answer} IN {both}, false)")


support = count(
    "units that have the label",
    lambda sample, label: sample.truth == label,
    better="neither",
    labels=1,
    sql_rows=_having,
)
chosen = count(
    "choices of the label",
    lambda sample, label: sample.choice == label,
    better="neither",
    labels=1,
    sql_rows=_given,
)
confusions = count(
    "units of the first label given the second",
    _mistaken,
    better="lower",
    labels=2,
    sql_rows=_mistaken_sql,
)
pair_errors = count(
    "errors between two labels, either way",
    _mixed_up,
    better="lower",
    labels=2,
    sql_rows=lambda columns: _mistaken_sql(columns) + _mistaken_sql(columns, step=-1),
)


@of_rows(
    "errors between two labels, either way / all errors",
    better="lower",
    limits=SHARE,
    needs=ANSWERS,
    conventions=CHOOSING,
    labels=2,
    sql=_mixed_up_share,
    sql_rows=lambda columns: where(fails(columns.correct)),
)
def pair_error_share(sample: Sample, _: Convention, first: int, second: int) -> Array:
    return ratio(_mixed_up(sample, first, second).sum(), (~sample.correct).sum())


labels = fact("the true labels that occur in the dataset", "count(DISTINCT truth)", sql_per="truth")
