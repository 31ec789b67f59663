"""Temporary files, for what the library can only read from a file."""

import shutil
import tempfile
import weakref
from pathlib import Path


class Scratch:
    """Its files last until it is cleared or dropped."""

    def __init__(self) -> None:
        self._removals: list[weakref.finalize[..., Scratch]] = []

    def path(self, name: str) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="iqflow-"))
        self._removals.append(weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True))
        return folder / name

    def clear(self) -> None:
        for remove in self._removals:
            remove()
