"""Metrics that sum up one column of the decisions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from studylock.pipeline.stats.metric import Amount, Metric
from studylock.pipeline.stats.sample import mean, total


def _summary(formula: str, column: Amount, summarise: Callable[..., Any]) -> Metric:
    return Metric(
        formula,
        lambda sample, _: summarise(getattr(sample, column)),
        column,
        conventions=(),
        better="lower",
    )


latency_median = _summary("the median latency in seconds", "latency_s", np.median)
latency_p95 = _summary(
    "the 95th percentile of latency in seconds", "latency_s", lambda v: np.quantile(v, 0.95)
)
latency_max = _summary("the longest latency in seconds", "latency_s", np.max)
cost_usd = _summary("the total cost at the frozen prices", "cost_usd", total)
cost_per_1000 = _summary("USD per 1,000 decisions", "cost_usd", lambda v: 1000 * mean(v))
mean_input_tokens = _summary("the mean input tokens of a decision", "input_tokens", mean)
mean_output_tokens = _summary("the mean output tokens of a decision", "output_tokens", mean)
