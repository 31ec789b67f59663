"""Writes Python values as a user would type them, and finds whose option a keyword is."""

import ctypes
import os
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import library
from .errors import InvalidError

PathName: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = (
    PathName | float | datetime | timedelta | np.generic | Sequence[complex | str] | NDArray[Any]
)


def as_text(name: str, value: object) -> str:
    match value:
        case str() | os.PathLike():
            return os.fsdecode(value)
        case bool() | np.bool_():
            return "true" if value else "false"
        case timedelta() | np.timedelta64():
            return f"{float(np.timedelta64(value) / np.timedelta64(1, 's'))!r}s"
        case int() | np.integer():
            return str(int(value))
        case float() | np.floating():
            return repr(float(value))
        case datetime() if value.utcoffset() is None:
            raise InvalidError(f"{name} is {value}, which has no time zone; give it a tzinfo")
        case datetime():
            return value.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")
        case np.datetime64():
            return f"{value.astype('datetime64[ns]')}Z"
        case np.ndarray() if value.ndim == 0:
            return as_text(name, value[()])
        case list() | tuple() | range() | np.ndarray():
            # With commas, [2, 400] could be read as one number.
            return ";".join(as_text(name, item) for item in value)
    raise TypeError(f"{name} cannot be a {type(value).__name__}")


@cache
def _keywords() -> dict[str, tuple[str, str]]:
    return {
        option["name"].replace("-", "_"): (owner, option["name"])
        for owner in ("input", "run")
        for option in library.ask("iqf_describe_options", owner)
    }


def check_name(what: str, name: str, known: Collection[str]) -> None:
    """Refuses an unknown name in the library's words, with the nearest known one."""
    if name not in known:
        names = (ctypes.c_char_p * (len(known) + 1))(*(each.encode() for each in known))
        library.call("iqf_refuse_name", what, name, names)


def place_keyword(keyword: str) -> tuple[str, str]:
    """The id and the key that a keyword sets: ("input", "swap-iq") for swap_iq."""
    check_name("option", keyword, _keywords())
    return _keywords()[keyword]


def place_setting(name: str) -> tuple[str, str]:
    """The id and the key in "spectrum.size"."""
    owner, _, key = name.partition(".")
    if not owner or not key:
        raise InvalidError(f"the setting '{name}' must be named ID.KEY, such as spectrum.size")
    return owner.lower(), key.lower()
