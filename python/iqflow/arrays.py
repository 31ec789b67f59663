"""Describes an array as an input: where its samples lie, their format and their channels."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from . import abi, cuda
from .errors import InvalidError

_SCALARS = {"f32", "f64", "i8", "i16", "i32", "u8", "u16", "u32"}


class HostArray(Protocol):
    def __array__(self) -> Any: ...


class GpuArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class Memory:
    owner: object  # keeps the address valid
    address: int
    bytes: int
    options: dict[str, str]  # of the input
    read_by: int | None  # the GPU, or abi.CPU, that reads it in place; None to have it copied

    def is_mapped_from(self, path: str) -> bool:
        """Whether it lies in that file, as a numpy.memmap does."""
        if not os.path.isfile(path):
            return False
        with open("/proc/self/maps", "rb") as maps:
            for line in maps:
                span, *_, name = line.rstrip(b"\n").split(maxsplit=5)
                low, high = (int(end, 16) for end in span.split(b"-"))
                if low <= self.address < high:
                    return (
                        name[:1] == b"/" and os.path.exists(name) and os.path.samefile(name, path)
                    )
        return False


@contextmanager
def _lending() -> Iterator[None]:
    """PyTorch refuses a tensor that tracks gradients, or of a type that NumPy lacks."""
    try:
        yield
    except (RuntimeError, TypeError, KeyError) as error:
        raise InvalidError(f"the array cannot be read: {error}") from error


def _scalar_of(dtype: np.dtype[Any]) -> str:
    """Of a real value, or of each half of a complex one."""
    bits = 8 * dtype.itemsize
    scalar = f"f{bits // 2}" if dtype.kind == "c" else f"{dtype.kind}{bits}"
    if scalar not in _SCALARS:
        raise InvalidError(
            f"the array holds {dtype.name}; convert it to complex64, complex128, float32, float64 "
            "or integers of up to 32 bits"
        )
    return scalar


def _describe(shape: tuple[int, ...], dtype: np.dtype[Any], given: str | None) -> dict[str, str]:
    """`given` is the caller's own format, which says whether real values pair up as I and Q."""
    scalar = _scalar_of(dtype)
    if math.prod(shape) == 0:
        raise InvalidError(f"the array has the shape {shape}, and so no samples")
    if given and scalar == "u8" and len(shape) == 1:
        return {"format": given}  # bytes, which can hold anything

    ends_in_pairs = len(shape) > 1 and shape[-1] == 2 and dtype.kind != "c"
    if given:
        named = re.fullmatch(r"([cr])([fiu]\d+)(_[lb]e)?", given.lower().replace("s", "i"))
        if not named or named[2] != scalar:
            raise InvalidError(f"format is '{given}', but the array holds {dtype.name}")
        is_complex = named[1] == "c"
    else:
        is_complex = dtype.kind == "c" or (ends_in_pairs and (dtype.kind != "f" or len(shape) == 3))
    if not 1 <= len(shape) <= (3 if ends_in_pairs and is_complex else 2):
        raise InvalidError(
            f"the array has the shape {shape}, but must be (n,) or (n, channels), or with I and Q "
            "apart (n, 2) or (n, channels, 2)"
        )

    order = "_be" if dtype.str[0] == ">" else ""
    name = given if given and "_" in given else f"{'c' if is_complex else 'r'}{scalar}{order}"
    if given and len(shape) == 1:
        return {"format": name}
    values = math.prod(shape[1:]) * (2 if dtype.kind == "c" else 1)
    if is_complex and values % 2:
        raise InvalidError(f"format is '{given}', but rows of {values} are not pairs of I and Q")
    return {"format": name, "channels": str(values // 2 if is_complex else values)}


def _is_contiguous(shape: tuple[int, ...], strides: tuple[int, ...] | None, itemsize: int) -> bool:
    return strides is None or all(
        length == 1 or strides[axis] == itemsize * math.prod(shape[axis + 1 :])
        for axis, length in enumerate(shape)
    )


def _on_gpu(array: object, interface: Mapping[str, Any], given: str | None) -> Memory:
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    options = _describe(shape, dtype, given)
    if not _is_contiguous(shape, interface.get("strides"), dtype.itemsize):
        raise InvalidError(
            f"an array on the GPU must be C-contiguous, but this has the shape {shape} and the "
            f"strides {interface['strides']}; use cupy.ascontiguousarray(x) or x.contiguous()"
        )
    if interface.get("mask") is not None:
        raise InvalidError("the array has a mask; fill the masked samples with zeros")
    for sign in ("conj", "neg"):  # PyTorch notes these in a flag that the interface leaves out
        if getattr(array, f"is_{sign}", bool)():
            raise InvalidError(f"the tensor's {sign} is still pending; use x.resolve_{sign}()")
    address = interface["data"][0]
    gpu = cuda.gpu_holding(address)
    cuda.wait_for(gpu, interface.get("stream"))
    return Memory(array, address, math.prod(shape) * dtype.itemsize, options, gpu)


def _on_host(source: object, given: str | None, in_place: bool) -> Memory:
    if np.ma.is_masked(source):
        raise InvalidError("the array has a mask; fill the masked samples with zeros")
    with _lending():
        array = np.asarray(source)
    options = _describe(array.shape, array.dtype, given)
    if in_place and not array.flags.c_contiguous:
        raise InvalidError("in_place needs a C-contiguous array; use numpy.ascontiguousarray(x)")
    array = np.ascontiguousarray(array)
    return Memory(array, array.ctypes.data, array.nbytes, options, abi.CPU if in_place else None)


def locate(source: object, given_format: str | None, in_place: bool) -> Memory | None:
    """None if the source is no array."""
    with _lending():
        interface = getattr(source, "__cuda_array_interface__", None)
    if interface is not None:
        return _on_gpu(source, interface, given_format)
    return _on_host(source, given_format, in_place) if hasattr(source, "__array__") else None
