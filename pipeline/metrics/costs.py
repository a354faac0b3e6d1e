"""What decisions took: time, money and tokens."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from studylock.pipeline.metrics.sql import holds
from studylock.pipeline.stats.metric import NOT_NEGATIVE, Metric, Needs
from studylock.pipeline.stats.sample import Array, Sample, mean, total

COLUMNS = ("latency_s", "cost_usd", "input_tokens", "output_tokens")


def _summary(
    column: str, noun: str, formula: str, summarise: Callable[[Array], Any], **traits: Any
) -> Metric:
    def lacks(sample: Sample) -> Any:
        return np.isnan(getattr(sample, column))

    needs = Needs(
        (column,),
        lambda sample, _: sample.take(~lacks(sample)),
        lambda columns: [holds(f"{columns[column]} IS NOT NULL")],
        lacks=lacks,
        noun=noun,
    )
    traits |= {"better": "lower", "limits": NOT_NEGATIVE, "needs": needs}
    return Metric(formula, value=lambda sample, _: summarise(getattr(sample, column)), **traits)


_latency = partial(_summary, "latency_s", "latency", units=("s", "ms"), always=True)
_cost = partial(_summary, "cost_usd", "cost", units=("USD",), always=True)


def _tokens(kind: str) -> Metric:
    column, formula = f"{kind}_tokens", f"the mean {kind} tokens of a decision"
    return _summary(column, "tokens", formula, mean, units=(), sql=f"avg({column})")


latency_median = _latency("the median latency in seconds", np.median, sql="median(latency_s)")
latency_p95 = _latency(
    "the 95th percentile of latency in seconds",
    partial(np.quantile, q=0.95),
    sql="quantile_cont(latency_s, 0.95)",
)
latency_max = _latency("the longest latency in seconds", np.max, sql="max(latency_s)")
cost_usd = _cost("the total cost at the frozen prices", total, sql="sum(cost_usd)", is_total=True)
cost_per_1000 = _cost(
    "USD per 1,000 decisions", lambda costs: 1000 * mean(costs), sql="1000 * avg(cost_usd)"
)
mean_input_tokens = _tokens("input")
mean_output_tokens = _tokens("output")
