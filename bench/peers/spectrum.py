"""`spectrum`: Hann, averaged, in dB."""

from typing import Any

import cupy
import torch
from cupy.cuda import cufft

from . import inputs
from .job import Job
from .timing import Formulation, Peers

KERNELS = r"""
__global__ void unpack(const Sample *in, const float *window, float4 *out) {
    const unsigned i = 2 * THREAD, n = i % SIZE, at = i / SIZE * HOP + n;
    if (i >= ROWS * AVERAGE * SIZE)
        return;
    const float2 a = load(in[at]), b = load(in[at + 1]), w = *(const float2 *)(window + n);
    out[THREAD] = make_float4(a.x * w.x, a.y * w.x, b.x * w.y, b.y * w.y);
}

__global__ void average(const float2 *in, float *out) {
    const unsigned row = THREAD / SIZE, k = THREAD % SIZE;
    if (row >= ROWS)
        return;
    float sum = 0;
    #pragma unroll 16
    for (int frame = 0; frame < AVERAGE; frame++) {
        const float2 x = in[(row * AVERAGE + frame) * SIZE + k];
        sum += x.x * x.x + x.y * x.y;
    }
    out[row * SIZE + (k + SIZE / 2) % SIZE] = 10 * log10f(sum / AVERAGE);
}
"""


def peers(
    size: int = 4096, name: str = "ci16", overlap: float = 0, average: int = 64, whole: bool = False
) -> Peers:
    """With `whole` it also tries the formulations that are slow to set up."""
    hop = size - int(overlap * size)
    rows = (inputs.SAMPLES - size + hop) // (hop * average)
    samples = rows * average * hop + size - hop
    codes, (_, _, zero, scale) = inputs.codes(name)[:samples], inputs.FORMATS[name]
    exact_window = torch.hann_window(size, dtype=torch.float64, device="cuda") / (size / 2)
    window = exact_window.float()

    def plain(codes: Any, window: Any) -> Any:
        pairs = (codes - zero if zero else codes).unfold(0, size, hop).transpose(1, 2)
        frames = torch.view_as_complex((pairs * (window[:, None] / scale)).contiguous())
        power = torch.view_as_real(torch.fft.fft(frames)).square().sum(2)
        return 10 * torch.log10(torch.fft.fftshift(power.view(-1, average, size).mean(1), 1))

    def round_cufft(at_once: int) -> Formulation:
        """Few rows at once keep the transforms in the L2 cache, at the price of more launches."""
        find = inputs.kernels(KERNELS, name, SIZE=size, HOP=hop, AVERAGE=average, ROWS=at_once)
        first, last = find("unpack"), find("average")
        source, weights = cupy.asarray(codes), cupy.asarray(window)
        buffer = cupy.empty(at_once * average * size, cupy.complex64)
        out = cupy.empty((rows // at_once, at_once * size), cupy.float32)
        plan = cufft.Plan1d(size, cufft.CUFFT_C2C, at_once * average)
        pieces = [(source[i * at_once * average * hop :], some) for i, some in enumerate(out)]

        def run() -> Any:
            for piece, some in pieces:
                inputs.launch(first, buffer.size // 2, piece, weights, buffer)
                plan.fft(buffer, buffer, cufft.CUFFT_FORWARD)
                inputs.launch(last, some.size, buffer, some)
            return out

        return run

    formulations = {"CuPy kernels round cuFFT": round_cufft(rows)}
    if whole:
        compiled = torch.compile(plain)
        formulations |= {
            "the same, 16 rows at once": round_cufft(16),
            "PyTorch": lambda: plain(codes, window),
            "torch.compile": lambda: compiled(codes, window),
        }
    expected = plain(codes[: (average - 1) * hop + size].double(), exact_window)
    job = Job(f"spectrum size={size} overlap={overlap} average={average}", name)
    fused = ("spectrum", window.cpu().numpy()) if whole else None
    return Peers(job, samples, formulations, expected.flatten(), fused=fused)
