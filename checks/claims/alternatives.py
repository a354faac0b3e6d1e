"""What would give a printed value that the evidence does not."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations
from typing import Any, get_args

from studylock.checks.claims.mapping import map_claim, scores_of, values_of
from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.slips import SLIPS, Slipped
from studylock.checks.scored import Scored
from studylock.pipeline.scores.listed import listed_targets
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import NoSuchNumber, Target, metric_of, why_unscorable
from studylock.pipeline.stats.score import Score
from studylock.specs.claims import Claim
from studylock.specs.printed import Rounding, within
from studylock.specs.quantities import Scope, Spread
from studylock.specs.scoring import Convention

EPSILONS = 2**-23, 2**-52  # of float32 and float64, which scikit-learn clips at
ALTERNATIVES: dict[str, list[Any]] = {
    "bins": [5, 10, 15, 20, 25, 30, 50, 100],
    "closed": ["left", "right"],
    "edges": ["exact", "linspace"],
    "floor": [0.0, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-12, 1e-15, *EPSILONS],
    "base": ["e", "2", "10"],
    "renormalise": [False, True],
    "classes": ["all", "present", "weighted"],
    "failures": ["wrong", "dropped"],
    "choice": ["native", "argmax"],
    "calibration_choice": ["native", "argmax"],
    "pooling": ["pooled", "subjects"],
    "columns": ["all", "one"],
    "against": ["rest", "one"],
    "zero_division": ["undefined", "0"],
    "rounding": ["nearest", "truncate"],
}
SECTIONS = {
    **dict.fromkeys(("bins", "closed", "edges"), "ece."),
    **dict.fromkeys(("floor", "base", "renormalise"), "nll."),
    "classes": "macro_f1.",
    "columns": "brier.",
    "against": "roc_auc.",
}


def alternatives(scored: Scored, outcome: Outcome) -> list[str]:
    trial = _Trial(scored, outcome)
    hints = chain(trial.conventions(), trial.slips(), trial.other_keys(), trial.other_numbers())
    return list(dict.fromkeys(hints))


class _Trial:
    def __init__(self, scored: Scored, outcome: Outcome) -> None:
        self._scored, self._outcome, self._protocol = scored, outcome, scored.protocol
        self._claim, self._pairs = outcome.stated.claim, outcome.pairs
        assert self._claim.parsed
        self._printed, self._first = self._claim.parsed, outcome.pairs[0]
        self._convention = scored.scorer.convention(self._first.target)

    def conventions(self) -> Iterator[str]:
        """Each single change, and each pair of changes, that gives the printed value."""
        name, scoring = self._first.target.metric, self._protocol.scoring
        current = vars(self._convention) | {"rounding": scoring.rounding}
        keys = metric_of(self._protocol, name).conventions
        in_variant = dict.fromkeys(keys, f"variants.{name}.")
        sections = in_variant if name in scoring.variants else SECTIONS
        singles = [
            (key, value)
            for key in (*keys, "rounding")
            for value in ALTERNATIVES.get(key, [])
            if value != current[key]
        ]
        enough_alone: set[tuple[str, Any]] = set()
        for changes in chain(combinations(singles, 1), combinations(singles, 2)):
            changed = dict(changes)
            if len(changed) < len(changes) or enough_alone & set(changes):
                continue
            rounding = changed.pop("rounding", scoring.rounding)
            if self._gives(convention=replace(self._convention, **changed), rounding=rounding):
                if len(changes) == 1:
                    enough_alone.update(changes)
                yield " with ".join(
                    f"scoring.{sections.get(key, '')}{key}: {str(value).lower()}"
                    for key, value in changes
                )

    def slips(self) -> Iterator[str]:
        """Mistakes in the author's own code, which no convention should follow."""
        scored, target = self._scored, self._first.target
        if not target.condition.model:
            return
        if self._convention.metric == "macro_f1" and self._fits(self._harmonic_means()):
            yield "the harmonic mean of macro precision and macro recall, which is not macro-F1"
        # A weighted F1 is often claimed under the plain name, and then both are at fault.
        classes = "classes" in metric_of(self._protocol, target.metric).conventions
        weighted = replace(self._convention, classes="weighted")
        for words, slip in SLIPS:
            scorer = Scorer(self._protocol, scored.warehouse, Slipped(scored.scorer.samples, slip))
            if self._gives(scorer=scorer):
                yield words
            elif classes and self._gives(scorer=scorer, convention=weighted):
                yield f"{words}, with scoring.macro_f1.classes: weighted"

    def other_keys(self) -> Iterator[str]:
        """Changes to the keys of the claim itself."""
        claim, first, value = self._claim, self._printed.numbers[0], self._outcome.values[0]
        bare = not (first.unit or claim.percent) and self._printed.form != "bound"
        if bare and value is not None and first.fits(value * 100):
            yield "a percentage: write it with %, or add `percent: true`"
        if claim.spread or self._printed.form == "spread":
            for spread in get_args(Spread):
                if self._gives(claim=claim.model_copy(update={"spread": spread})):
                    yield f"spread: {spread}"
        changes: dict[str, dict[str, Any]] = {}
        if self._first.family:
            changes["the p-value before it is adjusted"] = {"family": None}
        elif self._first.test:
            with suppress(NoSuchNumber):
                pair = map_claim(self._protocol, claim.model_copy(update={"adjusted": True}))[0]
                changes["the adjusted p-value: add `adjusted: true`"] = {"family": pair.family}
        elif self._first.other:
            changes["a plain difference"] = {"operation": "minus"}
            changes["a relative gain: add `relative: true`"] = {"operation": "relative"}
            changes["a ratio: write `over` for `minus`"] = {"operation": "over"}
            if self._gives([pair.with_sides(pair.sides[::-1]) for pair in self._pairs]):
                yield "the difference the other way round"
        for words, change in changes.items():
            if self._gives([pair._replace(**change) for pair in self._pairs]):
                yield words

    def other_numbers(self) -> Iterator[str]:
        """Numbers of this study that the printed one may have been copied from."""
        protocol, target = self._protocol, self._first.target
        if len(self._pairs) > 1 or self._first.other or self._printed.form == "bound":
            return
        if target.weight is not None or not target.condition.model:
            return
        others = [
            replace(target, condition=condition, scope=scope)
            for condition in protocol.conditions
            for scope in get_args(Scope)
        ]
        others += [replace(target, run=run) for run in (None, *protocol.runs(target.condition))]
        others += [replace(target, where=())]
        if not target.labels and self._printed.form in ("number", "spread"):
            listed = listed_targets(protocol, target.condition)
            others += [replace(target, metric=other.metric) for other in listed]
        named = set[Target]()
        for other in others:
            key = replace(other, scope="benchmark")
            possible = other != target and key not in named and not why_unscorable(protocol, other)
            if possible and self._gives([Pair(other)]):
                named.add(key)
                yield f"another number: {other}"

    def _harmonic_means(self) -> list[Score]:
        scorer, means = self._scored.scorer, []
        for pair in self._pairs:
            precision, recall = (
                scorer.score(pair.target, False, replace(self._convention, metric=name))
                for name in ("macro_precision", "macro_recall")
            )
            p, r = precision.estimate or 0, recall.estimate or 0
            means.append(Score(2 * p * r / (p + r) if p + r and not pair.other else None))
        return means

    def _gives(
        self,
        pairs: list[Pair] | None = None,
        convention: Convention | None = None,
        rounding: Rounding | None = None,
        scorer: Scorer | None = None,
        claim: Claim | None = None,
    ) -> bool:
        pairs, scorer = pairs or self._pairs, scorer or self._scored.scorer
        if self._printed.form == "interval":  # the estimate alone is quick, and rules out most
            estimate = scorer.score(pairs[0], False, convention).estimate
            if not within(self._bounds(rounding)[0], estimate):
                return False
        return self._fits(scores_of(scorer, self._claim, pairs, convention), rounding, claim)

    def _fits(
        self, scores: list[Score], rounding: Rounding | None = None, claim: Claim | None = None
    ) -> bool:
        values, _ = values_of(self._protocol, claim or self._claim, scores)
        return all(map(within, self._bounds(rounding), values))

    def _bounds(self, rounding: Rounding | None) -> list[tuple[float, float]]:
        return self._scored.judge.bounds(self._outcome, rounding or self._protocol.scoring.rounding)
