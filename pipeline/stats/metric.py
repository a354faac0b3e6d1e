"""What a metric is. The built-in ones are in this folder, under the names that YAML gives them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

from studylock.specs.registry import lookup

Amount = Literal["latency_s", "cost_usd", "input_tokens", "output_tokens"]
Needs = Literal["choice", "validity", "confidence", "vector", "subject", "score"] | Amount
AMOUNTS = get_args(Amount)
Better = Literal["higher", "lower", "neither"]
RestsOn = Literal["units", "labels", "support", "chosen", "either"]
CHOOSING = ("choice", "threshold", "failures")


@dataclass(frozen=True)
class Metric:
    formula: str
    compute: Callable[..., Any]
    """Takes what `takes` names, the convention, then `labels` label positions."""
    needs: Needs = "choice"
    """`confidence` and `vector` metrics see valid vectors only."""
    takes: Literal["sample", "counts", "weights", "pair", "dataset"] = "sample"
    """A metric of counts gets an interval. So does one of weights: from a sample, a Weighted."""
    form: Literal["number", "share", "count"] = "number"
    """A share is some count over n."""
    labels: int = 0
    conventions: tuple[str, ...] = CHOOSING
    limits: tuple[float, float] | None = None
    """Its lowest and highest value, which may be infinite. The jackknife's interval needs them,
    and a threshold that could never fail is refused."""
    better: Better | None = None
    """Which way is better. Without it, a table with bold numbers must say which they are."""
    rests_on: RestsOn = "labels"
    """What a metric of counts averages over: all units alike, each label alike, or the units that
    have its label, were given it, or either."""
    biased: bool = False
    """Its estimate is off where each label has few units."""
    spans_runs: bool = False
    """It sees all runs at once. Any other is the mean of each run's value."""

    @property
    def has_interval(self) -> bool:
        return self.takes in ("counts", "weights")

    @property
    def is_proportion(self) -> bool:
        """Some count out of all the decisions, or out of those that it rests on."""
        return self.form == "share" or self.rests_on in ("support", "chosen")


Definition = Callable[[Callable[..., Any]], Metric]


def defines(formula: str, **traits: Any) -> Definition:
    """Makes a metric of the function that computes it."""
    return partial(Metric, formula, **traits)


def of_counts(formula: str, *conventions: str, **traits: Any) -> Definition:
    """The last axis of the counts is the label, so that one call scores every replicate."""
    conventions = (*CHOOSING, "pooling", *conventions)
    return defines(formula, takes="counts", conventions=conventions, **{"limits": (0, 1)} | traits)


def of_weights(formula: str, needs: Needs, *conventions: str, **traits: Any) -> Definition:
    traits = {"limits": (0, 1)} | traits
    return defines(formula, needs=needs, takes="weights", conventions=conventions, **traits)


def metric(name: str) -> Metric:
    found: Metric = lookup("metrics", name)
    return found
