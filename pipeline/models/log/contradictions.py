"""Signs that a log's probabilities belong to other labels than those that they are read for."""

from collections.abc import Iterator

import numpy as np

from studylock.pipeline.models.log import misreading
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.stats.rankings import auroc
from studylock.pipeline.stats.sample import NONE, Sample
from studylock.specs.errors import some

FEW = 5  # units; fewer could be chance


def contradictions(model: LogModel, decisions: Sample) -> Iterator[str | None]:
    """For each run, what shows that, if anything does."""
    samples = [run.take(run.valid & (run.choice != NONE)) for run in decisions.each_run]
    accuracies = [_argmax_accuracy(sample) for sample in samples]
    for sample, accuracy in zip(samples, accuracies, strict=True):
        cause = next(_in_one_run(model, sample), None) if len(sample) else None
        if len(sample.labels) == 2 and accuracy < 0.3 and any(other > 0.7 for other in accuracies):
            cause = cause or "they fit the other label, where those of another run do not"
        yield cause


def _argmax_accuracy(sample: Sample) -> float:
    """NaN for a sample too small to tell."""
    return float(np.mean(sample.argmax == sample.truth)) if len(sample) >= 4 * FEW else np.nan


def _in_one_run(model: LogModel, sample: Sample) -> Iterator[str]:
    labels, fields, choice = sample.labels, model.fields, sample.choice
    if model.vectors == "top":
        if len(labels) == 2 and misreading.is_one_labels_probability(sample.confidence, choice):
            yield f"{fields.confidence!r} is one label's probability; read it as `probability`"
        return
    errors = choice[~sample.correct]
    if (sample.argmax == sample.truth).all() and len(set(errors)) > 1 and len(errors) >= FEW:
        yield "they give every truth and not every choice, as if those two fields were swapped"
    if not sample.argmax.any() and len(labels) > 2 and misreading.is_ranked(sample.vectors):
        yield "each row's are sorted by size, and not by label"
    doubted = len(misreading.doubtful(choice, sample.argmax))
    if fields.probability and (doubted or not fields.choice):
        yield from _misread_probability(model, sample)
    if doubted and (displaced := misreading.displaced_columns(sample.vectors, choice)):
        yield some(
            f"what is read for {labels[column]!r} follows {labels[chosen]!r}"
            for chosen, column in displaced.items()
        )


def _misread_probability(model: LogModel, sample: Sample) -> Iterator[str]:
    """For a log that gives the probability of just one label."""
    name = model.fields.probability
    positive = sample.labels.index(model.positive or sample.labels[1])
    logged, chosen = sample.vectors[:, positive], sample.choice == positive
    chooses_both = chosen.any() and not chosen.all()
    is_assumed = not model.positive and len(sample) >= 4 * FEW
    is_tuned = model.positive and auroc(logged, chosen) >= 0.95
    if logged.min() >= 0.5 and ((chooses_both and not is_tuned) or is_assumed):
        yield f"{name!r} is never below a half, like a `confidence` or the other label's"
    elif (
        is_assumed and not (chooses_both and model.fields.choice) and _argmax_accuracy(sample) < 0.3
    ):
        yield f"{name!r} fits the other label; say whose it is with `positive`"
