"""A nearest-centroid classifier that takes the place of every learner in a rehearsal."""

import numpy as np

from studylock.pipeline.models.trained.fold import FoldData, Prediction
from studylock.pipeline.models.trained.kind import Learner


def learn(model: Learner, data: FoldData) -> Prediction:
    training, test = np.nan_to_num(data.training.inputs), np.nan_to_num(data.test)
    spread = training.std(0) + 1e-9
    closeness = np.full((len(test), data.label_count), -np.inf)
    for label in np.unique(data.training.truths):
        centre = training[data.training.truths == label].mean(0)
        closeness[:, label] = -np.linalg.norm((test - centre) / spread, axis=1)
    probabilities = np.exp(closeness - closeness.max(1, keepdims=True))
    probabilities /= probabilities.sum(1, keepdims=True)
    exported = probabilities if model.vectors == "full" else None
    return Prediction(probabilities.argmax(1), exported, {"stand_in": "nearest centroid"})
