"""The yardstick: an audit's rules and scores as a careful user would write them, with no intervals.

Labels become numbers at once, NumPy judges the vectors, and Great Expectations gets few columns.
"""

import hashlib
import sys

import great_expectations as gx
import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sklearn import metrics

table = pq.read_table(sys.argv[1])
vectors = pc.list_flatten(table["probabilities"]).to_numpy().reshape(len(table), -1)
labels = [f"label_{index}" for index in range(vectors.shape[1])]
truth, choice = (pd.Index(labels).get_indexer(table[c].to_pandas()) for c in ("truth", "choice"))
subject = table["subject"].combine_chunks().dictionary_encode().indices.to_numpy()
with open(sys.argv[1], "rb") as file:  # noqa: PTH123
    print(hashlib.file_digest(file, "sha256").hexdigest())
assert pc.count_distinct(table["unit"]).as_py() == len(table)

confidence, argmax = vectors.max(1), vectors.argmax(1)
facts = {
    "truth": truth,
    "choice": choice,
    "low": vectors.min(1),
    "high": confidence,
    "sum": vectors.sum(1),
}
limits = {
    "truth": (0, 17),
    "choice": (0, 17),
    "low": (0, 1),
    "high": (0, 1),
    "sum": (1 - 1e-6, 1 + 1e-6),
}
between = gx.expectations.ExpectColumnValuesToBeBetween
expectations = [between(column=c, min_value=a, max_value=b) for c, (a, b) in limits.items()]
context = gx.get_context(mode="ephemeral")
context.enable_analytics(False)
context.variables.progress_bars = {"globally": False}
asset = context.data_sources.add_pandas("log").add_dataframe_asset("log")
batch = asset.add_batch_definition_whole_dataframe("all").get_batch(
    {"dataframe": pd.DataFrame(facts)}
)
assert batch.validate(gx.ExpectationSuite("log", expectations=expectations)).success

right, correct, true = argmax == truth, choice == truth, vectors[np.arange(len(truth)), truth]
print(correct.mean(), right.mean(), (argmax != choice).sum())
print(
    metrics.precision_recall_fscore_support(truth, choice), metrics.confusion_matrix(truth, choice)
)
print(
    (np.einsum("ij,ij->i", vectors, vectors) - 2 * true + 1).mean(),
    -np.log(true.clip(1e-12)).mean(),
)
print(metrics.roc_auc_score(right, confidence))
bins = (confidence * 10).astype(int).clip(max=9)
print(np.abs(np.bincount(bins, right - confidence)).sum() / len(truth))
wrong = ~right[np.argsort(-confidence)]
print((wrong.cumsum() / np.arange(1, len(wrong) + 1)).mean())
print(pd.Series(np.bincount(subject, correct) / np.bincount(subject)).describe())
