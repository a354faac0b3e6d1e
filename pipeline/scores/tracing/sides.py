"""One side of a number, as SQL over the view `decisions`."""

from dataclasses import dataclass
from functools import cached_property

from studylock.pipeline.scores.targets import Slice, Target, convention_of
from studylock.pipeline.scores.tracing.rows import EVERY, Either, Filter, among, fails, holds
from studylock.pipeline.stats.metric import AMOUNTS, metric
from studylock.specs.protocol import Protocol
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import literal


def double(value: float | None) -> str:
    """With an exponent, DuckDB reads the very same double, and no decimal."""
    return repr(float(value or 0)) + "e0" * ("e" not in repr(value))


def in_slice(where: Slice) -> list[Filter]:
    return [among(f"attributes[{literal(name)}]", *values) for name, values in where]


@dataclass
class SideSql:
    protocol: Protocol
    ids: Ids
    target: Target
    prefix: str = ""
    """`other_` for the second side of a comparison."""

    def __post_init__(self) -> None:
        self.convention = convention_of(self.protocol, self.target)
        self.kind = metric(self.convention.metric)

    @cached_property
    def choice(self) -> str:
        """The one that the metric scores."""
        own, convention = self.prefix, self.convention
        if self.target.weight is not None:
            return self._mixed(self.target.weight)
        if convention.threshold is not None:
            first, *_, last = map(
                literal, self.protocol.datasets[self.target.condition.dataset].labels
            )
            above = f"round({own}probabilities[{last}], 14) > {double(convention.threshold)}"
            return f"if({own}probabilities_valid, if({above}, {last}, {first}), NULL)"
        return own + ("argmax" if convention.choice == "argmax" else "choice")

    def _mixed(self, weight: float) -> str:
        both = "list_zip(map_values(probabilities), map_values(other_probabilities))"
        mixed = f"[{double(1 - weight)} * p[1] + {double(weight)} * p[2] FOR p IN {both}]"
        return f"map_keys(probabilities)[list_position({mixed}, list_max({mixed}))]"

    @property
    def right(self) -> str:
        native = self.choice == f"{self.prefix}choice"
        return f"{self.prefix}correct" if native else f"coalesce({self.choice} = truth, false)"

    @property
    def drops_failures(self) -> bool:
        scores_choices = self.kind.needs in ("choice", "subject")
        dropped = self.convention.failures == "dropped" and "failures" in self.kind.conventions
        return scores_choices and dropped

    @property
    def condition(self) -> list[Filter]:
        return [among(*each) for each in self.target.condition._asdict().items() if each[1]]

    @property
    def units(self) -> list[Filter]:
        """What both sides of a comparison share."""
        target, dataset = self.target, self.target.condition.dataset
        found = [holds("in_benchmark")] * (target.scope != "population")
        if target.subject:
            shown = self.ids.shown("subject", target.subject, dataset)
            found += [Filter("subject", (shown,), self.ids.subject_is(target.subject, dataset))]
        return found + in_slice(target.where)

    @property
    def usable(self) -> list[Filter]:
        """The decisions that have what the metric needs."""
        own, needs = self.prefix, self.kind.needs
        found = [among(f"{own}run", self.target.run)] if self.target.run else []
        if self.target.scope == "complete_cases" or needs in ("confidence", "vector"):
            found += [holds(f"{own}probabilities_valid")]
        found += [holds(f"{own}{needs} IS NOT NULL")] * (needs in AMOUNTS)
        return found + [holds(f"{self.choice} IS NOT NULL")] * self.drops_failures

    @property
    def counted(self) -> Either:
        """Those that a count counts, or that a share is a share of."""
        own, choice, labels = self.prefix, self.choice, self.target.labels
        valid, convention = f"{own}probabilities_valid", self.convention
        match convention.metric:
            case "correct":
                return [(holds(self.right),)]
            case "errors" | "pair_error_share":
                return [(fails(self.right),)]
            case "unanswered":
                return [(holds(f"{choice} IS NULL"),)]
            case "support" | "recall":
                return [(among("truth", *labels),)]
            case "chosen" | "precision":
                return [(among(choice, *labels),)]
            case "f1":
                return [(among("truth", *labels),), (among(choice, *labels),)]
            case "specificity":
                return [(holds(f"truth <> {literal(labels[0])}"),)]
            case "confusions" | "pair_errors":
                ways = [labels, labels[::-1]][: 1 + (convention.metric == "pair_errors")]
                return [(among("truth", first), among(choice, second)) for first, second in ways]
            case "valid_vectors":
                return [(holds(valid),)]
            case "invalid_vectors":
                return [(fails(valid),)]
            case "rounded_vectors":
                return [(fails(valid), holds(f"{own}explained_by_rounding"))]
            case "argmax_disagreements":
                return [(holds(f"{own}argmax IS DISTINCT FROM {own}choice"),)]
            case "nll_floored":
                return [(holds(f"{own}true_probability < {double(convention.floor)}"),)]
            case "selective_accuracy":
                return [
                    (holds(valid), holds(f"{own}confidence >= {double(convention.min_confidence)}"))
                ]
        return EVERY
