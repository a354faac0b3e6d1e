"""The yardstick: an audit's rules and scores as one would first write them, with no intervals."""

import hashlib
import sys

import great_expectations as gx
import numpy as np
import pandas as pd
from sklearn import metrics

frame = pd.read_parquet(sys.argv[1])
vectors = np.stack(frame.pop("probabilities"))
labels = [f"label_{index}" for index in range(vectors.shape[1])]
frame[labels] = vectors
frame["sum"] = vectors.sum(1)
print(
    hashlib.sha256(
        pd.util.hash_pandas_object(frame.sort_values("unit"), index=False).to_numpy()
    ).hexdigest()
)

expect = gx.expectations
expectations = [
    expect.ExpectTableRowCountToBeBetween(min_value=1),
    expect.ExpectColumnValuesToBeUnique(column="unit"),
    *(expect.ExpectColumnValuesToNotBeNull(column=name) for name in frame),
    *(
        expect.ExpectColumnValuesToBeInSet(column=name, value_set=labels)
        for name in ("truth", "choice")
    ),
    *(
        expect.ExpectColumnValuesToBeBetween(column=name, min_value=0, max_value=1)
        for name in labels
    ),
    expect.ExpectColumnValuesToBeBetween(column="sum", min_value=1 - 1e-6, max_value=1 + 1e-6),
]
context = gx.get_context(mode="ephemeral")
context.enable_analytics(False)
context.variables.progress_bars = {"globally": False}
batches = (
    context.data_sources.add_pandas("log")
    .add_dataframe_asset("log")
    .add_batch_definition_whole_dataframe("all")
)
assert (
    batches.get_batch({"dataframe": frame})
    .validate(gx.ExpectationSuite("log", expectations=expectations))
    .success
)

truth, choice, ordered = frame["truth"], frame["choice"], sorted(labels)
frame["argmax"], frame["confidence"] = frame[labels].idxmax(axis=1), vectors.max(1)
frame["right"], frame["correct"] = frame["argmax"] == truth, choice == truth
print(metrics.accuracy_score(truth, choice), metrics.accuracy_score(truth, frame["argmax"]))
print(metrics.f1_score(truth, choice, labels=labels, average="macro"))
print(metrics.precision_recall_fscore_support(truth, choice, labels=labels))
print(metrics.confusion_matrix(truth, choice, labels=labels))
print(metrics.brier_score_loss(truth, frame[ordered], labels=ordered))
print(metrics.log_loss(truth, frame[ordered], labels=ordered))
print(metrics.roc_auc_score(frame["right"], frame["confidence"]))
bins = frame.groupby((frame["confidence"] * 10).astype(int).clip(upper=9))
print((bins.size() * (bins["right"].mean() - bins["confidence"].mean()).abs()).sum() / len(frame))
steps = frame.groupby("confidence")["right"].agg(["size", "sum"])[::-1]
print((steps["size"] * (1 - steps["sum"].cumsum() / steps["size"].cumsum())).sum() / len(frame))
print(frame.groupby("subject")["correct"].mean().describe(), (frame["argmax"] != choice).sum())
