"""Metrics of a condition's runs taken together."""

import numpy as np

from studylock.pipeline.stats.metric import defines, of_weights
from studylock.pipeline.stats.sample import NONE, Sample
from studylock.pipeline.stats.weighted import Mean
from studylock.specs.scoring import Convention


@defines(
    "the runs that a score is the mean of",
    form="count",
    conventions=(),
    spans_runs=True,
    better="neither",
)
def runs(sample: Sample, _: Convention) -> int:
    return len(np.unique(sample.run))


@of_weights(
    "units to which every run gives the same label / units",
    *("choice", "choice", "threshold"),
    form="share",
    spans_runs=True,
    better="higher",
)
def agreement(sample: Sample, _: Convention) -> Mean:
    """Each unit counts in its first row. One run has nothing to agree with."""
    first, unit = np.unique(sample.units, return_index=True, return_inverse=True)[1:]
    same = (sample.choice == sample.choice[first][unit]) & (sample.choice != NONE)
    counted = np.zeros(len(sample), bool)
    counted[first] = len(sample.runs) > 1
    return Mean((np.bincount(unit, same) == len(sample.runs))[unit], counted)
