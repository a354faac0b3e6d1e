"""Simulated decisions, in the form that the engine takes them."""

import numpy as np

from studylock.pipeline.metrics.answers import with_choices
from studylock.pipeline.metrics.probabilities import with_vectors
from studylock.pipeline.stats.metric import BoundMetric
from studylock.pipeline.stats.sample import NONE, Sample
from studylock.specs.datasets import folded
from studylock.specs.scoring import Scoring
from studylock.specs.tasks import Labelled, Structure, known_metrics, task_named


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


def answers(task, truths, predictions, labels=()):
    """One run of a task with a `prediction`, from cells as a log has them. None is no answer."""
    names, columns = Labelled(labels, {folded(label): label for label in labels}), {}
    for name, cells in ("truth", truths), ("prediction", predictions):
        kind = task_named(task).fields[name]
        if isinstance(kind, Structure):
            stored = ["" if cell is None else kind.store(cell, names) for cell in cells]
            columns[name] = np.array(stored, object)
        else:
            columns[name] = np.array(cells, float)
    columns["answered"] = np.array([cell is not None for cell in predictions])
    return Sample.of(columns, labels=list(labels))


def grades(scores, highest=1):
    """`scores` has one item for each run. NaN is no answer."""
    choices = np.where(np.isnan(scores), NONE, np.less(scores, highest))
    graded = sample(np.zeros(choices.shape[1], int), choices, 2)
    return graded.with_columns(score=np.concatenate(scores).astype(float))


def bound(name, *labels, task="classification", graded_on=None, **changes):
    """A built-in metric, on these positions of labels and under these conventions."""
    its_task = task_named(task).on_scale(graded_on) if graded_on else task_named(task)
    scoring = Scoring(variants={"v": {"metric": name, **changes}})
    convention = scoring.with_sections(its_task.sections).convention("v", task)
    metric = (known_metrics() | its_task.metrics)[name].under(convention)
    return BoundMetric(metric, convention, labels or [*map(int, convention.label or ())])
