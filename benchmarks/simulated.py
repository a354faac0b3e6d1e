"""Simulated decisions, in the form that the engine takes them."""

import numpy as np

from studylock.pipeline.metrics.answers import with_choices
from studylock.pipeline.metrics.probabilities import with_vectors
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.sample import Sample
from studylock.specs.scoring import Scoring
from studylock.specs.tasks import known_metrics


def sample(truth, choices, labels, cluster=None, vectors=None):
    """`choices` and `vectors` have one item for each run."""
    runs, size = len(choices), len(truth)
    columns = {"truth": np.tile(truth, runs), "units": np.tile(np.arange(size), runs)}
    names = {"labels": list(map(str, range(labels)))}
    if runs > 1:
        columns["run"], names["runs"] = np.arange(runs).repeat(size), list(map(str, range(runs)))
    if cluster is not None:
        columns["cluster"] = np.tile(cluster, runs)
        names["subjects"] = list(map(str, range(cluster.max() + 1)))
    chosen = with_choices(Sample.of(columns, **names), np.concatenate(choices))
    return chosen if vectors is None else with_vectors(chosen, np.concatenate(vectors))


def bound(name, *labels, **changes):
    """A built-in metric, on these positions of labels and under these conventions."""
    convention = Scoring(variants={"v": {"metric": name, **changes}}).convention("v")
    return BoundMetric(
        known_metrics()[name], convention, labels or [*map(int, convention.label or ())]
    )
