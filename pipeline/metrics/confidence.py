"""Metrics of the top probability: whether it is calibrated, and whether it picks out the errors."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from studylock.pipeline.metrics.answers import where
from studylock.pipeline.metrics.curves import (
    is_right,
    ranking_confidence,
    reliability,
    risk_coverage,
)
from studylock.pipeline.metrics.probabilities import CONFIDENCE, VALIDITY
from studylock.pipeline.metrics.sql import double, holds
from studylock.pipeline.stats.metric import SHARE, of_mean, of_rows, of_weights
from studylock.pipeline.stats.rankings import RiskCoverage, Roc, ranks
from studylock.pipeline.stats.sample import Array, Sample, total
from studylock.specs.scoring import Convention

RIGHT = "calibration_choice"
_area = partial(of_weights, limits=SHARE, needs=CONFIDENCE, conventions=(RIGHT,), always=True)


@of_rows(
    "the sum over confidence bins of (bin size / n) × |accuracy − mean confidence|",
    better="lower",
    limits=SHARE,
    needs=CONFIDENCE,
    conventions=("bins", "closed", "edges", RIGHT),
    always=True,
    title="ECE",
    aliases=("calibration error", "expected calibration error"),
)
def ece(sample: Sample, convention: Convention) -> float:
    _, hits, confidence = reliability(sample, convention)
    return total(np.abs(hits - confidence)) / len(sample)


def _ranks(sample: Sample) -> Array:
    return ranks(ranking_confidence(sample))


@_area(
    "the area under the stepwise risk–coverage curve, over every observed confidence",
    better="lower",
    title="AURC",
)
def aurc(sample: Sample, convention: Convention) -> RiskCoverage:
    return RiskCoverage(sample.derived(_ranks), ~is_right(sample, convention))


@_area(
    "the AUROC of confidence for telling right decisions from wrong",
    better="higher",
    title="AUROC of confidence",
)
def confidence_auroc(sample: Sample, convention: Convention) -> Roc:
    return Roc(sample.derived(_ranks), is_right(sample, convention))


@of_mean(
    "the mean top probability",
    better="neither",
    limits=SHARE,
    needs=CONFIDENCE,
    always=True,
    sql="avg(confidence)",
)
def mean_confidence(sample: Sample, _: Convention) -> Array:
    return sample.confidence


def _covered(sample: Sample, convention: Convention) -> Any:
    return sample.valid & (sample.confidence >= convention.min_confidence)


coverage = of_mean(
    "decisions with at least this confidence / all decisions",
    better="higher",
    limits=SHARE,
    form="share",
    needs=VALIDITY,
    conventions=("min_confidence",),
)(_covered)


@of_mean(
    "the accuracy of the decisions with at least this confidence",
    better="higher",
    limits=SHARE,
    rests_on="chosen",
    needs=replace(VALIDITY, drops_invalid_vectors=True),
    conventions=("min_confidence", RIGHT),
    sql_rows=lambda columns: where(
        holds(columns["probabilities_valid"]),
        holds(f"{columns['confidence']} >= {double(columns.convention.min_confidence)}"),
    ),
)
def selective_accuracy(sample: Sample, convention: Convention) -> tuple[Array, Array]:
    return is_right(sample, convention), _covered(sample, convention)


@of_rows(
    "the largest share of all decisions that a threshold keeps, with at most this share wrong",
    better="higher",
    limits=SHARE,
    form="share",
    needs=VALIDITY,
    conventions=("risk", RIGHT),
)
def coverage_at_risk(sample: Sample, convention: Convention) -> float:
    valid = sample.take(sample.valid)
    curve = risk_coverage(valid, convention)
    kept = curve["coverage"][curve["risk"].round(12) <= convention.risk].max(initial=0)
    return float(kept * len(valid) / len(sample))
