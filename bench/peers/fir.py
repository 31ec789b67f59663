"""`fir`: cf32 samples and real taps."""

from typing import Any

import cupy
import torch
from cupyx.scipy import signal

from . import inputs
from .job import Job, random_taps
from .timing import Formulation, Peers

CHECKED = 100_000
SIDEBAND_TAPS = 1105


def sizes_for(length: int) -> list[int]:
    return [2**n for n in (10, 12, 13, 14, 16, 18, 20, 21, 22, 23) if 2**n > 2 * length][:3]


def overlap_save(x: Any, taps: Any, size: int) -> tuple[Any, Formulation]:
    """Also gives the segments. Padding and making the result contiguous are not timed."""
    history = len(taps) - 1
    step = size - history
    frames = torch.nn.functional.pad(x, (history, -len(x) % step)).unfold(0, size, step)
    response = torch.fft.fft(taps, size) / size

    def run() -> Any:
        return torch.fft.ifft(torch.fft.fft(frames).mul_(response), norm="forward")[:, history:]

    return frames, run


def exact_filter(x: Any, taps: Any) -> Any:
    size = len(x) + len(taps)
    response = torch.fft.fft(torch.as_tensor(taps, device="cuda").double(), size)
    return torch.fft.ifft(torch.fft.fft(x, size) * response)[: len(x)]


def peers(length: int, whole: bool = False) -> Peers:
    job = Job("fir", taps=random_taps(length))
    x, taps = torch.view_as_complex(inputs.codes("cf32")), torch.as_tensor(job.taps, device="cuda")
    formulations = {
        f"PyTorch overlap-save, {n}": overlap_save(x, taps, n)[1] for n in sizes_for(length)
    }
    if whole:
        arrays = cupy.asarray(x), cupy.asarray(taps)
        formulations["CuPy oaconvolve"] = lambda: signal.oaconvolve(*arrays)
    expected = exact_filter(inputs.exact("cf32", CHECKED), job.taps)
    return Peers(job, len(x), formulations, expected, fused=("fir", job.taps) if whole else None)


def sideband(mode: str) -> Peers:
    """`demod` of one sideband. The peer has a filter as long, with its own taps."""
    x, taps = inputs.values("cf32"), random_taps(SIDEBAND_TAPS)
    _, run = overlap_save(x, torch.as_tensor(taps, device="cuda"), 4096)
    expected = exact_filter(inputs.exact("cf32", CHECKED), taps).real
    job = Job(f"demod mode={mode}", rate=48_000)
    return Peers(job, len(x), {"PyTorch overlap-save": lambda: run().real}, expected)
