"""Metrics that papers print on more than one scale."""

from dataclasses import replace
from typing import Any

from studylock.pipeline.stats.metric import SHARE, Metric
from studylock.pipeline.stats.sample import Array
from studylock.specs.scoring import Convention
from studylock.specs.tasks import Scale


def rescaled(metric: Metric, convention: Convention) -> Metric:
    """With a variant's `scale`, the metric's own limits are mapped to those."""
    if not (convention.scale and (value := metric.value)):
        return metric
    (low, high), (new_low, new_high) = metric.limits, convention.scale

    def on_new_scale(sums: Array, *options: Any) -> Any:
        return new_low + (value(sums, *options) - low) * (new_high - new_low) / (high - low)

    traits = in_points(convention.scale)
    traits.update(limits=convention.scale, sql=None, adapt=None)
    return replace(metric, value=on_new_scale, **traits)


def in_points(scale: Scale) -> dict[str, Any]:
    """How a metric on this scale is printed. A percentage is of one from 0 to 1, or to 100."""
    if scale == SHARE:
        return {"units": None, "is_in_points": False}
    return {"units": ("points", "%") if scale == (0, 100) else ("points",), "is_in_points": True}
