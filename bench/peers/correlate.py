"""`correlate`. The peers stop at the scores, and look for no peaks."""

from typing import Any

import cupy
import torch

from . import inputs
from .fir import CHECKED, exact_filter, overlap_save, sizes_for
from .job import Job, random_taps
from .timing import Formulation, Peers

KERNELS = r"""
__global__ void score(const Sample *in, const float *pattern, float *out) {
    if (THREAD >= COUNT)
        return;
    float re = 0, im = 0, energy = 0;
    #pragma unroll
    for (int k = 0; k < LENGTH; k++) {
        const int n = THREAD + k - (LENGTH - 1);
        const float2 x = n >= 0 ? load(in[n]) : make_float2(0, 0);
        re += x.x * __ldg(pattern + k);
        im += x.y * __ldg(pattern + k);
        energy += x.x * x.x + x.y * x.y;
    }
    out[THREAD] = sqrtf((re * re + im * im) / energy);
}
"""


def _by_fft(x: Any, template: Any, size: int) -> Formulation:
    """The running sum starts afresh in each segment, which floats can bear."""
    length = len(template)
    frames, sums = overlap_save(x, template.flip(0), size)

    def run() -> Any:
        running = frames.abs().square_().cumsum_(1)
        energy = running[:, length - 1 :].clone()
        energy[:, 1:] -= running[:, :-length]
        return sums().abs().mul_(energy.rsqrt_())

    return run


def peers(length: int = 128, name: str = "cf32", threshold: float | None = None) -> Peers:
    """By default, noise reaches the threshold about once in 7000 samples."""
    threshold = round(min(8.85 / length, 0.8) ** 0.5, 4) if threshold is None else threshold
    job = Job(f"correlate threshold={threshold}", name, random_taps(length), taps_option="template")
    template = torch.nn.functional.normalize(torch.as_tensor(job.taps, device="cuda"), dim=0)
    x = inputs.values(name).to(torch.complex64)
    formulations = {
        f"PyTorch overlap-save, {size}": _by_fft(x, template, size)
        for size in sizes_for(length)[:2]
    }
    if length <= 128:
        score = inputs.kernels(KERNELS, name, LENGTH=length, COUNT=len(x))("score")
        arrays = cupy.asarray(inputs.codes(name)), cupy.asarray(template), cupy.empty(len(x), "f4")
        formulations["CuPy kernel, direct"] = lambda: inputs.launch(score, len(x), *arrays)
    start = inputs.exact(name, CHECKED)
    energy = exact_filter(start.abs() ** 2, torch.ones(length)).real
    expected = exact_filter(start, template.flip(0)).abs() / energy.sqrt()
    return Peers(job, len(x), formulations, expected, 1e-4)
