"""What an asked model is shown: R1 and R2 as numbers, and R3 as prose followed by R2."""

import json
from collections import defaultdict

import numpy as np
import pyarrow as pa

from studylock.pipeline.features import CHANNELS, R1, R2, Floats
from studylock.warehouse.tables import TABLES

Features = dict[str, float]
Thresholds = dict[str, tuple[float, float]]
Payload = Features | str

# Twenty quantities get a qualifier. Means and extrema stay numerical.
QUALIFIED = [name for name in R2 if not name.startswith(("mean", "min", "max"))]


def fit_thresholds(features: Floats) -> pa.Table:
    """Tertiles over all windows. No label comes near this."""
    columns = [_size(name, features[:, R2.index(name)]) for name in QUALIFIED]
    low, high = np.quantile(columns, [1 / 3, 2 / 3], axis=1)
    return TABLES["thresholds"].of({"feature": QUALIFIED, "low": low, "high": high})


def thresholds_of(rows: pa.Table) -> Thresholds:
    return {row["feature"]: (row["low"], row["high"]) for row in rows.to_pylist()}


def features_of(rows: pa.Table) -> dict[str, Features]:
    by_unit: dict[str, Features] = defaultdict(dict)
    columns = (rows[column].to_pylist() for column in ("unit", "feature", "value"))
    for unit, feature, value in zip(*columns, strict=True):
        by_unit[unit][feature] = value
    return dict(by_unit)


def payload(representation: str, features: Features, thresholds: Thresholds) -> Payload:
    if representation == "R3":
        return f"{prose(features, thresholds)}\n\n{as_text(payload('R2', features, thresholds))}"
    return {name: features[name] for name in (R1 if representation == "R1" else R2)}


def as_text(shown: Payload) -> str:
    return shown if isinstance(shown, str) else json.dumps(shown, allow_nan=False)


def prose(features: Features, thresholds: Thresholds) -> str:
    def number(name: str) -> str:
        value = features[name]
        return f"{value:.2e}" if 0 < abs(value) < 0.005 else f"{value + 0.0:.2f}"

    def qualified(name: str, noun: str, unit: str = "") -> str:
        correlation = name.startswith("correlation")
        words = ("weak", "moderate", "strong") if correlation else ("low", "moderate", "high")
        size = abs(features[name]) if correlation else features[name]
        word = words[sum(size > boundary for boundary in thresholds[name])]
        return f"{word} {noun} ({number(name)}{unit})"

    lines = ["Acceleration is in m/s^2."]
    for c in CHANNELS:
        lines.append(
            f"The {c if c == 'magnitude' else c + ' axis'} averages {number(f'mean_{c}')} "
            f"and runs from {number(f'min_{c}')} to {number(f'max_{c}')}, "
            f"with {qualified(f'std_{c}', 'variation')}, {qualified(f'energy_{c}', 'energy')}, "
            f"a {qualified(f'dominant_frequency_{c}', 'dominant frequency', ' Hz')} "
            f"and {qualified(f'spectral_entropy_{c}', 'spectral entropy')}."
        )
    for a, b in ("xy", "xz", "yz"):
        lines.append(f"Axes {a} and {b} have a {qualified(f'correlation_{a}{b}', 'correlation')}.")
    lines.append(f"There is a {qualified('signal_magnitude_area', 'signal magnitude area')}.")
    return " ".join(lines)


def _size(name: str, values: Floats) -> Floats:
    return np.abs(values) if name.startswith("correlation") else values
