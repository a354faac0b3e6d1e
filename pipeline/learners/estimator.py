"""The `sklearn` model kind."""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from studylock.pipeline.learners.fold import FoldData, Prediction
from studylock.specs.errors import InputError, suggest
from studylock.specs.models import ESTIMATORS, SklearnModel


def parameter_problem(model: SklearnModel) -> str | None:
    valid = _class(model)().get_params()
    for name in model.parameters:
        if name not in valid:
            return f"{model.estimator} has no parameter {name!r}; {suggest(name, valid)}"
    try:
        _build(model)._validate_params()
    except ValueError as error:
        return str(error)
    return None


def learn(model: SklearnModel, data: FoldData) -> Prediction:
    estimator = _build(model)
    fitted = make_pipeline(StandardScaler(), estimator) if model.standardise else estimator
    try:
        fitted.fit(data.training.inputs, data.training.truths)
        choices = fitted.predict(data.test)
    except ValueError as error:
        raise InputError(
            f"{model.estimator} cannot use this data: {error}".splitlines()[0]
        ) from None
    if model.vectors == "none":
        return Prediction(choices, None)
    probabilities = np.zeros((len(data.test), data.label_count))
    probabilities[:, estimator.classes_] = fitted.predict_proba(data.test)
    return Prediction(choices, probabilities)


def _class(model: SklearnModel) -> Any:
    return getattr(import_module(f"sklearn.{ESTIMATORS[model.estimator][0]}"), model.estimator)


def _build(model: SklearnModel) -> Any:
    estimator = _class(model)(**model.parameters)
    # One thread, since a forest that sums its trees in parallel flips ties.
    fixed = {"random_state": model.seed, "n_jobs": None}
    return estimator.set_params(**{k: v for k, v in fixed.items() if k in estimator.get_params()})
