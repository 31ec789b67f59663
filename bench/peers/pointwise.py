"""The stages that take a sample or two at a time, each as one CuPy kernel."""

import cupy
import torch

from . import inputs
from .job import RATE, Job
from .timing import Peers

# A thread takes several samples, so that enough loads are in flight.
KERNEL = r"""
__global__ void run(const Sample *__restrict__ in, %s *__restrict__ out) {
    const auto x = [=](int n) { return n >= 0 ? load(in[n]) : make_float2(0, 0); };
    #pragma unroll
    for (int i = 0; i < 4; i++) {
        const int n = blockIdx.x * 1024 + i * 256 + threadIdx.x;
        const float2 a = x(n);
        %s;
    }
}
"""

FM = """const float2 b = x(n - 1);
    out[n] = n ? atan2f(a.y * b.x - a.x * b.y, a.x * b.x + a.y * b.y) * 0.318309886f : 0"""

TWO_PATHS = f"""const float2 b = x(n - 64), y = make_float2(a.x + 0.1f * b.x, a.y + 0.1f * b.y);
    float s, c;
    sincospif(int(n * {432 * 2**64 // RATE}ull >> 32) * 0x1p-31f, &s, &c);
    out[n] = make_float2(y.x * c - y.y * s, y.x * s + y.y * c)"""

STAGES = {
    "magnitude": ("float", "out[n] = sqrtf(a.x * a.x + a.y * a.y)"),
    "demod mode=fm": ("float", FM),
    "select channels=0": ("float2", "out[n] = a"),
    f"channel delays=0,{64e6 / RATE}us gains=0,-20 doppler=432": ("float2", TWO_PATHS),
}


def peers(start: str, name: str = "ci16") -> Peers:
    """Of the chain that starts so."""
    ((chain, parts),) = (entry for entry in STAGES.items() if entry[0].startswith(start))
    kernel = inputs.kernels(KERNEL % parts, name)("run")
    codes = cupy.asarray(inputs.codes(name))
    out = cupy.empty(len(codes), "c8" if parts[0] == "float2" else "f4")
    formulations = {"CuPy kernel": lambda: inputs.launch(kernel, len(out) // 4, codes, out)}
    return Peers(Job(chain, name), len(out), formulations)


def unpack(channels: int, name: str = "ci16") -> Peers:
    """What comes before any stage, if the input has several channels."""
    samples = inputs.SAMPLES // 1024 // channels * 1024 * channels
    place = f"out[n % {channels}u * {samples // channels} + n / {channels}u] = a"
    kernel = inputs.kernels(KERNEL % ("float2", place), name)("run")
    codes, out = cupy.asarray(inputs.codes(name)), cupy.empty(samples, "c8")
    interleaved = inputs.values(name)[:samples].view(-1, channels)
    formulations = {
        "CuPy kernel": lambda: inputs.launch(kernel, samples // 4, codes, out),
        "PyTorch, from floats": lambda: interleaved.T.contiguous(),
    }
    job = Job("select channels=0", name, channels=channels, timed="unpack")
    expected = interleaved[:1000, 0].to(torch.complex128)
    return Peers(job, samples, formulations, expected, label="unpacking")


def merge() -> Peers:
    halves = inputs.values("cf32").view(-1, 2).T.contiguous()
    chain = "select id=a channels=0 | select id=b from=input channels=1 | merge from=a,b"
    job = Job(chain, channels=2, timed="merge")
    formulations = {"PyTorch": lambda: torch.cat(tuple(halves))}
    return Peers(job, inputs.SAMPLES, formulations, halves[0, :1000], label="merge")
