"""Passes taps, templates and codes that are arrays to the library, as .npy files."""

import os

import numpy as np

from .array_adapters import to_host
from .errors import InvalidError
from .options import as_text
from .scratch import Scratch

VECTOR_OPTIONS = ("taps", "template", "code")


def option_text(name: str, value: object, scratch: Scratch) -> str:
    """The text for the option `name`, which is ID.KEY."""
    key = name.rpartition(".")[2].lower()
    if key not in VECTOR_OPTIONS or isinstance(value, str | os.PathLike):
        return as_text(name, value)
    if np.ma.is_masked(value):
        raise InvalidError(f"{name} has a mask; fill the masked values")
    try:
        values = to_host(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InvalidError(f"{name} cannot be read as an array: {error}") from error
    if values.dtype.kind not in "biufc" or values.ndim == 0:
        raise InvalidError(f"{name} must be a path, or an array or a list of numbers")
    if values.size == 0 or values.squeeze().ndim > 1:
        raise InvalidError(f"{name} has the shape {values.shape}, but must be one row of values")
    if not np.isfinite(values).all():
        raise InvalidError(f"{name} holds NaN or infinity")
    np.save(path := scratch.path(f"{key}.npy"), values)
    return str(path)
