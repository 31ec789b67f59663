"""Loads the native library when it is first needed, and turns its statuses into exceptions."""

import ctypes
import json
import os
from functools import cache
from typing import Any

from . import abi, messages
from .errors import InvalidError, RunError
from .locations import native_folder

_free = ctypes.CDLL(None).free
_free.restype = None


@cache
def load() -> ctypes.CDLL:
    path = native_folder() / "libiqflow.so.0"
    try:
        library = ctypes.CDLL(str(path))
        for name, (result, *arguments) in abi.FUNCTIONS.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise RunError(
            f"cannot load the native library: {error}. In a checkout, run scripts/build or set "
            "IQFLOW_BUILD to the build folder."
        ) from error
    library.iqf_set_log_handler(messages.HANDLER, None)
    return library


def _encode(argument: object) -> object:
    if not isinstance(argument, str):
        return argument
    if "\0" in argument:
        raise InvalidError(f"{argument!r} holds a NUL character")
    return os.fsencode(argument)


def call(name: str, *arguments: object) -> None:
    """Calls a function that returns a status."""
    library = load()
    status = getattr(library, name)(*map(_encode, arguments))
    if status != abi.OK:
        message = library.iqf_last_error().decode(errors="replace")
        raise (InvalidError if status == abi.INVALID else RunError)(message)


def ask(name: str, *arguments: object) -> Any:
    """Calls a function whose last argument receives JSON text."""
    text = ctypes.c_char_p()
    try:
        call(name, *arguments, ctypes.byref(text))
        return json.loads(text.value or b"")
    finally:
        _free(text)
