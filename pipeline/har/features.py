"""R1 and R2: the numerical features of a window. A forest's results depend on their order."""

from collections.abc import Sequence

import numpy as np

from studylock.pipeline.datasets.population import Floats

CHANNELS = ("x", "y", "z", "magnitude")
STATISTICS = ("mean", "std", "min", "max", "energy")
PAIRS = ((0, 1), (0, 2), (1, 2))


def statistic_names(channels: Sequence[str]) -> list[str]:
    return [f"{statistic}_{channel}" for channel in channels for statistic in STATISTICS]


R1 = statistic_names(CHANNELS)
R2 = [
    *R1,
    *(f"dominant_frequency_{channel}" for channel in CHANNELS),
    *(f"spectral_entropy_{channel}" for channel in CHANNELS),
    *(f"correlation_{CHANNELS[a]}{CHANNELS[b]}" for a, b in PAIRS),
    "signal_magnitude_area",
]


def statistics(signals: Floats) -> Floats:
    """For signals of shape (unit, time, channel), in the order of `statistic_names`."""
    energy = (signals**2).mean(1)
    columns = [signals.mean(1), signals.std(1), signals.min(1), signals.max(1), energy]
    return np.stack(columns, axis=2).reshape(len(signals), -1)


def r2_features(windows: Floats, seconds: int) -> Floats:
    """For windows of shape (unit, time, 3), in the order of `R2`."""
    magnitude = np.sqrt((windows**2).sum(2, keepdims=True))
    signals = np.concatenate([windows, magnitude], axis=2)
    # A constant's mean can be off in the last bit, which would leave it a spectrum.
    varies = np.ptp(signals, axis=1, keepdims=True) > 0
    centred = (signals - signals.mean(1, keepdims=True)) * varies

    power = np.abs(np.fft.rfft(centred, axis=1)[:, 1:]) ** 2
    total = power.sum(1, keepdims=True)
    share = _divide(power, total)
    frequency = np.where(total[:, 0] > 0, (power.argmax(1) + 1) / seconds, 0.0)
    information = np.log(share, out=np.zeros_like(share), where=share > 0)
    entropy = 0.0 - (share * information).sum(1) / np.log(power.shape[1])

    norm = np.sqrt((centred**2).sum(1))
    correlations = [
        _divide((centred[..., a] * centred[..., b]).sum(1), norm[:, a] * norm[:, b]).clip(-1, 1)
        for a, b in PAIRS
    ]
    area = np.abs(windows).sum(2).mean(1)
    return np.column_stack([statistics(signals), frequency, entropy, *correlations, area])


def _divide(top: Floats, bottom: Floats) -> Floats:
    result: Floats = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
    return result
