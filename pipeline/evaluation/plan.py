"""What `evaluate` adds to a protocol's terms: the metrics to show, and the models to compare."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from studylock.pipeline.drafts.names import BASELINES
from studylock.pipeline.scores.pairs import Pair, why_incomparable
from studylock.pipeline.scores.samples import Samples
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.targets import Target, task_metric
from studylock.specs.errors import InputError, some, suggest
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.quantities import Significance
from studylock.specs.registry import built_in
from studylock.specs.study import protocol_from
from studylock.specs.tasks import bare, metric_spellings, task_named

Terms = dict[str, Any]
Asked = str | Mapping[str, Any]
"""A metric's name, perhaps as `ndcg@10`, or a variant's keys with its `name`."""
SHOWN = "shown"
"""The analysis that lists the metrics."""
USUAL_VARIANTS: dict[str, Terms] = {
    **{
        f"weighted_{name}": {"metric": f"macro_{name}", "classes": "weighted"}
        for name in ("f1", "precision", "recall")
    },
    "qwk": {"metric": "kappa", "weights": "quadratic"},
    "chrf_plus_plus": {"metric": "chrf", "word_order": 2},
}
"""Conventions that people know by a name of their own."""
MOST_IN_ALL_PAIRS = 6  # more models are each set against the first


def with_usual_means(terms: Terms) -> Terms:
    """As in scikit-learn, a label that only another slice or model has is left out of a mean."""
    if not any(dataset.get("labels") for dataset in terms["datasets"].values()):
        return terms
    return terms | {"scoring": {"macro_f1": {"classes": "present"}} | terms.get("scoring", {})}


def planned(terms: Terms, scorer: Scorer, metrics: Sequence[Asked] | None) -> Terms:
    """The terms, with an analysis for each dataset's scores and for each kind of its tests."""
    scoring, protocol, names = dict(terms.get("scoring", {})), scorer.protocol, []
    terms = terms | {"scoring": scoring, "analyses": {}}
    for asked in [metrics] if isinstance(metrics, str | Mapping) else metrics or ():
        name, variant = _variant(protocol, asked)
        names.append(name)
        if variant:
            scoring["variants"] = (scoring.get("variants") or {}) | {name: variant}
    if names:
        protocol = protocol_from(terms)
        scorer = Scorer(protocol, Samples(protocol, scorer.samples.source))
    for dataset in protocol.datasets:
        shown = [name for name in dict.fromkeys(names) if _suits(protocol, dataset, name)]
        if shown := shown if names else _main_metrics(scorer, dataset):
            terms["analyses"] |= _analyses(scorer, dataset, shown)
    for name in names:
        if not any(_suits(protocol, dataset, name) for dataset in protocol.datasets):
            raise InputError(f"{name} is no score of the task {some(protocol.task_names)}.")
    return terms


def have_an_order(labels: Sequence[str]) -> bool:
    """Whether it shows, as that of numbers does, or makes no difference."""
    return len(labels) < 3 or all(re.fullmatch(r"-?[0-9.]+", label) for label in labels)


def usual_variant(written: str) -> str | None:
    """Its name among ours, whatever the order of its words."""
    words = sorted(re.findall(r"[^\W_]+", written.lower().replace("+", " plus ")))
    return next((name for name in USUAL_VARIANTS if sorted(name.split("_")) == words), None)


def metric_named(protocol: Protocol, written: str) -> tuple[str, int | None]:
    """A metric's own name, from any that it goes by, and the cut-off in one such as ndcg@10."""
    if written in protocol.scoring.variants:
        return written, None
    word, cut_off = re.fullmatch(r"(?s)(.*?)(?:@([0-9]{1,9}))?", written).groups()  # type: ignore[union-attr]
    suited = {
        name: metric
        for dataset in protocol.datasets
        for name in protocol.metric_names
        if (metric := task_metric(protocol, dataset, name))
        if not cut_off or "k" in metric.conventions
    }
    name, is_sure = metric_spellings(suited).get(bare(word.replace("+", "plus")), (word, False))
    if not is_sure:
        hint = suggest(name, [*suited, *protocol.scoring.variants])
        if tasks := [task for task in built_in("tasks") if word in task_named(task).metrics]:
            hint = hint if tasks[0] in protocol.task_names else f"it is for the task {tasks[0]}."
        raise InputError(f"The task {some(protocol.task_names)} has no metric {written!r}; {hint}")
    return name, int(cut_off) if cut_off else None


def _variant(protocol: Protocol, asked: Asked) -> tuple[str, Terms | None]:
    keys: Terms = dict(asked) if isinstance(asked, Mapping) else {"metric": asked}
    usual = usual_variant(asked) if isinstance(asked, str) else None
    if usual and usual not in protocol.scoring.variants:
        keys = USUAL_VARIANTS[usual] | {"name": usual}
    if not isinstance(keys.get("metric"), str):
        raise InputError(f"An entry of `metrics` is a name, or has the key 'metric': {asked!r:.80}")
    keys["metric"], cut_off = metric_named(protocol, keys["metric"])
    if cut_off is not None:
        keys = {"name": f"{keys['metric'].removesuffix('_at_k')}_at_{cut_off}", "k": cut_off} | keys
    if "label" in keys:
        if keys["metric"] in ("f1", "precision", "recall"):  # the mean over just that label
            keys["metric"] = f"macro_{keys['metric']}"
        listed = isinstance(keys["label"], list | tuple)
        keys["label"] = list(map(str, keys["label"] if listed else [keys["label"]]))
    name = str(keys.pop("name", keys["metric"]))
    if len(keys) == 1 and name == keys["metric"]:
        return name, None
    if name in protocol.metric_names:
        raise InputError(f"A variant of {keys['metric']} needs a `name` that no metric has.")
    return name, keys


def _suits(protocol: Protocol, dataset: str, name: str) -> bool:
    metric = task_metric(protocol, dataset, protocol.scoring.convention(name).metric)
    return bool(metric and not (metric.compares or metric.of_dataset or metric.labels > 1))


def _conditions(protocol: Protocol, dataset: str) -> list[Condition]:
    return [condition for condition in protocol.conditions if condition.dataset == dataset]


def _has(scorer: Scorer, condition: Condition, metric: str) -> bool:
    """Whether a model gives what a metric needs, such as probabilities."""
    return bool(len(scorer.sample(Target(condition, metric))))


def _main_metrics(scorer: Scorer, dataset: str) -> list[str]:
    """Those that some model has the answers for. The area under a curve is among them."""
    protocol = scorer.protocol
    return [
        name
        for name in dict.fromkeys([*protocol.headline(dataset), "roc_auc"])
        if any(_has(scorer, one, name) for one in _conditions(protocol, dataset))
    ]


def test_for(protocol: Protocol, pair: Pair) -> Significance | None:
    """McNemar's exact test where it applies, and otherwise the one that fits the interval."""
    tests: tuple[Significance, ...] = ("mcnemar", "jackknife")
    return next(
        (test for test in tests if not why_incomparable(protocol, pair._replace(test=test))), None
    )


def _analyses(scorer: Scorer, dataset: str, metrics: list[str]) -> Terms:
    """They are post hoc, since a study is only saved after its results are seen."""
    protocol = scorer.protocol
    shared = {"status": "post_hoc", "dataset": [dataset]}
    prefix = f"{dataset}_" if len(protocol.datasets) > 1 else ""
    analyses: Terms = {prefix + SHOWN: {"kind": "scores", **shared, "metrics": metrics}}
    conditions = _conditions(protocol, dataset)
    for metric in metrics:
        having = [one for one in conditions if _has(scorer, one, metric)]
        if not (pairs := _pairs(having)):
            continue
        tests = {
            test_for(protocol, Pair(Target(later, metric), Target(first, metric)))
            for first, later in pairs
        }
        test = tests.pop() if len(tests) == 1 else "jackknife"
        entry: Terms = {"kind": "differences", **shared, "metrics": [], "test": test}
        entry["pairs"] = [[later.name, first.name] for first, later in pairs]
        entry["correction"] = "holm" if test and len(pairs) > 1 else None
        name = prefix + (test or "untested") + ("" if having == conditions else f"_{metric}")
        analyses.setdefault(name, entry)["metrics"].append(metric)
    return analyses


def _pairs(conditions: list[Condition]) -> list[tuple[Condition, Condition]]:
    """Each has the earlier model first. One that is named like a baseline is the earliest."""
    ordered = sorted(conditions, key=lambda condition: not BASELINES.search(condition.model))
    pairs = list(combinations(ordered, 2))
    return pairs[: len(ordered) - 1] if len(ordered) > MOST_IN_ALL_PAIRS else pairs
