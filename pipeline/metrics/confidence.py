"""Metrics of the top probability: whether it is calibrated, and whether it picks out the errors."""

import numpy as np

from studylock.pipeline.metrics.curves import reliability, right, risk_coverage
from studylock.pipeline.stats.metric import defines, of_weights
from studylock.pipeline.stats.rankings import RiskCoverage, Roc
from studylock.pipeline.stats.sample import Array, Sample, total
from studylock.pipeline.stats.weighted import Mean
from studylock.specs.scoring import Convention

RIGHT = "calibration_choice"


@of_weights("the mean top probability", "confidence", better="neither")
def mean_confidence(sample: Sample, _: Convention) -> Mean:
    return Mean(sample.confidence)


@defines(
    "the sum over confidence bins of (bin size / n) × |accuracy − mean confidence|",
    needs="confidence",
    conventions=("bins", "closed", "edges", RIGHT),
    limits=(0, 1),
    better="lower",
)
def ece(sample: Sample, convention: Convention) -> float:
    _, hits, confidence = reliability(sample, convention)
    return total(np.abs(hits - confidence)) / len(sample)


@of_weights(
    "the area under the stepwise risk–coverage curve, over every observed confidence",
    *("confidence", RIGHT),
    better="lower",
)
def aurc(sample: Sample, convention: Convention) -> RiskCoverage:
    return RiskCoverage(sample.confidence_ranks, ~right(sample, convention))


@of_weights(
    "the AUROC of confidence for telling right decisions from wrong",
    "confidence",
    RIGHT,
    better="higher",
)
def confidence_auroc(sample: Sample, convention: Convention) -> Roc:
    return Roc(sample.confidence_ranks, right(sample, convention))


def _covered(sample: Sample, convention: Convention) -> Array:
    return np.asarray(sample.valid & (sample.confidence >= convention.min_confidence))


@of_weights(
    "decisions with at least this confidence / all decisions",
    *("validity", "min_confidence"),
    form="share",
    better="higher",
)
def coverage(sample: Sample, convention: Convention) -> Mean:
    return Mean(_covered(sample, convention))


@of_weights(
    "the accuracy of the decisions with at least this confidence",
    *("validity", "min_confidence", RIGHT),
    rests_on="chosen",
    better="higher",
)
def selective_accuracy(sample: Sample, convention: Convention) -> Mean:
    return Mean(right(sample, convention), _covered(sample, convention))


@defines(
    "the largest share of all decisions that a threshold keeps, with at most this share wrong",
    needs="validity",
    conventions=("risk", RIGHT),
    limits=(0, 1),
    form="share",
    better="higher",
)
def coverage_at_risk(sample: Sample, convention: Convention) -> float:
    valid = sample.take(sample.valid)
    _, kept, risk = risk_coverage(valid, convention)
    return float(kept[risk.round(12) <= convention.risk].max(initial=0) * len(valid) / len(sample))
