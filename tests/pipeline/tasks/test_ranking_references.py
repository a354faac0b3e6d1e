"""Rankings against pytrec_eval, which is given the whole run at once. All simulated."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import simulated
from arrays import exactly, seen_value, weighed, weightings
from pytrec_eval import RelevanceEvaluator
from sklearn.metrics import ndcg_score

value = partial(seen_value, task="ranking")


def queries(seed, size=20):
    """With tied scores, unjudged documents, negative grades, and empty and missing answers."""
    random = np.random.default_rng(seed)

    def documents(low, high):
        names = random.choice(15, random.integers(1, 12), replace=False)
        return {f"d{name}": int(random.integers(low, high)) for name in names}

    truths, runs = [documents(-1, 4) for _ in range(size)], [documents(0, 5) for _ in range(size)]
    truths[0], runs[1], runs[2] = {"d1": 0}, {}, None
    return truths, runs, random


def trec_eval(truths, runs, measure, min_grade=1):
    """Each query's value. As with trec_eval's -c, one that the run lacks has 0."""
    # A grade of 0 changes no score, and trec_eval crashes where all are negative.
    judged = {str(query): grades | {"other": 0} for query, grades in enumerate(truths)}
    scored = {str(query): scores for query, scores in enumerate(runs) if scores}
    results = RelevanceEvaluator(judged, {measure}, min_grade).evaluate(scored)
    return np.array([results[query][measure] if query in scored else 0 for query in judged])


def first_of(scores, k):
    return dict(sorted((scores or {}).items(), key=lambda item: item[::-1], reverse=True)[:k])


@pytest.mark.parametrize("seed", range(5))
def test_rankings_agree_with_trec_eval(seed):
    truths, runs, random = queries(seed)
    whole = simulated.answers("ranking", truths, runs)
    measures = {("ndcg", None): "ndcg", ("map", None): "map", ("mrr", None): "recip_rank"}
    for k in 1, 3, 20:
        cut = {"ndcg": "ndcg_cut", "map": "map_cut", "precision_at_k": "P", "recall_at_k": "recall"}
        measures |= {(name, k): f"{measure}_{k}" for name, measure in cut.items()}
    for weights, min_grade in product(weightings(random, len(truths)), (1, 2)):
        ours = partial(value, sample=weighed(whole, weights), min_grade=min_grade)
        for (name, k), measure in measures.items():
            expected = np.average(trec_eval(truths, runs, measure, min_grade), weights=weights)
            assert ours(name, k=k) == exactly(expected)
        for k in 1, 2, 3:
            scores = trec_eval(truths, [first_of(run, k) for run in runs], "recip_rank", min_grade)
            assert ours("mrr", k=k) == exactly(np.average(scores, weights=weights))
    expected = trec_eval(truths, runs, "map")[whole.answered].mean()
    assert value("map", whole, failures="dropped") == exactly(expected)


@pytest.mark.parametrize("k", [None, 3])
def test_each_gain_agrees_with_scikit_learn_where_no_scores_tie(k):
    random = np.random.default_rng(0)
    grades, scores = random.integers(0, 5, (20, 8)), random.random((20, 8))
    truths, runs = (
        [dict(zip("abcdefgh", row.tolist(), strict=True)) for row in rows]
        for rows in (grades, scores)
    )
    sample = simulated.answers("ranking", truths, runs)
    assert value("ndcg", sample, k=k) == exactly(ndcg_score(grades, scores, k=k))
    assert value("ndcg", sample, k=k, gain="exponential") == exactly(
        ndcg_score(2**grades - 1, scores, k=k)
    )


def test_a_query_with_only_negative_grades_scores_0():
    sample = simulated.answers("ranking", [{"a": -2}, {"a": -1}, {"a": 1}], [["a"]] * 3)
    assert [value(name, sample) for name in ("ndcg", "map", "mrr")] == exactly([1 / 3] * 3)
