"""Fitting a `sklearn` model."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from studylock.pipeline.models.trained.fold import FoldData, Prediction
from studylock.pipeline.models.trained.sklearn import ESTIMATORS, SklearnModel
from studylock.specs.datasets import folded
from studylock.specs.errors import InputError, suggest
from studylock.specs.hashing import natural_key


def parameter_problem(model: SklearnModel, labels: list[str]) -> str | None:
    valid = _estimator_class(model)().get_params()
    for name in model.parameters:
        if name not in valid:
            return f"{model.estimator} has no parameter {name!r}; {suggest(name, valid)}"
    try:
        _build(model, labels, range(len(labels)))._validate_params()
    except (ValueError, InputError) as error:
        return str(error)
    return None


def learn(model: SklearnModel, data: FoldData) -> Prediction:
    estimator = _build(model, data.labels, np.unique(data.training.truths).tolist())
    fitted = make_pipeline(StandardScaler(), estimator) if model.standardise else estimator
    try:
        fitted.fit(data.training.inputs, data.training.truths)
        choices = fitted.predict(data.test)
    except ValueError as error:
        raise InputError(
            f"{model.estimator} cannot use this data: {error}".splitlines()[0]
        ) from None
    if not np.isfinite(choices).all():
        raise InputError(
            f"{model.estimator} predicts numbers that are not finite on this data. "
            "Try `standardise: true`, or other `parameters`."
        )
    if model.vectors == "none":
        return Prediction(choices, None)
    probabilities = np.zeros((len(data.test), data.label_count))
    probabilities[:, estimator.classes_] = fitted.predict_proba(data.test)
    return Prediction(choices, probabilities)


def _estimator_class(model: SklearnModel) -> Any:
    return getattr(import_module(f"sklearn.{ESTIMATORS[model.estimator]}"), model.estimator)


def _by_position(model: SklearnModel, labels: list[str], classes: Sequence[int]) -> dict[str, Any]:
    """Estimators are fitted on positions in `labels`, and some of their parameters name labels."""
    positions = {folded(label): index for index, label in enumerate(labels)}

    def position(label: object) -> int:
        if folded(str(label)) not in positions:
            raise InputError(f"{label!r} is no label; {suggest(str(label), labels)}")
        return positions[folded(str(label))]

    parameters: dict[str, Any] = dict(model.parameters)
    for name, value in model.label_parameters.items():
        if name == "constant":
            parameters[name] = position(value)
        elif isinstance(value, list):
            if labels != sorted(labels, key=natural_key):  # scikit-learn would sort them
                raise InputError(f"give `{name}` as a mapping from each label to its value")
        else:
            weights = {position(label): weight for label, weight in value.items()}
            if name == "class_weight":
                parameters[name] = {index: weights.get(index, 1) for index in classes}
            elif len(weights) < len(labels):
                raise InputError(f"`{name}` needs a value for every label")
            else:
                parameters[name] = [weights[index] for index in classes]
    return parameters


def _build(model: SklearnModel, labels: list[str], classes: Sequence[int]) -> Any:
    estimator = _estimator_class(model)(**_by_position(model, labels, classes))
    # One thread, since a forest that sums its trees in parallel flips ties.
    fixed = {"random_state": model.first_seed, "n_jobs": None}
    accepted = estimator.get_params()
    return estimator.set_params(**{name: fixed[name] for name in fixed if name in accepted})
