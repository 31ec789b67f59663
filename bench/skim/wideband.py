"""Two minutes of all of HF as an RX888 gives it, with ten busy bands. It needs PyTorch."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from .program import Program
from .scenes import RATE, busy_scene, generate
from .signals import MODES

WIDE_RATE = 64_800_000
HOPS_A_SECOND = 8
NOISE_RMS = 300 / 32768
SECONDS = 120

DIALS_KHZ = {
    "ft8": (1840, 3573, 5357, 7074, 10136, 14074, 18100, 21074, 24915, 28074),
    "ft4": (3575, 7047.5, 10140, 14080, 18104, 21140, 24919, 28180),
    "wspr": (1836.6, 3568.6, 5287.2, 7038.6, 10138.7, 14095.6, 18104.6, 21094.6, 24924.6, 28124.6),
}


def _band(program: Path, folder: Path, mode: str, khz: float, rng: Any) -> tuple[set[str], Any]:
    """Its messages, and its samples without noise round the whole kilohertz below the dial."""
    scene = busy_scene(mode, round(SECONDS / MODES[mode].slot_s), rng) | {"noise": "none"}
    floor_db = 10 * np.log10(NOISE_RMS**2 * 2500 / (WIDE_RATE / 2))
    for signal in scene["signals"]:
        signal["offset"] += round(1000 * (khz % 1))
        signal["level"] = signal.pop("snr") + floor_db
    messages = generate(program, scene, folder / "band.sigmf-meta")
    return messages, np.fromfile(folder / "band.sigmf-data", np.complex64)


def write(program: Path, path: Path, rng: Any) -> set[str]:
    """The bands are laid into one spectrum for each frame, and the frames overlap by half."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    hop, wide_hop = RATE // HOPS_A_SECOND, WIDE_RATE // HOPS_A_SECOND
    window, truth, bands = torch.hann_window(2 * hop, device=device), set(), []
    for mode, dials in DIALS_KHZ.items():
        for khz in dials:
            messages, x = _band(program, path.parent, mode, khz, rng)
            truth |= messages
            frames = torch.from_numpy(np.pad(x, hop)).to(device).unfold(0, 2 * hop, hop)
            spectra = torch.fft.fftshift(torch.fft.fft(frames * window, norm="forward"), 1)
            bands.append((int(khz) * 2000 // HOPS_A_SECOND - hop, spectra / np.sqrt(2)))
    tail = None
    with path.open("wb") as file:
        for frame in range(SECONDS * HOPS_A_SECOND + 1):
            bins = torch.zeros(wide_hop + 1, dtype=torch.complex64, device=device)
            for first, spectra in bands:
                bins[first : first + 2 * hop] += spectra[frame]
            x = torch.fft.irfft(bins, norm="forward")
            if tail is not None:
                y = tail + x[:wide_hop] + NOISE_RMS * torch.randn(wide_hop, device=device)
                file.write((32768 * y).round().short().cpu().numpy())
            tail = x[wide_hop:]
    return truth


def score(program: Program, folder: Path, rng: Any) -> Any:
    recording, report = folder / "hf.rs16", folder / "report.json"
    truth = write(program.path, recording, rng)
    start = time.monotonic()
    spots = program.spots(recording, "", f"--rate={WIDE_RATE}", "--report", report)
    seconds, run = time.monotonic() - start, json.loads(report.read_text())["run"]
    messages = {spot["message"] for spot in spots}
    return {
        "sent": len(truth),
        "decoded": len(messages & truth),
        "false": sorted(messages - truth),
        "realtime_factor": round(run["realtime_factor"], 1),
        "with_start_up": round(SECONDS / seconds, 1),
        "bottleneck": run["bottleneck"],
        "device_mib": round(run["device_bytes"] / 2**20),
    }
