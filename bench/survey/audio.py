"""Audio for the analogue modulators, in cycles a sample."""

from typing import Any

import numpy as np
from scipy import signal


def audio(rng: np.random.Generator, count: int, top: float, least_tones: int = 1) -> Any:
    """Tones, noise in syllables, or a buzz through two resonances. Its peak is about 1."""
    n, kind = np.arange(count), rng.integers(3)
    if kind == 0:
        tones = rng.uniform(0.12, 1, (rng.integers(least_tones, 5), 1)) * top
        x = np.cos(2 * np.pi * (tones * n + rng.random(tones.shape))).sum(0)
    else:
        x = rng.standard_normal(count)
        if kind == 2:
            pitch = top * rng.uniform(0.035, 0.07) * (1 + 0.1 * np.sin(n * top / 150))
            x = 0.05 * x + np.diff(np.floor(pitch.cumsum()), prepend=0) / np.sqrt(pitch)
            x = sum(
                signal.lfilter(*signal.iirpeak(2 * top * rng.uniform(*f), 4), x)
                for f in ((0.1, 0.3), (0.35, 0.8))
            )
        x = signal.sosfilt(signal.butter(6, [0.2 * top, 2 * top], "band", output="sos"), x)
        x *= 0.6 + 0.4 * np.sin(2 * np.pi * n * top * rng.uniform(0.001, 0.003))
    return np.clip(x / np.quantile(np.abs(x), 0.995), -1, 1).astype(np.float32)
