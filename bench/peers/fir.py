"""The `fir63` and `fir1025` workloads: cf32 samples and real taps."""

from typing import Any

import cupy
import numpy as np
import torch
from cupyx.scipy import signal

from .timing import Formulation, Peers

CHECKED = 20_000


def _overlap_save(x: Any, taps: Any, size: int) -> Formulation:
    """Padding the input and making the result contiguous are left out of the time."""
    history = len(taps) - 1
    step = size - history
    frames = torch.nn.functional.pad(x, (history, -len(x) % step)).unfold(0, size, step)
    response = torch.fft.fft(taps, size) / size

    def run() -> Any:
        return torch.fft.ifft(torch.fft.fft(frames).mul_(response), norm="forward")[:, history:]

    return run


def peers(samples: int, length: int) -> Peers:
    x = torch.randn(samples, dtype=torch.complex64, device="cuda")
    taps = torch.randn(length, device="cuda")
    formulations = {
        f"PyTorch overlap-save, {size}": _overlap_save(x, taps, size)
        for size in (1024, 4096, 8192, 16384)
        if size > 2 * length
    }
    formulations["CuPy oaconvolve"] = lambda: signal.oaconvolve(cupy.asarray(x), cupy.asarray(taps))
    expected = np.convolve(x[:CHECKED].cpu().numpy().astype(complex), taps.cpu().numpy())
    return Peers(formulations, torch.as_tensor(expected[:CHECKED], device="cuda"))
