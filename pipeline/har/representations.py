"""What an asked model is shown: R1 and R2 as numbers, and R3 as prose followed by R2."""

from typing import Any

import numpy as np

from studylock.pipeline.datasets.population import Floats
from studylock.pipeline.har.features import CHANNELS, R1, R2
from studylock.pipeline.models.asked.wire import as_text
from studylock.specs.datasets import Features, Fitted, Representation

# Twenty quantities get a qualifier. Means and extrema stay numerical.
QUALIFIED = [name for name in R2 if not name.startswith(("mean", "min", "max"))]


def fit_thresholds(features: Floats) -> dict[str, Any]:
    """Each feature's tertiles over all windows. Labels are not used."""
    columns = [_size(name, features[:, R2.index(name)]) for name in QUALIFIED]
    low, high = np.quantile(columns, [1 / 3, 2 / 3], axis=1)
    return {"feature": QUALIFIED, "low": low, "high": high}


def _numbers(names: list[str], features: Features) -> Features:
    return {name: features[name] for name in names}


def _r3(features: Features, fitted: Fitted) -> str:
    thresholds = {row["feature"]: (row["low"], row["high"]) for row in fitted["thresholds"]}
    return f"{prose(features, thresholds)}\n\n{as_text(_numbers(R2, features))}"


REPRESENTATIONS = {
    "R1": Representation(lambda features, _: _numbers(R1, features)),
    "R2": Representation(lambda features, _: _numbers(R2, features)),
    "R3": Representation(_r3, needs=("thresholds",)),
}


def prose(features: Features, thresholds: dict[str, tuple[float, float]]) -> str:
    def number(name: str) -> str:
        value = features[name]
        return f"{value:.2e}" if 0 < abs(value) < 0.005 else f"{value + 0.0:.2f}"

    def qualified(name: str, noun: str, unit: str = "") -> str:
        correlation = name.startswith("correlation")
        words = ("weak", "moderate", "strong") if correlation else ("low", "moderate", "high")
        size = _size(name, features[name])
        word = words[sum(size > boundary for boundary in thresholds[name])]
        return f"{word} {noun} ({number(name)}{unit})"

    lines = ["Acceleration is in m/s^2."]
    for channel in CHANNELS:
        noun = channel if channel == "magnitude" else f"{channel} axis"
        lines.append(
            f"The {noun} averages {number(f'mean_{channel}')} "
            f"and runs from {number(f'min_{channel}')} to {number(f'max_{channel}')}, "
            f"with {qualified(f'std_{channel}', 'variation')}, "
            f"{qualified(f'energy_{channel}', 'energy')}, "
            f"a {qualified(f'dominant_frequency_{channel}', 'dominant frequency', ' Hz')} "
            f"and {qualified(f'spectral_entropy_{channel}', 'spectral entropy')}."
        )
    for a, b in ("xy", "xz", "yz"):
        lines.append(f"Axes {a} and {b} have a {qualified(f'correlation_{a}{b}', 'correlation')}.")
    lines.append(f"There is a {qualified('signal_magnitude_area', 'signal magnitude area')}.")
    return " ".join(lines)


def _size(name: str, value: Any) -> Any:
    """What is compared with the thresholds: a correlation's strength ignores its sign."""
    return abs(value) if name.startswith("correlation") else value
