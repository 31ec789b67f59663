"""Beacons, fading and echoes with known truth. None of it shares code with iqflow's own scenes."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex128]
Reals = NDArray[np.float64]

NOISE_DBFS_HZ = -80.0
# Morse as a binary tree: below place n, a dit leads to 2n and a dah to 2n + 1.
MORSE_TREE = "??ETIANMSURWDKGOHVF?L?PJBXCYZQ??54?3???2???????16???????7???8?90"
NCDXF = [
    *["4U1UN", "VE8AT", "W6WX", "KH6RS", "ZL6B", "VK6RBP", "JA2IGY", "RR9O", "VR2B"],
    *["4S7B", "ZS6DN", "5Z4B", "4X6TU", "OH2B", "CS3B", "LU4AA", "OA4B", "YV5B"],
]


def amplitude(snr2500_db: float) -> float:
    return float(np.sqrt(2500 * 10 ** ((snr2500_db + NOISE_DBFS_HZ) / 10)))


def noise(rng: np.random.Generator, count: int, rate: float) -> Samples:
    scale = np.sqrt(rate / 2 * 10 ** (NOISE_DBFS_HZ / 10))
    return scale * rng.standard_normal(2 * count).view(np.complex128)


def turns(phase: Reals) -> Samples:
    angle = (2 * np.pi * (phase - np.rint(phase))).astype(np.float32)
    return (np.cos(angle) + 1j * np.sin(angle)).astype(np.complex128)


def morse(text: str, dit_s: float, rate: float) -> Reals:
    """1 while the key is down, with the hard edges that scatter the most."""

    def letter(name: str) -> str:
        return "0".join("111" if bit == "1" else "1" for bit in bin(MORSE_TREE.index(name))[3:])

    words = ["000".join(map(letter, word)) for word in text.split()]
    dits = np.array(list("0000000".join(words)), float)
    return dits[(np.arange(int(len(dits) * dit_s * rate)) / (dit_s * rate)).astype(int)]


def fading(rng: np.random.Generator, count: int, rate: float, spread_hz: float) -> Samples:
    """Watterson's Gaussian spectrum, whose spread is two standard deviations. Its power is 1."""
    hz = np.fft.fftfreq(count, 1 / rate)
    near = np.abs(hz) < 3 * spread_hz
    spectrum = np.zeros(count, complex)
    draws = rng.standard_normal(2 * near.sum()).view(np.complex128)
    spectrum[near] = draws * np.exp(-((hz[near] / spread_hz) ** 2))
    gain = np.fft.ifft(spectrum)
    return gain / np.sqrt(np.mean(np.abs(gain) ** 2))


def keyed_minute(rng: np.random.Generator, keying: str, rate: float) -> Samples:
    """A minute whose plain carrier is 1. Those of `cw` and `fsk` start anywhere in their cycle."""
    count = round(60 * rate)
    level, hz = np.ones(count), np.zeros(count)
    key = morse("N0CALL JO55WM", 0.1, rate)
    if keying == "pi4":
        symbols = (np.arange(round(146 / 6 * rate)) * 6 / rate).astype(int)
        hz[: len(symbols)] = -117.1875 + 234.375 * rng.integers(4, size=147)[symbols]
        hz[len(symbols) : round(25 * rate)] = -250
        hz[round(25 * rate) :][: len(key)] = 250 * (key - 1)
        level[round(59.5 * rate) :] = 0
    else:
        pause = np.zeros(round(0.7 * rate))
        twice = np.concatenate([pause, key, pause, key, pause])
        down = np.roll(np.append(twice, np.ones(count - len(twice))), rng.integers(count))
        level, hz = (down, hz) if keying == "cw" else (level, 400 * (down - 1))
    return level * turns(np.cumsum(hz) / rate)


def beacon_minute(rng: np.random.Generator, kind: str, rate: float) -> Samples:
    """`kind` is a keying, `drift` for 10 Hz a minute, or `spread` and a number of hertz."""
    t = np.arange(round(60 * rate)) / rate - 30
    if kind == "carrier":
        return np.ones(len(t), complex)
    if kind == "drift":
        return turns(rng.choice([-10, 10]) / 60 * t**2 / 2)
    if kind.startswith("spread"):
        return fading(rng, len(t), rate, float(kind.removeprefix("spread")))
    return keyed_minute(rng, kind, rate)


def ncdxf_slot(call: str, rate: float) -> Reals:
    """The call at 22 words a minute, then dashes that fall by 10 dB each."""
    pause, dash = np.zeros(round(0.16 * rate)), np.ones(round(rate))
    parts = [pause, morse(call, 1.2 / 22, rate)]
    parts += [part for step in range(4) for part in (pause, dash * 10 ** (-step / 2))]
    sent = np.concatenate(parts)
    return np.append(sent, np.zeros(round(10 * rate) - len(sent)))


def add(x: Samples, rate: float, start_s: float, shape: Reals | Samples, hz: float | Reals) -> None:
    first = round(start_s * rate)
    sent = shape * turns(np.cumsum(np.broadcast_to(hz, shape.shape)) / rate)
    x[first : first + len(sent)] += sent[: len(x) - first]


def ping(rate: float, length_s: float, decays: bool) -> Reals:
    """A sudden rise, and then either a time constant or a plain length."""
    t = np.arange(round(length_s * rate * (8 if decays else 1))) / rate
    return np.exp(-t / length_s) if decays else np.ones(len(t))


def aircraft(rng: np.random.Generator, rate: float) -> tuple[Reals, Reals]:
    """A crossing's envelope and its Doppler shift, which falls along an S."""
    t = np.linspace(-1, 1, round(rng.uniform(40, 120) * rate))
    flutter = 1 + 0.3 * np.sin(rng.uniform(20, 100) * t)
    return np.cos(np.pi * t / 2) * flutter, -rng.uniform(50, 200) * t / np.sqrt(0.5 + t**2)
