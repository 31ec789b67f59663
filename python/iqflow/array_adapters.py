"""Copies results into arrays of the caller's library, on the device where that library can."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import abi
from .errors import InvalidError

ArrayLibrary: TypeAlias = Literal["numpy", "cupy", "torch"]


@dataclass(frozen=True)
class Lent:
    """Results that last only for the receiver's call. The strides are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    dtype: np.dtype[Any]

    def _interface(self) -> dict[str, Any]:
        layout = {"shape": self.shape, "strides": self.strides, "typestr": self.dtype.str}
        return {"version": 3, "data": (self.address, False), **layout}

    __array_interface__ = __cuda_array_interface__ = property(_interface)

    def on_host(self) -> Any:
        return np.array(self, order="C") if self.shape[0] else np.empty(self.shape, self.dtype)


class ArrayAdapter:
    """For NumPy. The others work in the stream that was current when they were made."""

    takes_on_device = False

    def choose_gpu(self, gpu: int) -> None:
        """Is told which GPU runs the pipeline, or abi.CPU, on the caller's thread."""

    def keep(self, lent: Lent) -> Any:
        return lent.on_host()


class _CupyAdapter(ArrayAdapter):
    takes_on_device = True

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy

    def choose_gpu(self, gpu: int) -> None:
        self._is_on_host = gpu == abi.CPU
        self._device = self._cupy.cuda.Device(None if self._is_on_host else gpu)
        with self._device:
            self._stream = self._cupy.cuda.get_current_stream()

    def keep(self, lent: Lent) -> Any:
        with self._device, self._stream:
            if self._is_on_host or lent.shape[0] == 0:
                kept = self._cupy.asarray(lent.on_host())
            else:
                kept = self._cupy.asarray(lent).copy(order="C")
            self._stream.synchronize()
        return kept


class _TorchAdapter(ArrayAdapter):
    takes_on_device = True

    def __init__(self, torch: Any) -> None:
        self._torch = torch

    def choose_gpu(self, gpu: int) -> None:
        if gpu != abi.CPU and not self._torch.cuda.is_available():
            raise InvalidError("this PyTorch cannot use the GPU; give device='cpu'")
        self._stream = None if gpu == abi.CPU else self._torch.cuda.current_stream(gpu)

    def keep(self, lent: Lent) -> Any:
        torch = self._torch
        if self._stream is None:
            return torch.from_numpy(lent.on_host())
        with torch.cuda.stream(self._stream):
            view = lent if lent.shape[0] else lent.on_host()
            tensor = torch.as_tensor(view, device=self._stream.device)
            kept = tensor.clone(memory_format=torch.contiguous_format)
            self._stream.synchronize()
        return kept


def _library_of(array: object) -> str:
    for name, array_type in [("cupy", "ndarray"), ("torch", "Tensor")]:
        if isinstance(array, getattr(sys.modules.get(name), array_type, ())):
            return name
    return "numpy"


def find_adapter(library: str | None, source: object) -> ArrayAdapter:
    """By default, for the source's own library."""
    name = library or _library_of(source)
    if name == "numpy":
        return ArrayAdapter()
    if name not in ("cupy", "torch"):
        raise InvalidError(f"arrays is {library!r}, but must be 'numpy', 'cupy' or 'torch'")
    try:
        module = import_module(name)
    except ImportError as error:
        raise InvalidError(f"arrays is '{name}', which cannot be imported: {error}") from error
    return _CupyAdapter(module) if name == "cupy" else _TorchAdapter(module)


def to_host(array: Any) -> NDArray[Any]:
    """A NumPy array, which is a copy only if it has to be."""
    name = _library_of(array)
    if name == "torch":
        return array.numpy(force=True)
    return array.get() if name == "cupy" else np.asarray(array)


def contiguous(array: Any) -> Any:
    """In its own library and on its own device."""
    if _library_of(array) == "torch":
        return array.contiguous()
    return array if array.flags.c_contiguous else array.copy(order="C")


def concatenate(arrays: Sequence[Any]) -> Any:
    module = sys.modules[name := _library_of(arrays[0])]
    if name != "cupy":
        return module.concatenate(list(arrays))
    with arrays[0].device:
        return module.concatenate(arrays)
