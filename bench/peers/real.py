"""`fft` and `spectrum` of rs16 samples, round cuFFT's real transform."""

from typing import Any

import cupy
from cupy.cuda import cufft

from . import inputs
from .job import Job
from .timing import Peers

KERNELS = r"""
__global__ void weigh(const short4 *in, const float4 *window, float4 *out) {
    if (THREAD >= FRAMES * POINTS / 4)
        return;
    const short4 x = in[THREAD];
    const float4 w = window[THREAD % (POINTS / 4)];
    out[THREAD] = make_float4(x.x * w.x, x.y * w.y, x.z * w.z, x.w * w.w);
}

__global__ void average(const float2 *in, float *out) {
    const unsigned bins = POINTS / 2 + 1, row = THREAD / bins, k = THREAD % bins;
    if (row >= FRAMES / AVERAGE)
        return;
    float sum = 0;
    #pragma unroll 16
    for (int frame = 0; frame < AVERAGE; frame++) {
        const float2 x = in[(row * AVERAGE + frame) * bins + k];
        sum += x.x * x.x + x.y * x.y;
    }
    out[THREAD] = 10 * log10f(sum * (k % (bins - 1) ? 8.0f : 4.0f) / AVERAGE / POINTS / POINTS);
}
"""

AVERAGE = 64


def peers(stage: str, size: int) -> Peers:
    frames, bins = inputs.SAMPLES // size // AVERAGE * AVERAGE, size // 2 + 1
    find = inputs.kernels(KERNELS, "ci16", POINTS=size, FRAMES=frames, AVERAGE=AVERAGE)
    weigh, average = find("weigh"), find("average")
    codes = cupy.asarray(inputs.codes("ci16"))
    window = (cupy.hanning(size + 1)[:-1] / 32768).astype("f4")
    weighed, spectra = cupy.empty(frames * size, "f4"), cupy.empty(frames * bins, "c8")
    rows, plan = (
        cupy.empty(spectra.size // AVERAGE, "f4"),
        cufft.Plan1d(size, cufft.CUFFT_R2C, frames),
    )

    def run() -> Any:
        inputs.launch(weigh, weighed.size // 4, codes, window, weighed)
        plan.fft(weighed, spectra, cufft.CUFFT_FORWARD)
        return spectra if stage == "fft" else inputs.launch(average, rows.size, spectra, rows)

    options = "window=hann" if stage == "fft" else f"overlap=0 average={AVERAGE}"
    job = Job(f"{stage} size={size} {options}", "rs16")
    return Peers(job, frames * size, {"CuPy kernels round cuFFT": run}, checked=slice(bins))
