"""What a learner is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from studylock.pipeline.datasets.population import Floats


@dataclass(frozen=True)
class Labelled:
    inputs: Floats
    truths: NDArray[Any]
    """Positions in the frozen labels. With no labels, the true numbers."""


@dataclass(frozen=True)
class FoldData:
    """The test units' labels are not here, so no learner can use them."""

    labels: list[str]
    training: Labelled
    validation: Labelled | None
    test: Floats

    @property
    def label_count(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Prediction:
    choices: NDArray[Any]
    """Positions in the frozen labels. With no labels, the predicted numbers."""
    probabilities: Floats | None
    """One column for each frozen label, whether or not the training set had it."""
    details: dict[str, Any] = field(default_factory=dict)
