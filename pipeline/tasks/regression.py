"""A number for each unit, against its true one. The metrics agree with scikit-learn and SciPy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from studylock.pipeline.stats.correlations import Kendall, Spearman
from studylock.pipeline.stats.metric import (
    NOT_NEGATIVE,
    SHARE,
    Definition,
    Metric,
    of_mean,
    of_rows,
    of_weights,
    quotient,
)
from studylock.pipeline.stats.sample import Array, Sample, ratio
from studylock.pipeline.tasks import GENERAL, metrics_in
from studylock.specs.scoring import Convention
from studylock.specs.tasks import Task, Worst

TRUTH, PREDICTION = "truth::DOUBLE", "prediction::DOUBLE"
ERROR = f"({PREDICTION} - {TRUTH})"
CORRELATION: dict[str, Any] = {"better": "higher", "limits": (-1, 1), "always": True}
# An error is in the truths' own unit, whichever that is, so a printed unit rescales nothing.
AS_THE_TRUTHS: dict[str, Any] = {"units": ("s", "ms", "USD"), "is_in_points": True}
_loss: Callable[..., Definition] = partial(
    of_mean,
    better="lower",
    limits=NOT_NEGATIVE,
    conventions=GENERAL,
    long_tailed=True,
    **AS_THE_TRUTHS,
)


def _errors(sample: Sample) -> Array:
    return np.asarray(sample.prediction - sample.truth)


@_loss(
    "the mean of (prediction − truth)²",
    always=True,
    title="MSE",
    aliases=("mean squared error",),
    sql=f"avg({ERROR} ** 2)",
)
def mse(sample: Sample, _: Convention) -> Array:
    return _errors(sample) ** 2


rmse = replace(
    mse,
    formula="the square root of the mean of (prediction − truth)²",
    value=lambda sums, _: np.sqrt(np.maximum(quotient(sums), 0)),
    always=False,
    title="RMSE",
    aliases=("root mean squared error", "root mean square error", "rmsd"),
    sql=f"sqrt(avg({ERROR} ** 2))",
)


@_loss(
    "the mean of |prediction − truth|",
    title="MAE",
    aliases=("mean absolute error",),
    sql=f"avg(abs{ERROR})",
)
def mae(sample: Sample, _: Convention) -> Array:
    return abs(_errors(sample))


@_loss(
    "the mean of |prediction − truth| / |truth|, as a fraction; a truth of 0 counts as 2^−52",
    units=("%", "points"),
    is_in_points=False,
    title="MAPE",
    aliases=("mean absolute percentage error",),
    sql=f"avg(abs{ERROR} / greatest(abs({TRUTH}), 2 ** -52))",
)
def mape(sample: Sample, _: Convention) -> Array:
    return np.asarray(abs(_errors(sample)) / np.maximum(abs(sample.truth), 2**-52))


@_loss(
    "the mean of prediction − truth",
    better="neither",
    limits=(-inf, inf),
    long_tailed=False,
    aliases=("bias", "mbe"),
    sql=f"avg{ERROR}",
)
def mean_error(sample: Sample, _: Convention) -> Array:
    return _errors(sample)


@of_rows(
    "the largest |prediction − truth|",
    better="lower",
    limits=NOT_NEGATIVE,
    conventions=("failures",),
    sql=f"max(abs{ERROR})",
    **AS_THE_TRUTHS,
)
def max_error(sample: Sample, _: Convention) -> float:
    return float(abs(_errors(sample)).max())


def _moments(sample: Sample, _: Convention) -> tuple[Array, ...]:
    """About the medians, so that large values lose no digits when they are squared."""
    x, y = (values - np.median(values) for values in (sample.truth, sample.prediction))
    return np.broadcast_to(1, len(sample)), x, y, x * x, y * y, x * y, _errors(sample) ** 2


def _scatter(size: Array, total: Array, squares: Array) -> Array:
    """The sum of squares about the mean. What is left of equal values is only rounding."""
    scatter = squares - ratio(total**2, size, 0)
    return np.where(scatter > 1e-13 * squares, scatter, 0)


def _pearson(sums: Array, _: Convention) -> Array:
    size, x, y, xx, yy, xy, _errors = np.moveaxis(sums, -1, 0)
    spreads = np.sqrt(_scatter(size, x, xx)) * np.sqrt(_scatter(size, y, yy))
    return ratio(xy - ratio(x * y, size, 0), spreads).clip(-1, 1)


def _explained(sums: Array, _: Convention) -> Array:
    size, x, _y, xx, *_others, squared_errors = np.moveaxis(sums, -1, 0)
    return 1 - ratio(np.maximum(squared_errors, 0), _scatter(size, x, xx))


def _by_definition(r2: Metric, convention: Convention) -> Metric:
    if convention.definition != "correlation":
        return r2
    return replace(
        r2,
        formula="the square of Pearson's correlation",
        value=lambda sums, convention: _pearson(sums, convention) ** 2,
        limits=SHARE,
        sql=f"corr({TRUTH}, {PREDICTION}) ** 2",
    )


r2 = Metric(
    "1 − the sum of squared errors / the truths' sum of squares about their mean",
    better="higher",
    limits=(-inf, 1),
    stats=_moments,
    value=_explained,
    conventions=(*GENERAL, "definition"),
    adapt=_by_definition,
    long_tailed=True,
    title="R²",
    aliases=("r squared", "r2 score", "coefficient of determination"),
    sql=f"1 - avg({ERROR} ** 2) / nullif(var_pop({TRUTH}), 0)",
)
pearson = Metric(
    "Pearson's correlation of the predictions with the truths",
    stats=_moments,
    value=_pearson,
    conventions=GENERAL,
    title="Pearson's r",
    aliases=("pearson r", "pearson correlation", "pcc", "r?"),
    sql=f"corr({TRUTH}, {PREDICTION})",
    **CORRELATION,
)


@of_weights(
    "Pearson's correlation of the ranks, where ties share their mean rank",
    conventions=("failures",),
    title="Spearman's rho",
    aliases=("spearmanr", "spearman correlation", "spearman rho", "srcc", "rho", "\u03c1"),
    **CORRELATION,
)
def spearman(sample: Sample, _: Convention) -> Spearman:
    return Spearman(sample.truth, sample.prediction)


@of_weights(
    "Kendall's tau-b",
    conventions=("failures",),
    title="Kendall's tau",
    aliases=("kendall tau", "tau", "\u03c4"),
    **CORRELATION,
)
def kendall(sample: Sample, _: Convention) -> Kendall:
    return Kendall(sample.truth, sample.prediction)


TASK = Task(
    fields={"truth": "number", "prediction": "number"},
    metrics=metrics_in(globals()),
    headline=("rmse", "mae", "r2"),
    merit="-abs(try_cast(prediction AS DOUBLE) - try_cast(truth AS DOUBLE))",
    merit_in_words="A number is fixed if it came nearer to its truth, and broken if it moved away.",
    worst=Worst("The largest errors", "Absolute error", is_loss=True),
    sections=("r2",),
)
