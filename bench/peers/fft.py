"""`fft`. Alternating the window's signs puts the negative frequencies first."""

from typing import Any

import cupy
import torch
from cupy.cuda import cufft

from . import inputs
from .job import Job
from .spectrum import KERNELS
from .timing import Peers


def peers(size: int = 1024, name: str = "cf32", overlap: float = 0) -> Peers:
    hop = size - int(overlap * size)
    rows = inputs.SAMPLES // size
    unpack = inputs.kernels(KERNELS, name, SIZE=size, HOP=hop, AVERAGE=1, ROWS=rows)("unpack")
    window = torch.hann_window(size, device="cuda") * (-1) ** torch.arange(size, device="cuda")
    arrays = cupy.asarray(inputs.codes(name)), cupy.asarray(window)
    out, plan = cupy.empty(rows * size, "c8"), cufft.Plan1d(size, cufft.CUFFT_C2C, rows)

    def run() -> Any:
        inputs.launch(unpack, out.size // 2, *arrays, out)
        plan.fft(out, out, cufft.CUFFT_FORWARD)
        return out

    job = Job(f"fft size={size} window=hann overlap={overlap}", name)
    expected = torch.fft.fftshift(torch.fft.fft(inputs.exact(name, size) * window.abs()))
    return Peers(job, (rows - 1) * hop + size, {"A CuPy kernel, then cuFFT": run}, expected)
