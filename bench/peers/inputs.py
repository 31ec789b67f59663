"""Random input on the GPU, and the CUDA source that reads it."""

from functools import cache
from typing import Any

import cupy
import torch

SAMPLES = 2**27

# The type of a pair in C and in PyTorch, its zero and its full scale.
FORMATS = {
    "cf32": ("float2", torch.float32, 0, 1),
    "ci16": ("short2", torch.int16, 0, 32768),
    "cu8": ("uchar2", torch.uint8, 127.5, 128),
}
REAL = {"rs16": "ci16", "rf32": "cf32"}  # these take the first half of another's values


@cache
def codes(name: str) -> Any:
    """[SAMPLES, 2]"""
    _, dtype, zero, scale = FORMATS[name]
    return ((torch.rand(SAMPLES, 2, device="cuda") - 0.5) * scale + zero).to(dtype)


@cache
def host_codes(name: str) -> Any:
    return host_codes(REAL[name]).ravel()[:SAMPLES] if name in REAL else codes(name).cpu().numpy()


def values(name: str) -> Any:
    """In float32. The format may also be a real one."""
    if name in REAL:
        return codes(REAL[name]).flatten()[:SAMPLES] / FORMATS[REAL[name]][3]
    _, _, zero, scale = FORMATS[name]
    return torch.view_as_complex((codes(name) - zero) / scale)


def exact(name: str, count: int) -> Any:
    """The first values, in float64."""
    _, _, zero, scale = FORMATS[name]
    return torch.view_as_complex((codes(name)[:count].double() - zero) / scale)


def kernels(source: str, name: str, **constants: int) -> Any:
    """Compiles `source`, which may use the constants, the type Sample, load() and THREAD."""
    pair, _, zero, scale = FORMATS[name]
    head = f"""
        typedef {pair} Sample;
        #define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
        __device__ float2 load(Sample x) {{
            const float zero = {zero}, gain = 1.0 / {scale};
            return make_float2((x.x - zero) * gain, (x.y - zero) * gain);
        }}
    """
    defined = "".join(f"const unsigned {key} = {value};\n" for key, value in constants.items())
    return cupy.RawModule(code=f'{head}{defined}extern "C" {{ {source} }}').get_function


def launch(kernel: Any, threads: int, *arguments: Any) -> Any:
    """Gives the last argument."""
    kernel((-(-threads // 256),), (256,), arguments)
    return arguments[-1]
