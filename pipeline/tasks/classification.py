"""One true label for each unit, and a chosen one, with or without a probability for every label."""

import numpy as np

from studylock.pipeline.metrics import answers, confidence, grades, labels, probabilities, subjects
from studylock.pipeline.stats.metric import SHARE
from studylock.pipeline.stats.sample import NONE
from studylock.pipeline.tasks import OF_ANY_TASK, metrics_in
from studylock.specs.tasks import Task

TASK = Task(
    fields={"truth": "label", "choice": "label"},
    columns={
        "score": ("score", np.nan),  # a tool's log has its own grade beside the choice
        "valid": ("probabilities_valid", False),
        "argmax": ("argmax_code", np.int32(NONE)),
        "confidence": ("top_probability", np.nan),
        "top_log_odds": ("top_log_odds", np.nan),
        "true_probability": ("true_probability", np.nan),
        "sum_of_squares": ("sum_of_squares", np.nan),
        "explained_by_rounding": ("explained_by_rounding", False),
    },
    metrics=metrics_in(labels)
    | grades.on_scale(SHARE)
    | metrics_in(answers, probabilities, confidence, subjects)
    | OF_ANY_TASK,
    headline=("accuracy", "macro_f1", "mean_score"),
    planned=("accuracy", "macro_f1"),
    merit="coalesce(choice = truth, false)::INTEGER",
)
