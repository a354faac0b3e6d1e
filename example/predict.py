"""Writes runs/: each model's out-of-fold predictions on scikit-learn's breast cancer data.

The diagnoses are those of Wolberg, Mangasarian, Street and Street (UCI, CC BY 4.0).
"""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MODELS = {
    "logreg": make_pipeline(StandardScaler(), LogisticRegression()),
    "random_forest": RandomForestClassifier(random_state=0),
}

data = load_breast_cancer()
truth = data.target_names[data.target]
for name, model in MODELS.items():
    malignant = cross_val_predict(model, data.data, truth, method="predict_proba")[:, 1]
    prediction = pd.Series(malignant > 0.5).map({True: "malignant", False: "benign"})
    rows = pd.DataFrame({"truth": truth, "prediction": prediction, "p_malignant": malignant})
    path = Path(__file__).with_name("runs") / f"{name}.csv"
    rows.to_csv(path, index_label="id", float_format="%.6f")
