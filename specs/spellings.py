"""What papers and libraries call our metrics."""

import re

_OTHER_NAMES = {
    "accuracy": "acc, top1, top-1 accuracy, exact match, micro f1, f1 micro",
    "macro_f1": "f1 macro, macro f, mf1, macro f1 score, weighted f1, f1 weighted",
    "f1": "f1 score, f score, f measure, dice",
    "balanced_accuracy": "bacc, bal acc, balanced acc, uar",
    "precision": "ppv, prec",
    "recall": "sensitivity, sens, tpr, rec",
    "specificity": "spec, tnr",
    "macro_precision": "precision macro",
    "macro_recall": "recall macro",
    "kappa": "cohen kappa, cohens kappa, cohen kappa score",
    "mcc": "matthews, matthews corrcoef",
    "roc_auc": "auc, auroc, auc roc, roc, roc auc score, c statistic",
    "average_precision": "ap, map, auprc, aupr, auc pr, pr auc, prc, average precision score",
    "top_k_accuracy": "top5, top3, topk, top-5 accuracy, top-3 accuracy, acc@5",
    "brier": "brier score, brier score loss",
    "nll": "log loss, cross entropy, loss",
    "ece": "calibration error, expected calibration error",
    "p_value": "p, pval",
}


def bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


METRICS = {
    bare(other): metric
    for metric, others in _OTHER_NAMES.items()
    for other in (metric, *others.split(", "))
}
UNSURE = {bare(each) for each in ("weighted f1", "f1 weighted", "loss", "topk", "p", "pval", "map")}
"""They are worth a suggestion, and may mean something else."""


def metric_called(name: str) -> str | None:
    return METRICS.get(bare(name))
