"""The rows that `evaluate` gives, and any other number on demand."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from studylock.pipeline.evaluation.plan import (
    USUAL_VARIANTS,
    have_an_order,
    metric_named,
    test_for,
    usual_variant,
)
from studylock.pipeline.scores.pairs import Pair, in_step, why_incomparable
from studylock.pipeline.scores.planned import analyses_of, narrowed
from studylock.pipeline.scores.rows import Row, difference_row, difference_rows, score_row
from studylock.pipeline.scores.samples import Samples
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.source import Source
from studylock.pipeline.scores.targets import (
    EACH,
    NoSuchNumber,
    Target,
    metric_of,
    positive_label,
    targets_of,
)
from studylock.specs.analyses import Scores
from studylock.specs.errors import InputError, some, suggest
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import Selector
from studylock.specs.scoring import Variant

UNSTATED = {"status": None, "provenance": "imported", "plan_after_log": None}
"""With no frozen plan, a number has no status."""


class Evaluated:
    def __init__(
        self,
        protocol: Protocol,
        source: Source,
        names: dict[str, str],
        are_asked: bool,
        has_order: bool,
    ) -> None:
        """`names` has each model's name in the protocol, by the one that its user knows.

        `has_order` says that the user has listed the labels.
        """
        self.protocol, self._names, self._has_order = protocol, names, has_order
        self._known_as = {name: given for given, name in names.items()}
        self.scorer = Scorer(protocol, Samples(protocol, source))
        targets = list(map(self._in_known_order, self._targets()))
        self.scores = self._rows(targets)
        if are_asked:
            self._require_each(targets)
        # A metric that only some task or some model has, such as a grade, is no gap in the table.
        shown = [target for target in targets if self.scorer.score(target, False).n]
        self.slice_scores = self._rows(self._slices(shown))
        self.spreads = list(self._spreads(shown))
        self.fold_scores = [
            row | {"fold": fold}
            for target in shown
            for fold in self.protocol.folds(target.condition) or ()
            for row in self._rows([replace(target, fold=fold)])
        ]
        self.differences = [
            self._named(row) for pair, row in difference_rows(self.scorer) if pair.target in shown
        ]
        self.notes = list(dict.fromkeys(self._notes(shown)))

    def score(self, metric: str, model: str | None, keys: dict[str, Any]) -> Row:
        target = self._target(metric, model, keys)
        return self._defined(Pair(target), score_row(self.scorer, target))

    def difference(self, metric: str, model: str, minus: str, keys: dict[str, Any]) -> Row:
        target, other = (self._target(metric, name, keys) for name in (model, minus))
        pair = Pair(target, in_step(self.protocol, target, other))
        if problem := why_incomparable(self.protocol, pair):
            raise InputError(f"{problem}.")
        test = test_for(self.protocol, pair) if target.is_pooled else None
        return self._defined(pair, difference_row(self.scorer, pair._replace(test=test)))

    def _defined(self, pair: Pair, row: Row | None) -> Row:
        if not row:
            why = self.scorer.score(pair, False).why_undefined or "there are no units for it"
            raise InputError(
                f"There is no {pair.target.metric} of {self._model(pair.target)}: {why}."
            )
        return row

    def _model(self, target: Target) -> str:
        return self._known_as[target.condition.model]

    def _target(self, metric: str, model: str | None, keys: dict[str, Any]) -> Target:
        if model is None and len(self._names) > 1:
            raise InputError(f"Name the model: {some(self._names, 20)}.")
        model = next(iter(self._names)) if model is None else str(model)
        if model not in self._names:
            raise InputError(f"There is no model {model!r}; {suggest(model, self._names)}")
        condition = next(one for one in self.protocol.conditions if one.model == self._names[model])
        if usual := usual_variant(metric):
            metric_named(self.protocol, USUAL_VARIANTS[usual]["metric"])  # the task must have it
            self.protocol.scoring.variants.setdefault(usual, Variant(**USUAL_VARIANTS[usual]))
        name, cut_off = metric_named(self.protocol, usual or metric)
        keys = {"metric": name, "k": cut_off} | {
            key: value for key, value in keys.items() if value is not None
        }
        if metric_of(self.protocol, Target(condition, name)).labels == 1:
            keys.setdefault("label", positive_label(self.protocol, condition.dataset))
        try:
            [target] = targets_of(self.protocol, condition, Selector.model_validate(keys))
            [pair] = self.scorer.samples.slices.each_slice(Pair(target))
        except NoSuchNumber as error:
            raise InputError(f"{error}.") from None
        except ValidationError as error:
            [first, *_] = error.errors()
            raise InputError(f"`{first['loc'][0]}`: {first['msg']}.") from None
        return self._in_known_order(pair.target)

    def _in_known_order(self, target: Target) -> Target:
        labels = self.protocol.datasets[target.condition.dataset].labels
        is_ordinal = self.scorer.convention(target).weights not in (None, "none")
        if is_ordinal and not (self._has_order or have_an_order(labels)):
            raise InputError(f"{target.metric} depends on the labels' order, so list the `labels`.")
        return target

    def _targets(self) -> Iterator[Target]:
        """Of two labels, only the positive one gets a metric that takes a label."""
        for condition in self.protocol.conditions:
            positive = positive_label(self.protocol, condition.dataset)
            for analysis in analyses_of(self.protocol, Scores).values():
                for metric in analysis.metrics if analysis.dataset == [condition.dataset] else ():
                    for target in self._each_label(analysis, condition, metric):
                        if not (positive and target.labels) or target.labels == (positive,):
                            yield target

    def _each_label(self, analysis: Scores, condition: Condition, metric: str) -> list[Target]:
        if metric_of(self.protocol, Target(condition, metric)).labels:
            labels = self.scorer.samples.labels(condition.dataset)
            return [Target(condition, metric, labels=(label,)) for label in labels]
        return list(narrowed(self.protocol, analysis, condition, metric))

    def _require_each(self, targets: list[Target]) -> None:
        """A metric that was asked for by name is never left out in silence."""
        scored = {target.metric for target in targets if self.scorer.score(target, False).n}
        for target in targets:
            if target.metric not in scored:
                self._defined(Pair(target), None)

    def _rows(self, targets: list[Target]) -> list[Row]:
        rows = []
        for target in targets:
            if row := score_row(self.scorer, target):
                rows.append(self._named(row) | {"metric": self._metric(target)})
        return rows

    def _metric(self, target: Target) -> str:
        is_plain = not target.labels or positive_label(self.protocol, target.condition.dataset)
        return target.metric if is_plain else f"{target.metric} ({target.labels[0]})"

    def _named(self, row: Row) -> Row:
        models = {key: self._known_as[row[key]] for key in ("model", "minus_model") if key in row}
        return row | UNSTATED | models

    def _slices(self, targets: list[Target]) -> list[Target]:
        try:
            return [
                pair.target
                for target in targets
                for name in self.protocol.attributes[target.condition.dataset]
                for pair in self.scorer.samples.slices.each_slice(
                    Pair(replace(target, where=((name, EACH),)))
                )
            ]
        except NoSuchNumber as error:
            raise InputError(f"{error}.") from None

    def _spreads(self, targets: list[Target]) -> Iterator[Row]:
        """The mean and the standard deviation among runs, folds and each attribute's slices."""
        for target in targets:
            condition = target.condition
            parts = ["runs"] * (len(self.protocol.runs(condition)) > 1)
            parts += ["folds"] * bool(self.protocol.folds(condition))
            for among in *parts, *self.protocol.attributes[condition.dataset]:
                mean = replace(target, among=None if among == "runs" else among)
                if (score := self.scorer.score(mean, False)).spread() is not None:
                    names = {"metric": self._metric(target), "among": among}
                    yield self._named(condition._asdict() | score.row() | names)

    def _notes(self, targets: list[Target]) -> Iterator[str]:
        for target in targets:
            sample, model = self.scorer.samples.of(target), self._model(target)
            if unanswered := int((~sample.answered).sum()):
                score = self.scorer.score(target, False)
                if score.missing and metric_of(self.protocol, target).needs.noun == "answer":
                    raise InputError(
                        f"{unanswered:,} of the rows of {model} have no prediction. To score the "
                        "others, add `scoring.failures: dropped`."
                    )
                fate = (
                    "are left out"
                    if score.missing or score.n < len(sample) // len(sample.each_run)
                    else "count as wrong"
                )
                yield f"{unanswered:,} of the rows of {model} have no valid answer, and {fate}."
            if target.labels and self._metric(target) == target.metric:
                yield f"{target.metric} is of the label {target.labels[0]}."
