"""Asks NVIDIA's driver where another library's array lies, and waits until it is complete."""

import ctypes
from functools import cache

from .errors import RunError

_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9


@cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise RunError(f"the array is on a GPU, but there is no NVIDIA driver: {error}") from error


def _call(name: str, *arguments: object) -> None:
    status = getattr(_driver(), name)(*arguments)
    if status != 0:
        text = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.pointer(text))
        reason = text.value.decode() if text.value else f"error {status}"
        raise RunError(f"cannot use the array on the GPU: {name}: {reason}")


def gpu_holding(address: int) -> int:
    gpu = ctypes.c_int()
    _call("cuInit", 0)
    _call(
        "cuPointerGetAttribute",
        ctypes.pointer(gpu),
        _POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        ctypes.c_uint64(address),
    )
    return gpu.value


def wait_for(gpu: int, stream: int | None) -> None:
    """Waits for a stream, or with None for all of the GPU's, since PyTorch names none.

    The array interface's 1 and 2 are also the driver's handles of the default streams. The second
    is the calling thread's own, so this must be the thread that was given the array.
    """
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _call("cuDeviceGet", ctypes.pointer(device), gpu)
    _call("cuDevicePrimaryCtxRetain", ctypes.pointer(context), device)
    try:
        _call("cuCtxPushCurrent_v2", context)
        try:
            if stream is None:
                _call("cuCtxSynchronize")
            else:
                _call("cuStreamSynchronize", ctypes.c_void_p(stream))
        finally:
            _call("cuCtxPopCurrent_v2", ctypes.pointer(context))
    finally:
        _call("cuDevicePrimaryCtxRelease_v2", device)
