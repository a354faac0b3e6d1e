"""One side of a number, as SQL over the view `decisions`."""

from studylock.pipeline.metrics.answers import scored_answer_sql
from studylock.pipeline.metrics.sql import EVERY, AnyOf, Columns, Filter, among, double, holds
from studylock.pipeline.scores.targets import Slice, Target, convention_of, metric_of
from studylock.pipeline.scores.tracing.rows import numbered
from studylock.specs.protocol import Protocol
from studylock.warehouse.ids import Ids
from studylock.warehouse.quoting import literal


def in_slice(where: Slice) -> list[Filter]:
    return [among(f"attributes[{literal(name)}]", *values) for name, values in where]


def _fused_choice(weight: float) -> str:
    both = "list_zip(map_values(probabilities), map_values(other_probabilities))"
    mixed = f"[{double(1 - weight)} * p[1] + {double(weight)} * p[2] FOR p IN {both}]"
    return f"map_keys(probabilities)[list_position({mixed}, list_max({mixed}))]"


class SideSql:
    def __init__(self, protocol: Protocol, ids: Ids, target: Target, prefix: str = "") -> None:
        self.target, self._ids, self._folds = target, ids, protocol.folds(target.condition)
        self.convention = convention_of(protocol, target)
        self.metric = metric_of(protocol, target)
        labels = protocol.datasets[target.condition.dataset].choices
        answer = scored_answer_sql(self.convention, labels, prefix)
        if target.weight is not None:
            answer = _fused_choice(target.weight)
        self.columns = Columns(self.convention, target.labels, answer, prefix)

    @property
    def condition(self) -> list[Filter]:
        return [among(key, name) for key, name in self.target.condition._asdict().items() if name]

    @property
    def units(self) -> list[Filter]:
        """What both sides of a comparison share."""
        target, dataset = self.target, self.target.condition.dataset
        filters = [] if target.scope == "population" else [holds("in_benchmark")]
        if target.subject:
            shown = self._ids.shown("subject", target.subject, dataset)
            filters.append(
                Filter("subject", (shown,), self._ids.subject_is(target.subject, dataset))
            )
        return filters + in_slice(target.where)

    @property
    def usable(self) -> list[Filter]:
        """The decisions that have what the metric needs."""
        filters = [among(self.columns["run"], self.target.run)] if self.target.run else []
        if fold := self.target.fold:
            filters.append(
                numbered(self.columns["fold"], self._folds[fold] if self._folds else int(fold))
            )
        if self.target.scope == "complete_cases":
            filters.append(holds(self.columns["probabilities_valid"]))
        filters += self.metric.needs.sql(self.columns)
        if self.metric.drops_failures(self.convention):
            filters += self.columns.answered
        return filters

    def counted(self, *other: "SideSql") -> AnyOf:
        """The rows that a count counts, or that a share is a share of."""
        if self.metric.sql_rows is None:
            return EVERY
        rows: AnyOf = self.metric.sql_rows(self.columns, *(side.columns for side in other))
        return rows

    @property
    def aggregate(self) -> str | None:
        sql = self.metric.sql
        return sql(self.columns) if callable(sql) else sql
