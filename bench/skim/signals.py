"""Slots of audio whose tones come from WSJT-X's encoders, so that they owe nothing to iqflow."""

import re
import string
import subprocess
import tempfile
import wave
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf

RATE = 12_000
NOISE_RMS = 100 / 32768


class Mode(NamedTuple):
    slot_s: float
    symbol: int  # in samples
    start_s: float  # of the encoder's first tone, at a DT of 0
    bt: float | None
    audio_hz: tuple[float, float]
    dt_s: tuple[float, float]


MODES = {
    "ft8": Mode(15, 1920, 0.5, 2, (300, 2900), (-0.5, 1.5)),
    "ft4": Mode(7.5, 576, 0.452, 1, (300, 2900), (-0.4, 0.8)),
    "wspr": Mode(120, 8192, 1, None, (1410, 1590), (-1, 2)),
}


class Signal(NamedTuple):
    message: str
    audio_hz: float
    dt_s: float
    snr_db: float
    drift_hz_min: float = 0
    spread_hz: float = 0  # twice the sigma of each of two paths' Doppler spectra
    tones: str = ""  # what the encoder gives, for a machine that lacks it


def tones_of(mode: str, message: str) -> str:
    text = subprocess.check_output([f"{mode}code", message], text=True)
    digits = text.split("Channel symbols")[1].split("\n", 1)[1].split("Decoded")[0]
    return re.sub(r"\D", "", digits)


def _word(rng: Any, *alphabets: str) -> str:
    return "".join(rng.choice(list(alphabet)) for alphabet in alphabets)


def random_call(rng: Any) -> str:
    letters = string.ascii_uppercase
    prefix = [["KWNGFIMR"], [letters.replace("Q", ""), letters], ["245679", letters]]
    suffix = [letters] * rng.choice([2, 3, 3])
    return _word(rng, *prefix[rng.choice([0, 0, 1, 1, 1, 1, 2])], string.digits, *suffix)


def random_message(mode: str, rng: Any) -> str:
    field = string.ascii_uppercase[:17]
    call, square = random_call(rng), _word(rng, field, field, string.digits, string.digits)
    if mode == "wspr":
        return f"{call} {square} {rng.choice([10, 20, 23, 27, 30, 33, 37])}"
    report = f"{rng.integers(-24, 20):+03}"
    last = rng.choice([square, square, report, f"R{report}", "RR73", "73", ""])
    return f"{random_call(rng)} {call} {last}" if last else f"CQ {call} {square}"


def random_signal(mode: str, rng: Any, snr_db: float) -> Signal:
    m = MODES[mode]
    place = rng.uniform(*m.audio_hz), rng.uniform(*m.dt_s)
    return Signal(random_message(mode, rng), *place, snr_db)


def _fade(rng: Any, count: int, spread_hz: float) -> Any:
    knots = 4096  # at 25 a second
    shape = np.exp(-((np.fft.fftfreq(knots, 1 / 25) / spread_hz) ** 2))
    gain = np.fft.ifft(shape * (rng.standard_normal(knots) + 1j * rng.standard_normal(knots)))
    return np.interp(np.arange(count) * 25 / RATE, np.arange(knots), gain)


def waveform(mode: str, signal: Signal, rng: Any) -> Any:
    """Analytic, and of unit power."""
    m, tones = MODES[mode], np.array(list(signal.tones or tones_of(mode, signal.message)), int)
    if m.bt:
        t = (np.arange(3 * m.symbol) / m.symbol - 1.5) * np.pi * m.bt * np.sqrt(2 / np.log(2))
        edge = np.pi * m.bt * np.sqrt(0.5 / np.log(2))
        pulse = (erf(t + edge) - erf(t - edge)).reshape(3, -1) / 2
        padded = np.pad(tones, 1, "edge")
        steps = np.c_[padded[2:], padded[1:-1], padded[:-2]] @ pulse
    else:
        steps = np.repeat(tones - 1.5, m.symbol)
    time_s = (np.arange(steps.size) - steps.size / 2) / RATE
    hz = signal.audio_hz + steps.ravel() * RATE / m.symbol + signal.drift_hz_min / 60 * time_s
    x = np.exp(2j * np.pi * (np.cumsum(hz) / RATE + rng.uniform()))
    if signal.spread_hz:
        x = sum(np.roll(x, lag) * _fade(rng, len(x), signal.spread_hz) for lag in (0, RATE // 1000))
    return x / np.sqrt(np.mean(np.abs(x) ** 2))


def audio(mode: str, slots: list[list[Signal]], rng: Any, noise_rms: float = NOISE_RMS) -> Any:
    m = MODES[mode]
    x = noise_rms * rng.standard_normal(round(len(slots) * m.slot_s * RATE))
    for number, signals in enumerate(slots):
        for signal in signals:
            power = NOISE_RMS**2 * 2500 / (RATE / 2) * 10 ** (signal.snr_db / 10)
            first = round((number * m.slot_s + m.start_s + signal.dt_s) * RATE)
            y = np.sqrt(2 * power) * waveform(mode, signal, rng).real
            y = y[max(-first, 0) : len(x) - first]
            x[max(first, 0) :][: len(y)] += y
    return x


def simulated_by_ft8sim(signal: Signal) -> Any:
    delay_ms = 1 if signal.spread_hz else 0
    numbers = signal.audio_hz, signal.dt_s, signal.spread_hz, delay_ms, 1, signal.snr_db
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_output(["ft8sim", signal.message, *map(str, numbers)], cwd=folder)
        with wave.open(str(next(Path(folder).iterdir()))) as file:
            return np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768


def simulated_by_wsprsim(signal: Signal) -> Any:
    """It writes 375 S/s round 1500 Hz, with Q negated and a DT of 0."""
    flags = ["-s", str(signal.snr_db), "-f", str(signal.audio_hz - 1500), "-o", "x.c2"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["wsprsim", *flags, signal.message], cwd=folder, capture_output=True, check=False
        )
        x = np.fromfile(f"{folder}/x.c2", np.complex64, offset=26).conj()
    bins = np.zeros(60 * RATE + 1, complex)
    bins[120 * 1500 - len(x) // 2 :][: len(x)] = np.fft.fftshift(np.fft.fft(x))
    y = np.roll(np.fft.irfft(bins), round(signal.dt_s * RATE))
    return NOISE_RMS * y / y.std()


def simulated(mode: str, signal: Signal, rng: Any) -> Any:
    """Debian has no ft4sim."""
    if mode == "ft4":
        return audio(mode, [[signal]], rng)
    return (simulated_by_ft8sim if mode == "ft8" else simulated_by_wsprsim)(signal)


def write_wav(path: Path, x: Any) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.rint(32768 * x).clip(-32768, 32767).astype("<i2").tobytes())
    return path
