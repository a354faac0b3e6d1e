"""The `cnn` kind: a 1D convolutional network over raw signals."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from studylock.pipeline.datasets.population import Floats, Population
from studylock.pipeline.models.trained.kind import Learn, Learner
from studylock.specs.base import Spec
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import InputError
from studylock.specs.hashing import natural_key
from studylock.specs.libraries import require_extra


class Block(Spec):
    """Convolution with `same` padding, batch normalisation, ReLU, then max-pooling."""

    channels: PositiveInt
    """Of the convolution."""
    kernel: PositiveInt
    """Its width."""
    pool: PositiveInt = 1
    """The width of the pooling."""


class CnnModel(Learner):
    blocks: list[Block] = Field(min_length=1)
    """Each has `channels`, `kernel` and `pool`."""
    normalisation: Literal["global", "per_subject"] = "global"
    """`per_subject` scales each subject by its own unlabelled data, the test subject's too."""
    class_weights: Literal["balanced", "none"] = "balanced"
    """`balanced` is by inverse frequency."""
    learning_rate: PositiveFloat = 1e-3
    """Adam's."""
    weight_decay: NonNegativeFloat = 1e-4
    """Adam's."""
    batch_size: Annotated[int, Field(ge=2)] = 128
    """In windows."""
    max_epochs: PositiveInt = 100
    """With no validation, the last one is kept."""
    validation: Literal["next_subject", "none"] = "next_subject"
    """The subject after the test subject, cyclically. Its lowest loss picks the checkpoint."""
    patience: PositiveInt = 10
    """Training stops after so many epochs with no lower validation loss."""

    libraries = (*Learner.libraries, "torch")
    takes_signals = True

    def learner(self) -> Learn:
        require_extra("cnn", "torch")
        learn: Learn = resolve_name("studylock.pipeline.models.trained.network:learn")
        return learn

    def caveats(self) -> Iterator[str]:
        if self.normalisation == "per_subject":
            yield "{}: normalised with the test subject's own unlabelled data, as was frozen."

    def inputs_of(self, population: Population, dataset: ReadDataset) -> Floats:
        if (signals := population.signals) is None:
            raise InputError(
                f"A CNN needs signals, which the reader {dataset.kind} does not give. "
                "Use `kind: sklearn` on it."
            )
        if self.normalisation == "global":
            return signals
        subjects, scaled = np.array(population.subjects or population.units), np.empty_like(signals)
        for subject in np.unique(subjects):
            raw = signals[subjects == subject]
            spread = raw.std((0, 1))
            scaled[subjects == subject] = (raw - raw.mean((0, 1))) / np.where(spread, spread, 1)
        return scaled

    def validated_on(self, test: list[str], others: list[str]) -> list[str]:
        if self.validation == "none":
            return []
        last = max(map(natural_key, test), default=natural_key(""))
        later = [subject for subject in others if natural_key(subject) > last]
        return (later or others)[:1]

    def normalised_on(self, training: list[str], everyone: list[str]) -> list[str]:
        return everyone if self.normalisation == "per_subject" else training
