"""`resample`, by a ratio with given taps, or to any rate."""

from typing import Any

import cupy
import numpy as np
import torch

from . import inputs
from .fir import CHECKED
from .job import RATE, Job, random_taps
from .timing import Formulation, Peers

# A thread an output. The table is [LENGTH][UP], with the phases in the order of the outputs.
KERNELS = r"""
__global__ void by_ratio(const Sample *in, const float *taps, float2 *out) {
    if (THREAD >= OUTPUTS)
        return;
    const int newest = (unsigned long long)THREAD * DOWN / UP;
    float2 sum = make_float2(0, 0);
    #pragma unroll 16
    for (int k = 0; k < LENGTH; k++) {
        const float h = __ldg(taps + k * UP + THREAD % UP);
        const float2 x = k <= newest ? load(in[newest - k]) : make_float2(0, 0);
        sum.x += h * x.x;
        sum.y += h * x.y;
    }
    out[THREAD] = sum;
}

// Between two of UP + 1 rows of taps. `step` has 32 bits after the point.
__global__ void to_rate(const Sample *in, const float *taps, unsigned long long step, float2 *out) {
    if (THREAD >= OUTPUTS)
        return;
    const unsigned long long place = THREAD * step, phase = (place & 0xFFFFFFFF) * UP;
    const float between = unsigned(phase) * 0x1p-32f, *row = taps + (phase >> 32) * LENGTH;
    const int first = int(place >> 32) - int(LENGTH / 2 - 1);
    float2 sum = make_float2(0, 0);
    #pragma unroll 4
    for (int k = 0; k < LENGTH; k += 4) {
        const float4 a = *(const float4 *)(row + k), b = *(const float4 *)(row + LENGTH + k);
        const float h[] = {a.x + between * (b.x - a.x), a.y + between * (b.y - a.y),
                           a.z + between * (b.z - a.z), a.w + between * (b.w - a.w)};
        #pragma unroll
        for (int i = 0; i < 4; i++) {
            const float2 x = first + k + i >= 0 ? load(in[first + k + i]) : make_float2(0, 0);
            sum.x += h[i] * x.x;
            sum.y += h[i] * x.y;
        }
    }
    out[THREAD] = sum;
}
"""

TAPS_A_PHASE = 46  # as iqflow designs them, at the lower of the two rates


def _as_product(x: Any, phases: Any, up: int, down: int) -> Any:
    """Each row of samples, times one matrix, gives a whole number of periods of outputs."""
    length, repeats = len(phases), -(-48 // up)
    columns = torch.arange(up * repeats, device="cuda")
    matrix = torch.zeros(length + down * repeats, len(columns), dtype=phases.dtype, device="cuda")
    lags = torch.arange(length, device="cuda")[:, None]
    matrix[columns * down // up + length - 1 - lags, columns] = phases[:, columns % up]
    parts = torch.nn.functional.pad(torch.view_as_real(x).T, (length - 1, 0))
    rows = parts.unfold(1, len(matrix), down * repeats)
    return lambda: torch.complex(*(rows @ matrix))


def peers(up: int = 24, down: int = 25, name: str = "ci16") -> Peers:
    job = Job(f"resample up={up} down={down}", name, random_taps(TAPS_A_PHASE * max(up, down) + 1))
    rows = np.pad(job.taps, (0, -len(job.taps) % up)).reshape(-1, up)
    phases = torch.as_tensor(rows[:, np.arange(up) * down % up].copy(), device="cuda")
    samples = inputs.SAMPLES // -(-up // down)
    outputs = samples * up // down
    shape = {"UP": up, "DOWN": down, "LENGTH": len(phases), "OUTPUTS": outputs}
    kernel = inputs.kernels(KERNELS, name, **shape)("by_ratio")
    arrays = cupy.asarray(inputs.codes(name)), cupy.asarray(phases), cupy.empty(outputs, "c8")
    formulations: dict[str, Formulation] = {
        "CuPy kernel": lambda: inputs.launch(kernel, outputs, *arrays),
        "PyTorch, one product": _as_product(inputs.values(name)[:samples], phases, up, down),
    }
    expected = _as_product(inputs.exact(name, CHECKED), phases.double(), up, down)()
    return Peers(job, samples, formulations, expected.flatten())


def to_any_rate(ratio: float, name: str = "ci16") -> Peers:
    """The peer has a filter of the same size as iqflow's, with its own taps."""
    samples, phases = inputs.SAMPLES // int(np.ceil(ratio)), 64
    length = 4 * int(np.ceil(TAPS_A_PHASE / min(ratio, 1) / 4))
    taps = cupy.asarray(random_taps((phases + 1) * length))
    outputs, step = int((samples - length) * ratio), np.uint64(2**32 / ratio)
    kernel = inputs.kernels(KERNELS, name, UP=phases, DOWN=1, LENGTH=length, OUTPUTS=outputs)
    to_rate = kernel("to_rate")
    arrays = cupy.asarray(inputs.codes(name)), taps, step, cupy.empty(outputs, "c8")

    place = torch.arange(1000, dtype=torch.float64, device="cuda") * (int(step) / 2**32)
    table = torch.as_tensor(taps, device="cuda").view(-1, length).double()
    row, between = (place.frac() * phases).long(), (place * phases).frac()[:, None]
    x = torch.nn.functional.pad(inputs.exact(name, CHECKED), (length // 2 - 1, 0))
    expected = (
        x.unfold(0, length, 1)[place.long()] * table[row].lerp(table[row + 1], between)
    ).sum(1)
    job = Job(f"resample rate={RATE * ratio:.2f}", name)
    return Peers(
        job, samples, {"CuPy kernel": lambda: inputs.launch(to_rate, outputs, *arrays)}, expected
    )
