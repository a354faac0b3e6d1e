"""A query's scored documents, against its judged ones. Both are stored as JSON objects.

trec_eval scores them, through pytrec_eval. It orders equal scores by document id, last first.
"""

import json
import re
from collections.abc import Callable
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from studylock.pipeline.stats.metric import SHARE, Metric, of_mean
from studylock.pipeline.stats.sample import Sample
from studylock.pipeline.tasks import EVERY_ROW, GENERAL
from studylock.specs.scoring import Convention, Gain
from studylock.specs.tasks import Labelled, Structure, Task, Worst

NO_DOCUMENTS = "should map documents to numbers, or list them"
ROW_FOR_EACH = "With a row for each document, name its id in `fields.document`"
HIGHEST_GRADE = 1_000
HIGHEST_EXPONENT = 20  # trec_eval keeps a count for every grade up to the highest


def _documents(cell: Any, number_of_place: Callable[[int], int]) -> dict[str, float]:
    """A mapping from document to number, or a list of documents, or just one."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        try:
            cell = json.loads(cell if '"' in cell else cell.replace("'", '"'))
        except ValueError:
            raise ValueError(f"should be JSON, found {cell!r:.60}") from None
    elif isinstance(cell, str) and re.search("[,;|]", cell):
        raise ValueError(f"may be one id or several: {cell!r:.60}. Write a JSON list")
    if not isinstance(cell, dict):
        listed = cell if isinstance(cell, list) else [cell]
        if any(isinstance(name, list | dict | float) or name is None for name in listed):
            raise ValueError(f"{NO_DOCUMENTS}, found {cell!r:.60}. {ROW_FOR_EACH}")
        cell = {str(name): number_of_place(place) for place, name in enumerate(listed)}
        if len(cell) < len(listed):
            raise ValueError("lists a document twice")
    for name, number in cell.items():
        if "\0" in name:  # trec_eval would end the id there
            raise ValueError(f"has a NUL in the id {name!r:.60}")
        if not (isinstance(number, int | float) and isfinite(number)):
            raise ValueError(f"has {number!r:.40} for the document {name!r:.60}, and no number")
    return dict(cell)


def _store(numbers: dict[str, Any]) -> str:
    return json.dumps(numbers, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def _judgments(cell: Any, _: Labelled) -> str:
    grades = _documents(cell, lambda _: 1)
    if not grades:
        raise ValueError("has no judged document")
    if odd := [grade for grade in grades.values() if grade % 1 or abs(grade) > HIGHEST_GRADE]:
        raise ValueError(f"has the grade {odd[0]}, and no whole number up to {HIGHEST_GRADE:,}")
    return _store({name: int(grade) for name, grade in grades.items()})


def _run(cell: Any, _: Labelled) -> str:
    if not (isinstance(cell, list | dict) or str(cell).lstrip().startswith(("[", "{"))):
        raise ValueError(f"{NO_DOCUMENTS}, found {cell!r:.60}. {ROW_FOR_EACH}")
    scores = _documents(cell, lambda place: -1 - place)
    return _store({name: float(score) for name, score in scores.items()})


class _Measures(NamedTuple):
    ndcg: float = 0
    map: float = 0
    mrr: float = 0
    precision: float = 0
    recall: float = 0


def _measures(truth: str, prediction: str, k: int | None, gain: Gain, min_grade: int) -> _Measures:
    from pytrec_eval import RelevanceEvaluator

    grades, scores = json.loads(truth), json.loads(prediction or "{}")
    if not scores or max(grades.values()) < 1:  # trec_eval hangs or crashes if all are negative
        return _Measures()
    if gain == "exponential":
        if max(grades.values()) > HIGHEST_EXPONENT:
            return _Measures(ndcg=np.nan)
        grades = {name: 2 ** max(grade, 0) - 1 for name, grade in grades.items()}
    names = (
        [f"{name}_{k}" for name in ("ndcg_cut", "map_cut", "P", "recall")] if k else ["ndcg", "map"]
    )
    evaluator = RelevanceEvaluator({"query": grades}, {"recip_rank", *names}, min_grade)
    results = evaluator.evaluate({"query": scores})["query"]
    ndcg, average_precision, *at_k = (results[name] for name in names)
    reciprocal = results["recip_rank"]
    is_within = not k or reciprocal * (k + 0.5) > 1
    return _Measures(ndcg, average_precision, reciprocal if is_within else 0, *at_k)


def _of_queries(measure: str, formula: str, key: str, **traits: Any) -> Metric:
    """`key` is the convention that says what a grade is worth to it."""

    @of_mean(
        f"the mean over queries of {formula}",
        better="higher",
        limits=SHARE,
        needs=EVERY_ROW,
        conventions=(*GENERAL, "k", key),
        library="pytrec-eval-terrier",
        **traits,
    )
    def metric(sample: Sample, convention: Convention) -> Any:
        gain = convention.gain if key == "gain" else "linear"
        min_grade = convention.min_grade if key == "min_grade" else 1
        rows = sample.of_each_row(_measures, convention.k, gain, min_grade)
        return np.array([getattr(row, measure) for row in rows], float)

    return metric


ndcg = _of_queries(
    "ndcg",
    "the discounted gain / that of the ideal order of all judged documents",
    "gain",
    optional=("k",),
    title="nDCG",
    aliases=("ndcg cut",),
)
mrr = _of_queries(
    "mrr",
    "1 / the rank of the first relevant document",
    "min_grade",
    optional=("k",),
    title="MRR",
    aliases=("recip rank", "rr", "mean reciprocal rank"),
)
precision_at_k = _of_queries(
    "precision",
    "relevant documents among the first k / k",
    "min_grade",
    title="P@k",
    aliases=("p", "precision", "prec"),
)
recall_at_k = _of_queries(
    "recall",
    "relevant documents among the first k / all relevant ones",
    "min_grade",
    title="R@k",
    aliases=("r", "recall"),
)
_MAP = _of_queries(
    "map",
    "the mean precision at each relevant document, where one that is not found gives 0",
    "min_grade",
    optional=("k",),
    title="MAP",
    aliases=("ap", "mean average precision", "map cut"),
)

TASK = Task(
    fields={
        "truth": Structure(store=_judgments, is_private=True),
        "prediction": Structure(store=_run, empty=[], is_private=True),
    },
    metrics={"ndcg": ndcg, "map": _MAP, "mrr": mrr}
    | {"precision_at_k": precision_at_k, "recall_at_k": recall_at_k},
    headline=("ndcg", "map", "mrr"),
    merit=lambda truth, prediction: _measures(truth, prediction, None, "linear", 1).ndcg,
    merit_in_words="A query is fixed if its nDCG rose, and broken if it fell.",
    worst=Worst("The worst queries", "nDCG"),
    sections=("ranking",),
)
