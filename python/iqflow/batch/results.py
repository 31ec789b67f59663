"""Moves finished files into place, and keeps a receipt that says what they were made from."""

import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from .errors import RecordingError
from .task import flush


def _stamp(path: Path) -> list[int] | None:
    if not os.path.lexists(path):
        return None
    about = path.lstat()
    return [about.st_size, about.st_mtime_ns]


class Results:
    """The files in `folder` that come from the plans with the given keys.

    Files that were made from only some of those keys, and not touched since, are unfinished work
    and may be replaced. Any others need `overwrite`.
    """

    def __init__(self, folder: Path, receipt: Path, keys: Iterable[str], overwrite: bool) -> None:
        self.folder = folder
        self._receipt, self._keys, self._overwrite = receipt, set(keys), overwrite
        kept = json.loads(receipt.read_bytes()) if receipt.exists() else {"keys": [], "files": {}}
        self.earlier_keys = set(kept["keys"])
        self._listed = [folder / name for name in kept["files"]]
        self._untouched = {
            folder / name for name, stamp in kept["files"].items() if _stamp(folder / name) == stamp
        }

    def are_current(self) -> bool:
        return self.earlier_keys == self._keys and len(self._untouched) == len(self._listed)

    def check(self, names: Iterable[Path], reads: Collection[Path]) -> None:
        """Refuses if files of these names cannot be put in place."""
        has_changed = not self.earlier_keys <= self._keys
        for path in [*self._listed, *(self.folder / name for name in names)]:
            if not os.path.lexists(path):
                continue
            if path.resolve() in reads:
                raise RecordingError(f"'{path}' is an input, and is never overwritten")
            if path.is_dir():
                raise RecordingError(f"cannot write '{path}': it is a folder")
            if not self._overwrite and (has_changed or path not in self._untouched):
                cause = " from another config or input" if path in self._untouched else ""
                raise RecordingError(f"'{path}' exists{cause}; give --overwrite to replace it")

    def publish(self, ready: Path, scratch: Path, reads: Collection[Path]) -> None:
        """Takes the files out of `ready`. The receipt goes first, in case this is cut off."""
        names = [path.relative_to(ready) for path in sorted(ready.rglob("*")) if path.is_file()]
        self.check(names, reads)
        flush(ready)
        moving = ready.rename(scratch / f"moving-{self._receipt.name}")
        for path in self._untouched:
            path.unlink(missing_ok=True)
        files = {str(name): _stamp(moving / name) for name in names}
        draft = scratch / "receipt"
        with draft.open("w") as file:
            json.dump({"keys": sorted(self._keys), "files": files}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._receipt)
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (moving / name).replace(self.folder / name)
