"""`fir`: cf32 samples and real taps."""

from typing import Any

import cupy
import torch
from cupyx.scipy import signal

from . import inputs
from .job import Job, random_taps
from .timing import Formulation, Peers

CHECKED = 100_000


def _overlap_save(x: Any, taps: Any, size: int) -> Formulation:
    """Padding the input and making the result contiguous are left out of the time."""
    history = len(taps) - 1
    step = size - history
    frames = torch.nn.functional.pad(x, (history, -len(x) % step)).unfold(0, size, step)
    response = torch.fft.fft(taps, size) / size

    def run() -> Any:
        return torch.fft.ifft(torch.fft.fft(frames).mul_(response), norm="forward")[:, history:]

    return run


def exact_filter(x: Any, taps: Any) -> Any:
    size = len(x) + len(taps)
    response = torch.fft.fft(torch.as_tensor(taps, device="cuda").double(), size)
    return torch.fft.ifft(torch.fft.fft(x, size) * response)[: len(x)]


def peers(length: int, whole: bool = False) -> Peers:
    job = Job("fir", taps=random_taps(length))
    x, taps = torch.view_as_complex(inputs.codes("cf32")), torch.as_tensor(job.taps, device="cuda")
    sizes = [2**n for n in (10, 12, 13, 14, 16, 18, 20) if 2**n > 2 * length][:3]
    formulations = {f"PyTorch overlap-save, {n}": _overlap_save(x, taps, n) for n in sizes}
    if whole:
        arrays = cupy.asarray(x), cupy.asarray(taps)
        formulations["CuPy oaconvolve"] = lambda: signal.oaconvolve(*arrays)
    return Peers(job, len(x), formulations, exact_filter(inputs.exact("cf32", CHECKED), job.taps))
