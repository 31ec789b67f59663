"""The hidden folder in which a batch keeps what it needs to resume."""

import fcntl
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .errors import UsageError


@dataclass(frozen=True)
class Workspace:
    root: Path
    scratch: Path  # this run's unfinished files

    def receipt(self, name: str) -> Path:
        return self.root / "receipts" / f"{_digest(name)}.json"

    def parts(self, name: str) -> Path:
        """The folder for a recording's finished shards."""
        return self.root / "parts" / _digest(name)


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:24]


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def claim(out_dir: Path) -> Iterator[Workspace]:
    root = out_dir / ".iqflow-batch"
    (root / "receipts").mkdir(parents=True, exist_ok=True)
    with (root / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another batch is writing to '{out_dir}'") from None
        remove(root / "scratch")
        scratch = root / "scratch" / uuid.uuid4().hex
        scratch.mkdir(parents=True)
        try:
            yield Workspace(root, scratch)
        finally:
            remove(root / "scratch")
