"""Simulated decisions as arrays, for the tests of metrics and of the engine."""

import numpy as np
import pytest
import simulated
from hypothesis import strategies as st
from simulated import bound

from studylock.pipeline.stats import bootstrap
from studylock.pipeline.stats.resampling import groups_for, sides_of
from studylock.pipeline.stats.score import estimate


def sample_of(truth, choice=None, vectors=None, cluster=None, labels=None):
    truth = np.asarray(truth)
    labels = labels or vectors.shape[1]
    vectors = np.full((len(truth), labels), 1 / labels) if vectors is None else np.asarray(vectors)
    choice = vectors.argmax(1) if choice is None else np.asarray(choice)
    cluster = None if cluster is None else np.asarray(cluster)
    return simulated.sample(truth, [choice], labels, cluster, [vectors])


def value(name, sample, *labels, **changes):
    return estimate(bound(name, *labels, **changes), sample).estimate


def replicates(samples, names, settings, **changes):
    metrics = [bound(name, **changes) for name in names]
    groups = groups_for(samples, metrics[0])
    return bootstrap.replicates(groups, sides_of(groups, metrics), settings)


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    size, labels = draw(st.integers(12, 60)), draw(st.integers(2, 6))
    vectors = random.multinomial(20, random.dirichlet(np.ones(labels), size)) / 20  # many ties
    truth = random.integers(0, labels, size)
    choice = np.where(random.random(size) < 0.5, truth, random.integers(-1, labels, size))
    return sample_of(truth, choice, vectors, random.permutation(size) % draw(st.integers(2, 6)))


def binary(seed, size=60, cluster=None):
    random = np.random.default_rng(seed)
    truth = np.arange(size) % 3 == 0
    p = np.clip(random.normal(0.4 + 0.2 * truth, 0.2), 0.05, 0.95).round(1)
    return sample_of(truth.astype(int), vectors=np.column_stack([1 - p, p]), cluster=cluster)


def weightings(random, size):
    """No weights, and fractional ones of which some are 0."""
    return None, random.exponential(1, size) * (random.random(size) < 0.85)


def weighed(sample, weights):
    return (
        sample if weights is None else sample.with_columns(sample_weight=np.asarray(weights, float))
    )


def seen_value(name, sample, *labels, **changes):
    """As the scorer gives it: over the rows that the metric sees, and NaN if there are none."""
    metric = bound(name, *labels, **changes)
    seen = metric.metric.rows(sample, metric.convention)
    return estimate(metric, seen).estimate if len(seen) else np.nan


def exactly(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9, nan_ok=True)


def repeated(items, times):
    """What whole weights stand for."""
    return [item for item, count in zip(items, times, strict=True) for _ in range(count)]
