"""`ddc` of many channels from a real input, by one large FFT as in ka9q-radio.

The peer does less than iqflow: its input is already floats, its channels lie on its bins, and it
leaves each segment's outputs where they are.
"""

from typing import Any

import numpy as np
import torch

from . import inputs
from .job import Job
from .timing import Peers

RATE, SIZE, HOP = 64_800_000, 1_620_000, 1_296_000


def peers(channels: int, decim: int = 5400, name: str = "rs16") -> Peers:
    offsets, bins, kept = np.linspace(1e6, 30e6, channels).round(2), SIZE // decim, HOP // decim
    job = Job(f"ddc decim={decim} offset={','.join(map(str, offsets))}", name, rate=RATE)
    x = inputs.values(name)
    frames = x.unfold(0, SIZE, HOP)
    around = torch.fft.fftfreq(bins, 1 / bins, device="cuda").round().long()
    picks = torch.as_tensor(offsets * SIZE // RATE, device="cuda").long()[:, None] + around
    response = ((0.5 - around.abs() / bins) * 10).clamp(0, 1) / SIZE

    def cut(frames: Any) -> Any:
        spectra = torch.fft.fft(frames) if frames.is_complex() else torch.fft.rfft(frames)
        return torch.fft.ifft(spectra[:, picks].mul_(response), norm="forward")[..., -kept:]

    expected = cut(frames[:1].to(torch.complex128))
    samples = (len(frames) - 1) * HOP + SIZE
    label = f"ddc of {channels} offsets by {decim}"
    return Peers(
        job, samples, {"PyTorch, one FFT": lambda: cut(frames)}, expected.flatten(), label=label
    )
