"""Answers that another tool has graded, on any scale. There is no truth to compare them with."""

from dataclasses import replace
from functools import cache

from studylock.pipeline.metrics import answers, grades, labels, subjects
from studylock.pipeline.metrics.sql import double
from studylock.pipeline.stats.metric import SHARE, Metric
from studylock.pipeline.stats.sample import Sample
from studylock.pipeline.tasks import metrics_in
from studylock.specs.scoring import Convention
from studylock.specs.tasks import Scale, Task, Worst

OF_RIGHT_AND_WRONG = {"accuracy": labels.accuracy} | metrics_in(grades, answers, subjects)


def _without_partial_credit(metric: Metric, scale: Scale) -> Metric:
    """An answer is right or wrong only where every grade is the lowest or the highest."""

    def select(sample: Sample, convention: Convention) -> Sample:
        if ((sample.score > scale[0]) & (sample.score < scale[1])).any():
            return sample.without_rows()
        return metric.needs.select(sample, convention)

    wants = "every grade to be the lowest or the highest"
    if "k" in metric.conventions:
        wants += f", and {metric.needs.wants}"
    return replace(metric, needs=replace(metric.needs, select=select, wants=wants))


@cache
def on_scale(scale: Scale) -> Task:
    counts = {
        name: _without_partial_credit(metric, scale) for name, metric in OF_RIGHT_AND_WRONG.items()
    }
    return Task(
        fields={"score": "number"},
        # Stored evidence has stand-ins: the truth is `right`, and so is the choice at full marks.
        labels=["right", "wrong"],
        full_marks=scale[1],
        metrics=grades.on_scale(scale) | counts,
        headline=("accuracy", "mean_score") if scale == SHARE else ("mean_score",),
        merit=f"coalesce(score, {double(scale[0])})",
        merit_in_words="A graded answer is fixed if its grade rose, and broken if it fell.",
        worst=Worst("The lowest grades", "Grade"),
        on_scale=on_scale,
    )


TASK = on_scale(SHARE)
