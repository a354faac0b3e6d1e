"""What would give a printed value that the evidence does not."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations
from statistics import fmean
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from studylock.checks.claims.mapping import map_claim, scores_of, values_of
from studylock.checks.claims.outcome import Outcome, Values
from studylock.checks.claims.slips import SLIPS, Slipped
from studylock.checks.scored import Scored
from studylock.pipeline.scores.listed import listed_targets
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import NoSuchNumber, Target, metric_of, why_unscorable
from studylock.pipeline.stats.score import Score
from studylock.specs.printed import Rounding, within
from studylock.specs.quantities import Scope, Spread
from studylock.specs.scoring import SECTIONS, Convention, Ece, MacroF1, Nll, section_of

EPSILONS = 2**-23, 2**-52  # of float32 and float64, which scikit-learn clips at
ALTERNATIVES: dict[str, Sequence[Any]] = {
    "bins": [5, 10, 15, 20, 25, 30, 50, 100],
    "floor": [0.0, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-12, 1e-15, *EPSILONS],
    "word_order": [0, 2],
    "min_grade": [1, 2, 3],
    "rounding": get_args(Rounding),
}
"""For each convention that is a number. Any other has the values of its type."""
CUT_OFFS = (1, 3, 5, 10, 20, 50, 100, 1000)
MOST_LABELS_TO_DROP = 100


def _values_of(key: str) -> Sequence[Any]:
    annotation = get_type_hints(Convention).get(key)
    if annotation is bool:
        return False, True
    literals = (part for part in (annotation, *get_args(annotation)) if get_origin(part) is Literal)
    return ALTERNATIVES.get(key) or get_args(next(literals, None))


def _place_of(key: str, metric: str, task: str) -> str:
    """Where in `scoring` a key stands."""
    for name in section_of(metric), task:
        if name in SECTIONS and key in SECTIONS[name].model_fields:
            return f"{name}.{key}"
    for name, section in ("ece", Ece), ("nll", Nll), ("macro_f1", MacroF1):
        if key in section.model_fields:
            return f"{name}.{key}"
    return key


class Alternative(NamedTuple):
    """Another way to work a number out."""

    words: str
    keys: tuple[tuple[str, Any], ...] = ()
    """Of its claim."""
    conventions: tuple[tuple[str, Any], ...] = ()
    """Under `scoring`."""


def alternatives(scored: Scored, outcome: Outcome) -> list[str]:
    trial = Trial(scored, outcome)
    conventions = (alternative.words for alternative in trial.conventions())
    hints = chain(conventions, trial.slips(), trial.other_keys(), trial.other_numbers())
    return list(dict.fromkeys(hints))


class Trial:
    """Each method that lists alternatives gives those that yield the printed value."""

    def __init__(self, scored: Scored, outcome: Outcome) -> None:
        self._scored, self._outcome, self._protocol = scored, outcome, scored.protocol
        self._claim, self._pairs = outcome.stated.claim, outcome.pairs
        assert self._claim.parsed
        self._printed, self._first = self._claim.parsed, outcome.pairs[0]
        self._convention = scored.scorer.convention(self._first.target)

    def values(self, alternative: Alternative) -> Values | None:
        """None where it does not apply."""
        claim, changed = (
            self._claim.model_copy(update=dict(alternative.keys)),
            dict(alternative.conventions),
        )
        changed.pop("rounding", None)
        if not changed.keys() <= set(metric_of(self._protocol, self._first.target).conventions):
            return None
        try:
            slices = self._scored.scorer.samples.slices
            pairs = (
                list(chain(*map(slices.each_slice, map_claim(self._protocol, claim))))
                if alternative.keys
                else self._pairs
            )
        except NoSuchNumber:
            return None
        convention = replace(self._convention, **changed) if changed else None
        scores = scores_of(self._scored.scorer, claim, pairs, convention)
        return values_of(self._protocol, claim, scores)[0]

    def gives(self, alternative: Alternative) -> bool:
        bounds = self._bounds(dict(alternative.conventions).get("rounding"))
        values = self.values(alternative)
        return bool(values and all(map(within, bounds, values)))

    def runs(self) -> Iterator[Alternative]:
        """One run, where the claim is of their mean."""
        for run in () if self._claim.run else self._protocol.runs(self._first.target.condition):
            if self.gives(alternative := Alternative(f"run {run} alone", (("run", run),))):
                yield alternative

    def other_means(self) -> Iterator[str]:
        """For a mean of several numbers: other ways to take it."""
        if not (self._claim.across == "mean" or self._claim.mean_of):
            return
        number, bounds = self._printed.numbers[0], self._bounds(None)[0]
        scores = [self._scored.scorer.score(pair, False) for pair in self._pairs]
        parts = [score.estimate or 0 for score in scores]
        rounded = (float(number.rounded(part, "nearest").scaleb(number.scale)) for part in parts)
        if within(bounds, fmean(rounded)):
            yield "the mean of its parts after they were rounded"
        if within(bounds, fmean(parts, [score.n or 1 for score in scores])):
            yield "the mean of its parts, weighted by their sizes"

    def conventions(self) -> Iterator[Alternative]:
        """Each single change, and each pair of changes, that gives the printed value."""
        name, scoring = self._first.target.metric, self._protocol.scoring
        current = vars(self._convention) | {"rounding": scoring.rounding}
        dataset = self._first.target.condition.dataset
        keys = list(metric_of(self._protocol, self._first.target).conventions)
        if dataset not in self._protocol.weighted and "sample_weights" in keys:
            keys.remove("sample_weights")
        has_subjects = (
            self._protocol.has_subjects(dataset) or dataset in self._protocol.read_datasets
        )
        if "pooling" in keys and not has_subjects:
            keys.remove("pooling")
        task = self._protocol.datasets[dataset].task_name
        places = {
            key: f"variants.{name}.{key}"
            if name in scoring.variants
            else _place_of(key, name, task)
            for key in keys
        }
        singles = [
            (key, value)
            for key in (*keys, "rounding")
            for value in _values_of(key)
            if value != (_values_of(key)[0] if current[key] is None else current[key])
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
                words = (
                    f"scoring.{places.get(key, key)}: {str(value).lower()}"
                    for key, value in changes
                )
                yield Alternative(" with ".join(words), conventions=changes)

    def slips(self) -> Iterator[str]:
        """Mistakes in the author's own code, which no convention should follow."""
        scored, target = self._scored, self._first.target
        if not target.condition.model:
            return
        if self._convention.metric == "macro_f1" and self._fits(self._harmonic_means()):
            yield "the harmonic mean of macro precision and macro recall, which is not macro-F1"
        # A weighted F1 is often claimed under the plain name, and then both are at fault.
        classes = "classes" in metric_of(self._protocol, target).conventions
        weighted = replace(self._convention, classes="weighted")
        classes = classes and not self._gives(convention=weighted)
        for words, slip in SLIPS:
            scorer = Scorer(self._protocol, Slipped(scored.scorer.samples, slip))
            if self._gives(scorer=scorer):
                yield words
            elif classes and self._gives(scorer=scorer, convention=weighted):
                yield f"{words}, with scoring.macro_f1.classes: weighted"

    def other_keys(self) -> Iterator[str]:
        """Changes to the keys of the claim itself."""
        claim, first, value = self._claim, self._printed.numbers[0], self._outcome.values[0]
        bare = not (first.unit or claim.percent) and self._printed.form != "bound"
        if first.in_points:
            has_scale = "scale" in metric_of(self._protocol, self._first.target).conventions
            if has_scale and value is not None and first.fits(value / 100):
                yield "the score as a fraction: give a variant `scale: [0, 1]`"
        elif bare and value is not None and first.fits(value * 100):
            yield "a percentage: write it with %, or add `percent: true`"
        yield from self.other_means()
        yield from (alternative.words for alternative in chain(self.parts(), self.selections()))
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

    def parts(self) -> Iterator[Alternative]:
        """Pooled against a mean over parts, and each kind of ±."""
        claim, dataset = self._claim, self._first.target.condition.dataset
        spreads: list[Spread | None] = [claim.spread]
        if claim.spread or self._printed.form == "spread":
            spreads += get_args(Spread)
        amongs = [claim.among, None, "folds", "subjects", *self._protocol.attributes[dataset]]
        for among in dict.fromkeys([*amongs, "units"] if spreads[1:] else amongs):
            for spread in dict.fromkeys(spreads):
                keys = {"among": among, "spread": spread}
                changed = {
                    key: value for key, value in keys.items() if value != getattr(claim, key)
                }
                if changed and self._gives_with(**changed):
                    words = (
                        f"{key}: {value}" if value else "the pooled score, with no `among`"
                        for key, value in changed.items()
                    )
                    yield Alternative(" with ".join(words), tuple(changed.items()))
                    if among != claim.among or not spreads[1:]:
                        break

    def selections(self) -> Iterator[Alternative]:
        """Another cut-off, or a mean that leaves out one label, such as `none`."""
        claim, target = self._claim, self._first.target
        keys, labels = (
            metric_of(self._protocol, target).conventions,
            self._protocol.datasets[target.condition.dataset].labels,
        )
        for k in (None, *CUT_OFFS) if "k" in keys else ():
            if k != claim.k and self._gives_with(k=k):
                yield Alternative(f"k: {k}" if k else "no cut-off: take out `k`", (("k", k),))
        if claim.label or not 2 < len(labels) <= MOST_LABELS_TO_DROP:
            return
        metric = "micro_f1" if self._convention.metric == "accuracy" else claim.metric
        for label in labels:
            others = tuple(other for other in labels if other != label)
            if self._gives_with(metric=metric, label=others):
                words = f"{metric} without {label!r}: list the others under `label`"
                yield Alternative(words, (("metric", metric), ("label", others)))

    def _gives_with(self, **keys: Any) -> bool:
        return self.gives(Alternative("", tuple(keys.items())))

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
        others += [replace(target, fold=fold) for fold in protocol.folds(target.condition) or ()]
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
    ) -> bool:
        pairs, scorer = pairs or self._pairs, scorer or self._scored.scorer
        if self._printed.form == "interval":  # the estimate alone is quick, and rules out most
            estimate = scorer.score(pairs[0], False, convention).estimate
            if not within(self._bounds(rounding)[0], estimate):
                return False
        return self._fits(scores_of(scorer, self._claim, pairs, convention), rounding)

    def _fits(self, scores: list[Score], rounding: Rounding | None = None) -> bool:
        values, _ = values_of(self._protocol, self._claim, scores)
        return all(map(within, self._bounds(rounding), values))

    def _bounds(self, rounding: Rounding | None) -> list[tuple[float, float]]:
        return self._scored.judge.bounds(self._outcome, rounding or self._protocol.scoring.rounding)
