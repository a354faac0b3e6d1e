"""Metrics that count decisions, or the parts of a dataset."""

from collections.abc import Callable
from typing import Any

import numpy as np

from studylock.pipeline.stats.counts import ratio
from studylock.pipeline.stats.metric import CHOOSING, Better, Metric, Needs
from studylock.pipeline.stats.sample import NONE, Sample


def count(
    formula: str,
    which: Callable[..., Any],
    better: Better,
    needs: Needs = "choice",
    labels: int = 0,
) -> Metric:
    return Metric(
        formula,
        lambda sample, _, *named: np.sum(which(sample, *named)),
        needs,
        form="count",
        labels=labels,
        better=better,
        conventions=CHOOSING if needs in ("choice", "subject") else (),
    )


def of_pair(
    formula: str, which: Callable[[Sample, Sample], Any], better: Better, needs: Needs = "choice"
) -> Metric:
    return Metric(
        formula, lambda pair, _: np.sum(which(*pair)), needs, "pair", "count", better=better
    )


def _of_dataset(formula: str, fact: str) -> Metric:
    return Metric(
        formula,
        lambda facts, _: facts[fact],
        takes="dataset",
        form="count",
        conventions=(),
        better="neither",
    )


def _mixed_up(s: Sample, a: int, b: int) -> Any:
    return ((s.truth == a) & (s.choice == b)) | ((s.truth == b) & (s.choice == a))


decisions = count("decisions", len, "neither")
correct = count("right decisions", lambda s: s.correct, "higher")
errors = count("wrong decisions, with the unanswered", lambda s: ~s.correct, "lower")
unanswered = Metric(
    "decisions with no valid choice, even where failures are dropped",
    lambda s, _: np.sum(s.choice == NONE),
    form="count",
    conventions=("choice", "threshold"),
    better="lower",
)
support = count("units that have the label", lambda s, a: s.truth == a, "neither", labels=1)
chosen = count("choices of the label", lambda s, a: s.choice == a, "neither", labels=1)
confusions = count(
    "units of the first label given the second",
    lambda s, a, b: (s.truth == a) & (s.choice == b),
    "lower",
    labels=2,
)
pair_errors = count("errors between two labels, either way", _mixed_up, "lower", labels=2)
pair_error_share = Metric(
    "errors between two labels, either way / all errors",
    lambda s, _, a, b: ratio(_mixed_up(s, a, b).sum(), (~s.correct).sum()),
    labels=2,
    better="lower",
)

errors_corrected = of_pair(
    "units that this model gets right and the other wrong",
    lambda a, b: a.correct & ~b.correct,
    "higher",
)
errors_introduced = of_pair(
    "units that this model gets wrong and the other right",
    lambda a, b: ~a.correct & b.correct,
    "lower",
)
errors_shared = of_pair(
    "units that both models get wrong", lambda a, b: ~a.correct & ~b.correct, "lower"
)
# A claim on it comes to the difference that it tests, so nothing is computed under this name.
p_value = Metric(
    "the two-sided p-value of `test`",
    float,
    takes="pair",
    conventions=(),
    limits=(0, 1),
    better="neither",
)

units = _of_dataset("the dataset's units", "units")
benchmark_units = _of_dataset("the dataset's units in the benchmark", "benchmark_units")
subjects = _of_dataset("the dataset's subjects", "subjects")
labels = _of_dataset("the true labels that occur in the dataset", "labels")
