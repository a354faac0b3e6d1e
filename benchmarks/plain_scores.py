"""The yardstick for each task: its libraries give the scores that every study gets, from one log.

They give no intervals, and check nothing. Run it as `plain_scores.py TASK LOG`.
"""

import json
import sys
from pathlib import Path
from statistics import fmean


def classification(truth, choice):
    from sklearn import metrics

    return metrics.classification_report(truth, choice, output_dict=True)


def regression(truth, prediction):
    from scipy import stats
    from sklearn import metrics

    errors = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    correlations = stats.pearsonr, stats.spearmanr, stats.kendalltau
    return [score(truth, prediction) for score in (*errors, *correlations)]


def graded(score):
    from scipy import stats

    return fmean(score), stats.sem(score)


def multi_label(truth, prediction):
    from sklearn import metrics
    from sklearn.preprocessing import MultiLabelBinarizer

    pair = list(map(MultiLabelBinarizer().fit(truth).transform, (truth, prediction)))
    report = metrics.classification_report(*pair, zero_division=0)
    return report, metrics.accuracy_score(*pair), metrics.hamming_loss(*pair)


def spans(truth, prediction):
    from seqeval import metrics

    pair = truth, prediction
    return metrics.classification_report(*pair), metrics.accuracy_score(*pair)


def text(truth, prediction):
    import jiwer
    import sacrebleu
    from rouge_score.rouge_scorer import RougeScorer

    references = [texts[0] for texts in truth]
    rouge = list(map(RougeScorer(["rouge1", "rouge2", "rougeL"]).score, references, prediction))
    return (
        sacrebleu.corpus_bleu(prediction, [references]),
        sacrebleu.corpus_chrf(prediction, [references]),
        [fmean(scores[kind].fmeasure for scores in rouge) for kind in rouge[0]],
        jiwer.wer(references, prediction),
        jiwer.cer(references, prediction),
    )


def ranking(truth, prediction):
    from pytrec_eval import RelevanceEvaluator

    judged, run = (
        {str(query): documents for query, documents in enumerate(column)}
        for column in (truth, prediction)
    )
    measures = {"ndcg", "map", "recip_rank"}
    results = RelevanceEvaluator(judged, measures).evaluate(run).values()
    return {name: fmean(result[name] for result in results) for name in measures}


if __name__ == "__main__":
    with Path(sys.argv[2]).open() as log:
        rows = list(map(json.loads, log))
    columns = {name: [row[name] for row in rows] for name in rows[0] if name != "unit"}
    print(globals()[sys.argv[1]](**columns))
