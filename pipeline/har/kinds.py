"""The kinds of dataset that hold worn sensors' recordings."""

from types import MappingProxyType
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from studylock.pipeline.datasets.sources import Source
from studylock.pipeline.har.features import R1, R2
from studylock.pipeline.har.representations import REPRESENTATIONS, fit_thresholds
from studylock.specs.base import Spec
from studylock.specs.datasets import ReadDataset


class Windows(Spec):
    seconds: Annotated[int, Field(ge=1, le=3600)] = 5
    """The length of each."""
    rate_hz: Annotated[int, Field(ge=4, le=1000)] = 20
    """Recordings are resampled to this."""
    max_gap_ms: PositiveInt = 500
    """A gap this long or longer splits a segment."""
    kaiser_beta: PositiveFloat = 5.0
    """Of the resampling filter."""


class SensorDataset(ReadDataset):
    source: Source
    """The recordings' files."""

    reader = "studylock.pipeline.har.reading:read"
    parser: ClassVar[str]
    """The module that makes a population of its files."""
    has_signals = True

    @property
    def is_generated(self) -> bool:
        return True

    @property
    def unit_terms(self) -> dict[str, Any]:
        return super().unit_terms | {"source": self.source.resolved("url")}


class RecordingDataset(SensorDataset):
    """Acceleration that is cut into windows."""

    windows: Windows = Field(default_factory=Windows)
    """How recordings are cut."""

    feature_sets = MappingProxyType({"R1": slice(len(R1)), "R2": slice(len(R2))})
    representations = REPRESENTATIONS
    fits = MappingProxyType({"thresholds": fit_thresholds})


class Uci341Dataset(RecordingDataset):
    parser = "studylock.pipeline.har.uci341"


class WisdmDataset(RecordingDataset):
    parser = "studylock.pipeline.har.wisdm"


class Pamap2Dataset(RecordingDataset):
    parser = "studylock.pipeline.har.pamap2"


class UciHarDataset(SensorDataset):
    parser = "studylock.pipeline.har.uci_har"
