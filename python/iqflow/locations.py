"""Finds the native files: in the package if it came from a wheel, or else in the checkout."""

import os
from pathlib import Path

from .errors import InvalidError

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "native"
_CHECKOUT = _PACKAGE.parent.parent


def native_folder() -> Path:
    """The folder of the program, the library, the CUDA module and the model."""
    if _BUNDLED.is_dir():
        return _BUNDLED
    return Path(os.environ.get("IQFLOW_BUILD") or _CHECKOUT / "build").resolve()


def config_path(name: str) -> Path:
    """A file that ships in configs/, such as "demo" or "adsb-preamble.txt"."""
    folder = (_BUNDLED if _BUNDLED.is_dir() else _CHECKOUT) / "configs"
    for path in (folder / f"{name}.yaml", folder / name):
        if path.is_file():
            return path
    known = ", ".join(sorted(path.stem for path in folder.glob("*.yaml")))
    raise InvalidError(f"there is no config '{name}' in {folder}, which has {known}")
