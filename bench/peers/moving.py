"""`dcblock`, `balance`, `blank` and `demod mode=am`, by running sums in float64."""

from typing import Any

import cupy
import torch

from . import inputs
from .job import RATE, Job
from .timing import Peers

KERNELS = r"""
__global__ void take(const Sample *in, double *sums) {
    const float2 x = load(in[THREAD]);
    const float power = x.x * x.x + x.y * x.y, moments[] = {%s};
    for (int i = 0; i < MOMENTS; i++)
        sums[i * COUNT + THREAD] = moments[i];
}

__global__ void correct(const Sample *in, const double *sums, %s *out) {
    const float2 x = load(in[THREAD]);
    const float power = x.x * x.x + x.y * x.y;
    float mean[MOMENTS];
    for (int i = 0; i < MOMENTS; i++, sums += COUNT)
        mean[i] = float(sums[THREAD] - (THREAD >= LENGTH ? sums[THREAD - LENGTH] : 0)) /
                  min(THREAD + 1, LENGTH);
    out[THREAD] = %s;
}
"""

BALANCED = """[&] {
    const float a = mean[2] / mean[0], b = mean[1] / mean[0] - a * a;
    const bool is_plausible = fabsf(a) <= 0.5f && b >= 0.25f && b <= 4;
    return make_float2(x.x, is_plausible ? (x.y - a * x.x) * rsqrtf(b) : x.y);
}()"""

# What each sums, its type of result, and that result.
STAGES = {
    "dcblock": ("x.x, x.y", "float2", "make_float2(x.x - mean[0], x.y - mean[1])"),
    "balance": ("x.x * x.x, x.y * x.y, x.x * x.y", "float2", BALANCED),
    "blank": ("power", "float2", "power > 31.6227766f * mean[0] ? make_float2(0, 0) : x"),
    "demod": ("sqrtf(power)", "float", "sqrtf(power) - mean[0]"),
}


def peers(stage: str, length: int = RATE // 10, name: str = "ci16") -> Peers:
    moments, result, _ = parts = STAGES[stage]
    shape = {"MOMENTS": moments.count(",") + 1, "COUNT": inputs.SAMPLES, "LENGTH": length}
    take, correct = map(inputs.kernels(KERNELS % parts, name, **shape), ["take", "correct"])
    sums = torch.empty(shape["MOMENTS"], inputs.SAMPLES, dtype=torch.float64, device="cuda")
    arrays = cupy.asarray(inputs.codes(name)), cupy.asarray(sums)
    out = cupy.empty(inputs.SAMPLES, "c8" if result == "float2" else "f4")

    def run() -> Any:
        inputs.launch(take, out.size, *arrays)
        for row in sums:
            row.cumsum_(0)
        return inputs.launch(correct, out.size, *arrays, out)

    job = Job("demod mode=am" if stage == "demod" else f"{stage} length={length}", name)
    return Peers(job, out.size, {"CuPy kernels round CUB's scan": run})
