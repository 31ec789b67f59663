"""The `spectrum` workload: ci16, Hann, size 4096, no overlap, 64 frames a row, in dB."""

from typing import Any

import cupy
import torch
from cupy.cuda import cufft

from .timing import Formulation, Peers

SIZE = 4096
AVERAGE = 64
ROW = SIZE * AVERAGE

KERNELS = r"""
extern "C" __global__ void unpack(const short4 *in, const float2 *window, float4 *out) {
    const size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    const short4 x = in[i];
    const float2 w = window[i % 2048];
    out[i] = make_float4(x.x * w.x, x.y * w.x, x.z * w.y, x.w * w.y);
}

extern "C" __global__ void average(const float2 *in, float *out) {
    const size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x, row = i / 4096, k = i % 4096;
    float sum = 0;
    #pragma unroll 16
    for (int frame = 0; frame < 64; frame++) {
        const float2 x = in[(row * 64 + frame) * 4096 + k];
        sum += x.x * x.x + x.y * x.y;
    }
    out[row * 4096 + (k ^ 2048)] = 10 * log10f(sum / 64);
}
"""


def _window(dtype: Any) -> Any:
    return torch.hann_window(SIZE, dtype=dtype, device="cuda") / (SIZE / 2 * 32768)


def _plain(codes: Any, window: Any) -> Any:
    frames = torch.view_as_complex(codes.view(-1, AVERAGE, SIZE, 2) * window[:, None])
    power = torch.view_as_real(torch.fft.fft(frames)).square().sum(3).mean(1)
    return 10 * torch.log10(torch.fft.fftshift(power, 1))


def _cufft_between_kernels(codes: Any, rows_at_once: int) -> Formulation:
    """Few rows at once keep the transforms in the L2 cache, at the price of more launches."""
    unpack, average = (cupy.RawKernel(KERNELS, name) for name in ("unpack", "average"))
    pieces = cupy.asarray(codes).reshape(-1, 2 * ROW * rows_at_once)
    window = cupy.asarray(_window(torch.float32))
    buffer = cupy.empty(ROW * rows_at_once, cupy.complex64)
    out = cupy.empty((len(pieces), rows_at_once * SIZE), cupy.float32)
    plan = cufft.Plan1d(SIZE, cufft.CUFFT_C2C, rows_at_once * AVERAGE)
    pairs = list(zip(pieces, out, strict=True))

    def run() -> Any:
        for piece, rows in pairs:
            unpack((buffer.size // 512,), (256,), (piece, window, buffer))
            plan.fft(buffer, buffer, cufft.CUFFT_FORWARD)
            average((rows.size // 128,), (128,), (buffer, rows))
        return out

    return run


def peers(samples: int) -> Peers:
    codes = torch.randint(-16384, 16384, (samples, 2), dtype=torch.int16, device="cuda")
    window, compiled = _window(torch.float32), torch.compile(_plain)
    formulations: dict[str, Formulation] = {
        "CuPy kernels round cuFFT": _cufft_between_kernels(codes, samples // ROW),
        "the same, 8 rows at once": _cufft_between_kernels(codes, 8),
        "the same, 16 rows at once": _cufft_between_kernels(codes, 16),
        "PyTorch": lambda: _plain(codes, window),
        "torch.compile": lambda: compiled(codes, window),
    }
    return Peers(formulations, _plain(codes[:ROW], _window(torch.float64)).flatten())
