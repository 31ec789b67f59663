"""Random scenes for `iqflow generate`, and how many of their signals an event list finds."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Record = dict[str, Any]

KINDS = ["carrier", "ook", "am", "ssb", "fm", "2fsk", "4fsk", "gmsk"]
KINDS += ["bpsk", "qpsk", "8psk", "16qam", "64qam", "ofdm", "chirp"]


class Truth(NamedTuple):
    label: str
    start_s: float
    duration_s: float
    offset_hz: float
    bandwidth_hz: float
    snr_db: float


def signal_of_width(rng: np.random.Generator, kind: str, width: float) -> Record:
    """A scene's entry whose nominal bandwidth is about `width`, centred on 0 Hz."""
    options: Record
    if kind in ("carrier", "ofdm", "chirp"):
        options = {"bandwidth": width}
        options |= {"sweep": rng.uniform(50, 500) / width} if kind == "chirp" else {}
    elif kind == "am":
        options = {"audio_low": width / 20, "audio_high": width / 2}
    elif kind == "ssb":
        options = {"audio_low": width / 10, "audio_high": 1.1 * width, "offset": -0.6 * width}
    elif kind == "fm":
        audio = width / rng.uniform(4, 10)
        options = {"audio_low": audio / 10, "audio_high": audio, "deviation": width / 2 - audio}
    elif kind in ("2fsk", "4fsk"):
        index = float(rng.choice([1, 1.5, 2, 4, 10] if kind == "2fsk" else [0.5, 1, 2]))
        span = (int(kind[0]) - 1) * index + 0.4 + 0.85 * math.sqrt(index)
        options = {"index": index, "symbol_rate": width / span}
    else:
        options = {"symbol_rate": width / {"ook": 2, "gmsk": 0.92}.get(kind, 1.35)}
    return {"type": kind, "offset": 0} | options


def random_scene(
    seed: int,
    count: int = 20,
    rate: float = 2.4e6,
    samples: int = 2**20,
    snr_db: tuple[float, float] = (6, 30),
    steady_share: float = 0.4,
) -> Record:
    """Signals side by side over nine tenths of the band, each filling up to 0.7 of its slot."""
    rng, duration = np.random.default_rng(seed), samples / rate
    slots = rng.uniform(0.5, 1.5, count)
    slots *= 0.9 * rate / slots.sum()
    signals = []
    for slot, centre in zip(slots, slots.cumsum() - slots / 2 - 0.45 * rate, strict=True):
        width = slot * math.exp(rng.uniform(math.log(0.07), math.log(0.7)))
        signal = signal_of_width(rng, str(rng.choice(KINDS)), width)
        signal["offset"] += centre + rng.uniform(-0.1, 0.1) * slot
        signal["snr"] = rng.uniform(*snr_db)
        if rng.random() > steady_share:
            length = min(max(duration * 10 ** rng.uniform(-2, 0), 200 / width), duration)
            signal |= {"start": rng.uniform(0, duration - length), "duration": length}
        signals.append(signal)
    return {"rate": rate, "duration": duration, "seed": seed, "signals": signals}


def read_truth(path: Path) -> list[Truth]:
    meta = json.loads(path.read_text())
    rate = meta["global"]["core:sample_rate"]
    return [
        Truth(
            note["core:label"],
            note["core:sample_start"] / rate,
            note["core:sample_count"] / rate,
            (note["core:freq_lower_edge"] + note["core:freq_upper_edge"]) / 2,
            note["core:freq_upper_edge"] - note["core:freq_lower_edge"],
            note["iqflow:snr_db"],
        )
        for note in meta["annotations"]
    ]


def overlap_s(truth: Truth, event: Record) -> float:
    end = min(truth.start_s + truth.duration_s, event["time_s"] + event["duration_s"])
    return max(end - max(truth.start_s, event["time_s"]), 0)


def matches(truth: Truth, events: list[Record], bin_hz: float) -> list[Record]:
    """The events that overlap it in time, with their centre within 10 % of its width or a bin."""
    slack = max(0.1 * truth.bandwidth_hz, bin_hz)
    return [
        e for e in events if abs(e["offset_hz"] - truth.offset_hz) <= slack and overlap_s(truth, e)
    ]


def is_found(truth: Truth, events: list[Record], bin_hz: float) -> bool:
    """Such events must cover half of its time."""
    return sum(overlap_s(truth, e) for e in matches(truth, events, bin_hz)) >= truth.duration_s / 2
