"""Metrics of the grades that another tool gave."""

import numpy as np

from studylock.pipeline.stats.metric import defines, of_weights
from studylock.pipeline.stats.sample import Sample, mean
from studylock.pipeline.stats.weighted import Mean
from studylock.specs.scoring import Convention


@of_weights("the mean grade, where an answer with none counts as 0", "score", better="higher")
def mean_score(sample: Sample, _: Convention) -> Mean:
    return Mean(np.nan_to_num(sample.score))


@defines(
    "the mean over units of each one's mean grade, leaving out the answers with none",
    needs="score",
    conventions=(),
    limits=(0, 1),
    spans_runs=True,
    better="higher",
)
def mean_graded_score(sample: Sample, _: Convention) -> float:
    graded = sample.take(~np.isnan(sample.score))
    units = np.unique(graded.units, return_inverse=True)[1]
    return mean(np.bincount(units, graded.score) / np.bincount(units))
